//! Constructed codes that show one metric's conventions. The audit's tests hold the rest.

use ndarray::Array2;
use unbraid_metrics::Options;

use crate::tables::*;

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
