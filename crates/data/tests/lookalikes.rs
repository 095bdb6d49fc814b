//! The two renderers, against a separate implementation and against themselves.

mod common;

use common::*;
use ndarray::Array4;
use rayon::prelude::*;
use unbraid_data::{AspectFit, OpenOptions};

const SPRITES: &str = "dsprites-lookalike";
const ROOMS: &str = "shapes3d-lookalike";

/// The most by which any level differs from the reference images.
fn distance_from_reference(name: &str, member: &str) -> u8 {
    let source = fixture(&format!("lookalike_reference.npz:{member}"));
    let (rendered, reference) = (load(name), load(&format!("{source}s")));
    let rows = rows(&format!("{source}_rows")).into_iter();
    let ours: Vec<u8> = rows.flat_map(|row| levels(&*rendered, row)).collect();
    largest_difference(&ours, &all_levels(&*reference))
}

#[test]
fn sprites_equal_the_reference() {
    assert_eq!(distance_from_reference(SPRITES, "sprite"), 0);
}

#[test]
fn rooms_are_within_a_level_of_the_reference() {
    let distance = distance_from_reference(ROOMS, "room");
    assert!(distance <= 1, "{distance}");
}

#[test]
fn grids_are_full_with_the_last_factor_fastest() {
    let (sprites, rooms) = (load(SPRITES), load(ROOMS));
    assert_eq!((sprites.len(), rooms.len()), (737_280, 480_000));
    assert_eq!(
        factor_summary(&*sprites),
        "shape:3 scale:6 orientation:40 posX:32 posY:32"
    );
    assert_eq!(
        factor_summary(&*rooms),
        "floor_hue:10 wall_hue:10 object_hue:10 scale:8 shape:4 orientation:15"
    );
    assert_eq!(factor_row(&*sprites, 34), [0.0, 0.0, 0.0, 1.0, 2.0]);
    assert_eq!(
        factor_row(&*rooms, 479_999),
        [9.0, 9.0, 9.0, 7.0, 3.0, 14.0]
    );
}

#[test]
fn small_images_are_the_64_pixel_ones_box_averaged() {
    let scratch = Scratch::new();
    // The room's layers are rounded one by one, at both sizes.
    for (name, height, width, tolerance) in [
        (SPRITES, 32, 32, 0),
        (SPRITES, 28, 45, 1),
        (ROOMS, 32, 32, 2),
    ] {
        let (full, small) = (load(name), load_sized(name, height, width));
        let rows = || (0..30).map(|index| index * (full.len() / 30) + index * 97);
        let images = rows().flat_map(|row| levels(&*full, row)).collect();
        let images =
            Array4::from_shape_vec((30, 64, 64, full.form().image().unwrap().channels), images)
                .unwrap();
        let stretched = OpenOptions {
            fit: Some(AspectFit::Stretch),
            ..sized(height, width)
        };
        let averaged = open(&scratch.write("x.npy", npy(&images)), &stretched)
            .unwrap()
            .dataset;
        let direct: Vec<u8> = rows().flat_map(|row| levels(&*small, row)).collect();
        let distance = largest_difference(&direct, &all_levels(&*averaged));
        assert!(distance <= tolerance, "{name}: {distance}");
    }
}

#[test]
fn every_size_shows_the_same_scene() {
    for name in [SPRITES, ROOMS] {
        let brightness = |height, width| {
            let levels = levels(&*load_sized(name, height, width), 245_759);
            levels.iter().map(|&level| f64::from(level)).sum::<f64>() / levels.len() as f64
        };
        for (height, width) in [(8, 8), (9, 1024), (100, 37), (128, 128)] {
            let ratio = brightness(height, width) / brightness(64, 64);
            assert!(
                (ratio - 1.0).abs() < 0.1,
                "{name} at {height}×{width}: {ratio}"
            );
        }
    }
}

#[test]
fn images_depend_on_neither_threads_nor_order() {
    // Forty colourings each of three geometries, so that threads race for the same cache slots.
    let rows: Vec<usize> = (0..120).map(|index| index * 160 * 7).collect();
    let (racing, alone) = (load_sized(ROOMS, 16, 16), load_sized(ROOMS, 16, 16));
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build()
        .unwrap();
    let raced: Vec<_> =
        pool.install(|| rows.par_iter().map(|&row| levels(&*racing, row)).collect());
    for (&row, image) in rows.iter().zip(&raced).rev() {
        assert_eq!(&levels(&*alone, row), image);
    }
}

#[test]
fn fingerprints_name_the_lookalike_and_its_size() {
    assert_eq!(load(SPRITES).fingerprint(), "dsprites-lookalike-v1-64x64");
    assert_eq!(
        load_sized(ROOMS, 32, 48).fingerprint(),
        "shapes3d-lookalike-v1-32x48"
    );
}

#[test]
fn other_factors_are_refused() {
    let options = OpenOptions {
        factors: Some("factors.npy".to_owned()),
        ..OpenOptions::default()
    };
    assert_mentions(
        refusal_with(ROOMS, &options),
        "is rendered from its own factors",
    );
}
