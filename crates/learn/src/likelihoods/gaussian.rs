//! A Gaussian of fixed standard deviation for each pixel, with the decoder's output as its mean.

use burn::prelude::*;
use unbraid_core::settings::Key;
use unbraid_kernels::{Link, PixelLoss};

use super::likelihood::{Likelihood, LikelihoodInfo};
use crate::statistics::{TrainingSamples, jensen_gaps};

const SIGMA: Key = Key::number(
    "sigma",
    0.3,
    [1e-4, 1e4],
    "standard deviation of the gaussian likelihood",
);

pub(super) const INFO: LikelihoodInfo = LikelihoodInfo {
    name: "gaussian",
    keys: &[SIGMA],
    build: |settings| {
        Box::new(Gaussian {
            sigma: settings.number(SIGMA) as f32,
        })
    },
};

struct Gaussian {
    sigma: f32,
}

impl Likelihood for Gaussian {
    fn link(&self) -> Link {
        Link::Identity
    }

    fn terms(&self, outputs: Tensor<2>, x: Tensor<2>) -> [Tensor<2>; 2] {
        let error = (outputs - x) / self.sigma;
        [error.clone().square() / 2, error / self.sigma]
    }

    fn variation(&self, data: TrainingSamples) -> f64 {
        jensen_gaps(data, |x| (x / f64::from(self.sigma)).powi(2) / 2.0)
            .iter()
            .sum()
    }

    fn kernel(&self) -> Option<PixelLoss> {
        Some(PixelLoss::Gaussian(self.sigma))
    }
}
