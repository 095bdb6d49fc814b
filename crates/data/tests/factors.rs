//! Where factors come from, and how each column is read.

mod common;

use common::*;
use ndarray::{Array1, Array2, array};
use unbraid_data::{OpenOptions, Opened};
use unbraid_table::write::npy::to_npz;

fn open_with(rows: usize, factors: &str) -> unbraid_core::Result<Opened> {
    let scratch = Scratch::new();
    let members = [
        ("images", npy(&pattern([rows, 8, 8, 1]))),
        ("labels", npy(&Array1::<u8>::zeros(rows))),
    ];
    let options = OpenOptions {
        factors: Some(factors.to_owned()),
        ..OpenOptions::default()
    };
    open(&scratch.write("x.npz", to_npz(&members)), &options)
}

#[test]
fn each_column_is_discrete_continuous_or_dropped() {
    let columns: [fn(f64) -> f64; 7] = [
        |row| (row % 256.0) * -0.5,
        |row| row % 257.0,
        |row| row + 0.5,
        |row| row + 1000.0,
        |_| 7.0,
        |_| f64::NAN,
        |row| if row < 3.0 { f64::NAN } else { row % 2.0 },
    ];
    let table = Array2::from_shape_fn((600, 7), |(row, column)| columns[column](row as f64));
    let scratch = Scratch::new();
    let Opened { dataset, notes, .. } =
        open_with(600, &scratch.write("f.npy", npy(&table))).unwrap();

    assert_eq!(
        factor_summary(&*dataset),
        "factor_0:256 factor_1 factor_2 factor_6:2"
    );
    assert_eq!(factor_row(&*dataset, 5), [250.0, 5.0, 5.5, 1.0]);
    assert!(dataset.factor_value(2, 3).is_nan());
    for phrase in [
        "factor_3 (an id",
        "factor_4 (constant)",
        "factor_5 (no values)",
        "3 missing",
    ] {
        assert_mentions(notes.join("\n"), phrase);
    }
}

#[test]
fn classes_need_two_rows_each_on_average() {
    let scratch = Scratch::new();
    let table = array![[0, 0], [0, 0], [1, 1], [1, 2]];
    let opened = open_with(4, &scratch.write("f.npy", npy(&table))).unwrap();
    assert_eq!(factor_summary(&*opened.dataset), "factor_0:2 factor_1");
}

#[test]
fn text_is_discrete_in_sorted_order() {
    for (member, classes) in [
        ("words", "[1.0, 0.0, NaN, 1.0]"),
        ("bytes", "[1.0, 0.0, 0.0, 1.0]"),
    ] {
        let dataset = open_with(4, &fixture(&format!("arrays.npz:{member}")))
            .unwrap()
            .dataset;
        assert_eq!(factor_summary(&*dataset), format!("{member}:2"));
        let values: Vec<f64> = (0..4).map(|row| dataset.factor_value(row, 0)).collect();
        assert_eq!(format!("{values:?}"), classes);
    }
}

#[test]
fn factors_that_do_not_fit_are_refused() {
    let scratch = Scratch::new();
    for (table, phrase) in [
        (Array2::zeros((5, 2)), "there are 4 images"),
        (Array2::zeros((2, 4)), "transposed"),
        (array![[0.0], [1.0], [f64::INFINITY], [0.0]], "inf in row 2"),
    ] {
        let result = open_with(4, &scratch.write("f.npy", npy(&table)));
        assert_mentions(result.err().unwrap(), phrase);
    }
    let pickled = open_with(4, &fixture("arrays.npz:objects"));
    assert_mentions(pickled.err().unwrap(), "pickle");
}

#[test]
fn only_the_usual_members_are_taken_unasked() {
    let scratch = Scratch::new();
    let open_beside = |name| {
        let members = [
            ("x", npy(&pattern([4, 8, 8, 1]))),
            (name, npy(&array![5, 9, 9, 5])),
        ];
        open(
            &scratch.write("x.npz", to_npz(&members)),
            &OpenOptions::default(),
        )
        .unwrap()
    };
    assert_eq!(factor_summary(&*open_beside("labels").dataset), "labels:2");
    let unlabelled = open_beside("y");
    assert!(unlabelled.dataset.factors().is_empty());
    assert_mentions(unlabelled.notes.join("\n"), "x.npz:y");
}

#[test]
fn a_csv_labels_an_image_array() {
    let scratch = Scratch::new();
    let with = |table: &str| open_with(4, &scratch.write("labels.csv", table));
    let dataset = with("dose,kind\n1,a\n2,c\n1,b\n2,c\n").unwrap().dataset;
    assert_eq!(factor_summary(&*dataset), "dose:2 kind:3");
    assert_eq!(factor_row(&*dataset, 1), [1.0, 2.0]);
    assert_mentions(with("kind\na\nb\nb\n").err().unwrap(), "there are 4 images");
}
