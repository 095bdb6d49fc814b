//! Tasks in which a sensitive attribute correlates with the label in training, but not in the test.

mod digits;
mod sprites;
mod synthetic;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::ImageShape;
use crate::dataset::stream;

pub use digits::{coloured, drawn_digits};
pub use sprites::sprites;
pub use synthetic::synthetic;

/// How a task is sampled. Arrays of two hold the training split and then the test split.
#[derive(Clone, Copy, Debug)]
pub struct Bias {
    /// `P(attribute = label)` in training. In the test, all four combinations are equally common.
    pub agreement: f64,
    /// The share of the samples that show the other class than their label.
    pub label_noise: f64,
    /// The rows of each split.
    pub rows: [usize; 2],
    /// The seed of every random choice.
    pub seed: u64,
}

/// A label and an attribute of two values each, and the samples of both splits.
pub struct Task {
    /// For the label and then the attribute: its name, and the names of its two values.
    pub columns: [(&'static str, [&'static str; 2]); 2],
    /// For each split, each row's label and attribute.
    pub labels: [Vec<[usize; 2]>; 2],
    /// The samples of each split.
    pub samples: [Samples; 2],
}

/// The samples of one split, stored row after row.
pub enum Samples {
    /// Channels-last pixels.
    Images(ImageShape, Vec<u8>),
    /// The number of dimensions, and the values.
    Embeddings(usize, Vec<f32>),
}

/// The class and group that one sample must show, and its own random stream.
struct SampleSpec {
    split: usize,
    class: usize,
    group: usize,
    rng: ChaCha8Rng,
}

impl Bias {
    /// The random stream for choices that both splits share.
    fn shared_stream(&self) -> ChaCha8Rng {
        stream(self.seed, u64::MAX)
    }

    fn task<T>(
        &self,
        columns: [(&'static str, [&'static str; 2]); 2],
        mut sample: impl FnMut(SampleSpec) -> Vec<T>,
        gather: impl Fn(Vec<T>) -> Samples,
    ) -> Task {
        let mut labels = [Vec::new(), Vec::new()];
        let samples = [0, 1].map(|split| {
            let mut values = Vec::new();
            for row in 0..self.rows[split] {
                let mut rng = stream(self.seed, 2 * row as u64 + split as u64);
                let y = usize::from(rng.random_bool(0.5));
                let s = y ^ usize::from(!rng.random_bool(self.agreement));
                let [y, s] = [[y, s], [row % 2, row / 2 % 2]][split];
                labels[split].push([y, s]);
                values.extend(sample(SampleSpec {
                    split,
                    class: y ^ usize::from(rng.random_bool(self.label_noise)),
                    group: s,
                    rng,
                }));
            }
            gather(values)
        });
        Task {
            columns,
            labels,
            samples,
        }
    }
}

fn byte(level: f32) -> u8 {
    (255.0 * level + 0.5) as u8
}
