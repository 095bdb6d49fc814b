//! Gradient boosting on histograms, stopped early on held-out rows.
//!
//! DCI's trees in `unbraid-metrics` copy scikit-learn's, and give only importances. These are made
//! to predict: one tree serves all classes, a leaf never holds a single person, and one-hot columns
//! cost only their ones.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use unbraid_core::{Context, Result};
use unbraid_metrics::stats::tally;

use crate::model::trees::{DEPTH, LEAVES, SPLITS, Tree};
use crate::model::{Trees, softmax};

/// Boosting stops after this many trees, or after `PATIENCE` that do not lower the held-out loss.
const MOST_TREES: usize = 600;
const PATIENCE: usize = 20;
const LEAST_LEAF_ROWS: f32 = 20.0;
/// The L2 penalty on a leaf's values, and the largest Newton step that it may take.
const PENALTY: f32 = 3.0;
const LARGEST_STEP: f32 = 3.0;
/// A column with few distinct values has a bin for each. Any other is cut at its quantiles.
const FEW_VALUES: usize = 255;
const QUANTILES: usize = 64;

/// Sums are added four at a time.
type Lanes = [f32; 4];

/// Rows and their classes.
pub(super) type Examples<'a> = (ArrayView2<'a, f32>, &'a [usize]);

/// Fits the logits of `classes` classes to `train`, and keeps the number of trees that is best on
/// `held_out`.
pub(super) fn fit(
    train: Examples,
    held_out: Examples,
    classes: usize,
    rate: f32,
    context: &Context,
) -> Result<Trees> {
    let counts = tally(train.1.iter().copied(), classes);
    let base = Array1::from_iter(counts.iter().map(|&n| (n as f32 + 0.5).ln()));
    let start = |rows: &[usize]| Array2::zeros((rows.len(), classes)) + &base;
    let (mut logits, mut held_logits) = (start(train.1), start(held_out.1));
    let (bins, held_rows) = (Bins::new(train.0), held_out.0.as_standard_layout());
    let (mut trees, mut best) = (Vec::new(), (0, f64::INFINITY));
    while trees.len() < MOST_TREES.min(best.0 + PATIENCE) {
        context.check_interrupt()?;
        let tree = Grower::new(&bins, train, &logits, rate).tree(&mut logits);
        for (row, logits) in held_rows.rows().into_iter().zip(held_logits.rows_mut()) {
            let row = row.to_slice().expect("a standard layout");
            tree.add(row, logits.into_slice().expect("a standard layout"));
        }
        trees.push(tree);
        let (found, rows) = (softmax(held_logits.clone()), held_out.1.iter().enumerate());
        let loss: f64 = rows
            .map(|(row, &class)| -f64::from(found[(row, class)].max(1e-12).ln()))
            .sum();
        if loss < best.1 {
            best = (trees.len(), loss);
        }
    }
    trees.truncate(best.0.max(1));
    Ok(Trees { base, trees })
}

/// The bins of one column.
struct Column {
    /// The index of its first bin among those of all columns.
    first: usize,
    /// The thresholds between its bins.
    edges: Vec<f32>,
    /// Its fullest bin, whose sums are found by subtraction.
    usual: usize,
}

/// The training rows, as the bins in which they differ from the usual.
struct Bins {
    columns: Vec<Column>,
    count: usize,
    /// The bins of the row `i` are `unusual[starts[i]..starts[i + 1]]`.
    unusual: Vec<u32>,
    starts: Vec<usize>,
}

impl Bins {
    fn new(rows: ArrayView2<f32>) -> Self {
        let bin = |edges: &[f32], value: f32| edges.partition_point(|&edge| edge < value);
        let (mut columns, mut count) = (Vec::new(), 0);
        for values in rows.columns() {
            let edges = edges(values);
            let sizes = tally(values.iter().map(|&x| bin(&edges, x)), edges.len() + 1);
            let usual = (0..sizes.len()).max_by_key(|&at| sizes[at]).unwrap_or(0);
            columns.push(Column {
                first: count,
                edges,
                usual,
            });
            count += sizes.len();
        }
        let (mut unusual, mut starts) = (Vec::new(), vec![0]);
        for row in rows.rows() {
            for (column, &value) in columns.iter().zip(row) {
                let at = bin(&column.edges, value);
                unusual.extend((at != column.usual).then_some((column.first + at) as u32));
            }
            starts.push(unusual.len());
        }
        Self {
            columns,
            count,
            unusual,
            starts,
        }
    }
}

/// Thresholds halfway between neighbouring values.
fn edges(values: ArrayView1<f32>) -> Vec<f32> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f32::total_cmp);
    let steps = Vec::from_iter((1..sorted.len()).filter(|&at| sorted[at - 1] < sorted[at]));
    let spacing = if steps.len() < FEW_VALUES {
        1
    } else {
        sorted.len() / QUANTILES
    };
    let mut edges = Vec::new();
    let mut next = spacing;
    for at in steps {
        if at >= next {
            // The mean of two neighbouring floats may round to the upper one.
            edges.push(
                sorted[at - 1]
                    .midpoint(sorted[at])
                    .min(sorted[at].next_down()),
            );
            next = at + spacing;
        }
    }
    edges
}

/// Grows one tree.
///
/// Each row has the sums `[1, h, g_1, ..., g_k]`: a count, the trace of the Hessian, and the
/// gradient of each logit. A split is scored by `‖g‖² / (h + PENALTY)` on both sides.
struct Grower<'a> {
    bins: &'a Bins,
    rows: ArrayView2<'a, f32>,
    probabilities: Array2<f32>,
    /// Each row's sums, in `stride` lanes.
    sums: Vec<Lanes>,
    stride: usize,
    rate: f32,
}

fn add(to: &mut [Lanes], from: &[Lanes], sign: f32) {
    for (to, from) in to.iter_mut().zip(from) {
        *to = std::array::from_fn(|lane| to[lane] + sign * from[lane]);
    }
}

/// The `rows` that go left, and the others. It has no branch, since a side is hard to predict.
fn partition(rows: &[usize], goes_left: impl Fn(usize) -> bool) -> [Vec<usize>; 2] {
    let (mut left, mut right, mut count) = (vec![0; rows.len()], vec![0; rows.len()], 0);
    for (seen, &row) in rows.iter().enumerate() {
        (left[count], right[seen - count]) = (row, row);
        count += usize::from(goes_left(row));
    }
    left.truncate(count);
    right.truncate(rows.len() - count);
    [left, right]
}

impl<'a> Grower<'a> {
    fn new(bins: &'a Bins, (rows, classes): Examples<'a>, logits: &Array2<f32>, rate: f32) -> Self {
        let (probabilities, stride) = (softmax(logits.clone()), (logits.ncols() + 2).div_ceil(4));
        let mut sums = vec![[0.0; 4]; classes.len() * stride];
        let each = sums.chunks_exact_mut(stride).zip(probabilities.rows());
        for ((sums, probabilities), &class) in each.zip(classes) {
            let sums = sums.as_flattened_mut();
            sums[0] = 1.0;
            for (k, &p) in probabilities.iter().enumerate() {
                sums[1] += p * (1.0 - p);
                sums[2 + k] = f32::from(k == class) - p;
            }
        }
        Self {
            bins,
            rows,
            probabilities,
            sums,
            stride,
            rate,
        }
    }

    fn sums_of(&self, row: usize) -> &[Lanes] {
        &self.sums[row * self.stride..][..self.stride]
    }

    /// Grows the tree, and adds it to the training rows' `logits`.
    fn tree(&self, logits: &mut Array2<f32>) -> Tree {
        let classes = logits.ncols();
        let logits = logits.as_slice_mut().expect("a standard layout");
        let mut tree = Tree {
            columns: [0; SPLITS],
            thresholds: [f32::MAX; SPLITS],
            leaves: vec![0.0; LEAVES * classes],
        };
        let all = Vec::from_iter(0..self.rows.nrows());
        let mut open = vec![(0_usize, self.histogram(&all), all)];
        while let Some((node, mut histogram, rows)) = open.pop() {
            let depth = (node + 1).ilog2() as usize;
            let split = (depth < DEPTH).then(|| self.best_split(&histogram));
            let Some((column, threshold)) = split.flatten() else {
                // Below a node without a split, every row goes left.
                let leaf = ((node + 1) << (DEPTH - depth)) - LEAVES;
                let values = self.leaf(&rows);
                for &row in &rows {
                    let pairs = logits[row * classes..].iter_mut().zip(&values);
                    pairs.for_each(|(logit, value)| *logit += value);
                }
                (tree.leaves[leaf * classes..].iter_mut().zip(values)).for_each(|(to, x)| *to = x);
                continue;
            };
            (tree.columns[node], tree.thresholds[node]) = (column, threshold);
            let values = self.rows.column(column);
            let [left, right] = partition(&rows, |row| values[row] <= threshold);
            let mut children = [(2 * node + 1, left), (2 * node + 2, right)];
            children.sort_by_key(|(_, rows)| rows.len());
            let [small, large] = children;
            let own = if depth + 1 < DEPTH {
                self.histogram(&small.1)
            } else {
                Vec::new()
            };
            add(&mut histogram, &own, -1.0);
            open.extend([(large.0, histogram, large.1), (small.0, own, small.1)]);
        }
        tree
    }

    /// The sums of the `rows` in each bin, followed by their total.
    fn histogram(&self, rows: &[usize]) -> Vec<Lanes> {
        let (bins, stride) = (self.bins, self.stride);
        let mut histogram = vec![[0.0; 4]; (bins.count + 1) * stride];
        for &row in rows {
            let sums = self.sums_of(row);
            for &bin in &bins.unusual[bins.starts[row]..bins.starts[row + 1]] {
                add(&mut histogram[bin as usize * stride..], sums, 1.0);
            }
            add(&mut histogram[bins.count * stride..], sums, 1.0);
        }
        let (own, total) = histogram.split_at_mut(bins.count * stride);
        let mut rest = total.to_vec();
        for column in &bins.columns {
            let own = &mut own[column.first * stride..][..(column.edges.len() + 1) * stride];
            rest.copy_from_slice(total);
            own.chunks_exact(stride)
                .for_each(|bin| add(&mut rest, bin, -1.0));
            add(&mut own[column.usual * stride..], &rest, 1.0);
        }
        histogram
    }

    /// The column and the threshold of the best split, if any split lowers the loss.
    fn best_split(&self, histogram: &[Lanes]) -> Option<(usize, f32)> {
        let score = |sums: &[Lanes]| {
            let sums = sums.as_flattened();
            sums[2..].iter().map(|g| g * g).sum::<f32>() / (sums[1] + PENALTY)
        };
        let total = &histogram[self.bins.count * self.stride..];
        let (mut left, mut right) = (total.to_vec(), total.to_vec());
        let (mut best, mut found) = (score(total), None);
        for (index, column) in self.bins.columns.iter().enumerate() {
            left.fill([0.0; 4]);
            right.copy_from_slice(total);
            let bins = histogram[column.first * self.stride..].chunks_exact(self.stride);
            for (bin, &edge) in bins.zip(&column.edges).filter(|(bin, _)| bin[0][0] > 0.0) {
                add(&mut left, bin, 1.0);
                add(&mut right, bin, -1.0);
                if left[0][0].min(right[0][0]) >= LEAST_LEAF_ROWS {
                    let both = score(&left) + score(&right);
                    if both > best {
                        (best, found) = (both, Some((index, edge)));
                    }
                }
            }
        }
        found
    }

    /// A damped Newton step for each logit of the `rows`, as in Friedman (2001).
    fn leaf(&self, rows: &[usize]) -> Vec<f32> {
        let classes = self.probabilities.ncols();
        let (mut slopes, mut curvatures) = (vec![0.0; classes], vec![PENALTY; classes]);
        let probabilities = self.probabilities.as_slice().expect("a standard layout");
        for &row in rows {
            let gradient = &self.sums_of(row).as_flattened()[2..];
            for (k, &p) in probabilities[row * classes..][..classes].iter().enumerate() {
                slopes[k] += gradient[k];
                curvatures[k] += p * (1.0 - p);
            }
        }
        let share = self.rate * (classes - 1) as f32 / classes as f32;
        let step = |k: usize| (slopes[k] / curvatures[k]).clamp(-LARGEST_STEP, LARGEST_STEP);
        Vec::from_iter((0..classes).map(|k| share * step(k)))
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn it_recovers_probabilities_that_depend_on_an_interaction() {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let truth = |row: ArrayView1<f32>| match (row[0] > 0.4, row[1] > 0.0) {
            (true, true) => [0.8, 0.1, 0.1],
            (true, false) => [0.1, 0.6, 0.3],
            (false, _) => [0.3, 0.2, 0.5],
        };
        let [train, held_out] = [6000, 2000].map(|count| {
            let rows = Array2::from_shape_fn((count, 3), |(_, column)| match column {
                1 => f32::from(rng.random_bool(0.3)),
                _ => rng.random(),
            });
            let draw = |row| {
                let ([a, b, _], x): ([f32; 3], f32) = (truth(row), rng.random());
                usize::from(x > a) + usize::from(x > a + b)
            };
            let classes = Vec::from_iter(rows.rows().into_iter().map(draw));
            (rows, classes)
        });
        let [seen, unseen] = [&train, &held_out].map(|(rows, classes)| (rows.view(), &classes[..]));
        let trees = fit(seen, unseen, 3, 0.1, &Context::default()).unwrap();
        assert!(trees.trees.len() < 100, "it should stop early");
        let stored = Trees::load(&trees.store(), 3, 3).unwrap();
        let found = softmax(stored.logits(unseen.0));
        let error = |((row, k), p): ((usize, usize), &f32)| (p - truth(unseen.0.row(row))[k]).abs();
        let mean = found.indexed_iter().map(error).sum::<f32>() / found.len() as f32;
        // The classes' shares alone are off by 0.17.
        assert!(mean < 0.04, "{mean}");
    }
}
