//! Convolution by minimal filtering (Winograd, 1980; Lavin and Gray, 2016).
//!
//! The even and odd rows and columns of a large image are four *phases*, each of which meets a 2×2
//! kernel at stride 1. For a tile of `m × m` small pixels, `y = Aᵀ[(G w Gᵀ) ⊙ (Bᵀ x B)]A` needs
//! `(m + 1)²` multiplications in place of `4m²`: 9 for 16, or 25 for 64. Summed over the phases and
//! channels, that is one matrix product for each of the `(m + 1)²` *points*.
//!
//! The gradients have the same form. That of `x` or of `w` is the product of the other one with the
//! gradient of `y`, both transformed, followed by the transpose of its own transform.

mod transform;
mod windows;

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::scheme::{Direction, Pass, Scheme, Sum};
use super::shape::ConvShape;
use crate::buffer::Buffer;
use crate::isa::Isa;
use crate::product::{Finish, matrix, multiply, transpose};
use transform::{Points, Role, Summed, Transform};
use windows::Windows;

/// The fewest pixels of the small image at which 4×4 tiles are faster than 2×2 tiles.
const LEAST_FOR_LARGE_TILES: usize = 64;

pub(super) struct Winograd {
    shape: ConvShape,
    isa: Isa,
    direction: Direction,
    large: Transform,
    small: Transform,
    transposed_weights: Transform,
    weights: Option<Points>,
}

impl Winograd {
    pub(super) fn new(
        shape: ConvShape,
        isa: Isa,
        direction: Direction,
        weights: Option<&[f32]>,
    ) -> Self {
        let (side, lanes) = (tile_side(shape, isa), isa.lanes());
        let transform = |role, windows| Transform {
            isa,
            side,
            role,
            windows,
        };
        let transposed_weights =
            transform(Role::Weights, Windows::transposed_weights(shape, lanes));
        let weights = weights.map(|weights| match direction {
            Direction::Down => {
                let rows = 0..4 * shape.large_channels;
                let transform = transform(Role::Weights, Windows::weights(shape, lanes));
                transform.spread(weights, rows, Summed::OverRows)
            }
            Direction::Up => {
                let mut transposed = Buffer::scratch(weights.len());
                let weights = matrix(weights, shape.small_channels);
                transpose(isa, weights, &mut transposed, shape.patch());
                transposed_weights.spread(&transposed, 0..shape.small_channels, Summed::OverRows)
            }
        });
        Self {
            shape,
            isa,
            direction,
            large: transform(Role::Large, Windows::large(shape, side, lanes)),
            small: transform(Role::Small, Windows::small(shape, side, lanes)),
            transposed_weights,
            weights,
        }
    }

    /// The number of tiles in one product: enough to amortise reading the weights, and few enough
    /// that their transforms stay in the second-level cache.
    fn block(&self) -> usize {
        if self.isa.is_bf16() { 128 } else { 64 }
    }

    /// The rows and columns of the weights' gradient at a point.
    fn sum_shape(&self) -> [usize; 2] {
        [self.small.width(), self.large.width()]
    }
}

/// Larger tiles need fewer multiplications, but larger transformed weights, which cost more than
/// they save on a small image.
fn tile_side(shape: ConvShape, isa: Isa) -> usize {
    let (height, width) = (shape.height / 2, shape.width / 2);
    let products = |side: usize| height.div_ceil(side) * width.div_ceil(side) * (side + 1).pow(2);
    if !isa.is_bf16() && height * width >= LEAST_FOR_LARGE_TILES && products(4) < products(2) {
        4
    } else {
        2
    }
}

impl Scheme for Winograd {
    fn images(&self) -> usize {
        self.block().div_ceil(self.small.windows.tiles())
    }

    fn apply(&self, mut pass: Pass) {
        let (isa, side) = (self.isa, self.small.side);
        let (from, to, image) = match self.direction {
            Direction::Down => (&self.large, &self.small, self.shape.large_image()),
            Direction::Up => (&self.small, &self.large, self.shape.small_image()),
        };
        let tiles = pass.source.len() / image * from.windows.tiles();
        for first in (0..tiles).step_by(self.block()) {
            let rows = first..tiles.min(first + self.block());
            let mut shared = None;
            if let Some((target, finish)) = &mut pass.target {
                let source = from.spread(pass.source, rows.clone(), Summed::OverColumns);
                let weights = self.weights.as_ref().expect("given").matrices();
                let mut products = Points::scratch(side, rows.len(), to.width());
                for ((x, w), out) in source.matrices().zip(weights).zip(products.matrices_mut()) {
                    multiply(isa, x, w, Finish::Store, out);
                }
                to.collect(&products, rows.clone(), target, *finish);
                shared = (!isa.is_bf16()).then_some(source);
            }
            if let Some((partner, sum)) = &mut pass.partner {
                let spread =
                    |by: &Transform, images| by.spread(images, rows.clone(), Summed::OverRows);
                let of_source = || shared.unwrap_or_else(|| spread(from, pass.source));
                let (source, partner) = match pass.has_spare_threads {
                    true => rayon::join(of_source, || spread(to, partner)),
                    false => (of_source(), spread(to, partner)),
                };
                let (large, small) = match self.direction {
                    Direction::Down => (source, partner),
                    Direction::Up => (partner, source),
                };
                let [height, width] = self.sum_shape();
                let (sum, finish) = sum.open(Points::len(side, height, width));
                let mut sum = Points::over(sum, height, width);
                let points = (small.matrices().zip(large.matrices())).zip(sum.matrices_mut());
                let add = |((y, x), out): ((ArrayView2<f32>, _), _)| {
                    multiply(isa, y.t(), x, finish, out);
                };
                match pass.has_spare_threads {
                    true => Vec::from_iter(points).into_par_iter().for_each(add),
                    false => points.for_each(add),
                }
            }
        }
    }

    fn finish(&self, sum: &Sum, out: &mut [f32]) {
        let [height, width] = self.sum_shape();
        let sum = Points::over(sum.values(), height, width);
        (self.transposed_weights).collect(&sum, 0..height, out, Finish::Store);
    }
}
