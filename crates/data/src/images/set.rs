//! A data set of converted images.

use crate::cache::Pixels;
use crate::factors::FactorTable;
use crate::{Dataset, FactorInfo, Form, ImageShape};

pub(crate) struct ImageSet {
    pub shape: ImageShape,
    pub pixels: Pixels,
    /// The path of each image, or empty if the images are not files.
    pub ids: Vec<String>,
    pub factors: FactorTable,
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
        let shape = self.shape.to_string().replace('×', "x");
        format!("{}x{shape}-{:016x}", self.len(), self.pixels.hash())
    }
}
