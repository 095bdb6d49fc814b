//! An ensemble of boosted trees, each of which adds to every output.

use ndarray::{Array1, Array2, ArrayView2, Zip};
use unbraid_learn::onnx::{Type, Value};
use unbraid_learn::{Arrays, MismatchedArray};

use super::arrays::{Loaded, entry, matrix, vector};

pub(crate) const DEPTH: usize = 5;
pub(crate) const LEAVES: usize = 1 << DEPTH;
pub(crate) const SPLITS: usize = LEAVES - 1;

/// A complete binary tree. The children of the node `i` are `2i + 1` and `2i + 2`, and a row goes
/// to the second if its value is above the threshold.
pub(crate) struct Tree {
    pub columns: [usize; SPLITS],
    pub thresholds: [f32; SPLITS],
    /// `[LEAVES, outputs]`, row by row.
    pub leaves: Vec<f32>,
}

impl Tree {
    /// Adds the values of the leaf of `row` to `outputs`.
    #[inline]
    pub fn add(&self, row: &[f32], outputs: &mut [f32]) {
        let step = |node: usize, _| {
            2 * node + 1 + usize::from(row[self.columns[node]] > self.thresholds[node])
        };
        let leaf = (0..DEPTH).fold(0, step) - SPLITS;
        let values = &self.leaves[leaf * outputs.len()..];
        (outputs.iter_mut().zip(values)).for_each(|(output, value)| *output += value);
    }
}

/// There is at least one tree.
pub(crate) struct Trees {
    /// The outputs before any tree.
    pub base: Array1<f32>,
    pub trees: Vec<Tree>,
}

impl Trees {
    /// `[rows, outputs]`
    pub fn logits(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        let rows = rows.as_standard_layout();
        let mut logits = Array2::zeros((rows.nrows(), self.base.len())) + &self.base;
        Zip::from(rows.rows())
            .and(logits.rows_mut())
            .par_for_each(|row, outputs| {
                let row = row.to_slice().expect("a standard layout");
                let outputs = outputs.into_slice().expect("a standard layout");
                self.trees.iter().for_each(|tree| tree.add(row, outputs));
            });
        logits
    }

    pub fn store(&self) -> Arrays {
        let table = |width: usize, value: fn(&Tree, usize) -> f32| {
            Array2::from_shape_fn((self.trees.len(), width), |(t, at)| {
                value(&self.trees[t], at)
            })
        };
        let columns = table(SPLITS, |tree, at| tree.columns[at] as f32);
        let thresholds = table(SPLITS, |tree, at| tree.thresholds[at]);
        let leaves = table(LEAVES * self.base.len(), |tree, at| tree.leaves[at]);
        Arrays::from([
            entry("trees.base", self.base.view()),
            entry("trees.columns", columns.view()),
            entry("trees.thresholds", thresholds.view()),
            entry("trees.leaves", leaves.view()),
        ])
    }

    pub fn load(arrays: &Arrays, width: usize, outputs: usize) -> Loaded<Self> {
        let columns = matrix(arrays, "trees.columns", [None, Some(SPLITS)])?;
        if columns.is_empty() || columns.iter().any(|&column| column as usize >= width) {
            return Err(MismatchedArray::named("trees.columns"));
        }
        let count = Some(columns.nrows());
        let thresholds = matrix(arrays, "trees.thresholds", [count, Some(SPLITS)])?;
        let leaves = matrix(arrays, "trees.leaves", [count, Some(LEAVES * outputs)])?;
        let tree = |t: usize| Tree {
            columns: std::array::from_fn(|at| columns[(t, at)] as usize),
            thresholds: std::array::from_fn(|at| thresholds[(t, at)]),
            leaves: leaves.row(t).to_vec(),
        };
        Ok(Self {
            base: vector(arrays, "trees.base", Some(outputs))?,
            trees: (0..columns.nrows()).map(tree).collect(),
        })
    }

    /// [`Self::logits`] in an ONNX graph. All trees descend together, one level at a time.
    pub fn export<'g>(&self, rows: Value<'g>) -> Value<'g> {
        let (graph, count, trees) = (rows.graph, self.trees.len(), || self.trees.iter());
        let starts = |stride: usize| graph.indices((0..count).map(|t| (t * stride) as i64));
        let columns = graph.indices(trees().flat_map(|tree| tree.columns.map(|at| at as i64)));
        let thresholds = trees().flat_map(|tree| tree.thresholds.map(f64::from));
        let thresholds = graph.numbers(Type::F32, &[count * SPLITS], thresholds);
        let leaves = trees().flat_map(|tree| tree.leaves.iter().map(|&x| f64::from(x)));
        let leaves = graph.numbers(Type::F32, &[count * LEAVES, self.base.len()], leaves);

        // Zeros of the shape `[batch, trees]`.
        let mut nodes = rows.narrow(1, 0, 1).cast(Type::I64) * starts(0);
        for _ in 0..DEPTH {
            let at = nodes + starts(SPLITS);
            let values = rows.along("GatherElements", &[columns.op("Gather", &[at])], 1);
            let is_above = values.test("Greater", &[thresholds.op("Gather", &[at])]);
            nodes = nodes * 2.0 + 1.0 + is_above.cast(Type::I64);
        }
        let found = leaves.op("Gather", &[nodes - SPLITS as f64 + starts(LEAVES)]);
        let sums = found.op("ReduceSum", &[graph.indices([1])]).flatten();
        sums + super::arrays::constant(graph, self.base.view())
    }
}
