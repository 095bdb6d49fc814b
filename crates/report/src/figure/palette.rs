//! One palette for all the frames of a GIF.

use image::RgbImage;
use quantette::deps::palette::Srgb;
use quantette::{ImageRef, PaletteBuf, PaletteSize, Pipeline, QuantizeMethod};

use crate::Error;
use crate::picture::is_grey;

/// The index that no colour takes: it leaves the previous frame's pixel in place.
pub(super) const TRANSPARENT: u8 = 255;
/// Reserved for the labels and the ground, which must not take on a tint.
const GREYS: u8 = 16;
/// About how many pixels the colours are fitted to.
const SAMPLES: usize = 400_000;

pub(super) struct Palette(PaletteBuf<Srgb<u8>>);

impl Palette {
    pub fn fit(frames: &[RgbImage]) -> Result<Self, Error> {
        let grey = |level| Srgb::new(level, level, level);
        let colours = if frames.iter().all(is_grey) {
            // One level has to go, and the one next to black is missed least.
            (0..=255).filter(|&level| level != 1).map(grey).collect()
        } else {
            let mut colours = Pipeline::new()
                .palette_size(PaletteSize::from_u8_clamped(TRANSPARENT - GREYS))
                .quantize_method(QuantizeMethod::kmeans())
                .input_slice(&sample(frames))
                .map_err(failed)?
                .output_srgb8_palette()
                .into_vec();
            colours.extend((0..GREYS).map(|i| grey(i * (255 / (GREYS - 1)))));
            colours
        };
        PaletteBuf::new(colours).map(Self).map_err(failed)
    }

    /// All 256 entries, with the unused ones black.
    pub fn table(&self) -> [[u8; 3]; 256] {
        std::array::from_fn(|i| self.0.as_slice().get(i).map_or([0; 3], |&c| c.into()))
    }

    /// Each pixel's nearest colour. Dithering would crawl between frames and compress badly.
    pub fn indices(&self, frame: &RgbImage) -> Result<Vec<u8>, Error> {
        let pixels: Vec<Srgb<u8>> = frame.pixels().map(|p| p.0.into()).collect();
        let image = ImageRef::new(frame.width(), frame.height(), &pixels).map_err(failed)?;
        let indexed = Pipeline::new()
            .quantize_method(self.0.clone())
            .ditherer(None)
            .dedup(true)
            .input_image(image)
            .output_srgb8_indexed_image();
        Ok(indexed.indices().to_vec())
    }
}

fn sample(frames: &[RgbImage]) -> Vec<Srgb<u8>> {
    let pixels: usize = frames.iter().map(|frame| frame.pixels().len()).sum();
    let stride = pixels / SAMPLES + 1;
    let mut sample = Vec::new();
    for (i, frame) in frames.iter().enumerate() {
        // A different start in each frame, lest the stride fall in step with the grid of tiles.
        let picked = frame.as_chunks::<3>().0.iter().skip(i % stride);
        sample.extend(picked.step_by(stride).map(|&rgb| Srgb::from(rgb)));
    }
    sample
}

fn failed(reason: impl ToString) -> Error {
    Error::encoding("GIF", reason)
}
