//! The leading axis of runs, and sums that give the same bytes every time.

use burn::prelude::*;

use super::tensors::is_on_cpu;

/// The number of runs that a step serves. The rows of a tensor are those of one run after another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Runs(pub usize);

impl Runs {
    pub const ONE: Self = Self(1);

    /// The number of rows that each run has in `x`.
    pub fn rows(self, x: &Tensor<2>) -> usize {
        x.dims()[0] / self.0
    }

    /// `x` as `[runs, rows, columns]`.
    pub fn split(self, x: Tensor<2>) -> Tensor<3> {
        let shape = [self.0, self.rows(&x), x.dims()[1]];
        x.reshape(shape)
    }

    /// Some consecutive rows of each run, from its row `start` on.
    pub fn narrow(self, x: Tensor<2>, start: usize, rows: usize) -> Tensor<2> {
        self.split(x).narrow(1, start, rows).flatten(0, 1)
    }

    /// For each run, its rows in each of the `parts`.
    pub fn cat<const N: usize>(self, parts: [Tensor<2>; N]) -> Tensor<2> {
        Tensor::cat(parts.map(|part| self.split(part)).into(), 1).flatten(0, 1)
    }

    /// The sum of each run's values. On a GPU, burn's own sum uses atomic additions, whose order varies.
    pub fn sum<const D: usize>(self, x: Tensor<D>) -> Tensor<1> {
        if is_on_cpu(&x) {
            #[allow(clippy::disallowed_methods, reason = "on the CPU its order is fixed")]
            return x.sum();
        }
        // A GPU computes each sum on a single thread, so a long one is taken in two stages.
        const LONG: usize = 256;
        let count = x.shape().num_elements() / self.0;
        let parts = (2..=count.isqrt()).rfind(|parts| count > LONG && count.is_multiple_of(*parts));
        let short = match parts {
            Some(parts) => x
                .reshape([self.0, parts, count / parts])
                .sum_dim(2)
                .reshape([self.0, parts]),
            None => x.reshape([self.0, count]),
        };
        short.sum_dim(1).reshape([self.0])
    }

    /// The mean of each run's values.
    pub fn mean<const D: usize>(self, x: Tensor<D>) -> Tensor<1> {
        let count = x.shape().num_elements() / self.0;
        match is_on_cpu(&x) {
            true => x.mean(),
            false => self.sum(x) / count as f64,
        }
    }
}

/// The sum of all values, for a method whose step serves one run.
pub(crate) fn sum<const D: usize>(x: Tensor<D>) -> Tensor<1> {
    Runs::ONE.sum(x)
}
