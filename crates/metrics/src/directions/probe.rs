//! Cross-validated linear probes: ridge regression for values, and regularised linear discriminants
//! for classes.
//!
//! Each round takes the penalties that do best on the test rows of the other rounds. Leaving out
//! single rows would choose too weak a penalty when rows come in groups.

use std::ops::Range;

use nalgebra::DMatrix;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate, s};

use super::plan::{Plan, Round};
use super::targets::Targets;
use crate::linear::Spectrum;
use crate::stats::{argmax, ratio};

/// The levels share one penalty, which is chosen on this many of the commonest.
const TUNING_LEVELS: usize = 10;

/// What one round learnt of some factors, for every penalty at once.
pub(super) struct Fit {
    pub spectrum: Spectrum,
    /// `[rank, penalties]`
    gains: Array2<f64>,
    /// The test rows on the principal axes.
    components: Array2<f64>,
    /// For each factor: the mean of its columns, and their covariances with the components.
    moments: Vec<(Array1<f64>, Array2<f64>)>,
}

/// What the probes of one factor say of the scored rows.
pub(super) struct Predictions {
    /// `[scored rows, columns]`
    pub columns: Array2<f64>,
    /// The level that each scored row is taken for.
    pub levels: Vec<usize>,
    /// Each round's coefficients on its principal axes: `[rank, columns]`.
    pub coefficients: Vec<Array2<f64>>,
}

impl Fit {
    /// `features` has a row for each row of the plan.
    pub fn new(features: ArrayView2<f32>, round: &Round, factors: &[&Targets]) -> Self {
        let train = features.select(Axis(0), &round.train);
        let spectrum = Spectrum::of(train.view());
        let matrix = |targets: &&Targets| targets.matrix(round.train.iter().copied());
        let columns = side_by_side(&Vec::from_iter(factors.iter().map(matrix)));
        let means = columns.sum_axis(Axis(0)) / round.train.len() as f64;
        let covariances = spectrum.covariances(train.view(), (columns - &means).view());
        let mut end = 0;
        let own = |targets: &&Targets| {
            let own = end..end + targets.width();
            end = own.end;
            let means = means.slice(s![own.clone()]).to_owned();
            (means, covariances.slice(s![.., own]).to_owned())
        };
        Self {
            moments: factors.iter().map(own).collect(),
            gains: spectrum.gains(&spectrum.penalties()),
            components: spectrum.components(features.slice(s![round.test.clone(), ..])),
            spectrum,
        }
    }

    /// The squared error of some columns on the test rows, for each penalty.
    fn errors(&self, factor: usize, truth: &Array2<f64>, columns: Range<usize>) -> Array1<f64> {
        let (means, covariances) = &self.moments[factor];
        let mut errors = Array1::zeros(self.gains.ncols());
        for k in columns {
            let coefficients = &self.gains * &covariances.slice(s![.., k..=k]);
            let missed = self.components.dot(&coefficients) + means[k] - truth.slice(s![.., k..=k]);
            errors += &missed.pow2().sum_axis(Axis(0));
        }
        errors
    }
}

impl Predictions {
    /// Predicts the factor that has the place `factor` in `fits`, which has one fit for each round.
    pub fn new(plan: &Plan, fits: &[Fit], factor: usize, targets: &Targets) -> Self {
        let (value, levels) = (targets.value_columns(), targets.level_columns());
        let tuning = levels.start..levels.end.min(levels.start + TUNING_LEVELS);
        let errors = |(fit, round): (&Fit, &Round)| {
            let truth = targets.matrix(round.test.clone());
            [&value, &tuning].map(|columns| fit.errors(factor, &truth, columns.clone()))
        };
        let errors = Vec::from_iter(fits.iter().zip(&plan.rounds).map(errors));

        let mut all = Self {
            columns: Array2::zeros((0, targets.width())),
            levels: Vec::new(),
            coefficients: Vec::new(),
        };
        for (at, (fit, round)) in fits.iter().zip(&plan.rounds).enumerate() {
            let (means, covariances) = &fit.moments[factor];
            let mut coefficients = covariances.clone();
            for (part, columns) in [&value, &levels].into_iter().enumerate() {
                let others = || (0..fits.len()).filter(|&other| other != at);
                let error = |penalty| others().map(|k| errors[k][part][penalty]).sum::<f64>();
                let best = argmax((0..fit.gains.ncols()).map(|penalty| -error(penalty)));
                let mut own = coefficients.slice_mut(s![.., columns.clone()]);
                own *= &fit.gains.slice(s![.., best..=best]);
            }
            if plan.scored.contains(&round.test.start) {
                let centred = fit.components.dot(&coefficients);
                let [centred_levels, covariances, coefficients] =
                    [&centred, covariances, &coefficients]
                        .map(|matrix| matrix.slice(s![.., levels.clone()]));
                all.levels.extend(discriminate(
                    centred_levels,
                    covariances.t().dot(&coefficients),
                    means.slice(s![levels.clone()]),
                ));
                let appended = all.columns.append(Axis(0), (centred + means).view());
                appended.expect("the widths agree");
            }
            all.coefficients.push(coefficients);
        }
        all
    }
}

/// The class of each row by linear discriminant analysis, with every class equally likely.
///
/// The largest predicted indicator would never be that of a rare class, or of one that lies between
/// two others. But the discriminants follow from the same regression. With the classes' shares Π,
/// their means M and the penalised covariance T, the centred `predicted` indicators are ΠMᵀT⁻¹x,
/// and what they `explain` of the true ones is E = ΠMᵀT⁻¹MΠ. The covariance within classes is
/// W = T − MΠMᵀ, and Woodbury's identity gives MᵀW⁻¹ = (Π − E)⁻¹ΠMᵀT⁻¹.
fn discriminate(
    predicted: ArrayView2<f64>,
    explain: Array2<f64>,
    shares: ArrayView1<f64>,
) -> Vec<usize> {
    let count = shares.len();
    // The margin keeps the matrix invertible for a perfect code, and for a class without rows.
    let own = |c: usize| shares[c] * (1.0 + 1e-6) + 1e-12;
    let within = DMatrix::from_fn(count, count, |c, d| {
        f64::from(c == d) * own(c) - explain[(c, d)]
    });
    let inverse = within.try_inverse();
    let inverse = inverse.unwrap_or_else(|| DMatrix::identity(count, count));
    let inverse = Array2::from_shape_fn((count, count), |at| inverse[at]);
    let offset = |c: usize| match shares[c] {
        0.0 => f64::INFINITY,
        share => ratio(inverse.row(c).dot(&explain.column(c)), 2.0 * share),
    };
    let discriminants = predicted.dot(&inverse.t()) - Array1::from_shape_fn(count, offset);
    let rows = discriminants.rows().into_iter();
    rows.map(|row| argmax(row.iter().copied())).collect()
}

/// Joins at least one matrix, all with the same number of rows.
pub(super) fn side_by_side<T: Clone>(matrices: &[Array2<T>]) -> Array2<T> {
    let views = Vec::from_iter(matrices.iter().map(|matrix| matrix.view()));
    concatenate(Axis(1), &views).expect("the rows agree")
}
