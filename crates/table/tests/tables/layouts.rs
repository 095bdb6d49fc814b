//! The layouts of each binary format, on the files that `fixtures/make_layouts.py` writes.

use unbraid_core::FactorKind;
use unbraid_table::{
    ArrayFile, Error, Features, Matrix, ReadOptions, Samples, Values, read_mapped, read_samples,
    read_table,
};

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
    for file in ["images.h5", "growing.h5:images"].map(source) {
        let [x, y] = read_mapped(
            &file,
            &source("images.h5"),
            &ReadOptions::default(),
            &mut Vec::new(),
        )
        .unwrap();
        assert_eq!((x.dim(), &x), ((6, 12), &y));
        assert_eq!(Vec::from_iter(x.into_f64()), codes());
    }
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
        ("sparse.h5ad:X", "partitioned"),
        ("both.h5mu:mod/protein/X", "both.h5mu:mod/rna"),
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
    for (matrix, column) in [
        ("sparse.h5ad:X", "sparse.h5ad:obs/size"),
        ("old.h5ad:X", "old.h5ad:obs/size"),
        ("numbered.h5ad:layers/counts", "numbered.h5ad:obs:mg/l"),
    ] {
        let outcome = read(matrix, column, "--group shape");
        let read = outcome.read();
        assert_eq!(numbers(read), codes());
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
        &ReadOptions::default(),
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
    let cells = read_table(&source("sparse.h5ad"), &ReadOptions::default(), &mut notes);
    assert_eq!(cells.unwrap().index[0].cells()[1], "cell_1");
}

#[test]
fn what_is_not_a_table_of_numbers_is_named() {
    for (codes, phrase) in [
        ("sparse.h5ad", "'obsm/X_csc' (24, 3)"),
        ("latest.h5:run", "'run/lzf' (24, 3)"),
        ("latest.h5:records", "named fields"),
        ("virtual.h5", "holds a virtual dataset"),
        ("odd_latest.h5:run/virtual", "holds a virtual dataset"),
        ("odd_earliest.h5:complex", "values of an unknown type"),
        (
            "odd_latest.h5:wide_exponent",
            "numbers of an unusual layout",
        ),
        ("odd_latest.h5:biased", "numbers of an unusual layout"),
        ("odd_latest.h5:signed_12", "numbers of an unusual layout"),
        ("odd_latest.h5:shifted", "numbers of an unusual layout"),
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

/// Checks the values of an HDF5 dataset, both as a table and as a stream of bytes.
#[track_caller]
fn assert_holds(file: &str, member: &str, expected: &[f64]) {
    let outcome = read(&format!("{file}:{member}"), "v5.mat", "");
    assert_eq!(numbers(outcome.read()), expected, "{member}");
    assert_eq!(streamed(file, member), expected, "{member}");
}

fn streamed(file: &str, member: &str) -> Vec<f64> {
    let (mut file, mut values) = (ArrayFile::open(&source(file)).unwrap(), Vec::new());
    let array = file.member(member).unwrap().clone();
    let number = file.layout(&array).unwrap().number;
    let mut decode = |bytes: &[u8]| {
        number.decode(bytes, &mut values);
        Ok::<_, Error>(true)
    };
    file.stream(&array, &mut decode).unwrap();
    values
}

#[test]
fn datasets_with_room_to_grow_keep_their_values() {
    for member in "fixed packed rows columns tree implicit compact".split(' ') {
        assert_holds("growing.h5", member, &codes());
    }
    assert_eq!(streamed("growing.h5", "images"), codes());
    let words = read("v5.mat", "growing.h5:words", "--id none");
    assert_eq!(
        factors(words.read()),
        [
            format!("factor_0={}", shapes()),
            format!("factor_1={}", ["mid high low"; 8].join(" ")),
        ]
    );
}

#[test]
fn what_was_never_written_is_the_fill_value() {
    let mut expected = vec![9.0; 72];
    assert_holds("growing.h5", "unwritten", &expected);
    (5..10).for_each(|row| expected[3 * row + 2] = codes()[3 * row + 2]);
    assert_holds("growing.h5", "holes", &expected);
}

#[test]
fn datasets_are_read_beside_those_of_unknown_types() {
    let counts = Vec::from_iter(codes().iter().map(|code| 4.0 * code + 5.0));
    for file in ["odd_earliest.h5", "odd_latest.h5"] {
        for member in ["brain", "brain_big", "run/z"] {
            assert_holds(file, member, &codes());
        }
        assert_holds(file, "unsigned_12", &counts);
    }
}

#[test]
fn categories_keep_their_declared_order() {
    for column in [
        "ordered.h5ad",
        "ordered_07.h5ad",
        "growing.h5:grade",
        "ordered_pandas.parquet:grade",
        "ordered_pandas.parquet:cut",
        "ordered_arrow.parquet",
        "ordered_polars.parquet",
    ] {
        let outcome = read("ordered.h5ad:X", column, "");
        let factor = &outcome.read().factors[0];
        assert_eq!(factor.kind, FactorKind::Discrete, "{column}");
        assert_eq!(factor.labels, ["low", "mid", "high"], "{column}");
        assert_eq!(factor.values, [1.0, 2.0, 0.0].repeat(8), "{column}");
    }
}

#[test]
fn the_intervals_of_pandas_cut_are_in_order() {
    let outcome = read("v5.mat", "ordered_pandas.parquet:bins", "");
    assert_eq!(
        outcome.read().factors[0].labels,
        ["(0, 5]", "(5, 10]", "(10, 15]"]
    );
}

fn samples(name: &str) -> Samples {
    let features = Features::New {
        ignore: None,
        categorical: None,
    };
    let options = ReadOptions::default();
    read_samples(&source(name), None, &features, &options, &mut Vec::new()).unwrap()
}

#[test]
fn a_modality_of_mudata_has_its_own_rows_genes_and_factors() {
    for part in ["mod/rna/X", "mod/rna/obsm/X_pca"] {
        let read = samples(&format!("both.h5mu:{part}"));
        assert_eq!(read.ids.unwrap()[0], "cell_23");
        let names = Vec::from_iter(read.factors.iter().map(|factor| &factor.name));
        assert_eq!(names, ["shape", "size"]);
        assert_eq!(read.factors[1].values[..3], [3.0, 2.0, 1.0]);
    }
    assert_eq!(samples("both.h5mu:mod/rna/X").columns[1].0, "CD4");
}

#[test]
fn anndata_without_columns_in_obs_has_no_factors() {
    let read = samples("no_obs.h5ad:X");
    assert_eq!((read.matrix.dim(), read.factors.len()), ((24, 3), 0));
    assert_eq!(read.ids.unwrap()[23], "cell_23");
}

#[test]
fn stored_dates_keep_their_instants() {
    let exact = "1969-12-31 23:59:59.000000001";
    for (column, first, last) in [
        ("int96.parquet", exact, "2024-02-29"),
        ("dates.npz:ns", exact, "2024-02-29"),
        ("dates.npz:s", "1969-12-31 23:59:59", "2024-02-29"),
        ("dates.npz:D", "1969-12-31", "2024-02-29"),
        ("dates.npz:W", "1969-12-25", "2024-02-29"),
        ("dates.npz:M", "1969-12-01", "2024-02-01"),
        ("dates.npz:Y", "1969-01-01", "2024-01-01"),
    ] {
        let table = read_table(&source(column), &ReadOptions::default(), &mut Vec::new());
        let dates = &table.unwrap().columns[0];
        assert!(matches!(dates.values, Values::Dates(_)), "{column}");
        assert_eq!(dates.cells(), [first, "", last], "{column}");
    }
}
