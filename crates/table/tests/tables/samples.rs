//! One table of 200 rows in the many files of `fixtures/tables`, against its `expected.json`.

use std::collections::HashMap;

use serde_json::Value;
use unbraid_core::FactorKind;
use unbraid_table::{Factor, Labelled, Matrix, read_codes};

use crate::common::fixture;
use crate::{Outcome, numbers, options, read_sources};

fn expected() -> Value {
    serde_json::from_slice(&std::fs::read(fixture("tables/expected.json")).unwrap()).unwrap()
}

fn read(codes: &str, factors: &str, flags: &str) -> Outcome {
    read_sources(
        &fixture(&format!("tables/{codes}")),
        &fixture(&format!("tables/{factors}")),
        flags,
    )
}

fn floats(list: &Value) -> Vec<f64> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|value| value.as_f64().unwrap())
        .collect()
}

/// Each row's class, numbered by first appearance, since text sorts in another order.
fn grouping(factor: &Factor) -> Vec<usize> {
    assert_ne!(factor.kind, FactorKind::Continuous);
    let mut classes = HashMap::new();
    let number = |value: &f64| {
        let next = classes.len();
        *classes.entry(value.to_bits()).or_insert(next)
    };
    factor.values.iter().map(number).collect()
}

#[track_caller]
fn assert_like(read: &Labelled, clean: &Labelled, tolerance: f64, case: &str) {
    assert_eq!(read.codes.values.dim(), (200, 4), "{case}");
    assert!(
        numbers(read)
            .iter()
            .zip(numbers(clean))
            .all(|(a, b)| (a - b).abs() <= tolerance),
        "{case}"
    );
    assert_eq!(
        read.factors.len(),
        if case.contains("_1d") { 1 } else { 3 },
        "{case}"
    );
    for (factor, clean) in read.factors.iter().zip(&clean.factors) {
        assert_eq!(grouping(factor), grouping(clean), "{case}");
        assert!(
            factor.name == clean.name || factor.name.starts_with("factor_"),
            "{case}"
        );
    }
}

#[test]
fn the_clean_pair_has_the_recorded_values() {
    let (expected, clean) = (expected(), read("latents_f64.npy", "factors_int.csv", ""));
    let codes = clean.read().codes.values.clone().into_f64();
    assert_eq!(codes.row(0).to_vec(), floats(&expected["first_row"]));
    assert_eq!(codes.row(199).to_vec(), floats(&expected["last_row"]));
    for (column, sum) in codes
        .columns()
        .into_iter()
        .zip(floats(&expected["column_sums"]))
    {
        assert!((column.sum() - sum).abs() < 1e-11);
    }
    for (index, factor) in clean.read().factors.iter().enumerate() {
        let count = |class: usize| {
            factor
                .values
                .iter()
                .filter(|&&value| value == class as f64)
                .count() as f64
        };
        assert_eq!(factor.name, expected["factor_names"][index]);
        assert_eq!(
            Vec::from_iter((0..factor.labels.len()).map(count)),
            floats(&expected["class_counts"][index])
        );
        assert_eq!(factor.values[0], floats(&expected["first_factors"])[index]);
        assert_eq!(factor.values[199], floats(&expected["last_factors"])[index]);
    }
}

#[test]
fn every_pair_of_files_gives_the_clean_result() {
    let (expected, clean) = (expected(), read("latents_f64.npy", "factors_int.csv", ""));
    let files = expected["files"].as_object().unwrap();
    let codes = files.iter().filter(|(name, _)| !name.starts_with("factor"));
    let mut pairs = 0;
    for (codes, facts) in codes {
        let flags = if codes.contains("transposed") {
            "--transpose"
        } else {
            ""
        };
        let source = if codes == "both.csv" {
            "both.csv:z*"
        } else {
            codes
        };
        let has_ids = ["h5ad", "_list_", "index.parquet", "csv2", "write_table"]
            .iter()
            .any(|mark| codes.contains(mark))
            && !codes.contains("fixed");
        for factors in files
            .keys()
            .filter(|name| !name.starts_with("latents") && !name.contains("object"))
        {
            let outcome = read(source, factors, flags);
            if factors.contains("shuffled") && !has_ids {
                outcome.refused(&["two ways", "--id none"]);
            } else if factors == "both.csv" && outcome.read().codes.names.is_none() {
                // Nothing says that its z0 to z3 are the other file's unnamed codes.
                outcome.noted("z0 (continuous)");
            } else {
                let tolerance = facts["latent_abs_tolerance"].as_f64().unwrap();
                assert_like(
                    outcome.read(),
                    clean.read(),
                    tolerance,
                    &format!("{codes} with {factors}"),
                );
                pairs += 1;
            }
        }
    }
    assert!(pairs > 650, "only {pairs} pairs");
}

#[test]
fn parts_are_named_in_several_ways() {
    let clean = read("latents_f64.npy", "factors_int.csv", "");
    for (codes, factors) in [
        ("both.csv", "both.csv"),
        ("both.csv", "factors_int.csv"),
        ("both.csv:z0..z3", "both.csv:Shape,size,position"),
        ("both.csv", "both.csv:shape..position"),
        ("both.npz:latents", "both.npz:factors.npy"),
        ("both.mat:latents:0..3", "both.h5:/factors:factor_*"),
        ("both.xlsx:latents", "both.xlsx:factors:shape,size,position"),
        ("both.h5ad:obsm/X_latent", "both.h5ad:obs"),
        ("both.h5ad:obsm", "both.h5ad:obs/shape,size,position"),
        (
            "latents_list_zstd.parquet:embedding",
            "both.h5ad:shape,size,position",
        ),
        (
            "latents_pandas_index.parquet:z*",
            "factors_shuffled_ids.csv:shape,size,position",
        ),
    ] {
        assert_like(
            read(codes, factors, "").read(),
            clean.read(),
            2e-7,
            &format!("{codes} with {factors}"),
        );
    }
}

#[test]
fn the_traps_are_refused_with_advice() {
    read("latents_transposed.npy", "factors_int.csv", "").refused(&[
        "(4, 200)",
        "(200, 3)",
        "--transpose",
    ]);
    read("latents.csv", "factors_object.npy", "").refused(&["pickled", "save plain numbers"]);
    read("latents.csv", "factors_shuffled_ids.csv", "--id id")
        .refused(&["latents.csv' has no column 'id'"]);
    read("both.csv", "factors_int64.npy", "").refused(&["both.csv:z*", "'size', 'position'"]);
    read("both.npz:latnts", "both.npz", "").refused(&["no member 'latnts'", "'latents' (200, 4)"]);
    read("both.xlsx:Sheet9", "both.xlsx", "")
        .refused(&["no member 'Sheet9'", "'latents', 'factors'"]);
    read("latents.csv:y*", "both.npz", "").refused(&["no column 'y*'", "'z0', 'z1'"]);
}

#[test]
fn precision_names_and_ids_are_kept() {
    let codes = |name: &str| {
        read_codes(
            &fixture(&format!("tables/{name}")),
            &options(""),
            &mut Vec::new(),
        )
        .unwrap()
    };
    for name in [
        "latents_f16.npy",
        "latents_f32.npy",
        "latents_fixed_list.parquet",
        "both.h5ad",
        "both.safetensors",
    ] {
        assert!(matches!(codes(name).values, Matrix::F32(_)), "{name}");
    }
    assert!(matches!(codes("latents.csv").values, Matrix::F64(_)));
    assert_eq!(
        codes("latents_savetxt_comment.csv").names.unwrap(),
        ["z0", "z1", "z2", "z3"]
    );
    assert_eq!(
        codes("latents_r_write_table.txt").ids.unwrap()[199],
        "cell_199"
    );
    let bare = codes("latents_pandas_default.csv");
    assert_eq!((bare.names, bare.ids), (None, None));
    let words = read("latents.csv", "factors_strings.csv", "");
    assert_eq!(
        words.read().factors[1].labels,
        [
            "large \"L\"",
            "medium, or so",
            "small",
            "très petit",
            "x large"
        ]
    );
}
