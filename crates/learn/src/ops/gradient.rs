//! The gradient at a batch of images, which is found outside burn and summed in place.

use burn::prelude::*;
use unbraid_kernels::{Buffer, Isa, sigmoid_backward};

use super::{Values, attach, constant, is_on_cpu};
use crate::reading::Reading;

#[allow(clippy::large_enum_variant, reason = "there are only a few")]
pub(crate) enum Gradient {
    Cpu(Buffer),
    Gpu(Tensor<2>),
}

impl Gradient {
    pub fn zeros_like(tensor: &Tensor<2>) -> Self {
        match is_on_cpu(tensor) {
            true => Self::Cpu(Buffer::zeros(tensor.shape().num_elements())),
            false => Self::Gpu(tensor.clone().without_autodiff().zeros_like()),
        }
    }

    /// Adds `rows` to its own, from the row `first` on.
    pub fn add(&mut self, first: usize, rows: Tensor<2>) {
        let [count, size] = rows.dims();
        match self {
            Self::Cpu(sums) => {
                let rows = Values::of(&rows);
                let pairs = sums[first * size..].iter_mut().zip(rows.iter());
                pairs.for_each(|(sum, g)| *sum += g);
            }
            Self::Gpu(sums) => {
                let added = sums.clone().narrow(0, first, count) + rows;
                sums.inplace(|sums| sums.slice_assign([first..first + count, 0..size], added));
            }
        }
    }

    /// From the `outputs` of a sigmoid to its logits.
    pub fn through_sigmoid(self, isa: Isa, outputs: &Tensor<2>) -> Self {
        match self {
            Self::Cpu(mut gradient) => {
                sigmoid_backward(isa, &Values::of(outputs), &mut gradient);
                Self::Cpu(gradient)
            }
            Self::Gpu(gradient) => Self::Gpu(gradient * outputs.clone() * (1.0 - outputs.clone())),
        }
    }

    /// A stand-in whose gradient at `input` is this. It must enter the loss with weight 1, and its
    /// value means nothing.
    pub fn attach(self, input: Tensor<2>) -> Tensor<1> {
        match self {
            Self::Cpu(gradient) => attach(input, gradient),
            Self::Gpu(gradient) => (constant(&gradient, &input.device()) * input).sum(),
        }
    }
}

pub(crate) fn squared_norm(x: &Tensor<2>) -> Reading {
    if !is_on_cpu(x) {
        return Reading::of(&x.clone().square().sum_dim(1).sum());
    }
    let values = Values::of(x);
    f64::from(ndarray::aview1(&values).dot(&ndarray::aview1(&values))).into()
}
