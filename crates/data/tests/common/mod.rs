//! Helpers that the test files share.
#![allow(dead_code, reason = "each test file uses only some of them")]

use ndarray::{Array, Array4, Dimension};
use tempfile::TempDir;
use unbraid_core::Error;
use unbraid_data::{Dataset, OpenOptions, Opened};
use unbraid_table::read_matrix;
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

    /// Options whose cache is in this folder.
    pub fn options(&self) -> OpenOptions {
        OpenOptions {
            cache: Some(self.0.path().join("cache")),
            ..OpenOptions::default()
        }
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

/// Images in which neighbours along every axis differ, so that any wrong order shows.
pub fn pattern(shape: [usize; 4]) -> Array4<u8> {
    let levels = (0..shape.iter().product()).map(|index: usize| (index * 7 % 256) as u8);
    Array::from_shape_vec(shape, levels.collect()).unwrap()
}

/// Opens a source with a cache of its own, unless the options name one.
pub fn open(source: &str, options: &OpenOptions) -> Result<Opened, Error> {
    let scratch = Scratch::new();
    let options = OpenOptions {
        cache: options.cache.clone().or(scratch.options().cache),
        ..options.clone()
    };
    unbraid_data::open(source, &options)
}

/// The default options, edited.
pub fn with(edit: impl FnOnce(&mut OpenOptions)) -> OpenOptions {
    let mut options = OpenOptions::default();
    edit(&mut options);
    options
}

pub fn load(source: &str) -> Box<dyn Dataset> {
    open(source, &OpenOptions::default()).unwrap().dataset
}

pub fn sized(height: usize, width: usize) -> OpenOptions {
    with(|options| options.size = Some((height, width)))
}

pub fn load_sized(source: &str, height: usize, width: usize) -> Box<dyn Dataset> {
    open(source, &sized(height, width)).unwrap().dataset
}

pub fn refusal(source: &str) -> Error {
    refusal_with(source, &OpenOptions::default())
}

pub fn refusal_with(source: &str, options: &OpenOptions) -> Error {
    match open(source, options) {
        Ok(_) => panic!("{source} was accepted"),
        Err(error) => error,
    }
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, phrase: &str) {
    let text = text.to_string();
    assert!(text.contains(phrase), "no '{phrase}' in: {text}");
}

/// One image from 0 to 255, checked to be overwritten in full with values in [0, 1].
pub fn levels(dataset: &dyn Dataset, row: usize) -> Vec<u8> {
    let mut image = vec![f32::NAN; dataset.form().values()];
    dataset.write_sample(row, &mut image);
    assert!(image.iter().all(|value| (0.0..=1.0).contains(value)));
    image.iter().map(|v| (v * 255.0).round() as u8).collect()
}

pub fn all_levels(dataset: &dyn Dataset) -> Vec<u8> {
    let rows = 0..dataset.len();
    rows.flat_map(|row| levels(dataset, row)).collect()
}

pub fn largest_difference(a: &[u8], b: &[u8]) -> u8 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a.abs_diff(*b)).max().unwrap()
}

/// A column of row numbers.
pub fn rows(source: &str) -> Vec<usize> {
    let numbers = read_matrix(source).unwrap();
    numbers.iter().map(|&row| row as usize).collect()
}

/// The factors as `name:classes`, with no count for a continuous one.
pub fn factor_summary(dataset: &dyn Dataset) -> String {
    let factors = dataset.factors().iter().map(|factor| match factor.classes {
        Some(classes) => format!("{}:{classes}", factor.name),
        None => factor.name.clone(),
    });
    factors.collect::<Vec<_>>().join(" ")
}

pub fn factor_row(dataset: &dyn Dataset, row: usize) -> Vec<f64> {
    let factors = 0..dataset.factors().len();
    factors.map(|f| dataset.factor_value(row, f)).collect()
}
