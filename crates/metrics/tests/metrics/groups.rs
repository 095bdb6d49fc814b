//! Tables with many rows from each of a few patients.

use ndarray::Array2;
use unbraid_metrics::Options;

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
