//! Streams a large dataset in row order while inflating each chunk once.
//!
//! A band is the rows that one chunk spans, and its tiles are the chunks across those rows. One
//! image of Shapes3D has a part in each of 768 tiles, so a band's tiles are inflated together and
//! then interleaved into rows.

use std::ops::Range;
use std::slice;

use rayon::prelude::*;

use super::chunks::{Chunks, steps};
use crate::Result;
use crate::limits::zeroed;
use crate::store::{BLOCK, Take};

/// Chunks that make a band larger than this are inflated more than once, to bound memory.
const MAX_BAND_BYTES: usize = 1 << 29;
/// Small bands are read several at a time, so that every thread has work.
const ROUND_BYTES: usize = 1 << 24;
/// The bytes of rows that one thread interleaves at a time, few enough to stay in its cache.
const WEAVE_BYTES: usize = 1 << 18;

/// The part of each row that one chunk holds: a range in every axis but the first.
struct Tile {
    ranges: Vec<Range<usize>>,
    /// Where each of its unbroken runs starts in a row, in bytes.
    starts: Vec<usize>,
    run: usize,
}

pub(super) fn stream(chunks: &Chunks, take: Take) -> Result<()> {
    let (row_bytes, tiles) = (chunks.row_bytes(), tiles(chunks));
    let band_rows = chunks.band_rows().min((MAX_BAND_BYTES / row_bytes).max(1));
    // Pieces must hold whole elements, and an element of text may have any size.
    let piece = (BLOCK / chunks.size).max(1) * chunks.size;
    let mut pass = |bytes: &[u8]| {
        let refusal = bytes
            .chunks(piece)
            .map(&mut *take)
            .find(|wanted| !matches!(wanted, Ok(true)));
        refusal.unwrap_or(Ok(true))
    };
    let bands = Vec::from_iter(steps(chunks.shape[0], band_rows));
    for round in bands.chunks((ROUND_BYTES / (band_rows * row_bytes)).max(1)) {
        let read = |rows: &Range<usize>| {
            let block = |tile: &Tile| chunks.block(&[slice::from_ref(rows), &tile.ranges].concat());
            tiles.par_iter().map(block).collect()
        };
        let round: Vec<Vec<Vec<u8>>> = round.par_iter().map(read).collect::<Result<_>>()?;
        for blocks in round {
            let wanted = match &blocks[..] {
                [whole] => pass(whole)?,
                _ => weave(chunks, &tiles, &blocks, &mut pass)?,
            };
            if !wanted {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// Cuts a row along the borders of chunks.
fn tiles(chunks: &Chunks) -> Vec<Tile> {
    let (shape, extents, size) = (&chunks.shape[1..], &chunks.extents[1..], chunks.size);
    // Trailing axes that chunks do not cut are contiguous with the last axis that they do cut.
    let cut = (0..shape.len()).rfind(|&axis| extents[axis] < shape[axis]);
    let cut = cut.unwrap_or(0);
    let mut tiles = vec![Tile {
        ranges: Vec::new(),
        starts: vec![0],
        run: size,
    }];
    for (axis, &extent) in extents.iter().enumerate() {
        let stride = shape[axis + 1..].iter().product::<usize>() * size;
        let narrow = |tile: &Tile, range: Range<usize>| {
            let (first, len) = (range.start, range.len());
            let lines = first..first + if axis < cut { len } else { 1 };
            let starts = tile.starts.iter();
            let starts = starts.flat_map(|start| lines.clone().map(move |at| start + at * stride));
            Tile {
                starts: starts.collect(),
                run: if axis == cut { len * stride } else { tile.run },
                ranges: [&tile.ranges[..], &[range]].concat(),
            }
        };
        let all = tiles.iter();
        let all = all.flat_map(|tile| steps(shape[axis], extent).map(|range| narrow(tile, range)));
        tiles = all.collect();
    }
    tiles
}

/// Interleaves the tiles' `blocks` into the rows of a band, and passes those on.
fn weave(chunks: &Chunks, tiles: &[Tile], blocks: &[Vec<u8>], take: Take) -> Result<bool> {
    let (place, row_bytes) = (&chunks.file.path, chunks.row_bytes());
    let count = blocks.iter().map(Vec::len).sum::<usize>() / row_bytes;
    let group = (WEAVE_BYTES / row_bytes).max(1);
    let batch = (ROUND_BYTES / row_bytes).clamp(1, count);
    let mut buffer = zeroed::<u8>(place, batch * row_bytes)?;
    for first in (0..count).step_by(batch) {
        let rows = &mut buffer[..batch.min(count - first) * row_bytes];
        let groups = rows.par_chunks_mut(group * row_bytes).enumerate();
        groups.for_each(|(index, rows)| {
            for (tile, block) in tiles.iter().zip(blocks) {
                let share = tile.starts.len() * tile.run;
                let shares = block[(first + index * group) * share..].chunks_exact(share);
                for (row, share) in rows.chunks_exact_mut(row_bytes).zip(shares) {
                    tile.place(share, row);
                }
            }
        });
        if !take(rows)? {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Tile {
    /// Puts this tile's share of one row where it belongs.
    #[inline]
    fn place(&self, share: &[u8], row: &mut [u8]) {
        // For runs of one byte, calling `memcpy` would cost several times the copy itself.
        if self.run == 1 {
            (self.starts.iter().zip(share)).for_each(|(&start, &byte)| row[start] = byte);
        } else {
            for (&start, run) in self.starts.iter().zip(share.chunks_exact(self.run)) {
                row[start..start + self.run].copy_from_slice(run);
            }
        }
    }
}
