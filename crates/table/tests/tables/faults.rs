//! One table of 300 rows in layouts that are easy to misread, from `fixtures/faults`.

use std::collections::BTreeSet;

use crate::common::fixture;
use crate::{Outcome, numbers, read_sources};

fn read(codes: &str, factors: &str) -> Outcome {
    let [codes, factors] = [codes, factors].map(|name| fixture(&format!("faults/{name}")));
    read_sources(&codes, &factors, "")
}

/// Each row's codes with its first two factors, in no order.
fn rows(outcome: &Outcome) -> BTreeSet<String> {
    let (read, codes) = (outcome.read(), numbers(outcome.read()));
    let row = |(row, codes): (usize, &[f64])| {
        let codes = Vec::from_iter(codes.iter().map(|code| code + 0.0));
        format!(
            "{codes:?} {:?}",
            [0, 1].map(|k| read.factors[k].values[row])
        )
    };
    codes.chunks(3).enumerate().map(row).collect()
}

#[test]
fn every_pair_gives_the_plain_table() {
    let expected = rows(&read("z.npy", "y.csv"));
    for (codes, factors) in [
        ("si_z.parquet", "si_yrev.parquet"),
        ("si_z.parquet", "si_y.csv"),
        ("du_z.parquet", "du_y.parquet"),
        ("mi_z.parquet", "mi_y.parquet:a,b"),
        ("mi_z.parquet", "mi_y.parquet"),
        ("z_sorted.npy", "ym.xlsx"),
        ("h5_latest_maxshape.h5", "y.csv"),
        ("ad14.h5ad:X", "ad14.h5ad"),
        ("ad14.h5ad:obsm/X_z", "ad14.h5ad:obs/a,b"),
    ]
    .into_iter()
    .chain(["dz.csv", "dz.parquet"].into_iter().flat_map(|codes| {
        ["dy.csv", "dy.parquet", "dy_ns.parquet", "dy.xlsx"].map(|factors| (codes, factors))
    })) {
        let outcome = read(codes, factors);
        assert_eq!(outcome.read().factors.len(), 2, "{codes} with {factors}");
        assert!(rows(&outcome) == expected, "{codes} with {factors}");
    }
}

#[test]
fn a_class_label_of_minus_one_is_missing() {
    let outcome = read("z.npy", "hf_unl.parquet");
    let factor = &outcome.read().factors[0];
    assert_eq!(factor.labels, ["0", "1", "2"]);
    assert!(factor.values[0].is_nan());
}

#[test]
fn ids_in_another_order_are_not_paired_by_position() {
    for factors in [
        "si_yrev.parquet",
        "si_y.csv",
        "du_y.parquet",
        "mi_y.parquet",
        "dy.parquet",
    ] {
        read("z.npy", factors).refused(&["are not sorted", "--id none"]);
    }
}

#[test]
fn brain_floats_in_hdf5_are_the_codes_to_eight_bits() {
    let [plain, brain] = ["z.npy", "h5_bf16.h5"].map(|codes| numbers(read(codes, "y.csv").read()));
    assert_eq!(plain.len(), brain.len());
    for (plain, brain) in plain.iter().zip(brain) {
        assert!(
            (plain - brain).abs() <= plain.abs() / 128.0,
            "{plain} {brain}"
        );
    }
}
