//! The costs between the points of a batch, and the chain rule from a gradient at them to one at the points.

use cubecl::prelude::*;

use super::sinkhorn::MOST_POINTS;
use crate::buffer::Buffer;
use crate::grid::{self, THREADS, group_max, group_sum, run, thread};

/// A point with a smaller norm than this has no direction.
const BLANK: f32 = 1e-8;

/// A statistic that is smaller than this share of the largest cost is only rounding.
const ROUNDING: f32 = 4.0 * f32::EPSILON;

/// A measure of the size of the costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Statistic {
    /// Their mean.
    Mean,
    /// Their standard deviation.
    Std,
    /// Their largest magnitude.
    Max,
}

/// The costs within each run's batch: cosine distances, or squared distances divided by their mean.
pub struct Cloud {
    pub(super) costs: Buffer,
    /// Each run's statistic of the costs, or 0 if they are flat.
    pub(super) size: Buffer,
    pub(super) points: usize,
    /// Under the cosine `1/‖x_i‖`, and otherwise what the squared distances were multiplied by.
    scales: Buffer,
    is_cosine: bool,
}

impl Cloud {
    /// The costs from each run's Gram matrix, which is `points` × `points`.
    pub fn new(gram: &Buffer, points: usize, is_cosine: bool, statistic: Statistic) -> Self {
        assert!(points <= MOST_POINTS);
        let runs = gram.share(points * points);
        let [costs, size, scales] = [gram.len(), runs, runs * points].map(|len| gram.sibling(len));
        find_costs::launch(
            gram.client(),
            grid::groups(1, runs),
            grid::threads(THREADS),
            gram.arg(),
            costs.arg(),
            scales.arg(),
            size.arg(),
            points,
            is_cosine,
            statistic,
        );
        Self {
            costs,
            size,
            points,
            scales,
            is_cosine,
        }
    }

    /// The matrix `S` for which `S·X` is a function's gradient at the points `X`, given its symmetric
    /// `gradient` at the costs.
    pub fn mixing(&self, gradient: &Buffer) -> Buffer {
        let mixing = gradient.sibling(self.costs.len());
        mix::launch(
            gradient.client(),
            grid::groups(1, self.size.len()),
            grid::threads(THREADS),
            self.costs.arg(),
            self.scales.arg(),
            gradient.arg(),
            mixing.arg(),
            self.points,
            self.is_cosine,
        );
        mixing
    }
}

#[cube]
fn inverse_norm(square: f32) -> f32 {
    let norm = f32::sqrt(square);
    select(norm < BLANK, 0.0f32, 1.0 / norm)
}

#[cube(launch)]
fn find_costs(
    gram: &[f32],
    costs: &mut [f32],
    scales: &mut [f32],
    size: &mut [f32],
    n: usize,
    #[comptime] is_cosine: bool,
    #[comptime] statistic: Statistic,
) {
    let mut room = Shared::<[f32]>::new_slice(THREADS);
    let start = run() * n * n;
    let count = f32::cast_from(n * n);
    let mut sum = 0.0f32;
    for at in range_stepped(thread(), n * n, THREADS) {
        let first = gram[start + at / n * (n + 1)];
        let second = gram[start + at % n * (n + 1)];
        let cost = if is_cosine {
            1.0 - gram[start + at] * (inverse_norm(first) * inverse_norm(second))
        } else {
            let squared = first + second - 2.0 * gram[start + at];
            select(squared < 0.0, 0.0f32, squared)
        };
        costs[start + at] = cost;
        sum += cost;
    }
    let raw_mean = group_sum(&mut room, sum) / count;
    let mut scale = 1.0f32;
    if comptime!(!is_cosine) {
        scale = select(raw_mean > 0.0, 1.0 / raw_mean, 0.0f32);
    }
    if thread() < n {
        scales[run() * n + thread()] = if is_cosine {
            inverse_norm(gram[start + thread() * (n + 1)])
        } else {
            scale
        };
    }

    let mean = scale * raw_mean;
    let mut squares = 0.0f32;
    let mut largest = 0.0f32;
    for at in range_stepped(thread(), n * n, THREADS) {
        let cost = scale * costs[start + at];
        costs[start + at] = cost;
        squares += (cost - mean) * (cost - mean);
        largest = f32::max(largest, f32::abs(cost));
    }
    let most = group_max(&mut room, largest);
    let mut value = mean;
    if comptime!(statistic == Statistic::Std) {
        value = f32::sqrt(group_sum(&mut room, squares) / count);
    } else if comptime!(statistic == Statistic::Max) {
        value = most;
    }
    if thread() == 0 {
        size[run()] = select(value > ROUNDING * most && most > ROUNDING, value, 0.0f32);
    }
}

/// Each thread takes one column. The matrix is symmetric, so that column is also its row.
#[cube(launch)]
fn mix(
    costs: &[f32],
    scales: &[f32],
    gradient: &[f32],
    mixing: &mut [f32],
    n: usize,
    #[comptime] is_cosine: bool,
) {
    let mut room = Shared::<[f32]>::new_slice(THREADS);
    let i = thread();
    let start = run() * n * n + i;
    let mut sum = 0.0f32;
    let mut with_costs = 0.0f32;
    let mut along = 0.0f32;
    if i < n {
        for j in 0..n {
            let g = gradient[start + j * n];
            sum += g;
            with_costs += g * costs[start + j * n];
            along += g * (1.0 - costs[start + j * n]);
        }
    }
    let through_mean = group_sum(&mut room, with_costs) / f32::cast_from(n * n);
    if i < n {
        let own = scales[run() * n + i];
        for j in 0..n {
            let g = gradient[start + j * n];
            if is_cosine {
                mixing[start + j * n] =
                    2.0 * (select(i == j, along, 0.0f32) - g) * own * scales[run() * n + j];
            } else {
                let diagonal = select(i == j, sum - f32::cast_from(n) * through_mean, 0.0f32);
                mixing[start + j * n] = 4.0 * own * (diagonal - (g - through_mean));
            }
        }
    }
}
