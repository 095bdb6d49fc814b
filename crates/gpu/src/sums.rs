//! Sums over each run's share of a buffer.

use cubecl::prelude::*;

use crate::buffer::Buffer;
use crate::grid::{self, THREADS, group, group_sum, run, thread};
use crate::segments::{buffers, first_groups, number, numbers, segment_of, value};

/// The values that one workgroup sums.
pub(crate) const CHUNK: usize = 16 * THREADS;

/// The sum of the squares of each run's values.
pub fn squared_norms(values: &Buffer, runs: usize) -> Buffer {
    let len = values.share(runs);
    let chunks = len.div_ceil(CHUNK);
    let parts = values.sibling(runs * chunks);
    sum_squares::launch(
        values.client(),
        grid::groups(chunks, runs),
        grid::threads(THREADS),
        values.arg(),
        parts.arg(),
        len,
        chunks,
    );
    match chunks {
        1 => parts,
        _ => {
            let [sums] = totals(&parts, runs);
            sums
        }
    }
}

#[cube(launch)]
fn sum_squares(values: &[f32], parts: &mut [f32], len: usize, chunks: usize) {
    let mut room = Shared::<[f32]>::new_slice(THREADS);
    let mut sum = 0.0f32;
    for at in range_stepped(
        group() * CHUNK + thread(),
        usize::min(len, (group() + 1) * CHUNK),
        THREADS,
    ) {
        let x = values[run() * len + at];
        sum += x * x;
    }
    let total = group_sum(&mut room, sum);
    if thread() == 0 && group() < chunks {
        parts[run() * chunks + group()] = total;
    }
}

/// For each of `N` terms, each run's sum of its `parts`, which are `[runs, N, count]`.
pub(crate) fn totals<const N: usize>(parts: &Buffer, runs: usize) -> [Buffer; N] {
    let (all, terms) = per_run::<N>(parts, runs);
    let count = parts.share(runs * N);
    sum_terms::launch(
        parts.client(),
        grid::groups(N, runs),
        grid::threads(THREADS),
        parts.arg(),
        all.arg(),
        count,
        N,
        all.len() / N,
    );
    terms
}

/// A new buffer, and `N` equally spaced views of it that each hold one value for each run.
pub(crate) fn per_run<const N: usize>(beside: &Buffer, runs: usize) -> (Buffer, [Buffer; N]) {
    let (all, starts) = beside.sibling_in_parts([runs; N]);
    let views = std::array::from_fn(|term| all.view(starts[term], runs));
    (all, views)
}

#[cube(launch)]
fn sum_terms(parts: &[f32], sums: &mut [f32], count: usize, terms: usize, stride: usize) {
    let mut room = Shared::<[f32]>::new_slice(THREADS);
    let mut sum = 0.0f32;
    for at in range_stepped(thread(), count, THREADS) {
        sum += parts[(run() * terms + group()) * count + at];
    }
    let total = group_sum(&mut room, sum);
    if thread() == 0 {
        sums[group() * stride + run()] = total;
    }
}

/// An array that was computed as several parts, which are `[runs, parts, len]` in a shared buffer.
#[derive(Clone, Copy)]
pub(crate) struct Partial {
    /// Where the parts start.
    pub source: usize,
    pub parts: usize,
    /// Where their sum, `[runs, len]`, is to start.
    pub target: usize,
    pub len: usize,
}

/// Adds up the parts of each of the `arrays`, in one launch.
pub(crate) fn add_parts(arrays: &[Partial], source: &Buffer, target: &Buffer, runs: usize) {
    let (firsts, groups) = first_groups(arrays.iter().map(|array| array.len.div_ceil(THREADS)));
    let each = |field: fn(&Partial) -> usize| numbers(arrays.iter().map(field));
    sum_parts::launch(
        source.client(),
        grid::groups(groups, runs),
        grid::threads(THREADS),
        source.arg(),
        target.arg(),
        numbers(firsts),
        each(|array| array.source),
        each(|array| array.parts),
        each(|array| array.target),
        each(|array| array.len),
    );
}

#[cube(launch)]
fn sum_parts(
    source: &[f32],
    target: &mut [f32],
    firsts: &Sequence<usize>,
    sources: &Sequence<usize>,
    counts: &Sequence<usize>,
    targets: &Sequence<usize>,
    lengths: &Sequence<usize>,
) {
    let s = segment_of(firsts, group());
    let len = number(lengths, s);
    let at = (group() - number(firsts, s)) * THREADS + thread();
    if at < len {
        let parts = number(counts, s);
        let start = number(sources, s) + run() * parts * len + at;
        let mut sum = 0.0f32;
        for part in 0..parts {
            sum += source[start + part * len];
        }
        target[number(targets, s) + run() * len + at] = sum;
    }
}

/// The number of parts in which [`add_rows`] sums a run's `len` values.
pub(crate) fn row_parts(len: usize, columns: usize) -> usize {
    (len / 8192).clamp(1, 64).min(len / columns)
}

/// Sums the rows of each matrix into the parts of its [`Partial`] in `target`, in one launch.
pub(crate) fn add_rows(matrices: &[(Buffer, Partial)], target: &Buffer, runs: usize) {
    let counts = matrices
        .iter()
        .map(|(_, sums)| sums.parts * sums.len.div_ceil(THREADS));
    let (firsts, groups) = first_groups(counts);
    let each = |field: fn(&Partial) -> usize| numbers(matrices.iter().map(|(_, sums)| field(sums)));
    sum_rows::launch(
        target.client(),
        grid::groups(groups, runs),
        grid::threads(THREADS),
        buffers(matrices.iter().map(|(matrix, _)| matrix)),
        target.arg(),
        numbers(firsts),
        numbers(
            matrices
                .iter()
                .map(|(matrix, sums)| matrix.share(runs) / sums.len),
        ),
        each(|sums| sums.len),
        each(|sums| sums.parts),
        each(|sums| sums.source),
    );
}

/// A workgroup takes a strip of columns. If that is narrow, several rows are summed side by side.
#[cube(launch)]
fn sum_rows(
    matrices: &Sequence<Box<[f32]>>,
    target: &mut [f32],
    firsts: &Sequence<usize>,
    heights: &Sequence<usize>,
    widths: &Sequence<usize>,
    counts: &Sequence<usize>,
    starts: &Sequence<usize>,
) {
    let mut room = Shared::<[f32]>::new_slice(THREADS);
    let s = segment_of(firsts, group());
    let rows = number(heights, s);
    let columns = number(widths, s);
    let parts = number(counts, s);
    let own = group() - number(firsts, s);
    let part = own % parts;
    let strip = usize::min(columns, THREADS);
    let lanes = THREADS / strip;
    let lane = thread() / strip;
    let column = own / parts * strip + thread() % strip;
    let mut sum = 0.0f32;
    if lane < lanes && column < columns {
        for row in range_stepped(part * lanes + lane, rows, parts * lanes) {
            sum += value::<f32>(matrices, s, (run() * rows + row) * columns + column);
        }
    }
    room[thread()] = sum;
    sync_cube();
    if lane == 0 && column < columns {
        for other in 1..lanes {
            sum += room[other * strip + thread()];
        }
        target[number(starts, s) + (run() * parts + part) * columns + column] = sum;
    }
}
