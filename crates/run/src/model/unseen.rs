//! The samples that a run may be scored on: those whose labels its training never saw.

use std::collections::HashSet;

use unbraid_core::{Context, Error, Result};
use unbraid_data::Dataset;
use unbraid_metrics::copies;

use crate::config::{Config, sample_keys};
use crate::model::Run;

impl Run {
    /// The rows of `data` whose labels training saw, including copies of those rows, in ascending
    /// order. `data` may be any data set, with any factors.
    #[doc(hidden)]
    pub fn seen_labels(&self, data: &dyn Dataset, context: &Context) -> Result<Vec<usize>> {
        let config = self.config().ok().filter(Config::trains_on_labels);
        let Some(config) = config.filter(|_| !data.factors().is_empty()) else {
            return Ok(Vec::new());
        };
        // The training factors decide which rows were labelled. They are read silently, since notes
        // about them would confuse.
        let silent = context.silent();
        let is_own = config.fingerprint == Some(data.fingerprint());
        let own = match self.training_data(&silent) {
            Err(Error::Data(_)) if !is_own => return Ok(Vec::new()),
            own => own?.dataset,
        };
        let seen = config.loader(&*own)?.rows_with_seen_labels();
        if is_own {
            return Ok(seen);
        }
        let rows = Vec::from_iter(0..data.len());
        let keys = [sample_keys(&*own, &seen), sample_keys(data, &rows)].concat();
        let originals = copies(&keys).unwrap_or_default();
        let (labelled, new) = originals.split_at(seen.len().min(originals.len()));
        let labelled = HashSet::<_>::from_iter(labelled);
        Ok((0..new.len())
            .filter(|&row| labelled.contains(&new[row]))
            .collect())
    }
}
