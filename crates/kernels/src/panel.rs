//! The right operand of a product, packed for the tile.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2, Axis, s};

use crate::activation::Epilogue;
use crate::buffer::Buffer;
use crate::isa::Isa;
use crate::tile::{Finish, Product, Row, Run, tile_columns};

/// The column ranges, one a tile, that cover a matrix.
pub(crate) fn column_ranges(isa: Isa, columns: usize) -> Vec<Range<usize>> {
    let width = tile_columns(isa);
    let starts = (0..columns).step_by(width);
    starts.map(|at| at..columns.min(at + width)).collect()
}

/// Some columns of a matrix, with consecutive rows adjacent and zero-filled to whole vectors.
pub(crate) struct Panel {
    isa: Isa,
    values: Buffer,
    width: usize,
    columns: Range<usize>,
}

impl Panel {
    /// Packs `columns` of the matrix that `blocks` form when stacked.
    pub(crate) fn pack(isa: Isa, blocks: &[ArrayView2<f32>], columns: Range<usize>) -> Self {
        let width = columns.len().next_multiple_of(isa.lanes());
        let len = width * blocks.iter().map(ArrayView2::nrows).sum::<usize>();
        let mut values = if width == columns.len() {
            Buffer::scratch(len)
        } else {
            Buffer::zeros(len)
        };
        let mut rest = &mut values[..];
        for block in blocks {
            let (packed, tail) = rest.split_at_mut(block.nrows() * width);
            copy_block(block.slice(s![.., columns.clone()]), packed, width);
            rest = tail;
        }
        Self {
            isa,
            values,
            width,
            columns,
        }
    }

    /// The columns of the matrix that this panel holds.
    pub(crate) fn columns(&self) -> Range<usize> {
        self.columns.clone()
    }

    /// A run of `len` terms, from `lhs` in the left operand and from row `first` of the panel.
    pub(crate) fn run(&self, lhs: usize, first: usize, len: usize) -> Run {
        let rhs = first * self.width;
        Run { lhs, rhs, len }
    }

    /// Multiplies `lhs` by the panel into `out`, which holds just the panel's columns.
    pub(crate) fn multiply(&self, lhs: Operand, epilogue: Epilogue, out: ArrayViewMut2<f32>) {
        let product = Product {
            lhs: lhs.values,
            lhs_step: lhs.step,
            rhs: &self.values,
            rhs_step: self.width,
            rows: lhs.rows,
            runs: lhs.runs,
            bias: epilogue.bias.map_or(&[], |bias| &bias[self.columns()]),
            finish: Finish::Activate {
                slope: epilogue.activation.slope(),
            },
        };
        product.write(self.isa, out);
    }
}

/// The left operand of [`Panel::multiply`], laid out as in [`Product`].
pub(crate) struct Operand<'a> {
    pub values: &'a [f32],
    pub step: usize,
    pub rows: &'a [Row],
    pub runs: &'a [Run],
}

fn copy_block(block: ArrayView2<f32>, packed: &mut [f32], width: usize) {
    if block.ncols() == 1 || block.stride_of(Axis(1)) == 1 {
        for (row, packed) in block.outer_iter().zip(packed.chunks_exact_mut(width)) {
            let row = row.to_slice().expect("the stride was checked");
            packed[..row.len()].copy_from_slice(row);
        }
        return;
    }
    // A transposed matrix: four columns at a time, so that each store is a whole vector.
    let columns: Vec<&[f32]> = block
        .axis_iter(Axis(1))
        .map(|column| column.to_slice().expect("rows or columns are contiguous"))
        .collect();
    let (quads, rest) = columns.as_chunks::<4>();
    for (quad, [a, b, c, d]) in quads.iter().enumerate() {
        let rows = a.iter().zip(*b).zip(c.iter().zip(*d));
        for (packed, ((a, b), (c, d))) in packed.chunks_exact_mut(width).zip(rows) {
            packed[4 * quad..][..4].copy_from_slice(&[*a, *b, *c, *d]);
        }
    }
    for (index, column) in rest.iter().enumerate() {
        for (packed, value) in packed.chunks_exact_mut(width).zip(*column) {
            packed[4 * quads.len() + index] = *value;
        }
    }
}
