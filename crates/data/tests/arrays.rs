//! Images and matrices in `.npy` and `.npz` files.

mod common;

use std::io::{Cursor, Write};

use common::*;
use ndarray::{Array, Array3, IxDyn, array};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unbraid_data::{AspectFit, absolute_source};
use unbraid_table::read_matrix;
use unbraid_table::write::npy::{to_npy, to_npz};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

#[test]
fn every_type_and_order_gives_the_same_images() {
    let expected = pattern([4, 9, 11, 3]);
    let members = "u1 u2 u4 u8 i2 i4 i8 f2 f8 big_u2 big_i4 big_f4 unit_f2 unit_f4 unit_f8 \
                   fortran planes planes_fortran";
    let fingerprint = load(&fixture("arrays.npz:rgb_u1")).fingerprint();
    for member in members.split_whitespace() {
        let images = load(&fixture(&format!("arrays.npz:rgb_{member}")));
        assert_eq!(images.form().to_string(), "9×11×3", "{member}");
        assert_eq!(
            all_levels(&*images),
            expected.as_slice().unwrap(),
            "{member}"
        );
        assert_eq!(images.fingerprint(), fingerprint, "{member}");
    }
}

#[test]
fn zeros_and_ones_are_black_and_white() {
    let expected = pattern([4, 9, 11, 3]).mapv(|level| if level > 127 { 255 } else { 0 });
    for member in ["bool", "u1", "i1", "f4", "fortran"] {
        let images = load(&fixture(&format!("arrays.npz:binary_{member}")));
        assert_eq!(
            all_levels(&*images),
            expected.as_slice().unwrap(),
            "{member}"
        );
    }
}

#[test]
fn the_last_pixel_can_change_the_range() {
    let scratch = Scratch::new();
    for (last, expected) in [(1.0, [255, 255]), (0.2, [255, 51]), (200.0, [1, 200])] {
        let mut images = Array3::<f32>::ones((50, 8, 8));
        images[[49, 7, 7]] = last;
        let levels = all_levels(&*load(&scratch.write("x.npy", npy(&images))));
        assert_eq!([levels[0], levels[50 * 64 - 1]], expected);
    }
}

#[test]
fn pixels_that_are_not_finite_are_refused() {
    let scratch = Scratch::new();
    for (odd, phrase) in [(f32::NAN, "NaN in row 3"), (f32::INFINITY, "inf in row 3")] {
        let mut images = Array3::from_elem((5, 8, 8), 0.5);
        images[[3, 2, 1]] = odd;
        assert_mentions(refusal(&scratch.write("x.npy", npy(&images))), phrase);
    }
}

#[test]
fn arrays_that_are_not_images_get_advice() {
    let scratch = Scratch::new();
    for (shape, phrase) in [
        (&[0, 8, 8][..], "is empty"),
        (&[], "holds no images"),
        (&[10, 784], "reshape(-1, height, width)"),
        (&[64, 64, 3], "one picture"),
        (&[2, 8, 8, 8], "1 to 4 channels"),
        (&[16, 16, 20], "axes=NHW), or as 20 images of 16×16"),
        (&[2, 2, 5, 8, 8, 3], "N×H×W"),
        (&[2, 6, 6], "from 8 to 1024"),
        (&[1, 8, 9000], "over 8192"),
    ] {
        let path = scratch.write("x.npy", npy(&Array::<u8, _>::zeros(IxDyn(shape))));
        assert_mentions(refusal(&path), phrase);
    }
    for (member, phrase) in [
        ("objects", "never loaded"),
        ("complex", "complex numbers"),
        ("records", "named fields"),
    ] {
        let source = fixture(&format!("arrays.npz:{member}"));
        assert_mentions(refusal(&source), phrase);
        assert_mentions(read_matrix(&source).unwrap_err(), phrase);
    }
}

#[test]
fn a_member_is_chosen_only_when_one_reading_is_plain() {
    let scratch = Scratch::new();
    let (one, two) = (npy(&pattern([1, 8, 8, 1])), npy(&pattern([2, 8, 8, 1])));
    let usual = to_npz(&[("masks", one.clone()), ("images", two.clone())]);
    assert_eq!(load(&scratch.write("usual.npz", usual)).len(), 2);

    let path = scratch.write("x.npz", to_npz(&[("test", one), ("train", two)]));
    assert_mentions(refusal(&path), "'test' (1, 8, 8, 1), 'train' (2, 8, 8, 1)");
    assert_mentions(refusal(&format!("{path}:trian")), "no member 'trian'");
    assert_eq!(load(&format!("{path}:train")).len(), 2);
}

#[test]
fn stored_zip64_archives_load_under_any_name() {
    let images = pattern([3, 8, 8, 1]);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
    archive
        .start_file("x.npy", options.large_file(true))
        .unwrap();
    archive.write_all(&npy(&images)).unwrap();
    let mut bytes = archive.finish().unwrap().into_inner();

    let scratch = Scratch::new();
    let loaded = load(&scratch.write("DATA.BIN", &bytes));
    assert_eq!(all_levels(&*loaded), images.as_slice().unwrap());

    // Nothing but the CRC can reveal a changed pixel in a stored member.
    bytes[250] ^= 1;
    assert_mentions(refusal(&scratch.write("DATA.BIN", &bytes)), "checksum");
}

#[test]
#[cfg(unix)]
fn a_path_that_exists_as_written_wins() {
    let scratch = Scratch::new();
    scratch.write("a", to_npz(&[("b", npy(&pattern([1, 8, 8, 1])))]));
    let path = scratch.write("a:b", to_npz(&[("c", npy(&pattern([2, 8, 8, 1])))]));
    assert_eq!(load(&path).len(), 2);
    assert_eq!(load(&format!("{path}:c")).len(), 2);
}

#[test]
fn absolute_sources_keep_their_part() {
    let source = absolute_source("tests/fixtures/arrays.npz:rgb_u1");
    assert!(std::path::Path::new(&source).is_absolute());
    assert_eq!(load(&source).len(), 4);
    assert_eq!(absolute_source("dsprites-lookalike"), "dsprites-lookalike");
}

#[test]
fn the_fingerprint_follows_the_pixels_alone() {
    let scratch = Scratch::new();
    let mut images = pattern([4, 8, 8, 1]);
    let path = scratch.write("x.npy", npy(&images));
    let original = load(&path).fingerprint();
    let labelled = to_npz(&[("x", npy(&images)), ("labels", npy(&array![0, 0, 1, 1]))]);
    assert_eq!(
        load(&scratch.write("y.npz", labelled)).fingerprint(),
        original
    );
    assert_eq!(load_sized(&path, 8, 8).fingerprint(), original);
    assert_ne!(load_sized(&path, 16, 8).fingerprint(), original);
    images[[3, 7, 7, 0]] ^= 1;
    assert_ne!(
        load(&scratch.write("z.npy", npy(&images))).fingerprint(),
        original
    );
}

#[test]
fn resizing_is_noted_and_bounded() {
    let source = fixture("datasets/dsprites");
    let opened = open(&source, &sized(32, 16)).unwrap();
    assert_mentions(opened.notes.join("\n"), "from 64×64×1 to 32×16×1");
    assert!(levels(&*opened.dataset, 0).contains(&255));
    for size in [Some((7, 64)), Some((64, 1025)), Some((0, usize::MAX))] {
        let error = refusal_with(&source, &with(|options| options.size = size));
        assert_mentions(error, "set an image size");
    }
}

#[test]
fn matrices_come_back_in_row_order() {
    let table = read_matrix(&fixture("arrays.npz:table_fortran")).unwrap();
    let expected: Vec<f64> = (0..12).map(|index| f64::from(index) - 2.5).collect();
    assert_eq!(
        (table.dim(), table.as_slice()),
        ((4, 3), Some(&expected[..]))
    );

    let scratch = Scratch::new();
    let turned = scratch.write("t.npz", to_npz(&[("codes", to_npy(table.t()))]));
    assert_eq!(read_matrix(&turned).unwrap(), table.t());
    let column = scratch.write("c.npy", npy(&array![3i64, -4]));
    assert_eq!(read_matrix(&column).unwrap(), array![[3.0], [-4.0]]);
    assert_mentions(
        read_matrix(&format!("{column}:z")).unwrap_err(),
        "no column 'z'",
    );
    assert_mentions(
        read_matrix(&fixture("arrays.npz:rgb_u1")).unwrap_err(),
        "one or two axes",
    );
}

#[test]
fn written_arrays_equal_numpys_byte_for_byte() {
    let file = std::fs::File::open(fixture("arrays.npz")).unwrap();
    let mut archive = zip::ZipArchive::new(file).unwrap();
    let mut numpys = |name: &str| {
        let mut bytes = Vec::new();
        std::io::copy(&mut archive.by_name(name).unwrap(), &mut bytes).unwrap();
        bytes
    };
    let images = pattern([4, 9, 11, 3]);
    assert_eq!(npy(&images), numpys("rgb_u1.npy"));
    assert_eq!(npy(&images.mapv(i64::from)), numpys("rgb_i8.npy"));
    assert_eq!(npy(&images.mapv(f64::from)), numpys("rgb_f8.npy"));
    assert_eq!(
        npy(&images.mapv(|v| f32::from(v) / 255.0)),
        numpys("rgb_unit_f4.npy")
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The reference cuts each pixel into cells that both sizes share, and averages those.
    #[test]
    fn resizing_averages_areas(h in 5..24usize, w in 5..24usize, new_h in 8..24usize, new_w in 8..24usize) {
        let images = pattern([2, h, w, 3]);
        let scratch = Scratch::new();
        let options = with(|options| (options.size, options.fit) = (Some((new_h, new_w)), Some(AspectFit::Stretch)));
        let resized = open(&scratch.write("x.npy", npy(&images)), &options).unwrap().dataset;
        let expected = Array::from_shape_fn((new_h, new_w, 3), |(y, x, channel)| {
            let cells = ndarray::indices((h, w)).into_iter().map(|(dy, dx)| {
                f64::from(images[[1, (y * h + dy) / new_h, (x * w + dx) / new_w, channel]])
            });
            cells.sum::<f64>() / (h * w) as f64
        });
        prop_assert_eq!(levels(&*resized, 1), expected.mapv(|mean| mean.round() as u8).into_raw_vec_and_offset().0);
    }
}
