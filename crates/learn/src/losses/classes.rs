//! The loss of a classifier.

use burn::prelude::*;
use burn::tensor::activation::log_softmax;

use crate::engine::constant_like;

/// The mean cross-entropy.
pub(crate) fn cross_entropy(logits: Tensor<2>, classes: &[usize]) -> Tensor<1> {
    let chosen = constant_like(&logits, logits.dims(), |(i, c)| f64::from(classes[i] == c));
    -(log_softmax(logits, 1) * chosen).sum() / classes.len() as f64
}
