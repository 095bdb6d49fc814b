//! How the threads of a launch are laid out, and sums over one workgroup.

use cubecl::prelude::*;

/// The threads of a workgroup, unless a kernel says otherwise.
pub(crate) const THREADS: usize = 256;

/// Cards limit each axis of a grid to 65,535 workgroups.
const ROW: usize = 1 << 15;

pub(crate) fn threads(count: usize) -> CubeDim {
    CubeDim::new_1d(count as u32)
}

/// A grid with at least this many workgroups for each run.
pub(crate) fn groups(count: usize, runs: usize) -> CubeCount {
    CubeCount::Static(
        count.min(ROW) as u32,
        count.div_ceil(ROW) as u32,
        runs as u32,
    )
}

/// At least a thread for each of `count` values of each run.
pub(crate) fn values(count: usize, runs: usize) -> CubeCount {
    groups(count.div_ceil(THREADS), runs)
}

#[cube]
pub(crate) fn run() -> usize {
    CUBE_POS_Z as usize
}

/// The index of this workgroup within its run.
#[cube]
pub(crate) fn group() -> usize {
    (CUBE_POS_Y * CUBE_COUNT_X + CUBE_POS_X) as usize
}

/// The index of this thread within its workgroup.
#[cube]
pub(crate) fn thread() -> usize {
    UNIT_POS_X as usize
}

/// The index of this thread within its run.
#[cube]
pub(crate) fn index() -> usize {
    group() * THREADS + thread()
}

/// The sum of each thread's `value`. Every thread must call it, with `room` for a value from each.
#[cube]
pub(crate) fn group_sum(room: &mut Shared<[f32]>, value: f32) -> f32 {
    combine(room, value, false)
}

/// Like [`group_sum`], for the largest value.
#[cube]
pub(crate) fn group_max(room: &mut Shared<[f32]>, value: f32) -> f32 {
    combine(room, value, true)
}

#[cube]
fn combine(room: &mut Shared<[f32]>, value: f32, #[comptime] takes_largest: bool) -> f32 {
    let t = thread();
    room[t] = value;
    sync_cube();
    let mut half = CUBE_DIM_X as usize / 2;
    while half > 0 {
        if t < half {
            if takes_largest {
                room[t] = f32::max(room[t], room[t + half]);
            } else {
                room[t] += room[t + half];
            }
        }
        sync_cube();
        half /= 2;
    }
    let result = room[0];
    sync_cube();
    result
}
