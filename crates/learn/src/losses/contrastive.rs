//! The supervised contrastive loss (Khosla et al., 2020).

use burn::prelude::*;

use crate::ops::table;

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
    is_rival: impl Fn(usize, usize) -> bool,
) -> Tensor<1> {
    /// Leaves nothing of a similarity after `exp`.
    const EXCLUDED: f64 = -1e4;
    let n = v.dims()[0];
    let others = |i: usize| (0..n).filter(move |&j| j != i);
    let positives = |i| others(i).filter(|&j| is_positive(i, j)).count();
    let positives = Vec::from_iter((0..n).map(positives));
    let is_anchor = |i: usize| positives[i] > 0 && others(i).any(|j| is_rival(i, j));
    let anchors = Vec::from_iter((0..n).map(is_anchor));
    let share = 1.0 / anchors.iter().filter(|&&anchor| anchor).count().max(1) as f64;

    let rivals = table(&v, [n, n], |(i, j)| match j != i && is_rival(i, j) {
        true => 0.0,
        false => EXCLUDED,
    });
    let pull = table(&v, [n, n], |(i, j)| {
        match anchors[i] && j != i && is_positive(i, j) {
            true => share / positives[i] as f64,
            false => 0.0,
        }
    });
    let push = table(&v, [n, 1], |(i, _)| share * f64::from(anchors[i]));

    let similarity = (v.clone() / temperature).matmul(v.transpose());
    let among_rivals = similarity.clone() + rivals;
    let top = among_rivals.clone().detach().max_dim(1);
    let log_sum = (among_rivals - top.clone()).exp().sum_dim(1).log() + top;
    (log_sum * push).sum() - (similarity * pull).sum()
}
