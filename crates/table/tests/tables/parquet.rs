//! Folders of Parquet files, and the checks that keep a damaged page from aborting the program.

use std::fs;

use unbraid_table::write::parquet::write;
use unbraid_table::{Column, Frame, Values, Width, read_table};

use crate::common::{Scratch, assert_mentions, fixture, npy};
use crate::{factors, options, read_sources};

fn part(ids: &[i128]) -> Vec<u8> {
    let sizes = ids.iter().map(|&id| (id % 2) as f64).collect();
    let columns = vec![
        Column::new(
            "id",
            Values::Integers(ids.iter().copied().map(Some).collect()),
        ),
        Column::new("size", Values::Floats(sizes, Width::F32)),
    ];
    let mut bytes = Vec::new();
    write(
        &Frame {
            columns,
            index: Vec::new(),
        },
        &mut bytes,
    )
    .unwrap();
    bytes
}

#[test]
fn partitions_are_columns_and_need_ids() {
    let scratch = Scratch::new();
    scratch.write("t/city=S%C3%A3o%20Paulo/part-0.parquet", part(&[0, 3]));
    scratch.write("t/city=NA/part-0.parquet", part(&[1]));
    scratch.write("t/city=NA/part-1.parquet", part(&[2]));
    scratch.write("t/_SUCCESS", "");
    let codes = scratch.write("z.csv", "id,z\n0,0.5\n1,1.5\n2,2.5\n3,3.5\n");
    let outcome = read_sources(&codes, &scratch.path("t"), "");
    assert_eq!(
        factors(outcome.noted("3 Parquet file(s)")),
        ["size=0 1 0 1", "city=São Paulo NA NA São Paulo"]
    );
    let bare = scratch.write("z.npy", npy(&ndarray::array![0.5, 1.5, 2.5, 3.5]));
    read_sources(&bare, &scratch.path("t"), "").refused(&["partitioning", "--id none"]);
}

#[test]
fn shards_are_read_in_counting_order_and_splits_stay_apart() {
    let scratch = Scratch::new();
    for shard in 0..140 {
        scratch.write(&format!("t/data/train-{shard}.parquet"), part(&[shard]));
    }
    scratch.write("t/data/test-0.parquet", part(&[900]));
    let read = |part: &str| read_table(&(scratch.path("t") + part), &options(""), &mut Vec::new());
    assert_mentions(read("").unwrap_err(), "the splits 'train', 'test'");
    let ids = Values::Integers((0..140).map(Some).collect());
    assert_eq!(read(":train:id").unwrap().columns[0].values, ids);
    fs::copy(
        fixture("layouts/none.parquet"),
        scratch.path("t/data/test-1.parquet"),
    )
    .unwrap();
    assert_mentions(
        read(":test").unwrap_err(),
        "files that differ in the column",
    );
}

/// Without the check, the `parquet` crate allocates for the count, and the failure is an abort.
#[test]
fn a_page_that_claims_absurdly_many_lengths_is_refused() {
    let scratch = Scratch::new();
    let whole = fs::read(fixture("layouts/delta_1.parquet")).unwrap();
    // A list of lengths starts with its block size of 128, its 4 parts, and its count of 16.
    let starts =
        Vec::from_iter((0..whole.len()).filter(|&at| whole[at..].starts_with(&[0x80, 1, 4, 16])));
    let refused = starts.iter().filter(|&&at| {
        let mut bytes = whole.clone();
        bytes[at + 3..at + 10].copy_from_slice(&[0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f]);
        let outcome = read_table(&scratch.write("t", bytes), &options(""), &mut Vec::new());
        outcome.is_err_and(|error| error.to_string().contains("claims more values"))
    });
    assert!(refused.count() >= 1);
}

/// Without the check, the `parquet` crate asks for 64 GiB to hold the labels, and aborts.
#[test]
fn a_dictionary_that_claims_absurdly_many_labels_is_refused() {
    let mut bytes = fs::read(fixture("layouts/none.parquet")).unwrap();
    // The header of the first dictionary ends with its count of 24 and its encoding.
    let at = bytes
        .windows(3)
        .position(|start| start == b"\x4c\x15\x30")
        .unwrap();
    bytes[at + 2..at + 11].copy_from_slice(b"\xfe\xff\xff\xff\x0f\x15\0\0\0");
    let outcome = read_table(
        &Scratch::new().write("t", bytes),
        &options(""),
        &mut Vec::new(),
    );
    assert_mentions(outcome.unwrap_err(), "claims more values");
}
