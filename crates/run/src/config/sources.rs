//! A stored run's data and factors, which may have moved or changed.

use std::path::Path;

use unbraid_core::text::typed;
use unbraid_core::{Error, Result};
use unbraid_data::Dataset;

use super::Config;
use super::keys::FACTORS;
use super::reading::{self, FACTOR_KEYS, KINDS};

impl Config {
    /// Forgets how the factors were read, for when they are replaced.
    pub fn unset_factor_keys(&mut self) {
        FACTOR_KEYS.iter().for_each(|&key| self.settings.unset(key));
    }

    /// Changes how the factors are read. Naming either kind forgets both, so that they cannot clash.
    pub fn set_factor_keys(&mut self, pairs: &[(String, String)]) -> Result<()> {
        let given = reading::given(FACTOR_KEYS, pairs)?;
        if KINDS.iter().any(|&key| given.text(key).is_some()) {
            KINDS.into_iter().for_each(|key| self.settings.unset(key));
        }
        for &key in FACTOR_KEYS {
            given
                .text(key)
                .map(|text| self.set(key, text))
                .transpose()?;
        }
        Ok(())
    }

    /// Refuses `data` unless the `run` began on it.
    pub fn check_data(&self, data: &dyn Dataset, run: &Path) -> Result<()> {
        if (self.fingerprint.iter()).all(|known| *known == data.fingerprint()) {
            return Ok(());
        }
        let (source, noun, run) = (self.data(), data.form().noun(), typed(run));
        let is_old_table =
            data.table().is_some() && self.open_options()?.rows.is_some_and(|rows| rows.is_plain);
        let reread = match is_old_table {
            true => {
                ". If the file is the same, the version that began the run misread it (see CHANGELOG.md), so train anew"
            }
            false => "",
        };
        Err(Error::Data(format!(
            "the {} {noun} of '{source}' are not those that the run began on: some were added, \
             removed or changed. Undo that, or name the former ones with `unbraid train DATA --resume {run}`. \
             `unbraid encode {run} DATA` and `unbraid score {run} --data DATA` take any {noun}{reread}",
            data.len()
        )))
    }

    /// Adds to the `message` of a failed reading what to do if the sources of `run` have moved.
    pub fn moved(&self, message: &str, run: &Path) -> Error {
        let (what, flag) = match self.settings.text(FACTORS) {
            Some(_) => ("data or its factors have", " --factors FILE"),
            None => ("data has", ""),
        };
        Error::Data(format!(
            "{message}. If the {what} moved, run: unbraid train DATA{flag} --resume {}",
            typed(run)
        ))
    }
}
