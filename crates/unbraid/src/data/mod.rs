//! Data sets as a whole: listing and fetching the published ones, and describing or converting any.

#[cfg(feature = "train")]
mod dataset;
#[cfg(feature = "train")]
mod export;
mod get;
#[cfg(feature = "train")]
pub(crate) mod images;
#[cfg(feature = "train")]
mod info;
mod list;
#[cfg(feature = "train")]
pub(crate) mod open;

pub use get::{Download, DownloadOptions, DownloadedFile, download};
pub use list::{Availability, Catalogue, DatasetEntry, catalogue};
#[cfg(feature = "train")]
pub use {
    dataset::Dataset,
    export::export_data,
    info::{ColumnInfo, DataInfo, DataOptions, SkippedFile, data_info},
};

use std::path::PathBuf;

use crate::{Error, Result};

fn home() -> Result<PathBuf> {
    unbraid_data::data_home().ok_or_else(|| {
        Error::Setting(
            "this account has no cache folder; set UNBRAID_DATA to a folder for data sets"
                .to_owned(),
        )
    })
}
