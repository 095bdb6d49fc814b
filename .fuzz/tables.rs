//! Gives arbitrary bytes to every entry point that reads a file.
//!
//! `UNBRAID_FUZZ_READER` keeps a run on one reader, by passing over inputs of any other format.
#![no_main]

use std::sync::LazyLock;
use std::{env, fs, process};

use libfuzzer_sys::{Corpus, fuzz_target};
use unbraid_data::{OpenOptions, TableOptions, open, read_codes, read_labelled, read_table};

static READER: LazyLock<Option<String>> = LazyLock::new(|| env::var("UNBRAID_FUZZ_READER").ok());

fn reader(bytes: &[u8]) -> &'static str {
    let has = |text: &[u8]| bytes.windows(text.len()).any(|window| window == text);
    match bytes {
        [b'P', b'K', ..] if has(b"xl/") => "xlsx",
        [0x93, b'N', ..] | [b'P', b'K', ..] => "numpy",
        [b'P', b'A', b'R', b'1', ..] => "parquet",
        _ if has(b"\x89HDF") => "hdf5",
        [b'M', b'A', b'T', b'L', b'A', b'B', ..] => "matlab",
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => "safetensors",
        [0x89, b'P', ..] | [0xff, 0xd8, ..] | [b'R', b'I', b'F', b'F', ..] => "picture",
        [b'I', b'I', b'*', ..] | [b'M', b'M', 0, ..] | [b'B', b'M', ..] => "picture",
        _ if has(b"ustar") => "tar",
        [0, 0, 8, ..] | [_, 0x4c, 0x3d, 0x1e, ..] => "matrix",
        _ => "text",
    }
}

/// Members and columns of the seed files, which would otherwise be read only when chosen unasked.
fn parts(reader: &str) -> &'static [&'static str] {
    match reader {
        "numpy" => &["shape,size"],
        "parquet" => &["z*", "short", "null"],
        "hdf5" => &["X", "obsm/X_csc", "run/gzip", "run/lzf"],
        "matlab" => &["sparse", "letters"],
        "safetensors" => &["half", "double", "odd"],
        _ => &["z*"],
    }
}

fn read(path: &str, reader: &str) {
    let (plain, notes) = (TableOptions::default(), &mut Vec::new());
    let others = TableOptions {
        id: Some("id".to_owned()),
        group: Some("shape".to_owned()),
        continuous: vec!["size".to_owned()],
        ..TableOptions::default()
    };
    let transposed = TableOptions {
        transpose: true,
        ..TableOptions::default()
    };
    // A second spelling of the path makes it another table, whose rows must be joined.
    let twin = path.replace("/unbraid-fuzz", "/./unbraid-fuzz");
    for (factors, options) in [
        (path, &plain),
        (&twin, &plain),
        (path, &others),
        (path, &transposed),
    ] {
        if let Ok(labelled) = read_labelled(path, factors, options, notes) {
            let rows = labelled.codes.values.dim().0;
            assert!(
                labelled
                    .factors
                    .iter()
                    .all(|factor| factor.values.len() == rows)
            );
        }
    }
    if let Ok(codes) = read_codes(path, &plain, notes) {
        assert!(
            codes
                .values
                .into_f64()
                .iter()
                .all(|value| value.is_finite())
        );
    }
    drop(read_table(path, notes));
    for part in parts(reader) {
        drop(read_table(&format!("{path}:{part}"), notes));
    }
    let options = OpenOptions {
        size: Some((8, 8)),
        // No folder can be made under a file, so nothing is cached.
        cache: Some(path.into()),
        ..OpenOptions::default()
    };
    if let Ok(opened) = open(path, &options) {
        let mut image = vec![0.0; opened.dataset.shape().values()];
        opened
            .dataset
            .write_image(opened.dataset.len() - 1, &mut image);
    }
}

fuzz_target!(|bytes: &[u8]| -> Corpus {
    let reader = reader(bytes);
    if READER.as_ref().is_some_and(|wanted| wanted != reader) {
        return Corpus::Reject;
    }
    let path = env::temp_dir().join(format!("unbraid-fuzz-{}", process::id()));
    fs::write(&path, bytes).expect("the temporary folder is writable");
    read(path.to_str().expect("the path is text"), reader);
    fs::remove_file(&path).expect("the file was just written");
    Corpus::Keep
});
