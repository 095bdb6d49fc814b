//! Gives arbitrary bytes to the entry points of `unbraid-table` that read a file.
#![no_main]

mod input;

use libfuzzer_sys::{Corpus, fuzz_target};
use unbraid_table::{
    ArrayFile, Error, Features, ReadOptions, read_codes, read_labelled, read_samples, read_table,
};

/// Members and columns of the seed files, which would otherwise be read only when chosen unasked.
fn parts(reader: &str) -> &'static [&'static str] {
    match reader {
        "numpy" => &["shape,size"],
        "parquet" => &["z*", "short", "null"],
        "hdf5" => &["X", "obsm/X_csc", "run/gzip", "run/lzf", "mod/rna/X"],
        "matlab" => &["sparse", "letters"],
        "safetensors" => &["half", "double", "odd"],
        _ => &["z*"],
    }
}

fn read(path: &str, reader: &str) {
    let (plain, notes) = (ReadOptions::default(), &mut Vec::new());
    let (mut others, mut transposed) = (plain.clone(), plain.clone());
    others.id = Some("id".to_owned());
    others.group = Some("shape".to_owned());
    others.continuous = vec!["size".to_owned()];
    transposed.transpose = true;
    // A second spelling of the path makes it another table, whose rows must be joined.
    let twin = path.replace("/unbraid-fuzz", "/./unbraid-fuzz");
    for (factors, options) in [
        (path, &plain),
        (&twin, &plain),
        (path, &others),
        (path, &transposed),
    ] {
        if let Ok(labelled) = read_labelled(path, factors, options, notes) {
            for factor in &labelled.factors {
                assert_eq!(factor.values.len(), labelled.codes.values.dim().0);
            }
        }
    }
    if let Ok(codes) = read_codes(path, &plain, notes) {
        assert!(codes.values.into_f64().iter().all(|code| code.is_finite()));
    }
    let features = Features::New {
        ignore: None,
        categorical: None,
    };
    drop(read_samples(path, None, &features, &plain, notes));
    drop(read_table(path, &plain, notes));
    for part in parts(reader) {
        drop(read_table(&format!("{path}:{part}"), &plain, notes));
    }
    if let Ok(mut file) = ArrayFile::open(path) {
        for array in file.arrays.clone() {
            drop(file.stream::<Error>(&array, &mut |_| Ok(true)));
        }
    }
}

fuzz_target!(|bytes: &[u8]| -> Corpus { input::as_file(bytes, read) });
