//! Turns a fuzzer's input into a file.

use std::sync::LazyLock;
use std::{env, fs, process};

use libfuzzer_sys::Corpus;

static READER: LazyLock<Option<String>> = LazyLock::new(|| env::var("UNBRAID_FUZZ_READER").ok());

fn reader(bytes: &[u8]) -> &'static str {
    let text = String::from_utf8_lossy(bytes);
    match bytes {
        [b'P', b'K', ..] if text.contains("xl/") => "xlsx",
        [0x93, b'N', ..] | [b'P', b'K', ..] => "numpy",
        [b'P', b'A', b'R', b'1', ..] => "parquet",
        _ if text.contains("HDF\r\n") => "hdf5",
        [b'M', b'A', b'T', b'L', b'A', b'B', ..] => "matlab",
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => "safetensors",
        [0x89, b'P', ..] | [0xff, 0xd8, ..] | [b'R', b'I', b'F', b'F', ..] => "picture",
        [b'I', b'I', b'*', ..] | [b'M', b'M', 0, ..] | [b'B', b'M', ..] => "picture",
        // Images and their labels are separate files, so one input holds them as an archive.
        _ if text.contains("-ubyte") || text.contains("smallnorb") => "matrix",
        _ if text.contains("ustar") => "tar",
        [0, 0, 8, ..] | [_, 0x4c, 0x3d, 0x1e, ..] => "matrix",
        _ => "text",
    }
}

/// Calls `read` with the path of a file that holds `bytes`, and the name of their format.
///
/// `UNBRAID_FUZZ_READER` keeps a run on one format, by rejecting inputs of any other.
pub fn as_file(bytes: &[u8], read: impl FnOnce(&str, &str)) -> Corpus {
    let reader = reader(bytes);
    if READER.as_ref().is_some_and(|wanted| wanted != reader) {
        return Corpus::Reject;
    }
    let path = env::temp_dir().join(format!("unbraid-fuzz-{}", process::id()));
    fs::write(&path, bytes).expect("the temporary folder is writable");
    read(path.to_str().expect("the path is text"), reader);
    fs::remove_file(&path).expect("the file was just written");
    Corpus::Keep
}
