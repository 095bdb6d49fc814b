//! A random forest of squared-error regression trees.

use std::ops::Range;

use ndarray::{Array1, ArrayView1, ArrayView2};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::{can_cut, sort_rows, threshold};
use crate::random::Stream;
use crate::stats::{mean, ratio, tally};

const TREES: usize = 10;

/// Training rows, sorted once and shared by all forests.
pub(crate) struct SortedRows {
    columns: Vec<Vec<f32>>,
    orders: Vec<Vec<u32>>,
    target: Vec<f64>,
}

pub(crate) struct Forest {
    trees: Vec<Vec<Node>>,
    /// The mean over trees of each latent's share of the tree's gain.
    pub importance: Vec<f64>,
}

struct Node {
    mean: f64,
    split: Option<Split>,
}

#[derive(Clone, Copy)]
struct Split {
    latent: usize,
    threshold: f32,
    gain: f64,
    /// The left child; the right one follows it.
    children: usize,
}

impl SortedRows {
    pub fn new(inputs: ArrayView2<f64>, target: ArrayView1<f64>) -> Self {
        let single = |z: ArrayView1<f64>| z.iter().map(|&z| z as f32).collect();
        let columns: Vec<Vec<f32>> = inputs.columns().into_iter().map(single).collect();
        Self {
            orders: columns.iter().map(|z| sort_rows(z)).collect(),
            columns,
            target: target.to_vec(),
        }
    }

    /// Each split looks at a random `fraction` of the latents.
    pub fn grow(&self, max_depth: usize, fraction: f64, rng: &mut Stream) -> Forest {
        let latents = self.columns.len();
        let tried = ((fraction * latents as f64) as usize).max(1);
        let grow = |_| Bootstrap::draw(self, rng).grow(max_depth, tried, rng);
        let trees: Vec<Vec<Node>> = (0..TREES).map(grow).collect();
        let mut importance = vec![0.0; latents];
        for tree in &trees {
            let splits = tree.iter().filter_map(|node| node.split);
            let total: f64 = splits.clone().map(|split| split.gain).sum();
            for split in splits {
                importance[split.latent] += ratio(split.gain, total) / TREES as f64;
            }
        }
        Forest { trees, importance }
    }
}

impl Forest {
    /// Cuts the trees off at `depth`, which is as good as growing them no deeper.
    pub fn predict(&self, inputs: ArrayView2<f64>, depth: usize) -> Array1<f64> {
        let descend = |tree: &[Node], input: ArrayView1<f64>| {
            let mut node = &tree[0];
            for _ in 0..depth {
                let Some(split) = node.split else { break };
                let right = input[split.latent] as f32 > split.threshold;
                node = &tree[split.children + usize::from(right)];
            }
            node.mean
        };
        let predict = |input| mean(self.trees.iter().map(|tree| descend(tree, input)));
        inputs.rows().into_iter().map(predict).collect()
    }
}

/// One tree's rows. A node's rows fill the same span of every column's order.
struct Bootstrap<'a> {
    sorted: &'a SortedRows,
    weights: Vec<f64>,
    orders: Vec<Vec<u32>>,
    spare: Vec<u32>,
}

impl<'a> Bootstrap<'a> {
    fn draw(sorted: &'a SortedRows, rng: &mut Stream) -> Self {
        let rows = sorted.target.len();
        let draws = tally((0..rows).map(|_| rng.random_range(0..rows)), rows);
        let drawn = |order: &Vec<u32>| {
            order
                .iter()
                .copied()
                .filter(|&row| draws[row as usize] > 0)
                .collect()
        };
        Self {
            sorted,
            orders: sorted.orders.iter().map(drawn).collect(),
            weights: draws.iter().map(|&n| n as f64).collect(),
            spare: vec![0; rows],
        }
    }

    fn grow(mut self, max_depth: usize, tried: usize, rng: &mut Stream) -> Vec<Node> {
        let mut latents: Vec<usize> = (0..self.orders.len()).collect();
        let mut nodes = Vec::new();
        let mut spans = vec![(0..self.orders[0].len(), 0)];
        while let Some((span, depth)) = spans.get(nodes.len()).cloned() {
            let (weight, mean, variance) = self.moments(span.clone());
            let mut split = None;
            if depth < max_depth && span.len() > 1 && variance > f64::EPSILON {
                latents.shuffle(rng);
                // Like scikit-learn, try more than `tried` latents if every one so far was
                // constant.
                for (seen, &latent) in latents.iter().enumerate() {
                    if seen >= tried && split.is_some() {
                        break;
                    }
                    self.improve(&mut split, latent, span.clone(), weight, mean);
                }
            }
            if let Some(split) = &mut split {
                let middle = self.divide(span.clone(), split);
                split.children = spans.len();
                spans.extend([
                    (span.start..middle, depth + 1),
                    (middle..span.end, depth + 1),
                ]);
            }
            nodes.push(Node { mean, split });
        }
        nodes
    }

    fn moments(&self, span: Range<usize>) -> (f64, f64, f64) {
        let (mut weight, mut sum, mut square) = (0.0, 0.0, 0.0);
        for &row in &self.orders[0][span] {
            let (w, y) = (self.weights[row as usize], self.sorted.target[row as usize]);
            weight += w;
            sum += w * y;
            square += w * y * y;
        }
        let mean = sum / weight;
        (weight, mean, square / weight - mean * mean)
    }

    fn improve(
        &self,
        best: &mut Option<Split>,
        latent: usize,
        span: Range<usize>,
        n: f64,
        mean: f64,
    ) {
        let z = &self.sorted.columns[latent];
        let (mut m, mut d) = (0.0, 0.0);
        let (mut most, mut between) = (best.map_or(-1.0, |split| split.gain), None);
        for pair in self.orders[latent][span].windows(2) {
            let (row, next) = (pair[0] as usize, pair[1] as usize);
            m += self.weights[row];
            d += self.weights[row] * (self.sorted.target[row] - mean);
            let gain = n * d * d / (m * (n - m));
            if gain > most && can_cut(z[row], z[next]) {
                (most, between) = (gain, Some((z[row], z[next])));
            }
        }
        if let Some((previous, next)) = between {
            *best = Some(Split {
                latent,
                threshold: threshold(previous, next),
                gain: most,
                children: 0,
            });
        }
    }

    /// Moves the left child's rows to the front of the span, and returns where they end.
    fn divide(&mut self, span: Range<usize>, split: &Split) -> usize {
        let z = &self.sorted.columns[split.latent];
        let mut left = 0;
        for order in &mut self.orders {
            let rows = &mut order[span.clone()];
            left = 0;
            for place in 0..rows.len() {
                // Writing to both sides avoids an unpredictable branch.
                let row = rows[place];
                self.spare[place - left] = row;
                rows[left] = row;
                left += usize::from(z[row as usize] <= split.threshold);
            }
            rows[left..].copy_from_slice(&self.spare[..span.len() - left]);
        }
        span.start + left
    }
}
