use image::{Rgb, RgbImage};
use unbraid_report::{Traversal, traversals_gif, traversals_png};

use crate::{colour, traversals};

fn still(rows: &[Traversal]) -> RgbImage {
    let bytes = traversals_png(rows).unwrap();
    image::load_from_memory(&bytes).unwrap().into_rgb8()
}

/// The frames as a viewer shows them, each drawn over the last.
fn played(rows: &[Traversal]) -> Vec<RgbImage> {
    let bytes = traversals_gif(rows).unwrap();
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let mut decoder = options.read_info(bytes.as_slice()).unwrap();
    let mut screen = RgbImage::new(decoder.width().into(), decoder.height().into());
    let mut frames = Vec::new();
    while let Some(frame) = decoder.read_next_frame().unwrap() {
        assert!(frame.palette.is_none(), "frames share one palette");
        for (pixel, new) in screen.pixels_mut().zip(frame.buffer.chunks(4)) {
            if new[3] > 0 {
                *pixel = Rgb([new[0], new[1], new[2]]);
            }
        }
        frames.push(screen.clone());
    }
    assert_eq!(decoder.repeat(), gif::Repeat::Infinite);
    frames
}

/// Where a colour occurs, within `tolerance`, in reading order.
fn places(image: &RgbImage, colour: [u8; 3], tolerance: u8) -> Vec<(u32, u32)> {
    let is_near = |p: &Rgb<u8>| (0..3).all(|c| p[c].abs_diff(colour[c]) <= tolerance);
    let near = image.enumerate_pixels().filter(|(_, _, p)| is_near(p));
    near.map(|(x, y, _)| (x, y)).collect()
}

#[test]
fn the_png_holds_nine_exact_enlarged_steps_of_each_latent_in_order() {
    let image = still(&traversals(2, 25, [16, 32, 3]));
    let mut corners = Vec::new();
    for latent in 0..2 {
        for step in 0..25 {
            let found = places(&image, colour(latent, 0, step), 0);
            assert_eq!(found.len(), if step % 3 == 0 { 32 * 64 } else { 0 });
            corners.extend(found.first().map(|&(x, y)| (y, x)));
        }
    }
    assert!(corners.is_sorted());
}

#[test]
fn the_gif_goes_there_and_back_in_true_colours() {
    let frames = played(&traversals(2, 4, [32, 32, 3]));
    assert_eq!(frames.len(), 6);
    for (frame, step) in frames.iter().zip([0, 1, 2, 3, 2, 1]) {
        let corners = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(latent, base)| {
            let found = places(frame, colour(latent, base, step), 3);
            assert_eq!(found.len(), 64 * 64, "z{latent}, base {base}, step {step}");
            found[0]
        });
        assert!(corners.is_sorted(), "a column for each latent");
        assert_eq!(frame.get_pixel(0, 0).0, [255; 3]);
    }
}

#[test]
fn a_grey_gif_keeps_its_levels() {
    let frames = played(&traversals(1, 12, [8, 8, 1]));
    for (step, frame) in (0..12).zip(&frames) {
        assert!(places(frame, [10 * step; 3], 0).len() >= 2 * 64 * 64);
    }
}

#[test]
fn labels_and_inactivity_show_in_both_figures() {
    let plain = traversals(1, 1, [8, 8, 3]);
    let (mut named, mut idle) = (plain.clone(), plain.clone());
    named[0].latent.follows = Some("size".into());
    idle[0].latent.active = false;
    for draw in [still, |rows: &[Traversal]| played(rows).remove(0)] {
        assert!(draw(&plain) != draw(&named));
        assert!(places(&draw(&idle), colour(0, 0, 0), 10).is_empty());
    }
}

#[test]
fn awkward_shapes_and_names_stay_within_bounds() {
    for (latents, shape) in [(64, [8, 8, 1]), (1, [256, 256, 3]), (3, [8, 256, 3])] {
        let mut rows = traversals(latents, 2, shape);
        rows[0].latent.follows = Some("形状\0 размер 🙂".repeat(1000));
        rows[0].latent.kl = Some(f64::NAN);
        rows[0].range = (f64::NEG_INFINITY, 1e300);
        assert!(still(&rows).width() < 600);
        assert!(played(&rows)[0].width() < 1600);
    }
}

#[test]
fn malformed_traversals_are_errors() {
    for draw in [traversals_png, traversals_gif] {
        let spoiled = |spoil: fn(&mut Traversal)| {
            let mut rows = traversals(2, 3, [8, 8, 3]);
            spoil(&mut rows[1]);
            draw(&rows).unwrap_err()
        };
        assert!(
            draw(&[])
                .unwrap_err()
                .to_string()
                .contains("nothing to draw")
        );
        assert!(draw(&traversals(1, 0, [8, 8, 3])).is_err());
        assert!(draw(&traversals(1, 1, [0, 8, 3])).is_err());
        assert!(draw(&traversals(1, 1, [8, 8, 5])).is_err());
        for error in [
            spoiled(|row| row.frames.clear()),
            spoiled(|row| row.frames[1].truncate(2)),
            spoiled(|row| row.frames[0][1].width = 4),
        ] {
            assert!(error.to_string().starts_with("cannot draw 'z1'"));
        }
        let error = spoiled(|row| row.frames[0][0].pixels.truncate(5));
        assert!(error.to_string().starts_with("cannot draw 5 bytes"));
    }
}
