//! The first layers of a generator that copies its code to every place of a coarse grid, beside that
//! place's coordinates: the spatial broadcast of Watters et al. (2019).
//!
//! The same dense layers run at every place, so a change of the code can move what they draw
//! smoothly across the image. A generator that begins with one dense layer for the whole image
//! learns each place separately, and tends to fade an object out here and in again there.

use burn::prelude::*;
use rand::Rng;
use unbraid_kernels::Linear;

use crate::engine::{Array, constant, constant_like, module};
use crate::networks::{LayerStyle, Stack, dense_layers, export_layers};
use crate::onnx::{Value, beside};

/// The coordinates run from minus this to this. That is more than the codes' range, so that the
/// first images vary more with the place than with the code.
const REACH: f64 = 4.0;

/// The sizes of the grid and of its layers.
#[derive(Clone, Copy)]
pub(super) struct BroadcastShape {
    pub inputs: usize,
    pub hidden: usize,
    /// The height, width and channels of the grid that the convolutions take.
    pub grid: [usize; 3],
}

impl BroadcastShape {
    pub fn places(self) -> usize {
        self.grid[0] * self.grid[1]
    }

    /// The layers, for one place.
    pub fn layers(self) -> Vec<Linear> {
        dense_layers(&[self.inputs + 2, self.hidden, self.hidden, self.grid[2]])
    }

    /// What is added to a code with two zeros at its end, at one place and in one column.
    fn coordinate(self, place: usize, column: usize) -> f64 {
        let [height, width, _] = self.grid;
        let centred = |at: usize, side: usize| (2 * at + 1) as f64 - side as f64;
        let unit = REACH / height.max(width) as f64;
        match column.checked_sub(self.inputs) {
            None => 0.0,
            Some(0) => unit * centred(place / width, height),
            Some(_) => unit * centred(place % width, width),
        }
    }
}

pub(super) struct Broadcast {
    stack: Stack,
    shape: BroadcastShape,
}

module!(Broadcast { stack });

impl Broadcast {
    pub fn new(shape: BroadcastShape, style: LayerStyle, rng: &mut impl Rng) -> Self {
        let layers = shape.layers();
        let mut stack = Stack::new("generator.broadcast", &layers, style, rng);
        stack.activate(layers.len() - 1, style.between);
        Self { stack, shape }
    }

    /// A flattened grid for each of the `codes`. The codes get no gradient.
    pub fn forward(&self, codes: Tensor<2>) -> Tensor<2> {
        let ([count, inputs], places) = (codes.dims(), self.shape.places());
        let (device, codes) = (codes.device(), codes.without_autodiff());
        let coordinates = constant_like(&codes, [places, inputs + 2], |(place, column)| {
            self.shape.coordinate(place, column)
        });
        let zeros = constant_like(&codes, [count, 2], |_| 0.0);
        let rows = Tensor::cat(vec![codes, zeros], 1).reshape([count, 1, inputs + 2])
            + coordinates.reshape([1, places, inputs + 2]);
        let grid = self.stack.forward(constant(&rows.flatten(0, 1), &device));
        grid.reshape([count, places * self.shape.grid[2]])
    }

    /// Adds [`Self::forward`] to an ONNX graph.
    pub fn export<'g>(&self, codes: Value<'g>) -> Value<'g> {
        let (columns, places) = (self.shape.inputs + 2, self.shape.places());
        let coordinate = |at: usize| self.shape.coordinate(at / columns, at % columns) as f32;
        let coordinates = codes.graph.array(&Array {
            shape: vec![places, columns],
            values: (0..places * columns).map(coordinate).collect(),
        });
        let zero = codes.narrow(1, 0, 1) * codes.scalar(0.0);
        let rows = beside(&[codes, zero, zero]).per_sample(&[1, columns]) + coordinates;
        let grid = export_layers(&self.stack.exported(), rows.reshape(&[-1, columns as i64]));
        grid.reshape(&[-1, (places * self.shape.grid[2]) as i64])
    }
}
