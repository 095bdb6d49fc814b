//! Settings, each declared once beside the code that reads it.
//!
//! Help text, validation and the stored configuration all follow from these declarations.

mod file;
mod help;
mod key;
mod layer;
pub mod places;

pub use file::{read_toml, take_format};
pub use help::{key_row, row};
pub use key::{InvalidValue, Key, Kind, Settings};
pub use layer::{Layer, stored_toml};
