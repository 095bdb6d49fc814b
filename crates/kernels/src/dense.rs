//! Dense layers: three matrix products.

use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::isa::Isa;
use crate::product::{Finish, Operand, matrix, matrix_mut, multiply};
use crate::tasks::task_count;

/// A task with fewer multiply-adds than this is quicker to do than to hand to another thread.
const MIN_TASK: usize = 1 << 18;

/// The number of columns that are packed together. A task's rows are a multiple of it too.
const BLOCK: usize = 32;

/// A dense layer from `[batch, inputs]` to `[batch, outputs]`, with weights `[inputs, outputs]`.
#[derive(Clone, Copy, Debug)]
pub struct DenseShape {
    /// The number of samples.
    pub batch: usize,
    /// The number of inputs.
    pub inputs: usize,
    /// The number of outputs.
    pub outputs: usize,
}

impl DenseShape {
    /// `x·W`
    pub(crate) fn forward(self, isa: Isa, x: &[f32], w: &[f32], finish: Finish) -> Buffer {
        let (x, w) = (matrix(x, self.inputs), matrix(w, self.outputs));
        self.matmul(isa, x, w, finish)
    }

    /// `g·Wᵀ`
    pub(crate) fn input_gradient(self, isa: Isa, g: &[f32], w: &[f32]) -> Buffer {
        let (g, w) = (matrix(g, self.outputs), matrix(w, self.outputs));
        self.matmul(isa, g, w.t(), Finish::Store)
    }

    /// `xᵀ·g`
    pub(crate) fn weight_gradient(self, isa: Isa, x: &[f32], g: &[f32]) -> Buffer {
        let (x, g) = (matrix(x, self.inputs), matrix(g, self.outputs));
        self.matmul(isa, x.t(), g, Finish::Store)
    }

    fn matmul(self, isa: Isa, x: ArrayView2<f32>, y: ArrayView2<f32>, finish: Finish) -> Buffer {
        let isa = isa.for_weights(self.inputs, self.outputs);
        let ((height, depth), width) = (x.dim(), y.ncols());
        let row_cost = depth * BLOCK;
        let block_rows = height
            .div_ceil(task_count().div_ceil(width.div_ceil(BLOCK)))
            .max(MIN_TASK / row_cost)
            .next_multiple_of(BLOCK);
        let blocks = x.axis_chunks_iter(Axis(0), block_rows);
        let blocks: Vec<_> = blocks.map(|block| Operand::left(isa, block)).collect();

        let mut out = Buffer::scratch(height * width);
        matrix_mut(&mut out, width)
            .axis_chunks_iter_mut(Axis(1), BLOCK)
            .into_par_iter()
            .zip(y.axis_chunks_iter(Axis(1), BLOCK))
            .enumerate()
            .with_min_len(MIN_TASK.div_ceil(height * row_cost))
            .for_each(|(index, (mut out, panel))| {
                let (rhs, finish) = (Operand::right(isa, panel), finish.skip(index * BLOCK));
                let outs = out.axis_chunks_iter_mut(Axis(0), block_rows);
                outs.into_par_iter()
                    .zip(&blocks)
                    .for_each(|(out, lhs)| multiply(isa, lhs.view(), rhs.view(), finish, out));
            });
        out
    }
}
