//! Operations on a small square matrix in each row.

use burn::prelude::*;
use unbraid_kernels::{Isa, invert};

use super::tensors::{Values, constant, constant_like, from_buffer, indices, is_on_cpu};

/// `ln|det(I + H)|` for the symmetric `H` in each row, as `[rows, 1]`.
pub(crate) fn log_det_one_plus(isa: Isa, h: Tensor<2>) -> Tensor<2> {
    let plain = h.clone().without_autodiff();
    let [inverses, value] = match is_on_cpu(&h) {
        true => invert_one_plus(isa, &plain),
        false => eliminate_one_plus(plain),
    }
    .map(|found| constant(&found, &h.device()));
    if !h.is_autodiff() {
        return value;
    }
    // The gradient of the log-determinant is the inverse, which is also the gradient of this trace.
    let trace = (h * inverses).sum_dim(1);
    value + (trace.clone() - trace.detach())
}

/// `(I + H)⁻¹` and `ln|det(I + H)|`
fn invert_one_plus(isa: Isa, h: &Tensor<2>) -> [Tensor<2>; 2] {
    let ([rows, entries], device) = (h.dims(), h.device());
    let side = entries.isqrt();
    let mut matrices = Values::of(h).to_vec();
    for matrix in matrices.chunks_mut(entries) {
        matrix.iter_mut().step_by(side + 1).for_each(|x| *x += 1.0);
    }
    let (inverses, log_dets) = invert(isa, &matrices, side);
    [
        from_buffer(inverses, [rows, entries], &device),
        Tensor::from_data(TensorData::new(log_dets, [rows, 1]), &device),
    ]
}

/// [`invert_one_plus`] for a GPU, by Gauss-Jordan elimination in all the matrices at once. A mask
/// picks each pivot's row, so that no rows are swapped.
fn eliminate_one_plus(h: Tensor<2>) -> [Tensor<2>; 2] {
    let ([rows, entries], device) = (h.dims(), h.device());
    let d = entries.isqrt();
    let identity = constant_like(&h, [d, d], |(i, j)| f64::from(i == j))
        .unsqueeze::<3>()
        .expand([rows, d, d]);
    let places = indices(0..d, [1, d, 1], &device);
    let mut both = Tensor::cat(
        vec![h.reshape([rows, d, d]) + identity.clone(), identity],
        2,
    );
    let (mut free, mut pivots) = (Tensor::<3>::ones([rows, d, 1], &device), Vec::new());
    for k in 0..d {
        let column = both.clone().narrow(2, k, 1);
        let best = (column.clone().abs() * free.clone()).argmax(1);
        let chosen = (places.clone() - best).equal_elem(0).float();
        let row = (both.clone() * chosen.clone()).sum_dim(1);
        let pivot = row.clone().narrow(2, k, 1);
        both = both - (column - chosen.clone()) * (row / pivot.clone());
        free = free - chosen;
        pivots.push(pivot);
    }
    let [permutation, permuted] = [0, d].map(|start| both.clone().narrow(2, start, d));
    let inverses = permutation.swap_dims(1, 2).matmul(permuted);
    let log_dets = Tensor::cat(pivots, 1).abs().log().sum_dim(1);
    [
        inverses.reshape([rows, entries]),
        log_dets.reshape([rows, 1]),
    ]
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::engine::{cpu, from_array, to_array};

    #[test]
    fn elimination_agrees_with_the_kernel_where_pivots_are_needed() {
        let h = array![
            [-1.0, 2.0, 1.0, 2.0, -1.0, 3.0, 1.0, 3.0, -1.0],
            [0.1, 0.0, 0.2, 0.0, -0.3, 0.1, 0.2, 0.1, 0.4],
        ];
        let h = from_array(h.view(), &cpu());
        let expected = invert_one_plus(Isa::all()[0], &h);
        for (found, expected) in eliminate_one_plus(h).into_iter().zip(expected) {
            assert!(to_array(found - expected).iter().all(|x| x.abs() < 1e-6));
        }
    }
}
