//! What we write reads back equal.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use unbraid_table::write::{csv, parquet};
use unbraid_table::{Column, Declared, Frame, Text, Values, Width, read_table};

use crate::common::Scratch;
use crate::options;

const AWKWARD: [&str; 22] = [
    "+ve",
    "-ve",
    "@user",
    "=1+1",
    "'=1",
    "'plain",
    "NA",
    "null",
    "#N/A",
    "?",
    "1.0",
    "0389",
    "a,b",
    "a;b",
    "a|b",
    "say \"hi\"",
    "two\nlines",
    "# note",
    "säge",
    "-",
    "tab\there",
    "back\\",
];

fn text(name: &str, cells: &[&str]) -> Column {
    Column::new(name, Values::Text(cells.iter().collect()))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn numbers_are_written_as_their_text_would_be(
        id in prop::option::of(".{0,4}"),
        cells in prop::collection::vec("[a=#,\" 1.0]{0,4}", 0..3),
        numbers in prop::collection::vec(prop::num::f32::ANY, 0..4),
    ) {
        let (mut fast, mut slow) = (Vec::new(), Vec::new());
        csv::write_numbers(&mut fast, id.as_deref(), &cells, &numbers)?;
        let texts = cells.into_iter().chain(numbers.iter().map(f32::to_string));
        csv::write_line(&mut slow, id.as_deref(), texts)?;
        prop_assert_eq!(fast, slow);
    }

    #[test]
    fn a_csv_keeps_every_label(labels in prop::collection::vec(prop::sample::select(&AWKWARD[..]), 2..40)) {
        let ids = Vec::from_iter((0..labels.len()).map(|row| format!("@p{row}")));
        let mut bytes = Vec::new();
        csv::write_line(&mut bytes, Some("id"), ["-label", "z"]).unwrap();
        for (row, label) in labels.iter().enumerate() {
            csv::write_line(&mut bytes, Some(&ids[row]), [*label, &format!("-{row}.5")]).unwrap();
        }
        let scratch = Scratch::new();
        let read = read_table(&scratch.write("t.csv", &bytes), &options(""), &mut Vec::new()).unwrap();
        prop_assert_eq!(read.columns[0].cells(), ids);
        prop_assert_eq!(&read.columns[1].name, "-label");
        prop_assert_eq!(read.columns[1].cells(), labels);
        for line in String::from_utf8(bytes).unwrap().lines() {
            prop_assert!(!line.starts_with(['=', '+', '@']) && !line.contains(",=") && !line.contains(",+"));
        }
    }
}

#[test]
fn parquet_keeps_every_type() {
    let grades = Text::new(
        &["low", "unused", "high"],
        [Some(2), None, Some(0)].into_iter(),
    );
    let columns = vec![
        Column::new(
            "single",
            Values::Floats(vec![f64::from(0.7_f32), 1.5, -2.0], Width::F32),
        ),
        Column::new("double", Values::Floats(vec![0.7, 1e300, -0.0], Width::F64)),
        Column::new(
            "long",
            Values::Integers(vec![Some(i64::MAX.into()), None, Some(-1)]),
        ),
        Column::new(
            "day",
            Values::Dates(vec![Some(86_400_000_000_000), None, Some(-1000)]),
        ),
        text("region", &["NA", "", "0389"]),
        Column {
            declared: Declared::Ordered,
            ..Column::new("grade", Values::Text(grades))
        },
    ];
    let frame = Frame {
        columns,
        index: vec![text("person", &["c", "a", "b"])],
    };
    let (scratch, mut bytes) = (Scratch::new(), Vec::new());
    parquet::write(&frame, &mut bytes).unwrap();
    let read = read_table(&scratch.write("t", bytes), &options(""), &mut Vec::new()).unwrap();
    assert_eq!(
        (&read.columns[..6], &read.index),
        (&frame.columns[..], &frame.index)
    );
}
