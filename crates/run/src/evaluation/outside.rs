//! Scores the codes that another program gave for a whole data set, as a run's own would be scored.

use std::path::Path;

use ndarray::{Array2, Axis};
use unbraid_core::run_files::REPORT;
use unbraid_core::{Context, Result};
use unbraid_data::Dataset;
use unbraid_learn::Codes;
use unbraid_metrics::Scores;

use super::sample::{EncodedSample, options_for};
use crate::folder;
use crate::model::Encoder;

/// A code for every sample of a data set. That is enough to intervene on a grid of factors, since
/// each combination is one of the samples.
pub struct OutsideCodes {
    /// A row for each sample, in the order of the data.
    pub values: Array2<f32>,
    /// Whether each latent takes a few exact values.
    pub is_quantised: bool,
}

impl OutsideCodes {
    /// Scores the codes on the rows and with the options of a run of this `seed`, and writes
    /// `scores.json` to `folder`. Without `metrics`, it also writes a page of the scores.
    pub fn score_into(
        &self,
        folder: &Path,
        data: &dyn Dataset,
        metrics: &[String],
        seed: u64,
        context: &Context,
    ) -> Result<Scores> {
        let options = options_for(metrics, seed);
        let sample = EncodedSample::new(self, data, &options, context)?;
        let scores = sample.score(self, data, &options, context)?;
        let asked = (!metrics.is_empty()).then_some(metrics);
        folder::scores::write(folder, &scores, &[], asked, None)?;
        if asked.is_none() {
            scores.document().write_page(&folder.join(REPORT))?;
        }
        Ok(scores)
    }
}

impl Encoder for OutsideCodes {
    fn encode_batches(
        &self,
        _: &dyn Dataset,
        rows: &[usize],
        proceed: &dyn Fn(usize) -> Result<()>,
    ) -> Result<Codes> {
        proceed(rows.len())?;
        Ok(Codes {
            mean: self.values.select(Axis(0), rows),
            log_variance: None,
        })
    }

    fn quantises(&self) -> bool {
        self.is_quantised
    }
}
