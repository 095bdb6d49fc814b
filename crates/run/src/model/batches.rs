//! Puts many samples through a model, a batch at a time.

use std::ops::Range;

use rayon::prelude::*;
use unbraid_core::Result;

use crate::model::Run;

/// The batches that run side by side have no more values than this, so that memory stays bounded.
const MOST_VALUES_AT_ONCE: usize = 1 << 23;

impl Run {
    /// The batch size for inference: large enough to use every thread, and small enough to fit in
    /// cache.
    pub(crate) fn batch_size(&self) -> usize {
        let channels = self.form().image().map_or(1, |image| image.channels);
        ((channels << 19) / self.form().values()).clamp(1, 512)
    }

    /// Does `work` on each batch of `count` samples, and gives the results to `take` in order.
    ///
    /// A table's batches run side by side, since much of their work lies outside the networks.
    pub(crate) fn in_batches<T: Send>(
        &self,
        count: usize,
        work: impl Fn(Range<usize>) -> T + Sync,
        mut take: impl FnMut(Range<usize>, T) -> Result<()>,
    ) -> Result<()> {
        let (size, at_once) = match self.form().image() {
            Some(_) => (self.batch_size(), 1),
            None => (self.batch_size().min(128), 8 * rayon::current_num_threads()),
        };
        let at_once = at_once.min(MOST_VALUES_AT_ONCE.div_ceil(size * self.form().values()));
        let batch = |first: usize| first..count.min(first + size);
        let batches = Vec::from_iter((0..count).step_by(size).map(batch));
        for group in batches.chunks(at_once) {
            let results: Vec<T> = group.par_iter().map(|rows| work(rows.clone())).collect();
            (group.iter().zip(results))
                .try_for_each(|(rows, result)| take(rows.clone(), result))?;
        }
        Ok(())
    }
}
