//! Tables that are large enough to be read in pieces, on any number of threads.

use std::fs::File;
use std::io::Write;

use flate2::write::GzEncoder;
use unbraid_table::write::parquet;
use unbraid_table::{Column, Frame, ReadOptions, Values, Width, read_codes, read_table};

use crate::common::{Scratch, assert_mentions};

const ROWS: usize = 30_000;

/// The result of `read`, which must be the same outside a pool and in pools of several sizes.
fn agreed<T: PartialEq + Send>(
    read: impl Fn(&ReadOptions, &mut Vec<String>) -> unbraid_table::Result<T> + Sync,
) -> (Result<T, String>, String) {
    let read = || {
        let mut notes = Vec::new();
        let result = read(&ReadOptions::default(), &mut notes);
        (result.map_err(|error| error.to_string()), notes.join("\n"))
    };
    let alone = read();
    for threads in [2, 7] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        assert!(pool.build().unwrap().install(read) == alone, "{threads}");
    }
    alone
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    let scratch = Scratch::new();
    let path = scratch.write("table.csv", bytes);
    let (result, _) = agreed(|options, notes| read_codes(&path, options, notes));
    result.expect_err("the table has a fault")
}

/// Lines that each have the number `row.5` between two cells of text.
fn lines(note: impl Fn(usize) -> String) -> Vec<String> {
    let rows = (0..ROWS).map(|row| format!("s{row},{row}.5,{}\n", note(row)));
    ["id,z,note\n".into()].into_iter().chain(rows).collect()
}

#[test]
fn quoted_line_breaks_survive_any_cut() {
    // The inner lines look like rows, and a quote inside a bare cell misleads a count of quotes.
    let note = |row: usize| match row {
        20_000 => format!("{}\n", "long ".repeat(100)).repeat(900) + "end",
        _ if row.is_multiple_of(101) => "a 5\" pipe".into(),
        _ => format!("first\nx,{row}.25,y\nx,0.75,\"last\""),
    };
    let cell = |row: usize| match note(row) {
        note if note.contains('\n') => format!("\"{}\"", note.replace('"', "\"\"")),
        note => note,
    };
    let scratch = Scratch::new();
    for end in ["\n", "\r\n", "\r"] {
        let path = scratch.write("table.csv", lines(cell).concat().replace('\n', end));
        let (frame, _) = agreed(|options, notes| read_table(&path, options, notes));
        assert!(frame.unwrap().columns[2].cells() == Vec::from_iter((0..ROWS).map(note)));
        let (codes, _) = agreed(|options, notes| read_codes(&path, options, notes));
        let numbers = codes.unwrap().values.into_f64().into_iter();
        assert!(numbers.eq((0..ROWS).map(|row| row as f64 + 0.5)));
    }
}

#[test]
fn the_first_fault_is_reported_with_its_line() {
    // Each row takes two lines, so the row numbered 20,000 starts on line 40,002.
    let with = |fault: &str| {
        let mut lines = lines(|_| "\"two\nlines\"".into());
        for row in [20_000, 20_900, 29_000] {
            lines[1 + row] = format!("{fault}\n");
        }
        lines.concat()
    };
    for (fault, phrase) in [
        ("s,1.5", "it has 2 cells"),
        ("s,1.5,\"open", "a quote is never closed"),
        ("s,,x", "no value"),
    ] {
        for end in ["\n", "\r\n"] {
            let error = refusal(with(fault).replace('\n', end));
            assert_mentions(&error, phrase);
            assert_mentions(&error, "line 40002");
        }
    }
    let mut bytes = with("s,1.5,~").into_bytes();
    (bytes.iter_mut().filter(|byte| **byte == b'~')).for_each(|byte| *byte = 0xe9);
    assert_mentions(refusal(bytes), "line 40002");

    let unclosed = refusal(with("s,1.5,\"a\nb\"") + "s,1.5,\"open\nend");
    assert_mentions(&unclosed, "never closed");
    assert_mentions(&unclosed, "line 60002");

    let mut packed = GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(with("s,1.5,x").as_bytes()).unwrap();
    let packed = packed.finish().unwrap();
    assert_mentions(refusal(&packed[..packed.len() * 9 / 10]), "cut off");
}

#[test]
fn lines_that_are_not_data_are_found_in_any_piece() {
    let mut lines = lines(|_| "a note".into());
    lines[12_000] += "id,z,note\n";
    lines[25_000] += ",,\n";
    let comments = "# a comment, of which there are many\n".repeat(5000);
    let scratch = Scratch::new();
    let text = format!("{comments}{}\nSource: a survey\n", lines.concat());
    let path = scratch.write("table.csv", text);
    let (codes, notes) = agreed(|options, notes| read_codes(&path, options, notes));
    assert_eq!(codes.unwrap().values.dim(), (ROWS, 1));
    for phrase in [
        "line 5001 is the header",
        "1 blank row",
        "1 comment",
        "line 35005",
    ] {
        assert_mentions(&notes, phrase);
    }
}

#[test]
fn a_late_repeat_among_ids_is_one_label() {
    // The repeats come before and after the reader's first check of a column that looks like ids.
    for distinct in [20_000, 140_000] {
        let cells = Vec::from_iter((0..150_000).map(|row| format!("s{}", row % distinct)));
        let scratch = Scratch::new();
        let path = scratch.write("table.csv", format!("visitor\n{}", cells.join("\n")));
        let (frame, _) = agreed(|options, notes| read_table(&path, options, notes));
        let in_memory = Column::new("visitor", Values::Text(cells.iter().collect()));
        for column in [&frame.unwrap().columns[0], &in_memory] {
            assert_eq!(column.spellings(), Some((distinct, cells.len())));
            assert!(column.cells() == cells);
        }
    }
}

#[test]
fn parquet_columns_land_in_their_places() {
    let (rows, width) = (333, 250);
    let value = |row: usize, column: usize| (row * width + column) as f64 + 0.5;
    let mut columns = Vec::from_iter((0..width).map(|column| {
        let values = (0..rows).map(|row| value(row, column)).collect();
        Column::new(&format!("z{column}"), Values::Floats(values, Width::F32))
    }));
    let ids = Vec::from_iter((0..rows).map(|row| format!("s{row}")));
    columns.insert(100, Column::new("id", Values::Text(ids.iter().collect())));
    let (scratch, index) = (Scratch::new(), Vec::new());
    let path = scratch.path("table.parquet");
    parquet::write(&Frame { columns, index }, File::create(&path).unwrap()).unwrap();

    let reversed = format!("{path}:z249..z0");
    let (codes, _) = agreed(|options, notes| read_codes(&reversed, options, notes));
    let codes = codes.unwrap();
    assert_eq!(codes.ids, Some(ids));
    let expected = |(row, at): (usize, usize)| value(row, width - 1 - at);
    assert!(codes.values.into_f64() == ndarray::Array2::from_shape_fn((rows, width), expected));
}
