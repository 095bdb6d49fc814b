//! Which of a run's samples are copies of each other.

use rayon::prelude::*;
use unbraid_data::{Dataset, is_built_in};
use unbraid_learn::Loader;
use unbraid_metrics::{RowKey, copies};

use super::Config;

/// What each of the `rows` holds, for finding copies. The split sees samples only through this.
pub(crate) fn sample_keys(data: &dyn Dataset, rows: &[usize]) -> Vec<RowKey> {
    let values = data.form().values();
    let key = |sample: &mut Vec<f32>, &row: &usize| {
        // A table's scales depend on the split, so the split must not depend on them.
        if let Some(table) = data.table() {
            return RowKey::of(table.cells(row));
        }
        data.write_sample(row, sample);
        RowKey::of_sample(sample)
    };
    let keys = rows.par_iter().map_init(|| vec![0.0; values], key);
    keys.collect()
}

impl Config {
    /// For each row of the run's `data`, the first row that it is a copy of, if any are copies.
    /// Finding them reads every sample, so it is done once.
    pub(super) fn copies(&self, data: &dyn Dataset) -> Option<&[usize]> {
        // A look-alike renders each combination of factors once, and sequences are split whole.
        let is_wanted = Loader::is_strict(&self.settings)
            && !is_built_in(self.data())
            && data.sequences().is_none();
        let find = || copies(&sample_keys(data, &Vec::from_iter(0..data.len())));
        is_wanted.then(|| self.copies.get_or_init(find))?.as_deref()
    }
}
