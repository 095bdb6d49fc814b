//! The exact best split of a node, without visiting most of its rows.
//!
//! Let d be the sum of (residual − node mean) over the first m of the node's n rows, in a column's
//! order. Cutting there gains n·d²/(m(n − m)). The histogram gives d at every cut between buckets,
//! and bounds it inside each bucket. Only buckets whose bound reaches the best gain so far are
//! scanned row by row, so the result is that of a full scan.

use super::column::Column;
use super::histogram::{Histogram, Moments};
use crate::fit::can_cut;

/// Gains this close, relative to their size, are tied.
const TIE: f64 = 1e-10;

#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub gain: f64,
    /// Rows before this position of the column's order go left.
    pub position: usize,
    /// How many of them are in the node.
    pub left: f64,
}

/// The rows whose label is `label`.
pub(super) struct Node<'a> {
    pub label: u8,
    pub labels: &'a [u8],
    pub residuals: &'a [f64],
    pub histogram: &'a Histogram,
    pub rows: f64,
    pub mean: f64,
}

/// The count m and the sum d at some position.
#[derive(Clone, Copy, Default)]
struct Prefix {
    m: f64,
    d: f64,
}

impl Prefix {
    #[inline(always)]
    fn after(self, Moments([count, sum, ..]): Moments, mean: f64) -> Self {
        Self {
            m: self.m + count,
            d: self.d + (sum - mean * count),
        }
    }
}

#[derive(Default)]
pub(super) struct Search {
    /// The best cut of each column, among those that could win or tie.
    best: Vec<Option<Cut>>,
    /// The least value of gain / n that still wins or ties.
    floor: f64,
    members: Vec<u32>,
}

impl Search {
    /// The columns that tie for the greatest gain, each with its first best cut.
    #[inline(always)]
    pub fn run(&mut self, columns: &[Column], node: &Node) -> Vec<(usize, Cut)> {
        self.floor = 0.0;
        self.best.clear();
        self.best.resize(columns.len(), None);
        self.members.resize(node.labels.len(), 0);
        for (j, column) in columns.iter().enumerate() {
            self.between_buckets(j, column, node);
        }
        for (j, column) in columns.iter().enumerate() {
            self.within_buckets(j, column, node);
        }
        let best = self.best.iter().enumerate();
        let best = best.filter_map(|(j, &cut)| Some((j, cut?)));
        let most = crate::stats::max(best.clone().map(|(_, cut)| cut.gain));
        best.filter(|(_, cut)| cut.gain >= most * (1.0 - TIE))
            .collect()
    }

    #[inline(always)]
    fn between_buckets(&mut self, j: usize, column: &Column, node: &Node) {
        let mut prefix = Prefix::default();
        for (bucket, &moments) in column.buckets.iter().zip(&node.histogram.by_column[j]) {
            prefix = prefix.after(moments, node.mean);
            if prefix.m >= node.rows {
                break;
            }
            if self.could_win(prefix, node) && moments.0[0] > 0.0 {
                self.consider(j, bucket.positions.end, prefix, node);
            }
        }
    }

    #[inline(always)]
    fn within_buckets(&mut self, j: usize, column: &Column, node: &Node) {
        let mut start = Prefix::default();
        for (bucket, &moments) in column.buckets.iter().zip(&node.histogram.by_column[j]) {
            let end = start.after(moments, node.mean);
            if self.could_hide_a_winner(start, end, moments, node) && bucket.divisible {
                self.scan(j, column, bucket.positions.clone(), start, node);
            }
            start = end;
        }
    }

    #[inline(always)]
    fn could_win(&self, Prefix { m, d }: Prefix, node: &Node) -> bool {
        d * d >= self.floor * m * (node.rows - m)
    }

    #[inline(always)]
    fn could_hide_a_winner(
        &self,
        start: Prefix,
        end: Prefix,
        bucket: Moments,
        node: &Node,
    ) -> bool {
        let Moments([count, sum, absolute, square]) = bucket;
        let larger = |a: f64, b: f64| if a > b { a } else { b };
        // m(n − m) is concave, so it is least at the inner cut that is farthest from the middle.
        let half = node.rows / 2.0;
        let off_centre = larger(half - start.m, end.m - half) - 1.0;
        let needed = self.floor * (half * half - off_centre * off_centre);

        // At worst, every term of one sign comes first.
        let reach = ((start.d + end.d).abs() + absolute + (node.mean * count).abs()) / 2.0;
        if (reach * reach < needed) | (count < 2.0) {
            return false;
        }
        // By Cauchy and Schwarz, d strays from its chord by at most half of √(count × scatter).
        let stray = larger(count * square - sum * sum, 0.0).sqrt() / 2.0;
        let reach = larger(start.d.abs(), end.d.abs()) + stray;
        reach * reach >= needed
    }

    #[inline(always)]
    fn scan(
        &mut self,
        j: usize,
        column: &Column,
        positions: std::ops::Range<usize>,
        mut prefix: Prefix,
        node: &Node,
    ) {
        // Membership is unpredictable, so members are collected without a branch.
        let mut count = 0;
        for (position, &row) in positions.clone().zip(&column.order[positions]) {
            self.members[count] = position as u32;
            count += usize::from(node.labels[row as usize] == node.label);
        }
        for i in 1..count {
            let (previous, next) = (self.members[i - 1] as usize, self.members[i] as usize);
            prefix.m += 1.0;
            prefix.d += node.residuals[column.order[previous] as usize] - node.mean;
            if self.could_win(prefix, node) && can_cut(column.values[previous], column.values[next])
            {
                self.consider(j, next, prefix, node);
            }
        }
    }

    #[inline(always)]
    fn consider(&mut self, j: usize, position: usize, Prefix { m, d }: Prefix, node: &Node) {
        let per_row = d * d / (m * (node.rows - m));
        let gain = per_row * node.rows;
        let beats = |best: Cut| match position < best.position {
            true => gain >= best.gain * (1.0 - TIE),
            false => gain > best.gain * (1.0 + TIE),
        };
        if self.best[j].is_none_or(beats) {
            self.best[j] = Some(Cut {
                gain,
                position,
                left: m,
            });
            self.floor = self.floor.max(per_row * (1.0 - 2.0 * TIE));
        }
    }
}
