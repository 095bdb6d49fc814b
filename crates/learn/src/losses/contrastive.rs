//! The supervised contrastive loss (Khosla et al., 2020).

use burn::prelude::*;

use crate::engine::constant_like;

/// `z / ‖z‖`
pub(crate) fn unit_rows(z: Tensor<2>) -> Tensor<2> {
    z.clone() / (z.square().sum_dim(1) + 1e-12).sqrt()
}

/// The mean over anchors `i` of `ln Σ_{a∈A(i)} exp(v_i·v_a/τ) − mean_{p∈P(i)} v_i·v_p/τ`.
///
/// No row is in its own sets, and an anchor with an empty set is skipped.
pub(crate) fn contrastive(
    v: Tensor<2>,
    temperature: f64,
    is_positive: impl Fn(usize, usize) -> bool,
    is_negative: impl Fn(usize, usize) -> bool,
) -> Tensor<1> {
    /// Added to a similarity, this makes its `exp` zero.
    const EXCLUDED: f64 = -1e4;
    let n = v.dims()[0];
    let others = |i: usize| (0..n).filter(move |&j| j != i);
    let positives = |i| others(i).filter(|&j| is_positive(i, j)).count();
    let positives = Vec::from_iter((0..n).map(positives));
    let is_anchor = |i: usize| positives[i] > 0 && others(i).any(|j| is_negative(i, j));
    let anchors = Vec::from_iter((0..n).map(is_anchor));
    let share = 1.0 / anchors.iter().filter(|&&anchor| anchor).count().max(1) as f64;

    let negatives = constant_like(&v, [n, n], |(i, j)| match j != i && is_negative(i, j) {
        true => 0.0,
        false => EXCLUDED,
    });
    let positive_weights = constant_like(&v, [n, n], |(i, j)| {
        match anchors[i] && j != i && is_positive(i, j) {
            true => share / positives[i] as f64,
            false => 0.0,
        }
    });
    let anchor_weights = constant_like(&v, [n, 1], |(i, _)| share * f64::from(anchors[i]));

    let similarity = (v.clone() / temperature).matmul(v.transpose());
    let among_negatives = similarity.clone() + negatives;
    let top = among_negatives.clone().detach().max_dim(1);
    let log_sum = (among_negatives - top.clone()).exp().sum_dim(1).log() + top;
    (log_sum * anchor_weights).sum() - (similarity * positive_weights).sum()
}
