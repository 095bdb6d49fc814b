//! Sinkhorn's algorithm in the log domain, for one workgroup and equal weights. It takes the sweeps
//! of `unbraid_ot::Sinkhorn::default()`.

use cubecl::prelude::*;

use crate::buffer::Buffer;
use crate::grid::{THREADS, group_sum, thread};

/// The most points on each side of a problem. Each needs a thread of its own.
pub const MOST_POINTS: usize = THREADS;

const TOLERANCE: f32 = 1e-3;
const MOST_SWEEPS: usize = 2000;
const TEST_EVERY: usize = 10;
/// After this many sweeps the updates are over-relaxed, until the error grows.
const PLAIN_SWEEPS: usize = 50;
const OVER_RELAXATION: f32 = 1.3;

/// The threads of the workgroup that solves a problem with `entries` entries on `buffer`'s card.
pub(super) fn workgroup(buffer: &Buffer, entries: usize) -> usize {
    let most = buffer
        .client()
        .properties()
        .hardware
        .max_units_per_cube
        .min(1024);
    (entries / 4)
        .next_power_of_two()
        .clamp(THREADS, 1 << most.ilog2())
}

/// A workgroup's shared memory.
#[derive(CubeType)]
pub(super) struct Solver {
    /// The potentials in units of ε, those of the rows and then those of the columns.
    pub potentials: Shared<[f32]>,
    pub room: Shared<[f32]>,
    tops: Shared<[f32]>,
}

/// A solver whose potentials all equal `start`.
#[cube]
pub(super) fn solver(start: f32, #[comptime] threads: usize) -> Solver {
    let mut potentials = Shared::<[f32]>::new_slice(2 * MOST_POINTS);
    if thread() < MOST_POINTS {
        potentials[thread()] = start;
        potentials[MOST_POINTS + thread()] = start;
    }
    sync_cube();
    Solver {
        potentials,
        room: Shared::<[f32]>::new_slice(threads),
        tops: Shared::<[f32]>::new_slice(threads),
    }
}

/// `ln P_ij`, where the matrix `−C/ε` starts at `gain` in `memory`.
#[cube]
pub(super) fn log_plan(
    solver: &Solver,
    memory: &[f32],
    gain: usize,
    i: usize,
    j: usize,
    columns: usize,
) -> f32 {
    solver.potentials[i] + solver.potentials[MOST_POINTS + j] + memory[gain + i * columns + j]
}

/// Improves the potentials, and returns whether they met the tolerance.
#[cube]
#[allow(clippy::manual_is_multiple_of, reason = "this is compiled to a shader")]
pub(super) fn iterate(
    solver: &mut Solver,
    memory: &[f32],
    gain: usize,
    rows: usize,
    columns: usize,
) -> bool {
    let t = thread();
    let row_weight = 1.0 / f32::cast_from(rows);
    let column_weight = 1.0 / f32::cast_from(columns);
    let mut omega = 1.0f32;
    let mut converged = false;
    let mut last_error = 3e38f32;
    let mut row_mass = 0.0f32;
    let mut sweeps = 0usize;
    loop {
        let down = log_sum(solver, memory, gain, columns, 1usize, rows, columns, 0usize);
        if sweeps > 0 && sweeps % TEST_EVERY == 0 {
            let mut moved = select(t < rows, f32::abs(row_weight - row_mass), 0.0f32);
            let mut mass = select(t < rows, row_mass, 0.0f32);
            if t < columns {
                let column_mass = f32::exp(solver.potentials[MOST_POINTS + t] + down);
                moved += f32::abs(column_weight - column_mass);
                mass += column_mass;
            }
            let error =
                2.0 * group_sum(&mut solver.room, moved) / group_sum(&mut solver.room, mass);
            if error < TOLERANCE {
                converged = true;
            }
            // A run that has diverged must not hold up those beside it.
            if converged || sweeps >= MOST_SWEEPS || error.is_nan() {
                break;
            }
            if sweeps == PLAIN_SWEEPS {
                omega = OVER_RELAXATION;
                last_error = 3e38f32;
            } else if error > last_error {
                omega = 1.0;
            } else {
                last_error = error;
            }
        }
        if t < columns {
            let old = solver.potentials[MOST_POINTS + t];
            solver.potentials[MOST_POINTS + t] =
                (1.0 - omega) * old + omega * (f32::ln(column_weight) - down);
        }
        sync_cube();
        let across = log_sum(
            solver,
            memory,
            gain,
            rows,
            columns,
            columns,
            1usize,
            MOST_POINTS,
        );
        if t < rows {
            let potential =
                (1.0 - omega) * solver.potentials[t] + omega * (f32::ln(row_weight) - across);
            solver.potentials[t] = potential;
            row_mass = f32::exp(potential + across);
        }
        sync_cube();
        sweeps += 1;
    }
    converged
}

/// For thread `i` of the first `count`, `ln Σ_j exp(gain_ij + potential_j)` over the `others`, whose
/// potentials start at `first`. Several threads share each sum.
#[cube]
fn log_sum(
    solver: &mut Solver,
    memory: &[f32],
    gain: usize,
    count: usize,
    stride: usize,
    others: usize,
    other_stride: usize,
    first: usize,
) -> f32 {
    let t = thread();
    let lanes = usize::min(CUBE_DIM_X as usize / count, others);
    let mut top = f32::new(-3e38f32);
    let mut sum = 0.0f32;
    if t < lanes * count {
        for j in range_stepped(t / count, others, lanes) {
            let term =
                memory[gain + t % count * stride + j * other_stride] + solver.potentials[first + j];
            let ratio = f32::exp(-f32::abs(term - top));
            sum = select(term > top, sum * ratio + 1.0, sum + ratio);
            top = f32::max(top, term);
        }
    }
    solver.tops[t] = top;
    solver.room[t] = sum;
    sync_cube();
    if t < count {
        for lane in 1..lanes {
            let other_top = solver.tops[lane * count + t];
            let other_sum = solver.room[lane * count + t];
            let ratio = f32::exp(-f32::abs(other_top - top));
            sum = select(
                other_top > top,
                sum * ratio + other_sum,
                sum + other_sum * ratio,
            );
            top = f32::max(top, other_top);
        }
    }
    sync_cube();
    top + f32::ln(sum)
}
