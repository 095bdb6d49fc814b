//! The TIFF files of instruments: signed or float samples, and bands that are not colours.

use std::io::Cursor;

use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::Tag;
use tiff::{ColorType, TiffResult};

use super::samples::Samples;
use crate::ImageShape;
use crate::limits::{MAX_PICTURE_BYTES, MAX_PICTURE_SIDE};

const EXTRA_SAMPLES: usize = 338;
/// The value of the ExtraSamples tag for alpha that is not premultiplied.
const PLAIN_ALPHA: u16 = 2;

/// Reads an upright TIFF of one to four bands that the `image` crate has no type for. `None` if the
/// file is of another kind. `announce` is told how many bytes will be decoded.
pub(super) fn read(
    bytes: &[u8],
    announce: impl FnOnce(u64),
) -> TiffResult<Option<(ImageShape, Samples)>> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = MAX_PICTURE_BYTES as usize;
    let mut decoder = Decoder::new(Cursor::new(bytes))?.with_limits(limits);
    let (width, height) = decoder.dimensions()?;
    let color = decoder.colortype()?;
    let is_plain = matches!(
        color,
        ColorType::Gray(_) | ColorType::RGB(_) | ColorType::RGBA(_) | ColorType::Multiband { .. }
    );
    let channels = usize::from(color.num_samples());
    let is_upright = decoder.find_tag_unsigned(Tag::Orientation)?.unwrap_or(1u16) == 1;
    if !(is_plain && is_upright && channels <= 4 && matches!(color.bit_depth(), 8 | 16 | 32 | 64)) {
        return Ok(None);
    }
    if width.max(height) > MAX_PICTURE_SIDE {
        return Err(tiff::TiffError::LimitsExceeded);
    }
    announce(decoder.image_buffer_layout()?.complete_len as u64);
    let mut values = DecodingResult::U8(Vec::new());
    let layout = decoder.read_image_to_buffer(&mut values)?;
    let shape = ImageShape::new(height as usize, width as usize, channels);
    let mut samples = Samples(values);
    // The decoder reads only the first plane if all would be above its limit.
    if samples.len() != shape.values() {
        return Err(tiff::TiffError::LimitsExceeded);
    }
    if layout.planes > 1 {
        samples.interleave(channels);
    }
    Ok(Some((shape, samples)))
}

/// The tags of a TIFF file's first page, to find further pages and to expose an extra band.
pub(super) struct FirstPage {
    big_endian: bool,
    /// Where its entries start. Each takes 12 bytes: a tag, a type, a count and a value.
    start: usize,
    entries: usize,
}

impl FirstPage {
    /// `None` if `bytes` are not a TIFF file.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let big_endian = match bytes.first_chunk()? {
            b"II*\0" => false,
            b"MM\0*" => true,
            _ => return None,
        };
        let at = number(bytes, big_endian, 4, 4)?;
        Some(Self {
            big_endian,
            start: at + 2,
            entries: number(bytes, big_endian, at, 2)?,
        })
    }

    /// Whether another page follows.
    pub fn has_next(&self, bytes: &[u8]) -> bool {
        number(bytes, self.big_endian, self.start + 12 * self.entries, 4).is_some_and(|at| at > 0)
    }

    /// Marks a lone extra band as alpha, since the decoder drops any other beside colours.
    /// Returns the number of extra bands.
    pub fn expose_band(&self, bytes: &mut [u8]) -> Option<usize> {
        let mut places = (0..self.entries).map(|entry| self.start + 12 * entry);
        let at = places.find(|&at| number(bytes, self.big_endian, at, 2) == Some(EXTRA_SAMPLES))?;
        let count = number(bytes, self.big_endian, at + 4, 4)?;
        if count == 1 && number(bytes, self.big_endian, at + 8, 2)? == 0 {
            bytes[at + 8..at + 10].copy_from_slice(&match self.big_endian {
                true => PLAIN_ALPHA.to_be_bytes(),
                false => PLAIN_ALPHA.to_le_bytes(),
            });
        }
        Some(count)
    }
}

fn number(bytes: &[u8], big_endian: bool, at: usize, len: usize) -> Option<usize> {
    let digits = bytes.get(at..)?.get(..len)?.iter();
    let push = |number, &digit| number << 8 | usize::from(digit);
    Some(match big_endian {
        true => digits.fold(0, push),
        false => digits.rfold(0, push),
    })
}
