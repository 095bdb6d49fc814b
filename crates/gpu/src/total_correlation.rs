//! A batch's estimates of the three parts of the KL term (Chen et al., 2018), with their gradients.
//!
//! With `ℓ[i, j, d] = ln N(z_id; μ_jd, e^v_jd)`, the estimates need `ln Σ_j W_ij Π_d e^ℓ` and
//! `ln Σ_j W_ij e^ℓ`. Only those are stored, and the gradient computes each `ℓ` again.

use cubecl::prelude::*;

use crate::buffer::Buffer;
use crate::grid::{self, THREADS, index, run};
use crate::posterior::Posterior;
use crate::sums::totals;

const LN_TAU: f32 = 1.837_877;

/// For each part, the weights of `ln q(z|x)`, `ln q(z)`, `Σ_d ln q(z_d)` and `ln p(z)` in it.
const PARTS: [[f32; 4]; 3] = [
    [1.0, -1.0, 0.0, 0.0],
    [0.0, 1.0, -1.0, 0.0],
    [0.0, 0.0, 1.0, -1.0],
];

/// The estimates of each run, with what their gradients need.
#[derive(Clone)]
pub struct Decomposition {
    /// The mutual information, the total correlation and the dimension-wise KL.
    pub parts: [Buffer; 3],
    q: Posterior,
    z: Buffer,
    log_weights: Buffer,
    /// `ln W_ij + Σ_d ℓ`
    joint: Buffer,
    /// For each sample, `ln q(z_d)` of each latent and then `ln q(z)`.
    densities: Buffer,
}

impl Decomposition {
    /// Estimates the parts from the samples `z`. All runs share the `log_weights`, `ln W`.
    pub fn new(q: &Posterior, z: &Buffer, log_weights: &Buffer, runs: usize) -> Self {
        let (batch, latents, client) = (q.batch(runs), q.latents, z.client());
        assert_eq!([z.len(), log_weights.len()], [q.mean.len(), batch * batch]);
        let count = batch * (latents + 1);
        let [joint, densities, terms] =
            [batch * batch, count, 3 * count].map(|len| z.sibling(runs * len));
        let threads = grid::threads(THREADS);
        pair_up::launch(
            client,
            grid::values(batch * batch, runs),
            threads,
            codes(q, z, log_weights, runs),
            joint.arg(),
        );
        log_sums::launch(
            client,
            grid::values(count, runs),
            threads,
            codes(q, z, log_weights, runs),
            joint.arg(),
            densities.arg(),
            terms.arg(),
        );
        Self {
            parts: totals(&terms, runs),
            q: q.clone(),
            z: z.clone(),
            log_weights: log_weights.clone(),
            joint,
            densities,
        }
    }

    /// The gradients at the samples, the means and the log variances, from each run's at one part.
    pub fn backward(&self, part: usize, gradient: &Buffer) -> [Buffer; 3] {
        let (runs, [own, joint, marginal, prior]) = (gradient.len(), PARTS[part]);
        let found = [(); 3].map(|()| self.z.sibling(self.z.len()));
        slopes::launch(
            self.z.client(),
            grid::values(self.z.share(runs), runs),
            grid::threads(THREADS),
            codes(&self.q, &self.z, &self.log_weights, runs),
            self.joint.arg(),
            self.densities.arg(),
            gradient.arg(),
            found[0].arg(),
            found[1].arg(),
            found[2].arg(),
            own,
            joint,
            marginal,
            prior,
        );
        found
    }
}

#[derive(CubeLaunch, CubeType)]
struct Codes {
    z: Box<[f32]>,
    mean: Box<[f32]>,
    log_variance: Box<[f32]>,
    log_weights: Box<[f32]>,
    batch: usize,
    latents: usize,
}

fn codes(q: &Posterior, z: &Buffer, log_weights: &Buffer, runs: usize) -> CodesLaunch {
    CodesLaunch::new(
        z.arg(),
        q.mean.arg(),
        q.log_variance.arg(),
        log_weights.arg(),
        q.batch(runs),
        q.latents,
    )
}

#[cube]
fn place(codes: &Codes, row: usize, d: usize) -> usize {
    (run() * codes.batch + row) * codes.latents + d
}

/// `ℓ[i, j, d]`
#[cube]
fn log_normal(codes: &Codes, i: usize, j: usize, d: usize) -> f32 {
    let v = codes.log_variance[place(codes, j, d)];
    let shift = codes.z[place(codes, i, d)] - codes.mean[place(codes, j, d)];
    -(shift * shift * f32::exp(-v) + v + LN_TAU) / 2.0
}

#[cube(launch)]
fn pair_up(codes: &Codes, joint: &mut [f32]) {
    let pairs = codes.batch * codes.batch;
    if index() < pairs {
        let mut sum = codes.log_weights[index()];
        for d in 0..codes.latents {
            sum += log_normal(codes, index() / codes.batch, index() % codes.batch, d);
        }
        joint[run() * pairs + index()] = sum;
    }
}

/// The logarithm of the term `j` in the density of latent `d`. After the last latent comes the joint density.
#[cube]
fn log_term(codes: &Codes, joint: &[f32], i: usize, j: usize, d: usize) -> f32 {
    if d == codes.latents {
        joint[(run() * codes.batch + i) * codes.batch + j]
    } else {
        codes.log_weights[i * codes.batch + j] + log_normal(codes, i, j, d)
    }
}

/// Writes the densities, and `terms` whose sums are the three parts.
#[cube(launch)]
fn log_sums(codes: &Codes, joint: &[f32], densities: &mut [f32], terms: &mut [f32]) {
    let count = codes.batch * (codes.latents + 1);
    if index() < count {
        let i = index() / (codes.latents + 1);
        let d = index() % (codes.latents + 1);
        let mut top = log_term(codes, joint, i, 0usize, d);
        let mut sum = 1.0f32;
        for j in 1..codes.batch {
            let term = log_term(codes, joint, i, j, d);
            let ratio = f32::exp(-f32::abs(term - top));
            sum = select(term > top, sum * ratio + 1.0, sum + ratio);
            top = f32::max(top, term);
        }
        let density = top + f32::ln(sum);
        densities[run() * count + index()] = density;

        let share = 1.0 / f32::cast_from(codes.batch);
        let at = 3 * run() * count + index();
        if d == codes.latents {
            terms[at] = -share * density;
            terms[at + count] = share * density;
            terms[at + 2 * count] = 0.0;
        } else {
            let z = codes.z[place(codes, i, d)];
            terms[at] = share * log_normal(codes, i, i, d);
            terms[at + count] = -share * density;
            terms[at + 2 * count] = share * (density + 0.5 * (z * z + LN_TAU));
        }
    }
}

/// The derivative of a part by `ℓ[i, j, d]`, times the batch size.
#[cube]
fn influence(
    codes: &Codes,
    joint: &[f32],
    densities: &[f32],
    i: usize,
    j: usize,
    d: usize,
    of_own: f32,
    of_joint: f32,
    of_marginal: f32,
) -> f32 {
    let row = (run() * codes.batch + i) * (codes.latents + 1);
    let whole = log_term(codes, joint, i, j, codes.latents) - densities[row + codes.latents];
    let single = log_term(codes, joint, i, j, d) - densities[row + d];
    of_joint * f32::exp(whole) + of_marginal * f32::exp(single) + select(i == j, of_own, 0.0f32)
}

#[cube(launch)]
fn slopes(
    codes: &Codes,
    joint: &[f32],
    densities: &[f32],
    gradient: &[f32],
    at_z: &mut [f32],
    at_mean: &mut [f32],
    at_log_variance: &mut [f32],
    of_own: f32,
    of_joint: f32,
    of_marginal: f32,
    of_prior: f32,
) {
    if index() < codes.batch * codes.latents {
        let row = index() / codes.latents;
        let d = index() % codes.latents;
        let at = place(codes, row, d);
        let precision = f32::exp(-codes.log_variance[at]);
        let mut by_z = -of_prior * codes.z[at];
        let mut by_mean = 0.0f32;
        let mut by_log_variance = 0.0f32;
        for other in 0..codes.batch {
            let there = place(codes, other, d);
            let as_sample = influence(
                codes,
                joint,
                densities,
                row,
                other,
                d,
                of_own,
                of_joint,
                of_marginal,
            );
            by_z -= as_sample
                * (codes.z[at] - codes.mean[there])
                * f32::exp(-codes.log_variance[there]);
            let as_posterior = influence(
                codes,
                joint,
                densities,
                other,
                row,
                d,
                of_own,
                of_joint,
                of_marginal,
            );
            let shift = codes.z[there] - codes.mean[at];
            by_mean += as_posterior * shift * precision;
            by_log_variance += 0.5 * as_posterior * (shift * shift * precision - 1.0);
        }
        let weight = gradient[run()] / f32::cast_from(codes.batch);
        at_z[at] = weight * by_z;
        at_mean[at] = weight * by_mean;
        at_log_variance[at] = weight * by_log_variance;
    }
}
