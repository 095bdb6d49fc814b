//! Turns a stored image into the served one: handles alpha, then the channels, then the size.

use std::borrow::Cow;

use rayon::prelude::*;
use unbraid_core::Result;
use unbraid_table::limits::zeroed;

use super::resize::{Resizer, kept_box};
use crate::cache::{Depth, Spool};
use crate::error::bad_setting;
use crate::limits::check_size;
use crate::{Alpha, AspectFit, Filter, ImageShape, OpenOptions, Preparation};

/// The bytes of served images that are collected before they are written.
const BATCH_BYTES: usize = 1 << 23;

/// Refuses to serve an extra band that the images lack.
pub(crate) fn check_band(place: &str, has_band: bool, options: &OpenOptions) -> Result<()> {
    match options.channels {
        Some(channels @ (2 | 4)) if !has_band => Err(bad_setting(
            format!("channels={channels}"),
            format!(
                "that takes an extra band such as alpha, and the images of '{place}' have none; \
                 give images that have it, or train with 1 or 3 channels"
            ),
        )),
        _ => Ok(()),
    }
}

/// Says what becomes of the extra band of images that are served in this `shape`.
pub(crate) fn band_note(alpha: Alpha, shape: ImageShape) -> &'static str {
    match alpha {
        _ if shape.has_band() => {
            "alpha or an extra band is kept as the last channel; \
             --set extra_band=white shows the images against white instead"
        }
        Alpha::White => "transparent parts are shown against white",
        Alpha::Grey => "transparent parts are shown against grey",
        Alpha::Channel => "alpha or an extra band is left out",
        Alpha::Auto => "transparent parts are shown against white, or grey where white hides them",
    }
}

/// Prepares channels-last images of one shape. With 2 or 4 channels, the last is an extra band.
pub(crate) struct Preparer {
    pub from: ImageShape,
    pub to: ImageShape,
    preparation: Preparation,
    resizer: Option<Resizer>,
}

impl Preparer {
    pub fn new(from: ImageShape, to: ImageShape, preparation: Preparation) -> Self {
        let resizes = (from.height, from.width) != (to.height, to.width);
        Self {
            from,
            to,
            preparation,
            resizer: resizes.then(|| Resizer::new(from, to, preparation.fit, preparation.filter)),
        }
    }

    /// For images that are all `stored` alike, to be served in the shape that the options give.
    pub fn serving(place: &str, stored: ImageShape, options: &OpenOptions) -> Result<Self> {
        let (height, width) = options.size.unwrap_or((stored.height, stored.width));
        check_size(place, height, width)?;
        check_band(place, stored.has_band(), options)?;
        let channels = options.channels.unwrap_or(match options.alpha {
            Alpha::White | Alpha::Grey => stored.colours(),
            Alpha::Auto | Alpha::Channel => stored.channels,
        });
        let served = ImageShape::new(height, width, channels);
        Ok(Self::new(stored, served, options.preparation()))
    }

    /// The aspect fit and the filter, if the images are resized.
    pub fn resizing(&self) -> Option<(AspectFit, Filter)> {
        let Preparation { fit, filter, .. } = self.preparation;
        self.resizer.as_ref().map(|_| (fit, filter))
    }

    /// Whether images that are only black and white stay so.
    pub fn keeps_binary(&self) -> bool {
        let mixes =
            self.from.colours() > self.to.colours() || self.preparation.alpha == Alpha::Grey;
        self.resizer.is_none() && !mixes
    }

    pub fn prepare<'a>(&self, levels: &'a [u8]) -> Cow<'a, [u8]> {
        let image = match self.from.channels == self.to.channels {
            true => Cow::Borrowed(levels),
            false => self.change_channels(levels).into(),
        };
        match &self.resizer {
            Some(resizer) => resizer.resize(&image).into(),
            None => image,
        }
    }

    fn change_channels(&self, levels: &[u8]) -> Vec<u8> {
        let (from, to) = (self.from, self.to);
        let keeps_band = to.has_band();
        let ground = match self.preparation.alpha {
            Alpha::White if !keeps_band => Some(255),
            Alpha::Grey if !keeps_band => Some(128),
            _ => None,
        };
        let mut image = Cow::Borrowed(levels);
        if from.has_band() {
            image = without_band(levels, from.channels, ground).into();
        }
        match (from.colours(), to.colours()) {
            (3, 1) => image = image.as_chunks().0.iter().map(luma).collect(),
            (1, 3) => image = image.iter().flat_map(|&level| [level; 3]).collect(),
            _ => {}
        }
        if !keeps_band {
            return image.into_owned();
        }
        // A picture that has no alpha is opaque.
        let pixels = levels.chunks_exact(from.channels);
        let band = pixels.map(|pixel| pixel.get(from.colours()).copied().unwrap_or(255));
        let pairs = image.chunks_exact(to.colours()).zip(band);
        (pairs.flat_map(|(colours, band)| colours.iter().copied().chain([band]))).collect()
    }

    /// Prepares whole images in parallel, and writes them in order.
    pub fn write_all(&self, images: &[u8], depth: Depth, spool: &mut Spool) -> Result<()> {
        if self.from == self.to && depth == Depth::Byte {
            return spool.write(images);
        }
        let (len, stride) = (self.from.values(), depth.stride(self.to.values()));
        for batch in images.chunks(BATCH_BYTES.div_ceil(stride).saturating_mul(len)) {
            let mut records = zeroed("the converted images", batch.len() / len * stride)?;
            let pairs = records.par_chunks_mut(stride).zip(batch.par_chunks(len));
            pairs.for_each(|(record, image)| depth.pack(&self.prepare(image), record));
            spool.write(&records)?;
        }
        Ok(())
    }

    /// What is done to the images, a line for each step.
    pub fn notes(&self) -> Vec<String> {
        let (from, to) = (self.from, self.to);
        let mut notes = Vec::new();
        if from.has_band() {
            notes.push(band_note(self.preparation.alpha, to).to_owned());
        }
        if from.colours() != to.colours() {
            let new = if to.colours() == 1 { "grey" } else { "colour" };
            notes.push(format!("the images are converted to {new}"));
        }
        if let Some((fit, filter)) = self.resizing() {
            let mut note = format!("resized from {from} to {to} {}", filter.description());
            let (height, width) = kept_box(from, to, fit);
            if (height, width) != (from.height, from.width) {
                note +=
                    &format!(", keeping the central {height}×{width}; --set fit=stretch keeps all");
            }
            notes.push(note);
        }
        notes
    }
}

impl Filter {
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Area => "by area averaging",
            Self::Lanczos => "with the Lanczos filter",
        }
    }
}

/// Drops the last channel. With a `ground`, that channel is alpha, and is composited onto it.
fn without_band(levels: &[u8], channels: usize, ground: Option<u8>) -> Vec<u8> {
    let mut colours = Vec::with_capacity(levels.len() / channels * (channels - 1));
    for pixel in levels.chunks_exact(channels) {
        let alpha = pixel[channels - 1];
        let shown = |&level: &u8| ground.map_or(level, |ground| over(ground, level, alpha));
        colours.extend(pixel[..channels - 1].iter().map(shown));
    }
    colours
}

/// Composites a `level` with this `alpha` onto the background level `ground`.
pub(crate) fn over(ground: u8, level: u8, alpha: u8) -> u8 {
    let [ground, level, alpha] = [ground, level, alpha].map(u32::from);
    ((level * alpha + ground * (255 - alpha) + 127) / 255) as u8
}

/// The Rec. 601 luma of a pixel, in Pillow's 16-bit fixed-point arithmetic.
pub(super) fn luma(pixel: &[u8; 3]) -> u8 {
    let [red, green, blue] = pixel.map(u32::from);
    ((19_595 * red + 38_470 * green + 7_471 * blue + 0x8000) >> 16) as u8
}
