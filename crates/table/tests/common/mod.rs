//! Helpers that the test files share.
#![allow(dead_code, reason = "each test file uses only some of them")]

use ndarray::{Array, Dimension};
use tempfile::TempDir;
use unbraid_table::write::npy::{Element, to_npy};

pub fn fixture(source: &str) -> String {
    format!("{}/tests/fixtures/{source}", env!("CARGO_MANIFEST_DIR"))
}

/// A folder that is removed when the test ends.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        std::fs::create_dir_all(std::path::Path::new(&path).parent().unwrap()).unwrap();
        // Overwriting a file makes ext4 wait for the disk, which replacing it does not.
        std::fs::remove_file(&path).ok();
        std::fs::write(&path, bytes).unwrap();
        path
    }
}

pub fn npy<T: Element, D: Dimension>(array: &Array<T, D>) -> Vec<u8> {
    to_npy(array.view())
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, phrase: &str) {
    let text = text.to_string();
    assert!(text.contains(phrase), "no '{phrase}' in: {text}");
}
