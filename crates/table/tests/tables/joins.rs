//! Rows are joined on ids where both tables have them, and never paired on a silent guess.

use ndarray::{Array2, array};

use crate::common::npy;
use crate::{factors, numbers, read_files};

/// Four rows of codes with these ids, under this heading.
fn codes(heading: &str, ids: &str) -> String {
    let rows = ids
        .split(' ')
        .zip(0..)
        .map(|(id, row)| format!("{id},{row}.5,0.25\n"));
    format!("{heading},z0,z1\n{}", rows.collect::<String>())
}

/// Rows with these ids, of which the first two are `x` and the others `y`.
fn labels(heading: &str, ids: &str) -> String {
    let rows = ids
        .split(' ')
        .zip("xxyyy".chars())
        .map(|(id, kind)| format!("{id},{kind}\n"));
    format!("{heading},kind\n{}", rows.collect::<String>())
}

#[test]
fn shared_ids_are_joined() {
    for (left, left_ids, right, right_ids, flags) in [
        ("id", "a b c d", "ID", "d b a c", ""),
        ("", "a b c d", "cell", "d b a c", ""),
        ("file", "a b c d", "image", "d b a c", ""),
        ("sample", "7 8 9 5", "sample", "005 8.0 7 9", ""),
        ("id", "0 1 2 3", "id", "3 1 0 2", ""),
        ("id", "0389 389 7 8", "id", "8 389 0389 7", ""),
        ("id_student", "P1 P2 P3 P4", "StudentID", "p4 p2 p1 p3", ""),
        (
            "day",
            "2020-01-13 2020-01-14 2020-01-15 2020-01-16",
            "day",
            "16/01/2020 14/01/2020 13/01/2020 15/01/2020",
            "",
        ),
        (
            "id",
            "a/1.png a/2.png b/3.png b/10.png",
            "file",
            "10 2 1 3",
            "",
        ),
        ("", "0 1 2 3", "", "3 1 0 2", "--id index"),
        ("", "1 2 3 4", "subject", "4 2 1 3", "--id subject"),
        (
            "id",
            "9007199254740992 9007199254740993 1 2",
            "id",
            "2 9007199254740993 9007199254740992 1",
            "",
        ),
    ] {
        let outcome = read_files(codes(left, left_ids), labels(right, right_ids), flags);
        let read = outcome.noted("are joined on");
        assert_eq!(factors(read), ["kind=y x y x"], "{left_ids}");
        assert_eq!(read.codes.values.dim(), (4, 2));
        assert_eq!(read.codes.ids.as_ref().unwrap().join(" "), left_ids);
    }
}

#[test]
fn row_numbers_are_no_ids() {
    for (left_ids, right_ids, flags) in [
        ("0 1 2 3", "1 2 3 4", ""),
        ("0 1 2 3", "a b c d", ""),
        ("0 1 2 3", "2 5 17 40", ""),
        ("0 1 2 3", "17 5 40 2", "--id none"),
        ("a a b b", "a a b b", ""),
        ("a b c d", "d b a c", "--id none"),
    ] {
        let outcome = read_files(codes("", left_ids), labels("", right_ids), flags);
        assert_eq!(factors(outcome.read()), ["kind=x x y y"], "{right_ids}");
    }
}

#[test]
fn a_hint_of_another_order_stops_a_pairing_by_position() {
    let bare = npy(&array![[0.5], [1.5], [2.5], [3.5]]);
    for (ids, phrase) in [
        ("17 5 40 2", "are not sorted"),
        ("d c b a", "are not sorted"),
        ("1.png 10.png 2.png 3.png", "puts 10 before 2"),
        ("1.png 2.png 3.png 10.png", "a folder is read as 1, 10, 2"),
    ] {
        read_files(&bare, labels("id", ids), "").refused(&[phrase, "--id none"]);
        read_files(codes("id", ids), "kind\nx\nx\ny\ny\n", "").refused(&[phrase, "--id none"]);
        assert_eq!(
            factors(read_files(&bare, labels("id", ids), "--id none").read()),
            ["kind=x x y y"]
        );
    }
    for ids in [
        "p1 p2 p3 p10",
        "01.png 02.png 03.png 10.png",
        "0a9f 10c2 9b00 f100",
    ] {
        read_files(&bare, labels("id", ids), "").noted("by position");
    }
    read_files(codes("site", "n n s s"), labels("site", "s n s n"), "")
        .refused(&["in another order", "--id none"]);
}

#[test]
fn several_columns_make_one_id() {
    let left = "subject,trial,z0,z1\n1,1,0.5,0\n1,2,1.5,0\n2,1,2.5,0\n2,2,3.5,0\n";
    let right = "Trial,Subject,kind\n2,2,x\n2,1,x\n1,1,y\n1,2,y\n";
    for flags in ["", "--id subject,trial"] {
        let outcome = read_files(left, right, flags);
        assert_eq!(factors(outcome.read()).last().unwrap(), "kind=y x y x");
        assert_eq!(
            outcome.read().codes.ids.as_ref().unwrap(),
            &["1/1", "1/2", "2/1", "2/2"]
        );
    }
    read_files(left, right.replace("1,2,y", "1,3,y"), "").refused(&["'2/1'", "'3/1'"]);
}

#[test]
fn ids_that_do_not_match_are_shown() {
    let read = |heading, left, right| read_files(codes(heading, left), labels(heading, right), "");
    read("id", "a b c d", "a b c e").refused(&["1 of the 4", "('d')", "('e')", "--id none"]);
    read("id", "a b c d", "a b c d e").refused(&["1 of the 5", "('e')"]);
    read("id", "0 1 2 3", "1 2 3 4").refused(&["('0')", "('4')"]);
    read("", "a b c d", "a-1 b-1 c-1 d-1").refused(&["4 of the 4", "'a-1'"]);
    read("id", "a b b d", "a b b d").refused(&["duplicate 'b' is in rows 1 and 2"]);
    read("cell", "a b c d", "a c c d").refused(&["duplicate 'c'"]);
    read("patient_id", "1 1 2 2", "1 2 1 2").refused(&["duplicate '1'"]);
    read("id", "a b c d", "a NA c d").refused(&["row 1 (counting from 0) has none"]);
    read("", "0 1 2 3", "3 1 0 2").refused(&["two ways", "--id index", "--id none"]);
    read("", "0 1 2 3", "0 1 2 3 4").refused(&["(4, 2)", "(5, 1)"]);
}

#[test]
fn samples_in_columns_are_refused_or_turned() {
    let z = Array2::from_shape_fn((6, 2), |(row, column)| (2 * row + column) as f64 + 0.5);
    let y = array![[0, 7], [1, 7], [0, 8], [1, 8], [0, 7], [1, 8]];
    let expected = read_files(npy(&z), npy(&y), "").result.unwrap();
    let (turned_z, turned_y) = (npy(&z.t().to_owned()), npy(&y.t().to_owned()));
    for (codes, factors) in [
        (&turned_z, &npy(&y)),
        (&npy(&z), &turned_y),
        (&turned_z, &turned_y),
    ] {
        read_files(codes, factors, "").refused(&["(2, 6)", "--transpose"]);
        assert_eq!(
            read_files(codes, factors, "--transpose").noted("is transposed"),
            &expected
        );
    }
    let text = "0.5 2.5 4.5 6.5 8.5 10.5\n1.5 3.5 5.5 7.5 9.5 11.5\n";
    assert_eq!(
        numbers(read_files(text, npy(&y), "--transpose").read()),
        numbers(&expected)
    );
    read_files(format!("a b c d e f\n{text}"), npy(&y), "--transpose")
        .refused(&["one row per sample"]);
}

#[test]
fn groups_follow_the_codes_and_are_no_factor() {
    let table = "id,patient,kind\nd,p2,x\nc,p1,x\nb,p2,y\na,p3,y\n";
    let outcome = read_files(codes("id", "a b c d"), table, "--group patient");
    assert_eq!(
        outcome.noted("3 groups").groups.as_deref().unwrap(),
        [0, 1, 2, 1]
    );
    assert_eq!(factors(outcome.read()), ["kind=y y x x"]);
    let both = read_files(
        codes("id", "a b c d"),
        table,
        "--group patient --discrete patient",
    );
    assert_eq!(factors(both.read())[0], "patient=p3 p2 p1 p2");

    let beside = read_files(
        codes("site", "5 5 9 5"),
        labels("", "0 1 2 3"),
        "--group site",
    );
    assert_eq!(beside.read().groups.as_deref().unwrap(), [0, 0, 1, 0]);
    assert_eq!(beside.read().codes.values.dim(), (4, 2));
    read_files(
        codes("id", "a b c d"),
        table.replace("p1", ""),
        "--group patient",
    )
    .refused(&["no value in row 1"]);
    read_files(codes("id", "a b c d"), table, "--group site")
        .refused(&["no column 'site'", "'patient'"]);
}
