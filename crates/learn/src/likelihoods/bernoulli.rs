//! The cross-entropy of each pixel, with the decoder's output as its logit.

use burn::prelude::*;
use unbraid_kernels::{Link, PixelLoss};

use super::likelihood::{Likelihood, LikelihoodInfo};
use crate::engine::portable_sigmoid;
use crate::statistics::{TrainingSamples, jensen_gaps, p_ln_p};

pub(super) const INFO: LikelihoodInfo = LikelihoodInfo {
    name: "bernoulli",
    keys: &[],
    build: |_| Box::new(Bernoulli),
};

pub(crate) struct Bernoulli;

impl Likelihood for Bernoulli {
    fn link(&self) -> Link {
        Link::Sigmoid
    }

    fn terms(&self, outputs: Tensor<2>, x: Tensor<2>) -> [Tensor<2>; 2] {
        let tail = (-outputs.clone().abs()).exp().log1p();
        let loss = outputs.clone().clamp_min(0) - x.clone() * outputs.clone() + tail;
        [loss, portable_sigmoid(outputs) - x]
    }

    fn variation(&self, data: TrainingSamples) -> f64 {
        jensen_gaps(data, |x| p_ln_p(x) + p_ln_p(1.0 - x))
            .iter()
            .sum()
    }

    fn kernel(&self) -> Option<PixelLoss> {
        Some(PixelLoss::Bernoulli)
    }
}
