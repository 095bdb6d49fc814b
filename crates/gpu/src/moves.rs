//! Copies within a card.

use cubecl::prelude::*;

use crate::buffer::Buffer;
use crate::grid::{self, THREADS, index};
use crate::segments::{buffers, most_buffers};

/// Fills `target` with the values of `source` from `start` on, bit for bit.
pub fn copy(source: &Buffer, start: usize, target: &Buffer) {
    assert!(start + target.len() <= source.len());
    copy_words::launch(
        source.client(),
        grid::values(target.len(), 1),
        grid::threads(THREADS),
        source.arg(),
        target.arg(),
        start,
        target.len(),
    );
}

#[cube(launch)]
fn copy_words(source: &[u32], target: &mut [u32], start: usize, len: usize) {
    if index() < len {
        target[index()] = source[start + index()];
    }
}

/// Writes the `sources`, which are equally long, one after another into `target` from `start` on.
pub fn collect(sources: &[Buffer], target: &Buffer, mut start: usize) {
    for some in sources.chunks(most_buffers(target, 1)) {
        let len = some[0].len();
        assert!(
            some.iter().all(|source| source.len() == len)
                && start + some.len() * len <= target.len()
        );
        collect_words::launch(
            target.client(),
            grid::values(len, 1),
            grid::threads(THREADS),
            buffers(some),
            target.arg(),
            start,
            len,
        );
        start += some.len() * len;
    }
}

#[cube(launch)]
fn collect_words(sources: &Sequence<Box<[u32]>>, target: &mut [u32], start: usize, len: usize) {
    if index() < len {
        #[unroll]
        for s in 0..sources.len() {
            target[start + s * len + index()] = sources[s][index()];
        }
    }
}
