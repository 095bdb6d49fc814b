//! A batch's estimates of the aggregate posterior's log-density, with their gradients.
//!
//! The estimates need every sample's density under every posterior. The densities of one sample fit
//! in the first-level cache, so the full table and its gradient are never stored.

use std::array::from_fn;
use std::f32::consts::TAU;
use std::ops::Range;

use ndarray::{Array2, ArrayView1, ArrayView2, s};
use rayon::prelude::*;

use crate::isa::Isa;
use crate::math::exp_negative;

const LANES: usize = 16;

/// One value for each posterior of a fixed-size group.
type Lanes = [f32; LANES];

/// A mean log-density over the batch.
pub struct LogDensity {
    /// The mean log-density, in nats.
    pub value: f64,
    /// Its gradient at the samples, the means and the log variances, side by side.
    pub gradient: Array2<f32>,
}

/// With `ℓ[d, i, j] = ln N(z_id; μ_jd, e^v_jd)`, the means over `i` of `ln Σ_j W_ij Π_d e^ℓ` and of
/// `Σ_d ln Σ_j W_ij e^ℓ`: the joint density, and the product of its marginals.
///
/// A row of `codes` holds `z`, `μ` and `v` side by side.
pub fn aggregate(
    isa: Isa,
    codes: ArrayView2<f32>,
    log_weights: ArrayView2<f32>,
) -> [LogDensity; 2] {
    let (batch, latents) = (codes.nrows(), codes.ncols() / 3);
    assert_eq!(
        (log_weights.dim(), codes.ncols()),
        ((batch, batch), 3 * latents)
    );
    let part = |first: usize, f: fn(f32) -> f32| {
        let columns = (first..first + latents).map(|d| in_lanes(codes.column(d), 0.0));
        Vec::from_iter(columns.flatten().map(|lanes| lanes.map(f)))
    };
    let posteriors = Posteriors {
        codes: codes.view(),
        log_weights: log_weights.view(),
        mean: part(latents, |mean| mean),
        precision: part(2 * latents, |v| (-v).exp()),
        offset: part(2 * latents, |v| -0.5 * (v + TAU.ln())),
    };
    let size = batch.div_ceil(16).max(32);
    let shares = (0..batch.div_ceil(size)).into_par_iter().with_min_len(2);
    let shares = shares.map(|share| {
        let rows = share * size..batch.min((share + 1) * size);
        isa.vectorize(
            #[inline(always)]
            || posteriors.share(rows),
        )
    });
    let shares: Vec<[Share; 2]> = shares.collect();

    [0, 1].map(|which| {
        let (mut value, mut gradient) = (0.0, Array2::zeros(codes.dim()));
        for (index, share) in shares.iter().map(|both| &both[which]).enumerate() {
            value += share.value;
            let rows = index * size..index * size + share.at_z.nrows();
            gradient.slice_mut(s![rows, ..latents]).assign(&share.at_z);
            let columns = share.at_mean.chunks(batch.div_ceil(LANES));
            let columns = columns.chain(share.at_variance.chunks(batch.div_ceil(LANES)));
            for (d, column) in (latents..).zip(columns) {
                let sums = gradient.column_mut(d).into_iter();
                sums.zip(column.as_flattened())
                    .for_each(|(sum, g)| *sum += g);
            }
        }
        LogDensity {
            value: value / batch as f64,
            gradient: gradient / batch as f32,
        }
    })
}

fn in_lanes(values: ArrayView1<f32>, padding: f32) -> Vec<Lanes> {
    let mut lanes = vec![[padding; LANES]; values.len().div_ceil(LANES)];
    let slots = lanes.as_flattened_mut().iter_mut();
    slots.zip(values).for_each(|(slot, &value)| *slot = value);
    lanes
}

/// The batch's posteriors. Each list holds all the posteriors' values for the first latent, then
/// for the second, and so on.
struct Posteriors<'a> {
    codes: ArrayView2<'a, f32>,
    log_weights: ArrayView2<'a, f32>,
    mean: Vec<Lanes>,
    precision: Vec<Lanes>,
    offset: Vec<Lanes>,
}

/// A log-density summed over some samples, with its gradients.
struct Share {
    value: f64,
    at_z: Array2<f32>,
    at_mean: Vec<Lanes>,
    at_variance: Vec<Lanes>,
}

impl Posteriors<'_> {
    #[inline(always)]
    fn share(&self, rows: Range<usize>) -> [Share; 2] {
        let (latents, zeros) = (self.codes.ncols() / 3, vec![[0.0; LANES]; self.mean.len()]);
        let count = zeros.len() / latents;
        let [mut joint, mut marginals] = from_fn(|_| Share {
            value: 0.0,
            at_z: Array2::zeros((rows.len(), latents)),
            at_mean: zeros.clone(),
            at_variance: zeros.clone(),
        });
        let mut own = vec![[0.0; LANES]; count];
        for (row, i) in rows.enumerate() {
            let log_weights = in_lanes(self.log_weights.row(i), f32::NEG_INFINITY);
            let mut all = log_weights.clone();
            for d in 0..latents {
                let z = self.codes[(i, d)];
                for (j, at) in (d * count..(d + 1) * count).enumerate() {
                    let (mean, precision) = (self.mean[at], self.precision[at]);
                    let (offset, weight, sum) = (self.offset[at], log_weights[j], all[j]);
                    let ell: Lanes =
                        from_fn(|l| offset[l] - 0.5 * precision[l] * (z - mean[l]).powi(2));
                    own[j] = from_fn(|l| weight[l] + ell[l]);
                    all[j] = from_fn(|l| sum[l] + ell[l]);
                }
                marginals.value += f64::from(softmax(&mut own));
                marginals.at_z[(row, d)] = self.pass_back(z, d * count, &own, &mut marginals);
            }
            joint.value += f64::from(softmax(&mut all));
            for d in 0..latents {
                joint.at_z[(row, d)] =
                    self.pass_back(self.codes[(i, d)], d * count, &all, &mut joint);
            }
        }
        [joint, marginals]
    }

    /// Back-propagates `p`, the gradient at one latent's `ℓ`, to the posteriors. Returns the
    /// gradient at `z`.
    #[inline(always)]
    fn pass_back(&self, z: f32, first: usize, p: &[Lanes], share: &mut Share) -> f32 {
        let mut at_z = [0.0; LANES];
        for (at, &p) in (first..).zip(p) {
            let (mean, precision) = (self.mean[at], self.precision[at]);
            let (at_mean, at_variance) = (share.at_mean[at], share.at_variance[at]);
            let pull: Lanes = from_fn(|l| p[l] * precision[l] * (z - mean[l]));
            at_z = from_fn(|l| at_z[l] - pull[l]);
            share.at_mean[at] = from_fn(|l| at_mean[l] + pull[l]);
            share.at_variance[at] =
                from_fn(|l| at_variance[l] + 0.5 * (pull[l] * (z - mean[l]) - p[l]));
        }
        at_z.iter().sum()
    }
}

/// Turns the values into their softmax, and returns `ln Σ e^x`.
#[inline(always)]
fn softmax(values: &mut [Lanes]) -> f32 {
    let larger = |a: f32, b: f32| if a > b { a } else { b };
    let mut tops = [f32::NEG_INFINITY; LANES];
    for &x in &*values {
        tops = from_fn(|l| larger(tops[l], x[l]));
    }
    let top = tops.into_iter().fold(f32::NEG_INFINITY, larger);
    for x in values.as_flattened_mut() {
        // A distant posterior's gradient is huge, so its weight must be exactly zero.
        let power = exp_negative(*x - top);
        *x = if *x - top < -40.0 { 0.0 } else { power };
    }
    let mut sums = [0.0; LANES];
    for &x in &*values {
        sums = from_fn(|l| sums[l] + x[l]);
    }
    let sum: f32 = sums.iter().sum();
    for x in values.as_flattened_mut() {
        *x *= sum.recip();
    }
    top + sum.ln()
}
