//! The generator, and the way from the losses on its images back to its weights.

use burn::prelude::*;
use burn::tensor::Gradients;
use ndarray::ArrayView2;
use rand::Rng;
use unbraid_kernels::{Activation, BatchNorm, Isa, Linear};

use super::Remembered;
use super::layers::{self, OUTPUT_BIAS};
use crate::methods::ModelConfig;
use crate::networks::{LATENTS, Margin, PlannedLayer, Stack, dense};
use crate::ops::{Gradient, batch_norm, batch_norm_with, cpu, from_array, sigmoid, squared_norm};
use crate::parameter::Parameter;
use crate::reading::{Reading, Readings};

/// The share of the running statistics that a batch leaves as it was.
const MOMENTUM: f32 = 0.9;

pub(super) struct Generator {
    pub latents: usize,
    noise: usize,
    stack: Stack,
    /// The scale, the shift, and the running mean and variance after each hidden layer, if any.
    norms: Vec<[Parameter; 4]>,
    pub margin: Margin,
    isa: Isa,
}

impl Generator {
    /// Its inputs are a code and then `noise` more values.
    pub fn new(blueprint: &ModelConfig, noise: usize, rng: &mut impl Rng) -> Self {
        let latents = blueprint.settings.count(LATENTS);
        let linears = layers::generator(blueprint, latents + noise);
        let mut stack = Stack::new("generator", &linears, layers::style(blueprint), rng);
        let bias = stack.parameters_mut().last().expect("it has layers");
        bias.fill(blueprint.settings.number(OUTPUT_BIAS) as f32);
        Self {
            latents,
            noise,
            stack,
            norms: Vec::new(),
            margin: layers::margin(blueprint),
            isa: blueprint.isa,
        }
    }

    /// The same with batch normalisation after each hidden activation, and ReLU in dense layers.
    pub fn normalised(mut self) -> Self {
        let linears = self.stack.linears();
        for (index, linear) in linears[..linears.len() - 1].iter().enumerate() {
            if let Linear::Dense(_) = linear {
                self.stack.activate(index, Activation::Relu);
            }
            let [_, _, channels, _] = linear.lengths();
            let parts = [
                ("scale", 1.0),
                ("shift", 0.0),
                ("mean", 0.0),
                ("variance", 1.0),
            ];
            self.norms.push(parts.map(|(part, value)| {
                Parameter::filled(format!("generator.{index}.{part}"), channels, value)
            }));
        }
        self
    }

    pub fn inputs(&self) -> usize {
        self.latents + self.noise
    }

    /// As the finished model draws them: each follows from its own input alone.
    pub fn images(&self, inputs: ArrayView2<f32>) -> Tensor<2> {
        let normalise = |index, x, affine| batch_norm_with(self.running(index), x, affine);
        self.pixels(&self.logits(inputs, &cpu(), normalise))
    }

    /// As training draws them, in blocks of `batch` rows. `device` says if gradients are tracked.
    pub fn draw(&self, inputs: ArrayView2<f32>, batch: usize, device: &Device) -> Drawn {
        let mut running = Remembered::new();
        let logits = self.logits(inputs, device, |index, x, affine| {
            let (y, statistics) = batch_norm(self.isa, x, affine);
            for (kept, seen) in self.norms[index][2..].iter().zip(statistics) {
                let blend = kept.tensor(false) * MOMENTUM + seen * (1.0 - MOMENTUM);
                running.push((kept.name.clone(), blend));
            }
            y
        });
        Drawn {
            pixels: self.pixels(&logits),
            batch,
            logits,
            taps: Vec::new(),
            running,
            isa: self.isa,
        }
    }

    /// `normalise` gets a layer's index, its output, and its scale and shift.
    fn logits(
        &self,
        inputs: ArrayView2<f32>,
        device: &Device,
        mut normalise: impl FnMut(usize, Tensor<2>, [Tensor<1>; 2]) -> Tensor<2>,
    ) -> Tensor<2> {
        let inputs = from_array(inputs, device);
        let tracked = inputs.is_autodiff();
        let after = |index: usize, x: Tensor<2>| match self.norms.get(index) {
            Some([scale, shift, ..]) => {
                normalise(index, x, [scale, shift].map(|each| each.tensor(tracked)))
            }
            None => x,
        };
        match self.norms.is_empty() {
            true => self.stack.forward(inputs),
            false => self.stack.walk(inputs, after),
        }
    }

    /// The margin is black as in real images, or it could carry the code. A 0 passes no gradient.
    fn pixels(&self, logits: &Tensor<2>) -> Tensor<2> {
        self.margin.clear(sigmoid(self.isa, logits))
    }

    fn running(&self, index: usize) -> BatchNorm {
        let [.., mean, variance] = &self.norms[index];
        BatchNorm {
            mean: mean.values().to_vec(),
            variance: variance.values().to_vec(),
            isa: self.isa,
        }
    }

    /// With the noise at zero.
    pub fn plan(&self) -> Vec<PlannedLayer> {
        let mut plan = self.stack.plan();
        for (index, [scale, shift, ..]) in self.norms.iter().enumerate() {
            let affine = self.running(index).affine(&scale.values(), &shift.values());
            plan[index].affine = Some(affine.map(|values| scale.array(&values)));
        }
        let (first, latents) = (&mut plan[0], self.latents);
        let outputs = first.bias.values.len();
        first.linear = dense(latents, outputs);
        first.weights.shape[0] = latents;
        first.weights.values.truncate(latents * outputs);
        plan
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.stack.parameters().chain(self.norms.iter().flatten())
    }

    pub fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter> {
        (self.stack.parameters_mut()).chain(self.norms.iter_mut().flatten())
    }
}

/// Generated images. Each loss taps them apart, so that its own pull on them can be logged.
pub(super) struct Drawn {
    logits: Tensor<2>,
    pub pixels: Tensor<2>,
    /// The images of a block.
    batch: usize,
    taps: Vec<(&'static str, usize, Tensor<2>)>,
    /// The running statistics, had they seen this batch.
    pub running: Remembered,
    isa: Isa,
}

impl Drawn {
    /// One block of the images. The norm of the gradient at them is logged as `pull`.
    pub fn tap(&mut self, pull: &'static str, block: usize) -> Tensor<2> {
        let images = (self.pixels.clone()).narrow(0, block * self.batch, self.batch);
        let leaf = images.autodiff().require_grad();
        self.taps.push((pull, block, leaf.clone()));
        leaf
    }

    /// The gradients of `loss` in the networks that read the images and in the generator, and the
    /// pulls.
    pub fn backward(&self, loss: Tensor<1>) -> (Vec<Gradients>, Readings) {
        let (mut readers, mut pulls) = (loss.backward(), Readings::new());
        let mut total = Gradient::zeros_like(&self.pixels);
        for taps in self.taps.chunk_by(|a, b| a.0 == b.0) {
            let mut squares = Reading::from(0.0);
            for (_, block, leaf) in taps {
                let found = leaf.grad_remove(&mut readers).expect("a tap in use");
                squares = squares + squared_norm(&found);
                total.add(block * self.batch, found);
            }
            pulls.push((taps[0].0, squares.sqrt()));
        }
        let at_logits = total.through_sigmoid(self.isa, &self.pixels);
        let own = at_logits.attach(self.logits.clone()).backward();
        (vec![readers, own], pulls)
    }
}
