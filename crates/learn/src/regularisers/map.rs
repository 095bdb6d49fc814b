//! The decoder or the encoder as a map between two clouds, which is what `gmg` and `dst` judge.

use ndarray::Array2;
use unbraid_core::settings::{Key, Settings};
use unbraid_ot::{Cloud, Cost, Pair, Result};

use super::{Batch, Place, Term};
use crate::ops::Pixels;

/// The keys `on`, `cost` and `gradient`, under these names.
pub(super) const fn keys([on, cost, gradient]: [&'static str; 3]) -> [Key; 3] {
    // Under the other costs, a negative gap would reward inflating the outputs.
    let (scale_free, _) = Cost::NAMES.split_at(2);
    [
        Key::choice(on, &["decoder", "encoder"], "the map whose geometry counts"),
        Key::choice(
            cost,
            scale_free,
            "whether angles or distances are to be kept",
        ),
        Key::choice(
            gradient,
            &["output", "full"],
            "whether the decoder's input gets one too",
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

    /// The term that `judge` makes of the map. Values that are not finite make it NaN, which the
    /// trainer reports as a divergence.
    pub fn term(&self, batch: &Batch, judge: impl Fn(Pair<f64>, Back) -> Result<Term>) -> Term {
        let codes = |codes: &Array2<f64>| Cloud::new(codes.view(), self.cost);
        let pixels = |pixels: &Pixels| {
            Cloud::from_gram(pixels.gram(self.cost.is_distance()).clone(), self.cost)
        };
        let term = || {
            let clouds = match self.decoder {
                true => [codes(&batch.sample)?, pixels(&batch.decoded)?],
                false => [pixels(&batch.samples)?, codes(&batch.mean)?],
            };
            let back = Back {
                map: self,
                batch,
                clouds: &clouds,
            };
            judge(Pair::new(&clouds[0], &clouds[1])?, back)
        };
        term().unwrap_or(Term {
            value: f64::NAN,
            details: Vec::new(),
            gradients: Vec::new(),
        })
    }
}

/// The way back from the costs to the batch.
pub(super) struct Back<'a> {
    map: &'a Map,
    batch: &'a Batch<'a>,
    clouds: &'a [Cloud<f64>; 2],
}

impl Back<'_> {
    /// Takes the gradients at the costs of the map's inputs and of its outputs.
    pub fn gradients(
        &self,
        at_inputs: impl FnOnce() -> Array2<f64>,
        at_outputs: &Array2<f64>,
    ) -> Vec<(Place, Array2<f64>)> {
        let [x, y] = self.clouds;
        let mixing = y.mixing(at_outputs);
        if !self.map.decoder {
            return vec![(Place::Mean, mixing.dot(&self.batch.mean))];
        }
        let at_sample = || {
            (
                Place::Sample,
                x.mixing(&at_inputs()).dot(&self.batch.sample),
            )
        };
        let gradients = [
            Some((Place::Decoded, mixing)),
            self.map.full.then(at_sample),
        ];
        gradients.into_iter().flatten().collect()
    }
}
