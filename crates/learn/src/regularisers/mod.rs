//! Terms that can be added to any autoencoder's loss.

mod active;
mod batch;
mod custom;
mod dst;
mod gmg;
mod hfs;
mod labels;
mod map;
mod regulariser;

pub(crate) use active::{Added, Weighted, regularise};
pub(crate) use batch::{Batch, Tensors};
pub use custom::{CUSTOM, CUSTOM_FUNCTION, CustomBatch, CustomTerm, Gradients};
pub use hfs::hfs;
pub use labels::INFO as LABELS;
#[cfg(test)]
pub(crate) use labels::label_loss;
pub use regulariser::RegulariserInfo;
use unbraid_core::settings::Settings;
#[cfg(test)]
pub(crate) use {batch::Term, regulariser::Regulariser};

/// Every regulariser, in the order in which they are applied.
pub const REGULARISERS: &[RegulariserInfo] =
    &[gmg::INFO, dst::INFO, hfs::INFO, labels::INFO, CUSTOM];

impl RegulariserInfo {
    /// The regularisers that are on, which are those whose weight is among the settings.
    pub fn among(settings: &Settings) -> impl Iterator<Item = &'static Self> {
        let is_on = |info: &&Self| settings.table().contains_key(info.keys[0].name);
        REGULARISERS.iter().filter(is_on)
    }
}
