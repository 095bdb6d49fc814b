//! The ranges that stored pixels may span, and their conversion to levels.

use super::pixels::Depth;
use crate::Error;
use crate::npy::{Array, Number, NumpyFile};

/// Values decoded at a time, few enough to stay in the processor's first cache.
const BATCH: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Range {
    /// Only 0 and 1.
    Binary,
    /// From 0 to 1.
    Unit,
    /// From 0 to 255.
    Byte,
}

impl Range {
    /// The ranges that this type may span, narrowest first.
    pub fn candidates(number: Number) -> &'static [Self] {
        if number.is_float() {
            &[Self::Binary, Self::Unit, Self::Byte]
        } else {
            &[Self::Binary, Self::Byte]
        }
    }

    pub fn depth(self) -> Depth {
        match self {
            Self::Binary => Depth::Bit,
            Self::Unit | Self::Byte => Depth::Byte,
        }
    }
}

/// Turns stored elements into levels, on the assumption that they span one range.
pub(super) struct Quantiser {
    number: Number,
    range: Range,
    values: Vec<f64>,
    levels: Vec<u8>,
    /// The highest level so far.
    pub peak: u8,
}

impl Quantiser {
    pub fn new(number: Number, range: Range) -> Self {
        Self {
            number,
            range,
            values: Vec::new(),
            levels: Vec::new(),
            peak: 0,
        }
    }

    /// The levels of the elements in `bytes`, or `None` if one lies outside the range.
    pub fn levels<'a>(&'a mut self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let levels = if self.number.is_byte() {
            bytes
        } else {
            self.levels.clear();
            for batch in bytes.chunks(BATCH * self.number.size) {
                self.quantise(batch)?;
            }
            &self.levels
        };
        self.peak = levels.iter().copied().fold(self.peak, u8::max);
        (self.peak <= self.range.depth().white()).then_some(levels)
    }

    fn quantise(&mut self, batch: &[u8]) -> Option<()> {
        self.values.clear();
        self.number.decode(batch, &mut self.values);
        let gain = if self.range == Range::Unit {
            255.0
        } else {
            1.0
        };
        // Half a level of slack forgives the rounding errors of whatever made the images.
        let rounded = |value: f64| value * gain + 0.5;
        let fits = match self.range {
            Range::Binary => self.values.iter().all(|&v| v == 0.0 || v == 1.0),
            _ => (self.values.iter()).all(|&v| (0.0..256.0).contains(&rounded(v))),
        };
        let levels = self.values.iter().map(|&value| rounded(value) as u8);
        fits.then(|| self.levels.extend(levels))
    }
}

/// Reads an array that fits no range once more, to say what is wrong with it.
pub(super) fn diagnose(file: &mut NumpyFile, array: &Array) -> Error {
    survey(file, array).unwrap_or_else(|unreadable| unreadable)
}

fn survey(file: &mut NumpyFile, array: &Array) -> Result<Error, Error> {
    let (number, count) = (array.number()?, array.shape[0]);
    let per_image = array.checked_len()? / count;
    let (mut min, mut max) = (f64::INFINITY, f64::NEG_INFINITY);
    let mut not_finite = None;
    let (mut values, mut index) = (Vec::new(), 0);
    // Read to the end even after a NaN, so that a bad checksum gets the blame if there is one.
    let mut records = file.records(array, BATCH)?;
    while let Some(bytes) = records.next()? {
        values.clear();
        number.decode(bytes, &mut values);
        for &value in &values {
            if !value.is_finite() {
                not_finite.get_or_insert((index, value));
            }
            (min, max) = (min.min(value), max.max(value));
            index += 1;
        }
    }
    let place = array.place.clone();
    Ok(match not_finite {
        Some((index, value)) => {
            let row = if array.fortran_order {
                index % count
            } else {
                index / per_image
            };
            Error::NotFinite { place, row, value }
        }
        None => Error::PixelRange {
            place,
            min: min as f32,
            max: max as f32,
        },
    })
}
