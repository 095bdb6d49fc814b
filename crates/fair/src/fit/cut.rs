//! Chooses the most accurate linear cut in `P(class, group | x)` whose gap is within an aim.
//!
//! A row gets the class `c` with the largest `Σ_g exp(θ_cg)·P(c, g | x)`. At `θ = 0` that is the
//! likeliest class. Where the group is certain, `θ` moves that group's threshold, so the cut needs
//! no attribute. Adam follows the gradient of a soft version of the decisions, under an augmented
//! Lagrangian, and the best hard decisions on the way are kept.

use ndarray::{Array2, ArrayView2, Zip};
use unbraid_metrics::linear::Probe;

use crate::measure::{Cells, Counts, Criterion};

const STEPS: usize = 300;
const RATE: f64 = 0.1;
/// A soft decision is in proportion to the scores raised to this power.
const SHARPNESS: i32 = 6;
/// The most accuracy that is given up for one unit of the gap.
const HIGHEST_PRICE: f64 = 3.0;
/// The augmented Lagrangian's quadratic weight, and the rate of its multiplier.
const STIFFNESS: f64 = 10.0;
const MULTIPLIER_RATE: f64 = 0.5;

/// What a cut is to achieve.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub criterion: Criterion,
    /// The gap to stay within.
    pub aim: f64,
    /// A rate's sampling error is passed over as far as it exceeds this. So a tiny cell cannot
    /// drag the cut along.
    pub tolerance: f64,
}

/// The cut as a matrix of `[cells, classes]`. `posterior` is `[rows, cells]`, from models that were
/// not trained on those rows.
pub(super) fn fit(posterior: ArrayView2<f32>, cells: &Cells, goal: Goal) -> Array2<f32> {
    let (rows, own_cells) = (posterior.nrows() as f64, Vec::from_iter(cells.of_rows()));
    let zeros = || Array2::<f64>::zeros(cells.shape);
    let (mut theta, mut moment, mut square) = (zeros(), zeros(), zeros());
    let (mut multiplier, mut best) = (0.0, (f64::MIN, matrix(&theta)));
    for step in 0..STEPS {
        let cut = matrix(&theta);
        let scores = posterior.dot(&cut);
        let counts = Counts::new(cells, &Probe::choose(scores.view()));
        let (gap, slopes) = goal.gap(&counts);
        let excess = gap - goal.aim;
        let worth = counts.correct.sum() as f64 / rows - HIGHEST_PRICE * excess.max(0.0);

        let price = (multiplier + STIFFNESS * excess).clamp(0.0, HIGHEST_PRICE);
        multiplier = (multiplier + MULTIPLIER_RATE * excess).clamp(0.0, HIGHEST_PRICE);
        let is_right = |(cell, class): (usize, usize)| f64::from(cell / cells.shape[1] == class);
        let costs = slopes * price - Array2::from_shape_fn(cut.dim(), is_right) / rows;
        // A prior of one row keeps the weights of tiny groups near 1.
        let gradient =
            gradient(posterior, &scores, &own_cells, &costs) * theta.exp() + &theta / rows;
        if worth > best.0 {
            best = (worth, cut);
        }
        let rate = RATE * (1.0 - step as f64 / STEPS as f64);
        let unbiased = |decay: f64| 1.0 - decay.powi(step as i32 + 1);
        let all = Zip::from(&mut theta)
            .and(&mut moment)
            .and(&mut square)
            .and(&gradient);
        all.for_each(|theta, moment, square, gradient| {
            *moment += 0.2 * (gradient - *moment);
            *square += 0.02 * (gradient * gradient - *square);
            *theta -= rate * *moment / unbiased(0.8) / ((*square / unbiased(0.98)).sqrt() + 1e-9);
        });
    }
    best.1
}

fn matrix(theta: &Array2<f64>) -> Array2<f32> {
    let (classes, groups) = theta.dim();
    Array2::from_shape_fn((classes * groups, classes), |(cell, class)| {
        f32::from(cell / groups == class) * theta[(class, cell % groups)].exp() as f32
    })
}

/// The gradient of the soft decisions' total cost with respect to the weights `exp(θ)`. `costs` has
/// the cost of giving a row of each cell each class.
fn gradient(
    posterior: ArrayView2<f32>,
    scores: &Array2<f32>,
    own_cells: &[usize],
    costs: &Array2<f64>,
) -> Array2<f64> {
    let (classes, groups) = (scores.ncols(), posterior.ncols() / scores.ncols());
    let (mut sums, mut soft) = (Array2::zeros((classes, groups)), vec![0.0; classes]);
    for (row, (scores, &cell)) in scores.rows().into_iter().zip(own_cells).enumerate() {
        let score = |class: usize| f64::from(scores[class]).max(1e-12);
        (0..classes).for_each(|class| soft[class] = score(class).powi(SHARPNESS));
        let total: f64 = soft.iter().sum();
        let mean = (0..classes)
            .map(|c| soft[c] * costs[(cell, c)])
            .sum::<f64>()
            / total;
        for class in 0..classes {
            let change = f64::from(SHARPNESS) * soft[class] / total * (costs[(cell, class)] - mean);
            let slope = change / score(class);
            for group in 0..groups {
                sums[(class, group)] += slope * f64::from(posterior[(row, class * groups + group)]);
            }
        }
    }
    sums
}

impl Goal {
    /// The gap, and how it grows when one more row of each cell is given each class.
    fn gap(self, counts: &Counts) -> (f64, Array2<f64>) {
        let (rates, (classes, groups)) = (self.criterion.rates(counts), counts.rows.dim());
        let z = rates.critical_value();
        // Each class's gap, and the groups that set it, with their signs.
        let of_class = |class: usize| {
            let pooled = rates.hits.row(class).sum() / rates.rows.row(class).sum();
            let extreme = |sign: f64| {
                let reach = |group: usize| {
                    let error = (pooled * (1.0 - pooled) / rates.rows[(class, group)]).sqrt();
                    let allowance = (z * error - self.tolerance).max(0.0);
                    (sign * rates.of((class, group)) - allowance, (group, sign))
                };
                rates
                    .filled(class)
                    .map(reach)
                    .max_by(|a, b| a.0.total_cmp(&b.0))
            };
            match (extreme(1.0), extreme(-1.0)) {
                (_, Some(low)) if self.criterion == Criterion::WorstGroupAccuracy => {
                    (1.0 + low.0, vec![low.1])
                }
                (Some(high), Some(low)) if high.0 + low.0 > 0.0 => {
                    (high.0 + low.0, vec![high.1, low.1])
                }
                _ => (0.0, Vec::new()),
            }
        };
        let (gaps, ends): (Vec<_>, Vec<_>) = (0..classes).map(of_class).unzip();
        let (mut gap, mut slopes) = (0.0, Array2::zeros((classes * groups, classes)));
        for (class, weight) in self.criterion.class_weights(&gaps).into_iter().enumerate() {
            gap += weight * gaps[class];
            let counted = match self.criterion {
                Criterion::DemographicParity => 0..classes,
                _ => class..class + 1,
            };
            for &(group, sign) in &ends[class] {
                for actual in counted.clone() {
                    slopes[(actual * groups + group, class)] +=
                        weight * sign / rates.rows[(class, group)];
                }
            }
        }
        (gap, slopes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let wave = |(i, j): (usize, usize)| 0.6 + 0.5 * ((7 * i + 3 * j * j) as f64).sin();
        let posterior = Array2::from_shape_fn((12, 6), wave).mapv(|x| x as f32);
        let (costs, theta) = (
            Array2::from_shape_fn((6, 3), wave),
            Array2::from_shape_fn((3, 2), wave),
        );
        let cells = Vec::from_iter((0..12).map(|row| row % 6));
        let cost = |theta: &Array2<f64>| {
            let soft = posterior
                .dot(&matrix(theta))
                .mapv(|x| f64::from(x).powi(SHARPNESS));
            let rows = soft.rows().into_iter().zip(&cells);
            rows.map(|(soft, &cell)| soft.dot(&costs.row(cell)) / soft.sum())
                .sum::<f64>()
        };
        let scores = posterior.dot(&matrix(&theta));
        let found = gradient(posterior.view(), &scores, &cells, &costs) * theta.exp();
        for (at, found) in found.indexed_iter() {
            let [above, below] = [1e-3, -1e-3].map(|step| {
                let mut moved = theta.clone();
                moved[at] += step;
                cost(&moved)
            });
            assert!((found - (above - below) / 2e-3).abs() < 2e-3, "{at:?}");
        }
    }
}
