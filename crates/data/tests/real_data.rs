//! Checks against real data, in the folder that `UNBRAID_TEST_DATA` names.

mod common;

use common::*;
use unbraid_table::{ReadOptions, read_labelled, read_matrix};

const SUBSET: &str = "dsprites/dsprites_subset.npz";
const DOWNSAMPLED: &str = "dsprites/dsprites_downsampled.npz";

fn real(source: &str) -> String {
    let folder = std::env::var("UNBRAID_TEST_DATA").expect("set UNBRAID_TEST_DATA");
    format!("{folder}/{source}")
}

#[test]
#[ignore = "needs real data in UNBRAID_TEST_DATA"]
fn most_sprites_equal_the_real_ones() {
    let lookalike = load("dsprites-lookalike");
    let mut wrong_pixels = Vec::new();
    for file in [SUBSET, DOWNSAMPLED] {
        let sprites = load(&real(file));
        let originals = rows(&real(&format!("{file}:original_dataset_indices")));
        for (row, original) in originals.into_iter().enumerate() {
            let (ours, theirs) = (levels(&*lookalike, original), levels(&*sprites, row));
            wrong_pixels.push(ours.iter().zip(&theirs).filter(|(a, b)| a != b).count());
        }
    }
    assert_eq!(wrong_pixels.len(), 66_080);
    let identical = wrong_pixels.iter().filter(|&&wrong| wrong == 0).count() as f64 / 66_080.0;
    let mean = wrong_pixels.iter().sum::<usize>() as f64 / 66_080.0;
    let worst = wrong_pixels.iter().max().unwrap();
    println!(
        "sprites: {identical:.4} identical; wrong pixels {mean:.3} on average, {worst} at worst"
    );
    assert!(identical >= 0.94, "{identical}");
}

#[test]
#[ignore = "needs real data in UNBRAID_TEST_DATA"]
fn rooms_are_close_to_the_real_ones() {
    let file = real("shapes3d_samples/notebook_50.npz");
    let (lookalike, samples) = (load("shapes3d-lookalike"), load(&file));
    let classes = read_matrix(&format!("{file}:estimated_classes")).unwrap();
    // The samples' outermost pixels are blended with the frame of the figure they came from.
    let is_inner = |index: &usize| {
        [index / 3 / 64, index / 3 % 64]
            .iter()
            .all(|at| (1..63).contains(at))
    };
    let mut errors = Vec::new();
    for (sample, classes) in classes.rows().into_iter().enumerate() {
        let digits = classes.iter().zip([10, 10, 10, 8, 4, 15]);
        let row = digits.fold(0, |row, (&class, size)| row * size + class as usize);
        let (ours, theirs) = (levels(&*lookalike, row), levels(&*samples, sample));
        let differences = (0..ours.len())
            .filter(is_inner)
            .map(|i| f64::from(ours[i].abs_diff(theirs[i])));
        errors.push(differences.sum::<f64>() / f64::from(62 * 62 * 3));
    }
    assert_eq!(errors.len(), 50);
    let mean = errors.iter().sum::<f64>() / 50.0;
    let worst = errors.into_iter().fold(0.0, f64::max);
    println!("rooms: mean absolute error {mean:.2} of 255, {worst:.2} at worst");
    assert!(mean < 5.2 && worst < 8.5, "{mean}, {worst}");
}

#[test]
#[ignore = "needs real data in UNBRAID_TEST_DATA"]
fn real_files_load_with_their_factors() {
    for (file, count, shape, factors) in [
        (
            SUBSET,
            20_000,
            "64×64×1",
            "shape:3 scale:6 orientation:40 posX:32 posY:32",
        ),
        (
            DOWNSAMPLED,
            46_080,
            "64×64×1",
            "shape:3 scale:6 orientation:10 posX:16 posY:16",
        ),
        (
            "cars3d/cars3d_32.npz",
            17_568,
            "32×32×3",
            "factor_0:4 factor_1:24 factor_2:183",
        ),
    ] {
        let dataset = load(&real(file));
        assert_eq!(dataset.len(), count);
        assert_eq!(dataset.form().to_string(), shape);
        assert_eq!(factor_summary(&*dataset), factors);
        assert!(levels(&*dataset, count - 1).contains(&255));
    }
}

#[test]
#[ignore = "needs real data in UNBRAID_TEST_DATA"]
fn published_codes_are_read_with_no_member_named() {
    let source = real("dsprites_codes/beta_tcvae.npz");
    let read = read_labelled(&source, &source, &ReadOptions::default(), &mut Vec::new()).unwrap();
    let classes: Vec<usize> = read
        .factors
        .iter()
        .map(|factor| factor.labels.len())
        .collect();
    assert_eq!(classes, [3, 6, 40, 32, 32]);
    assert_eq!(
        read.codes.values.into_f64(),
        read_matrix(&format!("{source}:mean")).unwrap()
    );
}

#[test]
#[ignore = "needs real data in UNBRAID_TEST_DATA"]
fn real_cars_have_the_sums_that_scipy_and_pillow_give() {
    for (as_stored, sums) in [
        (true, [11_427_004, 10_368_680, 10_519_672]),
        (false, [2_854_805, 2_587_843, 2_626_392]),
    ] {
        let options = with(|options| options.as_stored = as_stored);
        let cars = open(&real("cars3d/cars"), &options).unwrap().dataset;
        assert_eq!(factor_summary(&*cars), "elevation:4 azimuth:24 object:10");
        for ((elevation, azimuth), sum) in [(0, 0), (1, 5), (3, 23)].into_iter().zip(sums) {
            let image = levels(&*cars, (elevation * 24 + azimuth) * 10);
            assert_eq!(image.into_iter().map(u32::from).sum::<u32>(), sum);
        }
    }
}
