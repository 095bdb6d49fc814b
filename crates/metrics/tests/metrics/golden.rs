//! Agreement with the reference libraries named in `tests/golden/README.md`.

use std::fs;

use ndarray::Array2;
use serde_json::Value;
use unbraid_core::Context;
use unbraid_metrics::{Codes, FactorKind, Options, Similarity, Split, score_arrays, udr};

use crate::tables::{factors_of, points_only};

/// The files give importances no tolerance. This is the most that one moved between two of the
/// reference's seeds, in any case.
const IMPORTANCE_TOLERANCE: f64 = 0.02;

fn read(case: &str, file: &str) -> String {
    let folder = env!("CARGO_MANIFEST_DIR");
    fs::read_to_string(format!("{folder}/tests/golden/{case}/{file}")).unwrap()
}

fn matrix(case: &str, file: &str) -> Array2<f64> {
    let text = read(case, file);
    let rows = text.lines().skip(1);
    let cells = rows.clone().flat_map(|row| row.split(','));
    let cells: Vec<f64> = cells.map(|cell| cell.parse().unwrap()).collect();
    let rows = rows.count();
    Array2::from_shape_vec((rows, cells.len() / rows), cells).unwrap()
}

fn expected(case: &str) -> Value {
    serde_json::from_str(&read(case, "expected.json")).unwrap()
}

fn numbers(list: &Value) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}

fn check(case: &str) {
    let expected = expected(case);
    let kind = match expected["factor_kinds"]["f0"].as_str() {
        Some("continuous") => FactorKind::Continuous,
        _ => FactorKind::Discrete,
    };
    let options = Options {
        split: Split::Ordered,
        ..points_only("all")
    };
    let factors = factors_of(&matrix(case, "factors.csv"), kind);
    let scores = score_arrays(matrix(case, "codes.csv").view(), &factors, &options).unwrap();

    let mut misses = Vec::new();
    let references = expected["metrics"].as_object().unwrap();
    for (key, reference) in references
        .iter()
        .filter(|entry| !entry.0.starts_with("udr"))
    {
        let found = &scores.get(key).unwrap().value;
        let agrees = match (found, reference["value"].as_f64()) {
            (Some(found), Some(value)) => {
                (found - value).abs() <= reference["tolerance"].as_f64().unwrap()
            }
            (found, value) => found.is_none() && value.is_none(),
        };
        if !agrees {
            misses.push(format!("{key}: {found:?}, against {reference}"));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));

    let matrices = &expected["matrices_latent_by_factor"];
    let entropy = numbers(&matrices["factor_entropy_nats"]);
    for ((j, k), information) in scores.information.view().indexed_iter() {
        let entry = |name: &str| matrices[name][j][k].as_f64().unwrap();
        assert!((information * entropy[k] - entry("mutual_information_nats")).abs() < 1e-6);
        let importance = scores.importance.as_ref().unwrap().view()[[j, k]];
        assert!(
            (importance - entry("dci_importance_mean")).abs() <= IMPORTANCE_TOLERANCE,
            "{j} {k}"
        );
    }
}

#[test]
fn aligned_grid() {
    check("aligned_grid");
}

#[test]
fn continuous() {
    check("continuous");
}

#[test]
fn correlated() {
    check("correlated");
}

#[test]
fn dead_latents() {
    check("dead_latents");
}

#[test]
fn fewer_latents() {
    check("fewer_latents");
}

#[test]
fn pure_noise() {
    check("pure_noise");
}

#[test]
fn rotated() {
    check("rotated");
}

#[test]
fn split_codes() {
    check("split_codes");
}

#[test]
fn udr_of_three_models() {
    let expected = expected("aligned_grid");
    let inputs = &expected["udr_inputs"];
    let model = |m: usize| {
        let codes = matrix("aligned_grid", inputs["files"][m].as_str().unwrap());
        (codes, numbers(&inputs["mean_kl"][m]))
    };
    let arrays = [0, 1, 2].map(model);
    let models = arrays.each_ref().map(|(codes, mean_kl)| {
        (
            Codes::from_f64(codes.as_slice().unwrap(), codes.ncols()).unwrap(),
            &mean_kl[..],
        )
    });
    for (key, similarity) in [
        ("udr_lasso", Similarity::Lasso),
        ("udr_spearman", Similarity::Spearman),
    ] {
        let reference = &expected["metrics"][key];
        let found = udr(&models, similarity, &Context::default()).unwrap();
        assert_eq!(found.len(), 3);
        for (found, value) in found.into_iter().zip(numbers(&reference["value"])) {
            assert!(
                (found - value).abs() <= reference["tolerance"].as_f64().unwrap(),
                "{key}: {found}"
            );
        }
    }
}
