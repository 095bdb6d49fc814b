//! From an image as stored to the image served: alpha, then channels, then size.

use std::borrow::Cow;

use rayon::prelude::*;

use super::Depth;
use super::resize::{Resizer, kept_box};
use crate::cache::Spool;
use crate::limits::{check_size, zeroed};
use crate::{Error, Filter, Fit, ImageShape, OpenOptions, Preparation};

pub(crate) const WHITE_BACKGROUND: &str = "transparent parts are shown against white";
/// Bytes of served images that are held before they are written.
const BATCH_BYTES: usize = 1 << 23;

/// The shape to serve for images that are all `stored` alike, with 1 to 4 channels.
pub(crate) fn served_shape(
    place: &str,
    stored: ImageShape,
    options: &OpenOptions,
) -> Result<ImageShape, Error> {
    let (height, width) = options.size.unwrap_or((stored.height, stored.width));
    check_size(place, height, width)?;
    Ok(ImageShape {
        height,
        width,
        channels: options.channels.unwrap_or(opaque_channels(stored)),
    })
}

fn opaque_channels(shape: ImageShape) -> usize {
    if shape.channels < 3 { 1 } else { 3 }
}

/// Prepares channels-last images of one shape. With 2 or 4 channels, the last is alpha.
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

    /// The fit and filter, if they play a part.
    pub fn resizing(&self) -> Option<(Fit, Filter)> {
        let Preparation { fit, filter, .. } = self.preparation;
        self.resizer.as_ref().map(|_| (fit, filter))
    }

    /// Whether black and white images get no greys.
    pub fn keeps_binary(&self) -> bool {
        self.resizer.is_none() && opaque_channels(self.from) <= self.to.channels
    }

    pub fn prepare<'a>(&self, levels: &'a [u8]) -> Cow<'a, [u8]> {
        let mut image = Cow::Borrowed(levels);
        if self.from.channels.is_multiple_of(2) {
            image = over_white(levels, self.from.channels).into();
        }
        match (opaque_channels(self.from), self.to.channels) {
            (3, 1) => image = image.as_chunks().0.iter().map(luma).collect(),
            (1, 3) => image = image.iter().flat_map(|&level| [level; 3]).collect(),
            _ => {}
        }
        match &self.resizer {
            Some(resizer) => resizer.resize(&image).into(),
            None => image,
        }
    }

    /// Prepares whole images in parallel, and writes them in order.
    pub fn write_all(&self, images: &[u8], depth: Depth, spool: &mut Spool) -> Result<(), Error> {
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
        if from.channels.is_multiple_of(2) {
            notes.push(format!(
                "the last channel is read as alpha: {WHITE_BACKGROUND}"
            ));
        }
        if opaque_channels(from) != to.channels {
            let new = if to.channels == 1 { "grey" } else { "colour" };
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

fn over_white(levels: &[u8], channels: usize) -> Vec<u8> {
    let mut opaque = Vec::with_capacity(levels.len() / channels * (channels - 1));
    for pixel in levels.chunks_exact(channels) {
        let alpha = u32::from(pixel[channels - 1]);
        let blend =
            |&level: &u8| ((u32::from(level) * alpha + 255 * (255 - alpha) + 127) / 255) as u8;
        opaque.extend(pixel[..channels - 1].iter().map(blend));
    }
    opaque
}

/// Rec. 601 in 16 bits, as Pillow has it.
pub(super) fn luma(pixel: &[u8; 3]) -> u8 {
    let [red, green, blue] = pixel.map(u32::from);
    ((19_595 * red + 38_470 * green + 7_471 * blue + 0x8000) >> 16) as u8
}
