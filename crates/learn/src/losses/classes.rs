//! The loss of a classifier.

use burn::prelude::*;
use burn::tensor::activation::log_softmax;

use crate::ops::table;

/// The mean cross-entropy.
pub(crate) fn cross_entropy(logits: Tensor<2>, classes: &[usize]) -> Tensor<1> {
    let chosen = table(&logits, logits.dims(), |(i, c)| f64::from(classes[i] == c));
    -(log_softmax(logits, 1) * chosen).sum() / classes.len() as f64
}
