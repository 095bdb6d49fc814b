//! Input on which the reference libraries fail or give NaN.

use ndarray::{Array2, s};
use unbraid_metrics::{Options, Split, score_arrays};

use crate::tables::*;

const QUICK: &str = "default,sap,mcc,explicitness,infomec,unsupervised,jemmig,mig_sup,irs";

#[test]
fn a_constant_latent_is_dropped_and_reported() {
    let v = classes(400, &[3, 4], 0);
    let z = noisy(&v, 0.3, 0);
    let with_constant = beside(&z, &Array2::from_elem((400, 1), 0.1));
    let [plain, padded] = [z, with_constant].map(|z| discrete(&z, &v, &points_only(QUICK)));
    for score in &plain.metrics {
        if ["mcc", "explicitness", "unsupervised"].contains(&score.metric.family) {
            assert_near(&padded, score.metric.key, score.value.unwrap(), 1e-9);
        }
    }
    assert_near(
        &padded,
        "modularity",
        plain.value("modularity").unwrap() * 2.0 / 3.0,
        1e-12,
    );
    assert!(
        warning(&padded, "count a constant latent")
            .unwrap()
            .starts_with("z2 never")
    );
    assert_eq!(warning(&plain, "count a constant latent"), None);
}

#[test]
fn codes_that_never_vary_score_zero_or_say_why_not() {
    let scores = discrete(
        &Array2::ones((90, 3)),
        &classes(90, &[3, 4], 0),
        &points_only("all"),
    );
    for key in [
        "mig",
        "3charm",
        "modularity",
        "irs",
        "factor_vae",
        "dci_disentanglement",
        "dci_completeness",
    ] {
        assert_eq!(scores.value(key), Some(0.0), "{key}");
    }
    for key in [
        "mcc_pearson",
        "infom",
        "gaussian_total_correlation",
        "mutual_info_score",
    ] {
        assert_eq!(reason(&scores, key), "every latent is constant");
    }
}

#[test]
fn a_constant_factor_is_dropped_with_a_warning() {
    let v = classes(300, &[1, 3, 4], 0);
    let z = noisy(&v, 0.3, 0);
    let scores = discrete(&z, &v, &points_only(QUICK));
    let without = discrete(&z, &v.slice(s![.., 1..]).to_owned(), &points_only(QUICK));
    assert_eq!(scores.factors.len(), 2);
    for key in [
        "mig",
        "sap_continuous",
        "dci_completeness",
        "explicitness_test",
    ] {
        assert_near(&scores, key, without.value(key).unwrap(), 0.0);
    }
    assert!(warning(&scores, " left out.").unwrap().contains("'f0'"));
}

#[test]
fn one_latent_leaves_gaps_undefined() {
    let v = classes(300, &[3, 4], 0);
    let scores = discrete(&v.slice(s![.., ..1]).to_owned(), &v, &points_only(QUICK));
    for key in [
        "mig",
        "jemmig",
        "sap_discrete",
        "sap_continuous",
        "dci_completeness",
        "infoc",
    ] {
        assert!(reason(&scores, key).contains("two latents"), "{key}");
    }
    assert_near(&scores, "mcc_pearson", 1.0, 1e-9);
}

#[test]
fn one_factor_leaves_modularity_undefined() {
    let v = classes(300, &[4], 0);
    let scores = discrete(&beside(&v, &gaussian(300, 1, 0)), &v, &resampled(QUICK, 2));
    for key in [
        "dci_disentanglement",
        "modularity",
        "infom",
        "3charm",
        "mig_sup",
    ] {
        assert!(reason(&scores, key).contains("two factors"), "{key}");
        let score = scores.get(key).unwrap();
        assert_eq!(
            (score.interval, score.chance, score.ideal),
            (None, None, None)
        );
    }
    assert_near(&scores, "mig", 0.95, 0.05);
    assert!(scores.get("mig").unwrap().ideal.unwrap() > 0.999);
}

#[test]
fn fewer_latents_than_factors_runs_with_a_warning() {
    let v = classes(900, &[3, 3, 3, 3], 0);
    let z = noisy(&v.slice(s![.., ..2]).to_owned(), 0.1, 0);
    let scores = discrete(&z, &v, &points_only("default,factor_vae"));
    assert!(scores.metrics.iter().all(|score| score.value.is_some()));
    assert_near(&scores, "factor_vae", 0.5, 0.03);
    assert!(
        warning(&scores, "There are fewer latents")
            .unwrap()
            .contains("2/4")
    );
}

#[test]
fn a_continuous_factor_is_binned_with_a_note() {
    let v = uniform(600, 2, 0);
    let scores = continuous(&v, &v, &points_only("default"));
    assert_eq!(scores.factors[0].classes, 10);
    assert_near(&scores, "dci_informativeness_test", 1.0, 0.05);
    assert!(has_note(&scores, "'f0' and 'f1' are continuous"));
}

#[test]
fn a_factor_that_no_latent_encodes_leaves_infoc_undefined() {
    // The classes of f1 alternate along both latents, so no row has a classmate beside it.
    let z = Array2::from_shape_fn((400, 2), |(row, j)| (row + j) as f64);
    let v = Array2::from_shape_fn((400, 2), |(row, k)| [row / 100, row % 2][k] as f64);
    let scores = discrete(&z, &v, &points_only("infomec"));
    assert_eq!(reason(&scores, "infoc"), "no latent carries factor 'f1'");
    assert_near(&scores, "infom", 1.0, 1e-9);
}

#[test]
fn a_class_absent_from_training_is_skipped_with_a_warning() {
    let mut v = classes(300, &[3, 3], 0);
    v.slice_mut(s![280.., 0]).fill(-5.0);
    let options = Options {
        split: Split::Ordered,
        ..points_only("dci,explicitness")
    };
    let z = beside(&v, &v.mapv(f64::abs));
    let scores = discrete(&z, &v, &options);
    assert_near(&scores, "dci_informativeness_test", 0.9, 1e-12);
    assert!(scores.value("explicitness_test").unwrap() > 0.9);
    let text = warning(&scores, "among the test rows but not").unwrap();
    assert!(text.contains("'f0'") && !text.contains("'f1'") && text.contains("--split shuffled"));
}

#[test]
fn a_missing_value_drops_the_row_for_that_factor_alone() {
    let v = classes(900, &[3, 4], 0);
    let mut with_gaps = v.clone();
    with_gaps.slice_mut(s![..;3, 0]).fill(f64::NAN);
    let z = beside(&v, &gaussian(900, 1, 0));
    let scores = discrete(&z, &with_gaps, &resampled(QUICK, 1));
    assert_eq!(
        [scores.factors[0].missing, scores.factors[1].missing],
        [300, 0]
    );
    let whole = discrete(&z, &v, &points_only("mig"));
    assert_eq!(
        scores.information.view().column(1),
        whole.information.view().column(1)
    );
    for key in [
        "mcc_pearson",
        "mcc_spearman",
        "dci_informativeness_test",
        "dci_completeness",
    ] {
        assert_near(&scores, key, 1.0, 1e-6);
        assert!(scores.get(key).unwrap().ideal.unwrap() > 0.999_999);
    }
}

#[test]
fn without_factors_the_unsupervised_scores_remain() {
    let z = gaussian(500, 2, 0);
    let twice = beside(&z, &z);
    for metrics in ["default", "all"] {
        let scores = score_arrays(twice.view(), &[], &resampled(metrics, 5)).unwrap();
        assert!(
            scores
                .metrics
                .iter()
                .all(|score| score.metric.family == "unsupervised")
        );
        assert!(reason(&scores, "gaussian_total_correlation").contains("linear function"));
        assert_near(
            &scores,
            "gaussian_wasserstein_correlation_norm",
            2.0 - 2.0_f64.sqrt(),
            0.01,
        );
        let pairs = scores.get("mutual_info_score").unwrap();
        assert!(pairs.interval.is_some() && pairs.chance.is_none() && pairs.ideal.is_none());
    }
    let scores = score_arrays(z.view(), &[], &points_only("mig")).unwrap();
    assert!(reason(&scores, "mig").contains("needs factors"));
}

#[test]
fn a_factor_with_thousands_of_classes_stops_only_the_classifiers() {
    let v = classes(3000, &[2000, 3], 0);
    let scores = discrete(&v, &v, &points_only("default"));
    assert!(reason(&scores, "dci_completeness").contains("'f0'"));
    assert!(reason(&scores, "sap_discrete").contains("--exact"));
    assert_near(&scores, "mcc_pearson", 1.0, 1e-9);
}
