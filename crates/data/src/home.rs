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
