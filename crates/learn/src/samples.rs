//! Batches of samples, and their codes.

use burn::prelude::*;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use unbraid_data::Dataset;
use unbraid_data::sequences::{Sequence, Sequences};
use unbraid_kernels::Buffer;

use crate::engine::{Inputs, lend};

/// Samples as a [`Dataset`] writes them, one after another. There is at least one.
#[derive(Clone)]
pub struct Samples {
    values: bytes::Bytes,
    count: usize,
}

impl Samples {
    /// Reads or renders `rows` of `data`.
    pub fn gather(data: &dyn Dataset, rows: &[usize]) -> Self {
        Self::fill(rows.len(), data.form().values(), |at, sample| {
            data.write_sample(rows[at], sample);
        })
    }

    /// Like [`Self::gather`], for training: `draw` seeds any colours or noise that vary at every
    /// sampling.
    pub(crate) fn draw(data: &dyn Dataset, rows: &[usize], draw: u64) -> Self {
        Self::fill(rows.len(), data.form().values(), |at, sample| {
            data.write_drawn(rows[at], draw.wrapping_add(at as u64), sample);
        })
    }

    /// All the frames of one sequence after another.
    pub fn sequences(data: &Sequences, sequences: &[Sequence]) -> Self {
        let frames = data.steps() + 1;
        Self::fill(sequences.len() * frames, data.form().values(), |at, out| {
            data.write_frame(sequences[at / frames], at % frames, out);
        })
    }

    /// A sample from each row.
    pub fn from_rows(rows: ArrayView2<f32>) -> Self {
        Self::fill(rows.nrows(), rows.ncols(), |at, sample| {
            let pairs = sample.iter_mut().zip(rows.row(at));
            pairs.for_each(|(to, &from)| *to = from);
        })
    }

    /// `count` samples of `size` values, where `write` fills in the sample of each index.
    pub fn fill(count: usize, size: usize, write: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        // Short rows are quicker to write than to hand to another thread.
        const SHARE: usize = 8192;
        let mut values = Buffer::scratch(count * size);
        let samples = values
            .par_chunks_mut(size)
            .with_min_len(SHARE.div_ceil(size));
        samples
            .enumerate()
            .for_each(|(at, sample)| write(at, sample));
        Self {
            values: bytes::Bytes::from_owner(values),
            count,
        }
    }

    /// The values of all the samples.
    pub fn values(&self) -> &[f32] {
        bytemuck::cast_slice(&self.values)
    }

    /// One sample in each row.
    pub fn view(&self) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape(self.shape(), self.values()).expect("samples of one size")
    }

    pub(crate) fn tensor(&self, device: &Device) -> Tensor<2> {
        Tensor::from_data(lend(self.values.clone(), self.shape()), device)
    }

    /// Adds them to a step's inputs.
    pub(crate) fn add_to(self, name: &'static str, inputs: &mut Inputs) {
        inputs.bytes(name, self.shape(), self.values);
    }

    fn shape(&self) -> [usize; 2] {
        [self.count, self.values().len() / self.count]
    }
}

/// The posterior of each of some samples, `[samples, latents]`.
pub struct Codes {
    /// The means, which are the representation.
    pub mean: Array2<f32>,
    /// The logarithms of the variances. `None` for codes that are not sampled.
    pub log_variance: Option<Array2<f32>>,
}
