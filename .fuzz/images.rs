//! Gives arbitrary bytes to the image readers of `unbraid-data`.
#![no_main]

mod input;

use libfuzzer_sys::{Corpus, fuzz_target};
use unbraid_data::{OpenOptions, open};

fn read(path: &str, _reader: &str) {
    let options = OpenOptions {
        size: Some((8, 8)),
        // No folder can be made under a file, so nothing is cached.
        cache: Some(path.into()),
        ..OpenOptions::default()
    };
    if let Ok(opened) = open(path, &options) {
        let dataset = opened.dataset;
        let mut sample = vec![0.0; dataset.form().values()];
        dataset.write_sample(dataset.len() - 1, &mut sample);
    }
}

fuzz_target!(|bytes: &[u8]| -> Corpus { input::as_file(bytes, read) });
