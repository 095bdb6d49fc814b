//! Streams a large dataset in row order while inflating each chunk once.
//!
//! A band is as many rows as a chunk has, and its chunks are its tiles. One image of Shapes3D has
//! a part in each of 768 tiles, so a band's tiles are inflated together and then woven into rows.

use std::ops::Range;

use hdf5_reader::Hdf5File;
use rayon::prelude::*;

use super::chunks::Chunks;
use super::dataset::{Cells, steps, supported};
use crate::Error;
use crate::formats::store::out::{BLOCK, Take};
use crate::limits::zeroed;

/// Chunks that make a band larger than this are inflated more than once, to bound memory.
const MAX_BAND_BYTES: u64 = 1 << 29;
/// Small bands are read several at a time, so that every thread has work.
const ROUND_BYTES: u64 = 1 << 24;
/// Rows that one thread weaves at a time stay in its cache.
const WEAVE_BYTES: usize = 1 << 18;

/// A box in all axes but the first.
struct Tile {
    ranges: Vec<Range<u64>>,
    /// Where each of its unbroken runs starts in a row, in bytes.
    starts: Vec<usize>,
    run: usize,
}

pub(super) fn stream(file: &Hdf5File, cells: &Cells, take: Take) -> Result<(), Error> {
    let size = cells.number()?.size;
    let shape = cells.dataset.shape();
    let row_bytes = shape[1..].iter().product::<u64>() * size as u64;
    let band_rows = (BLOCK as u64 / row_bytes)
        .max(1)
        .next_multiple_of(cells.axis(0).1)
        .min((MAX_BAND_BYTES / row_bytes).max(1));
    let chunks = supported(cells.place, || Chunks::of(file, cells.dataset, size))?;
    let block = |ranges: &[Range<u64>]| match &chunks {
        Some(chunks) => supported(cells.place, || chunks.block(ranges)),
        None => cells.block(ranges),
    };
    let tiles = tiles(cells, chunks.is_some(), size);
    let bands: Vec<Range<u64>> = steps(shape[0], band_rows).collect();
    for round in bands.chunks((ROUND_BYTES / (band_rows * row_bytes)).max(1) as usize) {
        let read = |rows: &Range<u64>| {
            let block = |tile: &Tile| block(&[std::slice::from_ref(rows), &tile.ranges].concat());
            tiles.par_iter().map(block).collect()
        };
        let round: Vec<Vec<Vec<u8>>> = round.par_iter().map(read).collect::<Result<_, Error>>()?;
        for blocks in round {
            let wanted = match &blocks[..] {
                [whole] => pass(whole, take)?,
                _ => weave(cells.place, &tiles, &blocks, row_bytes as usize, take)?,
            };
            if !wanted {
                return Ok(());
            }
        }
    }
    Ok(())
}

fn pass(bytes: &[u8], take: Take) -> Result<bool, Error> {
    for block in bytes.chunks(BLOCK) {
        if !take(block)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Cuts a row along the borders of chunks, or leaves it whole.
fn tiles(cells: &Cells, by_chunk: bool, size: usize) -> Vec<Tile> {
    let shape = &cells.dataset.shape()[1..];
    let extents: Vec<u64> = match by_chunk {
        true => (1..=shape.len()).map(|axis| cells.axis(axis).1).collect(),
        false => shape.to_vec(),
    };
    // Whole axes at the end join the last one that is cut, to make one run.
    let cut = (0..shape.len()).rfind(|&axis| extents[axis] < shape[axis]);
    let cut = cut.unwrap_or(0);
    let mut tiles = vec![Tile {
        ranges: Vec::new(),
        starts: vec![0],
        run: size,
    }];
    for (axis, &extent) in extents.iter().enumerate() {
        let stride = shape[axis + 1..].iter().product::<u64>() as usize * size;
        let narrow = |tile: &Tile, range: Range<u64>| {
            let (first, len) = (range.start as usize, (range.end - range.start) as usize);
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

/// Passes on the rows of a band, given the block that each tile has of it.
fn weave(
    place: &str,
    tiles: &[Tile],
    blocks: &[Vec<u8>],
    row_bytes: usize,
    take: Take,
) -> Result<bool, Error> {
    let count = blocks.iter().map(Vec::len).sum::<usize>() / row_bytes;
    let group = (WEAVE_BYTES / row_bytes).max(1);
    let batch = (ROUND_BYTES as usize / row_bytes).clamp(1, count);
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
        if !pass(rows, take)? {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Tile {
    /// Puts this tile's share of one row where it belongs.
    #[inline]
    fn place(&self, share: &[u8], row: &mut [u8]) {
        // A call to copy one byte costs several times the copy.
        if self.run == 1 {
            (self.starts.iter().zip(share)).for_each(|(&start, &byte)| row[start] = byte);
        } else {
            for (&start, run) in self.starts.iter().zip(share.chunks_exact(self.run)) {
                row[start..start + self.run].copy_from_slice(run);
            }
        }
    }
}
