//! The gradient penalty of WGAN-GP (Gulrajani et al., 2017), with first-order operations alone.
//!
//! Between its kinks the critic is linear, so `∇ₓD` is a product of its weights and masks. The
//! penalty's gradient at `Wₗ` is then `δₗ tₗ₋₁ᵀ`, where `δ` is the gradient on its way back to the
//! input, and `t` is the penalty's gradient at `∇ₓD`, sent forward through the same masks without
//! biases.

use burn::prelude::*;
use unbraid_kernels::{Buffer, Wanted};

use super::stack::Stack;
use crate::engine::{LazyScalar, Values, Weight, attach};
#[cfg(feature = "gpu")]
use crate::engine::{is_on_cpu, transposed};

const TO_INPUT: Wanted = Wanted {
    input: true,
    weights: false,
};
const TO_WEIGHTS: Wanted = Wanted {
    input: false,
    weights: true,
};

impl Stack {
    /// `mean (‖∇ₓD(x)‖ − 1)²` for this critic, and a surrogate loss with the gradient of `weight`
    /// times that.
    pub(crate) fn gradient_penalty(
        &self,
        x: Tensor<2>,
        weight: &Weight,
    ) -> (LazyScalar, Tensor<1>) {
        #[cfg(feature = "gpu")]
        if !is_on_cpu(&x) {
            let penalty = self.penalty_by_autodiff(x);
            return (LazyScalar::of(&penalty), penalty * weight);
        }
        let (penalty, surrogate) =
            self.penalty_on_kernels(&Values::of(&x), x.dims(), weight.on_host());
        (penalty.into(), surrogate)
    }

    /// `∇ₓD` is written as forward operations, which burn then differentiates.
    #[cfg(feature = "gpu")]
    fn penalty_by_autodiff(&self, x: Tensor<2>) -> Tensor<1> {
        let ([batch, _], device) = (x.dims(), x.device().autodiff());
        let mut slopes = Vec::new();
        self.walk(x, |l, y| {
            let below = self.stages[l].layer(batch).activation.slope();
            slopes.push(
                y.ones_like()
                    .mask_fill(y.clone().lower_equal_elem(0), below),
            );
            y
        });
        let mut delta = Tensor::ones([batch, 1], &device);
        for (stage, slope) in self.stages.iter().zip(slopes).rev() {
            let (linear, weights) = (stage.layer(batch).linear, stage.weights.tensor(true));
            delta = transposed(linear, delta * slope.autodiff(), weights);
        }
        ((delta.square().sum_dim(1) + 1e-12).sqrt() - 1.0)
            .square()
            .mean()
    }

    fn penalty_on_kernels(&self, x: &[f32], shape: [usize; 2], weight: f64) -> (f64, Tensor<1>) {
        let [batch, size] = shape;
        let mut outputs: Vec<Buffer> = Vec::new();
        for stage in &self.stages {
            let input = outputs.last().map_or(x, |output| output);
            let (weights, bias) = (&stage.weights.values(), &stage.bias.values());
            outputs.push(stage.layer(batch).forward(input, weights, bias));
        }

        let mut gradient = Buffer::scratch(batch);
        gradient.fill(1.0);
        let mut deltas = Vec::new();
        for (l, stage) in self.stages.iter().enumerate().rev() {
            let input = l.checked_sub(1).map_or(x, |below| &outputs[below]);
            let (layer, weights) = (stage.layer(batch), &stage.weights.values());
            let found = layer.backward(input, weights, &outputs[l], &gradient, TO_INPUT);
            deltas.push(std::mem::replace(
                &mut gradient,
                found.input.expect("wanted"),
            ));
        }

        let (mut penalty, mut tangent) = (0.0, gradient);
        for g in tangent.chunks_mut(size) {
            let row = ndarray::aview1(g);
            let norm = (f64::from(row.dot(&row)) + 1e-12).sqrt();
            penalty += (norm - 1.0).powi(2) / batch as f64;
            let factor = (2.0 * weight / batch as f64 * (1.0 - norm.recip())) as f32;
            g.iter_mut().for_each(|g| *g *= factor);
        }

        let mut zeros = Vec::new();
        for ((stage, output), delta) in self.stages.iter().zip(&outputs).zip(deltas.iter().rev()) {
            let (layer, weights) = (stage.layer(batch), &stage.weights.values());
            let (found, next) = rayon::join(
                || layer.backward(&tangent, weights, output, delta, TO_WEIGHTS),
                || layer.tangent(&tangent, weights, output),
            );
            let leaf = stage.weights.tensor(true).reshape([1, weights.len()]);
            zeros.push(attach(leaf, found.weights.expect("wanted")));
            tangent = next;
        }
        let zero = zeros.into_iter().reduce(|sum, zero| sum + zero);
        (penalty, zero.expect("a critic has layers"))
    }
}
