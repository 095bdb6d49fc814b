//! The trained flows, for whoever measures or draws them.

use nalgebra::DMatrix;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::potential::Slope;
use super::transport::Objective;
use super::{FlowFactorized, classifier};
use crate::flows::{Flows, Prior, VolumeChange};
use crate::ops::{Values, cpu, from_array, log_det_one_plus, to_array};
use crate::samples::Samples;

impl FlowFactorized {
    fn at<T>(&self, k: usize, z: ArrayView2<f32>, t: usize, read: impl Fn(Slope) -> T) -> T {
        let bounded = self.design.objective == Objective::Reference;
        let network = (self.networks.transports[k].potential).network(&[t], bounded, &cpu());
        read(network.at(from_array(z, &cpu()), 0..1).slope())
    }
}

impl Flows for FlowFactorized {
    fn displacement(&self, k: usize, z: ArrayView2<f32>, t: usize) -> Array2<f32> {
        self.at(k, z, t, |slope| to_array(slope.gradient()))
    }

    fn volume_change(&self, k: usize, z: ArrayView2<f32>, t: usize) -> Vec<VolumeChange> {
        let (d, hessians) = (z.ncols(), self.at(k, z, t, |slope| slope.hessian(self.isa)));
        let log_dets = Values::of(&log_det_one_plus(self.isa, hessians.clone()));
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

    /// What an objective does not learn is as the authors' code starts it.
    fn prior(&self, k: usize, t: usize) -> Prior {
        let learned = Values::of(&self.networks.transports[k].spreading(self.design, &cpu()));
        match self.design.objective {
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
            .networks
            .classifier
            .as_ref()?
            .logits(&frames.tensor(&cpu()), &cpu());
        Some(classifier::likeliest(logits))
    }
}
