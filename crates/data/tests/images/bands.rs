//! Alpha and extra bands are kept where white would erase what the pictures show.

use image::{GrayAlphaImage, RgbaImage};
use ndarray::{Array4, s};
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::ExtraSamples;
use unbraid_data::Alpha;

use super::*;

/// Pictures whose pixels `paint` makes from four unrelated discs.
fn painted(paint: impl Fn([u8; 4]) -> [u8; 4]) -> Array4<u8> {
    let bands = [0, 1, 2, 3].map(|seed| discs(seed).mapv(|x| (255.0 * x) as u8));
    Array4::from_shape_fn((24, 24, 24, 4), |(n, y, x, channel)| {
        paint(bands.each_ref().map(|band| band[[n, y, x]]))[channel]
    })
}

fn files(images: &Array4<u8>, encode: impl Fn(Vec<u8>) -> Vec<u8>) -> Files {
    let images = images.outer_iter().enumerate();
    let files =
        images.map(|(n, image)| (format!("{n:02}"), encode(image.iter().copied().collect())));
    files.collect()
}

fn png(levels: Vec<u8>) -> Vec<u8> {
    match levels.len() / (24 * 24) {
        2 => encoded(
            GrayAlphaImage::from_raw(24, 24, levels).unwrap(),
            ImageFormat::Png,
        ),
        _ => encoded(
            RgbaImage::from_raw(24, 24, levels).unwrap(),
            ImageFormat::Png,
        ),
    }
}

#[test]
fn an_alpha_that_holds_the_picture_is_a_channel() {
    let white = painted(|[.., a]| [255, 255, 255, a]);
    let mut some_white = painted(|[.., a]| [200, 0, 0, a]);
    some_white.slice_mut(s![..2, .., .., ..3]).fill(255);
    for images in [
        white.slice(s![.., .., .., 2..]).to_owned(),
        white,
        some_white,
        painted(|[.., a]| [250, 250, 240, 255 * (a / 128)]),
        painted(|bands| bands),
        painted(|[r, g, b, _]| [r, g, b, 0]),
    ] {
        let (scratch, pictures) = (Scratch::new(), files(&images, png));
        for source in [
            folder(&scratch, &pictures),
            scratch.write("x.zip", zipped(&pictures)),
        ] {
            let opened = plainly(&source);
            assert!(all_levels(&*opened.dataset).iter().eq(&images));
            assert_eq!(opened.preparation.alpha, Alpha::Channel);
        }
    }
}

#[test]
fn harmless_transparency_goes_on_white() {
    let cut_out = painted(|[r, g, b, a]| [r / 2, g / 2, b / 2, 255 * (a / 128)]);
    let on_white = painted(|[r, g, b, a]| match a / 128 {
        0 => [255; 4],
        _ => [r / 2, g / 2, b / 2, 0],
    });
    for (images, expected) in [
        (cut_out, on_white),
        (
            painted(|[.., a]| [0, 0, 0, a]),
            painted(|[.., a]| [255 - a; 4]),
        ),
        (
            painted(|[r, g, b, _]| [r, g, b, 255]),
            painted(|bands| bands),
        ),
    ] {
        let scratch = Scratch::new();
        let opened = plainly(&folder(&scratch, &files(&images, png)));
        assert!((all_levels(&*opened.dataset).iter()).eq(expected.slice(s![.., .., .., ..3])));
    }
}

#[test]
fn white_shapes_go_on_grey_if_one_channel_is_asked_for() {
    let (scratch, images) = (
        Scratch::new(),
        painted(|[.., a]| [255, 255, 255, 255 * (a / 128)]),
    );
    let set = folder(&scratch, &files(&images, png));
    let opened = open(&set, &with(|options| options.channels = Some(1))).unwrap();
    let expected = images.slice(s![.., .., .., 3]).mapv(|alpha| alpha.max(128));
    assert!(all_levels(&*opened.dataset).iter().eq(&expected));
}

#[test]
fn the_12_bit_extra_band_of_a_tiff_is_a_channel() {
    let images = painted(|bands| bands);
    for kind in [ExtraSamples::Unspecified, ExtraSamples::UnassociatedAlpha] {
        let tiff = |levels: Vec<u8>| {
            let deep = |&level: &u8| (u32::from(level) * 4095 / 255) as u16;
            let mut bytes = Cursor::new(Vec::new());
            let mut encoder = TiffEncoder::new(&mut bytes).unwrap();
            let mut image = encoder.new_image::<colortype::RGB16>(24, 24).unwrap();
            image.extra_samples(&[kind]).unwrap();
            image
                .write_data(&Vec::from_iter(levels.iter().map(deep)))
                .unwrap();
            bytes.into_inner()
        };
        let scratch = Scratch::new();
        let served = all_levels(&*load(&folder(&scratch, &files(&images, tiff))));
        assert!(served.iter().eq(&images), "{kind:?}");
    }
}

#[test]
fn a_band_in_other_units_has_a_range_of_its_own() {
    let (scratch, levels) = (Scratch::new(), painted(|bands| bands));
    let mut images = levels.mapv(f32::from);
    images
        .slice_mut(s![.., .., .., 3])
        .mapv_inplace(|level| 257.0 * level);
    for array in [npy(&images), npy(&images.permuted_axes([0, 3, 1, 2]))] {
        let opened = plainly(&scratch.write("x.npy", array));
        assert!(all_levels(&*opened.dataset).iter().eq(&levels));
        assert_eq!(opened.preparation.band_range, Some([0.0, 65_535.0]));
    }
}
