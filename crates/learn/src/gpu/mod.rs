//! Training on a GPU, where several runs can take their steps together in a pack.
//!
//! A run's method stays on the CPU, and the card holds a copy of its parameters beside those of the
//! other runs. Each run draws its own inputs for a round of steps. Once all have done so, one of them
//! launches the round for the whole pack. A run takes its parameters back to save or to adjust them.

mod card;
mod pack;
mod resident;
mod seat;
mod state;
mod stepper;
#[cfg(test)]
mod tests;

pub use card::Gpu;
pub(crate) use seat::Member;
pub use seat::{Packs, Seat};
