//! The gradient at a batch of images, which is computed outside burn's autodiff and summed in
//! place.

use burn::prelude::*;
use unbraid_kernels::{Buffer, Isa, sigmoid_backward};

use super::attach::{attach, with_gradient};
#[cfg(feature = "gpu")]
use super::gpu;
use super::losses::LazyScalar;
use super::pointwise::through_sigmoid;
use super::runs::Runs;
use super::tensors::{Values, cpu, from_buffer, is_on_cpu};

/// A buffer where our kernels wrote it, and otherwise a tensor.
#[allow(clippy::large_enum_variant, reason = "there are only a few")]
pub(crate) enum Gradient {
    Buffer(Buffer),
    Tensor(Tensor<2>),
}

impl Gradient {
    pub fn zeros_like(tensor: &Tensor<2>) -> Self {
        match is_on_cpu(tensor) {
            true => Self::Buffer(Buffer::zeros(tensor.shape().num_elements())),
            false => Self::Tensor(tensor.clone().without_autodiff().zeros_like()),
        }
    }

    /// Adds `rows` to this gradient, from the row `first` on.
    pub fn add(&mut self, first: usize, rows: Tensor<2>) {
        let [count, size] = rows.dims();
        match self {
            Self::Buffer(sums) => {
                let rows = Values::of(&rows);
                let pairs = sums[first * size..].iter_mut().zip(rows.iter());
                pairs.for_each(|(sum, g)| *sum += g);
            }
            Self::Tensor(sums) if sums.dims()[0] == count => sums.inplace(|sums| sums + rows),
            Self::Tensor(sums) => {
                let added = sums.clone().narrow(0, first, count) + rows;
                sums.inplace(|sums| sums.slice_assign([first..first + count, 0..size], added));
            }
        }
    }

    /// The gradient as a tensor of so many rows.
    pub fn into_tensor(self, rows: usize) -> Tensor<2> {
        match self {
            Self::Buffer(values) => {
                let shape = [rows, values.len() / rows];
                from_buffer(values, shape, &cpu())
            }
            Self::Tensor(tensor) => tensor,
        }
    }

    /// Back-propagates from the `outputs` of a sigmoid to its logits.
    pub fn through_sigmoid(self, isa: Isa, outputs: &Tensor<2>) -> Self {
        match self {
            Self::Buffer(mut gradient) => {
                sigmoid_backward(isa, &Values::of(outputs), &mut gradient);
                Self::Buffer(gradient)
            }
            Self::Tensor(gradient) => Self::Tensor(through_sigmoid(gradient, outputs)),
        }
    }

    /// `objective`, with a surrogate loss added whose gradient at `input` is this gradient. See
    /// [`with_gradient`].
    pub fn add_to(self, objective: Tensor<1>, input: Tensor<2>) -> Tensor<1> {
        match self {
            Self::Buffer(gradient) => objective + attach(input, gradient),
            Self::Tensor(gradient) => with_gradient(objective, input, &gradient),
        }
    }
}

/// The sum of the squares of each run's values.
#[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
pub(crate) fn squared_norm(x: &Tensor<2>, runs: Runs) -> LazyScalar {
    #[cfg(feature = "gpu")]
    if !is_on_cpu(x) {
        let norms = unbraid_gpu::squared_norms(&gpu::buffer(x), runs.0);
        return LazyScalar::of(&gpu::tensor(norms, [runs.0], &x.device()));
    }
    let values = Values::of(x);
    f64::from(ndarray::aview1(&values).dot(&ndarray::aview1(&values))).into()
}
