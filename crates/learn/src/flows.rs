//! Latent flows, which move a code as a transformation changes its image.

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};
use unbraid_data::sequences::{MAX_FRAMES, MAX_TRANSFORMATIONS};

use crate::samples::Samples;

/// Describes a model's flows. It is stored with the weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FlowSpec {
    /// The name of each flow's transformation, or numbered names if training saw no label.
    pub names: Vec<String>,
    /// `T`, the steps of a training sequence.
    pub steps: usize,
    /// Whether a classifier chooses the flow of an unlabelled sequence.
    pub is_inferred: bool,
}

impl FlowSpec {
    /// Whether its sizes are ones that training allows. A damaged file may hold others.
    pub fn is_supported(&self) -> bool {
        (1..=MAX_TRANSFORMATIONS).contains(&self.names.len())
            && (1..MAX_FRAMES).contains(&self.steps)
    }
}

/// How one step of a flow changes the volume around one code. `H` is the Hessian of the flow's
/// potential. The default is no change.
#[derive(Clone, Copy, Debug, Default)]
pub struct VolumeChange {
    /// `ln|det(I + H)|`
    pub log_det: f64,
    /// `Σ_j ln|1 + (H·1)_j|`, which the authors' code uses in place of `log_det`.
    pub log_row_sums: f64,
    /// Whether `I + H` is not positive definite, so that the step is not one to one.
    pub folds: bool,
}

/// The prior after some steps of a flow.
#[derive(Clone, Copy, Debug)]
pub struct Prior {
    /// The variance of each coordinate, whose mean is 0.
    pub variance: f64,
    /// The amount that the authors' code has subtracted from each coordinate's log-density by then.
    pub log_density_drop: f64,
}

/// Maps `z_{t−1}` to `z_t` for each flow `k`, with `t` from 1 and a code in each row.
pub trait Flows: Sync {
    /// `z_t − z_{t−1}`. Unlike the other methods, this is also defined for `t` beyond `T`.
    fn displacement(&self, k: usize, z: ArrayView2<f32>, t: usize) -> Array2<f32>;

    /// How that step changes the volume around each code.
    fn volume_change(&self, k: usize, z: ArrayView2<f32>, t: usize) -> Vec<VolumeChange>;

    /// The prior `p_t`.
    fn prior(&self, k: usize, t: usize) -> Prior;

    /// The likeliest flow for each sequence of `T + 1` frames, if there is a classifier.
    fn assign(&self, frames: &Samples) -> Option<Vec<usize>>;
}
