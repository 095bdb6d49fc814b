//! The losses on differences. Each slice has a tensor for each of the compared axes.

use burn::prelude::*;

/// `‖x‖` of each row, with a small constant that keeps its gradient finite at zero.
pub(super) fn norms(x: Tensor<2>) -> Tensor<2> {
    (x.square().sum_dim(1) + 1e-12).sqrt()
}

/// `mean ‖v_a − v_b‖`, whose negative is the paper's `L_H`.
pub(super) fn distance(v: &[Tensor<2>]) -> Tensor<1> {
    over_pairs(v.len(), |a, b| norms(v[a].clone() - v[b].clone()).mean())
}

/// `L_orth = mean cos²(Δ_a, Δ_b)`
pub(super) fn orthogonality(changes: &[Tensor<2>]) -> Tensor<1> {
    let lengths = Vec::from_iter(changes.iter().cloned().map(norms));
    over_pairs(changes.len(), |a, b| {
        let product = (changes[a].clone() * changes[b].clone()).sum_dim(1);
        (product / (lengths[a].clone() * lengths[b].clone()))
            .square()
            .mean()
    })
}

fn over_pairs(k: usize, term: impl Fn(usize, usize) -> Tensor<1>) -> Tensor<1> {
    let pairs = (0..k).flat_map(|a| (0..a).map(move |b| (a, b)));
    Tensor::cat(pairs.map(|(a, b)| term(a, b)).collect(), 0).mean()
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::engine::{cpu, from_array};

    #[test]
    fn three_axes_give_the_mean_over_their_pairs() {
        let v = [array![[3.0, 0.0]], array![[0.0, 4.0]], array![[3.0, 4.0]]];
        let v = v.map(|v| from_array(v.view(), &cpu()));
        assert!((distance(&v).into_scalar::<f64>() - (5.0 + 4.0 + 3.0) / 3.0).abs() < 1e-6);
        assert!((orthogonality(&v).into_scalar::<f64>() - (0.0 + 0.36 + 0.64) / 3.0).abs() < 1e-6);
    }
}
