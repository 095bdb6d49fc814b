//! Damaged and absurd files are read or refused, and never cause a panic or an abort.

use std::fs;
use std::process::Command;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use unbraid_table::{Error, read_table};

use crate::common::{Scratch, assert_mentions, fixture};
use crate::{numbers, read_files, read_sources};

fn fixtures() -> Vec<(String, Vec<u8>)> {
    let entries = ["tables", "layouts", "faults"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(fixture(folder)).unwrap());
    let paths = entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file());
    let mut files: Vec<_> = paths
        .map(|path| {
            (
                path.file_name().unwrap().to_str().unwrap().to_owned(),
                fs::read(path).unwrap(),
            )
        })
        .collect();
    files.sort();
    files
}

fn mutate(bytes: &mut Vec<u8>, rng: &mut ChaCha8Rng) {
    // Headers and footers decide the most, so they get two thirds of the changes.
    let near = rng.random_range(0..bytes.len().min(1200));
    let at = [
        near,
        bytes.len() - 1 - near,
        rng.random_range(0..bytes.len()),
    ][rng.random_range(0..3)];
    let end = bytes.len().min(at + rng.random_range(1..9));
    match rng.random_range(0..12) {
        0 => bytes.truncate(at + 1),
        1 => bytes.insert(at, rng.random()),
        2 => bytes[at..end].fill(0xff),
        3 => bytes[at..end].fill(0),
        4 | 5 => bytes[at] = b"\",;\t\n #.9"[rng.random_range(0..9)],
        6..9 => bytes[at] ^= 1 << rng.random_range(0..8),
        _ => bytes[at] = rng.random(),
    }
}

/// Set `UNBRAID_MUTATIONS` for a longer run.
#[test]
#[ignore = "run by mutated_fixtures_cause_no_panic_and_print_nothing"]
fn read_mutated_fixtures() {
    // The command installs the same hook.
    let previous = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        if !unbraid_core::panics::is_catching() {
            previous(info);
        }
    }));
    let rounds = std::env::var("UNBRAID_MUTATIONS").map_or(80, |rounds| rounds.parse().unwrap());
    let (scratch, mut rng) = (Scratch::new(), ChaCha8Rng::seed_from_u64(1));
    let (mut read, mut refused) = (0, 0);
    for (name, whole) in fixtures() {
        let part = match &*name {
            "sparse.h5ad" => ":X",
            "earliest.h5" => ":run/gzip",
            "latest.h5" => ":run/lzf",
            "growing.h5" => ":packed",
            "both.h5mu" => ":mod/rna/X",
            "v5.mat" => ":sparse",
            "types.safetensors" => ":half",
            _ => "",
        };
        for _ in 0..rounds {
            let mut bytes = whole.clone();
            (0..rng.random_range(1..4)).for_each(|_| mutate(&mut bytes, &mut rng));
            let path = scratch.write(&name, bytes);
            match read_sources(&format!("{path}{part}"), &path, "").result {
                Ok(labelled) => {
                    let rows = labelled.codes.values.dim().0;
                    assert!(
                        labelled
                            .factors
                            .iter()
                            .all(|factor| factor.values.len() == rows)
                    );
                    assert!(numbers(&labelled).iter().all(|value| value.is_finite()));
                    read += 1;
                }
                Err(error) => {
                    assert_mentions(error, &path);
                    refused += 1;
                }
            }
            if let Err(error) = read_table(&path, &Default::default(), &mut Vec::new()) {
                assert_mentions(error, &path);
            }
        }
    }
    assert!(
        read > rounds && refused > rounds,
        "{read} read, {refused} refused"
    );
}

/// A process of its own shows an abort, and any message that a caught panic prints.
#[test]
fn mutated_fixtures_cause_no_panic_and_print_nothing() {
    let arguments = [
        "--ignored",
        "--nocapture",
        "--exact",
        "damage::read_mutated_fixtures",
    ];
    let output = Command::new(std::env::current_exe().unwrap())
        .args(arguments)
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert_mentions(String::from_utf8_lossy(&output.stdout), "1 passed");
}

#[test]
fn a_binary_file_that_lost_its_end_is_called_cut_off() {
    let scratch = Scratch::new();
    for name in [
        "both.h5",
        "both.h5ad",
        "both.mat",
        "both.npz",
        "both.safetensors",
        "both.xlsx",
        "latents_flat_zstd.parquet",
        "latents_f32.npy",
    ] {
        let whole = fs::read(fixture(&format!("tables/{name}"))).unwrap();
        let path = scratch.write(name, &whole[..whole.len() * 2 / 3]);
        let error = read_sources(&path, &path, "").result.unwrap_err();
        assert!(matches!(error, Error::Truncated { .. }), "{error}");
    }
}

#[test]
fn absurd_headers_are_refused_before_allocating() {
    let npy = |shape: &str| {
        let text = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape})}}\n");
        [
            &b"\x93NUMPY\x01\0"[..],
            &(text.len() as u16).to_le_bytes(),
            text.as_bytes(),
        ]
        .concat()
    };
    let tensor = |shape: &str, end: u64| {
        let text =
            format!(r#"{{"z":{{"dtype":"F32","shape":[{shape}],"data_offsets":[0,{end}]}}}}"#);
        [&(text.len() as u64).to_le_bytes()[..], text.as_bytes()].concat()
    };
    let parquet = |footer: &[u8], length: usize| {
        [b"PAR1", footer, &(length as u32).to_le_bytes(), b"PAR1"].concat()
    };
    // 100,000 groups, each the only child of the one before, around one column with no rows.
    let nested = [
        &b"\x15\x02\x19\xfc\xa1\x8d\x06"[..],
        &b"\x35\0\x18\x01a\x15\x02\0".repeat(100_000),
        b"\x15\x02\x25\0\x18\x01a\0\x16\0\x19\x0c\0",
    ]
    .concat();
    let mut mat = fs::read(fixture("tables/both.mat")).unwrap();
    mat[160..168].copy_from_slice(&[0xff, 0xff, 0xff, 0x7f, 0xff, 0xff, 0, 0]);
    for (bytes, phrase) in [
        (npy("1000000, 4096"), "cut off"),
        (npy("1000000000000, 768"), "above the limit"),
        (tensor("1000000,4096", 16_384_000_000), "cut off"),
        (tensor("4294967296,4294967296", 0), "overflow"),
        (b"\xff\xff\xff\xff\0\0\0\0{\"".to_vec(), "over 128 MiB"),
        (parquet(b"\0", 1 << 31), "longer than the file"),
        (parquet(&nested, nested.len()), "too deeply"),
        (mat, "above the limit"),
    ] {
        read_files(bytes, "y\n0\n1\n", "").refused(&[phrase]);
    }
}

#[test]
fn ids_that_span_all_integers_do_not_overflow() {
    let codes = format!("n,z\n{},0.5\n{},1.5\n3,2.5\n", i64::MAX, i64::MIN);
    read_files(codes, "y\n0\n1\n0\n", "").noted("paired by position");
}
