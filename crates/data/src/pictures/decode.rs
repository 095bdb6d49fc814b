//! Decodes one picture file. An error is the reason to skip it.

use std::io::{self, Cursor};
use std::sync::{Mutex, MutexGuard, PoisonError};

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use crate::error::printable;
use crate::images::Scale;
use crate::limits::{MAX_PICTURE_BYTES, MAX_PICTURE_SIDE};
use crate::table::guarded;
use crate::{Format, ImageShape};

/// Pictures that decode to more than this take turns, so that memory does not grow with threads.
const LARGE_BYTES: u64 = 1 << 26;
static LARGE: Mutex<()> = Mutex::new(());

/// What the choice of a shape and a range needs to know of one picture.
pub(super) struct Facts {
    /// Upright, and with alpha among its channels.
    pub shape: ImageShape,
    /// The least and greatest value, if it has more than 8 bits.
    pub extremes: Option<[f64; 2]>,
    pub float: bool,
    /// Whether it is the first of several pages in its file.
    pub paged: bool,
}

pub(super) struct Picture {
    pub shape: ImageShape,
    pub levels: Vec<u8>,
    pub turned: bool,
    pub clipped: u64,
    _turn: Option<MutexGuard<'static, ()>>,
}

pub(super) fn is_picture(start: &[u8]) -> bool {
    format(start).is_some()
}

fn format(start: &[u8]) -> Option<ImageFormat> {
    use ImageFormat::{Bmp, Jpeg, Png, Tiff, WebP};
    match image::guess_format(start).ok()? {
        // Two letters are too little to go by.
        Bmp => (start.get(6..10) == Some(&[0; 4])).then_some(Bmp),
        format @ (Png | Jpeg | WebP | Tiff) => Some(format),
        _ => None,
    }
}

pub(super) fn facts(file: io::Result<Vec<u8>>) -> Result<Facts, String> {
    let paged = file
        .as_ref()
        .is_ok_and(|bytes| next_tiff_page(bytes).is_some_and(|at| at > 0));
    with_decoder(file, |decoder, shape, _| {
        let sample_bytes = usize::from(decoder.color_type().bytes_per_pixel()) / shape.channels;
        let mut extremes = None;
        if sample_bytes > 1 {
            let _turn = take_turn(&decoder);
            each_deep(&DynamicImage::from_decoder(decoder)?, |value, is_alpha| {
                if !is_alpha && value.is_finite() {
                    let [min, max] = extremes.unwrap_or([value; 2]);
                    extremes = Some([min.min(value), max.max(value)]);
                }
            });
        }
        Ok(Facts {
            shape,
            extremes,
            float: sample_bytes > 2,
            paged,
        })
    })
}

/// The upright picture, with `scale` applied if it has more than 8 bits.
pub(super) fn picture(file: io::Result<Vec<u8>>, scale: Scale) -> Result<Picture, String> {
    with_decoder(file, |decoder, shape, orientation| {
        let _turn = take_turn(&decoder);
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        let (mut levels, mut clipped) = (Vec::new(), 0);
        each_deep(&image, |value, is_alpha| {
            let scale = if is_alpha {
                Scale::new([0.0, 1.0])
            } else {
                scale
            };
            clipped += u64::from(!scale.holds(value));
            levels.push(scale.level(value));
        });
        Ok(Picture {
            shape,
            levels: if levels.is_empty() {
                image.into_bytes()
            } else {
                levels
            },
            turned: orientation != Orientation::NoTransforms,
            clipped,
            _turn,
        })
    })
}

fn take_turn(decoder: &impl ImageDecoder) -> Option<MutexGuard<'static, ()>> {
    (decoder.total_bytes() > LARGE_BYTES)
        .then(|| LARGE.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Passes on each value of a picture with more than 8 bits, and whether it is alpha, from 0 to 1.
fn each_deep(image: &DynamicImage, mut take: impl FnMut(f64, bool)) {
    let channels = usize::from(image.color().channel_count());
    let mut each = |(at, value): (usize, f64), opaque: f64| match image.color().has_alpha()
        && at % channels == channels - 1
    {
        true => take(value / opaque, true),
        false => take(value, false),
    };
    if let Some(flat) = image.as_flat_samples_u16() {
        let values = flat.samples.iter().map(|&value| f64::from(value));
        values.enumerate().for_each(|value| each(value, 65_535.0));
    } else if let Some(flat) = image.as_flat_samples_f32() {
        let values = flat.samples.iter().map(|&value| f64::from(value));
        values.enumerate().for_each(|value| each(value, 1.0));
    }
}

/// Reads the header within the limits, and gives `read` the upright shape and how to reach it.
fn with_decoder<T>(
    file: io::Result<Vec<u8>>,
    read: impl FnOnce(Box<dyn ImageDecoder + '_>, ImageShape, Orientation) -> Result<T, ImageError>,
) -> Result<T, String> {
    let bytes = file.map_err(|cause| format!("unreadable: {cause}"))?;
    let format = format(&bytes).ok_or_else(|| match Format::of_bytes(&bytes) {
        Format::Picture => "a picture, but not PNG, JPEG, WebP, TIFF or BMP",
        Format::Zip => "a zip archive",
        other => other.description(),
    })?;
    if format == ImageFormat::Jpeg && !is_whole_jpeg(&bytes) {
        return Err("a JPEG that is cut off".to_owned());
    }
    let decode = || {
        let mut limits = Limits::default();
        limits.max_image_width = Some(MAX_PICTURE_SIDE);
        limits.max_image_height = Some(MAX_PICTURE_SIDE);
        limits.max_alloc = Some(MAX_PICTURE_BYTES);
        let mut reader = ImageReader::with_format(Cursor::new(&bytes), format);
        reader.limits(limits.clone());
        let mut decoder = reader.into_decoder()?;
        limits.reserve(decoder.total_bytes())?;
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        let (mut width, mut height) = decoder.dimensions();
        if width == 0 || height == 0 {
            return Err(io::Error::other("it has no pixels").into());
        }
        // These are EXIF's quarter turns.
        if orientation.to_exif() >= 5 {
            (width, height) = (height, width);
        }
        let shape = ImageShape {
            height: height as usize,
            width: width as usize,
            channels: decoder.color_type().channel_count().into(),
        };
        read(Box::new(decoder), shape, orientation)
    };
    match guarded("", || Ok::<_, String>(decode())) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(ImageError::Limits(_))) => {
            Err("above the limit of 16,384 pixels a side or 512 MiB".to_owned())
        }
        Ok(Err(ImageError::Unsupported(_))) => {
            Err("its colour type or compression is not supported; convert it to PNG".to_owned())
        }
        Ok(Err(cause)) => Err(format!(
            "damaged or cut off: {}",
            printable(cause.to_string().trim())
        )),
        Err(_) => Err("damaged".to_owned()),
    }
}

/// The decoder fills in what a JPEG lacks without a word, so look for the mark that ends it.
fn is_whole_jpeg(bytes: &[u8]) -> bool {
    // Segments are stepped over, since a thumbnail inside one has such a mark too.
    let mut rest = &bytes[2..];
    loop {
        let skip = match *rest {
            [0xff, 0xda, ..] => return memchr::memmem::find(rest, b"\xff\xd9").is_some(),
            [0xff, 0xc0..=0xfe, high, low, ..] => 2 + usize::from(u16::from_be_bytes([high, low])),
            [] => return false,
            _ => 1,
        };
        rest = rest.get(skip..).unwrap_or_default();
    }
}

/// Where a TIFF file's second page starts, which is 0 if it has none. The decoder does not tell.
fn next_tiff_page(bytes: &[u8]) -> Option<usize> {
    let big_endian = match bytes.first_chunk()? {
        b"II*\0" => false,
        b"MM\0*" => true,
        _ => return None,
    };
    let number = |at: usize, len: usize| {
        let digits = bytes.get(at..)?.get(..len)?.iter();
        let push = |number, &digit| number << 8 | usize::from(digit);
        Some(if big_endian {
            digits.fold(0, push)
        } else {
            digits.rfold(0, push)
        })
    };
    // A page is a count of entries, the entries at 12 bytes each, and the place of the next page.
    let first = number(4, 4)?;
    let entries = number(first, 2)?;
    number(first + 2 + 12 * entries, 4)
}
