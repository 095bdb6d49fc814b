//! Numbers, dates and labels mean the same however they are spelled.

use unbraid_core::FactorKind;
use unbraid_table::{Column, Declared, Text, Values};

use crate::{factors, read_files};

/// Cells are separated by `|`.
fn column(cells: &str) -> Column {
    Column::new("x", Values::Text(cells.split('|').collect()))
}

fn numbers(cells: &str) -> Vec<f64> {
    column(cells).numbers().unwrap().expect(cells).values
}

fn labels(cells: &str) -> String {
    column(cells).classes(false).unwrap().labels.join("|")
}

#[test]
fn amounts_are_numbers() {
    for cells in [
        "3,139.5|-12.25|1,000,000",
        "3.139,5|-12,25|1.000.000",
        "3 139,5|−12,25|1\u{a0}000\u{a0}000",
        "3'139.5|12.25-|1’000’000",
        "$3,139.50|($12.25)|$1,000,000",
        "$ 3,139.50|$ (12.25)|$ 1,000,000",
        "3.139,50 kr.|-12,25 kr.|1.000.000 kr.",
        "3.139,50 €|-12,25 €|1.000.000 €",
        "USD 3139.5|-USD 12.25|USD 10,00,000",
        "3139.5 kg|-12.25kg|1e6 KG",
        "３１３９．５|-1.225E+01|1000000",
    ] {
        assert_eq!(numbers(cells), [3139.5, -12.25, 1e6], "{cells}");
    }
    assert_eq!(numbers("12.5%|7 %|0"), [0.125, 0.07, 0.0]);
    assert_eq!(numbers("$(1.50)|$ -"), [-1.5, 0.0]);
    assert_eq!(numbers("1,234|987"), [1234.0, 987.0]);
    assert_eq!(numbers("$1,234|$2,500"), [1234.0, 2500.0]);
    assert_eq!(numbers("1.234|2.5"), [1.234, 2.5]);
}

#[test]
fn words_with_digits_are_no_numbers() {
    for cells in [
        "m1|m2",
        "1st|2nd",
        "3+|5+",
        "10-20|20-30",
        "1.2.3|1.2.10",
        ">50K|<=50K",
    ] {
        assert!(column(cells).numbers().unwrap().is_none(), "{cells}");
    }
}

#[test]
fn two_readings_are_named() {
    for (cells, phrase) in [
        ("1,234|2,500", "decimals or thousands"),
        ("0.5|0,25", "either mark"),
        ("$5|€7", "one unit or in two"),
        ("12%|15", "one unit or in two"),
        ("01/02/2024|03/04/2024", "the day or the month first"),
        ("03/25/50|03/26/61", "this century or the last"),
        ("13/02/2024|02/13/2024", "the day first in '13/02/2024'"),
    ] {
        crate::assert_mentions(column(cells).numbers().unwrap_err(), phrase);
    }
}

#[test]
fn dates_are_days_since_1970() {
    for cells in [
        "2024-01-31|2024-02-01",
        "2024/1/31|2024/2/1",
        "31/01/2024|01/02/2024",
        "1/31/2024|2/1/2024",
        "1/31/24|2/1/24",
        "31.01.2024|01.02.2024",
        "31 Jan 2024|1 February 2024",
        "31-JAN-24|01FEB2024",
        "Wednesday, January 31st, 2024|Feb. 1, 2024",
        "Wed Jan 31 00:00:00 2024|20240201T000000",
        "2024年1月31日|2024年2月1日",
        "2024-01-31T00:00:00Z|2024-02-01 05:30:00+05:30",
        "2024-01-30T19:00:00.000-0500|2/1/2024 12:00 AM|1/31/2024",
    ] {
        assert_eq!(numbers(cells)[..2], [19_753.0, 19_754.0], "{cells}");
    }
    assert_eq!(numbers("2024-01-31 18:00|NA")[0], 19_753.75);
    assert_eq!(numbers("01/2024|02/2024"), numbers("2024-01-01|2024-02-01"));
    for (short, long) in [
        ("3/25/45|3/25/71|3/25/04", "3/25/1945|3/25/1971|3/25/2004"),
        ("3/25/98|3/25/15|3/25/35", "3/25/1998|3/25/2015|3/25/2035"),
    ] {
        assert_eq!(numbers(short), numbers(long));
    }
    let compact = column("20240131|20240201").numbers().unwrap().unwrap();
    assert_eq!(
        compact.clone().or_compact_dates("start_date").values,
        [19_753.0, 19_754.0]
    );
    assert!(compact.or_compact_dates("price").dates.is_none());
}

#[test]
fn labels_that_differ_as_written_stay_apart() {
    for cells in [
        "0389|389|4019",
        "3.1|3.10",
        "10E1|1E2",
        "1|1.0",
        "9007199254740992|9007199254740993",
        "EU|NA",
    ] {
        assert_eq!(labels(cells), cells);
    }
    assert_eq!(labels("10|2|0389"), "2|10|0389");
    let codes = "z\n0.5\n1.5\n2.5\n3.5\n4.5\n5.5\n";
    let outcome = read_files(
        codes,
        "a,b\n1,0389\n1.0,389\n2,0389\n2.0,389\n1,389.0\n2,0389\n",
        "",
    );
    assert_eq!(
        factors(outcome.read()),
        ["a=1 1 2 2 1 2", "b=0389 389 0389 389 389 0389"]
    );
}

#[test]
fn slips_of_case_spaces_and_full_stops_are_one_label() {
    assert_eq!(labels(">50K|>50K.|> 50k|<=50K|>50K"), "<=50K|>50K");
    assert_eq!(labels("Male|male|MALE|Male|no|No|no"), "Male|no");
    crate::assert_mentions(
        column("AA|Aa|aa").classes(false).unwrap_err(),
        "letter case",
    );
    assert_eq!(column("AA|Aa|aa").classes(true).unwrap().labels.len(), 3);
    let codes = "z\n0.5\n1.5\n2.5\n3.5\n";
    read_files(codes, "g\nAa\naa\nAa\naa\n", "").refused(&["'Aa', 'aa'", "--discrete"]);
    assert_eq!(
        factors(read_files(codes, "g\nAa\naa\nAa\naa\n", "--discrete g").read()),
        ["g=Aa aa Aa aa"]
    );
}

#[test]
fn units_that_differ_in_case_are_not_merged() {
    crate::assert_mentions(
        column("10m|10M|5k").classes(false).unwrap_err(),
        "letter case",
    );
}

#[test]
fn a_declared_order_is_kept() {
    let text = Text::new(
        &["low", "unused", "medium", "high"],
        [3, 0, 2].into_iter().map(Some),
    );
    let mut column = Column::new("x", Values::Text(text));
    column.declared = Declared::Ordered;
    let classes = column.classes(false).unwrap();
    assert_eq!(classes.labels, ["low", "medium", "high"]);
    assert_eq!(classes.levels.unwrap(), [0.0, 2.0, 3.0]);
}

#[test]
fn amounts_and_dates_are_factors_although_they_all_differ() {
    let table = "pay,day,age\n\"$1,200\",13/01/2024,31.5\n\"$3,400\",14/01/2024,-9999\n\
                 \"$2,150\",15/01/2024,40.5\n\"$9,000\",20/01/2024,-9999\n$12,21/01/2024,52\n";
    let outcome = read_files("z\n0.5\n1.5\n2.5\n3.5\n4.5\n", table, "");
    let read = outcome.noted("'age' holds -9999 in 2 rows");
    assert!(
        read.factors
            .iter()
            .all(|factor| factor.kind == FactorKind::Continuous)
    );
    assert_eq!(
        factors(read),
        [
            "pay~1200 3400 2150 9000 12",
            "day~19735 19736 19737 19742 19743",
            "age~31.5 _ 40.5 _ 52"
        ]
    );
}
