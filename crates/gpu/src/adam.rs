//! Adam (Kingma and Ba, 2015) with its clipping, in one or two launches over all arrays.

use cubecl::prelude::*;

use crate::buffer::Buffer;
use crate::grid::{self, THREADS, group, group_sum, run, thread};
use crate::segments::{buffers, first_groups, most_buffers, number, numbers, segment_of, value};

/// The values that one workgroup updates.
const CHUNK: usize = 8 * THREADS;

/// The length of [`Adam::settings`].
const SETTINGS: usize = 5;

/// One update. The weights and the two moments each lie in one buffer, and are changed in place.
pub struct Adam<'a> {
    /// The weights, the first moments and the second moments, all laid out alike.
    pub state: &'a [Buffer; 3],
    /// [`Adam::settings`] for each run. A run whose settings are all zero is left as it is.
    pub settings: &'a Buffer,
    /// The decay of each moment.
    pub betas: [f64; 2],
    /// Each value of a gradient is limited to this magnitude.
    pub clip: f32,
    /// If the norm of each array's gradient is limited, the `floor` of [`Adam::settings`].
    pub norm_floor: Option<f32>,
}

/// An array that has a gradient.
pub struct AdamArray {
    /// Where its values for all runs start in each buffer of the state.
    pub start: usize,
    /// Its gradient.
    pub gradient: Buffer,
    /// Whether weight decay applies to it.
    pub decays: bool,
}

impl Adam<'_> {
    /// One run's settings for `w ← keep·w − rate·m / (√v + ε)`. With a `gain`, each array's gradient
    /// `g` of `n` values is first scaled down to `‖g‖² ≤ gain·Σv + n·floor`.
    pub fn settings([rate, epsilon, keep]: [f32; 3], gain: Option<f32>) -> [f32; SETTINGS] {
        [1.0, rate, epsilon, keep, gain.unwrap_or(0.0)]
    }

    /// Updates the `arrays`.
    pub fn update(&self, arrays: &[AdamArray]) {
        let [weights, first, second] = self.state;
        let (client, runs) = (weights.client(), self.settings.len() / SETTINGS);
        for arrays in arrays.chunks(most_buffers(weights, 5)) {
            let lengths = || arrays.iter().map(|array| array.gradient.share(runs));
            let (firsts, groups) = first_groups(lengths().map(|len| len.div_ceil(CHUNK)));
            let table = || {
                ArraysLaunch::new(
                    buffers(arrays.iter().map(|array| &array.gradient)),
                    numbers(firsts.iter().copied()),
                    numbers(arrays.iter().map(|array| array.start)),
                    numbers(lengths()),
                    groups,
                )
            };
            let (grid, threads) = (grid::groups(groups, runs), grid::threads(THREADS));
            let norms = weights.sibling(2 * runs * groups);
            if self.norm_floor.is_some() {
                measure::launch(
                    client,
                    grid.clone(),
                    threads,
                    table(),
                    second.arg(),
                    norms.arg(),
                );
            }
            let [gain1, gain2] = self.betas.map(|beta| (1.0 - beta) as f32);
            update::launch(
                client,
                grid,
                threads,
                table(),
                numbers(arrays.iter().map(|array| array.decays.into())),
                weights.arg(),
                first.arg(),
                second.arg(),
                self.settings.arg(),
                norms.arg(),
                gain1,
                gain2,
                self.clip.min(f32::MAX),
                self.norm_floor.unwrap_or(0.0),
                self.norm_floor.is_some(),
            );
        }
    }
}

#[derive(CubeLaunch, CubeType)]
struct Arrays {
    gradients: Sequence<Box<[f32]>>,
    first_groups: Sequence<usize>,
    starts: Sequence<usize>,
    lengths: Sequence<usize>,
    groups: usize,
}

/// Writes `‖g‖²` and `Σv` of each chunk.
#[cube(launch)]
fn measure(arrays: &Arrays, second: &[f32], norms: &mut [f32]) {
    let mut room = Shared::<[f32]>::new_slice(THREADS);
    let s = segment_of(&arrays.first_groups, group());
    let len = number(&arrays.lengths, s);
    let start = number(&arrays.starts, s);
    let first = (group() - number(&arrays.first_groups, s)) * CHUNK;
    let mut squares = 0.0f32;
    let mut moments = 0.0f32;
    for at in range_stepped(first + thread(), usize::min(first + CHUNK, len), THREADS) {
        let g = value::<f32>(&arrays.gradients, s, run() * len + at);
        squares += g * g;
        moments += second[start + run() * len + at];
    }
    let all_squares = group_sum(&mut room, squares);
    let all_moments = group_sum(&mut room, moments);
    if thread() == 0 && group() < arrays.groups {
        norms[2 * (run() * arrays.groups + group())] = all_squares;
        norms[2 * (run() * arrays.groups + group()) + 1] = all_moments;
    }
}

#[cube(launch)]
#[allow(clippy::manual_div_ceil, reason = "this is compiled to a shader")]
fn update(
    arrays: &Arrays,
    decays: &Sequence<usize>,
    weights: &mut [f32],
    first_moments: &mut [f32],
    second_moments: &mut [f32],
    factors: &[f32],
    norms: &[f32],
    gain1: f32,
    gain2: f32,
    clip: f32,
    floor: f32,
    #[comptime] limits_norm: bool,
) {
    let s = segment_of(&arrays.first_groups, group());
    let len = number(&arrays.lengths, s);
    let first_group = number(&arrays.first_groups, s);
    let own = run() * SETTINGS;
    let mut scale = 1.0f32;
    if limits_norm {
        let mut room = Shared::<[f32]>::new_slice(THREADS);
        let mut squares = 0.0f32;
        let mut moments = 0.0f32;
        for chunk in range_stepped(thread(), (len + CHUNK - 1) / CHUNK, THREADS) {
            squares += norms[2 * (run() * arrays.groups + first_group + chunk)];
            moments += norms[2 * (run() * arrays.groups + first_group + chunk) + 1];
        }
        let found = group_sum(&mut room, squares);
        let gain = factors[own + 4];
        let allowed = gain * group_sum(&mut room, moments) + f32::cast_from(len) * floor;
        if gain > 0.0 && found > allowed {
            scale = f32::sqrt(allowed / found);
        }
    }
    if factors[own] > 0.0 {
        let rate = factors[own + 1];
        let epsilon = factors[own + 2];
        let keep = select(number(decays, s) == 1, factors[own + 3], 1.0f32);
        let start = number(&arrays.starts, s) + run() * len;
        let first = (group() - first_group) * CHUNK;
        for at in range_stepped(first + thread(), usize::min(first + CHUNK, len), THREADS) {
            let raw = scale * value::<f32>(&arrays.gradients, s, run() * len + at);
            // Unlike a clamp, this keeps a NaN, so that the trainer sees the divergence.
            let g = select(f32::abs(raw) > clip, select(raw > 0.0, clip, -clip), raw);
            let m = first_moments[start + at] + gain1 * (g - first_moments[start + at]);
            let v = second_moments[start + at] + gain2 * (g * g - second_moments[start + at]);
            first_moments[start + at] = m;
            second_moments[start + at] = v;
            weights[start + at] = keep * weights[start + at] - rate * m / (f32::sqrt(v) + epsilon);
        }
    }
}
