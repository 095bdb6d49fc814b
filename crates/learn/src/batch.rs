//! Batches of images.

use burn::prelude::*;
use ndarray::ArrayView2;
use rayon::prelude::*;
use unbraid_data::Dataset;
use unbraid_kernels::Buffer;

use crate::ops::lend;

/// Channels-last images with pixels in [0, 1], one after another.
#[derive(Clone)]
pub struct Images {
    pixels: bytes::Bytes,
    count: usize,
}

impl Images {
    /// Reads or renders `rows` of `data`. There must be at least one.
    pub fn gather(data: &dyn Dataset, rows: &[usize]) -> Self {
        let size = data.shape().values();
        let mut pixels = Buffer::scratch(rows.len() * size);
        pixels
            .par_chunks_mut(size)
            .zip(rows)
            .for_each(|(image, &row)| data.write_image(row, image));
        Self {
            pixels: bytes::Bytes::from_owner(pixels),
            count: rows.len(),
        }
    }

    /// The images in the rows of `pixels`. There must be at least one.
    pub fn from_rows(rows: ArrayView2<f32>) -> Self {
        let mut pixels = Buffer::scratch(rows.len());
        pixels
            .iter_mut()
            .zip(rows)
            .for_each(|(to, &from)| *to = from);
        Self {
            pixels: bytes::Bytes::from_owner(pixels),
            count: rows.nrows(),
        }
    }

    /// The pixels of all the images.
    pub fn pixels(&self) -> &[f32] {
        bytemuck::cast_slice(&self.pixels)
    }

    /// One image in each row.
    pub(crate) fn tensor(&self, device: &Device) -> Tensor<2> {
        let shape = [self.count, self.pixels().len() / self.count];
        Tensor::from_data(lend(self.pixels.clone(), shape), device)
    }
}
