//! Settings, each declared once beside the code that reads it.
//!
//! Help text, validation and the stored configuration all follow from these declarations.

mod file;
mod key;
pub mod places;

pub use file::{read_toml, take_format};
pub use key::{InvalidValue, Key, Kind, Settings};
