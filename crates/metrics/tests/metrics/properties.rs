//! Constructed codes on which the metrics are known to agree, or to mislead.

use std::f64::consts::TAU;

use ndarray::{Array2, s};
use unbraid_metrics::{Limits, Options, Scores};

use crate::tables::*;

const ROWS: usize = 10_000;
const KEYS: [&str; 12] = [
    "beta_vae",
    "factor_vae",
    "mig",
    "3charm",
    "mig_sup",
    "jemmig",
    "modularity",
    "sap_continuous",
    "irs",
    "dci_disentanglement",
    "dci_completeness",
    "dci_informativeness_test",
];

/// Ten levels on [0, 1].
fn levels(factors: usize) -> Array2<f64> {
    classes(ROWS, &vec![10; factors], 0) / 9.0
}

/// Trees train on 1,000 rows.
fn options() -> Options<'static> {
    Options {
        limits: Limits {
            rows: 1500,
            ..Limits::default()
        },
        ..points_only(&KEYS.join(","))
    }
}

#[track_caller]
fn assert_profile(scores: &Scores, expected: [f64; 12]) {
    for (key, value) in KEYS.into_iter().zip(expected) {
        let sampled = key.ends_with("vae") || key.starts_with("dci");
        assert_near(scores, key, value, if sampled { 0.05 } else { 0.03 });
    }
}

#[test]
fn the_identity_scores_one() {
    assert_profile(&discrete(&levels(3), &levels(3), &options()), [1.0; 12]);
}

#[test]
fn noise_lowers_information_but_not_modularity() {
    let z = levels(3) * 0.6 + uniform(ROWS, 3, 1) * 0.4;
    let expected = [
        1.0, 1.0, 0.33, 0.33, 0.33, 0.31, 1.0, 0.74, 0.6, 0.22, 0.22, 0.24,
    ];
    assert_profile(&discrete(&z, &levels(3), &options()), expected);
}

#[test]
fn a_rotation_fools_beta_vae() {
    let v = levels(3);
    let z = Array2::from_shape_fn(v.dim(), |(i, j)| v[[i, j]].midpoint(v[[i, (j + 2) % 3]]));
    let scores = discrete(
        &z,
        &v,
        &points_only("beta_vae,mig,3charm,modularity,irs,sap"),
    );
    for (key, value) in [
        ("beta_vae", 1.0),
        ("mig", 0.0),
        ("3charm", 0.0),
        ("modularity", 0.5),
        ("irs", 0.5),
    ] {
        assert_near(&scores, key, value, 0.03);
    }
}

#[test]
fn a_monotone_warp_defeats_bins_but_not_trees() {
    let a = 1000_f64.powf(0.75);
    let warped = |seed, options: &Options| {
        let v = uniform(ROWS, 3, seed);
        let z = v.mapv(|v| 0.5 + (2.0 * (a / 2.0).atan() * (v - 0.5)).tan() / a);
        continuous(&z, &v, options)
    };
    // The bulk of the codes straddles one bin edge, so single tables range from 0.21 to 0.31.
    let mig = |seed| warped(seed, &points_only("mig")).value("mig").unwrap();
    assert!(((0..10).map(mig).sum::<f64>() / 10.0 - 0.27).abs() < 0.03);
    assert_near(&warped(0, &points_only("mcc")), "mcc_spearman", 1.0, 1e-9);
    assert_near(&warped(0, &options()), "dci_disentanglement", 1.0, 0.05);
}

#[test]
fn duplicates_close_every_gap() {
    let v = levels(3);
    let expected = [1.0, 1.0, 0.0, 1.0, 1.0, 0.57, 1.0, 0.0, 1.0, 1.0, 0.62, 1.0];
    assert_profile(&discrete(&beside(&v, &v), &v, &options()), expected);
}

#[test]
fn an_angle_needs_two_latents() {
    let v = uniform(ROWS, 3, 0);
    let z = beside(&(&v * TAU).cos(), &(&v * TAU).sin());
    let expected = [
        1.0, 1.0, 0.01, 0.67, 0.67, 0.33, 1.0, 0.6, 0.79, 1.0, 0.61, 0.98,
    ];
    assert_profile(&continuous(&z, &v, &options()), expected);
}

#[test]
fn three_charm_ignores_mixed_extra_latents() {
    let v = levels(2);
    let z = beside(&v, &v.dot(&ndarray::array![[1.0, 1.0], [1.0, -1.0]]));
    let scores = discrete(&z, &v, &points_only("3charm,mig_sup"));
    assert_near(&scores, "3charm", 1.0, 0.03);
    assert_near(&scores, "mig_sup", 0.5, 0.03);
}

#[test]
fn three_charm_barely_counts_a_small_factor() {
    let v = classes(ROWS, &[16, 2], 0);
    let mut z = v.clone();
    z.slice_mut(s![.., 1]).fill(0.0);
    let scores = discrete(&z, &v, &points_only("3charm,mig"));
    assert_near(&scores, "3charm", 0.8, 0.03);
    assert_near(&scores, "mig", 0.5, 0.03);
}

#[test]
fn factor_vae_ignores_latents_that_are_merely_small() {
    let v = classes(600, &[4, 4], 0);
    assert_near(
        &discrete(&(&v * 0.01), &v, &points_only("factor_vae")),
        "factor_vae",
        0.0,
        0.0,
    );
}

#[test]
fn downstream_accuracy_grows_with_the_rows() {
    let v = classes(1800, &[6, 6], 0);
    let scores = discrete(&noisy(&v, 0.25, 0), &v, &points_only("downstream,dci"));
    for model in ["logistic", "trees"] {
        let at = |rows| {
            scores
                .value(&format!("downstream_{model}_test_{rows}"))
                .unwrap()
        };
        assert!(
            at(10) < at(100) && at(100) < at(1000) && at(1000) > 0.93,
            "{model}"
        );
    }
    assert_eq!(
        scores.value("downstream_trees_test"),
        scores.value("dci_informativeness_test")
    );
}

#[test]
fn discrete_latents_are_explicit_in_any_order() {
    let v = classes(600, &[5, 5], 0);
    let z = beside(
        &v.mapv(|class| (class * 3.0) % 5.0 * 1e-3),
        &Array2::ones((600, 1)),
    );
    let z = beside(&z, &classes(600, &[2], 1));
    let options = Options {
        discrete_latents: true,
        ..points_only("infomec")
    };
    let scores = discrete(&z, &v, &options);
    assert_near(&scores, "infoe", 1.0, 0.01);
    assert_near(&scores, "infoc", 1.0, 0.03);
    assert!(reason(&discrete(&gaussian(600, 2, 0), &v, &options), "infoe").contains("600 values"));
}

#[test]
fn irs_merges_the_values_of_a_discrete_factor_that_share_a_bin() {
    // The doses 0 and 1 share the first of 20 bins, where the latent deviates by 0.5. It does not
    // move at dose 100, and its overall deviation is 1.
    let z = Array2::from_shape_fn((300, 1), |(row, _)| (row % 3) as f64);
    let doses = z.mapv(|class| [0.0, 1.0, 100.0][class as usize]);
    assert_near(
        &discrete(&z, &doses, &points_only("irs")),
        "irs",
        0.75,
        1e-12,
    );
}
