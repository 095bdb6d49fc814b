//! Equal-length records of pixel values, at one bit or one byte each.

use std::array;
use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Error;
use crate::limits::reserve;

/// The eight pixels that each byte of bits stands for.
static UNPACKED: LazyLock<[[f32; 8]; 256]> =
    LazyLock::new(|| array::from_fn(|byte| array::from_fn(|bit| (byte >> bit & 1) as f32)));

/// Bits per value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    /// Levels 0 and 1.
    Bit = 1,
    /// Levels 0 to 255.
    Byte = 8,
}

impl Depth {
    /// The level that stands for white.
    pub fn white(self) -> u8 {
        match self {
            Self::Bit => 1,
            Self::Byte => u8::MAX,
        }
    }
}

pub(crate) struct Pixels {
    depth: Depth,
    /// Bytes per record. Each starts on a byte, with its first value in the lowest bit.
    stride: usize,
    bytes: Vec<u8>,
}

impl Pixels {
    /// Room for `count` records of `record_len` values. Pages are touched only as they fill.
    pub(super) fn reserve(
        place: &str,
        depth: Depth,
        count: usize,
        record_len: usize,
    ) -> Result<Self, Error> {
        let stride = record_len.div_ceil(8 / depth as usize);
        Ok(Self {
            depth,
            stride,
            bytes: reserve(place, count.saturating_mul(stride))?,
        })
    }

    pub(super) fn push(&mut self, levels: &[u8]) {
        match self.depth {
            Depth::Byte => self.bytes.extend_from_slice(levels),
            Depth::Bit => {
                let (groups, rest) = levels.as_chunks();
                self.bytes.extend(groups.iter().copied().map(pack));
                if !rest.is_empty() {
                    let padded = array::from_fn(|bit| rest.get(bit).copied().unwrap_or(0));
                    self.bytes.push(pack(padded));
                }
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len() / self.stride
    }

    pub(super) fn level(&self, record: usize, index: usize) -> u8 {
        match self.depth {
            Depth::Byte => self.record(record)[index],
            Depth::Bit => self.record(record)[index / 8] >> (index % 8) & 1,
        }
    }

    /// Overwrites `out` with a record scaled to [0, 1].
    pub(super) fn write(&self, record: usize, out: &mut [f32]) {
        let bytes = self.record(record);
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

    pub(super) fn hash(&self) -> u64 {
        xxh3_64_with_seed(&self.bytes, self.depth as u64)
    }

    fn record(&self, record: usize) -> &[u8] {
        &self.bytes[record * self.stride..][..self.stride]
    }
}

/// Eight bytes of 0 or 1 as eight bits: the product moves byte `i` to bit `56 + i`, with no carry.
fn pack(levels: [u8; 8]) -> u8 {
    (u64::from_le_bytes(levels).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn binary_images_take_one_bit_a_pixel() {
        let pixels = Pixels::reserve("sprites", Depth::Bit, 46_080, 64 * 64).unwrap();
        assert_eq!(pixels.bytes.capacity(), 23_592_960);
    }

    #[test]
    fn an_impossible_allocation_is_an_error() {
        let result = Pixels::reserve("huge", Depth::Byte, usize::MAX / 2, 4);
        assert!(matches!(result, Err(Error::OutOfMemory { .. })));
    }
}
