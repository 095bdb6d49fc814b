//! Layers whose weights are divided by their largest singular value (Miyato et al., 2018).

use burn::prelude::*;
use rand::Rng;
use unbraid_kernels::Linear;

use super::generator::Assignments;
use crate::engine::{Module, Parameter, cpu, from_array, module, sum};
use crate::networks::{ExportedLayer, LayerStyle, Stack};
use crate::random::uniform;

pub(super) struct Spectral {
    stack: Stack,
    /// For each layer, the estimate `u` of its first singular vector on the side of its outputs.
    directions: Vec<Parameter>,
}

module!(Spectral { stack, directions });

impl Spectral {
    /// The last layer is activated too, since heads follow it.
    pub fn new(name: &str, linears: &[Linear], style: LayerStyle, rng: &mut impl Rng) -> Self {
        let mut stack = Stack::new(name, linears, style, rng);
        stack.activate(linears.len() - 1, style.between);
        let direction = |(index, linear): (usize, &Linear)| {
            let [_, _, channels, _] = linear.lengths();
            let mut u = Parameter::filled(format!("{name}.{index}.direction"), vec![channels], 0.0);
            u.assign(unit(from_array(uniform(1, channels, rng).view(), &cpu())));
            u
        };
        let directions = linears.iter().enumerate().map(direction).collect();
        Self { stack, directions }
    }

    /// Unless `learns` is set, gradients pass through the layers but their weights get none.
    pub fn forward(&self, input: Tensor<2>, learns: bool) -> Tensor<2> {
        let device = input.device();
        let tensor = |index: usize, parameter: &Parameter| {
            let values = match learns {
                true => parameter.tensor(true),
                false => parameter.constant(&device),
            };
            if parameter.shape.len() == 1 {
                return values;
            }
            values.clone() / sigma(values, self.directions[index].constant(&device))
        };
        self.stack.forward_with(input, tensor)
    }

    /// The directions after one power iteration.
    pub fn iterated(&self) -> Assignments {
        let weights = self.stack.parameters().into_iter().step_by(2);
        let iterate = |(weights, u): (&Parameter, &Parameter)| {
            let w = weights.tensor(false).reshape([-1, u.len() as i64]);
            let v = w.clone().matmul(u.tensor(false).reshape([-1, 1]));
            (u.name.clone(), unit(v.transpose().matmul(w)))
        };
        weights.zip(&self.directions).map(iterate).collect()
    }

    pub fn exported(&self) -> Vec<ExportedLayer> {
        let mut layers = self.stack.exported();
        let weights = self.stack.parameters().into_iter().step_by(2);
        for ((layer, w), u) in layers.iter_mut().zip(weights).zip(&self.directions) {
            let sigma: f32 = sigma(w.tensor(false), u.tensor(false)).into_scalar();
            layer.weights.values.iter_mut().for_each(|w| *w /= sigma);
        }
        layers
    }
}

/// The estimate `‖Wu‖` of the largest singular value. `W` has a column for each output channel.
/// With `v` along `Wu`, this equals `σ = vᵀWu`, and has the gradient `vuᵀ`.
fn sigma(weights: Tensor<1>, u: Tensor<1>) -> Tensor<1> {
    let w = weights.reshape([-1, u.dims()[0] as i64]);
    sum(w.matmul(u.reshape([-1, 1])).square()).sqrt()
}

fn unit(row: Tensor<2>) -> Tensor<1> {
    let v = row.reshape([-1]);
    v.clone() / (sum(v.square()) + 1e-24).sqrt()
}
