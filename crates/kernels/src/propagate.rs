//! The forward and backward passes of a single layer.

use crate::activation::Activation;
use crate::buffer::Buffer;
use crate::chain::Chain;
use crate::layer::{Layer, LayerGradients, Linear, Wanted};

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

    /// The directional derivative of the layer's `output`, as its input moves along `direction`.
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
        let of_weights = || (wanted.weights).then(|| shape.weight_gradient(isa, input, gradient));
        let of_input = || (wanted.input).then(|| shape.input_gradient(isa, gradient, weights));
        // Side by side, each product uses the threads that the other leaves idle.
        let (weights, input) = match shape.is_shared() {
            true => rayon::join(of_weights, of_input),
            false => (of_weights(), of_input()),
        };
        LayerGradients {
            input,
            weights,
            bias,
        }
    }
}
