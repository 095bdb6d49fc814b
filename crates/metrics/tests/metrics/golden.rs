//! Agreement with the reference libraries named in `tests/golden/README.md`.

use std::fs;

use ndarray::Array2;
use serde_json::Value;
use unbraid_metrics::{Factor, FactorKind, Options, Selection, Split, score};

fn read(case: &str, file: &str) -> String {
    fs::read_to_string(format!(
        "{}/tests/golden/{case}/{file}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

fn matrix(case: &str, file: &str) -> Array2<f64> {
    let text = read(case, file);
    let rows = text.lines().skip(1);
    let cells: Vec<f64> = rows
        .clone()
        .flat_map(|row| row.split(','))
        .map(|cell| cell.parse().unwrap())
        .collect();
    let rows = rows.count();
    Array2::from_shape_vec((rows, cells.len() / rows), cells).unwrap()
}

#[test]
fn information_scores_match() {
    for case in [
        "aligned_grid",
        "continuous",
        "correlated",
        "dead_latents",
        "fewer_latents",
        "pure_noise",
        "rotated",
        "split_codes",
    ] {
        let expected: Value = serde_json::from_str(&read(case, "expected.json")).unwrap();
        let kind = if case == "continuous" {
            FactorKind::Continuous
        } else {
            FactorKind::Discrete
        };
        let factors: Vec<Factor> = matrix(case, "factors.csv")
            .columns()
            .into_iter()
            .map(|values| Factor {
                name: "f".into(),
                kind,
                values: values.to_vec(),
            })
            .collect();
        let options = Options {
            metrics: Selection::all(),
            split: Split::Ordered,
            ..Options::default()
        };
        let scores = score(matrix(case, "codes.csv").view(), &factors, &options).unwrap();
        for key in ["mig", "3charm"] {
            let reference = expected["metrics"][key]["value"].as_f64().unwrap();
            assert!(
                (scores.value(key).unwrap() - reference).abs() < 1e-6,
                "{case} {key}"
            );
        }
    }
}
