//! Where downloads and converted images are kept.

use std::env;
use std::path::PathBuf;

/// The folder that `UNBRAID_DATA` names, or else `unbraid` in the user's cache folder.
///
/// `None` on an account that has no home.
pub fn data_home() -> Option<PathBuf> {
    match env::var_os("UNBRAID_DATA").filter(|folder| !folder.is_empty()) {
        Some(folder) => std::path::absolute(folder).ok(),
        None => Some(dirs::cache_dir()?.join("unbraid")),
    }
}

/// Like [`data_home`], for a call that cannot do without the folder.
pub(crate) fn required() -> unbraid_core::Result<PathBuf> {
    data_home().ok_or_else(|| {
        unbraid_core::Error::Setting(
            "this account has no cache folder; set UNBRAID_DATA to a folder for data sets"
                .to_owned(),
        )
    })
}
