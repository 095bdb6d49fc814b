//! Labelled embeddings, and the batches that are drawn from them.

use std::collections::BTreeMap;

use ndarray::{Array2, ArrayView2};
use unbraid_core::settings::Key;

use crate::random::{Purpose, below, normals, stream};

/// How the flow's rows are drawn.
pub const SAMPLING: Key = Key::choice(
    "sampling",
    &["balanced", "uniform"],
    "the flow's batches: balanced over the classes and groups, or uniform over the rows",
);

/// A class for each row.
#[derive(Clone, Copy)]
pub struct Classes<'a> {
    /// The class of each row, which is below `count`.
    pub values: &'a [usize],
    /// The number of classes.
    pub count: usize,
}

/// What a network is fitted to. There is at least one row.
#[derive(Clone, Copy)]
pub struct Examples<'a> {
    /// A standardised embedding in each row.
    pub inputs: ArrayView2<'a, f32>,
    /// The label.
    pub target: Classes<'a>,
    /// The combination of the sensitive attributes.
    pub groups: Classes<'a>,
}

/// The rows of one step.
pub(super) struct Batch {
    pub inputs: Array2<f32>,
    rows: Vec<usize>,
}

impl Batch {
    /// The class of each of its rows.
    pub fn of(&self, classes: Classes) -> Vec<usize> {
        self.rows.iter().map(|&row| classes.values[row]).collect()
    }
}

pub(super) struct Batches<'a> {
    inputs: ArrayView2<'a, f32>,
    /// Groups of rows. A draw picks a group uniformly, and then one of its rows.
    strata: Vec<Vec<usize>>,
    size: usize,
    seed: u64,
    /// How often the batch is repeated, and the standard deviation of the noise on each copy.
    views: usize,
    noise: f32,
}

impl<'a> Batches<'a> {
    pub fn new(examples: Examples<'a>, balanced: bool, size: usize, seed: u64) -> Self {
        let mut strata = BTreeMap::<_, Vec<usize>>::new();
        let cells = examples.target.values.iter().zip(examples.groups.values);
        for (row, cell) in cells.enumerate() {
            strata
                .entry(balanced.then_some(cell))
                .or_default()
                .push(row);
        }
        Self {
            inputs: examples.inputs,
            strata: strata.into_values().collect(),
            size,
            seed,
            views: 1,
            noise: 0.0,
        }
    }

    pub fn noisy(self, views: usize, noise: f64) -> Self {
        let noise = noise as f32;
        Self {
            views,
            noise,
            ..self
        }
    }

    pub fn draw(&self, step: u64) -> Batch {
        let rng = &mut stream(self.seed, Purpose::Batch, step);
        let row = |_| {
            let stratum = &self.strata[below(self.strata.len(), rng)];
            stratum[below(stratum.len(), rng)]
        };
        let rows = Vec::from_iter((0..self.size).map(row)).repeat(self.views);
        let mut inputs = Array2::zeros((rows.len(), self.inputs.ncols()));
        for (mut input, &row) in inputs.rows_mut().into_iter().zip(&rows) {
            input.assign(&self.inputs.row(row));
        }
        if self.noise > 0.0 {
            let noise = normals(self.seed, Purpose::Variation, step);
            let pairs = (inputs.as_slice_mut().expect("a new array").iter_mut()).zip(noise);
            pairs.for_each(|(x, noise)| *x += self.noise * noise);
        }
        Batch { inputs, rows }
    }
}
