//! Files of named, typed arrays, whose members are laid side by side to make a table.

mod archive;
mod choose;
pub(super) mod hdf5;
pub(super) mod matlab;
mod member;
mod number;
pub(super) mod numpy;
mod out;
pub(super) mod parquet;
pub(super) mod safetensors;
mod sheet;

pub(super) use archive::member_names;
pub use archive::{open_archive, zip_error};
pub(super) use member::{Form, Member, Reader, Store};
pub use number::{Number, NumberKind};
