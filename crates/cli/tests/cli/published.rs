//! Miniatures of the publishers' files, through `data info`, `data export` and `train`.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::scratch::{Outcome, Scratch, TINY};

fn fixture(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("../data/tests/fixtures/datasets")
        .join(name)
}

fn expected() -> Value {
    serde_json::from_slice(&std::fs::read(fixture("expected.json")).unwrap()).unwrap()
}

/// The path comes last, and may hold spaces.
fn on(scratch: &Scratch, line: &str, file: &str) -> Outcome {
    scratch
        .command(line)
        .arg(fixture(file))
        .output()
        .unwrap()
        .into()
}

fn json_on(scratch: &Scratch, line: &str, file: &str) -> Value {
    serde_json::from_str(
        &on(scratch, &format!("{line} --json"), file)
            .expect(0, &[])
            .stdout,
    )
    .unwrap()
}

#[test]
fn info_gives_each_set_its_count_and_factors() {
    let scratch = Scratch::new();
    for (name, set) in expected().as_object().unwrap() {
        let mut line = "data info".to_owned();
        if name.starts_with("mpi3d") {
            line += &format!(" --set factor_sizes={}", set["factor_sizes"]);
        }
        let info = json_on(&scratch, &line, set["files"][0].as_str().unwrap());
        for key in ["count", "factor_names", "factor_sizes", "rows_with_missing"] {
            assert!(
                set[key].is_null() || info[key] == set[key],
                "{name} {key}: {info}"
            );
        }
    }
}

#[test]
fn adult_is_read_with_its_names_and_gaps() {
    let scratch = Scratch::new();
    for name in ["adult_data", "adult_test"] {
        let set = &expected()[name];
        let info = json_on(
            &scratch,
            "data export --out adult.csv",
            set["files"][0].as_str().unwrap(),
        );
        assert_eq!(info["shape"], json!([set["columns"]]));
        let ages = scratch.numbers("adult.csv", "age");
        let incomes = scratch.cells("adult.csv", "income");
        assert_eq!(ages.iter().sum::<f64>(), set["age_sum"]);
        assert_eq!(
            incomes.iter().filter(|income| *income == ">50K").count(),
            set["high_income"]
        );
    }
    assert_eq!(json_on(&scratch, "data info", "adult")["count"], 42);
    assert_eq!(
        json_on(&scratch, "data info", "adult:test:age,sex")["shape"],
        json!([2])
    );
    let summary = json_on(
        &scratch,
        "train --factors sex,income --steps 5 --out run",
        "adult:train",
    );
    assert!(summary["metrics"]["mig"].is_object());
    assert_eq!(
        json_on(&scratch, "encode run --out z.csv", "adult/adult.test")["rows"],
        12
    );
}

#[test]
fn a_variant_that_is_redrawn_still_resumes_exactly() {
    let scratch = Scratch::new();
    let file = "dsprites/dsprites_ndarray_co1sh3sc6or40x32y32_64x64.npz:color";
    let line = format!("train {TINY} --image-size 16 --set lr_decay=0 --no-report");
    json_on(&scratch, &format!("{line} --steps 6 --out whole"), file);
    json_on(&scratch, &format!("{line} --steps 3 --out half"), file);
    scratch.json("train --resume half --steps 6 --no-report");
    assert!(scratch.read("whole/model.safetensors") == scratch.read("half/model.safetensors"));
}

#[test]
fn broken_downloads_are_named() {
    let scratch = Scratch::new();
    for (file, phrase) in [
        ("lfs_pointer/3dshapes.h5", "Git LFS pointer"),
        ("quota_page/img_align_celeba.zip", "web page"),
        (
            "truncated/dsprites_ndarray_co1sh3sc6or40x32y32_64x64.npz",
            "cut off",
        ),
    ] {
        on(&scratch, "train", &format!("broken/{file}")).expect(2, &[phrase]);
    }
}
