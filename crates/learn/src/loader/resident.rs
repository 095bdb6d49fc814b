//! A whole data set in a GPU's memory, so that a step sends only the indices of its rows.

use burn::prelude::*;
use rayon::prelude::*;
use unbraid_data::Dataset;

use crate::engine::indices;
use crate::samples::Samples;

/// Shaders read whole words, so smaller values share one.
const WORD: usize = 32;

pub(super) enum Resident {
    Floats(Tensor<2>),
    /// Each of a sample's `size` values is stored as an integer `k` of so many `bits`, and stands
    /// for `k / (2^bits − 1)`.
    Packed {
        words: Tensor<2, Int>,
        bits: usize,
        size: usize,
    },
}

impl Resident {
    /// Copies `data` to `device` in the smallest lossless form, if that takes at most `limit`
    /// bytes.
    pub fn new(data: &dyn Dataset, limit: u64, device: &Device) -> Option<Self> {
        let (rows, size) = (data.len(), data.form().values());
        let width = |bits: usize| (size * bits).div_ceil(WORD);
        let fits = |&bits: &usize| 4 * rows as u64 * width(bits) as u64 <= limit;
        // It is allocated as persistent memory. In burn's working pool, so large an array would set
        // the size of every page.
        let packed = |bits: usize| {
            let words = TensorData::new(pack(data, bits, width(bits))?, [rows, width(bits)]);
            let words = device
                .memory_persistent_allocations(words, |words| Tensor::from_data(words, device));
            Some(Self::Packed { words, bits, size })
        };
        let floats = || {
            let all = Samples::gather(data, &Vec::from_iter(0..rows));
            Self::Floats(device.memory_persistent_allocations(all, |all| all.tensor(device)))
        };
        let smaller = [1, 8].into_iter().filter(fits).find_map(packed);
        smaller.or_else(|| fits(&WORD).then(floats))
    }

    pub fn gather(&self, rows: &[usize]) -> Tensor<2> {
        let chosen = |device| indices(rows.iter().copied(), [rows.len()], &device);
        match self {
            Self::Floats(all) => all.clone().select(0, chosen(all.device())),
            &Self::Packed {
                ref words,
                bits,
                size,
            } => {
                let (device, most) = (words.device(), (1 << bits) - 1);
                let shape = [rows.len(), words.dims()[1], WORD / bits];
                let shifts = indices((0..WORD).step_by(bits), [1, 1, shape[2]], &device);
                let words = words
                    .clone()
                    .select(0, chosen(device))
                    .unsqueeze_dim::<3>(2);
                let shifted = words
                    .expand(shape)
                    .bitwise_right_shift(shifts.expand(shape));
                let values = shifted.bitwise_and_scalar(most).float() / most;
                values.flatten::<2>(1, 2).narrow(1, 0, size)
            }
        }
    }
}

/// Packs each sample into `width` words. Returns `None` if some value needs more than these `bits`.
fn pack(data: &dyn Dataset, bits: usize, width: usize) -> Option<Vec<i32>> {
    let most = ((1 << bits) - 1) as f32;
    let mut words = vec![0; data.len() * width];
    let pack_row = |sample: &mut Vec<f32>, (row, words): (usize, &mut [i32])| {
        data.write_sample(row, sample);
        for (word, values) in words.iter_mut().zip(sample.chunks(WORD / bits)) {
            for (at, &value) in values.iter().enumerate() {
                let level = (value * most + 0.5).min(most) as u8;
                ((f32::from(level) / most - value).abs() <= f32::EPSILON).then_some(())?;
                *word |= i32::from(level) << (at * bits);
            }
        }
        Some(())
    };
    let rows = words.par_chunks_mut(width).enumerate();
    rows.try_for_each_init(|| vec![0.0; data.form().values()], pack_row)?;
    Some(words)
}

#[cfg(test)]
mod tests {
    use unbraid_data::{FactorInfo, Form, ImageShape};

    use super::*;
    use crate::engine::{cpu, to_array};

    /// Ten images of 35 pixels, with so many steps from black to white.
    struct Levels(usize);

    impl Dataset for Levels {
        fn len(&self) -> usize {
            10
        }

        fn form(&self) -> Form {
            Form::Image(ImageShape {
                height: 5,
                width: 7,
                channels: 1,
            })
        }

        fn write_sample(&self, row: usize, out: &mut [f32]) {
            for (at, value) in out.iter_mut().enumerate() {
                *value = ((row + 37 * at * at) % (self.0 + 1)) as f32 / self.0 as f32;
            }
        }

        fn factors(&self) -> &[FactorInfo] {
            &[]
        }

        fn factor_value(&self, _: usize, _: usize) -> f64 {
            f64::NAN
        }

        fn fingerprint(&self) -> String {
            String::new()
        }
    }

    #[test]
    fn samples_take_the_least_room_that_keeps_them_exact() {
        for (data, bytes) in [(Levels(1), 80), (Levels(255), 360), (Levels(1000), 1400)] {
            assert!(Resident::new(&data, bytes - 1, &cpu()).is_none());
            let (resident, rows) = (Resident::new(&data, bytes, &cpu()).unwrap(), [9, 0, 4, 9]);
            let error = to_array(resident.gather(&rows)) - Samples::gather(&data, &rows).view();
            assert!(error.iter().all(|error| error.abs() < 1e-7));
        }
    }
}
