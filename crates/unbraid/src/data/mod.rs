//! Data sets as a whole: listing the published ones, and fetching them.

mod get;
mod list;

pub use get::{Download, DownloadOptions, DownloadedFile, download};
pub use list::{Availability, Catalogue, DatasetEntry, catalogue};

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
