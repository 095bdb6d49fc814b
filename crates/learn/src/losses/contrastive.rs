//! The supervised contrastive loss (Khosla et al., 2020).

use burn::prelude::*;
use ndarray::Array2;

use crate::engine::{Inputs, Step, sum};

/// `z / ‖z‖`
pub(crate) fn unit_rows(z: Tensor<2>) -> Tensor<2> {
    z.clone() / (z.square().sum_dim(1) + 1e-12).sqrt()
}

const SETS: &str = "contrastive_sets";

/// Adds [`contrastive_sets`] to a step's inputs.
pub(crate) fn draw_contrastive(sets: [Array2<f64>; 3], inputs: &mut Inputs) {
    for (index, set) in sets.into_iter().enumerate() {
        inputs.values(
            (SETS, index),
            set.dim().into(),
            set.iter().map(|&x| x as f32),
        );
    }
}

/// [`contrastive_loss`] with the sets that [`draw_contrastive`] added.
pub(crate) fn contrastive(v: Tensor<2>, temperature: f64, step: &Step) -> Tensor<1> {
    let sets = [0, 1, 2].map(|index| step.matrix_like((SETS, index), &v));
    contrastive_loss(v, temperature, sets)
}

/// For a batch of `n` rows: a mask of each anchor's negatives, the weights of its positives, and its
/// own weight. No row is in its own sets, and an anchor with an empty set is skipped.
pub(crate) fn contrastive_sets(
    n: usize,
    is_positive: impl Fn(usize, usize) -> bool,
    is_negative: impl Fn(usize, usize) -> bool,
) -> [Array2<f64>; 3] {
    /// Added to a similarity, this makes its `exp` zero.
    const EXCLUDED: f64 = -1e4;
    let others = |i: usize| (0..n).filter(move |&j| j != i);
    let positives = |i| others(i).filter(|&j| is_positive(i, j)).count();
    let positives = Vec::from_iter((0..n).map(positives));
    let is_anchor = |i: usize| positives[i] > 0 && others(i).any(|j| is_negative(i, j));
    let anchors = Vec::from_iter((0..n).map(is_anchor));
    let share = 1.0 / anchors.iter().filter(|&&anchor| anchor).count().max(1) as f64;

    let negatives = Array2::from_shape_fn([n, n], |(i, j)| match j != i && is_negative(i, j) {
        true => 0.0,
        false => EXCLUDED,
    });
    let positive_weights = Array2::from_shape_fn([n, n], |(i, j)| {
        match anchors[i] && j != i && is_positive(i, j) {
            true => share / positives[i] as f64,
            false => 0.0,
        }
    });
    let anchor_weights = Array2::from_shape_fn([n, 1], |(i, _)| share * f64::from(anchors[i]));
    [negatives, positive_weights, anchor_weights]
}

/// The mean over anchors `i` of `ln Σ_{a∈A(i)} exp(v_i·v_a/τ) − mean_{p∈P(i)} v_i·v_p/τ`.
pub(crate) fn contrastive_loss(v: Tensor<2>, temperature: f64, sets: [Tensor<2>; 3]) -> Tensor<1> {
    let [negatives, positive_weights, anchor_weights] = sets;
    let similarity = (v.clone() / temperature).matmul(v.transpose());
    let among_negatives = similarity.clone() + negatives;
    let top = among_negatives.clone().detach().max_dim(1);
    let log_sum = (among_negatives - top.clone()).exp().sum_dim(1).log() + top;
    sum(log_sum * anchor_weights) - sum(similarity * positive_weights)
}
