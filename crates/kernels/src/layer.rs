//! A layer, `activation(linear(x) + bias)`, and the types of its gradients.

use crate::activation::Activation;
use crate::buffer::Buffer;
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
    /// The activation, which is applied after the bias.
    pub activation: Activation,
    /// The instruction set.
    pub isa: Isa,
}

/// Which gradients to compute. Each costs a matrix product.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    /// Whether to compute the gradient at the input.
    pub input: bool,
    /// Whether to compute the gradient at the weights.
    pub weights: bool,
}

/// Gradients of a loss with respect to a layer's input and parameters.
pub struct LayerGradients {
    /// For the input, if it was asked for.
    pub input: Option<Buffer>,
    /// For the weights, if it was asked for.
    pub weights: Option<Buffer>,
    /// For the bias.
    pub bias: Buffer,
}

impl Layer {
    pub(crate) fn finish(self, bias: &[f32]) -> Finish<'_> {
        let slope = self.activation.slope();
        Finish::Activate { bias, slope }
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
