//! The decoder or the encoder as a map between two point clouds, which is what `gmg` and `dst`
//! measure.

use ndarray::Array2;
use unbraid_core::settings::{Key, Settings};
use unbraid_ot::{Cloud, Cost, Pair, Result};

use super::batch::{Batch, GradientAt, Term};
use crate::engine::SampleRows;

/// The keys `on`, `cost` and `gradient`, under these names.
pub(super) const fn keys([on, cost, gradient]: [&'static str; 3]) -> [Key; 3] {
    // Under the other costs, a negative gap would reward inflating the outputs.
    let (scale_free, _) = Cost::NAMES.split_at(2);
    [
        Key::choice(
            on,
            &["decoder", "encoder"],
            "the network whose distortion is measured",
        ),
        Key::choice(
            cost,
            scale_free,
            "whether angles or distances are to be kept",
        ),
        Key::choice(
            gradient,
            &["output", "full"],
            "whether the gradient reaches only the decoder's output, or its input too",
        ),
    ]
}

pub(super) struct Map {
    decoder: bool,
    cost: Cost,
    full: bool,
}

impl Map {
    pub fn new(settings: &Settings, [on, cost, gradient]: [Key; 3]) -> Self {
        Self {
            decoder: settings.choice(on) == "decoder",
            cost: settings
                .choice(cost)
                .parse::<Cost>()
                .expect("a checked choice"),
            full: settings.choice(gradient) == "full",
        }
    }

    /// The term that `measure` computes from the map's two clouds. Values that are not finite make
    /// it NaN, which the trainer reports as a divergence.
    pub fn term(
        &self,
        batch: &Batch,
        measure: impl Fn(Pair<f64>, Backward) -> Result<Term>,
    ) -> Term {
        let codes = |codes: &Array2<f64>| Cloud::new(codes.view(), self.cost);
        let pixels = |pixels: &SampleRows| {
            Cloud::from_gram(pixels.gram(self.cost.is_distance()).clone(), self.cost)
        };
        let term = || {
            let clouds = match self.decoder {
                true => [codes(&batch.sample)?, pixels(&batch.decoded)?],
                false => [pixels(&batch.inputs)?, codes(&batch.mean)?],
            };
            let back = Backward {
                map: self,
                batch,
                clouds: &clouds,
            };
            measure(Pair::new(&clouds[0], &clouds[1])?, back)
        };
        term().unwrap_or(Term::new(f64::NAN, Vec::new()))
    }
}

/// Back-propagates from the two cost matrices to the batch.
pub(super) struct Backward<'a> {
    map: &'a Map,
    batch: &'a Batch<'a>,
    clouds: &'a [Cloud<f64>; 2],
}

impl Backward<'_> {
    /// The gradients at the batch, from those at the cost matrices of the map's inputs and outputs.
    pub fn gradients(
        &self,
        at_inputs: impl FnOnce() -> Array2<f64>,
        at_outputs: &Array2<f64>,
    ) -> Vec<GradientAt> {
        let [x, y] = self.clouds;
        let mixing = y.mixing(at_outputs);
        if !self.map.decoder {
            return vec![GradientAt::Mean(mixing.dot(&self.batch.mean))];
        }
        let at_sample = || GradientAt::Sample(x.mixing(&at_inputs()).dot(&self.batch.sample));
        let mut gradients = vec![GradientAt::MixedOutputs(mixing)];
        gradients.extend(self.map.full.then(at_sample));
        gradients
    }
}
