//! Tables with many rows from each of a few patients.

use ndarray::{Array2, Axis};
use unbraid_metrics::{Options, Verdict};

use crate::tables::*;

/// The patient of each row.
fn patients(sizes: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let rows = |(patient, size)| std::iter::repeat_n(patient, size);
    sizes.into_iter().enumerate().flat_map(rows).collect()
}

fn by<'a>(patients: &'a [usize], options: Options<'a>) -> Options<'a> {
    Options {
        groups: Some(patients),
        ..options
    }
}

/// One column, in which the patients alternate between 0 and 1.
fn diagnosis(patients: &[usize]) -> Array2<f64> {
    Array2::from_shape_fn((patients.len(), 1), |(row, _)| (patients[row] % 2) as f64)
}

#[test]
fn chance_keeps_one_label_for_each_patient_whatever_their_sizes() {
    // A latent that names the patient tells all of any label that is constant within a patient.
    let patients = patients((1..=12).map(|n| 3 * n * n));
    let z = Array2::from_shape_fn((patients.len(), 2), |(row, j)| (j * patients[row]) as f64);
    let scores = discrete(
        &z,
        &diagnosis(&patients),
        &by(&patients, resampled("mig", 20)),
    );
    assert_near(&scores, "mig", 1.0, 1e-9);
    let chance = scores.get("mig").unwrap().chance.unwrap();
    assert!((chance - 1.0).abs() < 1e-9, "{chance}");
}

#[test]
fn few_training_rows_come_from_many_patients() {
    let patients = patients([120; 30]);
    let v = diagnosis(&patients);
    let keys = [
        "downstream_logistic_test_10",
        "downstream_logistic_test_100",
        "downstream_trees_test_10",
        "downstream_trees_test_100",
    ];
    let options = by(&patients, points_only(&keys.join(",")));
    let scores = discrete(&noisy(&v, 0.01, 0), &v, &options);
    for key in keys {
        assert_near(&scores, key, 1.0, 0.05);
    }
}

/// Latents that hold a random offset for each patient, and little else.
fn offsets(patients: &[usize], latents: usize, seed: u64) -> Array2<f64> {
    let count = patients.iter().max().unwrap() + 1;
    noisy(
        &gaussian(count, latents, seed).select(Axis(0), patients),
        0.1,
        seed + 1000,
    )
}

#[test]
fn telling_patients_apart_is_not_carrying_their_diagnosis() {
    let even = patients([500; 20]);
    let uneven = patients((1..=20).map(|n| 20 * n));
    let sampled = patients([800; 20]);
    for (seed, patients) in (0..9).zip([even, uneven, sampled].iter().cycle()) {
        let options = by(patients, points_only("mig"));
        let scores = discrete(&offsets(patients, 6, seed), &diagnosis(patients), &options);
        let finding = &scores.findings[0];
        assert_eq!(finding.verdict, Verdict::Missing, "{}", finding.text);
        assert!(finding.text.contains("telling the groups apart"));
        let text = warning(&scores, "are few for the").unwrap();
        assert!(text.starts_with("20 groups are few"), "{text}");
    }
}

#[test]
fn true_carriers_are_found_among_few_patients() {
    let patients = patients([500; 20]);
    // The second factor varies within each patient.
    let v = beside(&diagnosis(&patients), &classes(patients.len(), &[4], 0));
    let z = beside(
        &(&v + offsets(&patients, 2, 0) * 0.05),
        &offsets(&patients, 4, 1),
    );
    let scores = discrete(&z, &v, &by(&patients, points_only("mig")));
    for (k, finding) in scores.findings.iter().enumerate() {
        assert_eq!(finding.verdict, Verdict::Isolated, "{}", finding.text);
        assert_eq!(finding.carriers[0].latent, k);
    }
}

#[test]
fn factors_of_few_patients_are_correlated_only_beyond_luck() {
    let patients = patients([100; 20]);
    let is_flagged = |by_patient: Array2<f64>| {
        let v = by_patient.select(Axis(0), &patients);
        let scores = discrete(&v, &v, &by(&patients, points_only("mig")));
        warning(&scores, "factors are correlated").is_some()
    };
    let false_alarms = (0..40)
        .filter(|&seed| is_flagged(classes(20, &[3, 3], seed)))
        .count();
    assert!(false_alarms <= 2, "{false_alarms}");
    let one = classes(20, &[3], 0);
    assert!(is_flagged(beside(&one, &one)));
}
