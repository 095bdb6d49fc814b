//! The Hausdorff factorised support (Roth et al., 2023), and its gradient.

use cubecl::prelude::*;

use crate::buffer::Buffer;
use crate::grid::{self, THREADS, group, group_max, group_sum, run, thread};
use crate::sums::per_run;

/// What [`hausdorff`] finds for each run.
pub struct Hausdorff {
    /// `Σ_(k,l) max_ij min_m (μ_ik − μ_mk)² + (μ_jl − μ_ml)²`
    pub value: Buffer,
    /// Its gradient at the means.
    pub gradient: Buffer,
    /// The mean of the latents' variances.
    pub variance: Buffer,
}

/// `mean` is `[runs, batch, latents]`, and `pairs` is `[runs, pairs, 2]` with the latents' indices as floats.
pub fn hausdorff(mean: &Buffer, pairs: &Buffer, latents: usize, runs: usize) -> Hausdorff {
    let (batch, count) = (mean.share(runs * latents), pairs.share(2 * runs));
    let (winners, gradient) = (mean.sibling(3 * runs * count), mean.sibling(mean.len()));
    let (client, threads) = (mean.client(), grid::threads(THREADS));
    search::launch(
        client,
        grid::groups(count, runs),
        threads,
        mean.arg(),
        pairs.arg(),
        winners.arg(),
        batch,
        latents,
        count,
    );
    let (all, [value, variance]) = per_run(mean, runs);
    differentiate::launch(
        client,
        grid::groups(1, runs),
        threads,
        mean.arg(),
        pairs.arg(),
        winners.arg(),
        gradient.arg(),
        all.arg(),
        batch,
        latents,
        count,
        all.len() / 2,
    );
    Hausdorff {
        value,
        gradient,
        variance,
    }
}

/// A workgroup finds the `i`, `j` and `m` of one pair.
#[cube(launch)]
fn search(
    mean: &[f32],
    pairs: &[f32],
    winners: &mut [u32],
    batch: usize,
    latents: usize,
    count: usize,
) {
    if group() >= count {
        terminate!();
    }
    let mut room = Shared::<[f32]>::new_slice(THREADS);
    let pair = run() * count + group();
    let x = run() * batch * latents + usize::cast_from(pairs[2 * pair]);
    let y = run() * batch * latents + usize::cast_from(pairs[2 * pair + 1]);
    let mut farthest = f32::new(-1.0f32);
    let mut best_corner = 0usize;
    let mut best_point = 0usize;
    for corner in range_stepped(thread(), batch * batch, THREADS) {
        let x_i = mean[x + corner / batch * latents];
        let y_j = mean[y + corner % batch * latents];
        let mut least = 3e38f32;
        let mut nearest = 0usize;
        let mut m = 0usize;
        // More points can only bring the corner nearer.
        while m < batch && least > farthest {
            let across = x_i - mean[x + m * latents];
            let down = y_j - mean[y + m * latents];
            let distance = across * across + down * down;
            if distance < least {
                least = distance;
                nearest = m;
            }
            m += 1;
        }
        if least > farthest {
            farthest = least;
            best_corner = corner;
            best_point = nearest;
        }
    }
    // Copies of a row tie. As on the CPU, the least `i` wins, and then the least `j`.
    let i = f32::cast_from(best_corner / batch);
    let j = f32::cast_from(best_corner % batch);
    let ties = farthest == group_max(&mut room, farthest);
    let least_i = -group_max(&mut room, select(ties, -i, -3e38f32));
    let least_j = -group_max(&mut room, select(ties && i == least_i, -j, -3e38f32));
    if ties && i == least_i && j == least_j {
        winners[3 * pair] = (best_corner / batch) as u32;
        winners[3 * pair + 1] = (best_corner % batch) as u32;
        winners[3 * pair + 2] = best_point as u32;
    }
}

#[cube(launch)]
fn differentiate(
    mean: &[f32],
    pairs: &[f32],
    winners: &[u32],
    gradient: &mut [f32],
    values: &mut [f32],
    batch: usize,
    latents: usize,
    count: usize,
    stride: usize,
) {
    let mut room = Shared::<[f32]>::new_slice(THREADS);
    let start = run() * batch * latents;
    let mut value = 0.0f32;
    for at in range_stepped(thread(), batch * latents, THREADS) {
        let row = at / latents;
        let latent = at % latents;
        let mut slope = 0.0f32;
        for side in 2 * run() * count..2 * (run() + 1) * count {
            if usize::cast_from(pairs[side]) == latent {
                let corner = winners[side / 2 * 3 + side % 2] as usize;
                let point = winners[side / 2 * 3 + 2] as usize;
                let difference = mean[start + corner * latents + latent]
                    - mean[start + point * latents + latent];
                if row == corner {
                    value += difference * difference;
                    slope += 2.0 * difference;
                }
                if row == point {
                    slope -= 2.0 * difference;
                }
            }
        }
        gradient[start + at] = slope;
    }
    let mut squares = 0.0f32;
    for latent in range_stepped(thread(), latents, THREADS) {
        let mut sum = 0.0f32;
        for row in 0..batch {
            sum += mean[start + row * latents + latent];
        }
        for row in 0..batch {
            let centred = mean[start + row * latents + latent] - sum / f32::cast_from(batch);
            squares += centred * centred;
        }
    }
    let all_value = group_sum(&mut room, value);
    let all_squares = group_sum(&mut room, squares);
    if thread() == 0 {
        values[run()] = all_value;
        values[stride + run()] = all_squares / f32::cast_from(batch * latents);
    }
}
