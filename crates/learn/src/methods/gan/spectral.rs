//! Layers whose weights are divided by their largest singular value (Miyato et al., 2018).

use burn::prelude::*;
use ndarray::{Array1, ArrayView2, aview1};
use rand::Rng;
use unbraid_kernels::{Buffer, Linear};

use crate::networks::{PlannedLayer, Stack, Style};
use crate::parameter::{Arrays, Parameter};

pub(super) struct Spectral {
    stack: Stack,
    /// For each layer, the estimate `u` of its first singular vector on the side of its outputs.
    directions: Vec<Parameter>,
}

impl Spectral {
    /// The last layer is activated too, since heads follow it.
    pub fn new(name: &str, linears: &[Linear], style: Style, rng: &mut impl Rng) -> Self {
        let mut stack = Stack::new(name, linears, style, rng);
        stack.activate(linears.len() - 1, style.between);
        let direction = |(index, linear): (usize, &Linear)| {
            let [_, _, channels, _] = linear.lengths();
            let u = unit(super::uniform(1, channels, rng).row(0).to_owned());
            let mut values = Buffer::scratch(channels);
            values.iter_mut().zip(u).for_each(|(to, from)| *to = from);
            Parameter::new(format!("{name}.{index}.direction"), vec![channels], values)
        };
        let directions = linears.iter().enumerate().map(direction).collect();
        Self { stack, directions }
    }

    /// Unless it `learns`, gradients only pass through it.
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
            // With v along Wu, σ = vᵀWu is this norm, and has the gradient vuᵀ.
            let u = self.directions[index].constant(&device).reshape([-1, 1]);
            let w = values.clone().reshape([-1, u.dims()[0] as i32]);
            values / w.matmul(u).square().sum().sqrt()
        };
        self.stack.forward_with(input, tensor)
    }

    /// The directions after one power iteration.
    pub fn iterated(&self) -> Arrays {
        let weights = self.stack.parameters().step_by(2);
        let iterate = |(weights, u): (&Parameter, &Parameter)| {
            let (w, v) = stretched(weights.values(), u.values());
            let mut next = Array1::zeros(w.ncols());
            (w.outer_iter().zip(v)).for_each(|(row, v)| next.scaled_add(v, &row));
            (u.name.clone(), u.array(&unit(next).to_vec()))
        };
        weights.zip(&self.directions).map(iterate).collect()
    }

    pub fn plan(&self) -> Vec<PlannedLayer> {
        let mut plan = self.stack.plan();
        for (layer, u) in plan.iter_mut().zip(&self.directions) {
            let (_, v) = stretched(&layer.weights.values, u.values());
            let sigma = v.dot(&v).sqrt();
            layer.weights.values.iter_mut().for_each(|w| *w /= sigma);
        }
        plan
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.stack.parameters().chain(&self.directions)
    }

    pub fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter> {
        self.stack.parameters_mut().chain(&mut self.directions)
    }
}

/// `W`, with a column for each output channel, and `Wu`.
fn stretched<'a>(weights: &'a [f32], u: &[f32]) -> (ArrayView2<'a, f32>, Array1<f32>) {
    let w = ArrayView2::from_shape((weights.len() / u.len(), u.len()), weights).expect("a matrix");
    (w, w.dot(&aview1(u)))
}

fn unit(v: Array1<f32>) -> Array1<f32> {
    let norm = (v.dot(&v) + 1e-24).sqrt();
    v / norm
}
