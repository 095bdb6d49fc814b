//! One regression tree of depth 3.

use super::column::Column;
use super::histogram::{Histogram, Moments};
use super::search::{Cut, Node, Search};
use crate::fit::threshold;

const DEPTH: usize = 3;
pub(super) const LEAVES: usize = 1 << DEPTH;

/// A complete tree, in which node i has the children 2i and 2i + 1 and the root is 1. A node that
/// was not split has an infinite threshold, and sends every row left.
pub(super) struct Tree {
    latents: [u32; LEAVES],
    thresholds: [f32; LEAVES],
    values: [f64; LEAVES],
}

impl Tree {
    #[inline(always)]
    pub fn predict(&self, code: &[f32]) -> f64 {
        let mut node = 1;
        for _ in 0..DEPTH {
            let value = code[self.latents[node] as usize];
            node = 2 * node + usize::from(value > self.thresholds[node]);
        }
        self.values[node - LEAVES]
    }
}

/// The memory in which trees are grown.
///
/// Each row carries the label of its node. A split relabels only its cheaper side, whose histogram
/// is then counted; the other side keeps the label, and gets its histogram by subtraction.
pub(super) struct Grower {
    pub residuals: Vec<f64>,
    pub labels: Vec<u8>,
    /// A histogram for each label.
    histograms: Vec<Histogram>,
    search: Search,
    every_row: Vec<u32>,
    moved: Vec<u32>,
}

impl Grower {
    pub fn new(rows: usize, columns: usize) -> Self {
        Self {
            residuals: vec![0.0; rows],
            labels: vec![0; rows],
            histograms: (0..LEAVES / 2).map(|_| Histogram::new(columns)).collect(),
            search: Search::default(),
            every_row: (0..rows as u32).collect(),
            moved: vec![0; rows],
        }
    }

    /// Fits `residuals`, and adds each split's gain to `gains`. Returns the tree, whose leaves are
    /// Newton steps times `rate`, and the leaf value for each of `labels`. `turn` settles ties.
    #[inline(always)]
    pub fn grow(
        &mut self,
        columns: &[Column],
        rate: f64,
        turn: usize,
        gains: &mut [f64],
    ) -> (Tree, [f64; LEAVES]) {
        let mut tree = Tree {
            latents: [0; LEAVES],
            thresholds: [f32::INFINITY; LEAVES],
            values: [0.0; LEAVES],
        };
        self.labels.fill(0);
        self.histograms[0].fill(columns, &self.every_row, &self.residuals);
        let mut node_of_label = [None; LEAVES];
        node_of_label[0] = Some(1);
        let mut is_leaf = [false; LEAVES];
        for depth in 0..DEPTH {
            for label in 0..1 << depth {
                let Some(node) = node_of_label[label] else {
                    continue;
                };
                node_of_label[label] = Some(2 * node);
                if is_leaf[label] {
                    continue;
                }
                let Some((j, cut, rows)) = self.best_cut(columns, label, turn + node, gains) else {
                    is_leaf[label] = true;
                    continue;
                };
                tree.latents[node] = j as u32;
                tree.thresholds[node] = self.threshold(&columns[j], cut, label);
                let new_label = label + (1 << depth);
                let moved_right = self.divide(columns, j, cut, rows, [label, new_label]);
                node_of_label[label] = Some(2 * node + usize::from(!moved_right));
                node_of_label[new_label] = Some(2 * node + usize::from(moved_right));
            }
        }
        let steps = self.newton_steps(rate);
        for (node, step) in node_of_label.into_iter().zip(steps) {
            if let Some(node) = node {
                tree.values[node - LEAVES] = step;
            }
        }
        (tree, steps)
    }

    /// The column to split on, the cut, and the number of rows in the node.
    #[inline(always)]
    fn best_cut(
        &mut self,
        columns: &[Column],
        label: usize,
        turn: usize,
        gains: &mut [f64],
    ) -> Option<(usize, Cut, f64)> {
        let histogram = &self.histograms[label];
        let Moments([rows, sum, _, square]) = histogram.total(columns);
        let mean = sum / rows;
        if rows < 2.0 || square / rows - mean * mean <= f64::EPSILON {
            return None;
        }
        let node = Node {
            label: label as u8,
            labels: &self.labels,
            residuals: &self.residuals,
            histogram,
            rows,
            mean,
        };
        // scikit-learn picks one of the tied columns at random. Sharing the gain gives the expected
        // importances, and taking turns keeps predictions from leaning on the first column.
        let tied = self.search.run(columns, &node);
        for (j, cut) in &tied {
            gains[*j] += cut.gain / tied.len() as f64;
        }
        let &(j, cut) = tied.get(turn.checked_rem(tied.len())?)?;
        Some((j, cut, rows))
    }

    fn threshold(&self, column: &Column, cut: Cut, label: usize) -> f32 {
        let in_node =
            |&position: &usize| self.labels[column.order[position] as usize] == label as u8;
        let previous = (0..cut.position).rfind(in_node);
        let next = (cut.position..column.order.len()).find(in_node);
        let (previous, next) = previous.zip(next).expect("a cut has rows on both sides");
        threshold(column.values[previous], column.values[next])
    }

    /// Gives one side of the cut the new label, and says whether it was the right side.
    #[inline(always)]
    fn divide(
        &mut self,
        columns: &[Column],
        j: usize,
        cut: Cut,
        rows: f64,
        [label, new_label]: [usize; 2],
    ) -> bool {
        let will_split_again = new_label < self.histograms.len();
        let work_per_member = if will_split_again {
            columns.len() as f64
        } else {
            0.0
        };
        let (left, right) = columns[j].order.split_at(cut.position);
        let work = |side: &[u32], members: f64| side.len() as f64 + members * work_per_member;
        let move_right = work(right, rows - cut.left) < work(left, cut.left);

        let mut count = 0;
        for &row in if move_right { right } else { left } {
            self.moved[count] = row;
            count += usize::from(self.labels[row as usize] == label as u8);
        }
        let moved = &self.moved[..count];
        for &row in moved {
            self.labels[row as usize] = new_label as u8;
        }
        if will_split_again {
            let (old, new) = self.histograms.split_at_mut(new_label);
            new[0].fill(columns, moved, &self.residuals);
            old[label].subtract(&new[0], columns);
        }
        move_right
    }

    /// `rate`·Σr / Σp(1 − p) for each label. These sums are not taken from the histograms, because
    /// subtraction would lose a leaf whose residuals are tiny beside its sibling's.
    #[inline(always)]
    fn newton_steps(&self, rate: f64) -> [f64; LEAVES] {
        // Neighbouring rows mostly share a leaf; separate sums keep them from waiting on each other.
        const WAYS: usize = 4;
        let mut sums = [[Moments::default(); WAYS]; LEAVES];
        for (row, (&r, &label)) in self.residuals.iter().zip(&self.labels).enumerate() {
            let curvature = r.abs() * (1.0 - r.abs());
            sums[usize::from(label) % LEAVES][row % WAYS] += Moments([1.0, r, curvature, 0.0]);
        }
        sums.map(|ways| {
            let [rows, gradient, curvature] =
                [0, 1, 2].map(|i| ways.iter().map(|w| w.0[i]).sum::<f64>());
            if curvature <= 1e-150 * rows {
                0.0
            } else {
                rate * gradient / curvature
            }
        })
    }
}
