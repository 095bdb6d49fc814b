//! Dense layers: three matrix products.

use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::isa::Isa;
use crate::product::{Finish, Operand, matrix, matrix_mut, multiply, transpose};
use crate::tasks::{CHUNK, task_count};

/// A task with fewer multiply-adds than this is quicker to do than to hand to another thread.
const MIN_TASK: usize = 1 << 18;

/// A product with no more multiply-adds than this stays on one thread. Its operands fit in that
/// core's cache, and moving them to another core can take longer than the product.
const MOST_SERIAL: usize = 1 << 22;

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
    /// Whether its products are large enough to share among threads.
    pub(crate) fn is_shared(self) -> bool {
        self.batch * self.inputs * self.outputs > MOST_SERIAL
    }

    /// `x·W`
    pub(crate) fn forward(self, isa: Isa, x: &[f32], w: &[f32], finish: Finish) -> Buffer {
        let (x, w) = (matrix(x, self.inputs), matrix(w, self.outputs));
        self.matmul(isa, x, w, finish)
    }

    /// `g·Wᵀ`
    pub(crate) fn input_gradient(self, isa: Isa, g: &[f32], w: &[f32]) -> Buffer {
        let (g, w) = (matrix(g, self.outputs), matrix(w, self.outputs));
        // The product transposes its right operand. If the batch is smaller than the weights, it is
        // quicker to compute `(W·gᵀ)ᵀ`, which has the same sums.
        let moved = self.batch * (self.inputs + self.outputs);
        if self.batch < BLOCK || moved >= self.inputs * self.outputs {
            return self.matmul(isa, g, w.t(), Finish::Store);
        }
        let transposed = self.matmul(isa, w, g.t(), Finish::Store);
        let mut out = Buffer::scratch(transposed.len());
        let columns = matrix(&transposed, self.batch);
        (out.par_chunks_mut(BLOCK * self.inputs))
            .zip(columns.axis_chunks_iter(Axis(1), BLOCK))
            .with_min_len(CHUNK.div_ceil(self.inputs))
            .for_each(|(out, columns)| transpose(isa, columns, out, self.inputs));
        out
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
        let min_task = if self.is_shared() {
            MIN_TASK
        } else {
            MOST_SERIAL
        };
        let block_rows = height
            .div_ceil(task_count().div_ceil(width.div_ceil(BLOCK)))
            .max(min_task / row_cost)
            .next_multiple_of(BLOCK);
        let blocks = x.axis_chunks_iter(Axis(0), block_rows);
        let blocks: Vec<_> = blocks.map(|block| Operand::left(isa, block)).collect();

        // Packing `y` pays only if many rows read it, or if its own rows lie a multiple of 2 KiB apart
        // and so evict each other from the cache.
        let is_read_in_place = height <= if width.is_multiple_of(512) { 16 } else { 128 };

        let mut out = Buffer::scratch(height * width);
        matrix_mut(&mut out, width)
            .axis_chunks_iter_mut(Axis(1), BLOCK)
            .into_par_iter()
            .zip(y.axis_chunks_iter(Axis(1), BLOCK))
            .enumerate()
            .with_min_len(min_task.div_ceil(height * row_cost))
            .for_each(|(index, (mut out, panel))| {
                let rhs = match is_read_in_place {
                    true => Operand::right_in_place(isa, panel),
                    false => Operand::right(isa, panel),
                };
                let finish = finish.skip(index * BLOCK);
                let outs = out.axis_chunks_iter_mut(Axis(0), block_rows);
                outs.into_par_iter()
                    .zip(&blocks)
                    .for_each(|(out, lhs)| multiply(isa, lhs.view(), rhs.view(), finish, out));
            });
        out
    }
}
