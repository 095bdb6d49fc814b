//! How the columns of a table become a model's inputs.

mod common;

use std::sync::Arc;

use common::{Scratch, assert_mentions, factor_summary, open, with};
use unbraid_data::{Opened, RowOptions, absolute_factors, absolute_source};
use unbraid_table::Cells;

const ZIPS: [&str; 3] = ["02139", "94110", "10001"];

/// A table of 60 rows, with a column `zip` and then `width` columns of measurements.
fn table(width: usize, zip: impl Fn(usize) -> String) -> String {
    let names = String::from_iter((0..width).map(|column| format!(",x{column}")));
    let line = |row: usize| format!("{}{}\n", zip(row), format!(",{row}.5").repeat(width));
    format!("zip{names}\n{}", String::from_iter((0..60).map(line)))
}

fn read(text: &str, rows: RowOptions) -> Opened {
    let scratch = Scratch::new();
    let options = with(|options| options.rows = Some(rows));
    open(&scratch.write("table.csv", text), &options).unwrap()
}

#[test]
fn codes_with_leading_zeros_are_labels() {
    let opened = read(&table(1, |row| ZIPS[row % 3].into()), RowOptions::default());
    let labels = ["02139", "10001", "94110"].map(String::from);
    let schema = opened.dataset.table().unwrap().schema();
    assert_eq!(schema.labels(), [("zip", &labels[..])]);

    // A word among many numbers is an error, but among many codes it is another code.
    let zip = |row: usize| match row % 20 {
        0 => "K1A 0B1".into(),
        code => format!("{code:05}"),
    };
    let keeping = RowOptions {
        keeps_rare_labels: true,
        ..RowOptions::default()
    };
    let opened = read(&table(1, zip), keeping);
    let schema = opened.dataset.table().unwrap().schema();
    assert_eq!(schema.labels()[0].1.len(), 20);

    let rare = table(1, |row| format!("{:05}", row % 50));
    let notes = read(&rare, RowOptions::default()).notes.join("\n");
    assert_mentions(notes, "zip (codes that seldom repeat)");
}

#[test]
fn postal_codes_that_lost_their_zeros_are_labels_by_their_name() {
    let text = table(1, |row| ZIPS[row % 3].trim_start_matches('0').into());
    for (name, labels) in [
        ("zip", 1),
        ("Home Postal Code", 1),
        ("PLZ", 1),
        ("zip_income", 0),
    ] {
        let opened = read(&text.replacen("zip", name, 1), RowOptions::default());
        let table = opened.dataset.table().unwrap();
        assert_eq!(table.schema().labels().len(), labels, "{name}");
        assert!(table.cells(3).contains(&3.5), "{name}");
    }
}

#[test]
fn zero_and_fractions_are_not_codes() {
    let text = table(1, |row| ["0", "10", "0.25", "07.5"][row % 4].into());
    let opened = read(&text, RowOptions::default());
    assert_eq!(opened.dataset.table().unwrap().cells(3), [7.5, 3.5]);
}

#[test]
fn a_model_that_took_codes_for_numbers_reads_and_keeps_them() {
    // With 300 columns, other numbers do not keep their spelling.
    for width in [1, 300] {
        let text = table(width, |row| ZIPS[row % 3].into());
        let plain = RowOptions {
            is_plain: true,
            ..RowOptions::default()
        };
        let trained = read(&text, plain).dataset;
        let stored = RowOptions {
            like: Some(Arc::clone(trained.table().unwrap().schema())),
            reads_whole: true,
            ..RowOptions::default()
        };
        let again = read(&text, stored).dataset;
        assert_eq!(again.fingerprint(), trained.fingerprint());
        let again = again.table().unwrap();
        assert_eq!(again.cells(0)[0], 2139.0);
        let Cells::Column(zips) = &again.source().columns[0].1 else {
            panic!("the codes have lost their spelling");
        };
        assert_eq!(zips.cells()[..3], ZIPS);
    }
}

#[test]
fn a_column_of_factors_wins_over_a_folder_of_its_name() {
    // Tests run in the crate's folder, which has a folder `src`.
    assert_ne!(absolute_source("src"), "src");
    let scratch = Scratch::new();
    let text = table(1, |row| (row % 3).to_string()).replace("zip", "src");
    let options = with(|options| {
        options.rows = Some(RowOptions::default());
        options.factors = Some(absolute_factors("src"));
    });
    let opened = open(&scratch.write("table.csv", text), &options).unwrap();
    assert_eq!(factor_summary(&*opened.dataset), "src:3");

    for source in [
        "Cargo.toml:x",
        "../table/tests/fixtures/layouts/partitioned",
    ] {
        assert!(std::path::Path::new(&absolute_factors(source)).is_absolute());
    }
}
