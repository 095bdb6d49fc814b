//! The distortion of a map between two clouds, and its Gromov-Monge gap (Uscidda et al., 2025).

use cubecl::prelude::*;

use super::cloud::Cloud;
use super::sinkhorn::{iterate, log_plan, solver, workgroup};
use crate::buffer::Buffer;
use crate::grid::{self, THREADS, group_sum, run, thread};
use crate::sums::per_run;

/// As in `unbraid_ot::GromovWasserstein::default()`.
const TOLERANCE: f32 = 1e-3;
const MOST_STEPS: usize = 50;

/// The matrices of working memory that a run needs.
const MATRICES: usize = 5;

/// What to measure of a map.
#[derive(Clone, Copy, Debug)]
pub enum Measure {
    /// `mean (A − B)²`, for the costs before and after the map.
    Distortion,
    /// The gap, whose plan has `ε = ε₀·size(A)·size(B)` for this ε₀. With 0 the plan is the
    /// independent one, which gives the covariance limit.
    Gap(f32),
}

/// A [`Measure`] of each run's map.
pub struct Measured {
    /// Its value.
    pub value: Buffer,
    /// For a gap: `value + 2ε·H(P)`, the plan's entropy `H(P)`, and 1 if the plan converged.
    pub details: Option<[Buffer; 3]>,
    /// Its gradients at the costs before and after the map.
    pub gradients: [Buffer; 2],
}

impl Measure {
    /// Measures the map from each point of `x` to the same point of `y`.
    pub fn of(self, x: &Cloud, y: &Cloud) -> Measured {
        let (n, runs, client) = (x.points, x.size.len(), x.costs.client());
        assert_eq!(x.costs.len(), y.costs.len());
        let gradients = [(); 2].map(|()| x.costs.sibling(x.costs.len()));
        let (all, [value, entropic, entropy, converged]) = per_run(&x.costs, runs);
        let (grid, [at_x, at_y]) = (grid::groups(1, runs), &gradients);
        let Self::Gap(epsilon0) = self else {
            distortion::launch(
                client,
                grid,
                grid::threads(THREADS),
                x.costs.arg(),
                y.costs.arg(),
                at_x.arg(),
                at_y.arg(),
                value.arg(),
                n,
            );
            return Measured {
                value,
                details: None,
                gradients,
            };
        };
        let (memory, threads) = (
            x.costs.sibling(MATRICES * x.costs.len()),
            workgroup(&x.costs, n * n),
        );
        gap::launch(
            client,
            grid,
            grid::threads(threads),
            x.costs.arg(),
            y.costs.arg(),
            x.size.arg(),
            y.size.arg(),
            memory.arg(),
            at_x.arg(),
            at_y.arg(),
            all.arg(),
            epsilon0,
            n,
            all.len() / 4,
            threads,
        );
        Measured {
            value,
            details: Some([entropic, entropy, converged]),
            gradients,
        }
    }
}

#[cube(launch)]
fn distortion(
    a: &[f32],
    b: &[f32],
    at_a: &mut [f32],
    at_b: &mut [f32],
    value: &mut [f32],
    n: usize,
) {
    let mut room = Shared::<[f32]>::new_slice(THREADS);
    let share = 1.0 / f32::cast_from(n * n);
    let mut sum = 0.0f32;
    for at in range_stepped(run() * n * n + thread(), (run() + 1) * n * n, THREADS) {
        let change = b[at] - a[at];
        sum += change * change;
        at_a[at] = -(2.0 * share * change);
        at_b[at] = 2.0 * share * change;
    }
    let total = group_sum(&mut room, sum);
    if thread() == 0 {
        value[run()] = share * total;
    }
}

/// Writes `scale·LᵀR` to `target`. The three are places of `n × n` matrices in `memory`.
#[cube]
fn multiply(memory: &mut [f32], left: usize, right: usize, target: usize, scale: f32, n: usize) {
    for at in range_stepped(thread(), n * n, CUBE_DIM_X as usize) {
        let mut sum = 0.0f32;
        for k in 0..n {
            sum += memory[left + k * n + at / n] * memory[right + k * n + at % n];
        }
        memory[target + at] = scale * sum;
    }
    sync_storage();
}

/// Copies this run's `costs` to `target`, less the mean of each row if it `centres`. That shifts
/// whole rows or columns of `APB`, which the plan ignores, and keeps the exponents small.
#[cube]
fn load(costs: &[f32], memory: &mut [f32], target: usize, n: usize, #[comptime] centres: bool) {
    let start = run() * n * n;
    for at in range_stepped(thread(), n * n, CUBE_DIM_X as usize) {
        let mut sum = 0.0f32;
        if centres {
            for k in 0..n {
                sum += costs[start + at / n * n + k];
            }
        }
        memory[target + at] = costs[start + at] - sum / f32::cast_from(n);
    }
    sync_storage();
}

#[cube(launch)]
fn gap(
    a: &[f32],
    b: &[f32],
    a_sizes: &[f32],
    b_sizes: &[f32],
    memory: &mut [f32],
    at_a: &mut [f32],
    at_b: &mut [f32],
    values: &mut [f32],
    epsilon0: f32,
    n: usize,
    stride: usize,
    #[comptime] threads: usize,
) {
    let entries = n * n;
    let share = 1.0 / f32::cast_from(entries);
    let plan = run() * MATRICES * entries;
    let left = plan + entries;
    let right = left + entries;
    let half = right + entries;
    let gain = half + entries;
    let mut state = solver(-f32::ln(f32::cast_from(n)), threads);
    for at in range_stepped(thread(), entries, threads) {
        memory[plan + at] = share;
    }
    sync_storage();

    // Repeats `P ← Sinkhorn(−2APB)` from the independent plan.
    let epsilon = epsilon0 * a_sizes[run()] * b_sizes[run()];
    let mut converged = 1.0f32;
    if epsilon > 0.0 {
        load(a, memory, left, n, true);
        load(b, memory, right, n, true);
        let mut steps = 0usize;
        loop {
            multiply(memory, plan, left, half, 1.0f32, n);
            multiply(memory, half, right, gain, 2.0 / epsilon, n);
            let is_exact = iterate(&mut state, &*memory, gain, n, n);
            let mut moved = 0.0f32;
            for at in range_stepped(thread(), entries, threads) {
                let mass = f32::exp(log_plan(&state, &*memory, gain, at / n, at % n, n));
                moved += f32::abs(mass - memory[plan + at]);
                memory[plan + at] = mass;
            }
            sync_storage();
            let distance = group_sum(&mut state.room, moved);
            steps += 1;
            converged = f32::cast_from(is_exact && distance < TOLERANCE);
            if distance < TOLERANCE || steps >= MOST_STEPS || distance.is_nan() {
                break;
            }
        }
    }

    // `∂/∂B = 2(PᵀAP − A/n²)`, and the gap is its inner product with B.
    let start = run() * entries;
    load(a, memory, left, n, false);
    multiply(memory, left, plan, half, 1.0f32, n);
    multiply(memory, plan, half, gain, 1.0f32, n);
    let mut overlap = 0.0f32;
    let mut entropy = 0.0f32;
    for at in range_stepped(thread(), entries, threads) {
        let slope = 2.0 * (memory[gain + at] - share * a[start + at]);
        at_b[start + at] = slope;
        overlap += slope * b[start + at];
        let mass = memory[plan + at];
        if mass > 1e-30 {
            entropy -= mass * f32::ln(mass);
        }
        memory[left + at % n * n + at / n] = mass;
    }
    // `∂/∂A = 2(PBPᵀ − B/n²)`, with `Pᵀ` where A was.
    load(b, memory, right, n, false);
    multiply(memory, right, left, half, 1.0f32, n);
    multiply(memory, left, half, gain, 1.0f32, n);
    for at in range_stepped(thread(), entries, threads) {
        at_a[start + at] = 2.0 * (memory[gain + at] - share * b[start + at]);
    }

    let value = group_sum(&mut state.room, overlap);
    let all_entropy = group_sum(&mut state.room, entropy);
    if thread() == 0 {
        values[run()] = value;
        values[stride + run()] = value + 2.0 * epsilon * all_entropy;
        values[2 * stride + run()] = all_entropy;
        values[3 * stride + run()] = converged;
    }
}
