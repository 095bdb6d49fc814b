//! The Adam optimiser.

use burn::prelude::*;
use burn::tensor::Gradients;
use rayon::prelude::*;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_kernels::{AdamStep, Isa};

use super::module::Module;
use super::parameter::{Moments, Parameter};
use super::tensors::{Values, is_on_cpu};

const EPSILON: f64 = 1e-8;

/// Adam's settings, apart from the learning rate. Its moments are kept in each [`Parameter`].
pub(crate) struct AdamConfig {
    pub betas: [f64; 2],
    /// AdamW's weight decay, which is not applied to biases.
    pub weight_decay: Option<Schedule>,
    /// Each value of a gradient is clipped to this magnitude.
    pub clip: f32,
    /// Each array's gradient is scaled down to at most this many times its recent norm, which is
    /// estimated from the second moment.
    ///
    /// Without this limit, one large gradient can lead to larger ones, which then dominate the
    /// second moment for thousands of steps.
    pub clip_ratio: Option<f64>,
}

impl AdamConfig {
    pub const DEFAULT: Self = Self::with_betas([0.9, 0.999]);

    pub const fn with_betas(betas: [f64; 2]) -> Self {
        Self {
            betas,
            weight_decay: None,
            clip: f32::INFINITY,
            clip_ratio: None,
        }
    }

    /// Updates each parameter of `module` that has a gradient. `progress.step` must count the
    /// earlier updates of those parameters.
    pub fn update(
        &self,
        isa: Isa,
        module: &mut (impl Module + ?Sized),
        gradients: &mut Gradients,
        lr: f64,
        progress: Progress,
    ) {
        let decay = (self.weight_decay.as_ref()).map_or(0.0, |decay| decay.at(progress));
        // At the first step the second moment is zero, and gives no recent norm.
        let ratio = self.clip_ratio.filter(|_| progress.step > 0);
        let limit = ratio.map(|ratio| NormLimit::new(ratio, self.betas[1], progress.step));
        let mut on_cpu = Vec::new();
        for parameter in module.parameters_mut() {
            let Some(gradient) = parameter.tensor(true).grad_remove(gradients) else {
                continue;
            };
            let is_bias = parameter.shape.len() == 1;
            let adam = AdamStep {
                lr,
                beta1: self.betas[0],
                beta2: self.betas[1],
                epsilon: EPSILON,
                weight_decay: if is_bias { 0.0 } else { decay },
                clip: self.clip,
                count: progress.step + 1,
            };
            match is_on_cpu(&gradient) {
                true => on_cpu.push((adam, parameter, Values::of(&gradient))),
                false => update_on_gpu(adam, limit, parameter, gradient),
            }
        }
        on_cpu
            .into_par_iter()
            .for_each(|(adam, parameter, gradient)| {
                let weights = parameter.values();
                let Moments::Cpu([first, second]) = &mut parameter.moments else {
                    unreachable!("a parameter never returns from a GPU")
                };
                let clipped = limit.and_then(|limit| limit.on_cpu(&gradient, second));
                let gradient = clipped.as_deref().unwrap_or(&gradient);
                let updated = adam.apply(isa, &weights, gradient, first, second);
                parameter.set(updated);
            });
    }
}

fn update_on_gpu(
    adam: AdamStep,
    limit: Option<NormLimit>,
    parameter: &mut Parameter,
    mut g: Tensor<1>,
) {
    let [m, v] = match &parameter.moments {
        Moments::Cpu([m, v]) => [m, v].map(|moment| Tensor::from_data(&moment[..], &g.device())),
        Moments::Gpu(moments) => moments.clone(),
    };
    if let Some(limit) = limit {
        g = limit.on_gpu(g, v.clone());
    }
    if adam.clip.is_finite() {
        g = g.clamp(-adam.clip, adam.clip);
    }
    let m = m * adam.beta1 + g.clone() * (1.0 - adam.beta1);
    let v = v * adam.beta2 + g.square() * (1.0 - adam.beta2);
    let ([rate, epsilon, keep], w) = (adam.factors(), parameter.tensor(false));
    let kept = if keep == 1.0 { w } else { w * keep };
    parameter.assign(kept - m.clone() / (v.clone().sqrt() + epsilon) * rate);
    parameter.moments = Moments::Gpu([m, v]);
}

/// The limit `‖g‖² ≤ gain·Σv + n·ε²` on an array's gradient `g`, where `v` is its second moment.
/// The last term lets an array whose gradients were all zero so far start to learn.
#[derive(Clone, Copy)]
struct NormLimit {
    gain: f64,
}

impl NormLimit {
    /// `updates` counts the earlier updates of the second moment, to correct its bias.
    fn new(ratio: f64, beta2: f64, updates: u64) -> Self {
        let gain = ratio * ratio / (1.0 - beta2.powf(updates as f64));
        Self { gain }
    }

    fn floor(values: usize) -> f64 {
        values as f64 * EPSILON * EPSILON
    }

    /// The gradient scaled down to the limit, or `None` if it is within it.
    fn on_cpu(self, g: &[f32], v: &[f32]) -> Option<Vec<f32>> {
        let allowed = self.gain * sum(v, |v| v) + Self::floor(g.len());
        let scale = (allowed / sum(g, |g| g * g)).sqrt() as f32;
        (scale < 1.0).then(|| g.iter().map(|g| scale * g).collect())
    }

    fn on_gpu(self, g: Tensor<1>, v: Tensor<1>) -> Tensor<1> {
        let allowed = staged_sum(v) * self.gain + Self::floor(g.dims()[0]);
        let found = staged_sum(g.clone().square()).max_pair(allowed.clone());
        g * (allowed / found).sqrt()
    }
}

/// Sums in two stages, since a GPU may compute each sum on a single thread.
fn staged_sum(values: Tensor<1>) -> Tensor<1> {
    let [count] = values.dims();
    let rows = (1..=count.isqrt())
        .rfind(|rows| count % rows == 0)
        .unwrap_or(1);
    values.reshape([rows, count / rows]).sum_dim(1).sum()
}

/// Sums `term` of each value in 16 lanes, so that the loop vectorises and its order is fixed.
fn sum(values: &[f32], term: impl Fn(f32) -> f32) -> f64 {
    let (chunks, rest) = values.as_chunks::<16>();
    let mut lanes = [0.0; 16];
    for chunk in chunks {
        lanes = std::array::from_fn(|k| lanes[k] + term(chunk[k]));
    }
    let terms = lanes.into_iter().chain(rest.iter().map(|&x| term(x)));
    terms.map(f64::from).sum()
}

#[cfg(test)]
mod tests {
    use burn::prelude::*;

    use super::NormLimit;
    use crate::engine::{Values, cpu};

    #[test]
    fn tensors_are_cut_as_slices_are_whatever_their_length() {
        let limit = NormLimit::new(2.0, 0.999, 10);
        for count in [1, 36, 37, 70_000] {
            let g = Vec::from_iter((0..count).map(|k| (k % 7) as f32 - 2.5));
            let v = Vec::from_iter((0..count).map(|k| 1e-4 * (1 + k % 3) as f32));
            let tensor = |values: &[f32]| Tensor::<1>::from_data(values, &cpu());
            let found = Values::of(&limit.on_gpu(tensor(&g), tensor(&v)));
            let expected = limit.on_cpu(&g, &v).unwrap();
            let mut pairs = found.iter().zip(&expected);
            assert!(pairs.all(|(a, b)| (a / b - 1.0).abs() < 1e-4), "{count}");
        }
    }

    #[test]
    fn a_burst_keeps_its_direction_and_is_cut_to_the_ratio() {
        // Ten gradients of 3 in each of 35 values.
        let v = [9.0 * (1.0 - 0.999_f32.powi(10)); 35];
        let limit = NormLimit::new(2.0, 0.999, 10);
        assert_eq!(limit.on_cpu(&[-5.9; 35], &v), None);
        let burst = Vec::from_iter((0..35).map(|k| 1e4 * (k as f32 - 9.0)));
        let cut = limit.on_cpu(&burst, &v).unwrap();
        let mean_square = cut.iter().map(|g| g * g).sum::<f32>() / 35.0;
        assert!((mean_square.sqrt() - 6.0).abs() < 1e-3);
        assert!((cut[0] / cut[10] + 9.0).abs() < 1e-4);
        assert!(limit.on_cpu(&[1.0], &[0.0]).unwrap()[0] > 0.0);
    }
}
