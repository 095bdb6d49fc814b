//! The decoder or the encoder as a map between two point clouds, which is what `gmg` and `dst`
//! measure.

use burn::prelude::*;
use ndarray::Array2;
use unbraid_core::settings::{Key, Settings};
use unbraid_ot::{Cloud, Cost, Pair, Result};

use super::batch::{Batch, Part, Slope, Term};
#[cfg(feature = "gpu")]
use crate::engine::{LazyScalar, gpu};
use crate::engine::{SampleRows, to_f64};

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

    /// The term that `measure` computes from the map's two clouds, on the host. Values that are not
    /// finite make it NaN, which the trainer reports as a divergence.
    pub fn term(
        &self,
        batch: &Batch,
        measure: impl Fn(Pair<f64>, Backward) -> Result<Term>,
    ) -> Term {
        let codes = to_f64(self.codes(batch));
        let of_pixels = |pixels: &SampleRows| {
            Cloud::from_gram(pixels.gram(self.cost.is_distance()).clone(), self.cost)
        };
        let term = || {
            let of_codes = Cloud::new(codes.view(), self.cost)?;
            let clouds = match self.decoder {
                true => [of_codes, of_pixels(&batch.decoded)?],
                false => [of_pixels(&batch.inputs)?, of_codes],
            };
            let back = Backward {
                map: self,
                codes: &codes,
                clouds: &clouds,
            };
            measure(Pair::new(&clouds[0], &clouds[1])?, back)
        };
        term().unwrap_or(Term::new(f64::NAN, Vec::new()))
    }

    /// The codes that the map takes or gives.
    fn codes<'a>(&self, batch: &'a Batch) -> &'a Tensor<2> {
        match self.decoder {
            true => &batch.tensors.sample,
            false => &batch.tensors.mean,
        }
    }

    /// Whether a GPU's kernels take clouds of so many points.
    #[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
    pub fn fits_gpu(points: usize) -> bool {
        cfg_select! {
            feature = "gpu" => points <= unbraid_gpu::MOST_POINTS,
            _ => false,
        }
    }

    /// `measure` of the map on a GPU, and the details of [`unbraid_gpu::Measured`].
    #[cfg(feature = "gpu")]
    pub fn term_on_gpu(
        &self,
        batch: &Batch,
        measure: unbraid_gpu::Measure,
        statistic: unbraid_gpu::Statistic,
    ) -> (Term, Option<[LazyScalar; 3]>) {
        let (runs, device) = (batch.step.runs, batch.step.device());
        let codes = SampleRows::new(
            self.codes(batch),
            unbraid_kernels::Link::Identity,
            runs,
            batch.isa,
        );
        let (points, is_distance) = (runs.rows(self.codes(batch)), self.cost.is_distance());
        let sides = match self.decoder {
            true => [&codes, &batch.decoded],
            false => [&batch.inputs, &codes],
        };
        let clouds = sides.map(|rows| {
            unbraid_gpu::Cloud::new(
                &rows.gram_on_gpu(is_distance),
                points,
                !is_distance,
                statistic,
            )
        });
        let found = measure.of(&clouds[0], &clouds[1]);
        let mixing = |side: usize| {
            gpu::tensor(
                clouds[side].mixing(&found.gradients[side]),
                [runs.0 * points, points],
                &device,
            )
        };
        let at_codes = |side| Slope::Tensor(codes.mixed(mixing(side)));
        let gradients = self.gradients(|| Slope::Tensor(mixing(1)), at_codes);
        let lazy = |values| LazyScalar::of(&gpu::tensor(values, [runs.0], &device));
        (
            Term::new(lazy(found.value), gradients),
            found.details.map(|details| details.map(lazy)),
        )
    }

    /// The gradients that the settings ask for. `at_codes` gets the side of the map that the codes are on.
    fn gradients(
        &self,
        mixing: impl FnOnce() -> Slope,
        at_codes: impl FnOnce(usize) -> Slope,
    ) -> Vec<(Part, Slope)> {
        match (self.decoder, self.full) {
            (false, _) => vec![(Part::Mean, at_codes(1))],
            (true, false) => vec![(Part::MixedOutputs, mixing())],
            (true, true) => vec![(Part::MixedOutputs, mixing()), (Part::Sample, at_codes(0))],
        }
    }
}

/// Back-propagates from the two cost matrices to the batch.
pub(super) struct Backward<'a> {
    map: &'a Map,
    codes: &'a Array2<f64>,
    clouds: &'a [Cloud<f64>; 2],
}

impl Backward<'_> {
    /// The gradients at the batch, from those at the cost matrices of the map's inputs and outputs.
    pub fn gradients(
        &self,
        at_inputs: impl Fn() -> Array2<f64>,
        at_outputs: &Array2<f64>,
    ) -> Vec<(Part, Slope)> {
        let mixing = |side: usize| match side {
            0 => self.clouds[0].mixing(&at_inputs()),
            _ => self.clouds[1].mixing(at_outputs),
        };
        (self.map).gradients(
            || Slope::Array(mixing(1)),
            |side| Slope::Array(mixing(side).dot(self.codes)),
        )
    }
}
