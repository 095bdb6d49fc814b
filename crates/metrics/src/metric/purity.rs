//! How nearly each latent predicts one factor alone, by any curve.

use ndarray::{Array2, ArrayView2};

use crate::definition::{Computation, Definition, Extremes, Metric, Scope};
use crate::input::Defined;
use crate::prepared::{Extent, LATENT_BINS};
use crate::shared::design::Design;
use crate::shared::{from_columns, from_rows};
use crate::stats::{max, mean};
use crate::workspace::Workspace;

/// A lower R² counts as none, or noise would decide the purity of an unused latent.
const LEAST: f64 = 0.01;
/// An R² below this divided by the number of test rows counts as none too. That is three standard
/// deviations of chance.
const LUCK: f64 = 9.0;

pub(super) const PURITY: Metric = Metric::new(
    "purity",
    "Purity",
    "The share of what single latents predict that is of each one's own best factor.",
    &BINNING,
    overall,
)
.using_order()
.needing_two_factors()
.measuring(Definition::Modular);

static BINNING: Computation = Computation {
    name: "binned means",
    scope: Scope::Split,
    extremes: Extremes::All,
    cost: |size| size.rows * size.latents * (10.0 + 5.0 * size.factors),
};

fn overall(cx: &Workspace) -> Defined<f64> {
    let design = &*cx.shared::<Design>()?;
    design.per_factor(|k| design.training(k, usize::MAX).and(design.test(k)).map(drop))?;
    let factors = Vec::from_iter(design.factors.iter().map(|factor| factor.values.clone()));
    let matrix = predictability(
        design.codes.view(),
        from_columns(&factors).view(),
        design.train,
    );
    Ok(purity(matrix.view()).unwrap_or((factors.len() as f64).recip()))
}

/// The R² of each factor's mean in 20 bins of each latent, `(latents, factors)`. The first `train`
/// rows give the means, and the others test them. A factor may be NaN.
pub fn predictability(
    codes: ArrayView2<f64>,
    factors: ArrayView2<f64>,
    train: usize,
) -> Array2<f64> {
    let by_latent = codes.columns().into_iter().map(|z| {
        let z = z.to_vec();
        let bins = Extent::of(&z[..train]).bin::<LATENT_BINS>(&z);
        let by_factor = factors.columns().into_iter().map(|y| {
            let rows = Vec::from_iter(
                bins.iter()
                    .map(|&bin| usize::from(bin))
                    .zip(y.iter().copied()),
            );
            let [training, test] = [&rows[..train], &rows[train..]]
                .map(|rows| rows.iter().filter(|row| !row.1.is_nan()));
            let mut sums = [[0.0; 2]; LATENT_BINS];
            (training.clone())
                .for_each(|&(bin, y)| sums[bin] = [sums[bin][0] + y, sums[bin][1] + 1.0]);
            let [overall, centre] =
                [training, test.clone()].map(|rows| mean(rows.map(|row| row.1)));
            let means = sums.map(|[sum, count]| if count > 0.0 { sum / count } else { overall });
            let error = mean(test.clone().map(|&(bin, y)| (y - means[bin]).powi(2)));
            let least = LEAST.max(LUCK / test.clone().count() as f64);
            let explained = 1.0 - error / mean(test.map(|&(_, y)| (y - centre).powi(2)));
            if explained >= least { explained } else { 0.0 }
        });
        by_factor.collect()
    });
    from_rows(&Vec::from_iter(by_latent))
}

/// The sum of each row's largest entry, divided by the sum of all entries, for rows of
/// [`predictability`]. `None` if all are 0.
pub fn purity(rows: ArrayView2<f64>) -> Option<f64> {
    let best: f64 = rows.outer_iter().map(|row| max(row.iter().copied())).sum();
    (best > 0.0).then(|| best / rows.sum())
}

#[cfg(test)]
mod tests {
    use ndarray::s;

    use super::*;

    #[test]
    fn a_bent_copy_is_pure_and_a_sum_is_half_so() {
        let uniform =
            |row: usize, k: usize| (row as f64 * [0.618_034, 0.414_214, 0.732_051][k]).fract();
        let factors = Array2::from_shape_fn((6000, 2), |(row, k)| uniform(row, k));
        let codes = Array2::from_shape_fn((6000, 3), |(row, j)| {
            [
                uniform(row, 0).exp(),
                uniform(row, 0) + uniform(row, 1),
                uniform(row, 2),
            ][j]
        });
        let matrix = predictability(codes.view(), factors.view(), 4000);
        let expected = ndarray::array![[1.0, 0.0], [0.5, 0.5], [0.0, 0.0]];
        assert!(
            (&matrix - expected).iter().all(|error| error.abs() < 0.02),
            "{matrix}"
        );
        let of = |j: usize| purity(matrix.slice(s![j..=j, ..]));
        assert_eq!([of(0), of(2)], [Some(1.0), None]);
        assert!((of(1).unwrap() - 0.5).abs() < 0.02);
        assert!((purity(matrix.view()).unwrap() - 0.75).abs() < 0.02);
    }
}
