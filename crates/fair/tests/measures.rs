//! The fairness measures against fairlearn, their intervals, and the linear baselines.

use ndarray::{Array2, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use serde_json::Value;
use unbraid_fair::measure::{Cells, Counts, Eraser, Measure, intervals};
use unbraid_metrics::linear::Probe;

fn golden() -> Value {
    serde_json::from_str(include_str!("golden/fairness.json")).unwrap()
}

fn numbers(value: &Value) -> Vec<usize> {
    serde_json::from_value(value.clone()).unwrap()
}

fn matrix(value: &Value) -> Array2<f64> {
    let shape = numbers(&value["shape"]);
    let data = serde_json::from_value(value["data"].clone()).unwrap();
    Array2::from_shape_vec((shape[0], shape[1]), data).unwrap()
}

fn cells(classes: Vec<usize>, groups: Vec<usize>) -> Cells {
    let count = |values: &[usize]| values.iter().max().unwrap() + 1;
    Cells {
        shape: [count(&classes), count(&groups)],
        classes,
        groups,
    }
}

#[test]
fn the_measures_match_fairlearn() {
    let (golden, mut compared) = (golden(), 0);
    for (name, case) in golden["metrics"].as_object().unwrap() {
        let columns = case["sensitive"].as_array().unwrap().iter().map(numbers);
        let combine =
            |a: Vec<usize>, b: Vec<usize>| a.iter().zip(b).map(|(a, b)| 2 * a + b).collect();
        let cells = cells(numbers(&case["y_true"]), columns.reduce(combine).unwrap());
        let counts = Counts::new(&cells, &numbers(&case["y_pred"]));
        for measure in Measure::ALL {
            if let Some(expected) = case["expected"][measure.key()].as_f64() {
                let found = counts.value(measure).unwrap();
                assert!((found - expected).abs() < 1e-9, "{measure:?} of {name}");
                compared += 1;
            }
        }
        let expected = case["expected"]["cells"].as_array().unwrap();
        for ((cell, &rows), &correct) in expected.iter().zip(&counts.rows).zip(&counts.correct) {
            assert_eq!(cell["n"], rows);
            let accuracy = correct as f64 / rows as f64;
            assert!((cell["accuracy"].as_f64().unwrap() - accuracy).abs() < 1e-9);
        }
    }
    assert_eq!(compared, 6 * 9 + 4);
}

#[test]
fn a_measure_over_an_empty_cell_is_undefined() {
    let counts = Counts::new(&cells(vec![0, 0, 1, 1], vec![0, 1, 0, 0]), &[0, 1, 1, 0]);
    let undefined = Measure::ALL
        .into_iter()
        .filter(|&m| counts.value(m).is_none());
    let undefined = Vec::from_iter(undefined.map(Measure::key));
    assert_eq!(
        undefined,
        ["eo_mean", "eo_max", "eo_pairwise", "tpr_gap", "wga"]
    );
    assert_eq!(intervals(&counts, Measure::Wga), None);
    assert_eq!(counts.value(Measure::FprGap), Some(1.0));
    assert_eq!(counts.worst_filled_cell(), 0.0);
}

#[test]
fn equal_rates_in_many_groups_leave_no_gap() {
    let (classes, groups) = (0..100).map(|row| (row / 50, row / 10 % 5)).unzip();
    let predicted = Vec::from_iter((0..100).map(|row| (row / 50) ^ usize::from(row % 10 < 2)));
    let counts = Counts::new(&cells(classes, groups), &predicted);
    assert_eq!(counts.value(Measure::EoPairwise), Some(0.0));
    assert_eq!(intervals(&counts, Measure::EoPairwise).unwrap()[0], 0.0);
}

#[test]
fn intervals_cover_the_truth_whether_or_not_there_is_a_gap() {
    const TABLES: usize = 150;
    let sizes = [400, 40, 60, 300];
    // Rates that these sizes can give exactly.
    for accuracies in [[0.8; 4], [0.95, 0.5, 0.6, 0.9], [0.9, 0.95, 0.9, 0.85]] {
        let rows = || (0..4).flat_map(|cell| (0..sizes[cell]).map(move |row| (cell, row)));
        let (classes, groups) = rows().map(|(cell, _)| (cell / 2, cell % 2)).unzip();
        let cells = cells(classes, groups);
        let count = |is_right: &mut dyn FnMut(usize, usize) -> bool| {
            let guess = |(cell, row)| (cell / 2) ^ usize::from(!is_right(cell, row));
            Counts::new(&cells, &Vec::from_iter(rows().map(guess)))
        };
        let truth =
            count(&mut |cell, row| row as f64 + 0.5 < accuracies[cell] * sizes[cell] as f64);
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let samples = (0..TABLES).map(|_| count(&mut |cell, _| rng.random_bool(accuracies[cell])));
        let samples = Vec::from_iter(samples);
        for measure in Measure::ALL {
            let value = truth.value(measure).unwrap();
            let ends = Vec::from_iter(samples.iter().map(|s| intervals(s, measure).unwrap()));
            let covers = |[low, high]: &&[f64; 2]| (*low..=*high).contains(&value);
            let covered = ends.iter().filter(covers).count();
            assert!(covered * 100 >= 90 * TABLES, "{measure:?}: {covered}");
            let width = ends.iter().map(|[low, high]| high - low).sum::<f64>() / TABLES as f64;
            assert!(width < 0.36, "{measure:?}: {width}");
        }
    }
}

#[test]
fn leace_matches_the_reference_and_survives_a_copied_column() {
    let case = &golden()["leace"];
    let (x, groups) = (matrix(&case["x"]), numbers(&case["s"]));
    let expected = matrix(&case["expected"]["erased"]);
    for columns in [&[0, 1, 2, 3, 4][..], &[0, 1, 2, 3, 4, 2]] {
        let x = x.select(Axis(1), columns);
        let erased = Eraser::fit(x.view(), (&groups, 3), &[1.0; 24]).apply(x.view());
        let errors = erased - expected.select(Axis(1), columns);
        assert!(errors.iter().all(|error| error.abs() < 1e-9));
    }
}

#[test]
fn a_weight_counts_as_that_many_copies_of_its_row() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let labels = Vec::from_iter((0..90).map(|row| row % 3));
    let x = Array2::from_shape_fn((90, 4), |(row, j)| {
        rng.sample::<f32, _>(StandardNormal) + f32::from(labels[row] == j)
    });
    let copies = Vec::from_iter((0..90).chain(0..30));
    let weights = Vec::from_iter((0..90).map(|row| if row < 30 { 2.0 } else { 1.0 }));
    let copied = x.select(Axis(0), &copies);
    let copied_labels = Vec::from_iter(copies.iter().map(|&row| labels[row]));

    let weighted = Probe::fit(x.view(), (&labels, 3), &weights, 1.0);
    let repeated = Probe::fit(copied.view(), (&copied_labels, 3), &[1.0; 120], 1.0);
    assert!(weighted.weights[(0, 0)] > 0.3);
    let errors = weighted.logits(x.view()) - repeated.logits(x.view());
    assert!(errors.iter().all(|error| error.abs() < 0.01));

    let wide = x.mapv(f64::from);
    let weighted = Eraser::fit(x.view(), (&labels, 3), &weights).apply(wide.view());
    let repeated = Eraser::fit(copied.view(), (&copied_labels, 3), &[1.0; 120]);
    let errors = weighted - repeated.apply(wide.view());
    assert!(errors.iter().all(|error| error.abs() < 1e-9));
}
