//! FastICA (Hyvärinen, 1999) from many starts, with each component's stability as in Icasso
//! (Himberg et al., 2004).

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::seq::index;
use rayon::prelude::*;
use unbraid_core::{Context, Result};
use unbraid_kernels::{Isa, sigmoid};
use unbraid_learn::random::{Purpose, normals, stream};
use unbraid_metrics::best_matching;

use super::pca::{Pca, covariance};

/// The iteration ends when no component's cosine with its last value is further than this from 1.
const TOLERANCE: f64 = 1e-4;
const MOST_ITERATIONS: usize = 200;

/// The most rows that one start sees.
const START_ROWS: usize = 20_000;

/// Rows that are multiplied at once.
const BLOCK: usize = 512;

/// The mean of `ln cosh x` for a standard normal x, and the standard deviation of that mean over one
/// standardised sample, times the root of the sample's size.
const GAUSSIAN: [f64; 2] = [0.374_567, 0.079];

/// A component is found if it is at least this stable, and so many deviations from a Gaussian.
pub(crate) const STABLE: f64 = 0.9;
const NON_GAUSSIAN: f64 = 3.5;

/// How ICA is run.
#[derive(Clone, Copy)]
pub(super) struct IcaOptions<'a> {
    pub starts: usize,
    pub seed: u64,
    pub isa: Isa,
    pub context: &'a Context,
}

pub(super) struct Ica {
    /// An orthogonal matrix, whose columns turn the white scores into the components.
    pub rotation: Array2<f64>,
    /// For each component, its mean absolute correlation with its match in each start.
    pub stability: Vec<f64>,
    /// Whether each component is stable and not Gaussian.
    pub is_found: Vec<bool>,
}

impl Ica {
    /// `white` is `[rows, components]`, with zero means and the identity as covariance.
    ///
    /// Each start sees a random half of the rows, so a component is stable only if it depends on
    /// neither the start nor the sample. The least Gaussian start is then refined on all rows.
    pub fn of(white: ArrayView2<f32>, options: IcaOptions) -> Result<Self> {
        let (rows, count) = white.dim();
        if count < 2 {
            return Ok(Self {
                rotation: Array2::eye(count),
                stability: vec![1.0; count],
                is_found: vec![false; count],
            });
        }
        let judged = white.slice(ndarray::s![..rows.min(START_ROWS / 4), ..]);
        let start = |index: usize| {
            let (seed, index) = (options.seed, index as u64);
            let rng = &mut stream(seed, Purpose::IcaRows, index);
            let drawn = index::sample(rng, rows, rows.div_ceil(2).min(START_ROWS));
            let (half, whitening) = whitened(white.select(Axis(0), &drawn.into_vec()));
            let mut draws = normals(seed, Purpose::IcaStart, index).map(f64::from);
            let random =
                Array2::from_shape_simple_fn((count, count), || draws.next().unwrap_or(0.0));
            let found = iterate(half.view(), orthogonal(&random).unwrap_or(random), options)?;
            let found = orthogonal(&whitening.dot(&found)).unwrap_or(found);
            Ok((excess(judged, &found).pow2().sum(), found))
        };
        let starts: Vec<(f64, Array2<f64>)> = (0..options.starts)
            .into_par_iter()
            .map(start)
            .collect::<Result<_>>()?;
        let best = starts.iter().max_by(|a, b| a.0.total_cmp(&b.0));
        let rotation = iterate(white, best.expect("a start").1.clone(), options)?;
        let mut stability = vec![0.0; count];
        for (_, other) in &starts {
            let cosines = rotation.t().dot(other).abs();
            for (own, theirs) in best_matching(cosines.view()) {
                stability[own] += cosines[[own, theirs]] / starts.len() as f64;
            }
        }
        let deviations =
            excess(judged, &rotation).abs() * (judged.nrows() as f64).sqrt() / GAUSSIAN[1];
        let is_found =
            |(&stability, &deviations)| stability >= STABLE && deviations >= NON_GAUSSIAN;
        Ok(Self {
            is_found: stability.iter().zip(&deviations).map(is_found).collect(),
            rotation,
            stability,
        })
    }
}

/// The `rows` with zero means and the identity as covariance, and the matrix that makes them so.
pub(super) fn whitened(mut rows: Array2<f32>) -> (Array2<f32>, Array2<f64>) {
    rows -= &rows.mean_axis(Axis(0)).expect("a row");
    let whitening = Pca::of_covariance(&covariance(rows.view())).power(-0.5);
    (rows.dot(&whitening.mapv(|w| w as f32)), whitening)
}

/// The nearest orthogonal matrix, unless `matrix` is singular.
pub(super) fn orthogonal(matrix: &Array2<f64>) -> Option<Array2<f64>> {
    let gram = Pca::of_covariance(&matrix.t().dot(matrix));
    (gram.variances.len() == matrix.ncols()).then(|| matrix.dot(&gram.power(-0.5)))
}

/// The fixed-point iteration `w ← E x·tanh(wᵀx) − E tanh′(wᵀx)·w`, on all components at once.
fn iterate(
    white: ArrayView2<f32>,
    mut rotation: Array2<f64>,
    options: IcaOptions,
) -> Result<Array2<f64>> {
    let (rows, count) = white.dim();
    for _ in 0..MOST_ITERATIONS {
        options.context.check_interrupt()?;
        let doubled = rotation.t().mapv(|w| 2.0 * w as f32);
        let (mut products, mut squares) = (Array2::<f32>::zeros((count, count)), vec![0.0; count]);
        let mut buffer = vec![0.0; count * BLOCK];
        for block in white.axis_chunks_iter(Axis(0), BLOCK) {
            let shape = (count, block.nrows());
            let values = &mut buffer[..shape.0 * shape.1];
            let mut view =
                ndarray::ArrayViewMut2::from_shape(shape, &mut *values).expect("its length");
            general_mat_mul(1.0, &doubled, &block.t(), 0.0, &mut view);
            // tanh y = 2·sigmoid(2y) − 1
            let mut tanh = sigmoid(options.isa, values);
            tanh.iter_mut().for_each(|x| *x = 2.0 * *x - 1.0);
            let tanh = ArrayView2::from_shape(shape, &tanh).expect("its length");
            general_mat_mul(1.0, &tanh, &block, 1.0, &mut products);
            for (sum, row) in squares.iter_mut().zip(tanh.rows()) {
                *sum += f64::from(row.dot(&row));
            }
        }
        let slopes = 1.0 - Array1::from(squares) / rows as f64;
        let mut next = products.t().mapv(f64::from) / rows as f64 - &rotation * &slopes;
        // A tiny share of the last value keeps the matrix regular where a component is Gaussian.
        next.scaled_add(1e-5, &rotation);
        let Some(next) = orthogonal(&next) else { break };
        let cosines = (&next * &rotation).sum_axis(Axis(0));
        rotation = next;
        if cosines.iter().all(|cosine| cosine.abs() > 1.0 - TOLERANCE) {
            break;
        }
    }
    Ok(rotation)
}

/// Each standardised component's mean `ln cosh`, less that of a Gaussian.
fn excess(white: ArrayView2<f32>, rotation: &Array2<f64>) -> Array1<f64> {
    let components = white.dot(&rotation.mapv(|w| w as f32));
    components.map_axis(Axis(0), |x| {
        let (mean, deviation) = (x.mean().unwrap_or(0.0), x.std(0.0).max(f32::MIN_POSITIVE));
        let ln_cosh = |x: f32| x + (0.5 + 0.5 * (-2.0 * x).exp()).ln();
        let sum: f64 = x
            .iter()
            .map(|x| f64::from(ln_cosh(((x - mean) / deviation).abs())))
            .sum();
        sum / x.len() as f64 - GAUSSIAN[0]
    })
}
