//! How a trained model scales new images that no stored range applies to.
//!
//! Each choice depends on one image alone, so a code does not depend on the rest of its batch.

use super::extremes::is_whole;
use super::range::{BYTE, Scale, UNIT};
use crate::Convention;

/// The type that an image's values are stored in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SampleType {
    /// Unsigned 8-bit integers.
    Byte,
    /// The unsigned 16-bit integers of a picture file, whose white is 65,535.
    Picture16,
    /// Any other integers.
    Integer,
    Float,
}

/// The greatest value of an image, and whether all its values are whole numbers.
#[derive(Clone, Copy)]
pub(crate) struct Peak {
    max: f64,
    whole: bool,
}

impl Default for Peak {
    fn default() -> Self {
        Self {
            max: f64::NEG_INFINITY,
            whole: true,
        }
    }
}

impl Peak {
    pub fn add(&mut self, values: &[f64]) {
        self.max = values.iter().copied().fold(self.max, f64::max);
        self.whole = self.whole && values.iter().copied().all(is_whole);
    }
}

impl Convention {
    /// Whether an image of this type is read from 0 to 1 if its values fit that range.
    pub(crate) fn accepts_unit(self, sample_type: SampleType) -> bool {
        self == Self::Unit || (self == Self::Byte && sample_type == SampleType::Float)
    }

    /// The range of one new image.
    pub(crate) fn range(self, sample_type: SampleType, peak: Peak) -> [f64; 2] {
        let fits_unit = peak.max <= 1.0 || Scale::new(UNIT).holds(peak.max);
        match self {
            _ if fits_unit && self.accepts_unit(sample_type) => UNIT,
            _ if sample_type == SampleType::Picture16 => [0.0, 65_535.0],
            // Fractional values above 1 are assumed to be on the training scale, and are clipped.
            Self::Unit if !peak.whole => UNIT,
            _ => BYTE,
        }
    }
}
