//! The inner products of a batch of samples, and gradients through them.

use std::cell::OnceCell;

use burn::prelude::*;
use ndarray::{Array2, ArrayView2};
use unbraid_kernels::{Isa, Link, Rows};

use super::gradient::{Gradient, squared_norm};
use super::pointwise::sigmoid;
use super::tensors::{Values, from_array, is_on_cpu, to_array};

/// A batch `Y = link(values)`. Its Gram matrices are cached, since several regularisers may need
/// them.
pub(crate) struct SampleRows {
    values: Tensor<2>,
    link: Link,
    isa: Isa,
    grams: [OnceCell<Array2<f64>>; 2],
}

impl SampleRows {
    pub fn new(values: &Tensor<2>, link: Link, isa: Isa) -> Self {
        Self {
            values: values.clone().without_autodiff(),
            link,
            isa,
            grams: Default::default(),
        }
    }

    /// See [`Rows::gram`].
    pub fn gram(&self, relative: bool) -> &Array2<f64> {
        self.grams[usize::from(relative)].get_or_init(|| {
            if is_on_cpu(&self.values) {
                return self.rows(&Values::of(&self.values)).gram(relative);
            }
            let y = match (self.linked(), relative) {
                (y, true) => y.clone() - y.narrow(0, 0, 1),
                (y, false) => y,
            };
            to_array(y.clone().matmul(y.transpose())).mapv(f64::from)
        })
    }

    /// See [`Rows::add_mixed`].
    pub fn add_mixed(&self, mixing: ArrayView2<f64>, gradient: &mut Gradient) -> f64 {
        if let Gradient::Buffer(sums) = gradient {
            return self.rows(&Values::of(&self.values)).add_mixed(mixing, sums);
        }
        let (mixing, y) = (mixing.mapv(|x| x as f32), self.linked());
        let mut added = from_array(mixing.view(), &y.device()).matmul(y.clone());
        if self.link == Link::Sigmoid {
            added = added * y.clone() * (1.0 - y);
        }
        let norm = squared_norm(&added).sqrt().read();
        gradient.add(0, added);
        norm
    }

    fn linked(&self) -> Tensor<2> {
        match self.link {
            Link::Identity => self.values.clone(),
            Link::Sigmoid => sigmoid(self.isa, &self.values),
        }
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
