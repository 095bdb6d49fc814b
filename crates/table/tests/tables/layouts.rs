//! The layouts of each binary format, on the files that `fixtures/make_layouts.py` writes.

use unbraid_table::{Matrix, TableOptions, Values, read_mapped, read_table};

use crate::common::{Scratch, assert_mentions, fixture};
use crate::{Outcome, factors, numbers, read_sources};

fn source(name: &str) -> String {
    fixture(&format!("layouts/{name}"))
}

fn read(codes: &str, factors: &str, flags: &str) -> Outcome {
    read_sources(&source(codes), &source(factors), flags)
}

fn codes() -> Vec<f64> {
    (0..72)
        .map(|at| f64::from((at / 3 * 7 + at % 3 * 3) % 11 - 5) / 4.0)
        .collect()
}

fn shapes() -> String {
    ["säge axt beil"; 8].join(" ")
}

#[test]
fn chunked_images_are_flattened_to_rows() {
    let file = source("images.h5");
    let read = read_mapped(&file, &file, &TableOptions::default(), &mut Vec::new()).unwrap();
    assert_eq!((read.x.dim(), &read.x), ((6, 12), &read.y));
    assert_eq!(Vec::from_iter(read.x.into_f64()), codes());
}

#[test]
fn every_layout_gives_the_same_table() {
    let sizes = format!("size=0 1 2 3 0 _ 2 3 {}", ["0 1 2 3"; 4].join(" "));
    let expected = [format!("shape={}", shapes()), sizes];
    let whole = "none.parquet gzip.parquet brotli.parquet lz4.parquet delta_1.parquet delta_2.parquet \
                 columns.npz v5.mat v7.mat v73.mat titled.xlsx";
    let parts = [
        ("sparse.h5ad:X", "sparse.h5ad"),
        ("old.h5ad:obsm/X_pca", "old.h5ad"),
        ("old.h5ad:X", "reversed.parquet"),
        ("sparse.h5ad:obsm/X_csc", "reversed.parquet"),
        ("sparse.h5ad:obsm/frame", "pandas.csv.zip"),
        ("earliest.h5:run/gzip", "earliest.h5"),
        ("earliest.h5:run/lzf", "latest.h5:labels"),
        ("latest.h5:run/gzip", "columns.npz:shape,size"),
        ("latest.h5:run/lzf", "titled.xlsx:Run 1:shape,size"),
        ("latest.h5:run/half", "v73.mat:labels"),
        ("v5.mat:sparse", "v7.mat:labels/shape,size"),
        ("types.safetensors:half", "none.parquet:shape,size"),
        ("types.safetensors:double", "pandas.csv.zip"),
        ("types.parquet:z*", "v5.mat"),
    ];
    for (left, right) in whole
        .split_whitespace()
        .map(|name| (name, name))
        .chain(parts)
    {
        // The long ids of that file count down.
        let flags = if left.starts_with("types.parquet") {
            "--id none"
        } else {
            ""
        };
        let outcome = read(left, right, flags);
        assert_eq!(numbers(outcome.read()), codes(), "{left}");
        assert_eq!(factors(outcome.read()), expected, "{right}");
    }
}

#[test]
fn text_is_read_from_bytes_characters_and_nested_columns() {
    for (file, name) in [
        ("latest.h5", "bytes"),
        ("v7.mat", "letters"),
        ("types.parquet", "meta.shape"),
    ] {
        let outcome = read("v5.mat", &format!("{file}:{name}"), "--id none");
        assert_eq!(factors(outcome.read()), [format!("{name}={}", shapes())]);
    }
}

#[test]
fn anndata_gives_names_ids_and_groups() {
    for file in ["sparse.h5ad", "old.h5ad"] {
        let outcome = read(
            &format!("{file}:X"),
            &format!("{file}:obs/size"),
            "--group shape",
        );
        let read = outcome.read();
        assert_eq!(read.codes.names.as_deref().unwrap(), ["PAR1", "CD4", "CD8"]);
        assert_eq!(read.codes.ids.as_ref().unwrap()[23], "cell_23");
        assert_eq!(read.groups.as_deref().unwrap(), [0, 1, 2].repeat(8));
    }
}

#[test]
fn a_general_table_keeps_types_and_long_ids() {
    let mut notes = Vec::new();
    let table = read_table(
        &source("types.parquet"),
        &TableOptions::default(),
        &mut notes,
    )
    .unwrap();
    let names: Vec<&str> = table.columns.iter().map(|column| &*column.name).collect();
    assert_eq!(
        (table.rows(), names),
        (24, vec!["z0", "z1", "z2", "id", "meta.shape", "odd"])
    );
    let ids = (0..24).map(|row| Some(i128::from(u64::MAX - row)));
    assert_eq!(table.columns[3].values, Values::Integers(ids.collect()));
    assert_eq!(
        table.columns[5].values,
        Values::Integers([Some(0), Some(1)].repeat(12))
    );
    assert_mentions(notes.join("\n"), "skipped 'image'");
    let cells = read_table(&source("sparse.h5ad"), &TableOptions::default(), &mut notes);
    assert_eq!(cells.unwrap().index[0].cells()[1], "cell_1");
}

#[test]
fn what_is_not_a_table_of_numbers_is_named() {
    for (codes, phrase) in [
        ("sparse.h5ad", "'obsm/X_csc' (24, 3)"),
        ("latest.h5:run", "'run/lzf' (24, 3)"),
        ("latest.h5:records", "named fields"),
        ("virtual.h5", "holds a virtual dataset"),
        ("plugin.h5", "compression='gzip'"),
        ("v5.mat:complex", "complex numbers"),
        ("v5.mat:letters", "where real numbers are needed"),
        ("flawed.parquet:short", "a list of 1 in row 7"),
        ("flawed.parquet:null", "NaN in row 0"),
        ("absurd.h5:huge", "above the limit"),
        (
            "absurd.h5:unwritten",
            "far more than its 1672 bytes can hold",
        ),
    ] {
        read(codes, "v5.mat", "").refused(&[phrase]);
    }
}

#[test]
fn brain_floats_are_read() {
    let header = br#"{"z":{"dtype":"BF16","shape":[24,3],"data_offsets":[0,144]}}"#;
    let values = codes()
        .into_iter()
        .flat_map(|value| half::bf16::from_f64(value).to_le_bytes());
    let bytes = [
        &(header.len() as u64).to_le_bytes()[..],
        header,
        &values.collect::<Vec<_>>(),
    ]
    .concat();
    let scratch = Scratch::new();
    let outcome = read_sources(&scratch.write("z", bytes), &source("v5.mat"), "");
    assert!(matches!(outcome.read().codes.values, Matrix::F32(_)));
    assert_eq!(numbers(outcome.read()), codes());
}
