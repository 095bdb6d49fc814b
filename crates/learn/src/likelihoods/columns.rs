//! The reconstruction loss of a table's rows:
//! `weight · (Σ (output − x)² over the numbers + Σ cross-entropy over the categories)`.
//!
//! Missing values add no loss, so the decoder learns to predict them from the other columns.

use std::ops::Range;

use burn::prelude::*;
use burn::tensor::activation::{log_softmax, softmax};
use rayon::prelude::*;
use unbraid_data::Schema;
use unbraid_kernels::{Buffer, Isa, Link, Reconstruction};

use super::likelihood::Likelihood;
use crate::engine::{Gradient, Values, from_buffer, indices, is_on_cpu};
use crate::onnx::Value;
use crate::statistics::{TrainingSamples, jensen_gaps, p_ln_p};

pub(super) struct Columns {
    /// The number of slots in a row, and how many of the first ones are numbers.
    width: usize,
    numbers: usize,
    /// The slots of each category and each sentinel's indicator, whose outputs are logits.
    blocks: Vec<Range<usize>>,
    weight: f32,
}

impl Columns {
    pub fn new(schema: &Schema, weight: f32) -> Self {
        Self {
            width: schema.values(),
            numbers: schema.numbers().count(),
            blocks: schema.blocks(),
            weight,
        }
    }

    /// The loss of the categories alone, on the CPU. It passes over all other slots.
    pub fn of_labels(schema: &Schema, weight: f32) -> Self {
        Self {
            numbers: 0,
            ..Self::new(schema, weight)
        }
    }

    /// The summed loss, and the gradient of `scale` times it.
    pub fn evaluate(&self, outputs: &[f32], targets: &[f32], scale: f32) -> Reconstruction {
        // Each task has whole rows, and about this many values.
        const TASK: usize = 16_384;
        let (mut gradient, gain) = (Buffer::scratch(outputs.len()), scale * self.weight);
        let size = TASK.next_multiple_of(self.width);
        let tasks = (
            outputs.par_chunks(size),
            targets.par_chunks(size),
            gradient.par_chunks_mut(size),
        );
        let sums = tasks.into_par_iter().map(|(outputs, targets, gradient)| {
            let rows = outputs.chunks(self.width).zip(targets.chunks(self.width));
            let losses = (rows.zip(gradient.chunks_mut(self.width)))
                .map(|((output, x), slope)| self.evaluate_row(output, x, gain, slope));
            [losses.sum(), sum_of_squares(gradient)]
        });
        let sums: Vec<[f64; 2]> = sums.collect();
        let [loss, squares] = [0, 1].map(|which| sums.iter().map(|sums| sums[which]).sum::<f64>());
        Reconstruction {
            loss: f64::from(self.weight) * loss,
            gradient,
            gradient_norm: squares.sqrt(),
        }
    }

    /// One row's unweighted loss. The gradient of `gain` times it is written to `slope`.
    fn evaluate_row(&self, output: &[f32], x: &[f32], gain: f32, slope: &mut [f32]) -> f64 {
        let (errors, rest) = slope.split_at_mut(self.numbers);
        for ((error, output), x) in errors.iter_mut().zip(output).zip(x) {
            *error = if x.is_nan() { 0.0 } else { output - x };
        }
        let mut loss = sum_of_squares(errors);
        errors.iter_mut().for_each(|error| *error *= gain * 2.0);
        rest.fill(0.0);
        for block in self.blocks.iter().filter(|block| !x[block.start].is_nan()) {
            let normaliser = log_sum_exp(&output[block.clone()]);
            for j in block.clone() {
                loss += f64::from(x[j] * (normaliser - output[j]));
                slope[j] = gain * (probability(output[j] - normaliser) - x[j]);
            }
        }
        loss
    }

    /// Turns each category's logits into probabilities. It passes no gradient; [`Self::backward`]
    /// does.
    pub fn probabilities(&self, outputs: &Tensor<2>) -> Tensor<2> {
        let outputs = outputs.clone().without_autodiff();
        if !is_on_cpu(&outputs) {
            return self.by_block(&outputs, |logits| softmax(logits, 1));
        }
        let mut values = Values::of(&outputs).to_vec();
        for row in values.chunks_mut(self.width) {
            for block in &self.blocks {
                let logits = &mut row[block.clone()];
                let normaliser = log_sum_exp(logits);
                (logits.iter_mut()).for_each(|l| *l = probability(*l - normaliser));
            }
        }
        Tensor::from_data(TensorData::new(values, outputs.dims()), &outputs.device())
    }

    /// Back-propagates a `gradient` at the predictions `p` through [`Self::probabilities`].
    pub fn backward(&self, p: &Tensor<2>, gradient: Gradient) -> Tensor<2> {
        let mut gradient = match gradient {
            Gradient::Buffer(gradient) => gradient,
            Gradient::Tensor(g) => {
                let spread = |pg: Tensor<2>| pg.clone().sum_dim(1).expand(pg.dims());
                let mean = self.by_block(&(p.clone() * g.clone()), spread);
                return (p.clone() * (g.clone() - mean)).mask_where(self.numbers_in(p), g);
            }
        };
        for (p, g) in (Values::of(p).chunks(self.width)).zip(gradient.chunks_mut(self.width)) {
            for block in &self.blocks {
                let mean: f32 = block.clone().map(|j| p[j] * g[j]).sum();
                block.clone().for_each(|j| g[j] = p[j] * (g[j] - mean));
            }
        }
        from_buffer(gradient, p.dims(), &p.device())
    }

    /// The `rows`, with `change` applied to the slots of each category.
    fn by_block(&self, rows: &Tensor<2>, change: impl Fn(Tensor<2>) -> Tensor<2>) -> Tensor<2> {
        let slots = |range: &Range<usize>| rows.clone().narrow(1, range.start, range.len());
        let numbers = (self.numbers > 0).then(|| slots(&(0..self.numbers)));
        let blocks = self.blocks.iter().map(slots).map(change);
        Tensor::cat(numbers.into_iter().chain(blocks).collect(), 1)
    }

    fn numbers_in(&self, rows: &Tensor<2>) -> Tensor<2, Bool> {
        let slots = indices(0..self.width, [self.width], &rows.device());
        (slots.lower_elem(self.numbers as i64).unsqueeze::<2>()).expand(rows.dims())
    }
}

/// Sums in eight lanes, so that the loop vectorises.
fn sum_of_squares(values: &[f32]) -> f64 {
    let (square, (chunks, rest)) = (|&x: &f32| f64::from(x).powi(2), values.as_chunks::<8>());
    let add =
        |lanes: [f64; 8], chunk: &[f32; 8]| std::array::from_fn(|k| lanes[k] + square(&chunk[k]));
    let lanes = chunks.iter().fold([0.0; 8], add);
    lanes.into_iter().chain(rest.iter().map(square)).sum()
}

impl Likelihood for Columns {
    fn link(&self) -> Link {
        Link::Identity
    }

    fn terms(&self, outputs: Tensor<2>, x: Tensor<2>) -> [Tensor<2>; 2] {
        let missing = x.clone().is_nan();
        let x = x.mask_fill(missing.clone(), 0);
        let logs = self.by_block(&outputs, |logits| log_softmax(logits, 1));
        let (is_number, error) = (self.numbers_in(&x), outputs - x.clone());
        [
            (-(x.clone() * logs.clone())).mask_where(is_number.clone(), error.clone().square()),
            (logs.exp() - x).mask_where(is_number, error * 2),
        ]
        .map(|term| term.mask_fill(missing.clone(), 0) * self.weight)
    }

    /// The setting `column_weight` is left out, so that it still counts after `min_signal`.
    fn variation(&self, data: TrainingSamples) -> f64 {
        let (variances, entropies) = (jensen_gaps(data, |x| x * x), jensen_gaps(data, p_ln_p));
        let labels = (self.blocks.iter()).flat_map(|block| &entropies[block.clone()]);
        variances[..self.numbers].iter().chain(labels).sum()
    }

    fn on_cpu(&self, _: Isa, outputs: &[f32], x: &[f32], scale: f32) -> Option<Reconstruction> {
        Some(self.evaluate(outputs, x, scale))
    }

    fn predict(&self, _: Isa, outputs: Tensor<2>) -> Tensor<2> {
        self.probabilities(&outputs)
    }

    /// The caller applies the softmax, since it also picks each category's likeliest label.
    fn export_prediction<'g>(&self, outputs: Value<'g>) -> Value<'g> {
        outputs
    }

    /// A softmax couples several outputs, so it cannot be a link, and is applied here.
    fn with_link_inputs(
        &self,
        outputs: &Tensor<2>,
        at_outputs: &mut Gradient,
        regularise: &mut dyn FnMut(&Tensor<2>, &mut Gradient),
    ) {
        let (p, mut gradient) = (self.probabilities(outputs), Gradient::zeros_like(outputs));
        regularise(&p, &mut gradient);
        at_outputs.add(0, self.backward(&p, gradient));
    }
}

pub(super) fn log_sum_exp(logits: &[f32]) -> f32 {
    let top = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    top + logits
        .iter()
        .map(|l| probability(l - top))
        .sum::<f32>()
        .ln()
}

/// `e^log`, with tiny values set to zero. Subnormal numbers would slow every layer that they reach.
pub(super) fn probability(log: f32) -> f32 {
    if log < -30.0 { 0.0 } else { log.exp() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{cpu, sum};

    const NAN: f32 = f32::NAN;
    const OUTPUTS: [f32; 10] = [0.5, -1.0, 0.0, 1.0, -2.0, 2.0, 0.25, 3.0, 0.5, 0.0];
    const TARGETS: [f32; 10] = [1.5, NAN, 0.0, 1.0, 0.0, 0.0, 0.25, NAN, NAN, NAN];

    fn columns() -> Columns {
        Columns {
            width: 5,
            numbers: 2,
            blocks: Vec::from_iter(std::iter::once(2..5)),
            weight: 3.0,
        }
    }

    fn differences(value: impl Fn(&[f32]) -> f64) -> impl Iterator<Item = f64> {
        (0..OUTPUTS.len()).map(move |j| {
            let [below, above] = [-0.01, 0.01].map(|step| {
                let mut moved = OUTPUTS;
                moved[j] += step;
                value(&moved)
            });
            (above - below) / 0.02
        })
    }

    #[test]
    fn the_loss_is_squared_error_and_cross_entropy_of_what_is_there() {
        let entropy = (1.0 + 1_f64.exp() + (-2_f64).exp()).ln() - 1.0;
        let found = columns().evaluate(&OUTPUTS, &TARGETS, 0.5);
        assert!((found.loss - 3.0 * (1.0 + entropy + 4.0)).abs() < 1e-5);
        let loss = |outputs: &[f32]| 0.5 * columns().evaluate(outputs, &TARGETS, 1.0).loss;
        for (&ours, expected) in found.gradient.iter().zip(differences(loss)) {
            assert!(
                (f64::from(ours) - expected).abs() < 1e-3,
                "{ours} {expected}"
            );
        }
    }

    #[test]
    fn gradients_pass_back_through_the_probabilities() {
        let slopes: [f32; 10] = std::array::from_fn(|j| (j as f32).sin());
        let tensor = |values: &[f32]| Tensor::<1>::from_data(values, &cpu()).reshape([2, 5]);
        let predicted = |outputs: &[f32]| columns().probabilities(&tensor(outputs));
        let value = |outputs: &[f32]| sum(predicted(outputs) * tensor(&slopes)).into_scalar();
        let mut gradient = Gradient::zeros_like(&tensor(&slopes));
        gradient.add(0, tensor(&slopes));
        let gradient = Values::of(&columns().backward(&predicted(&OUTPUTS), gradient));
        for (&ours, expected) in gradient.iter().zip(differences(value)) {
            assert!(
                (f64::from(ours) - expected).abs() < 1e-3,
                "{ours} {expected}"
            );
        }
    }
}
