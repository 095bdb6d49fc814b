//! Finds and inflates the bytes of a dataset, on any thread.
//!
//! The HDF5 crate can slice a dataset, but it misplaces chunks if the dataset has room to grow. It
//! also copies one line of the last axis at a time, and a line in a chunk of Shapes3D is one byte.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use hdf5_reader::Dataset;
use hdf5_reader::btree_v1::{BTreeV1Key, collect_btree_v1_leaves_storage};
use hdf5_reader::chunk_index::{
    ChunkEntry, collect_implicit_chunk_entries, collect_v2_chunk_entries_storage,
    single_chunk_entry,
};
use hdf5_reader::error::{Error as H5Error, Result as H5Result};
use hdf5_reader::extensible_array::collect_extensible_array_chunk_entries_storage;
use hdf5_reader::filters::apply_pipeline_with_limit;
use hdf5_reader::fixed_array::collect_fixed_array_chunk_entries_storage;
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::filter_pipeline::FilterDescription;
use hdf5_reader::messages::layout::{ChunkIndexing, DataLayout};

use super::file::File;
use crate::limits::{most_unpacked, reserve};
use crate::{Error, Result, guarded};

pub(super) struct Chunks<'a> {
    pub file: &'a File,
    /// The dataset's shape, and a chunk's. A dataset without chunks counts each row as one.
    pub shape: Vec<usize>,
    pub extents: Vec<usize>,
    /// Bytes in one element.
    pub size: usize,
    /// The fill value, for the parts of the dataset that were never written.
    fill: Cow<'a, [u8]>,
    filters: Vec<FilterDescription>,
    stored: Stored,
}

enum Stored {
    /// The chunks that have been written, by the index of their first element.
    Chunked(HashMap<Vec<usize>, ChunkEntry>),
    /// The values lie in one piece at this address.
    Contiguous(u64),
    /// The values lie in the dataset's header.
    Compact(Vec<u8>),
}

pub(super) fn lengths(axes: &[impl Copy + Into<u64>]) -> Vec<usize> {
    let length = |&axis: &_| usize::try_from(Into::<u64>::into(axis)).unwrap_or(usize::MAX);
    axes.iter().map(length).collect()
}

fn product(factors: impl IntoIterator<Item = usize>) -> usize {
    factors.into_iter().fold(1, usize::saturating_mul)
}

/// Consecutive ranges of length `step` that cover `0..end`.
pub(super) fn steps(end: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    (0..end).step_by(step).map(move |at| at..end.min(at + step))
}

impl<'a> Chunks<'a> {
    pub fn of(file: &'a File, dataset: &'a Dataset) -> Result<Self> {
        let (place, mut shape) = (&file.path, lengths(dataset.shape()));
        // A scalar is one row.
        shape.resize(shape.len().max(1), 1);
        let one_row = || [&[1], &shape[1..]].concat();
        let extents = dataset.chunks().map_or_else(one_row, |dims| lengths(&dims));
        let size = guarded(place, || dataset.raw_element_size())?;
        let is_flat = size == 0 || extents.contains(&0) || shape[1..].contains(&0);
        if is_flat || extents.len() != shape.len() {
            return Err(Error::damaged(place, "a dataset has an impossible shape"));
        }
        // Unwritten chunks take no room, so a small file can claim any size.
        let is_plausible = |axes: &[usize]| {
            (product(axes.iter().copied().chain([size])) / 8) as u64 <= most_unpacked(file.len)
        };
        let counts = (shape.iter().zip(&extents)).map(|(len, &extent)| len.div_ceil(extent));
        let has_few = product(counts) as u64 <= file.len + (1 << 16);
        if !(is_plausible(&shape) && is_plausible(&extents) && has_few) {
            let detail = format!("a dataset claims far more than {} bytes can hold", file.len);
            return Err(Error::damaged(place, detail));
        }
        let (mut filters, mut stored) = (Vec::new(), Stored::Chunked(HashMap::new()));
        let header = guarded(place, || file.hdf5.get_or_parse_header(dataset.address()))?;
        for message in &header.messages {
            match message {
                HdfMessage::FilterPipeline(pipeline) => filters.clone_from(&pipeline.filters),
                HdfMessage::DataLayout(message) => {
                    stored = guarded(place, || locate(file, dataset, &message.layout))?
                }
                HdfMessage::ExternalFiles(_) => {
                    let found = "a dataset whose values are in another file";
                    return Err(Error::holds(place, found, "copy them into this one"));
                }
                _ => {}
            }
        }
        let fill = dataset.fill_value().and_then(|fill| fill.value.as_deref());
        let fill = fill.filter(|fill| fill.len() == size);
        Ok(Self {
            file,
            fill: fill.map_or_else(|| vec![0; size].into(), Cow::from),
            shape,
            extents,
            size,
            filters,
            stored,
        })
    }

    /// Bytes in one row of the dataset.
    pub fn row_bytes(&self) -> usize {
        product(self.shape[1..].iter().copied()) * self.size
    }

    /// How many rows to read at a time: about 1 MiB of whole chunks, so that none is inflated twice.
    pub fn band_rows(&self) -> usize {
        ((1 << 20) / self.row_bytes())
            .max(1)
            .next_multiple_of(self.extents[0])
    }

    /// Reads a block of the dataset. Its rows are any range, and its other axes span one chunk
    /// each.
    pub fn block(&self, ranges: &[Range<usize>]) -> Result<Vec<u8>> {
        let (place, rows) = (&self.file.path, &ranges[0]);
        let mut corner = Vec::from_iter(ranges.iter().map(|range| range.start));
        let mut lengths = Vec::from_iter(ranges.iter().map(Range::len));
        let (row_bytes, len) = (self.row_bytes(), product(lengths.clone()) * self.size);
        let too_short = || Error::damaged(place, "a dataset has fewer values than it should");
        if ranges.len() != self.shape.len() || rows.end > self.shape[0] {
            return Err(too_short());
        }
        let entries = match &self.stored {
            Stored::Chunked(entries) => entries,
            Stored::Compact(bytes) => {
                let bytes = bytes.get(rows.start * row_bytes..rows.end * row_bytes);
                return Ok(bytes.ok_or_else(too_short)?.to_vec());
            }
            Stored::Contiguous(address) => {
                let start = address.saturating_add((rows.start * row_bytes) as u64);
                let read = || self.file.hdf5.storage().read_range(start, len);
                return Ok(guarded(place, read)?.to_vec());
            }
        };
        let (mut block, mut row) = (reserve(place, len)?, rows.start);
        let stride = product(self.extents[1..].iter().copied()) * self.size;
        while row < rows.end {
            let skipped = row % self.extents[0];
            corner[0] = row - skipped;
            lengths[0] = (self.extents[0] - skipped).min(rows.end - row);
            if let Some(entry) = entries.get(&corner) {
                let chunk = &self.inflate(entry, self.extents[0] * stride)?[skipped * stride..];
                crop(chunk, &self.extents, &lengths, self.size, &mut block);
            } else {
                block.extend(self.fill.repeat(product(lengths.clone())));
            }
            row += lengths[0];
        }
        Ok(block)
    }

    /// Reads and decompresses one chunk, which must give `len` bytes.
    fn inflate(&self, entry: &ChunkEntry, len: usize) -> Result<Vec<u8>> {
        let (place, known) = (&self.file.path, Some(&self.file.filters));
        // Some indices record no size for chunks that have no filter.
        let stored = Some(entry.size as usize).filter(|&size| size > 0);
        let inflate = || {
            let packed =
                (self.file.hdf5.storage()).read_range(entry.address, stored.unwrap_or(len));
            let (filters, mask) = (&self.filters, entry.filter_mask);
            let bytes =
                apply_pipeline_with_limit(&packed?, filters, mask, self.size, known, Some(len + 1));
            H5Result::Ok(bytes)
        };
        match guarded(place, inflate)? {
            Ok(bytes) if bytes.len() == len => Ok(bytes),
            Ok(_) => Err(Error::damaged(place, "a chunk has the wrong length")),
            Err(H5Error::UnsupportedFilter(_)) => {
                let found = "data packed by a plug-in filter";
                Err(Error::holds(
                    place,
                    found,
                    "save it with compression='gzip'",
                ))
            }
            Err(cause) => Err(Error::damaged(place, cause)),
        }
    }
}

/// Appends the corner of a chunk that has these `lengths`. Chunks at an edge are padded.
fn crop(chunk: &[u8], extents: &[usize], lengths: &[usize], size: usize, out: &mut Vec<u8>) {
    let stride = extents[1..].iter().product::<usize>() * size;
    let kept = &chunk[..lengths[0] * stride];
    if extents[1..] == lengths[1..] {
        return out.extend_from_slice(kept);
    }
    for slice in kept.chunks(stride) {
        crop(slice, &extents[1..], &lengths[1..], size, out);
    }
}

/// Finds where a dataset's bytes are, which for chunks means reading their index.
fn locate(file: &File, dataset: &Dataset, layout: &DataLayout) -> H5Result<Stored> {
    let (storage, sizes) = (file.hdf5.storage(), file.hdf5.superblock());
    let (offset, length) = (sizes.offset_size, sizes.length_size);
    let (at, index) = match layout {
        DataLayout::Compact { data } => return Ok(Stored::Compact(data.clone())),
        DataLayout::Contiguous { address, .. } | DataLayout::Chunked { address, .. }
            if Cursor::is_undefined_offset(*address, offset) =>
        {
            return Ok(Stored::Chunked(HashMap::new()));
        }
        DataLayout::Contiguous { address, .. } => return Ok(Stored::Contiguous(*address)),
        DataLayout::Chunked {
            address,
            chunk_indexing,
            ..
        } => (*address, chunk_indexing),
    };
    let (shape, dims) = (dataset.shape(), &dataset.chunks().unwrap_or_default());
    // Chunk indices of the array types number the chunks as if the dataset had its maximum shape.
    let (rank, most) = (shape.len(), dataset.max_dims().unwrap_or(shape));
    let entries = match *index {
        Some(ChunkIndexing::SingleChunk {
            filtered_size,
            filters,
        }) => {
            vec![single_chunk_entry(at, filtered_size, filters, rank)]
        }
        Some(ChunkIndexing::Implicit) => {
            let size = dataset.raw_element_size()?;
            collect_implicit_chunk_entries(at, most, dims, size, None, storage.len())?
        }
        Some(ChunkIndexing::FixedArray { .. }) => {
            let collect = collect_fixed_array_chunk_entries_storage;
            collect(storage, at, offset, length, most, dims, None)?
        }
        Some(ChunkIndexing::ExtensibleArray { .. }) => {
            let collect = collect_extensible_array_chunk_entries_storage;
            collect(storage, at, offset, length, shape, Some(most), dims, None)?
        }
        Some(ChunkIndexing::BTreeV2) => {
            collect_v2_chunk_entries_storage(storage, at, offset, length, rank as u32, dims, None)?
        }
        None => {
            let rank = Some(rank as u32);
            let leaves =
                collect_btree_v1_leaves_storage(storage, at, offset, length, rank, dims, None)?;
            let entry = |(key, address)| match key {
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
            };
            leaves.into_iter().filter_map(entry).collect()
        }
    };
    let keyed = |entry: ChunkEntry| (lengths(&entry.offsets[..rank]), entry);
    Ok(Stored::Chunked(entries.into_iter().map(keyed).collect()))
}
