//! Columns with an unusual unit, an outlier or a code for "missing", and codes that are very wide.

use ndarray::{Array2, s};
use serde_json::Value;
use unbraid_table::read_matrix;
use unbraid_table::write::npy::to_npy;

use crate::scratch::{Scratch, noise, number};

/// Two factors of four classes, and codes that follow them closely.
fn clean_codes() -> (Array2<f64>, Array2<f64>) {
    let factors = Array2::from_shape_fn((600, 2), |(row, k)| [row % 4, row / 4 % 4][k] as f64);
    (&factors + noise(0, 600, 2) * 0.1, factors)
}

fn score(scratch: &Scratch, codes: &Array2<f64>, factors: &Array2<f64>, metrics: &str) -> Value {
    scratch.write("z.npy", to_npy(codes.view()));
    scratch.write("y.npy", to_npy(factors.view()));
    scratch.json(&format!(
        "score z.npy y.npy --metrics {metrics} --resamples 0"
    ))
}

#[test]
fn a_tiny_unit_or_a_large_offset_hides_no_latent() {
    let (scratch, (codes, factors)) = (Scratch::new(), clean_codes());
    let keys = "dci_disentanglement,dci_informativeness_test,sap_continuous,factor_vae,beta_vae,\
                downstream_logistic_test";
    for codes in [&codes * 1e-8, &codes + 1.7e9] {
        let scores = score(&scratch, &codes, &factors, &format!("{keys},sap_discrete"));
        for key in keys.split(',') {
            assert!(number(&scores["metrics"][key]["value"]) > 0.97, "{key}");
        }
        assert!(number(&scores["metrics"]["sap_discrete"]["value"]) > 0.2);
    }
}

#[test]
fn an_outlier_lowers_mig_but_hides_no_carrier() {
    let (scratch, (codes, factors)) = (Scratch::new(), clean_codes());
    let with_outlier = |mut values: Array2<f64>| {
        values[(17, 0)] = 1e6;
        values
    };
    let measured = noise(5, 600, 2);
    let cases = [
        (with_outlier(codes), factors),
        (&measured + noise(6, 600, 2) * 0.05, with_outlier(measured)),
    ];
    for (codes, factors) in cases {
        let scores = score(&scratch, &codes, &factors, "mig");
        assert!(number(&scores["metrics"]["mig"]["value"]) < 0.6);
        for (latent, finding) in scores["findings"].as_array().unwrap().iter().enumerate() {
            assert_eq!(finding["verdict"], "isolated");
            assert_eq!(finding["carriers"][0]["latent"], latent);
            assert!(number(&finding["carriers"][0]["information"]) > 0.7);
        }
    }
}

#[test]
fn scores_over_all_pairs_of_very_many_latents_are_undefined() {
    let scratch = Scratch::new();
    scratch.write("w.npy", to_npy(noise(0, 12, 60_000).view()));
    let scores = scratch.json("score w.npy --metrics unsupervised --resamples 0 --exact");
    for score in scores["metrics"].as_object().unwrap().values() {
        assert!(
            score["undefined"]
                .as_str()
                .unwrap()
                .contains("60000 latents are too many")
        );
    }
}

/// Fits a probe on `x.npy`, whose first column is `signal` of what decides the target.
fn fit_probe(scratch: &Scratch, signal: impl Fn(usize, f64) -> f64) -> (Array2<f64>, f64) {
    let mut values = noise(7, 800, 3);
    let line = |row| format!("{},{}\n", u8::from(values[(row, 0)] > 0.0), row % 2);
    scratch.write(
        "y.csv",
        format!("a,b\n{}", String::from_iter((0..800).map(line))),
    );
    (values.column_mut(0).indexed_iter_mut()).for_each(|(row, x)| *x = signal(row, *x));
    scratch.write("x.npy", to_npy(values.view()));
    let flags =
        "--target a --sensitive b --methods probe,leace,fair-latent --steps 10 --set tries=1";
    let fit = scratch.json(&format!("fair fit x.npy y.csv {flags} --out fit"));
    assert_eq!(fit["width"], 3);
    (values, number(&fit["methods"]["probe"]["accuracy"]))
}

fn written(scratch: &Scratch, line: &str) -> Array2<f64> {
    scratch.json(&format!("fair {line} --out out.npy"));
    read_matrix(scratch.path("out.npy").to_str().unwrap()).unwrap()
}

#[test]
fn a_fair_fit_keeps_the_digits_of_unix_times() {
    let scratch = Scratch::new();
    let (values, accuracy) = fit_probe(&scratch, |_, x| (1.7e9 + 30.0 * x).round());
    assert!(accuracy > 0.95);
    assert_eq!(written(&scratch, "apply fit x.npy --method probe"), values);
    let moved = written(&scratch, "apply fit x.npy --method leace") - &values;
    // Single precision would round these times by up to 64 seconds.
    assert!(moved.column(0).iter().all(|seconds| seconds.abs() < 15.0));
}

#[test]
fn a_code_for_missing_does_not_set_the_scale_of_a_fair_fit() {
    let scratch = Scratch::new();
    let age = |row, x| {
        if row % 25 == 3 {
            -9999.0
        } else {
            45.0 + 10.0 * x
        }
    };
    let (values, accuracy) = fit_probe(&scratch, age);
    assert!(accuracy > 0.93);
    assert_eq!(written(&scratch, "apply fit x.npy --method probe"), values);
    // The fourth of each row's seven moves is none at all.
    let moved = written(&scratch, "counterfactual fit x.npy");
    let errors = &moved.slice(s![3..;7, ..]) - &values;
    assert!(errors.iter().all(|error| error.abs() < 1e-2));
}
