//! The files of a folder or an archive, read where they lie, and what they turn out to hold.

mod content;
mod folder;
mod matrix;
mod stamp;
mod tar;
mod tree;

pub(crate) use content::{Content, FEW_FILES, lone_download, zip_format};
pub(crate) use matrix::{Header, Matrix};
pub(crate) use stamp::stamp;
pub(crate) use tree::{Tree, TreeSource, base_name};
