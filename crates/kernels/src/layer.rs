//! A layer, `activation(linear(x) + bias)`, with its gradients.

use crate::activation::Activation;
use crate::buffer::Buffer;
use crate::chain::Chain;
use crate::conv::ConvShape;
use crate::dense::DenseShape;
use crate::isa::Isa;
use crate::product::Finish;

/// The linear part of a layer.
#[derive(Clone, Copy, Debug)]
pub enum Linear {
    /// A 4×4 convolution of stride 2 and padding 1, from large images to small.
    Conv(ConvShape),
    /// Its transpose, from small images to large, with the same weight layout.
    ConvTranspose(ConvShape),
    /// A matrix product.
    Dense(DenseShape),
}

impl Linear {
    /// Lengths of the input, the weights, the bias and the output.
    pub fn lengths(self) -> [usize; 4] {
        match self {
            Self::Conv(c) => [
                c.batch * c.large_image(),
                c.patch() * c.small_channels,
                c.small_channels,
                c.batch * c.small_image(),
            ],
            Self::ConvTranspose(c) => {
                let [large, weights, _, small] = Self::Conv(c).lengths();
                [small, weights, c.large_channels, large]
            }
            Self::Dense(d) => [
                d.batch * d.inputs,
                d.inputs * d.outputs,
                d.outputs,
                d.batch * d.outputs,
            ],
        }
    }
}

/// A layer's shape and activation, and the instruction set that runs it.
#[derive(Clone, Copy, Debug)]
pub struct Layer {
    /// The linear part.
    pub linear: Linear,
    /// What follows the bias.
    pub activation: Activation,
    /// The instruction set.
    pub isa: Isa,
}

/// The gradients that are worth their products.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    /// The input's.
    pub input: bool,
    /// The weights'.
    pub weights: bool,
}

/// Gradients of a loss with respect to what went into a layer.
pub struct LayerGradients {
    /// For the input, if it was asked for.
    pub input: Option<Buffer>,
    /// For the weights, if it was asked for.
    pub weights: Option<Buffer>,
    /// For the bias.
    pub bias: Buffer,
}

impl Layer {
    /// The layer's output.
    pub fn forward(self, input: &[f32], weights: &[f32], bias: &[f32]) -> Buffer {
        let [.., output_len] = self.linear.lengths();
        self.check([input.len(), weights.len(), bias.len(), output_len]);
        match self.linear {
            Linear::Dense(shape) => shape.forward(self.isa, input, weights, self.finish(bias)),
            _ => Chain(&[self]).forward(input, weights, bias).remove(0),
        }
    }

    /// How the layer's `output` moves if its input moves along `direction`.
    pub fn tangent(self, direction: &[f32], weights: &[f32], output: &[f32]) -> Buffer {
        let [_, _, channels, _] = self.linear.lengths();
        self.check([direction.len(), weights.len(), channels, output.len()]);
        let linear = Self {
            activation: Activation::Identity,
            ..self
        };
        let moved = linear.forward(direction, weights, &Buffer::zeros(channels));
        let (masked, _) = self.activation.backward(self.isa, output, &moved, channels);
        masked.unwrap_or(moved)
    }

    pub(crate) fn finish(self, bias: &[f32]) -> Finish<'_> {
        let slope = self.activation.slope();
        Finish::Activate { bias, slope }
    }

    /// Back-propagates `gradient`, which is taken with respect to the layer's `output`.
    pub fn backward(
        self,
        input: &[f32],
        weights: &[f32],
        output: &[f32],
        gradient: &[f32],
        wanted: Wanted,
    ) -> LayerGradients {
        let isa = self.isa;
        let [_, _, channels, _] = self.linear.lengths();
        self.check([input.len(), weights.len(), channels, output.len()]);
        assert_eq!(gradient.len(), output.len());

        let Linear::Dense(shape) = self.linear else {
            return Chain(&[self]).backward(input, weights, &[output], gradient, wanted);
        };
        let (masked, bias) = self.activation.backward(isa, output, gradient, channels);
        let gradient = masked.as_deref().unwrap_or(gradient);
        // Side by side, each fills the time that the other's last tasks leave idle.
        let (weights, input) = rayon::join(
            || (wanted.weights).then(|| shape.weight_gradient(isa, input, gradient)),
            || (wanted.input).then(|| shape.input_gradient(isa, gradient, weights)),
        );
        LayerGradients {
            input,
            weights,
            bias,
        }
    }

    pub(crate) fn check(self, lengths: [usize; 4]) {
        if let Linear::Conv(shape) | Linear::ConvTranspose(shape) = self.linear {
            let even = shape.height.is_multiple_of(2) && shape.width.is_multiple_of(2);
            assert!(even, "odd image size in {self:?}");
        }
        assert!(!lengths.contains(&0), "empty operand in {self:?}");
        assert_eq!(lengths, self.linear.lengths(), "operands of {self:?}");
    }
}
