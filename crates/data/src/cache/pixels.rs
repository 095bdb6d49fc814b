//! Equal-length records of pixel values, at one bit or one byte each.

use std::array;
use std::sync::LazyLock;

use xxhash_rust::xxh3::Xxh3;

use super::manifest::{Depth, Manifest};
use super::spool::Bytes;

/// The eight pixels that each byte of bits stands for.
static UNPACKED: LazyLock<[[f32; 8]; 256]> =
    LazyLock::new(|| array::from_fn(|byte| array::from_fn(|bit| (byte >> bit & 1) as f32)));

/// The result of converting a source.
pub(crate) type Converted = (Manifest, Pixels);

pub(crate) struct Pixels {
    depth: Depth,
    stride: usize,
    count: usize,
    bytes: Bytes,
    /// For each row, the index of its stored record. Empty if the records are in row order.
    order: Vec<usize>,
    hash: u64,
}

impl Pixels {
    /// The pixels are the first `len` of `bytes`. They are hashed unless their `hash` is given.
    pub(super) fn new(manifest: &Manifest, bytes: Bytes, len: usize, hash: Option<u64>) -> Self {
        let stride = manifest.depth.stride(manifest.shape.values());
        let mut pixels = Self {
            depth: manifest.depth,
            stride,
            count: len / stride,
            bytes,
            order: manifest.order.clone(),
            hash: 0,
        };
        pixels.hash = hash.unwrap_or_else(|| {
            let mut hasher = Xxh3::with_seed(pixels.depth as u64);
            (0..pixels.count).for_each(|row| hasher.update(pixels.record(row)));
            hasher.digest()
        });
        pixels
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// The hash of the records in row order, whatever order they are stored in.
    pub fn hash(&self) -> u64 {
        self.hash
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.count * self.stride]
    }

    /// Overwrites `out` with a row scaled to [0, 1].
    pub fn write(&self, row: usize, out: &mut [f32]) {
        let bytes = self.record(row);
        match self.depth {
            Depth::Byte => {
                for (value, &level) in out.iter_mut().zip(bytes) {
                    *value = f32::from(level) / 255.0;
                }
            }
            Depth::Bit => {
                let unpacked = &*UNPACKED;
                let (groups, rest) = out.as_chunks_mut();
                for (group, &byte) in groups.iter_mut().zip(bytes) {
                    *group = unpacked[usize::from(byte)];
                }
                let last = &unpacked[usize::from(bytes[self.stride - 1])];
                rest.copy_from_slice(&last[..rest.len()]);
            }
        }
    }

    pub fn prefetch(&self, row: usize) {
        self.bytes.prefetch(self.start(row), self.stride);
    }

    fn record(&self, row: usize) -> &[u8] {
        &self.bytes()[self.start(row)..][..self.stride]
    }

    fn start(&self, row: usize) -> usize {
        self.order.get(row).copied().unwrap_or(row) * self.stride
    }
}
