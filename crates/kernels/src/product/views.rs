//! Slices viewed as matrices.

use ndarray::{ArrayView2, ArrayViewMut2};

/// `values` as a row-major matrix.
pub(crate) fn matrix(values: &[f32], columns: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((values.len() / columns, columns), values).expect("the shape fits")
}

/// `values` as a row-major matrix.
pub(crate) fn matrix_mut(values: &mut [f32], columns: usize) -> ArrayViewMut2<'_, f32> {
    ArrayViewMut2::from_shape((values.len() / columns, columns), values).expect("the shape fits")
}
