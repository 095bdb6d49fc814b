//! Finds and inflates a dataset's chunks, on any thread.
//!
//! The HDF5 crate can slice a dataset, but copies it one line of the last axis at a time. A line in
//! a chunk of Shapes3D is one byte, and the copy then takes twenty times as long as inflating.

use std::ops::Range;

use hdf5_reader::btree_v1::{BTreeV1Key, collect_btree_v1_leaves_storage};
use hdf5_reader::chunk_index::{ChunkEntry, collect_v2_chunk_entries_storage};
use hdf5_reader::error::{Error, Result};
use hdf5_reader::extensible_array::collect_extensible_array_chunk_entries_storage;
use hdf5_reader::filters::apply_pipeline_with_limit;
use hdf5_reader::fixed_array::collect_fixed_array_chunk_entries_storage;
use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::filter_pipeline::FilterDescription;
use hdf5_reader::messages::layout::{ChunkIndexing, DataLayout};
use hdf5_reader::{Dataset, FilterRegistry, Hdf5File};

use super::registry;

/// A larger chunk is left to the HDF5 crate, which holds it against the file's length.
const MAX_CHUNK_BYTES: u64 = 1 << 28;

pub(super) struct Chunks<'a> {
    file: &'a Hdf5File,
    filters: Vec<FilterDescription>,
    registry: FilterRegistry,
    /// The length of a chunk along each axis, and the number of chunks.
    extents: Vec<u64>,
    counts: Vec<u64>,
    /// Bytes in one element.
    size: usize,
    /// One for each cell of the grid, in row-major order.
    entries: Vec<ChunkEntry>,
}

impl<'a> Chunks<'a> {
    /// `None` unless the dataset has an index of chunks, every one of which has been written.
    pub fn of(file: &'a Hdf5File, dataset: &Dataset, size: usize) -> Result<Option<Self>> {
        let (mut filters, mut entries) = (Vec::new(), Vec::new());
        let (shape, dims) = (dataset.shape(), dataset.chunks().unwrap_or_default());
        let extents: Vec<u64> = dims.iter().copied().map(u64::from).collect();
        let bytes = extents
            .iter()
            .copied()
            .fold(size as u64, u64::saturating_mul);
        if extents.len() != shape.len() || !(1..=MAX_CHUNK_BYTES).contains(&bytes) {
            return Ok(None);
        }
        for message in &file.get_or_parse_header(dataset.address())?.messages {
            match message {
                HdfMessage::FilterPipeline(pipeline) => filters.clone_from(&pipeline.filters),
                HdfMessage::DataLayout(message) => {
                    // Reading the slow way reports what is wrong with an index, if anything is.
                    entries = index(file, dataset, &message.layout).unwrap_or_default();
                }
                _ => {}
            }
        }
        entries.sort_by(|a, b| a.offsets.cmp(&b.offsets));
        let counts = shape
            .iter()
            .zip(&extents)
            .map(|(len, &extent)| len.div_ceil(extent));
        let chunks = Self {
            file,
            filters,
            registry: registry(),
            counts: counts.collect(),
            extents,
            size,
            entries,
        };
        let is_in_place =
            |(at, entry): (usize, &ChunkEntry)| chunks.position(&entry.offsets) == Some(at);
        let is_full = chunks.entries.len() as u64 == chunks.counts.iter().product::<u64>()
            && chunks.entries.iter().enumerate().all(is_in_place);
        Ok(is_full.then_some(chunks))
    }

    /// The position in the grid of the chunk that starts at `offsets`, if one does.
    fn position(&self, offsets: &[u64]) -> Option<usize> {
        let mut axes = self.extents.iter().zip(&self.counts).enumerate();
        axes.try_fold(0, |position, (axis, (&extent, &count))| {
            let offset = *offsets.get(axis)?;
            (offset % extent == 0 && offset / extent < count)
                .then(|| position * count as usize + (offset / extent) as usize)
        })
    }

    /// The bytes of a box that has any rows, and in each other axis the range of one chunk.
    pub fn block(&self, ranges: &[Range<u64>]) -> Result<Vec<u8>> {
        let mut offsets: Vec<u64> = ranges.iter().map(|range| range.start).collect();
        let mut lengths: Vec<u64> = ranges.iter().map(|range| range.end - range.start).collect();
        let mut block = Vec::with_capacity(lengths.iter().product::<u64>() as usize * self.size);
        let row_bytes = self.extents[1..].iter().product::<u64>() as usize * self.size;
        let mut row = ranges[0].start;
        while row < ranges[0].end {
            let skipped = row % self.extents[0];
            offsets[0] = row - skipped;
            lengths[0] = (self.extents[0] - skipped).min(ranges[0].end - row);
            let position = self.position(&offsets).expect("the box starts at a chunk");
            let chunk = self.inflate(
                &self.entries[position],
                self.extents[0] as usize * row_bytes,
            )?;
            crop(
                &chunk[skipped as usize * row_bytes..],
                &self.extents,
                &lengths,
                self.size,
                &mut block,
            );
            row += lengths[0];
        }
        Ok(block)
    }

    fn inflate(&self, entry: &ChunkEntry, len: usize) -> Result<Vec<u8>> {
        // Some indices record no size for chunks that have no filter.
        let stored = if entry.size == 0 {
            len
        } else {
            entry.size as usize
        };
        let packed = self.file.storage().read_range(entry.address, stored)?;
        let (mask, registry) = (entry.filter_mask, Some(&self.registry));
        let bytes = apply_pipeline_with_limit(
            packed.as_ref(),
            &self.filters,
            mask,
            self.size,
            registry,
            Some(len + 1),
        )?;
        match bytes.len() == len {
            true => Ok(bytes),
            false => Err(Error::InvalidData(
                "a chunk has the wrong length".to_owned(),
            )),
        }
    }
}

/// Appends the corner of a chunk that has these `lengths`. Chunks at an edge are padded.
fn crop(chunk: &[u8], extents: &[u64], lengths: &[u64], size: usize, out: &mut Vec<u8>) {
    let stride = extents[1..].iter().product::<u64>() as usize * size;
    let kept = &chunk[..lengths[0] as usize * stride];
    if extents[1..] == lengths[1..] {
        return out.extend_from_slice(kept);
    }
    for slice in kept.chunks(stride) {
        crop(slice, &extents[1..], &lengths[1..], size, out);
    }
}

/// The chunks that have been written, in no order.
fn index(file: &Hdf5File, dataset: &Dataset, layout: &DataLayout) -> Result<Vec<ChunkEntry>> {
    let DataLayout::Chunked {
        address,
        chunk_indexing,
        ..
    } = layout
    else {
        return Ok(Vec::new());
    };
    let (storage, at, shape) = (file.storage(), *address, dataset.shape());
    let (offset, length) = (file.superblock().offset_size, file.superblock().length_size);
    let (rank, dims) = (shape.len() as u32, &dataset.chunks().unwrap_or_default());
    match chunk_indexing {
        None => {
            let leaves = collect_btree_v1_leaves_storage(
                storage,
                at,
                offset,
                length,
                Some(rank),
                dims,
                None,
            )?;
            let entries = leaves.into_iter().filter_map(|(key, address)| match key {
                BTreeV1Key::RawData {
                    chunk_size,
                    filter_mask,
                    offsets,
                } => Some(ChunkEntry {
                    address,
                    size: chunk_size.into(),
                    filter_mask,
                    offsets,
                }),
                _ => None,
            });
            Ok(entries.collect())
        }
        Some(ChunkIndexing::BTreeV2) => {
            collect_v2_chunk_entries_storage(storage, at, offset, length, rank, dims, None)
        }
        Some(ChunkIndexing::FixedArray { .. }) => collect_fixed_array_chunk_entries_storage(
            storage, at, offset, length, shape, dims, None,
        ),
        Some(ChunkIndexing::ExtensibleArray { .. }) => {
            let most = dataset.max_dims();
            collect_extensible_array_chunk_entries_storage(
                storage, at, offset, length, shape, most, dims, None,
            )
        }
        Some(_) => Ok(Vec::new()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The slow way gives the same pixels, so nothing else would notice if it were always taken.
    #[test]
    fn every_kind_of_full_index_is_understood() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../data/tests/fixtures/images");
        for (file, member, understood) in [
            ("bands", "images", true),
            ("indices", "fixed", true),
            ("indices", "growing", true),
            ("indices", "tree", true),
            ("indices", "holes", false),
        ] {
            let file = Hdf5File::open(format!("{folder}/{file}.h5")).unwrap();
            let chunks = Chunks::of(&file, &file.dataset(member).unwrap(), 1).unwrap();
            assert_eq!(chunks.is_some(), understood, "{member}");
        }
    }
}
