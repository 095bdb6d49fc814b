//! Seeded tables, and shorthand for scoring them.

use ndarray::{Array2, Axis, concatenate};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use unbraid_metrics::{Factor, FactorKind, Options, Scores, score_arrays};

/// Independent, uniform class numbers.
pub fn classes(rows: usize, sizes: &[usize], seed: u64) -> Array2<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    Array2::from_shape_fn((rows, sizes.len()), |(_, k)| {
        rng.random_range(0..sizes[k]) as f64
    })
}

/// Uniform on [0, 1).
pub fn uniform(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    classes(rows, &vec![1 << 30; columns], seed) / f64::from(1 << 30)
}

pub fn gaussian(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(!seed);
    Array2::from_shape_simple_fn((rows, columns), || rng.sample(StandardNormal))
}

pub fn noisy(values: &Array2<f64>, deviation: f64, seed: u64) -> Array2<f64> {
    values + gaussian(values.nrows(), values.ncols(), seed) * deviation
}

pub fn beside(left: &Array2<f64>, right: &Array2<f64>) -> Array2<f64> {
    concatenate(Axis(1), &[left.view(), right.view()]).unwrap()
}

/// Named `f0`, `f1` and so on.
pub fn factors_of(values: &Array2<f64>, kind: FactorKind) -> Vec<Factor> {
    let factor = |(k, values): (usize, ndarray::ArrayView1<f64>)| {
        Factor::new(&format!("f{k}"), kind, values.to_vec())
    };
    values
        .columns()
        .into_iter()
        .enumerate()
        .map(factor)
        .collect()
}

pub fn resampled(metrics: &str, resamples: usize) -> Options<'static> {
    Options {
        metrics: metrics.parse().unwrap(),
        resamples: Some(resamples),
        ..Options::default()
    }
}

pub fn points_only(metrics: &str) -> Options<'static> {
    resampled(metrics, 0)
}

pub fn discrete(codes: &Array2<f64>, factors: &Array2<f64>, options: &Options) -> Scores {
    score_arrays(
        codes.view(),
        &factors_of(factors, FactorKind::Discrete),
        options,
    )
    .unwrap()
}

pub fn continuous(codes: &Array2<f64>, factors: &Array2<f64>, options: &Options) -> Scores {
    score_arrays(
        codes.view(),
        &factors_of(factors, FactorKind::Continuous),
        options,
    )
    .unwrap()
}

#[track_caller]
pub fn assert_near(scores: &Scores, key: &str, expected: f64, tolerance: f64) {
    let found = scores.get(key).unwrap().value.unwrap();
    assert!(
        (found - expected).abs() <= tolerance,
        "{key} is {found}, not {expected}"
    );
}

#[track_caller]
pub fn reason<'a>(scores: &'a Scores, key: &str) -> &'a str {
    scores.get(key).unwrap().undefined.as_ref().unwrap()
}

/// The warning that holds these words.
pub fn warning<'a>(scores: &'a Scores, words: &str) -> Option<&'a str> {
    let mut warnings = scores.warnings.iter().map(String::as_str);
    warnings.find(|warning| warning.contains(words))
}

pub fn has_note(scores: &Scores, words: &str) -> bool {
    scores.notes.iter().any(|note| note.contains(words))
}
