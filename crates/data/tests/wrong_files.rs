//! Missing, mistaken and damaged files give an error that says which, and never a panic.

mod common;

use common::*;
use ndarray::array;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use unbraid_data::OpenOptions;
use unbraid_table::read_matrix;
use unbraid_table::write::npy::to_npz;

fn small_array() -> Vec<u8> {
    npy(&pattern([4, 8, 8, 1]).mapv(|level| f32::from(level) / 255.0))
}

fn small_archive() -> Vec<u8> {
    to_npz(&[
        ("images", small_array()),
        ("labels", npy(&array![0, 1, 0, 1])),
    ])
}

/// A header that claims `shape`, followed by one 8×8 image.
fn claiming(descr: &str, order: &str, shape: &str) -> Vec<u8> {
    let text = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape})}}\n");
    let length = (text.len() as u32).to_le_bytes();
    [&b"\x93NUMPY\x02\0"[..], &length, text.as_bytes(), &[0; 64]].concat()
}

#[test]
fn a_wrong_file_is_named_for_what_it_is() {
    let scratch = Scratch::new();
    for (bytes, phrase) in [
        (&b""[..], "an empty file"),
        (b"\xef\xbb\xbf\n <HTML>", "a web page"),
        (b"\x80\x04\x95", "a Python pickle"),
        (b"\x89HDF\r\n\x1a\n\0", "download or save it again"),
        (b"\x1f\x8b\x08", "cut off"),
        (b"BZh91AY&SY\0", "unpack it"),
        (b"\x89PNG\r\n\x1a\n\0", "damaged or cut off"),
        (b"GIF89a\0\0", "not PNG, JPEG"),
        (b"\0\x01\x02", "unknown type"),
        (&to_npz(&[]), "it has no files"),
        (&small_array().repeat(2), "several arrays"),
    ] {
        assert_mentions(refusal(&scratch.write("data.npz", bytes)), phrase);
    }
}

#[test]
fn a_mistyped_source_gets_a_suggestion() {
    assert_mentions(refusal("dsprite-lookalike"), "mean 'dsprites-lookalike'");
    assert_mentions(refusal("Shapes3D_look-alike"), "mean 'shapes3d-lookalike'");
    assert_mentions(refusal("dSprite:color"), "mean 'dsprites:color'");
    assert_mentions(refusal(&fixture("arays.npz:rgb_u1")), "arrays.npz:rgb_u1'?");
    for source in ["", ":", "nothing/like/it.npz", "a\0b"] {
        assert_mentions(refusal(source), "check the path");
    }
}

#[test]
fn a_file_cut_anywhere_is_called_cut_off() {
    let scratch = Scratch::new();
    for whole in [small_array(), small_archive()] {
        for len in 6..whole.len() {
            let error = refusal(&scratch.write("x", &whole[..len]));
            assert!(
                error.to_string().contains("is cut off"),
                "at {len}: {error}"
            );
        }
    }
}

#[test]
fn absurd_headers_are_refused_before_allocating() {
    let scratch = Scratch::new();
    for (bytes, phrase) in [
        (claiming("|u1", "False", "8000000, 64, 64"), "cut off"),
        (
            claiming("|u1", "False", "4000000000, 64, 64"),
            "above the limit",
        ),
        (
            claiming("|u1", "False", "4294967296, 4294967296, 64"),
            "above the limit",
        ),
        (claiming("|u1", "False", "-1, 8, 8"), "damaged"),
        (b"\x93NUMPY\x02\0\xff\xff\xff\xff".to_vec(), "over 1 MiB"),
    ] {
        assert_mentions(refusal(&scratch.write("x", bytes)), phrase);
    }
}

fn mutated(mut bytes: Vec<u8>, edits: &[(Index, u8)]) -> Vec<u8> {
    for (index, byte) in edits {
        *index.get_mut(&mut bytes) = *byte;
    }
    bytes
}

fn edits() -> impl Strategy<Value = Vec<(Index, u8)>> {
    let byte = prop_oneof![any::<u8>(), Just(0), Just(0xff), b'0'..=b'9'];
    prop::collection::vec((any::<Index>(), byte), 1..4)
}

/// Either every image and factor can be served, or the error names the file.
fn assert_served_or_refused(bytes: &[u8]) {
    let scratch = Scratch::new();
    let path = scratch.write("x", bytes);
    let options = OpenOptions {
        size: Some((8, 8)),
        factors: Some(path.clone()),
        ..OpenOptions::default()
    };
    for options in [OpenOptions::default(), sized(9, 12), options] {
        match open(&path, &options) {
            Ok(opened) => assert!(!all_levels(&*opened.dataset).is_empty()),
            Err(error) => assert_mentions(error, &path),
        }
    }
    match read_matrix(&path) {
        Ok(matrix) => assert!(!matrix.is_empty()),
        Err(error) => assert_mentions(error, &path),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_archive_never_gives_other_pixels(edits in edits()) {
        let scratch = Scratch::new();
        let path = scratch.write("x", mutated(small_archive(), &edits));
        match open(&path, &OpenOptions::default()) {
            Ok(opened) => {
                let expected = pattern([4, 8, 8, 1]);
                prop_assert_eq!(all_levels(&*opened.dataset), expected.as_slice().unwrap());
            }
            Err(error) => assert_mentions(error, &path),
        }
    }

    #[test]
    fn a_damaged_array_is_served_or_refused(edits in edits(), in_header: bool) {
        let bytes = small_array();
        let (damaged, rest) = bytes.split_at(if in_header { 80 } else { bytes.len() });
        assert_served_or_refused(&[&mutated(damaged.to_vec(), &edits), rest].concat());
    }

    #[test]
    fn any_header_is_served_or_refused(
        descr in "[<>|][uifbUSOc][012489]",
        order in "True|False",
        shape in "((0|1|1|2|4|8|8|8|64|18446744073709551615),){0,5}",
    ) {
        assert_served_or_refused(&claiming(&descr, &order, &shape));
    }
}
