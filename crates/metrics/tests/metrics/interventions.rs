//! Sampler metrics with a model at hand.

use std::cell::Cell;

use ndarray::{Array2, ArrayView2};
use unbraid_core::Error;
use unbraid_metrics::{FactorKind, Interventions, Options, Scores, score_arrays};

use crate::tables::*;

/// The first factor never varies, so that scored and given factors are numbered differently.
const SIZES: [usize; 3] = [1, 4, 4];

type Encoded = unbraid_core::Result<Array2<f32>>;

struct Model<F> {
    encode: F,
    calls: Cell<usize>,
}

impl<F: Fn(Array2<f32>) -> Encoded> Interventions for Model<F> {
    fn factor_sizes(&self) -> Vec<usize> {
        SIZES.into()
    }

    fn encode(&self, classes: ArrayView2<usize>) -> Encoded {
        self.calls.set(self.calls.get() + 1);
        (self.encode)(classes.mapv(|class| class as f32))
    }
}

/// Scores a table whose codes copy `v`, and counts the calls of `encode`.
fn run(
    v: &Array2<f64>,
    options: Options,
    encode: impl Fn(Array2<f32>) -> Encoded,
) -> (Result<Scores, Error>, usize) {
    let model = Model {
        encode,
        calls: Cell::new(0),
    };
    let options = Options {
        interventions: Some(&model),
        ..options
    };
    (
        score_arrays(v.view(), &factors_of(v, FactorKind::Discrete), &options),
        model.calls.get(),
    )
}

#[test]
fn interventions_separate_factors_that_the_table_confounds() {
    let mut v = classes(300, &SIZES, 0);
    for mut row in v.rows_mut() {
        row[2] = row[1];
    }
    let from_table = discrete(&v, &v, &points_only("beta_vae,factor_vae"));
    let intervened = run(&v, resampled("beta_vae,factor_vae", 1), Ok).0.unwrap();
    for key in ["beta_vae", "factor_vae"] {
        assert_near(&from_table, key, 0.5, 0.03);
        assert_near(&intervened, key, 1.0, 0.0);
        let [low, high] = intervened.get(key).unwrap().interval.unwrap();
        assert!((0.999..1.0).contains(&low) && high == 1.0);
    }
    assert!(has_note(&from_table, "batches") && !has_note(&intervened, "batches"));
}

#[test]
fn unfairness_is_zero_unless_a_prediction_follows_another_factor() {
    let v = classes(300, &SIZES, 0);
    let key = "unfairness_interventional";
    assert_near(
        &run(&v, points_only("unfairness"), Ok).0.unwrap(),
        key,
        0.0,
        1e-12,
    );

    // Each prediction is now fixed by the other factor, which has four values.
    let swapped = |z: Array2<f32>| Ok(z.select(ndarray::Axis(1), &[0, 2, 1]));
    let scores = run(&v, resampled("unfairness", 1), swapped).0.unwrap();
    assert_near(&scores, key, 0.75, 1e-12);
    assert!(has_note(&scores, "interventions alone"));
    assert!(reason(&discrete(&v, &v, &points_only(key)), key).contains("needs a model"));
}

#[test]
fn the_model_is_left_alone_unless_a_metric_intervenes() {
    let (scores, calls) = run(&classes(90, &SIZES, 0), resampled("default", 1), Ok);
    assert!(scores.is_ok() && calls == 0);
}

#[test]
fn a_failing_model_stops_scoring_at_once() {
    let v = classes(90, &SIZES, 0);
    type Encode = fn(Array2<f32>) -> Encoded;
    let failures: [(Encode, &str); 3] = [
        (
            |_| Err(Error::Data("the disk is gone".into())),
            "the disk is gone",
        ),
        (|z| Ok(z.reversed_axes()), "shape"),
        (|z| Ok(z * f32::NAN), "NaN"),
    ];
    for (encode, words) in failures {
        let (scores, calls) = run(&v, points_only("beta_vae,factor_vae"), encode);
        let error = scores.unwrap_err();
        assert!(error.to_string().contains(words));
        assert_eq!(calls, 1);
    }
    let error = run(&classes(90, &[4, 4], 0), points_only("beta_vae"), Ok)
        .0
        .unwrap_err();
    assert!(error.to_string().contains("[1, 4, 4]"));
}
