//! The values of one decoded picture, in the type that its file gives them.

use image::DynamicImage;
use tiff::decoder::DecodingResult;

use crate::images::SampleType;

/// Channels-last values.
pub(super) struct Samples(pub DecodingResult);

/// Evaluates `$body` with `$values` bound to the vector, and `$wide` to its conversion to `f64`.
macro_rules! with_values {
    ($samples:expr, $values:ident, $wide:pat => $body:expr) => {
        with_values!($samples, $values, $wide => $body;
            U8 f64::from, U16 f64::from, U32 f64::from, U64 |value| value as f64,
            I8 f64::from, I16 f64::from, I32 f64::from, I64 |value| value as f64,
            F16 f64::from, F32 f64::from, F64 std::convert::identity)
    };
    ($samples:expr, $values:ident, $wide:pat => $body:expr; $($variant:ident $convert:expr),*) => {
        match $samples {
            $(DecodingResult::$variant($values) => {
                let $wide = widening($values, $convert);
                $body
            })*
        }
    };
}

/// Returns `convert`, so that the compiler infers its argument's type from the values.
fn widening<T>(_: &[T], convert: fn(T) -> f64) -> fn(T) -> f64 {
    convert
}

impl Samples {
    pub fn of(image: DynamicImage) -> Self {
        use DynamicImage::*;
        Self(match image {
            ImageLuma16(image) => DecodingResult::U16(image.into_raw()),
            ImageLumaA16(image) => DecodingResult::U16(image.into_raw()),
            ImageRgb16(image) => DecodingResult::U16(image.into_raw()),
            ImageRgba16(image) => DecodingResult::U16(image.into_raw()),
            ImageRgb32F(image) => DecodingResult::F32(image.into_raw()),
            ImageRgba32F(image) => DecodingResult::F32(image.into_raw()),
            image => DecodingResult::U8(image.into_bytes()),
        })
    }

    pub fn sample_type(&self) -> SampleType {
        match self.0 {
            DecodingResult::U8(_) => SampleType::Byte,
            DecodingResult::U16(_) => SampleType::Picture16,
            DecodingResult::F16(_) | DecodingResult::F32(_) | DecodingResult::F64(_) => {
                SampleType::Float
            }
            _ => SampleType::Integer,
        }
    }

    pub fn len(&self) -> usize {
        with_values!(&self.0, values, _ => values.len())
    }

    /// Passes on each value, and whether it is in the extra band of a picture with `channels`.
    pub fn each(&self, channels: usize, mut take: impl FnMut(f64, bool)) {
        let band = channels.is_multiple_of(2).then_some(channels - 1);
        with_values!(&self.0, values, wide => {
            for (&value, channel) in values.iter().zip((0..channels).cycle()) {
                take(wide(value), Some(channel) == band);
            }
        })
    }

    /// Reorders values that are stored one channel after the other.
    pub fn interleave(&mut self, channels: usize) {
        with_values!(&mut self.0, values, _ => {
            let plane = values.len() / channels;
            let value = |at: usize| values[at % channels * plane + at / channels];
            *values = (0..values.len()).map(value).collect();
        })
    }
}
