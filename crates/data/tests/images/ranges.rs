//! Deep pixels keep their levels, whatever stray values lie among them.

use image::ImageBuffer;
use ndarray::{Array3, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tiff::encoder::{TiffEncoder, colortype};
use unbraid_data::RangeRule;

use super::*;

fn files(images: &Array3<f64>, encode: impl Fn(u32, Vec<f64>) -> Vec<u8>) -> Files {
    let (side, images) = (images.dim().1 as u32, images.outer_iter().enumerate());
    let files = images.map(|(n, image)| {
        let values = image.iter().copied().collect();
        (format!("{n:02}"), encode(side, values))
    });
    files.collect()
}

fn deep_png(side: u32, values: Vec<f64>) -> Vec<u8> {
    let values = Vec::from_iter(values.iter().map(|&value| value as u16));
    let image = ImageBuffer::<Luma<u16>, _>::from_raw(side, side, values);
    encoded(image.unwrap(), ImageFormat::Png)
}

fn float_tiff(side: u32, values: Vec<f64>) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut bytes).unwrap();
    (encoder.write_image::<colortype::Gray64Float>(side, side, &values)).unwrap();
    bytes.into_inner()
}

/// The levels of `images` from an array in either order, a folder and an archive, which must agree.
fn served(images: &Array3<f64>) -> Vec<u8> {
    let scratch = Scratch::new();
    let pictures = match images.iter().all(|&value| value == f64::from(value as u16)) {
        true => files(images, deep_png),
        false => files(images, float_tiff),
    };
    let expected = all_levels(&*load(&scratch.write("x.npy", npy(images))));
    let last = scratch.write("last.npy", npy(&images.clone().permuted_axes([1, 2, 0])));
    let last = open(&last, &with(|options| options.axes = Some("HWN".into()))).unwrap();
    assert!(largest_difference(&all_levels(&*last.dataset), &expected) <= 1);
    let backwards = pictures.iter().rev().cloned().collect();
    for source in [
        folder(&scratch, &pictures),
        scratch.write("x.tar", tarred(&backwards)),
    ] {
        assert!(largest_difference(&all_levels(&*load(&source)), &expected) <= 1);
    }
    expected
}

/// Where `images` were left as they were, the levels must follow `truth` from 0 to 1 in even steps.
#[track_caller]
fn assert_keeps(truth: &Array3<f64>, mut images: Array3<f64>, spoil: impl Fn(&mut Array3<f64>)) {
    let clean = images.clone();
    spoil(&mut images);
    let pairs = served(&images).into_iter().map(f64::from).zip(truth);
    let kept = pairs.zip(clean.iter().zip(&images));
    let kept = Vec::from_iter(kept.filter_map(|(pair, (a, b))| (a == b).then_some(pair)));
    let black = kept.iter().map(|pair| pair.0).fold(255.0, f64::min);
    let white = kept.iter().map(|pair| pair.0).fold(0.0, f64::max);
    assert!(white - black >= 225.0, "levels {black} to {white}");
    for (level, truth) in kept {
        assert!((level - black - truth * (white - black)).abs() < 1.5);
    }
}

#[test]
fn a_narrow_band_far_from_0_fills_the_levels() {
    let truth = discs(0);
    for images in [
        truth.mapv(|x| (51_200.0 + 900.0 * x).round()),
        truth.mapv(|x| (1e9 + 900.0 * x).round()),
        truth.mapv(|x| 33.0 + 4.0 * x),
        truth.mapv(|x| 0.5 + 0.01 * x),
        truth.mapv(|x| 1e-7 * x),
    ] {
        assert_keeps(&truth, images, |_| ());
    }
}

#[test]
fn hot_pixels_do_not_set_the_range() {
    let truth = discs(0);
    let counts = || truth.mapv(|x| (1000.0 * x).round());
    assert_keeps(&truth, counts(), |x| x[[3, 0, 0]] = 65_535.0);
    assert_keeps(&truth, counts(), |x| {
        x.slice_mut(s![3, ..2, ..2]).fill(50_000.0)
    });
    assert_keeps(&truth, counts(), |x| {
        (0..24).for_each(|n| x[[n, 2, n]] = 30_000.0 + 999.0 * n as f64)
    });
    assert_keeps(&truth, truth.clone(), |x| x[[5, 9, 9]] = 100.0);
}

#[test]
fn no_data_does_not_set_the_range() {
    let truth = discs(0);
    for top in [1.0, 10_000.0] {
        assert_keeps(&truth, &truth * top, |x| x[[1, 2, 3]] = -9999.0);
        assert_keeps(&truth, &truth * top, |x| {
            x.iter_mut().step_by(19).for_each(|value| *value = -9999.0)
        });
        assert_keeps(&truth, &truth * top, |x| {
            x.slice_mut(s![.., ..14, ..]).fill(-9999.0)
        });
    }
    for fill in [0.0, 65_535.0, -1000.0, f32::MIN.into()] {
        let thermal = truth.mapv(|x| (30_000.0 + 900.0 * x).round());
        assert_keeps(&truth, thermal, |x| x.slice_mut(s![.., ..3, ..]).fill(fill));
    }
}

#[test]
fn a_small_bright_object_stays_bright_on_a_black_ground() {
    let is_object = |(n, y, x): (usize, usize, usize)| y / 2 == n + 3 && x / 2 == 2 * n % 31;
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for (noise, dimmest, step) in [(1, 30_000, 1000), (200, 30_000, 1000), (200, 65_535, 0)] {
        let images = Array3::from_shape_fn((24, 64, 64), |at| match is_object(at) {
            true => f64::from(dimmest + step * at.0 as u32),
            false => f64::from(rng.random_range(0..noise)),
        });
        let expected = Vec::from_iter(images.iter().map(|value| (value / 257.0).round() as u8));
        assert!(served(&images) == expected, "{noise}, {dimmest}");
    }
}

#[test]
fn masks_of_0_and_1_are_black_and_white() {
    let masks = discs(0).mapv(f64::round);
    let expected = Vec::from_iter(masks.iter().map(|&value| 255 * value as u8));
    assert!(served(&masks) == expected);

    let scratch = Scratch::new();
    let png = |side, values: Vec<f64>| {
        let levels = values.iter().map(|&value| value as u8).collect();
        encoded(
            GrayImage::from_raw(side, side, levels).unwrap(),
            ImageFormat::Png,
        )
    };
    let set = folder(&scratch, &files(&masks, png));
    assert!(all_levels(&*load(&set)) == expected);
    let extremes = open(
        &set,
        &with(|options| options.range_rule = RangeRule::Extremes),
    );
    assert_eq!(
        all_levels(&*extremes.unwrap().dataset).iter().max(),
        Some(&1)
    );
}

#[test]
fn dim_8_bit_levels_stay_as_they_are_in_a_wider_type() {
    let (scratch, levels) = (Scratch::new(), discs(0).mapv(|x| 40 + (20.0 * x) as u8));
    for array in [
        npy(&levels.mapv(i64::from)),
        npy(&levels.mapv(f32::from)),
        npy(&levels.mapv(|level| f32::from(level) / 255.0)),
    ] {
        let served = all_levels(&*load(&scratch.write("x.npy", array)));
        assert!(served == levels.as_slice().unwrap());
    }
}
