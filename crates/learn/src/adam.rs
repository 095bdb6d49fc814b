//! The Adam optimiser.

use burn::prelude::*;
use burn::tensor::Gradients;
use rayon::prelude::*;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_kernels::{AdamStep, Isa};

use crate::ops::{Values, is_on_cpu};
use crate::parameter::{Arrays, MismatchedArray, Parameter, stored};

const MOMENTS: [&str; 2] = ["adam.first", "adam.second"];
const EPSILON: f64 = 1e-8;

/// An optimiser's settings, apart from its rate.
pub(crate) struct Recipe {
    pub betas: [f64; 2],
    /// AdamW's decay, which spares the biases.
    pub weight_decay: Option<Schedule>,
    /// The largest magnitude of a value of the gradient.
    pub clip: f32,
    /// The largest norm of an array's gradient, over the norm that its second moment remembers.
    ///
    /// Without it, a burst of gradients feeds itself, and then swamps that moment for thousands of steps.
    pub clip_ratio: Option<f64>,
}

impl Recipe {
    pub(crate) const ADAM: Self = Self {
        betas: [0.9, 0.999],
        weight_decay: None,
        clip: f32::INFINITY,
        clip_ratio: None,
    };
}

/// The moments of a list of parameters, which every call must give in the same order.
pub(crate) struct Adam {
    isa: Isa,
    recipe: Recipe,
    moments: Vec<Moments>,
}

/// They follow their parameter to a GPU at its next update.
#[allow(clippy::large_enum_variant, reason = "there are only a few")]
enum Moments {
    Cpu([Vec<f32>; 2]),
    Gpu([Tensor<1>; 2]),
}

impl Adam {
    pub(crate) fn new<'a>(
        isa: Isa,
        recipe: Recipe,
        parameters: impl Iterator<Item = &'a Parameter>,
    ) -> Self {
        let zeros =
            |parameter: &Parameter| Moments::Cpu(MOMENTS.map(|_| vec![0.0; parameter.len()]));
        let moments = parameters.map(zeros).collect();
        Self {
            isa,
            recipe,
            moments,
        }
    }

    pub(crate) fn update<'a>(
        &mut self,
        parameters: impl Iterator<Item = &'a mut Parameter>,
        gradients: &mut Gradients,
        lr: f64,
        progress: Progress,
    ) {
        let decay = self
            .recipe
            .weight_decay
            .as_ref()
            .map_or(0.0, |decay| decay.at(progress));
        let adam = |parameter: &Parameter| AdamStep {
            lr,
            beta1: self.recipe.betas[0],
            beta2: self.recipe.betas[1],
            epsilon: EPSILON,
            weight_decay: if parameter.shape.len() > 1 {
                decay
            } else {
                0.0
            },
            clip: self.recipe.clip,
            count: progress.step + 1,
        };
        // The first step has nothing to remember.
        let ratio = self.recipe.clip_ratio.filter(|_| progress.step > 0);
        let limit = ratio.map(|ratio| Limit::new(ratio, self.recipe.betas[1], progress.step));
        let mut on_cpu = Vec::new();
        for (parameter, moments) in parameters.zip(&mut self.moments) {
            let Some(gradient) = parameter.tensor(true).grad_remove(gradients) else {
                continue;
            };
            match (is_on_cpu(&gradient), moments) {
                (true, Moments::Cpu(moments)) => {
                    on_cpu.push((parameter, Values::of(&gradient), moments));
                }
                (_, moments) => moments.update_on_gpu(adam(parameter), limit, parameter, gradient),
            }
        }
        let isa = self.isa;
        (on_cpu.into_par_iter()).for_each(|(parameter, gradient, [first, second])| {
            let clipped = limit.and_then(|limit| limit.on_cpu(&gradient, second));
            let gradient = clipped.as_deref().unwrap_or(&gradient);
            let updated = adam(parameter).apply(isa, &parameter.values(), gradient, first, second);
            parameter.set(updated);
        });
    }

    pub(crate) fn save<'a>(&self, parameters: impl Iterator<Item = &'a Parameter>) -> Arrays {
        let mut arrays = Arrays::new();
        for (parameter, moments) in parameters.zip(&self.moments) {
            for (index, prefix) in MOMENTS.iter().enumerate() {
                let array = match moments {
                    Moments::Cpu(moments) => parameter.array(&moments[index]),
                    Moments::Gpu(moments) => parameter.array(&Values::of(&moments[index])),
                };
                arrays.insert(format!("{prefix}.{}", parameter.name), array);
            }
        }
        arrays
    }

    pub(crate) fn load<'a>(
        &mut self,
        parameters: impl Iterator<Item = &'a Parameter>,
        arrays: &Arrays,
    ) -> Result<(), MismatchedArray> {
        for (Parameter { name, shape, .. }, moments) in parameters.zip(&mut self.moments) {
            let [first, second] =
                MOMENTS.map(|prefix| stored(arrays, &format!("{prefix}.{name}"), shape));
            *moments = Moments::Cpu([first?.to_vec(), second?.to_vec()]);
        }
        Ok(())
    }
}

impl Moments {
    fn update_on_gpu(
        &mut self,
        adam: AdamStep,
        limit: Option<Limit>,
        parameter: &mut Parameter,
        mut g: Tensor<1>,
    ) {
        let [m, v] = match &*self {
            Self::Cpu([m, v]) => [m, v].map(|moment| Tensor::from_data(&moment[..], &g.device())),
            Self::Gpu(moments) => moments.clone(),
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
        *self = Self::Gpu([m, v]);
    }
}

/// `‖g‖² ≤ gain·Σv + n·ε²`. The last term lets an array that never had a gradient begin to.
#[derive(Clone, Copy)]
struct Limit {
    gain: f64,
}

impl Limit {
    /// After so many `updates` of the second moment v, whose bias it corrects.
    fn new(ratio: f64, beta2: f64, updates: u64) -> Self {
        let gain = ratio * ratio / (1.0 - beta2.powf(updates as f64));
        Self { gain }
    }

    fn floor(values: usize) -> f64 {
        values as f64 * EPSILON * EPSILON
    }

    /// `None` if `g` is within the limit.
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

/// By rows and then over them, since a GPU may give a sum to one thread.
fn staged_sum(values: Tensor<1>) -> Tensor<1> {
    let [count] = values.dims();
    let rows = (1..=count.isqrt())
        .rfind(|rows| count % rows == 0)
        .unwrap_or(1);
    values.reshape([rows, count / rows]).sum_dim(1).sum()
}

/// In lanes, so that it is vectorised and its order is fixed.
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

    use super::Limit;
    use crate::ops::{Values, cpu};

    #[test]
    fn tensors_are_cut_as_slices_are_whatever_their_length() {
        let limit = Limit::new(2.0, 0.999, 10);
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
        let limit = Limit::new(2.0, 0.999, 10);
        assert_eq!(limit.on_cpu(&[-5.9; 35], &v), None);
        let burst = Vec::from_iter((0..35).map(|k| 1e4 * (k as f32 - 9.0)));
        let cut = limit.on_cpu(&burst, &v).unwrap();
        let mean_square = cut.iter().map(|g| g * g).sum::<f32>() / 35.0;
        assert!((mean_square.sqrt() - 6.0).abs() < 1e-3);
        assert!((cut[0] / cut[10] + 9.0).abs() < 1e-4);
        assert!(limit.on_cpu(&[1.0], &[0.0]).unwrap()[0] > 0.0);
    }
}
