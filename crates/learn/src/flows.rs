//! What moves codes as transformations move images, and what a model stores of that.

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};
use unbraid_data::sequences::{MAX_FRAMES, MAX_TRANSFORMATIONS};

use crate::samples::Samples;

/// The flows that a model has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FlowSpec {
    /// Their transformations, or numbered names if training saw no label.
    pub names: Vec<String>,
    /// `T`, the steps of a training sequence.
    pub steps: usize,
    /// Whether a classifier chooses the flow of an unlabelled sequence.
    pub is_inferred: bool,
}

impl FlowSpec {
    /// Whether training can have made it.
    pub fn is_supported(&self) -> bool {
        (1..=MAX_TRANSFORMATIONS).contains(&self.names.len())
            && (1..MAX_FRAMES).contains(&self.steps)
    }
}

/// How one step changes the volume about one code. The default changes nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct VolumeChange {
    /// `ln|det(I + H)|`
    pub log_det: f64,
    /// `Σ_j ln|1 + (H·1)_j|`, which the authors' code takes for it.
    pub log_row_sums: f64,
    /// Whether `I + H` is not positive definite, so that the step is not one to one.
    pub folds: bool,
}

/// The prior after some steps.
#[derive(Clone, Copy, Debug)]
pub struct Prior {
    /// Of each coordinate, about 0.
    pub variance: f64,
    /// What the authors' code has taken from each coordinate's log-density by then.
    pub log_density_drop: f64,
}

/// Maps `z_{t−1}` to `z_t` for each flow `k`, with `t` from 1 and a code in each row.
pub trait Flows: Sync {
    /// `z_t − z_{t−1}`. This alone is defined beyond `T`.
    fn displacement(&self, k: usize, z: ArrayView2<f32>, t: usize) -> Array2<f32>;

    /// What that does to the density at each code.
    fn volume_change(&self, k: usize, z: ArrayView2<f32>, t: usize) -> Vec<VolumeChange>;

    /// `p_t`
    fn prior(&self, k: usize, t: usize) -> Prior;

    /// The likeliest flow for each sequence of `T + 1` frames, if there is a classifier.
    fn assign(&self, frames: &Samples) -> Option<Vec<usize>>;
}
