//! The inner products of a batch of samples, and gradients through them.

use std::cell::OnceCell;

use burn::prelude::*;
use ndarray::{Array2, ArrayView2};
use unbraid_kernels::{Isa, Link, Rows};

use super::gradient::{Gradient, squared_norm};
use super::layer::product;
use super::losses::LazyScalar;
use super::pointwise::{sigmoid, through_sigmoid};
use super::runs::Runs;
use super::tensors::{Values, from_array};
#[cfg(feature = "gpu")]
use super::{gpu, tensors::is_on_cpu, tensors::to_f64};

/// Each run's batch `Y = link(values)`. What follows from it is cached, since several regularisers
/// may need it.
pub(crate) struct SampleRows {
    values: Tensor<2>,
    link: Link,
    runs: Runs,
    isa: Isa,
    linked: OnceCell<Tensor<2>>,
    grams: [OnceCell<Array2<f64>>; 2],
}

impl SampleRows {
    pub fn new(values: &Tensor<2>, link: Link, runs: Runs, isa: Isa) -> Self {
        Self {
            values: values.clone().without_autodiff(),
            link,
            runs,
            isa,
            linked: OnceCell::new(),
            grams: Default::default(),
        }
    }

    /// See [`Rows::gram`]. A GPU is waited for.
    pub fn gram(&self, relative: bool) -> &Array2<f64> {
        self.grams[usize::from(relative)].get_or_init(|| {
            #[cfg(feature = "gpu")]
            if !is_on_cpu(&self.values) {
                let shape = [self.values.dims()[0]; 2];
                return to_f64(&gpu::tensor(
                    self.gram_on_gpu(relative),
                    shape,
                    &self.values.device(),
                ));
            }
            self.rows(&Values::of(&self.values)).gram(relative)
        })
    }

    /// Each run's [`Self::gram`], left on the GPU.
    #[cfg(feature = "gpu")]
    pub fn gram_on_gpu(&self, relative: bool) -> unbraid_gpu::Buffer {
        let mut y = self.runs.split(self.linked());
        if relative {
            y = y.clone() - y.narrow(1, 0, 1);
        }
        unbraid_gpu::gram(&gpu::buffer(&y), y.dims()[1], self.runs.0)
    }

    /// See [`Rows::add_mixed`].
    pub fn add_mixed(&self, mixing: ArrayView2<f64>, gradient: &mut Gradient) -> LazyScalar {
        if let Gradient::Buffer(sums) = gradient {
            return self
                .rows(&Values::of(&self.values))
                .add_mixed(mixing, sums)
                .into();
        }
        let mixing = from_array(mixing.mapv(|x| x as f32).view(), &self.values.device());
        self.add_mixed_tensor(mixing, gradient)
    }

    /// Like [`Self::add_mixed`], with each run's matrix in a tensor.
    pub fn add_mixed_tensor(&self, mixing: Tensor<2>, gradient: &mut Gradient) -> LazyScalar {
        let mut added = self.mixed(mixing);
        if self.link == Link::Sigmoid {
            added = through_sigmoid(added, &self.linked());
        }
        let norm = squared_norm(&added, self.runs).sqrt();
        gradient.add(0, added);
        norm
    }

    /// Each run's `mixing·Y`.
    pub fn mixed(&self, mixing: Tensor<2>) -> Tensor<2> {
        product(self.isa, mixing, self.linked().flatten(0, 1), self.runs)
    }

    fn linked(&self) -> Tensor<2> {
        let linked = self.linked.get_or_init(|| match self.link {
            Link::Identity => self.values.clone(),
            Link::Sigmoid => sigmoid(self.isa, &self.values),
        });
        linked.clone()
    }

    fn rows<'a>(&self, values: &'a [f32]) -> Rows<'a> {
        Rows {
            values,
            count: self.values.dims()[0],
            link: self.link,
            isa: self.isa,
        }
    }
}
