//! Image sets whose pixels have been converted to bits or bytes.

mod array;
mod convention;
mod extremes;
mod layout;
mod load;
mod member;
mod noise;
mod pixels;
mod prepare;
mod range;
mod recolour;
mod resize;
mod robust;

use serde::{Deserialize, Serialize};

pub(crate) use array::open_array;
pub(crate) use convention::{Peak, SampleType};
pub(crate) use extremes::{Bounds, Extremes, Scan};
pub(crate) use layout::Gather;
pub(crate) use noise::Noisy;
pub(crate) use pixels::Depth;
pub(crate) use prepare::{Preparer, band_note, check_band, over, served_shape};
pub(crate) use range::{BYTE, Scale, UNIT, clipped_note, dark_note, fitting_range, range_notes};
pub(crate) use recolour::{Recolour, reddened, with_channels};
pub(crate) use resize::AreaWeights;
pub(crate) use robust::choose_ranges;

use crate::cache::Bytes;
use crate::factors::{FactorTable, Known};
use crate::publishers::Publisher;
use crate::{Dataset, FactorInfo, Form, ImageShape, Preparation, Skipped};
use pixels::Pixels;
use unbraid_table::Factor;

/// All that a conversion gives beside its pixels, so that the cache can give the same.
#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub shape: ImageShape,
    pub depth: Depth,
    /// The record of each row, or empty if they were written in order.
    pub order: Vec<usize>,
    /// The path of each row, or empty if rows are not files.
    pub ids: Vec<String>,
    pub factors: Vec<Known>,
    pub notes: Vec<String>,
    pub skipped: Vec<Skipped>,
    pub preparation: Preparation,
    /// The share of the stored values that lay outside their range.
    pub clipped: f64,
    pub publisher: Option<Publisher>,
}

impl Manifest {
    pub fn new(shape: ImageShape, preparation: Preparation) -> Self {
        Self {
            shape,
            depth: Depth::Byte,
            order: Vec::new(),
            ids: Vec::new(),
            factors: Vec::new(),
            notes: Vec::new(),
            skipped: Vec::new(),
            preparation,
            clipped: 0.0,
            publisher: None,
        }
    }
}

pub(crate) struct Converted {
    pub manifest: Manifest,
    pub pixels: Pixels,
}

impl Converted {
    /// The pixels are the first `len` of `bytes`, and are hashed unless their `hash` is known.
    pub fn new(manifest: Manifest, bytes: Bytes, len: usize, hash: Option<u64>) -> Self {
        let pixels = Pixels::new(&manifest, bytes, len, hash);
        Self { manifest, pixels }
    }
}

/// Converted images and their factors.
pub(crate) struct ImageSet {
    shape: ImageShape,
    pixels: Pixels,
    ids: Vec<String>,
    factors: FactorTable,
}

impl ImageSet {
    pub fn new(shape: ImageShape, pixels: Pixels, ids: Vec<String>, factors: Vec<Factor>) -> Self {
        Self {
            shape,
            pixels,
            ids,
            factors: FactorTable::new(factors),
        }
    }
}

impl Dataset for ImageSet {
    fn len(&self) -> usize {
        self.pixels.len()
    }

    fn form(&self) -> Form {
        Form::Image(self.shape)
    }

    fn write_sample(&self, row: usize, out: &mut [f32]) {
        assert_eq!(out.len(), self.shape.values(), "buffer for {}", self.shape);
        self.pixels.write(row, out);
    }

    fn ids(&self) -> Option<&[String]> {
        (!self.ids.is_empty()).then_some(&self.ids)
    }

    fn prefetch(&self, rows: &[usize]) {
        rows.iter().for_each(|&row| self.pixels.prefetch(row));
    }

    fn factors(&self) -> &[FactorInfo] {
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
