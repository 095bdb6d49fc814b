//! The Adam optimiser.

#[cfg(feature = "gpu")]
use burn::prelude::*;
use burn::tensor::Gradients;
use rayon::prelude::*;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_kernels::{AdamStep, Isa};

#[cfg(feature = "gpu")]
use super::gpu;
use super::inputs::{Inputs, Name};
use super::module::Module;
use super::parameter::Parameter;
use super::step::Step;
use super::tensors::Values;

const EPSILON: f64 = 1e-8;

/// A model with no more weights than this is updated on one thread, whose cache holds them.
const MOST_SERIAL: usize = 1 << 18;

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

    /// Adds the update `name` to a step's inputs. `progress.step` must count the earlier updates of
    /// the parameters that it will change.
    pub fn draw(&self, name: impl Into<Name>, lr: f64, progress: Progress, inputs: &mut Inputs) {
        let adam = AdamStep {
            lr,
            beta1: self.betas[0],
            beta2: self.betas[1],
            epsilon: EPSILON,
            weight_decay: (self.weight_decay.as_ref()).map_or(0.0, |decay| decay.at(progress)),
            clip: self.clip,
            count: progress.step + 1,
        };
        let name = name.into();
        inputs.updates.push((name, adam));
        #[cfg(feature = "gpu")]
        if inputs.destination != super::inputs::Destination::Cpu {
            let gain = self.limit(adam).map(|limit| limit.gain as f32);
            let settings = unbraid_gpu::Adam::settings(adam.factors(), gain);
            inputs.values(name, [1, settings.len()], settings.into_iter());
        }
    }

    fn limit(&self, adam: AdamStep) -> Option<NormLimit> {
        // At the first step the second moment is zero, and gives no recent norm.
        let ratio = self.clip_ratio.filter(|_| adam.count > 1)?;
        Some(NormLimit::new(ratio, self.betas[1], adam.count - 1))
    }

    /// Makes the update `name` of `step`, to each parameter of `module` that has a gradient in
    /// one of the backward passes that gave `gradients`.
    pub fn update(
        &self,
        name: impl Into<Name>,
        isa: Isa,
        module: &mut (impl Module + ?Sized),
        gradients: &mut [Gradients],
        step: &Step,
    ) {
        let mut found = Vec::new();
        for parameter in module.parameters_mut() {
            let leaf = parameter.tensor(true);
            match gradients.iter_mut().find_map(|pass| leaf.grad_remove(pass)) {
                Some(gradient) => found.push((parameter, gradient)),
                // burn keeps all that was computed from a leaf for as long as that leaf lives, and
                // searches it after every backward pass. So each step needs a new leaf.
                None => parameter.track(parameter.tensor(false)),
            }
        }
        #[cfg(feature = "gpu")]
        if step.device() != super::tensors::cpu() {
            return self.update_on_gpu(found, &step.matrix(name));
        }
        let adam = step.update(name.into());
        let limit = self.limit(adam);
        let values: usize = found.iter().map(|(parameter, _)| parameter.len()).sum();
        let together = if values <= MOST_SERIAL { usize::MAX } else { 1 };
        (found.into_par_iter().with_min_len(together)).for_each(|(parameter, gradient)| {
            let weight_decay = if decays(parameter) {
                adam.weight_decay
            } else {
                0.0
            };
            let (weights, gradient) = (parameter.values(), Values::of(&gradient));
            let [first, second] = &mut parameter.moments;
            let clipped = limit.and_then(|limit| limit.apply(&gradient, second));
            let gradient = clipped.as_deref().unwrap_or(&gradient);
            let updated = AdamStep {
                weight_decay,
                ..adam
            }
            .apply(isa, &weights, gradient, first, second);
            parameter.set(updated);
        });
    }

    #[cfg(feature = "gpu")]
    fn update_on_gpu(&self, found: Vec<(&mut Parameter, Tensor<1>)>, settings: &Tensor<2>) {
        let (mut state, mut arrays) = (None, Vec::new());
        for (parameter, gradient) in found {
            let placement = parameter
                .placement
                .as_ref()
                .expect("a parameter on the GPU");
            state = Some(placement.state.clone());
            arrays.push(unbraid_gpu::AdamArray {
                start: placement.start,
                gradient: gpu::buffer(&gradient),
                decays: decays(parameter),
            });
            parameter.track(parameter.tensor(false));
        }
        if let Some(state) = &state {
            let adam = unbraid_gpu::Adam {
                state,
                settings: &gpu::buffer(settings),
                betas: self.betas,
                clip: self.clip,
                norm_floor: self.clip_ratio.map(|_| NormLimit::floor(1) as f32),
            };
            adam.update(&arrays);
        }
    }
}

/// Whether weight decay applies to `parameter`, which it does unless that is a bias.
fn decays(parameter: &Parameter) -> bool {
    parameter.shape.len() > 1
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
    fn apply(self, g: &[f32], v: &[f32]) -> Option<Vec<f32>> {
        let allowed = self.gain * sum(v, |v| v) + Self::floor(g.len());
        let scale = (allowed / sum(g, |g| g * g)).sqrt() as f32;
        (scale < 1.0).then(|| g.iter().map(|g| scale * g).collect())
    }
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
    use super::NormLimit;

    #[test]
    fn a_burst_keeps_its_direction_and_is_cut_to_the_ratio() {
        // Ten gradients of 3 in each of 35 values.
        let v = [9.0 * (1.0 - 0.999_f32.powi(10)); 35];
        let limit = NormLimit::new(2.0, 0.999, 10);
        assert_eq!(limit.apply(&[-5.9; 35], &v), None);
        let burst = Vec::from_iter((0..35).map(|k| 1e4 * (k as f32 - 9.0)));
        let cut = limit.apply(&burst, &v).unwrap();
        let mean_square = cut.iter().map(|g| g * g).sum::<f32>() / 35.0;
        assert!((mean_square.sqrt() - 6.0).abs() < 1e-3);
        assert!((cut[0] / cut[10] + 9.0).abs() < 1e-4);
        assert!(limit.apply(&[1.0], &[0.0]).unwrap()[0] > 0.0);
    }
}
