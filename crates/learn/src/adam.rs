//! The Adam optimiser.

use burn::prelude::*;
use burn::tensor::Gradients;
use rayon::prelude::*;
use unbraid_kernels::{AdamStep, Isa};

use crate::ops::{Values, is_on_cpu};
use crate::parameter::{Arrays, MismatchedArray, Parameter, stored};
use crate::schedule::{Progress, Schedule};

const MOMENTS: [&str; 2] = ["adam.first", "adam.second"];

/// An optimiser's settings, apart from its rate.
pub(crate) struct Recipe {
    pub betas: [f64; 2],
    /// AdamW's decay, which spares the biases.
    pub weight_decay: Option<Schedule>,
    /// The largest magnitude of a value of the gradient.
    pub clip: f32,
}

impl Recipe {
    pub(crate) const ADAM: Self = Self {
        betas: [0.9, 0.999],
        weight_decay: None,
        clip: f32::INFINITY,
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
            epsilon: 1e-8,
            weight_decay: if parameter.shape.len() > 1 {
                decay
            } else {
                0.0
            },
            clip: self.recipe.clip,
            count: progress.step + 1,
        };
        let mut on_cpu = Vec::new();
        for (parameter, moments) in parameters.zip(&mut self.moments) {
            let Some(gradient) = parameter.tensor(true).grad_remove(gradients) else {
                continue;
            };
            match (is_on_cpu(&gradient), moments) {
                (true, Moments::Cpu(moments)) => {
                    on_cpu.push((parameter, Values::of(&gradient), moments));
                }
                (_, moments) => moments.update_on_gpu(adam(parameter), parameter, gradient),
            }
        }
        let isa = self.isa;
        (on_cpu.into_par_iter()).for_each(|(parameter, gradient, [first, second])| {
            let updated = adam(parameter).apply(isa, &parameter.values(), &gradient, first, second);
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
    fn update_on_gpu(&mut self, adam: AdamStep, parameter: &mut Parameter, mut g: Tensor<1>) {
        let [m, v] = match &*self {
            Self::Cpu([m, v]) => [m, v].map(|moment| Tensor::from_data(&moment[..], &g.device())),
            Self::Gpu(moments) => moments.clone(),
        };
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
