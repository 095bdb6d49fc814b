//! Decodes one picture file. An error is the reason to skip it.

use std::io::{self, Cursor};
use std::sync::{Mutex, MutexGuard, PoisonError};

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use tiff::TiffError;
use unbraid_core::panics;
use unbraid_core::text::printable;
use unbraid_table::{FileKind, identify_bytes};

use super::bands::{self, FirstPage};
use super::samples::Samples;
use crate::images::{Extremes, SampleType, Scan};
use crate::limits::{MAX_PICTURE_BYTES, MAX_PICTURE_SIDE};
use crate::{Alpha, ImageShape};

/// Larger pictures are decoded one at a time, so that memory does not grow with the threads.
const LARGE_BYTES: u64 = 1 << 26;
static LARGE: Mutex<()> = Mutex::new(());

const TOO_LARGE: &str = "above the limit of 16,384 pixels a side or 512 MiB";
const UNSUPPORTED: &str = "its colour type or compression is not supported; convert it to PNG";

/// What must be known of one picture to choose the shape and the range of the whole set.
pub(super) struct Facts {
    /// Its shape after EXIF rotation, with alpha counted as a channel.
    pub shape: ImageShape,
    /// The extremes of its colours and of any extra band, if it has more than 8 bits.
    pub extremes: Option<[Extremes; 2]>,
    pub float: bool,
    /// Whether it is the first of several pages in its file.
    pub paged: bool,
}

/// A decoded picture, rotated as its EXIF data asks.
pub(super) struct Picture {
    pub shape: ImageShape,
    /// Empty if only the header was read.
    pub samples: Samples,
    pub is_tiff: bool,
    pub paged: bool,
    pub rotated: bool,
    /// The lock that a large picture holds for as long as it takes up memory.
    pub lock: Option<MutexGuard<'static, ()>>,
}

pub(super) fn is_picture(start: &[u8]) -> bool {
    format(start).is_some()
}

fn format(start: &[u8]) -> Option<ImageFormat> {
    use ImageFormat::{Bmp, Jpeg, Png, Tiff, WebP};
    match image::guess_format(start).ok()? {
        // BMP's two-letter signature is too weak, so its reserved bytes must be zero as well.
        Bmp => (start.get(6..10) == Some(&[0; 4])).then_some(Bmp),
        format @ (Png | Jpeg | WebP | Tiff) => Some(format),
        _ => None,
    }
}

pub(super) fn facts(file: io::Result<Vec<u8>>, alpha: Alpha) -> Result<Facts, String> {
    let picture = read(file, alpha, false)?;
    let (shape, sample_type) = (picture.shape, picture.samples.sample_type());
    let mut extremes = None;
    if sample_type != SampleType::Byte {
        let strides = [shape.width * shape.channels, shape.channels];
        let mut scan = Scan::new("", strides).map_err(|_| TOO_LARGE)?;
        let parts = extremes.insert([Extremes::default(); 2]);
        picture.samples.each(shape.channels, |value, is_band| {
            scan.add(value, &mut parts[usize::from(is_band)])
        });
    }
    Ok(Facts {
        shape,
        extremes,
        float: sample_type == SampleType::Float,
        paged: picture.paged,
    })
}

pub(super) fn picture(file: io::Result<Vec<u8>>, alpha: Alpha) -> Result<Picture, String> {
    read(file, alpha, true)
}

/// Decodes a picture within the limits. One of 8 bits is decoded only if it is wanted `in_full`.
fn read(file: io::Result<Vec<u8>>, alpha: Alpha, in_full: bool) -> Result<Picture, String> {
    let mut bytes = file.map_err(|cause| format!("unreadable: {cause}"))?;
    let format = format(&bytes).ok_or_else(|| match identify_bytes(&bytes) {
        FileKind::Picture => "a picture, but not PNG, JPEG, WebP, TIFF or BMP",
        FileKind::Zip => "a zip archive",
        other => other.description(),
    })?;
    if format == ImageFormat::Jpeg && !is_whole_jpeg(&bytes) {
        return Err("a JPEG that is cut off".to_owned());
    }
    let page = FirstPage::of(&bytes);
    let paged = page.as_ref().is_some_and(|page| page.has_next(&bytes));
    let extra_bands = page.filter(|_| matches!(alpha, Alpha::Auto | Alpha::Channel));
    let extra_bands = extra_bands.and_then(|page| page.expose_band(&mut bytes));
    let decode = || match read_common(&bytes, format, in_full) {
        Ok(_) if extra_bands > Some(1) => Err("it has more than four bands".to_owned()),
        Ok(picture) => Ok(picture),
        Err(ImageError::Unsupported(_)) if format == ImageFormat::Tiff => read_bands(&bytes),
        Err(ImageError::Limits(_)) => Err(TOO_LARGE.to_owned()),
        Err(ImageError::Unsupported(_)) => Err(UNSUPPORTED.to_owned()),
        Err(cause) => Err(damaged(cause)),
    };
    match panics::catch(decode) {
        Ok(picture) => picture.map(|picture| Picture { paged, ..picture }),
        Err(_) => Err("damaged".to_owned()),
    }
}

fn read_common(bytes: &[u8], format: ImageFormat, in_full: bool) -> Result<Picture, ImageError> {
    let mut limits = Limits::default();
    limits.max_image_width = Some(MAX_PICTURE_SIDE);
    limits.max_image_height = Some(MAX_PICTURE_SIDE);
    limits.max_alloc = Some(MAX_PICTURE_BYTES);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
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
    let color = decoder.color_type();
    let (mut image, mut lock) = (DynamicImage::default(), None);
    if in_full || color.bytes_per_pixel() > color.channel_count() {
        lock = lock_if_large(decoder.total_bytes());
        image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
    }
    Ok(Picture {
        shape: ImageShape::new(
            height as usize,
            width as usize,
            color.channel_count().into(),
        ),
        samples: Samples::of(image),
        is_tiff: format == ImageFormat::Tiff,
        paged: false,
        rotated: orientation != Orientation::NoTransforms,
        lock,
    })
}

fn read_bands(bytes: &[u8]) -> Result<Picture, String> {
    let mut lock = None;
    match bands::read(bytes, |len| lock = lock_if_large(len)) {
        Ok(Some((shape, samples))) => Ok(Picture {
            shape,
            samples,
            is_tiff: true,
            paged: false,
            rotated: false,
            lock,
        }),
        Ok(None) | Err(TiffError::UnsupportedError(_)) => Err(UNSUPPORTED.to_owned()),
        Err(TiffError::LimitsExceeded) => Err(TOO_LARGE.to_owned()),
        Err(cause) => Err(damaged(cause)),
    }
}

fn damaged(cause: impl ToString) -> String {
    format!(
        "damaged or cut off: {}",
        printable(cause.to_string().trim())
    )
}

fn lock_if_large(decoded_bytes: u64) -> Option<MutexGuard<'static, ()>> {
    (decoded_bytes > LARGE_BYTES).then(|| LARGE.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Whether a JPEG has its end marker. The decoder would silently fill in a cut-off file.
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
