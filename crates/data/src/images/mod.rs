//! Image sets held in memory.

mod layout;
mod load;
mod pixels;
mod range;
mod resize;

pub(crate) use layout::Layout;
pub(crate) use load::load_pixels;
pub(crate) use resize::AreaWeights;

use crate::factors::FactorTable;
use crate::{Dataset, Factor, ImageShape};
use pixels::Pixels;

/// Loaded images, one record of `pixels` each, and their factors.
pub(crate) struct ImageSet {
    pub shape: ImageShape,
    pub pixels: Pixels,
    pub factors: FactorTable,
}

impl Dataset for ImageSet {
    fn len(&self) -> usize {
        self.pixels.len()
    }

    fn shape(&self) -> ImageShape {
        self.shape
    }

    fn write_image(&self, row: usize, out: &mut [f32]) {
        assert_eq!(out.len(), self.shape.values(), "buffer for {}", self.shape);
        self.pixels.write(row, out);
    }

    fn factors(&self) -> &[Factor] {
        self.factors.factors()
    }

    fn factor_value(&self, row: usize, factor: usize) -> f64 {
        self.factors.value(row, factor)
    }

    fn fingerprint(&self) -> String {
        let ImageShape {
            height,
            width,
            channels,
        } = self.shape;
        let (count, hash) = (self.len(), self.pixels.hash());
        format!("{count}x{height}x{width}x{channels}-{hash:016x}")
    }
}
