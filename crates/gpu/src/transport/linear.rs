//! Entropic transport between two clouds in one space, under the squared Euclidean cost.

use cubecl::prelude::*;

use super::sinkhorn::{MOST_POINTS, iterate, log_plan, solver, workgroup};
use crate::buffer::Buffer;
use crate::grid::{self, group_sum, run, thread};

/// The solution of each run's problem.
pub struct Transport {
    /// `⟨C, P⟩ + ε·KL(P ‖ abᵀ)`
    pub value: Buffer,
    /// `P·Y`, shaped like `X`.
    pub carried: Buffer,
}

/// Transports each run's rows of `x` to its rows of `y`. Both have `columns` columns.
pub fn transport(x: &Buffer, y: &Buffer, columns: usize, epsilon: f32, runs: usize) -> Transport {
    let [n, m] = [x, y].map(|points| points.share(runs * columns));
    assert!(n.max(m) <= MOST_POINTS);
    let (memory, value, carried) = (x.sibling(runs * n * m), x.sibling(runs), x.sibling(x.len()));
    let threads = workgroup(x, n * m);
    solve::launch(
        x.client(),
        grid::groups(1, runs),
        grid::threads(threads),
        x.arg(),
        y.arg(),
        memory.arg(),
        value.arg(),
        carried.arg(),
        epsilon,
        n,
        m,
        columns,
        threads,
    );
    Transport { value, carried }
}

#[cube(launch)]
fn solve(
    x: &[f32],
    y: &[f32],
    memory: &mut [f32],
    value: &mut [f32],
    carried: &mut [f32],
    epsilon: f32,
    n: usize,
    m: usize,
    columns: usize,
    #[comptime] threads: usize,
) {
    let mut state = solver(0.0f32, threads);
    let gain = run() * n * m;
    for at in range_stepped(thread(), n * m, threads) {
        let mut cost = 0.0f32;
        for d in 0..columns {
            let shift =
                x[(run() * n + at / m) * columns + d] - y[(run() * m + at % m) * columns + d];
            cost += shift * shift;
        }
        memory[gain + at] = -cost / epsilon;
    }
    sync_storage();
    iterate(&mut state, &*memory, gain, n, m);

    let mut sum = 0.0f32;
    for at in range_stepped(thread(), n * m, threads) {
        let log_mass = log_plan(&state, &*memory, gain, at / m, at % m, m);
        sum += f32::exp(log_mass) * (log_mass - memory[gain + at] + f32::ln(f32::cast_from(n * m)));
    }
    let total = group_sum(&mut state.room, sum);
    if thread() == 0 {
        value[run()] = epsilon * total;
    }
    for at in range_stepped(thread(), n * columns, threads) {
        let mut moved = 0.0f32;
        for j in 0..m {
            let mass = f32::exp(log_plan(&state, &*memory, gain, at / columns, j, m));
            moved += mass * y[(run() * m + j) * columns + at % columns];
        }
        carried[run() * n * columns + at] = moved;
    }
}
