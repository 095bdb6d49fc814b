//! Ridge regression of several targets, each with the penalty that predicts left-out rows best.
//!
//! On the rows' principal axes, ridge regression only shrinks each coefficient of least squares.
//! So one eigendecomposition serves every target and every penalty, and the error on a left-out
//! row has a closed form: the row's residual over one minus its leverage.

use ndarray::parallel::prelude::*;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::{Moments, Principal};
use crate::stats::{argmax, centre, ratio};

/// Rows that are converted and multiplied at once.
const BLOCK: usize = 512;

/// The most rows that are left out in turn. More would hardly change the choice of penalty.
const MOST_LEFT_OUT: usize = 4096;

/// The penalties that are tried run from 10⁴ to 10⁻⁸ times the largest variance, three to a decade.
const PENALTIES: usize = 37;

/// An affine map from a row to each target.
#[derive(Clone, Debug)]
pub struct Ridge {
    /// `[width, targets]`
    pub weights: Array2<f64>,
    /// One for each target.
    pub intercepts: Array1<f64>,
    /// Each target's weight of `‖w‖²` beside the mean squared error. Times the number of rows, it
    /// is scikit-learn's `alpha`.
    pub penalties: Array1<f64>,
    /// Each target's r² on rows that were left out in turn, or 0 if the target is constant.
    pub left_out_r2: Array1<f64>,
}

impl Ridge {
    /// Fits `targets` (rows, targets) from `rows` (rows, width), as scikit-learn's `RidgeCV` does
    /// with `alpha_per_target`.
    ///
    /// Both need the same number of rows, at least one, and finite values. The penalty treats all
    /// columns alike, so standardise them first if their units differ.
    pub fn fit<T: Copy + Into<f64> + Sync>(rows: ArrayView2<T>, targets: ArrayView2<f64>) -> Self {
        let spectrum = Spectrum::of(rows);
        let means = targets.map_axis(Axis(0), |target| centre(&target.to_vec()));
        let targets = &targets - &means;
        let covariances = spectrum.covariances(rows, targets.view());

        let step = rows.nrows().div_ceil(MOST_LEFT_OUT);
        let left_out = targets.slice(s![..;step, ..]);
        let components = spectrum.components(rows.slice(s![..;step, ..]));
        let penalties = spectrum.penalties();
        let gains = spectrum.gains(&penalties);
        let leverages = (components.pow2().dot(&gains) + 1.0) / rows.nrows() as f64;
        let choose = |k: usize| {
            let target = left_out.slice(s![.., k..=k]);
            let predicted = components.dot(&(&gains * &covariances.slice(s![.., k..=k])));
            let errors = (&target - predicted) / (1.0 - &leverages);
            let errors = errors.pow2().sum_axis(Axis(0));
            let best = argmax(errors.iter().map(|error| -error));
            let total = target.pow2().sum();
            (best, ratio(total - errors[best], total))
        };
        let chosen = (0..targets.ncols()).into_par_iter().map(choose);
        let (best, left_out_r2): (Vec<usize>, Vec<f64>) = chosen.unzip();

        let coefficients = covariances * gains.select(Axis(1), &best);
        let weights = spectrum.axes.dot(&coefficients);
        Self {
            intercepts: means - spectrum.mean.dot(&weights),
            weights,
            penalties: penalties.select(Axis(0), &best),
            left_out_r2: left_out_r2.into(),
        }
    }

    /// `[rows, targets]`
    pub fn predict<T: Copy + Into<f64> + Sync>(&self, rows: ArrayView2<T>) -> Array2<f64> {
        by_blocks(rows, self.weights.ncols(), |block| {
            block.dot(&self.weights) + &self.intercepts
        })
    }
}

/// The principal axes along which some rows vary.
pub(crate) struct Spectrum {
    /// The mean row.
    pub mean: Array1<f64>,
    /// The variance along each axis, in descending order. All are positive.
    pub variances: Array1<f64>,
    /// `[width, rank]`, with orthonormal columns.
    pub axes: Array2<f64>,
}

impl Spectrum {
    /// Decomposes the covariance of the columns or the products of the rows, whichever is smaller.
    pub fn of<T: Copy + Into<f64> + Sync>(rows: ArrayView2<T>) -> Self {
        let (count, width) = rows.dim();
        let (mean, principal, centred);
        if count > width {
            let moments = Moments::new(rows, &vec![1.0; count]);
            (mean, principal, centred) = (moments.mean, Principal::of(&moments.covariance), None);
        } else {
            let rows = rows.mapv(T::into);
            mean = rows.map_axis(Axis(0), |column| centre(&column.to_vec()));
            let scaled = (rows - &mean) / (count as f64).sqrt();
            (principal, centred) = (Principal::of(&scaled.dot(&scaled.t())), Some(scaled));
        }
        // Constant rows vary only by the rounding of their mean.
        let rounding = mean.dot(&mean) * 1e-24;
        let variances = principal.variances.iter().take(principal.rank);
        let variances = Array1::from_iter(variances.copied().take_while(|&v| v > rounding));
        let axes = principal.axes.slice(s![.., ..variances.len()]);
        Self {
            mean,
            axes: match centred {
                Some(centred) => centred.t().dot(&axes) / variances.sqrt(),
                None => axes.to_owned(),
            },
            variances,
        }
    }

    /// The centred rows' coordinates on the axes: `[rows, rank]`.
    pub fn components<T: Copy + Into<f64> + Sync>(&self, rows: ArrayView2<T>) -> Array2<f64> {
        by_blocks(rows, self.variances.len(), |block| {
            (block - &self.mean).dot(&self.axes)
        })
    }

    /// The covariance of each component with each target: `[rank, targets]`.
    pub fn covariances<T: Copy + Into<f64>>(
        &self,
        rows: ArrayView2<T>,
        targets: ArrayView2<f64>,
    ) -> Array2<f64> {
        let mut sum = Array2::zeros((rows.ncols(), targets.ncols()));
        let blocks = rows.axis_chunks_iter(Axis(0), BLOCK);
        for (block, targets) in blocks.zip(targets.axis_chunks_iter(Axis(0), BLOCK)) {
            sum += &(block.mapv(T::into) - &self.mean).t().dot(&targets);
        }
        self.axes.t().dot(&sum) / rows.nrows() as f64
    }

    /// The penalties to try, strongest first, so that a tie goes to the simpler fit.
    pub fn penalties(&self) -> Array1<f64> {
        let largest = self.variances.first().unwrap_or(&1.0);
        Array1::logspace(10.0, 4.0, -8.0, PENALTIES) * *largest
    }

    /// What each penalty multiplies a component's covariance with a target by, to give its
    /// coefficient: `[rank, penalties]`.
    pub fn gains(&self, penalties: &Array1<f64>) -> Array2<f64> {
        (&self.variances.view().insert_axis(Axis(1)) + penalties).recip()
    }
}

/// Maps blocks of rows to `width` columns each, in parallel.
fn by_blocks<T: Copy + Into<f64> + Sync>(
    rows: ArrayView2<T>,
    width: usize,
    map: impl Fn(Array2<f64>) -> Array2<f64> + Sync,
) -> Array2<f64> {
    let mut mapped = Array2::zeros((rows.nrows(), width));
    let blocks = rows.axis_chunks_iter(Axis(0), BLOCK);
    let pairs = Vec::from_iter(blocks.zip(mapped.axis_chunks_iter_mut(Axis(0), BLOCK)));
    pairs
        .into_par_iter()
        .for_each(|(block, mut out)| out.assign(&map(block.mapv(T::into))));
    mapped
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};
    use ndarray::ArrayView1;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// Rows around 3, and three targets: one exact, one noisy and one unrelated.
    fn problem(count: usize, width: usize) -> (Array2<f64>, Array2<f64>) {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        let mut noise = |shape| Array2::from_shape_simple_fn(shape, || rng.random::<f64>() - 0.5);
        let sources = noise((count, 2));
        let rows = sources.dot(&noise((2, width))) + noise((count, width)) * 0.1 + 3.0;
        let mut targets = noise((count, 3));
        targets.column_mut(0).assign(&rows.sum_axis(Axis(1)));
        targets.column_mut(1).scaled_add(3.0, &sources.column(0));
        (rows, targets)
    }

    /// The weights and then the intercept, from the normal equations.
    fn solve(rows: ArrayView2<f64>, target: ArrayView1<f64>, alpha: f64) -> Array1<f64> {
        let (count, width) = rows.dim();
        let x = DMatrix::from_fn(count, width + 1, |i, j| *rows.get((i, j)).unwrap_or(&1.0));
        let mut penalty = DMatrix::identity(width + 1, width + 1) * alpha;
        penalty[(width, width)] = 0.0;
        let right = x.transpose() * DVector::from_vec(target.to_vec());
        let solution = (x.transpose() * x + penalty).lu().solve(&right).unwrap();
        solution.iter().copied().collect()
    }

    #[test]
    fn tall_and_wide_fits_match_the_normal_equations_with_each_row_left_out() {
        for (count, width) in [(40, 6), (20, 50)] {
            let (rows, targets) = problem(count, width);
            let ridge = Ridge::fit(rows.view(), targets.view());
            for (k, target) in targets.columns().into_iter().enumerate() {
                let alpha = ridge.penalties[k] * count as f64;
                let direct = solve(rows.view(), target, alpha);
                let weights = &direct.slice(s![..width]) - &ridge.weights.column(k);
                assert!(weights.iter().all(|gap| gap.abs() < 1e-4));
                assert!((direct[width] - ridge.intercepts[k]).abs() < 1e-3);

                let error = |row: usize| {
                    let rest = Vec::from_iter((0..count).filter(|&other| other != row));
                    let (x, y) = (rows.select(Axis(0), &rest), target.select(Axis(0), &rest));
                    let fit = solve(x.view(), y.view(), alpha);
                    (rows.row(row).dot(&fit.slice(s![..width])) + fit[width] - target[row]).powi(2)
                };
                let r2 = 1.0 - (0..count).map(error).sum::<f64>() / count as f64 / target.var(0.0);
                assert!((r2 - ridge.left_out_r2[k]).abs() < 1e-5);
            }
        }
    }

    #[test]
    fn each_target_gets_its_own_penalty_and_predicts_new_rows() {
        for (count, width) in [(100, 512), (9000, 16)] {
            let (rows, targets) = problem(count + 500, width);
            let rows = rows.mapv(|x| x as f32);
            let (seen, new) = rows.view().split_at(Axis(0), count);
            let (known, unknown) = targets.view().split_at(Axis(0), count);
            let ridge = Ridge::fit(seen, known);
            assert!(ridge.penalties[0] < ridge.penalties[1]);
            let errors = (ridge.predict(new) - unknown).pow2().sum_axis(Axis(0)) / 500.0;
            let r2 = 1.0 - errors / unknown.var_axis(Axis(0), 0.0);
            assert!(
                r2[0] > 0.85 && r2[1] > 0.85 && (-0.3..0.05).contains(&r2[2]),
                "{r2}"
            );
        }
    }

    #[test]
    fn constant_rows_predict_the_mean() {
        for shape in [(1, 3), (7, 3), (3, 7)] {
            let targets = Array2::from_shape_fn((shape.0, 1), |(row, _)| row as f64);
            let ridge = Ridge::fit(Array2::from_elem(shape, 0.1).view(), targets.view());
            assert!(ridge.weights.iter().all(|&weight| weight == 0.0));
            assert_eq!(ridge.intercepts[0], (shape.0 - 1) as f64 / 2.0);
            assert!(ridge.left_out_r2[0] <= 0.0);
        }
    }
}
