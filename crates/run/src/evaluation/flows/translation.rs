//! Flows for a model that learned none: every code takes the same step.

use ndarray::{Array2, ArrayView2, Axis, s};
use unbraid_data::sequences::{Sequence, Sequences};
use unbraid_learn::{Flows, Prior, Samples, VolumeChange};

use crate::Run;

/// For each transformation, the mean of `μ(x_t) − μ(x_{t−1})`, as `[T, latents]`.
pub(super) struct Translations(Vec<Array2<f32>>);

impl Translations {
    /// Estimates the displacements from some training sequences of each transformation.
    pub fn fit(run: &Run, data: &Sequences, examples: &[Vec<Sequence>]) -> Self {
        let (frames, latents) = (data.steps() + 1, run.latents());
        let steps = |sequences: &Vec<Sequence>| {
            let mut mean = Array2::<f32>::zeros((frames, latents));
            for batch in sequences.chunks(run.batch_size().div_ceil(frames)) {
                let codes = run.model.method.encode(&Samples::sequences(data, batch));
                for path in codes.mean.axis_chunks_iter(Axis(0), frames) {
                    mean.scaled_add((sequences.len() as f32).recip(), &path);
                }
            }
            &mean.slice(s![1.., ..]) - &mean.slice(s![..-1, ..])
        };
        Self(examples.iter().map(steps).collect())
    }
}

impl Flows for Translations {
    /// Beyond `T`, the last step is repeated.
    fn displacement(&self, k: usize, z: ArrayView2<f32>, t: usize) -> Array2<f32> {
        let steps = &self.0[k];
        Array2::<f32>::zeros(z.dim()) + steps.row(t.min(steps.nrows()) - 1)
    }

    fn volume_change(&self, _: usize, z: ArrayView2<f32>, _: usize) -> Vec<VolumeChange> {
        vec![VolumeChange::default(); z.nrows()]
    }

    /// Such a model expects every frame's code to be standard normal.
    fn prior(&self, _: usize, _: usize) -> Prior {
        Prior {
            variance: 1.0,
            log_density_drop: 0.0,
        }
    }

    fn assign(&self, _: &Samples) -> Option<Vec<usize>> {
        None
    }
}
