//! Multinomial logistic regression with an L2 penalty and free intercepts.

use std::f64::consts::{LN_2, LOG2_E};

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::{compact, lbfgs, vectorised};
use crate::input::Defined;
use crate::progress::Progress;
use crate::stats::{argmax, tally};

/// Rows whose logits stay in cache together.
const BLOCK: usize = 256;

/// The work of one fit that runs to the iteration limit, for cost models.
pub(crate) fn logistic_cost(rows: f64, latents: f64, classes: f64) -> f64 {
    100.0 * rows * classes * (3.0 + 0.15 * latents)
}

#[derive(Clone)]
pub(crate) struct Logistic {
    /// The classes seen in training, ascending.
    pub classes: Vec<usize>,
    /// (classes, latents + 1), with the intercepts last.
    weights: Array2<f64>,
}

/// Training rows, to be fitted with one penalty or several.
pub(crate) struct Problem {
    /// The codes and a column of ones.
    inputs: Array2<f64>,
    classes: Vec<usize>,
    targets: Vec<usize>,
    row_weights: Vec<f64>,
}

impl Problem {
    pub fn new(codes: ArrayView2<f64>, classes: &[usize]) -> Self {
        let (classes, targets) = compact(classes);
        Self {
            inputs: with_ones(codes),
            classes,
            row_weights: vec![1.0; targets.len()],
            targets,
        }
    }

    /// Gives every class the same total weight.
    pub fn balanced(mut self) -> Self {
        let sizes = tally(self.targets.iter().copied(), self.classes.len());
        let even_size = self.targets.len() as f64 / sizes.len() as f64;
        self.row_weights = self
            .targets
            .iter()
            .map(|&y| even_size / sizes[y] as f64)
            .collect();
        self
    }

    /// Minimises the summed cross-entropy plus ‖W‖²/(2c), from zero or from the mean of `starts`.
    pub fn fit(&self, c: f64, starts: &[&Logistic], progress: &Progress) -> Defined<Logistic> {
        let shape = (self.classes.len(), self.inputs.ncols());
        let mut start = Array2::zeros(shape);
        for model in starts.iter().filter(|model| model.classes == self.classes) {
            start.scaled_add(1.0 / starts.len() as f64, &model.weights);
        }
        let unflatten =
            |flat: &Array1<f64>| Array2::from_shape_fn(shape, |(y, j)| flat[y * shape.1 + j]);
        let best = lbfgs::minimise(Array1::from_iter(start), |flat| {
            progress.poll()?;
            let (loss, gradient) = self.objective(&unflatten(flat), c);
            Ok((loss, Array1::from_iter(gradient)))
        })?;
        Ok(Logistic {
            classes: self.classes.clone(),
            weights: unflatten(&best),
        })
    }

    /// The objective divided by the number of rows, which is the scale of scikit-learn's tolerance.
    fn objective(&self, weights: &Array2<f64>, c: f64) -> (f64, Array2<f64>) {
        let mut gradient = weights / c;
        gradient.column_mut(weights.ncols() - 1).fill(0.0);
        let mut loss = (&gradient * weights).sum() / 2.0;

        let mut logits = Array2::zeros((weights.nrows(), BLOCK));
        let blocks = self.inputs.axis_chunks_iter(Axis(0), BLOCK);
        let labels = self
            .targets
            .chunks(BLOCK)
            .zip(self.row_weights.chunks(BLOCK));
        for (inputs, (targets, row_weights)) in blocks.zip(labels) {
            let used = s![.., ..targets.len()];
            general_mat_mul(1.0, weights, &inputs.t(), 0.0, &mut logits.slice_mut(used));
            let by_class = logits
                .as_slice_mut()
                .expect("it was made contiguous")
                .as_chunks_mut()
                .0;
            loss += vectorised(
                #[inline(always)]
                || cross_entropy(by_class, targets, row_weights),
            );
            general_mat_mul(1.0, &logits.slice(used), &inputs, 1.0, &mut gradient);
        }
        // Two classes have a single weight vector: the first class stays at zero.
        if self.classes.len() == 2 {
            gradient.row_mut(0).fill(0.0);
        }
        let rows = self.targets.len() as f64;
        (loss / rows, gradient / rows)
    }
}

impl Logistic {
    /// The log-probabilities, as (rows, classes).
    pub fn log_probabilities(&self, codes: ArrayView2<f64>) -> Array2<f64> {
        let mut logits = self.logits(codes);
        for mut row in logits.rows_mut() {
            row -= crate::stats::max(row.iter().copied());
            row -= row.iter().map(|logit| logit.exp()).sum::<f64>().ln();
        }
        logits
    }

    pub fn predict(&self, codes: ArrayView2<f64>) -> Vec<usize> {
        let logits = self.logits(codes);
        let best = logits
            .rows()
            .into_iter()
            .map(|row| argmax(row.iter().copied()));
        best.map(|place| self.classes[place]).collect()
    }

    fn logits(&self, codes: ArrayView2<f64>) -> Array2<f64> {
        with_ones(codes).dot(&self.weights.t())
    }
}

fn with_ones(codes: ArrayView2<f64>) -> Array2<f64> {
    let mut inputs = Array2::ones((codes.nrows(), codes.ncols() + 1));
    inputs.slice_mut(s![.., ..codes.ncols()]).assign(&codes);
    inputs
}

/// The weighted loss of a block of rows. Turns the logits into its derivatives.
#[inline(always)]
fn cross_entropy(by_class: &mut [[f64; BLOCK]], targets: &[usize], weights: &[f64]) -> f64 {
    let rows = targets.len().min(BLOCK);
    let mut top = [f64::NEG_INFINITY; BLOCK];
    for logits in &*by_class {
        for i in 0..rows {
            top[i] = if logits[i] > top[i] {
                logits[i]
            } else {
                top[i]
            };
        }
    }
    let mut loss = 0.0;
    for i in 0..rows {
        loss += weights[i] * (top[i] - by_class[targets[i]][i]);
    }
    let mut sum = [0.0; BLOCK];
    for logits in &mut *by_class {
        for i in 0..rows {
            logits[i] = exp_of_negative(logits[i] - top[i]);
            sum[i] += logits[i];
        }
    }
    let mut scale = [0.0; BLOCK];
    for i in 0..rows {
        loss += weights[i] * sum[i].ln();
        scale[i] = weights[i] / sum[i];
    }
    for odds in &mut *by_class {
        for i in 0..rows {
            odds[i] *= scale[i];
        }
    }
    for i in 0..rows {
        by_class[targets[i]][i] -= weights[i];
    }
    loss
}

/// eˣ for x ≤ 0, to about 1e-12, in arithmetic that vectorises. It stops falling at e⁻¹⁰⁰.
#[inline(always)]
fn exp_of_negative(x: f64) -> f64 {
    /// Adding this rounds to a whole number, and leaves that number in the lowest bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    let x = if x > -100.0 { x } else { -100.0 };
    let rounded = x * LOG2_E + ROUNDER;
    let r = x - (rounded - ROUNDER) * LN_2;
    let two_to_the_whole = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    // The Padé approximant of order (4, 4).
    let r2 = r * r;
    let even = 1680.0 + r2 * (180.0 + r2);
    let odd = r * (840.0 + 20.0 * r2);
    two_to_the_whole * (even + odd) / (even - odd)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_exponential_is_close() {
        for x in (0..10_000).map(|i| f64::from(i) * -0.01) {
            assert!((exp_of_negative(x) / x.exp() - 1.0).abs() < 5e-12, "{x}");
        }
    }

    #[test]
    fn the_gradient_matches_finite_differences() {
        let codes = Array2::from_shape_fn((300, 2), |(i, j)| ((i * (j + 2)) as f64).sin());
        let classes: Vec<usize> = (0..300).map(|i| i * i % 5).collect();
        let problem = Problem::new(codes.view(), &classes).balanced();
        let weights = Array2::from_shape_fn((3, 3), |(y, j)| ((y + 3 * j) as f64).cos());
        let (_, gradient) = problem.objective(&weights, 0.1);
        for (place, expected) in gradient.indexed_iter() {
            let loss = |nudge: f64| {
                let mut nudged = weights.clone();
                nudged[place] += nudge;
                problem.objective(&nudged, 0.1).0
            };
            assert!(((loss(1e-4) - loss(-1e-4)) / 2e-4 - expected).abs() < 1e-7);
        }
    }
}
