//! What a useless code and a perfect code would score on the user's own factors.

use ndarray::Array2;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::{Calibrator, Values};
use crate::prepared::Prepared;
use crate::random::{Purpose, Seed, Stream};
use crate::stats::mean;

impl Calibrator<'_> {
    /// Each metric's chance level, and each metric's ideal level.
    pub fn levels(&self) -> (Values, Values) {
        let weight = 1.0 / (self.job.shuffles + 1) as f64;
        rayon::join(|| self.chance(weight), || self.ideal(weight))
    }

    fn chance(&self, weight: f64) -> Values {
        // Shuffling the factors says nothing of a score that never reads them.
        let supervised = self.job.metrics.iter().any(|metric| metric.is_supervised());
        let shuffles = if supervised { self.job.shuffles } else { 0 };
        let shuffled = (0..shuffles).into_par_iter().map(|index| {
            let rng = &mut self.settings.seed.stream(Purpose::Chance, index);
            self.evaluate(&self.table.shuffle_factors(rng), Seed::draw(rng), weight)
        });
        let shuffled: Vec<Values> = shuffled.collect();
        let average = |metric: usize| mean(shuffled.iter().filter_map(|values| values[metric]));
        let averages = (0..self.job.metrics.len()).map(average);
        averages
            .map(|level| level.is_finite().then_some(level))
            .collect()
    }

    fn ideal(&self, weight: f64) -> Values {
        let codes = copy_factors(
            self.table,
            &mut self.settings.seed.stream(Purpose::Ideal, 0),
        );
        let perfect = Prepared {
            codes: codes.view().into(),
            code_rows: (0..self.table.rows()).collect(),
            factors: self.table.factors.clone(),
            partition: self.table.partition.clone(),
            extents: None,
            edges: Vec::new(),
            copies: 0,
        };
        // Copies of continuous factors are not discrete, whatever the user's latents are.
        let mut calibrator = *self;
        calibrator.settings.discrete_latents &= !perfect.factors.iter().any(|v| v.is_continuous());
        calibrator.evaluate(&perfect, self.settings.seed, weight)
    }
}

/// A perfect code, with one latent for each factor. A missing value is replaced by a random one. A
/// single factor gets a second, constant latent, so that gaps such as MIG's are defined.
fn copy_factors(table: &Prepared, rng: &mut Stream) -> Array2<f64> {
    let mut codes = Array2::zeros((table.rows(), table.factors.len().max(2)));
    for (mut latent, factor) in codes.columns_mut().into_iter().zip(&table.factors) {
        let labelled = factor.labelled_rows();
        for (z, &value) in latent.iter_mut().zip(&factor.values) {
            *z = match value.is_nan() {
                true => labelled.choose(rng).map_or(0.0, |&row| factor.values[row]),
                false => value,
            };
        }
    }
    codes
}
