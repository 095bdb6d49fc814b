//! The generator, and back-propagation from the losses on its images to its weights.

use burn::prelude::*;
use burn::tensor::Gradients;
use ndarray::ArrayView2;
use rand::Rng;
use unbraid_kernels::{Activation, BatchNorm, Isa, Linear};

use super::broadcast::Broadcast;
use super::layers::{self, OUTPUT_BIAS};
use crate::engine::{
    Gradient, LazyScalar, Losses, Module, Parameter, Runs, batch_norm, batch_norm_with, constant,
    cpu, from_array, module, sigmoid, squared_norm,
};
use crate::model_config::ModelConfig;
use crate::networks::{LATENTS, Padding, Stack, dense, export_layers};
use crate::onnx::Value;

/// The weight of the old value when the running statistics are updated.
const MOMENTUM: f32 = 0.9;

/// New values for arrays that no gradient updates, by the arrays' names.
pub(super) type Assignments = Vec<(String, Tensor<1>)>;

/// The arrays of one batch normalisation.
struct Norm {
    affine: [Parameter; 2],
    /// The running mean and variance.
    running: [Parameter; 2],
}

module!(Norm { affine, running });

pub(super) struct Generator {
    pub latents: usize,
    noise: usize,
    broadcast: Option<Broadcast>,
    stack: Stack,
    /// One after each hidden layer, or none at all.
    norms: Vec<Norm>,
    pub padding: Padding,
    isa: Isa,
}

module!(Generator {
    broadcast,
    stack,
    norms
});

impl Generator {
    /// Its inputs are a code and then `noise` more values.
    pub fn new(config: &ModelConfig, noise: usize, rng: &mut impl Rng) -> Self {
        let latents = config.settings.count(LATENTS);
        let linears = layers::generator(config, latents + noise);
        let broadcast = layers::broadcast(config, latents + noise)
            .map(|shape| Broadcast::new(shape, layers::style(config), rng));
        let mut stack = Stack::new("generator", &linears, layers::style(config), rng);
        let bias = stack.parameters_mut().pop().expect("it has layers");
        bias.fill(config.settings.number(OUTPUT_BIAS) as f32);
        Self {
            latents,
            noise,
            broadcast,
            stack,
            norms: Vec::new(),
            padding: layers::padding(config),
            isa: config.isa,
        }
    }

    /// Adds batch normalisation after each hidden activation, and uses ReLU in the dense layers.
    pub fn normalised(mut self) -> Self {
        let linears = self.stack.linears();
        for (index, linear) in linears[..linears.len() - 1].iter().enumerate() {
            if let Linear::Dense(_) = linear {
                self.stack.activate(index, Activation::Relu);
            }
            let [_, _, channels, _] = linear.lengths();
            let filled = |part, value| {
                Parameter::filled(format!("generator.{index}.{part}"), vec![channels], value)
            };
            self.norms.push(Norm {
                affine: [filled("scale", 1.0), filled("shift", 0.0)],
                running: [filled("mean", 0.0), filled("variance", 1.0)],
            });
        }
        self
    }

    pub fn inputs(&self) -> usize {
        self.latents + self.noise
    }

    /// The trained model's images. They use the running statistics, so each depends only on its own
    /// input.
    pub fn images(&self, inputs: ArrayView2<f32>) -> Tensor<2> {
        let normalise = |index, x, affine| batch_norm_with(self.running(index), x, affine);
        self.pixels(&self.logits(from_array(inputs, &cpu()), normalise))
    }

    /// The images of a training step, in blocks of `batch` rows. `device` says whether gradients
    /// are tracked.
    pub fn generate(&self, inputs: &Tensor<2>, batch: usize, device: &Device) -> Generated {
        let mut running = Assignments::new();
        let logits = self.logits(constant(inputs, device), |index, x, affine| {
            let (y, statistics) = batch_norm(self.isa, x, affine);
            for (kept, seen) in self.norms[index].running.iter().zip(statistics) {
                let blend = kept.tensor(false) * MOMENTUM + seen * (1.0 - MOMENTUM);
                running.push((kept.name.clone(), blend));
            }
            y
        });
        Generated {
            pixels: self.pixels(&logits),
            batch,
            logits,
            leaves: Vec::new(),
            running,
            isa: self.isa,
        }
    }

    /// `normalise` gets a layer's index, its output, and its scale and shift.
    fn logits(
        &self,
        inputs: Tensor<2>,
        mut normalise: impl FnMut(usize, Tensor<2>, [Tensor<1>; 2]) -> Tensor<2>,
    ) -> Tensor<2> {
        let tracked = inputs.is_autodiff();
        let inputs = (self.broadcast.iter()).fold(inputs, |codes, first| first.forward(codes));
        let after = |index: usize, x: Tensor<2>| match self.norms.get(index) {
            Some(norm) => normalise(
                index,
                x,
                norm.affine.each_ref().map(|each| each.tensor(tracked)),
            ),
            None => x,
        };
        match self.norms.is_empty() {
            true => self.stack.forward(inputs),
            false => self.stack.walk(inputs, after),
        }
    }

    /// The padding is set to black as in real images, since the generator could otherwise hide the
    /// code there. A pixel of 0 passes no gradient through the sigmoid.
    fn pixels(&self, logits: &Tensor<2>) -> Tensor<2> {
        self.padding
            .pad(self.padding.crop(sigmoid(self.isa, logits)))
    }

    fn running(&self, index: usize) -> BatchNorm {
        let [mean, variance] = &self.norms[index].running;
        BatchNorm {
            mean: mean.values().to_vec(),
            variance: variance.values().to_vec(),
            isa: self.isa,
        }
    }

    /// Adds the logits of the `codes` to an ONNX graph, with the noise inputs fixed at zero.
    pub fn export<'g>(&self, codes: Value<'g>) -> Value<'g> {
        let mut layers = self.stack.exported();
        for (index, [scale, shift]) in self.norms.iter().map(|norm| &norm.affine).enumerate() {
            let affine = self.running(index).affine(&scale.values(), &shift.values());
            layers[index].affine = Some(affine.map(|values| scale.array(&values)));
        }
        if self.noise > 0 {
            let (first, latents) = (&mut layers[0], self.latents);
            let outputs = first.bias.values.len();
            first.linear = dense(latents, outputs);
            first.weights.shape[0] = latents;
            first.weights.values.truncate(latents * outputs);
        }
        let inputs = (self.broadcast.iter()).fold(codes, |codes, first| first.export(codes));
        export_layers(&layers, inputs)
    }
}

/// Generated images. Each loss takes them as autodiff leaves of its own, so that the norm of its
/// gradient at them can be logged.
pub(super) struct Generated {
    logits: Tensor<2>,
    pub pixels: Tensor<2>,
    /// The number of images in a block.
    batch: usize,
    leaves: Vec<(&'static str, usize, Tensor<2>)>,
    /// The running statistics, updated with this batch.
    pub running: Assignments,
    isa: Isa,
}

impl Generated {
    /// One block of the images as a leaf. The norm of the gradient there is logged under `name`.
    pub fn leaf(&mut self, name: &'static str, block: usize) -> Tensor<2> {
        let images = (self.pixels.clone()).narrow(0, block * self.batch, self.batch);
        let leaf = images.autodiff().require_grad();
        self.leaves.push((name, block, leaf.clone()));
        leaf
    }

    /// The gradients of `loss` in the networks that read the images and in the generator, and the
    /// norm of the gradient at each name's leaves.
    pub fn backward(&self, loss: Tensor<1>) -> (Vec<Gradients>, Losses) {
        let (mut of_others, mut gradient_norms) = (loss.backward(), Losses::new());
        let mut total = Gradient::zeros_like(&self.pixels);
        for leaves in self.leaves.chunk_by(|a, b| a.0 == b.0) {
            let mut squares = LazyScalar::from(0.0);
            for (_, block, leaf) in leaves {
                let found = leaf
                    .grad_remove(&mut of_others)
                    .expect("a leaf that the loss uses");
                squares = squares + squared_norm(&found, Runs::ONE);
                total.add(block * self.batch, found);
            }
            gradient_norms.push((leaves[0].0, squares.sqrt()));
        }
        let at_logits = total.through_sigmoid(self.isa, &self.pixels);
        let own = at_logits
            .add_to(
                Tensor::zeros([1], &self.logits.device()),
                self.logits.clone(),
            )
            .backward();
        (vec![of_others, own], gradient_norms)
    }
}
