//! The trained flows, as evaluation and traversals use them.

use nalgebra::DMatrix;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::classifier;
use super::model::FlowFactorized;
use super::potential::Derivatives;
use super::weights::Objective;
use crate::engine::{Values, cpu, from_array, log_det_one_plus, to_array};
use crate::flows::{Flows, Prior, VolumeChange};
use crate::samples::Samples;

impl FlowFactorized {
    fn at<T>(&self, k: usize, z: ArrayView2<f32>, t: usize, read: impl Fn(Derivatives) -> T) -> T {
        let bounded = self.shape.objective == Objective::Reference;
        let network = (self.flows[k].potential).network(&[t], bounded, &cpu());
        read(network.at(from_array(z, &cpu()), 0..1).slope())
    }
}

impl Flows for FlowFactorized {
    fn displacement(&self, k: usize, z: ArrayView2<f32>, t: usize) -> Array2<f32> {
        self.at(k, z, t, |slope| to_array(slope.gradient()))
    }

    fn volume_change(&self, k: usize, z: ArrayView2<f32>, t: usize) -> Vec<VolumeChange> {
        let (d, hessians) = (
            z.ncols(),
            self.at(k, z, t, |slope| slope.hessian(self.autoencoder.isa)),
        );
        let log_dets = Values::of(&log_det_one_plus(self.autoencoder.isa, hessians.clone()));
        let stretch = |(h, &log_det): (&[f32], &f32)| {
            let jacobian = DMatrix::from_row_slice(d, d, h) + DMatrix::identity(d, d);
            let sums = jacobian.column_sum();
            VolumeChange {
                log_det: log_det.into(),
                log_row_sums: sums.iter().map(|sum| f64::from(sum.abs().ln())).sum(),
                folds: jacobian.cholesky().is_none(),
            }
        };
        let hessians = Values::of(&hessians);
        let pairs = hessians.par_chunks(d * d).zip(&log_dets[..]);
        pairs.map(stretch).collect()
    }

    /// Each objective learns one of the two fields. The other has its initial value from the
    /// authors' code.
    fn prior(&self, k: usize, t: usize) -> Prior {
        let learned = Values::of(&self.flows[k].spreading(self.shape, &cpu()));
        match self.shape.objective {
            Objective::Exact => Prior {
                variance: learned[t - 1].into(),
                log_density_drop: t as f64 * 2_f64.ln(),
            },
            Objective::Reference => Prior {
                variance: 1.0 + 2.0 * t as f64,
                log_density_drop: learned[..t].iter().sum::<f32>().into(),
            },
        }
    }

    fn assign(&self, frames: &Samples) -> Option<Vec<usize>> {
        let logits = self
            .classifier
            .as_ref()?
            .logits(&frames.tensor(&cpu()), &cpu());
        Some(classifier::likeliest(logits))
    }
}
