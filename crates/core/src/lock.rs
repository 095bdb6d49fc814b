//! Keeps two processes from writing to one folder.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use crate::run_files::LOCK;
use crate::{Context, Error, Result};

/// An exclusive lock on a folder. The operating system releases it even if the process is killed.
pub struct Lock(File);

impl Lock {
    /// Locks `folder`, and creates it if it is missing.
    pub fn new(folder: &Path, context: &Context) -> Result<Self> {
        let path = folder.join(LOCK);
        fs::create_dir_all(folder).map_err(Error::writing(folder))?;
        let file = File::options()
            .create(true)
            .append(true)
            .read(true)
            .open(&path);
        let file = file.map_err(Error::writing(&path))?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                return Err(Error::Locked {
                    path: folder.into(),
                });
            }
            // Some cluster file systems have no locks, which is no reason not to work.
            Err(TryLockError::Error(cause)) => context.monitor.warning(&format!(
                "cannot lock '{}' ({cause}), so nothing stops a second process from writing to it",
                folder.display()
            )),
        }
        Ok(Self(file))
    }
}

impl Drop for Lock {
    /// Closing the file is not enough if a forked child has it open too.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
