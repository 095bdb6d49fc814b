//! Copies a whole data set to a GPU, so that a step sends only the indices of its rows.

use rayon::prelude::*;
use unbraid_data::Dataset;
use unbraid_gpu::{Buffer, Failure, Samples};

use super::card::Gpu;

/// The words that are prepared and sent at once.
const BLOCK: usize = 1 << 24;

/// A data set in a GPU's memory.
pub(super) struct Resident {
    pub samples: Samples,
    /// The number of values in a sample.
    pub size: usize,
}

impl Resident {
    /// Copies `data` in the smallest form that keeps it exact, if that leaves `reserve` bytes free.
    pub fn new(gpu: &Gpu, data: &dyn Dataset, reserve: f64) -> Result<Option<Self>, Failure> {
        let size = data.form().values();
        for bits in [1, 8, 32] {
            let bytes = 4.0 * data.len() as f64 * Samples::words(size, bits) as f64;
            // The first rows usually show that so few bits will not do.
            if pack(data, 0..data.len().min(Buffer::ALIGNMENT), bits).is_none() {
                continue;
            }
            if u32::try_from(data.len()).is_err() || !gpu.has_room(bytes + reserve) {
                break;
            }
            if let Some(samples) = copy(gpu, data, bits)? {
                return Ok(Some(Self { samples, size }));
            }
            gpu.release(());
        }
        Ok(None)
    }
}

/// `None` if some value needs more than these `bits`, or the card cannot address so many rows.
fn copy(gpu: &Gpu, data: &dyn Dataset, bits: usize) -> Result<Option<Samples>, Failure> {
    let size = data.form().values();
    let Some(samples) = gpu.guard(|| Ok(Samples::new(&gpu.card, data.len(), size, bits)))? else {
        return Ok(None);
    };
    let rows = BLOCK
        .div_ceil(Samples::words(size, bits))
        .next_multiple_of(Buffer::ALIGNMENT);
    for first in (0..data.len()).step_by(rows) {
        let Some(words) = pack(data, first..data.len().min(first + rows), bits) else {
            return Ok(None);
        };
        gpu.guard(|| samples.write(first, &words))?;
    }
    Ok(Some(samples))
}

/// The words of some `rows`. `None` if some value needs more than these `bits`.
fn pack(data: &dyn Dataset, rows: std::ops::Range<usize>, bits: usize) -> Option<Vec<u32>> {
    let size = data.form().values();
    let (width, most) = (Samples::words(size, bits), ((1_u64 << bits) - 1) as f32);
    let encode = |value: f32| match bits {
        32 => Some(value.to_bits()),
        _ => Some((value * most + 0.5).min(most) as u32)
            .filter(|&level| level as f32 / most == value),
    };
    let mut words = vec![0; rows.len() * width];
    let pack_row = |sample: &mut Vec<f32>, (row, words): (usize, &mut [u32])| {
        data.write_sample(row, sample);
        for (word, values) in words.iter_mut().zip(sample.chunks(32 / bits)) {
            for (at, &value) in values.iter().enumerate() {
                *word |= encode(value)? << (at * bits);
            }
        }
        Some(())
    };
    let each = rows.into_par_iter().zip(words.par_chunks_mut(width));
    each.try_for_each_init(|| vec![0.0; size], pack_row)?;
    Some(words)
}

#[cfg(test)]
mod tests {
    use unbraid_data::OpenOptions;

    use super::*;

    #[test]
    fn the_look_alikes_fit_in_few_bits() {
        let fewest = |name| {
            let data = unbraid_data::open(name, &OpenOptions::default())
                .unwrap()
                .dataset;
            [1, 8, 32]
                .into_iter()
                .find(|&bits| pack(&*data, 40_000..40_200, bits).is_some())
        };
        assert_eq!(
            ["dsprites-lookalike", "shapes3d-lookalike"].map(fewest),
            [Some(1), Some(8)]
        );
    }
}
