//! Images from folders, archives, arrays and publishers' files, and the cache that holds them.

mod arrays;
mod bands;
mod cache;
#[path = "../common/mod.rs"]
mod common;
mod damage;
mod folders;
mod labels;
mod publishers;
mod ranges;
mod sequences;

use std::io::{Cursor, Write};

use common::*;
use flate2::Compression;
use flate2::write::GzEncoder;
use image::{DynamicImage, GrayImage, ImageFormat, Luma};
use ndarray::Array3;
use unbraid_data::{OpenOptions, Opened};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

type Files = Vec<(String, Vec<u8>)>;

fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn flat(height: u32, width: u32, level: u8) -> Vec<u8> {
    encoded(
        GrayImage::from_pixel(width, height, Luma([level])),
        ImageFormat::Png,
    )
}

/// Pictures of 8×8 whose level is their position in `names`.
fn numbered(names: &[&str]) -> Files {
    let files = names.iter().zip(0..);
    files
        .map(|(name, level)| (name.to_string(), flat(8, 8, level)))
        .collect()
}

/// Writes the folder `set`, and returns its path.
fn folder(scratch: &Scratch, files: &Files) -> String {
    for (name, bytes) in files {
        scratch.write(&format!("set/{name}"), bytes);
    }
    scratch.path("set")
}

fn zipped(files: &Files) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive
            .start_file(name, SimpleFileOptions::DEFAULT)
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn tarred(files: &Files) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, &bytes[..]).unwrap();
    }
    archive.into_inner().unwrap()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// 24 soft discs of 24×24, from 0 to 1.
fn discs(seed: usize) -> Array3<f64> {
    Array3::from_shape_fn((24, 24, 24), |(n, y, x)| {
        let distance = |at: usize, step: usize| at as f64 - (6 + (n + seed) * step % 13) as f64;
        (-(distance(x, 5).powi(2) + distance(y, 8).powi(2)) / 30.0).exp()
    })
}

fn plainly(source: &str) -> Opened {
    open(source, &OpenOptions::default()).unwrap()
}

#[track_caller]
fn assert_noted(opened: &Opened, phrase: &str) {
    assert_mentions(opened.notes.join("\n"), phrase);
}

/// The first level of each image.
fn first_levels(opened: &Opened) -> Vec<u8> {
    let rows = 0..opened.dataset.len();
    rows.map(|row| levels(&*opened.dataset, row)[0]).collect()
}
