//! Published data sets: what they are called, and fetching their files.
//!
//! Files are kept as published. Nothing is unpacked, so no archive chooses where a byte is written.

mod catalogue;
mod document;
mod entry;
mod folder;
mod forward;
mod get;
mod http;
mod list;
mod names;
mod transfer;
mod verify;

pub use entry::{Checksum, Host, PublishedSet, RemoteFile, Size};
pub use folder::{DownloadedFile, get};
pub use get::{Download, DownloadOptions, download};
pub use list::{Availability, Catalogue, DatasetEntry, catalogue};
pub(crate) use names::named_set;
pub use names::named_source;
pub(crate) use names::nearest_name;
pub use transfer::Request;
