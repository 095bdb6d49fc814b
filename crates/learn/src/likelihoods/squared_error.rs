//! The squared error of each pixel, after a sigmoid on the decoder's output.

use burn::prelude::*;
use unbraid_kernels::{Link, PixelLoss};

use super::likelihood::{Likelihood, LikelihoodInfo};
use crate::engine::portable_sigmoid;
use crate::statistics::{TrainingSamples, jensen_gaps};

pub(super) const INFO: LikelihoodInfo = LikelihoodInfo {
    name: "squared_error",
    keys: &[],
    build: |_| Box::new(SquaredError),
};

struct SquaredError;

impl Likelihood for SquaredError {
    fn link(&self) -> Link {
        Link::Sigmoid
    }

    fn terms(&self, outputs: Tensor<2>, x: Tensor<2>) -> [Tensor<2>; 2] {
        let y = portable_sigmoid(outputs);
        let error = y.clone() - x;
        [error.clone().square(), error * 2 * y.clone() * (1.0 - y)]
    }

    fn variation(&self, data: TrainingSamples) -> f64 {
        jensen_gaps(data, |x| x * x).iter().sum()
    }

    fn kernel(&self) -> Option<PixelLoss> {
        Some(PixelLoss::SquaredError)
    }
}
