//! Pictures, their size on display and their encodings.

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, ExtendedColorType, ImageEncoder, RgbImage, imageops};
use unbraid_core::Error;

/// Longer sides are reduced to this, because a figure holds up to thousands of pictures.
const LONGEST_SIDE: usize = 128;

/// An 8-bit picture, channels last.
#[derive(Clone, Debug)]
pub struct Picture {
    /// Rows of pixels.
    pub height: usize,
    /// Columns of pixels.
    pub width: usize,
    /// 1 (grey) or 3 (RGB), or one more for an extra band such as alpha.
    pub channels: usize,
    /// `height × width × channels` values.
    pub pixels: Vec<u8>,
}

impl Picture {
    pub(crate) fn shape(&self) -> [usize; 3] {
        [self.height, self.width, self.channels]
    }

    /// Whether [`Self::tile`] loses resolution.
    pub(crate) fn is_large(&self) -> bool {
        self.height.max(self.width) > LONGEST_SIDE
    }

    pub(crate) fn rgb(&self) -> Result<RgbImage, Error> {
        self.to_rgb().ok_or_else(|| {
            let (
                bytes,
                Self {
                    height,
                    width,
                    channels,
                    ..
                },
            ) = (self.pixels.len(), self);
            Error::Drawing(format!(
                "cannot draw {bytes} bytes as a {height}×{width}×{channels} picture: \
                 it needs at least one pixel, 1 to 4 channels and one byte for each value"
            ))
        })
    }

    /// A PNG file with exactly these values. An extra band is stored as alpha.
    pub(crate) fn png(&self) -> Result<Vec<u8>, Error> {
        let image = self.rgb()?;
        let color = match self.channels {
            2 => ExtendedColorType::La8,
            4 => ExtendedColorType::Rgba8,
            _ => return png(&image),
        };
        let mut bytes = Vec::new();
        png_encoder(&mut bytes)
            .write_image(&self.pixels, image.width(), image.height(), color)
            .map_err(|reason| cannot_encode("PNG", reason))?;
        Ok(bytes)
    }

    /// The picture as figures hold it: RGB, and no larger than [`LONGEST_SIDE`].
    pub(crate) fn tile(&self) -> Result<RgbImage, Error> {
        let image = self.rgb()?;
        if !self.is_large() {
            return Ok(image);
        }
        let longest = self.height.max(self.width);
        let reduce = |side: usize| (side * LONGEST_SIDE / longest).max(1) as u32;
        let (width, height) = (reduce(self.width), reduce(self.height));
        Ok(imageops::thumbnail(&image, width, height))
    }

    fn to_rgb(&self) -> Option<RgbImage> {
        let area = self.height.checked_mul(self.width)?;
        if area == 0 || area.checked_mul(self.channels)? != self.pixels.len() {
            return None;
        }
        let rgb = match self.channels {
            1 => self.pixels.iter().flat_map(|&grey| [grey; 3]).collect(),
            // Two channels are drawn in magenta and green, as in microscopy.
            2 => (self.pixels.as_chunks().0.iter())
                .flat_map(|&[first, second]| [first, second, first])
                .collect(),
            3 => self.pixels.clone(),
            // A fourth channel brightens the colours, so that a change in any of the four shows.
            4 => (self.pixels.as_chunks().0.iter())
                .flat_map(|&[red, green, blue, band]| [red, green, blue].map(|c| c.midpoint(band)))
                .collect(),
            _ => return None,
        };
        let (width, height) = (self.width.try_into().ok()?, self.height.try_into().ok()?);
        RgbImage::from_raw(width, height, rgb)
    }
}

pub(crate) fn is_grey(image: &RgbImage) -> bool {
    image.pixels().all(|p| p[0] == p[1] && p[1] == p[2])
}

pub(crate) fn png(image: &RgbImage) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    fewest_channels(image)
        .write_with_encoder(png_encoder(&mut bytes))
        .map_err(|reason| cannot_encode("PNG", reason))?;
    Ok(bytes)
}

fn png_encoder(bytes: &mut Vec<u8>) -> PngEncoder<&mut Vec<u8>> {
    PngEncoder::new_with_quality(bytes, CompressionType::Default, FilterType::Adaptive)
}

pub(crate) fn jpeg(image: &RgbImage, quality: u8) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    fewest_channels(image)
        .write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality))
        .map_err(|reason| cannot_encode("JPEG", reason))?;
    Ok(bytes)
}

fn fewest_channels(image: &RgbImage) -> DynamicImage {
    let colour = DynamicImage::from(image.clone());
    if is_grey(image) {
        colour.into_luma8().into()
    } else {
        colour
    }
}

pub(crate) fn ragged_matrix() -> Error {
    Error::Drawing("a matrix does not have one value for each row and column".into())
}

pub(crate) fn nothing_to_draw() -> Error {
    Error::Drawing("there is nothing to draw".into())
}

pub(crate) fn cannot_encode(format: &str, reason: impl std::fmt::Display) -> Error {
    Error::Drawing(format!("cannot encode a {format} image: {reason}"))
}
