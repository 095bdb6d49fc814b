//! A figure's white background, and the drawing of tiles on it.

use image::{Rgb, RgbImage};

use crate::traversal::Extent;

/// The border around a figure.
pub(super) const MARGIN: u32 = 14;
/// Smaller tiles are enlarged until their longer side is at least this.
const LEAST_SIDE: u32 = 64;

pub(super) fn blank(width: u32, height: u32) -> RgbImage {
    RgbImage::from_pixel(width, height, Rgb([255; 3]))
}

/// Draws tiles of one size, enlarged by a whole factor so that their pixels stay square.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    zoom: u32,
    pub width: u32,
    pub height: u32,
}

impl Stamp {
    pub fn new(extent: Extent) -> Self {
        let zoom = LEAST_SIDE.div_ceil(extent.width.max(extent.height));
        Self {
            zoom,
            width: extent.width * zoom,
            height: extent.height * zoom,
        }
    }

    /// Puts the tile's top left corner at `at`. An inactive latent's tile is washed out.
    pub fn draw(&self, canvas: &mut RgbImage, tile: &RgbImage, at: (u32, u32), active: bool) {
        for y in 0..self.height {
            for x in 0..self.width {
                let Rgb(colour) = *tile.get_pixel(x / self.zoom, y / self.zoom);
                let colour = if active { colour } else { colour.map(wash) };
                canvas.put_pixel(at.0 + x, at.1 + y, Rgb(colour));
            }
        }
    }
}

/// Fades a channel towards light grey. It stops short of white, so that a white picture stays
/// visible on the background.
fn wash(value: u8) -> u8 {
    180 + value / 4
}
