//! One palette for all the frames of a GIF.

use image::RgbImage;
use quantette::color_map::{IndexedColorMap, NearestNeighborColorMap};
use quantette::deps::palette::Srgb;
use quantette::kmeans::{Kmeans, KmeansOptions};
use quantette::wu::{BinnerU8x3, WuU8x3};
use quantette::{PaletteBuf, PaletteSize};
use unbraid_core::Error;

use crate::picture::is_grey;

/// The transparent index, which leaves the previous frame's pixel in place.
pub(super) const TRANSPARENT: u8 = 255;
/// The number of greys reserved for the labels and the background, which must not be tinted.
const GREYS: u8 = 16;
/// About how many pixels the colours are fitted to.
const SAMPLES: usize = 400_000;

pub(super) struct Palette {
    colours: NearestNeighborColorMap<Srgb<u8>, u8, 3>,
    /// For each 24-bit colour, its index plus one, or zero until it is first looked up.
    known: Vec<u8>,
}

impl Palette {
    pub fn fit(frames: &[RgbImage]) -> Result<Self, Error> {
        let grey = |level| Srgb::new(level, level, level);
        let colours = if frames.iter().all(is_grey) {
            // The transparent index displaces one grey level, and the one next to black is missed
            // least.
            (0..=255).filter(|&level| level != 1).map(grey).collect()
        } else {
            let mut colours = cluster(&sample(frames), TRANSPARENT - GREYS)?;
            colours.extend((0..GREYS).map(|i| grey(i * (255 / (GREYS - 1)))));
            colours
        };
        Ok(Self {
            colours: NearestNeighborColorMap::new(PaletteBuf::new(colours).map_err(failed)?),
            known: vec![0; 1 << 24],
        })
    }

    /// All 256 entries, with the unused ones black.
    pub fn table(&self) -> [[u8; 3]; 256] {
        let colours = self.colours.palette().as_slice();
        std::array::from_fn(|i| colours.get(i).map_or([0; 3], |&colour| colour.into()))
    }

    /// Each pixel's nearest colour. Dithering would crawl between frames and compress badly.
    pub fn indices(&mut self, frame: &RgbImage) -> Vec<u8> {
        let nearest = |&[r, g, b]: &[u8; 3]| {
            let known = &mut self.known[u32::from_be_bytes([0, r, g, b]) as usize];
            if *known == 0 {
                *known = self.colours.palette_index(&Srgb::new(r, g, b)) + 1;
            }
            *known - 1
        };
        frame.as_chunks::<3>().0.iter().map(nearest).collect()
    }
}

fn sample(frames: &[RgbImage]) -> Vec<Srgb<u8>> {
    let pixels: usize = frames.iter().map(|frame| frame.pixels().len()).sum();
    let stride = pixels / SAMPLES + 1;
    let mut sample = Vec::new();
    for (i, frame) in frames.iter().enumerate() {
        // Each frame starts at another offset, so that the stride cannot align with the grid of
        // tiles.
        let picked = frame.as_chunks::<3>().0.iter().skip(i % stride);
        sample.extend(picked.step_by(stride).map(|&rgb| Srgb::from(rgb)));
    }
    sample
}

/// Wu's method refined by k-means. Its bins are finer than quantette's default, which would merge
/// close shades while palette entries go unused.
fn cluster(pixels: &[Srgb<u8>], count: u8) -> Result<Vec<Srgb<u8>>, Error> {
    let wu = WuU8x3::run_slice(pixels, BinnerU8x3::<32, 32, 32>::new()).map_err(failed)?;
    let start = wu.palette(PaletteSize::from_u8_clamped(count));
    let refined = Kmeans::run_slice(pixels, start, KmeansOptions::new()).map_err(failed)?;
    Ok(refined.into_palette().into_vec())
}

fn failed(reason: impl std::fmt::Display) -> Error {
    crate::picture::cannot_encode("GIF", reason)
}
