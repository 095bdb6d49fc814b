//! Intervals, chance and ideal. Coverage itself is tested in `examples/coverage.rs`.

use ndarray::{Array2, Axis};
use unbraid_metrics::{Options, Scores};

use crate::tables::*;

#[test]
fn by_default_every_score_of_a_small_table_is_calibrated() {
    let v = classes(300, &[3, 4], 0);
    let scores = discrete(&noisy(&v, 0.3, 0), &v, &Options::default());
    assert_eq!(scores.metrics.len(), 9);
    for score in &scores.metrics {
        let (value, [low, high]) = (score.value.unwrap(), score.interval.unwrap());
        assert!(
            0.0 <= low && low < value && value < high && high <= 1.0,
            "{score:?}"
        );
        assert!(
            score.chance.unwrap() < low && low < score.ideal.unwrap(),
            "{score:?}"
        );
    }
    assert_eq!(scores.notes, [""; 0]);
}

#[test]
fn no_resamples_gives_the_same_values_and_nothing_else() {
    let v = classes(300, &[3, 4], 0);
    let [bare, full] = [0, 3].map(|n| discrete(&noisy(&v, 0.3, 0), &v, &resampled("default", n)));
    for (bare, full) in bare.metrics.iter().zip(&full.metrics) {
        assert_eq!((bare.interval, bare.chance, bare.ideal), (None, None, None));
        assert_eq!(bare.value, full.value);
    }
}

#[test]
fn ideal_is_the_score_of_a_copy_of_correlated_factors() {
    let mut v = classes(600, &[4, 4], 0);
    for mut row in v.rows_mut().into_iter().step_by(2) {
        row[1] = row[0];
    }
    let scores = discrete(&gaussian(600, 5, 0), &v, &resampled("default", 1));
    let copy = discrete(&v, &v, &points_only("default"));
    for score in &scores.metrics {
        assert_eq!(score.ideal, copy.value(score.metric.key));
    }
    assert!(scores.get("mig").unwrap().ideal.unwrap() < 0.85);
}

#[test]
fn chance_is_the_level_of_guessing() {
    let v = classes(600, &[2, 4], 0);
    let scores = discrete(
        &noisy(&v, 0.2, 0),
        &v,
        &resampled("dci,explicitness,factor_vae", 10),
    );
    let chance = |key| scores.get(key).unwrap().chance.unwrap();
    assert!((chance("dci_informativeness_test") - 0.375).abs() < 0.05);
    assert!((chance("explicitness_test") - 0.5).abs() < 0.05);
    assert!((chance("factor_vae") - 0.5).abs() < 0.15);
}

fn width(scores: &Scores, key: &str) -> f64 {
    let [low, high] = scores.get(key).unwrap().interval.unwrap();
    high - low
}

#[test]
fn four_times_the_rows_halve_an_interval() {
    let [short, long] = [1000, 4000].map(|rows| {
        let v = classes(rows, &[3, 4], 0);
        width(
            &discrete(&noisy(&v, 1.0, 0), &v, &resampled("mcc_pearson", 200)),
            "mcc_pearson",
        )
    });
    assert!((short / long - 2.0).abs() < 0.4, "{short} {long}");
}

#[test]
fn groups_stop_a_classifier_from_recognising_its_subjects() {
    // Sixty subjects with ten near-identical rows each, and labels that the codes know nothing of.
    let subjects: Vec<usize> = (0..600).map(|row| row % 60).collect();
    let v = classes(60, &[2, 2], 0).select(Axis(0), &subjects);
    let z: Array2<f64> = noisy(&gaussian(60, 3, 0).select(Axis(0), &subjects), 1e-3, 1);
    let ungrouped = resampled("dci_informativeness_test,mcc_pearson", 10);
    let grouped = Options {
        groups: Some(&subjects),
        ..ungrouped.clone()
    };
    let (leaky, honest) = (discrete(&z, &v, &ungrouped), discrete(&z, &v, &grouped));
    assert!(leaky.value("dci_informativeness_test").unwrap() > 0.95);
    assert!(honest.value("dci_informativeness_test").unwrap() < 0.7);
    assert!(width(&honest, "mcc_pearson") > 1.5 * width(&leaky, "mcc_pearson"));
    assert!(
        warning(&honest, "no better than chance")
            .unwrap()
            .contains("DCI")
    );
}

#[test]
fn a_single_group_has_no_test_rows_and_no_interval() {
    let v = classes(90, &[3, 3], 0);
    let options = Options {
        groups: Some(&[7; 90]),
        ..resampled("default", 2)
    };
    let scores = discrete(&v, &v, &options);
    assert!(reason(&scores, "sap_discrete").contains("two groups"));
    assert!(scores.metrics.iter().all(|score| score.interval.is_none()));
    assert!(has_note(&scores, "no interval"));
    assert!(
        warning(&scores, "The rows form only")
            .unwrap()
            .contains("1 group,")
    );
}

#[test]
fn training_accuracy_gets_no_interval_and_a_note_says_why() {
    let v = classes(300, &[3, 4], 0);
    let scores = discrete(&noisy(&v, 0.3, 0), &v, &resampled("dci", 2));
    let training = scores.get("dci_informativeness_train").unwrap();
    assert!(training.interval.is_none() && training.chance.is_some());
    assert!(has_note(&scores, "fit half a table perfectly") && !has_note(&scores, "most halves"));
}
