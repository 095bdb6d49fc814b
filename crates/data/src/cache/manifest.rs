//! The description of converted images, which is cached with their pixels.

use std::array;

use serde::{Deserialize, Serialize};

use crate::factors::KnownFactor;
use crate::publisher::Publisher;
use crate::{ImageShape, Preparation, Skipped};

/// Everything that a conversion produces apart from its pixels. The cache stores it as JSON.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub shape: ImageShape,
    pub depth: Depth,
    /// For each row, the index of its stored record. Empty if the records are in row order.
    pub order: Vec<usize>,
    /// The path of each row, or empty if rows are not files.
    pub ids: Vec<String>,
    pub factors: Vec<KnownFactor>,
    pub notes: Vec<String>,
    pub skipped: Vec<Skipped>,
    pub preparation: Preparation,
    /// The share of the stored values that lay outside their range.
    pub clipped: f64,
    pub publisher: Option<Publisher>,
}

impl Manifest {
    pub fn new(shape: ImageShape, preparation: Preparation) -> Self {
        Self {
            shape,
            preparation,
            ..Self::default()
        }
    }
}

/// Bits per value.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Depth {
    /// Black and white.
    Bit = 1,
    /// Levels 0 to 255.
    #[default]
    Byte = 8,
}

impl Depth {
    /// Bytes per record. Each starts on a byte, with its first value in the lowest bit.
    pub fn stride(self, values: usize) -> usize {
        values.div_ceil(8 / self as usize)
    }

    /// Overwrites `record` with `levels`, which for bits are all 0 or 255.
    pub fn pack(self, levels: &[u8], record: &mut [u8]) {
        match self {
            Self::Byte => record.copy_from_slice(levels),
            Self::Bit => {
                let (groups, rest) = levels.as_chunks();
                for (byte, &group) in record.iter_mut().zip(groups) {
                    *byte = pack_bits(group);
                }
                if let Some(last) = record.get_mut(groups.len()) {
                    *last = pack_bits(array::from_fn(|bit| rest.get(bit).copied().unwrap_or(0)));
                }
            }
        }
    }
}

/// The low bits of eight bytes: the product moves that of byte `i` to bit `56 + i`, with no carry.
fn pack_bits(levels: [u8; 8]) -> u8 {
    let bits = u64::from_le_bytes(levels) & 0x0101_0101_0101_0101;
    (bits.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
}
