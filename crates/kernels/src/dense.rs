//! Dense layers: three matrix products.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2, Axis};
use rayon::prelude::*;

use crate::activation::Epilogue;
use crate::buffer::Buffer;
use crate::isa::Isa;
use crate::panel::{Operand, Panel, column_ranges};
use crate::task_count;
use crate::tile::{Row, tile_columns};

/// Multiply-adds below which a task costs more to hand to another thread than to do.
const MIN_TASK: usize = 1 << 18;

/// A dense layer from `[batch, inputs]` to `[batch, outputs]`, with weights `[inputs, outputs]`.
#[derive(Clone, Copy, Debug)]
pub struct DenseShape {
    /// Rows.
    pub batch: usize,
    /// Columns going in.
    pub inputs: usize,
    /// Columns coming out.
    pub outputs: usize,
}

impl DenseShape {
    /// `x·W`
    pub(crate) fn forward(self, isa: Isa, x: &[f32], w: &[f32], epilogue: Epilogue) -> Buffer {
        let (x, w) = (matrix(x, self.inputs), matrix(w, self.outputs));
        matmul(isa, x, w, epilogue)
    }

    /// `g·Wᵀ`
    pub(crate) fn input_gradient(self, isa: Isa, g: &[f32], w: &[f32]) -> Buffer {
        let (g, w) = (matrix(g, self.outputs), matrix(w, self.outputs));
        matmul(isa, g, w.t(), Epilogue::NONE)
    }

    /// `xᵀ·g`
    pub(crate) fn weight_gradient(self, isa: Isa, x: &[f32], g: &[f32]) -> Buffer {
        let (x, g) = (matrix(x, self.inputs), matrix(g, self.outputs));
        matmul(isa, x.t(), g, Epilogue::NONE)
    }
}

/// `values` as a row-major matrix.
pub(crate) fn matrix(values: &[f32], columns: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((values.len() / columns, columns), values).expect("the shape fits")
}

/// `values` as a row-major matrix.
pub(crate) fn matrix_mut(values: &mut [f32], columns: usize) -> ArrayViewMut2<'_, f32> {
    ArrayViewMut2::from_shape((values.len() / columns, columns), values).expect("the shape fits")
}

/// Some columns of a row-major matrix. General slicing costs as much as a small product.
pub(crate) fn columns_mut(
    values: &mut [f32],
    width: usize,
    columns: Range<usize>,
) -> ArrayViewMut2<'_, f32> {
    let (left, _) = matrix_mut(values, width).split_at(Axis(1), columns.end);
    left.split_at(Axis(1), columns.start).1
}

fn matmul(isa: Isa, lhs: ArrayView2<f32>, rhs: ArrayView2<f32>, epilogue: Epilogue) -> Buffer {
    let ((height, depth), width) = (lhs.dim(), rhs.ncols());
    let values = lhs.to_slice_memory_order().expect("a whole matrix");
    let [row_step, step] = [0, 1].map(|axis| lhs.stride_of(Axis(axis)).unsigned_abs());

    let ranges = column_ranges(isa, width);
    let row_cost = depth * tile_columns(isa);
    let block_rows = height
        .div_ceil(task_count().div_ceil(ranges.len()))
        .max(MIN_TASK / row_cost)
        .clamp(1, height);
    let rows: Vec<Row> = (0..block_rows)
        .map(|out| Row {
            lhs: out * row_step,
            out,
        })
        .collect();

    let mut out = Buffer::scratch(height * width);
    matrix_mut(&mut out, width)
        .axis_chunks_iter_mut(Axis(1), tile_columns(isa))
        .into_par_iter()
        .zip(ranges)
        .with_min_len(MIN_TASK.div_ceil(height * row_cost))
        .for_each(|(mut out, columns)| {
            let panel = Panel::pack(isa, &[rhs], columns);
            let blocks = out.axis_chunks_iter_mut(Axis(0), block_rows);
            blocks.into_par_iter().enumerate().for_each(|(block, out)| {
                let lhs = Operand {
                    values: &values[block * block_rows * row_step..],
                    step,
                    rows: &rows[..out.nrows()],
                    runs: &[panel.run(0, 0, depth)],
                };
                panel.multiply(lhs, epilogue, out);
            });
        });
    out
}
