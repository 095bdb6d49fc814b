//! The Adam optimiser, on our fused kernel.

use burn::tensor::Gradients;
use rayon::prelude::*;
use unbraid_kernels::{AdamStep, Isa};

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
    moments: Vec<[Vec<f32>; 2]>,
}

impl Adam {
    pub(crate) fn new<'a>(
        isa: Isa,
        recipe: Recipe,
        parameters: impl Iterator<Item = &'a Parameter>,
    ) -> Self {
        let zeros = |parameter: &Parameter| MOMENTS.map(|_| vec![0.0; parameter.values().len()]);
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
        let work: Vec<_> = parameters
            .zip(&mut self.moments)
            .filter_map(|(parameter, moments)| {
                let gradient = parameter.tensor(true).grad_remove(gradients)?;
                Some((parameter, gradient.into_data(), moments))
            })
            .collect();
        let isa = self.isa;
        work.into_par_iter()
            .for_each(|(parameter, gradient, [first, second])| {
                let gradient = gradient.as_slice().expect("an f32 gradient");
                let updated =
                    adam(parameter).apply(isa, parameter.values(), gradient, first, second);
                parameter.set(updated);
            });
    }

    pub(crate) fn save<'a>(&self, parameters: impl Iterator<Item = &'a Parameter>) -> Arrays {
        let mut arrays = Arrays::new();
        for (parameter, moments) in parameters.zip(&self.moments) {
            for (prefix, moment) in MOMENTS.iter().zip(moments) {
                let name = format!("{prefix}.{}", parameter.name);
                arrays.insert(name, parameter.array(moment));
            }
        }
        arrays
    }

    pub(crate) fn load<'a>(
        &mut self,
        parameters: impl Iterator<Item = &'a Parameter>,
        arrays: &Arrays,
    ) -> Result<(), MismatchedArray> {
        for (parameter, moments) in parameters.zip(&mut self.moments) {
            for (prefix, moment) in MOMENTS.iter().zip(moments) {
                let name = format!("{prefix}.{}", parameter.name);
                moment.copy_from_slice(stored(arrays, &name, &parameter.shape)?);
            }
        }
        Ok(())
    }
}
