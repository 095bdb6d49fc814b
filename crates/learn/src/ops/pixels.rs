//! A batch of images as a decoder or a generator predicts them.

use std::cell::OnceCell;

use burn::prelude::*;
use burn::tensor::activation;
use ndarray::{Array2, ArrayView2};
use unbraid_kernels::{Isa, Link, Rows};

use super::{Gradient, Values, from_array, from_buffer, is_on_cpu, squared_norm, to_array};

/// It passes no gradient; [`Gradient::through_sigmoid`] does.
pub(crate) fn sigmoid(isa: Isa, logits: &Tensor<2>) -> Tensor<2> {
    let logits = logits.clone().without_autodiff();
    if !is_on_cpu(&logits) {
        // A shader promises nothing of a value that overflows on the way.
        return activation::sigmoid(logits.clamp_min(-80));
    }
    let pixels = unbraid_kernels::sigmoid(isa, &Values::of(&logits));
    from_buffer(pixels, logits.dims(), &logits.device())
}

/// `Y = link(values)`, whose inner products are found once for all who ask.
pub(crate) struct Pixels {
    values: Tensor<2>,
    link: Link,
    isa: Isa,
    grams: [OnceCell<Array2<f64>>; 2],
}

impl Pixels {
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
        if let Gradient::Cpu(sums) = gradient {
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
