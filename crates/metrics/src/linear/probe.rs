//! Logistic regression on embeddings.
//!
//! The regression in `fit/logistic.rs` is optimised for few latents and many classes. This one is
//! for wide rows, where memory bandwidth is the limit: each row is read once per pass, in `f32`,
//! and in parallel.

use ndarray::parallel::prelude::*;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use rayon::slice::ParallelSlice;

use crate::fit::{lbfgs, vectorised};
use crate::stats::{argmax, max};

/// The most partial sums of the gradient, and the least rows in one.
const PARTS: usize = 32;
const LEAST_ROWS: usize = 2048;
const LANES: usize = 16;

/// An affine map from a row to a logit for each class.
#[derive(Clone, Debug)]
pub struct Probe {
    /// `[width, classes]`
    pub weights: Array2<f32>,
    /// One for each class.
    pub bias: Array1<f32>,
}

impl Probe {
    /// Minimises the weighted sum of cross-entropies plus `‖W‖²/(2c)`, as scikit-learn does.
    pub fn fit(
        rows: ArrayView2<f32>,
        (targets, classes): (&[usize], usize),
        weights: &[f64],
        c: f64,
    ) -> Self {
        let rows = rows.as_standard_layout();
        let problem = Problem {
            values: rows.as_slice().expect("a standard layout"),
            width: rows.ncols(),
            targets,
            classes,
            weights,
            c,
        };
        let start = Array1::zeros(classes * (problem.width + 1));
        let best = lbfgs::minimise(start, |flat| Ok(problem.objective(flat)));
        let best = best.expect("the objective cannot fail");
        let at = |class: usize, j: usize| best[class * (problem.width + 1) + j] as f32;
        Self {
            weights: Array2::from_shape_fn((problem.width, classes), |(j, class)| at(class, j)),
            bias: Array1::from_shape_fn(classes, |class| at(class, problem.width)),
        }
    }

    /// `[rows, classes]`
    pub fn logits(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        rows.dot(&self.weights) + &self.bias
    }

    /// The class with the largest of each row's `logits`.
    pub fn choose(logits: ArrayView2<f32>) -> Vec<usize> {
        let rows = logits.axis_iter(Axis(0));
        rows.map(|row| argmax(row.iter().map(|&logit| logit.into())))
            .collect()
    }
}

struct Problem<'a> {
    values: &'a [f32],
    width: usize,
    targets: &'a [usize],
    classes: usize,
    weights: &'a [f64],
    c: f64,
}

impl Problem<'_> {
    /// The objective and its gradient, divided by the number of rows. `flat` has each class's
    /// weights and then its bias.
    fn objective(&self, flat: &Array1<f64>) -> (f64, Array1<f64>) {
        let (count, stride) = (self.targets.len(), self.width + 1);
        let mut gradient = flat / self.c;
        let biases = gradient.iter_mut().skip(self.width).step_by(stride);
        biases.for_each(|bias| *bias = 0.0);
        let mut loss = gradient.dot(flat) / 2.0;

        let length = count.div_ceil(PARTS).max(LEAST_ROWS);
        let parts = self.values.par_chunks(length * self.width).enumerate();
        let flat = flat.as_slice().expect("a plain vector");
        let parts = parts.map(|(part, values)| {
            vectorised(
                #[inline(always)]
                || self.part(flat, values, part * length),
            )
        });
        for (part_loss, part_gradient) in parts.collect::<Vec<_>>() {
            loss += part_loss;
            gradient += &Array1::from(part_gradient);
        }
        (loss / count as f64, gradient / count as f64)
    }

    #[inline(always)]
    fn part(&self, flat: &[f64], values: &[f32], first_row: usize) -> (f64, Vec<f64>) {
        let (width, stride) = (self.width, self.width + 1);
        // Two classes have a single weight vector: the first class stays at zero.
        let free = usize::from(self.classes == 2)..self.classes;
        let (mut loss, mut gradient) = (0.0, vec![0.0; flat.len()]);
        let mut logits = vec![0.0; self.classes];
        for (x, row) in values.chunks(width).zip(first_row..) {
            for class in free.clone() {
                let w = &flat[class * stride..][..stride];
                logits[class] = dot(&w[..width], x) + w[width];
            }
            let top = max(logits.iter().copied());
            let log_sum = top + logits.iter().map(|l| (l - top).exp()).sum::<f64>().ln();
            let (target, weight) = (self.targets[row], self.weights[row]);
            loss += weight * (log_sum - logits[target]);
            for class in free.clone() {
                let error = weight * ((logits[class] - log_sum).exp() - f64::from(class == target));
                let slope = &mut gradient[class * stride..][..stride];
                for (slope, &x) in slope.iter_mut().zip(x) {
                    *slope += error * f64::from(x);
                }
                slope[width] += error;
            }
        }
        (loss, gradient)
    }
}

#[inline(always)]
fn dot(w: &[f64], x: &[f32]) -> f64 {
    let ((w, w_rest), (x, x_rest)) = (w.as_chunks::<LANES>(), x.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (w, x) in w.iter().zip(x) {
        for lane in 0..LANES {
            sums[lane] += w[lane] * f64::from(x[lane]);
        }
    }
    let rest = w_rest.iter().zip(x_rest).map(|(w, &x)| w * f64::from(x));
    std::hint::black_box(sums).into_iter().chain(rest).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let (rows, width) = (2500, 19);
        let values = Vec::from_iter((0..rows * width).map(|i| (i as f32 * 0.37).sin()));
        let weights = Vec::from_iter((0..rows).map(|row| 0.5 + (row % 3) as f64));
        for classes in [2, 3] {
            let targets = Vec::from_iter((0..rows).map(|row| row * row / 7 % classes));
            let problem = Problem {
                values: &values,
                width,
                targets: &targets,
                classes,
                weights: &weights,
                c: 0.1,
            };
            let fixed = if classes == 2 { width + 1 } else { 0 };
            let start = |i: usize| if i < fixed { 0.0 } else { (i as f64).cos() };
            let flat = Array1::from_shape_fn(classes * (width + 1), start);
            let (_, gradient) = problem.objective(&flat);
            for place in fixed..flat.len() {
                let loss = |nudge: f64| {
                    let mut nudged = flat.clone();
                    nudged[place] += nudge;
                    problem.objective(&nudged).0
                };
                assert!(((loss(1e-4) - loss(-1e-4)) / 2e-4 - gradient[place]).abs() < 1e-7);
            }
        }
    }
}
