//! Operations on a small square matrix in each row.

use burn::prelude::*;
use unbraid_kernels::{Isa, invert};

use super::{Values, lend};

/// `ln|det(I + H)|` for the symmetric `H` in each row, as `[rows, 1]`.
pub(crate) fn log_det_one_plus(isa: Isa, h: Tensor<2>) -> Tensor<2> {
    let ([rows, entries], device) = (h.dims(), h.device());
    let side = entries.isqrt();
    let mut matrices = Values::of(&h).to_vec();
    for matrix in matrices.chunks_mut(entries) {
        matrix.iter_mut().step_by(side + 1).for_each(|x| *x += 1.0);
    }
    let (inverses, log_dets) = invert(isa, &matrices, side);
    let value = Tensor::from_data(TensorData::new(log_dets, [rows, 1]), &device);
    if !h.is_autodiff() {
        return value;
    }
    // The gradient is the inverse, and so is that of this trace.
    let inverses = lend(bytes::Bytes::from_owner(inverses), [rows, entries]);
    let trace = (h * Tensor::from_data(inverses, &device)).sum_dim(1);
    value + (trace.clone() - trace.detach())
}
