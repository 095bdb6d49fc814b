//! The Adam optimiser, on our fused kernel.

use burn::tensor::Gradients;
use rayon::prelude::*;
use unbraid_kernels::{AdamStep, Isa};

use crate::methods::Step;
use crate::parameter::{Arrays, MismatchedArray, Parameter, stored};

const MOMENTS: [&str; 2] = ["adam.first", "adam.second"];

/// The moments of a list of parameters, which every call must give in the same order.
pub(crate) struct Adam {
    isa: Isa,
    moments: Vec<[Vec<f32>; 2]>,
}

impl Adam {
    pub(crate) fn new<'a>(isa: Isa, parameters: impl Iterator<Item = &'a Parameter>) -> Self {
        let zeros = |parameter: &Parameter| MOMENTS.map(|_| vec![0.0; parameter.values().len()]);
        let moments = parameters.map(zeros).collect();
        Self { isa, moments }
    }

    pub(crate) fn update<'a>(
        &mut self,
        parameters: impl Iterator<Item = &'a mut Parameter>,
        mut gradients: Gradients,
        step: &Step,
    ) {
        let adam = AdamStep {
            lr: step.lr,
            beta1: 0.9,
            beta2: 0.999,
            epsilon: 1e-8,
            count: step.index + 1,
        };
        let work: Vec<_> = parameters
            .zip(&mut self.moments)
            .filter_map(|(parameter, moments)| {
                let gradient = parameter.tensor(true).grad_remove(&mut gradients)?;
                Some((parameter, gradient.into_data(), moments))
            })
            .collect();
        let isa = self.isa;
        work.into_par_iter()
            .for_each(|(parameter, gradient, [first, second])| {
                let gradient = gradient.as_slice().expect("an f32 gradient");
                let updated = adam.apply(isa, parameter.values(), gradient, first, second);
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
