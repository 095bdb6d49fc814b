//! Arrays of any format, range and axis order, and how images are resized.

use ndarray::{Array3, Array4, Axis, array};
use unbraid_data::{Alpha, AspectFit, Filter, Preparation};
use unbraid_table::write::npy::to_npz;

use super::*;

#[test]
fn every_format_and_order_gives_the_same_images() {
    let (scratch, images) = (Scratch::new(), pattern([6, 9, 11, 3]));
    let last = images.clone().permuted_axes([1, 2, 3, 0]);
    let in_fixtures = "pattern.h5 pattern.h5:run/tiled pattern.h5:run/deep pattern.h5:run/last \
                       pattern.h5:matlab svhn.mat doubles.mat signed.safetensors \
                       indices.h5:fixed indices.h5:growing indices.h5:tree indices.h5:shuffled \
                       indices.h5:single";
    let sources = in_fixtures
        .split_whitespace()
        .map(|name| fixture(&format!("images/{name}")));
    for source in sources.chain([scratch.write("last.npy", npy(&last))]) {
        let dataset = load(&source);
        assert_eq!(dataset.form().to_string(), "9×11×3", "{source}");
        assert_eq!(
            all_levels(&*dataset),
            images.as_slice().unwrap(),
            "{source}"
        );
    }
    assert_eq!(
        factor_summary(&*load(&fixture("images/pattern.h5"))),
        "labels:3"
    );
    let svhn = plainly(&fixture("images/svhn.mat"));
    assert_noted(&svhn, "H×W×C×N: 6 images");
    assert_noted(&svhn, "svhn.mat:y");
}

#[test]
fn images_that_span_many_chunks_are_put_together() {
    let (dataset, expected) = (load(&fixture("images/bands.h5")), pattern([700, 32, 40, 3]));
    assert!(all_levels(&*dataset) == expected.as_slice().unwrap());
    let holes = plainly(&fixture("images/indices.h5:holes"));
    assert_eq!(first_levels(&holes), [200, 200, 200, 200, 9, 9]);
}

#[test]
fn the_image_axis_may_come_last_or_be_named() {
    let scratch = Scratch::new();
    for (count, axes) in [(40, None), (12, Some("hwn")), (3, Some("HWN"))] {
        let images = pattern([count, 9, 9, 1]);
        let last = images
            .index_axis(Axis(3), 0)
            .permuted_axes([1, 2, 0])
            .to_owned();
        let path = scratch.write("x.npy", npy(&last));
        let opened = open(
            &path,
            &with(|options| options.axes = axes.map(String::from)),
        )
        .unwrap();
        assert_eq!(all_levels(&*opened.dataset), images.as_slice().unwrap());
    }
    for axes in ["NHWC", "NHH", "XYZ"] {
        let options = with(|options| options.axes = Some(axes.into()));
        assert_mentions(
            refusal_with(&scratch.path("x.npy"), &options),
            "one letter for each axis",
        );
    }
}

/// Two images, all at `middle` but for the first two pixels.
fn spanning(low: f32, middle: f32, high: f32) -> Array3<f32> {
    let mut images = Array3::from_elem((2, 8, 8), middle);
    (images[[0, 0, 0]], images[[0, 0, 1]]) = (low, high);
    images
}

#[test]
fn each_range_is_scaled_and_the_unusual_ones_are_recorded() {
    let scratch = Scratch::new();
    for (low, middle, high, range, expected) in [
        (0.0, 0.2, 0.8, None, [0, 204, 51]),
        (0.0, 51.0, 204.0, None, [0, 204, 51]),
        (-0.6, 0.0, 0.6, Some([-1.0, 1.0]), [51, 204, 128]),
        (0.0, 819.0, 3276.0, Some([0.0, 4095.0]), [0, 204, 51]),
        (0.0, 13107.0, 52428.0, Some([0.0, 65535.0]), [0, 204, 51]),
        (-2.0, -1.0, 3.0, Some([-2.0, 3.0]), [0, 255, 51]),
        (0.0, 1.0, 5.0, Some([0.0, 5.0]), [0, 255, 51]),
    ] {
        let opened = plainly(&scratch.write("x.npy", npy(&spanning(low, middle, high))));
        assert_eq!(opened.preparation.range, range, "{low} to {high}");
        assert_eq!(
            levels(&*opened.dataset, 0)[..3],
            expected,
            "{low} to {high}"
        );
    }
}

#[test]
fn a_given_range_clips_all_but_8_bit_data() {
    let scratch = Scratch::new();
    let options = with(|options| options.range = Some([0.0, 10.0]));
    let floats = open(
        &scratch.write("x.npy", npy(&spanning(-3.0, 2.0, 40.0))),
        &options,
    )
    .unwrap();
    assert_eq!(levels(&*floats.dataset, 0)[..3], [0, 255, 51]);
    assert_noted(&floats, "clipped 2 values");

    let bytes = npy(&spanning(3.0, 2.0, 40.0).mapv(|value| value as u8));
    let bytes = open(&scratch.write("x.npy", bytes), &options).unwrap();
    assert_eq!(levels(&*bytes.dataset, 0)[..3], [3, 40, 2]);
    assert_eq!(bytes.preparation.range, None);

    let nan = scratch.write("x.npy", npy(&spanning(0.0, 1.0, f32::NAN)));
    assert_mentions(refusal_with(&nan, &options), "NaN in row 0");
}

#[test]
fn the_last_band_is_shown_against_white_on_request() {
    let scratch = Scratch::new();
    for (pixel, expected) in [
        (&[0u8, 100, 200, 51][..], &[204, 224, 244][..]),
        (&[100, 51], &[224]),
    ] {
        let images = Array4::from_shape_fn((2, 8, 8, pixel.len()), |at| pixel[at.3]);
        let path = scratch.write("x.npy", npy(&images));
        assert_eq!(levels(&*load(&path), 1), pixel.repeat(64));
        let opened = open(&path, &with(|options| options.alpha = Alpha::White)).unwrap();
        assert_eq!(levels(&*opened.dataset, 1), expected.repeat(64));
        assert_noted(&opened, "against white");
    }
}

#[test]
fn lanczos_and_luma_equal_pillows() {
    for (member, size, fit, channels) in [
        ("8x9", (8, 9), AspectFit::Stretch, 3),
        ("16x37", (16, 37), AspectFit::Stretch, 3),
        ("40x50", (40, 50), AspectFit::Stretch, 3),
        ("cropped", (10, 10), AspectFit::Crop, 3),
        ("grey", (23, 37), AspectFit::Crop, 1),
    ] {
        let options = OpenOptions {
            size: Some(size),
            fit: Some(fit),
            filter: Some(Filter::Lanczos),
            channels: Some(channels),
            ..OpenOptions::default()
        };
        let ours = open(&fixture("images/pillow.npz:noise"), &options).unwrap();
        let theirs = load(&fixture(&format!("images/pillow.npz:{member}")));
        assert_eq!(all_levels(&*ours.dataset), all_levels(&*theirs), "{member}");
    }
}

#[test]
fn the_default_fit_crops_to_the_centre() {
    let scratch = Scratch::new();
    let tall = Array3::from_shape_fn((2, 13, 8), |(_, y, _)| 10 * y as u8);
    let wide = tall.clone().permuted_axes([0, 2, 1]);
    for (images, step) in [(tall, 8), (wide, 1)] {
        let opened = open(&scratch.write("x.npy", npy(&images)), &sized(8, 8)).unwrap();
        let image = levels(&*opened.dataset, 0);
        assert_eq!([image[0], image[7 * step]], [20, 90]);
        assert_eq!(opened.preparation.fit, AspectFit::Crop);
    }
    let unrecorded: Preparation = serde_json::from_str("{}").unwrap();
    assert_eq!(unrecorded.fit, AspectFit::Stretch);
}

#[test]
fn a_look_alike_can_change_its_channels() {
    let in_channels = |name, count| {
        open(name, &with(|options| options.channels = Some(count)))
            .unwrap()
            .dataset
    };
    let sprite = levels(&*load("dsprites-lookalike"), 7);
    let tripled: Vec<u8> = sprite.iter().flat_map(|&level| [level; 3]).collect();
    assert_eq!(levels(&*in_channels("dsprites-lookalike", 3), 7), tripled);
    // The sky is (153, 226, 249).
    assert_eq!(levels(&*in_channels("shapes3d-lookalike", 1), 7)[32], 207);
}

#[test]
fn factor_sizes_make_a_grid() {
    let scratch = Scratch::new();
    let path = scratch.write("x.npy", npy(&pattern([6, 8, 8, 1])));
    let grid = |sizes: &[usize]| with(|options| options.factor_sizes = Some(sizes.to_vec()));
    let dataset = open(&path, &grid(&[2, 3])).unwrap().dataset;
    assert_eq!(factor_row(&*dataset, 4), [1.0, 1.0]);
    assert_mentions(
        refusal_with(&path, &grid(&[2, 0])),
        "the number of images, 6",
    );
}

#[test]
fn settings_that_make_no_sense_are_refused() {
    for (options, phrase) in [
        (with(|options| options.channels = Some(2)), "have none"),
        (with(|options| options.channels = Some(5)), "channels=5"),
        (
            with(|options| options.range = Some([1.0, 1.0])),
            "pixel_range=1,1",
        ),
        (
            with(|options| options.range = Some([0.0, f64::INFINITY])),
            "pixel_range",
        ),
    ] {
        assert_mentions(refusal_with("dsprites-lookalike", &options), phrase);
    }
}

#[test]
fn what_may_be_a_table_is_not_images() {
    let scratch = Scratch::new();
    let (text, table) = (b"a,b\n1,2\n3,4\n", npy(&array![[1.0, 2.0], [3.0, 4.0]]));
    let mut sources = vec![
        scratch.write("t.csv", text),
        scratch.write("t.csv.gz", gzipped(text)),
        scratch.write("t.zip", zipped(&vec![("t.csv".into(), text.to_vec())])),
        scratch.write("t.npy", &table),
        scratch.write("t.npz", to_npz(&[("a", table.clone()), ("b", table)])),
        scratch.path("t.npy:0,1"),
        fixture("images/pattern.h5:labels"),
    ];
    let tables = std::fs::read_dir(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../table/tests/fixtures/tables"
    ))
    .unwrap();
    let tables: Vec<String> = tables
        .map(|file| file.unwrap().path().display().to_string())
        .collect();
    for extension in [".parquet", ".xlsx", ".h5ad", ".mat", ".safetensors"] {
        sources.push(
            tables
                .iter()
                .find(|path| path.ends_with(extension))
                .unwrap()
                .clone(),
        );
    }
    for source in sources {
        let error = refusal(&source);
        assert!(
            error.to_string().contains("holds no images"),
            "{source}: {error}"
        );
    }
}
