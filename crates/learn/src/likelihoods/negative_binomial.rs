//! The reconstruction loss of a table of counts: a negative binomial with a size factor, as in scVI
//! (Lopez et al., 2018).
//!
//! A column's mean is `μ = total · softmax(outputs + ln shares)`, where `total` is the row's own and
//! `shares` are those of the average training row. So the outputs are logits, and outputs of zero
//! predict the average row. The variance is `μ + μ²/θ`, with a learned `θ` for each column.
//!
//! The counts and the total are read from the sample. Missing counts take no part in the softmax,
//! and any categories have their usual cross-entropy. It is computed on the CPU only.

use burn::prelude::*;
use rayon::prelude::*;
use statrs::function::gamma::{digamma, ln_gamma};
use unbraid_data::{Counts, Schema};
use unbraid_kernels::{Buffer, Isa, Link, Reconstruction};

use super::columns::{Columns, log_sum_exp, probability};
use super::likelihood::{Likelihood, ReconstructionLoss};
use crate::engine::{Gradient, Parameter, Values, Weight, attach, cpu, from_buffer};
use crate::onnx::{Type, Value, beside};
use crate::statistics::TrainingSamples;

/// `ln θ` is this times the parameter, so that Adam's small steps settle it in a short run.
const GAIN: f64 = 5.0;

/// The limits of `ln θ`. At the upper one, the distribution is as good as Poisson.
const LOG_DISPERSIONS: [f64; 2] = [-7.0, 9.0];

pub(super) struct NegativeBinomial {
    counts: Counts,
    log_shares: Vec<f32>,
    /// `ln θ / GAIN` for each column of counts.
    dispersion: Parameter,
    labels: Columns,
    /// The number of slots in a sample.
    width: usize,
    weight: f32,
}

impl NegativeBinomial {
    pub fn new(
        schema: &Schema,
        counts: Counts,
        weight: f32,
        data: Option<TrainingSamples>,
    ) -> Self {
        let start = initial_dispersions(&counts, data).into_iter();
        let start = start.map(|theta| (theta.ln() / GAIN) as f32);
        Self {
            log_shares: Vec::from_iter(counts.shares.iter().map(|share| share.ln() as f32)),
            dispersion: Parameter::new("counts.dispersion".into(), vec![counts.columns()], start),
            labels: Columns::of_labels(schema, weight),
            width: schema.values(),
            weight,
            counts,
        }
    }

    /// `θ` for each column.
    fn dispersions(&self) -> Vec<f64> {
        let [least, most] = LOG_DISPERSIONS;
        let theta = |&value: &f32| (GAIN * f64::from(value)).clamp(least, most).exp();
        self.dispersion.values().iter().map(theta).collect()
    }

    /// Writes the logarithm of each column's share among the columns that are `known`.
    fn write_log_shares(&self, outputs: &[f32], known: impl Fn(usize) -> bool, out: &mut [f32]) {
        for (j, logit) in out.iter_mut().enumerate() {
            *logit = match known(j) {
                true => outputs[j] + self.log_shares[j],
                false => f32::NEG_INFINITY,
            };
        }
        let normaliser = log_sum_exp(out);
        out.iter_mut().for_each(|logit| *logit -= normaliser);
    }

    /// One row's loss. Its derivatives by the outputs and by each `ln θ` are written to `slopes`.
    fn row(&self, outputs: &[f32], x: &[f32], thetas: &[f64], slopes: [&mut [f32]; 2]) -> f64 {
        let (total, [at_outputs, at_thetas]) = (self.counts.total(x), slopes);
        if total == 0.0 {
            return 0.0;
        }
        let mut shares = vec![0.0; thetas.len()];
        self.write_log_shares(outputs, |j| !x[j].is_nan(), &mut shares);
        let (log_total, mut loss, mut sum_of_slopes) = (total.ln(), 0.0, 0.0);
        for (j, share) in shares.iter_mut().enumerate() {
            let log_mean = log_total + f64::from(*share);
            *share = probability(*share);
            if !x[j].is_nan() {
                let mean = total * f64::from(*share);
                let term = Term::new(self.counts.count(j, x), [mean, log_mean], thetas[j]);
                (loss, sum_of_slopes) = (loss + term.loss, sum_of_slopes + term.by_log_mean);
                (at_outputs[j], at_thetas[j]) = (term.by_log_mean as f32, term.by_log_theta as f32);
            }
        }
        // Through the softmax, raising one output lowers every other mean.
        for (slope, share) in at_outputs.iter_mut().zip(shares) {
            *slope -= share * sum_of_slopes as f32;
        }
        loss
    }

    /// The summed loss, and the gradients of `scale` times it at the outputs and at the parameter.
    fn evaluate(&self, outputs: &[f32], x: &[f32], scale: f32) -> (Reconstruction, Buffer) {
        let (width, columns, gain) = (self.width, self.counts.columns(), scale * self.weight);
        let (mut found, thetas) = (self.labels.evaluate(outputs, x, scale), self.dispersions());
        let mut at_thetas = Buffer::zeros(outputs.len() / width * columns);
        let rows = outputs.par_chunks(width).zip(x.par_chunks(width));
        let slopes = (found.gradient.par_chunks_mut(width)).zip(at_thetas.par_chunks_mut(columns));
        let of_rows = rows.zip(slopes).map(|((outputs, x), (slopes, at_thetas))| {
            let slopes = &mut slopes[..columns];
            let loss = self.row(outputs, x, &thetas, [slopes, at_thetas]);
            slopes.iter_mut().for_each(|slope| *slope *= gain);
            let squares: f64 = slopes.iter().map(|&g| f64::from(g).powi(2)).sum();
            (loss, squares)
        });
        // The sums are taken in order, so that they do not depend on the threads.
        let (losses, squares): (Vec<f64>, Vec<f64>) = of_rows.unzip();
        found.loss += f64::from(self.weight) * losses.iter().sum::<f64>();
        found.gradient_norm = (found.gradient_norm).hypot(squares.iter().sum::<f64>().sqrt());
        let mut at_parameter = Buffer::zeros(columns);
        for row in at_thetas.chunks(columns) {
            let pairs = at_parameter.iter_mut().zip(row);
            pairs.for_each(|(sum, slope)| *sum += gain * GAIN as f32 * slope);
        }
        (found, at_parameter)
    }

    /// Back-propagates a `gradient` at one row's `predicted` counts to their outputs.
    fn backward(&self, predicted: &[f32], gradient: &mut [f32]) {
        let (counts, mut sum) = (&self.counts, 0.0);
        let shares = Vec::from_iter((0..counts.columns()).map(|j| counts.share(j, predicted[j])));
        for (g, share) in gradient.iter_mut().zip(&shares) {
            let mean = counts.typical_total * share;
            *g *= (mean / (1.0 + mean) / counts.scale) as f32;
            sum += f64::from(*g);
        }
        (gradient.iter_mut().zip(shares)).for_each(|(g, share)| *g -= (share * sum) as f32);
    }

    /// The sample of a row that has the typical total, and the mean count in each column.
    fn typical_sample(&self, outputs: &Tensor<2>) -> Tensor<2> {
        let (counts, shape) = (&self.counts, outputs.dims());
        let outputs = Values::of(&self.labels.probabilities(outputs));
        let mut samples = Buffer::scratch(outputs.len());
        let rows = (outputs.par_chunks(self.width)).zip(samples.par_chunks_mut(self.width));
        rows.for_each(|(outputs, sample)| {
            sample.copy_from_slice(outputs);
            let slots = &mut sample[..counts.columns()];
            self.write_log_shares(outputs, |_| true, slots);
            for (j, slot) in slots.iter_mut().enumerate() {
                *slot = counts.slot(j, probability(*slot).into());
            }
            counts.write_total(counts.typical_total, sample);
        });
        from_buffer(samples, shape, &cpu())
    }
}

/// The negative log-probability of one count, and its derivatives.
struct Term {
    loss: f64,
    by_log_mean: f64,
    by_log_theta: f64,
}

impl Term {
    /// The mean comes with its logarithm, which stays finite where the mean has rounded to zero.
    #[inline]
    fn new(count: f64, [mean, log_mean]: [f64; 2], theta: f64) -> Self {
        let (spread, excess) = ((mean / theta).ln_1p(), (mean - count) / (theta + mean));
        let mut term = Self {
            loss: (theta + count) * spread,
            by_log_mean: theta * excess,
            by_log_theta: theta * (spread - excess),
        };
        if count > 0.0 {
            let [log_ways, slope] = log_ways(count, theta);
            term.loss -= log_ways + count * (log_mean - theta.ln());
            term.by_log_theta -= theta * slope;
        }
        term
    }
}

/// `ln(Γ(count + θ) / (Γ(θ) count!))`, and its derivative by `θ`.
fn log_ways(count: f64, theta: f64) -> [f64; 2] {
    // Most counts are small, and then a product is much quicker than the gamma function.
    if count <= 16.0 && count.fract() == 0.0 {
        let (mut product, mut slope) = (1.0, 0.0);
        for k in (0..count as u8).map(f64::from) {
            product *= (theta + k) / (k + 1.0);
            slope += 1.0 / (theta + k);
        }
        return [product.ln(), slope];
    }
    [
        ln_gamma(count + theta) - ln_gamma(theta) - ln_gamma(count + 1.0),
        digamma(count + theta) - digamma(theta),
    ]
}

/// Calls `visit` with the column, the count and the average row's mean, for each known count of some
/// training rows. Returns the number of rows.
fn each_count(
    counts: &Counts,
    data: TrainingSamples,
    mut visit: impl FnMut(usize, f64, f64),
) -> f64 {
    let mut rows = 0.0;
    data.for_each(|sample| {
        for (j, share) in counts.shares.iter().enumerate() {
            if !sample[j].is_nan() {
                visit(j, counts.count(j, sample), share * counts.total(sample));
            }
        }
        rows += 1.0;
    });
    rows
}

/// Each column's `θ` about the average row, by the method of moments.
fn initial_dispersions(counts: &Counts, data: Option<TrainingSamples>) -> Vec<f64> {
    // The sums of `μ²` and of the variance beyond Poisson's. Their first values draw a column with
    // few counts towards θ = 2.
    let mut sums = vec![[10.0, 5.0]; counts.columns()];
    if let Some(data) = data {
        each_count(counts, data, |j, count, mean| {
            sums[j][0] += mean * mean;
            sums[j][1] += (count - mean).powi(2) - count;
        });
    }
    // A latent may yet explain most of a column's variance, so no column starts as mere noise.
    let theta = |[squares, excess]: [f64; 2]| 1.0 / (excess / squares).clamp(0.01, 2.0);
    sums.into_iter().map(theta).collect()
}

impl Likelihood for NegativeBinomial {
    fn link(&self) -> Link {
        Link::Identity
    }

    fn terms(&self, _: Tensor<2>, _: Tensor<2>) -> [Tensor<2>; 2] {
        unreachable!("a run on counts is refused a GPU, and the CPU takes the fast path")
    }

    fn variation(&self, data: TrainingSamples) -> f64 {
        let (thetas, mut gap) = (self.dispersions(), 0.0);
        let rows = each_count(&self.counts, data, |j, count, mean| {
            let loss = |mean: f64| Term::new(count, [mean, mean.ln()], thetas[j]).loss;
            gap += loss(mean) - loss(count);
        });
        gap / rows + self.labels.variation(data)
    }

    fn parameter(&self) -> Option<&Parameter> {
        Some(&self.dispersion)
    }

    fn parameter_mut(&mut self) -> Option<&mut Parameter> {
        Some(&mut self.dispersion)
    }

    fn on_cpu(&self, _: Isa, outputs: &[f32], x: &[f32], scale: f32) -> Option<Reconstruction> {
        Some(self.evaluate(outputs, x, scale).0)
    }

    fn loss(
        &self,
        _: Isa,
        outputs: &Tensor<2>,
        x: &Tensor<2>,
        scale: &Weight,
    ) -> ReconstructionLoss {
        let (found, at_parameter) =
            self.evaluate(&Values::of(outputs), &Values::of(x), scale.on_host() as f32);
        let surrogate = || attach(self.dispersion.tensor(true).unsqueeze(), at_parameter);
        ReconstructionLoss {
            surrogate: outputs.is_autodiff().then(surrogate),
            ..found.into()
        }
    }

    fn predict(&self, _: Isa, outputs: Tensor<2>) -> Tensor<2> {
        self.typical_sample(&outputs)
    }

    /// Counts come out as their shares of the row, and categories as logits.
    fn export_prediction<'g>(&self, outputs: Value<'g>) -> Value<'g> {
        let (columns, offsets) = (self.counts.columns(), self.log_shares.iter());
        let offsets = (outputs.graph).numbers(Type::F32, &[columns], offsets.map(|&x| x.into()));
        let shares = (outputs.narrow(1, 0, columns) + offsets).along("Softmax", &[], 1);
        beside(&[shares, outputs.narrow(1, columns, self.width - columns)])
    }

    fn with_link_inputs(
        &self,
        outputs: &Tensor<2>,
        at_outputs: &mut Gradient,
        regularise: &mut dyn FnMut(&Tensor<2>, &mut Gradient),
    ) {
        let (p, mut gradient) = (self.typical_sample(outputs), Gradient::zeros_like(outputs));
        regularise(&p, &mut gradient);
        let mut gradient = Values::of(&self.labels.backward(&p, gradient)).to_vec();
        for (p, g) in (Values::of(&p).chunks(self.width)).zip(gradient.chunks_mut(self.width)) {
            self.backward(p, g);
            // The predicted total is a constant.
            g[self.width - 1] = 0.0;
        }
        at_outputs.add(
            0,
            Tensor::from_data(TensorData::new(gradient, p.dims()), &cpu()),
        );
    }
}

#[cfg(test)]
mod tests {
    use unbraid_data::{Category, Coding, Feature, Number};

    use super::*;
    use crate::engine::sum;

    const NAN: f64 = f64::NAN;
    const THETAS: [f64; 4] = [0.5, 3.0, 40.0, 1.5];
    /// Four counts, two labels and the slot of the total, in each of two rows.
    const OUTPUTS: [f32; 14] = [
        0.5, -1.0, 0.25, 2.0, 0.3, -0.3, 9.0, -0.5, 1.0, 0.0, 0.75, 0.0, 1.0, 9.0,
    ];
    const COUNTS: [[f64; 4]; 2] = [[0.0, 3.0, 120.0, 1.0], [7.0, 0.0, NAN, 25.0]];

    fn likelihood(thetas: [f64; 4]) -> NegativeBinomial {
        let number = |share| {
            Coding::Number(Number {
                mean: 3.0 * share,
                scale: 0.7,
                count_share: Some(share),
                ..Number::default()
            })
        };
        let category = Coding::Category(Category {
            labels: vec!["a".into(), "b".into()],
            shares: vec![0.5; 2],
        });
        let codings = [0.1, 0.2, 0.6, 0.1]
            .map(number)
            .into_iter()
            .chain([category]);
        let column = |coding| Feature {
            name: String::new(),
            coding,
        };
        let schema = Schema {
            columns: codings.map(column).collect(),
            named: false,
            stored_width: 5,
            robust: true,
            typical_total: Some(50.0),
        };
        let values = thetas.map(|theta| (theta.ln() / GAIN) as f32);
        NegativeBinomial {
            dispersion: Parameter::new(String::new(), vec![4], values),
            ..NegativeBinomial::new(&schema, Counts::of(&schema).unwrap(), 2.0, None)
        }
    }

    /// The samples of `COUNTS`. The first has the label `a`, and the second has none.
    fn samples() -> Vec<f32> {
        let (coding, mut samples) = (likelihood(THETAS).counts, vec![0.0; 14]);
        for (counts, sample) in COUNTS.iter().zip(samples.chunks_mut(7)) {
            coding.write(counts, sample);
        }
        (samples[4], samples[11], samples[12]) = (1.0, f32::NAN, f32::NAN);
        samples
    }

    fn assert_slopes(ours: &[f32], value: impl Fn(usize, f32) -> f64) {
        for (j, &ours) in ours.iter().enumerate() {
            let expected = (value(j, 0.005) - value(j, -0.005)) / 0.01;
            let error = (f64::from(ours) - expected).abs();
            assert!(
                error < 5e-3 * (1.0 + expected.abs()),
                "{j}: {ours} {expected}"
            );
        }
    }

    fn moved(j: usize, step: f32) -> [f32; 14] {
        let mut outputs = OUTPUTS;
        outputs[j] += step;
        outputs
    }

    /// The values are `-scipy.stats.nbinom.logpmf(counts, θ, θ / (θ + μ)).sum()` over each row's
    /// known counts, with `μ = counts.sum() * softmax(outputs + log(shares))`.
    #[test]
    fn the_loss_is_that_of_scipy() {
        let entropy = (-0.6_f64).exp().ln_1p();
        let (likelihood, samples) = (likelihood(THETAS), samples());
        let rows = OUTPUTS.chunks(7).zip(samples.chunks(7));
        for ((outputs, x), expected) in rows.zip([23.067_112 + entropy, 15.274_920]) {
            let loss = likelihood.evaluate(outputs, x, 1.0).0.loss / 2.0;
            assert!((loss - expected).abs() < 1e-4, "{loss} {expected}");
        }
    }

    #[test]
    fn the_gradients_match_finite_differences() {
        let loss = |thetas, outputs: [f32; 14]| {
            let (found, _) = likelihood(thetas).evaluate(&outputs, &samples(), 1.0);
            0.25 * found.loss
        };
        let (found, at_parameter) = likelihood(THETAS).evaluate(&OUTPUTS, &samples(), 0.25);
        assert_slopes(&found.gradient, |j, step| loss(THETAS, moved(j, step)));
        assert_slopes(&at_parameter, |j, step| {
            let mut thetas = THETAS;
            thetas[j] *= (GAIN * f64::from(step)).exp();
            loss(thetas, OUTPUTS)
        });
    }

    #[test]
    fn gradients_pass_back_through_the_predictions() {
        let tensor =
            |values: [f32; 14]| Tensor::<1>::from_data(&values[..], &cpu()).reshape([2, 7]);
        let (likelihood, slopes) = (
            likelihood(THETAS),
            std::array::from_fn(|j| (j as f32).sin()),
        );
        let mut gradient = Gradient::zeros_like(&tensor(OUTPUTS));
        likelihood.with_link_inputs(&tensor(OUTPUTS), &mut gradient, &mut |_, at_predictions| {
            at_predictions.add(0, tensor(slopes))
        });
        assert_slopes(&Values::of(&gradient.into_tensor(2)), |j, step| {
            sum(likelihood.typical_sample(&tensor(moved(j, step))) * tensor(slopes)).into_scalar()
        });
    }
}
