//! Pictures keep their information, and a model prepares new ones as it prepared its own.

use std::fs::{self, File};
use std::time::UNIX_EPOCH;

use image::{DynamicImage, ImageBuffer, Luma, Rgba};
use ndarray::{Array, Array2, Array3, Array4, Dimension, s};
use unbraid_data::{OpenOptions, open};
use unbraid_table::read_matrix;
use unbraid_table::write::npy::{Element, to_npy};

use crate::scratch::{Scratch, TINY};

/// A soft disc of 16×16 from 0 to 1, whose place depends on `n`.
fn disc(n: usize, y: usize, x: usize) -> f64 {
    let distance = |at: usize, step: usize| at as f64 - (3 + n * step % 11) as f64;
    (-(distance(x, 3).powi(2) + distance(y, 7).powi(2)) / 12.0).exp()
}

fn discs() -> Array3<f64> {
    Array3::from_shape_fn((40, 16, 16), |(n, y, x)| disc(n, y, x))
}

fn write_array<T: Element, D: Dimension>(scratch: &Scratch, name: &str, array: &Array<T, D>) {
    scratch.write(name, to_npy(array.view()));
}

fn write_folder(scratch: &Scratch, name: &str, count: usize, draw: impl Fn(usize) -> DynamicImage) {
    fs::create_dir_all(scratch.path(name)).unwrap();
    for n in 0..count {
        draw(n)
            .save(scratch.path(&format!("{name}/{n:02}.png")))
            .unwrap();
    }
}

fn deep(value: impl Fn(usize, usize) -> f64) -> DynamicImage {
    let pixel = |x, y| Luma([value(y as usize, x as usize).round() as u16]);
    ImageBuffer::from_fn(16, 16, pixel).into()
}

fn white_disc(n: usize) -> DynamicImage {
    let alpha = |x, y| (255.0 * disc(n, y as usize, x as usize)) as u8;
    ImageBuffer::from_fn(16, 16, |x, y| Rgba([255, 255, 255, alpha(x, y)])).into()
}

/// The levels that `data export` writes.
fn exported(scratch: &Scratch, source: &str) -> Vec<u8> {
    let info = scratch.json(&format!("data export {source} --out out.npy"));
    let sides = info["shape"]
        .as_array()
        .unwrap()
        .iter()
        .chain([&info["count"]]);
    let len: u64 = sides.map(|side| side.as_u64().unwrap()).product();
    let bytes = scratch.read("out.npy");
    bytes[bytes.len() - len as usize..].to_vec()
}

fn train(scratch: &Scratch, source: &str) {
    scratch.json(&format!(
        "train {source} {TINY} --steps 10 --no-report --out run"
    ));
}

fn codes(scratch: &Scratch, source: &str) -> Array2<f64> {
    scratch.json(&format!("encode run {source} --out codes.npy"));
    read_matrix(scratch.path("codes.npy").to_str().unwrap()).unwrap()
}

#[test]
fn thermal_pictures_use_every_level_and_keep_their_range_in_new_data() {
    let scratch = Scratch::new();
    let thermal = |n: usize| {
        let heat = if n == 0 { 100.0 } else { 900.0 };
        deep(|y, x| 51_200.0 + heat * disc(n, y, x))
    };
    write_folder(&scratch, "all", 24, thermal);
    let expected = discs().mapv(|x| 255.0 * x);
    let pairs = exported(&scratch, "all").into_iter().zip(expected);
    assert!((pairs.skip(256)).all(|(level, truth)| (f64::from(level) - truth).abs() < 1.0));

    train(&scratch, "all");
    let first = codes(&scratch, "").slice_move(s![..1, ..]);
    assert_eq!(codes(&scratch, "all/00.png"), first);
}

#[test]
fn white_shapes_on_a_clear_ground_are_trained_on_and_drawn() {
    let scratch = Scratch::new();
    write_folder(&scratch, "shapes", 24, white_disc);
    let pixels = Vec::from_iter((0..24).flat_map(|n| white_disc(n).into_bytes()));
    assert!(exported(&scratch, "shapes") == pixels);
    scratch.json("data export shapes --out copy");
    assert!(exported(&scratch, "copy") == pixels);

    scratch.json(&format!("train shapes {TINY} --steps 10 --out run"));
    assert!(scratch.text("run/report.html").contains("16×16×4"));
    let all = codes(&scratch, "");
    assert_ne!(all.row(0), all.row(1));
    assert_eq!(codes(&scratch, "shapes/01.png").row(0), all.row(1));
}

#[test]
fn every_family_trains_on_two_and_four_channels() {
    for (channels, method) in [
        (2, "beta-tcvae"),
        (4, "beta-tcvae"),
        (2, "flow-factorized"),
        (4, "flow-factorized"),
        (4, "did"),
        (2, "infogan-cr"),
    ] {
        let scratch = Scratch::new();
        let level = |(n, y, x, c)| (255.0 * disc(n + c, y, x)) as u8;
        let images = Array4::from_shape_fn((40, 16, 16, channels), level);
        write_array(&scratch, "x.npy", &images);
        assert!(exported(&scratch, "x.npy").iter().eq(&images));
        scratch.json(&format!(
            "train x.npy {TINY} --method {method} --set width=1 --steps 4 --out run"
        ));
        assert_eq!(codes(&scratch, "x.npy").nrows(), 40);
        scratch.json("traverse run --out figure.gif");
        scratch.json("export run --out model.onnx");
        scratch.json("decode run codes.npy --out back.npy");
        let back = open(
            scratch.path("back.npy").to_str().unwrap(),
            &OpenOptions::default(),
        );
        assert_eq!(back.unwrap().dataset.form().values(), 16 * 16 * channels);
        scratch
            .run("encode run squares.npz --out codes.npy")
            .expect(2, &["have none"]);
    }
}

/// Levels from 0 to 255, but 0 or 1 in the first five images, and up to 20 in the next five.
fn partly_dark() -> Array3<u8> {
    Array3::from_shape_fn((40, 16, 16), |(n, y, x)| {
        let top = [1.0, 20.0].get(n / 5).unwrap_or(&255.0);
        (top * disc(n, y, x)).round() as u8
    })
}

#[track_caller]
fn assert_batches_agree<T: Element>(images: Array3<T>) {
    let scratch = Scratch::new();
    write_array(&scratch, "all.npy", &images);
    train(&scratch, "all.npy");
    let trained = codes(&scratch, "");
    for rows in [0..5, 5..10, 0..40] {
        scratch.write("part.npy", to_npy(images.slice(s![rows.clone(), .., ..])));
        assert_eq!(codes(&scratch, "part.npy"), trained.slice(s![rows, ..]));
    }
}

#[test]
fn a_code_does_not_depend_on_its_batch() {
    assert_batches_agree(partly_dark());
    assert_batches_agree(partly_dark().mapv(f32::from));
    assert_batches_agree(partly_dark().mapv(|level| f32::from(level) / 255.0));
    assert_batches_agree(partly_dark().mapv(|level| 16 * i64::from(level)));
}

#[test]
fn bytes_and_fractions_of_the_same_pictures_get_the_same_codes() {
    let levels = discs().mapv(|x| (255.0 * x) as u8);
    for source in ["bytes.npy", "fractions.npy"] {
        let scratch = Scratch::new();
        write_array(&scratch, "bytes.npy", &levels);
        write_array(&scratch, "floats.npy", &levels.mapv(f32::from));
        write_array(
            &scratch,
            "fractions.npy",
            &levels.mapv(|x| f32::from(x) / 255.0),
        );
        let of_bytes = |n| deep(|y, x| 257.0 * f64::from(levels[[n, y, x]]));
        write_folder(&scratch, "deep", 40, of_bytes);
        write_folder(&scratch, "plain", 40, |n| of_bytes(n).into_luma8().into());
        train(&scratch, source);
        let trained = codes(&scratch, "");
        for new in ["bytes.npy", "floats.npy", "fractions.npy", "deep", "plain"] {
            assert_eq!(codes(&scratch, new), trained, "{new} after {source}");
        }
        write_array(
            &scratch,
            "other.npy",
            &levels.mapv(|x| 100.0 * f32::from(x)),
        );
        let outside = scratch.run("encode run other.npy --out codes.npy");
        outside.expect(0, &["warning:", "outside the range", "pixel_range"]);
    }
}

#[test]
fn a_file_that_keeps_its_length_and_time_gives_its_new_pixels() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("set")).unwrap();
    for level in [100, 200] {
        let path = scratch.path("set/a.bmp");
        ImageBuffer::from_pixel(8, 8, Luma([level]))
            .save(&path)
            .unwrap();
        let file = File::options().write(true).open(path).unwrap();
        file.set_modified(UNIX_EPOCH).unwrap();
        assert!(
            exported(&scratch, "set")
                .iter()
                .all(|&found| found == level)
        );
    }
}
