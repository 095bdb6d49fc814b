//! The loss of a classifier.

use burn::prelude::*;
use burn::tensor::activation::log_softmax;
use ndarray::Array2;

use crate::engine::sum;

/// A row for each of the `classes`, with a 1 in its column of so many.
pub(crate) fn one_hot(classes: &[usize], count: usize) -> Array2<f32> {
    Array2::from_shape_fn((classes.len(), count), |(row, class)| {
        f32::from(classes[row] == class)
    })
}

/// The mean cross-entropy, for classes that are given by [`one_hot`].
pub(crate) fn cross_entropy(logits: Tensor<2>, classes: Tensor<2>) -> Tensor<1> {
    let rows = classes.dims()[0];
    -sum(log_softmax(logits, 1) * classes) / rows as f64
}
