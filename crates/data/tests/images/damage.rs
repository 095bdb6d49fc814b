//! Damaged files of every kind are served or refused, and never cause a panic.

use std::fs;

use image::RgbImage;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

#[test]
fn mutated_image_files_cause_no_panic() {
    let rounds = std::env::var("UNBRAID_MUTATIONS").map_or(40, |count| count.parse().unwrap());
    let read = |name: &str| fs::read(fixture(name)).unwrap();
    let pixels = pattern([1, 9, 11, 3]).into_raw_vec_and_offset().0;
    let picture = |format| encoded(RgbImage::from_raw(11, 9, pixels.clone()).unwrap(), format);
    let files = numbered(&["a/1.png", "b/2.png"]);
    let seeds = [
        ("", picture(ImageFormat::Png)),
        ("", picture(ImageFormat::WebP)),
        ("", picture(ImageFormat::Bmp)),
        ("", read("images/pages.tif")),
        ("", read("images/sideways.jpg")),
        ("", zipped(&files)),
        ("", tarred(&files)),
        ("", read("images/svhn.mat")),
        ("", read("images/doubles.mat")),
        ("", read("images/signed.safetensors")),
        ("", read("datasets/mnist/t10k-images-idx3-ubyte")),
        (":run/tiled", read("images/pattern.h5")),
        (":growing", read("images/indices.h5")),
    ];
    let (scratch, mut rng) = (Scratch::new(), ChaCha8Rng::seed_from_u64(1));
    let options = OpenOptions {
        size: Some((8, 8)),
        // No folder can be made in a file, which spares each round a wait for the disk.
        cache: Some(scratch.write("no-cache", "").into()),
        ..OpenOptions::default()
    };
    for (part, seed) in seeds {
        for round in 0..rounds {
            let mut bytes = seed.clone();
            // Most formats have their sizes in front.
            let reach = [bytes.len(), 32, 200][round % 3].min(bytes.len());
            for _ in 0..rng.random_range(1..4) {
                bytes[rng.random_range(0..reach)] =
                    [0, 1, 0xff, rng.random()][rng.random_range(0..4)];
            }
            let path = scratch.write("x", bytes);
            match open(&format!("{path}{part}"), &options) {
                Ok(opened) => assert!(!all_levels(&*opened.dataset).is_empty()),
                Err(error) => assert_mentions(error, &path),
            }
        }
    }
}
