//! Run folders and fair fits as released versions wrote them (`tests/stored`). Never regenerate one.
//!
//! Beside its own files, a run holds the codes that it gave for the squares or for its own images,
//! and the line that ten more steps added to its log.

use std::fs;
use std::path::Path;

use ndarray::{Array4, s};
use unbraid_table::read_matrix;
use unbraid_table::write::npy::to_npy;

use crate::scratch::Scratch;

#[test]
fn a_format_1_run_gets_a_report() {
    let scratch = Scratch::new();
    copy("table-1", &scratch, "run");
    scratch.json("report run");
}

#[test]
fn format_1_flows_gans_and_the_recipe_encode_and_resume() {
    for stored in ["flows-1", "did-1", "infogan-1", "recipe-1"] {
        let scratch = Scratch::new();
        copy(stored, &scratch, "run");
        assert_encodes(&scratch, "squares.npz");
        assert_resumes(&scratch, 50);
    }
}

/// Today's defaults would stretch these values, and keep their fourth band.
#[test]
fn a_format_1_run_reads_its_pictures_as_it_did() {
    let scratch = Scratch::new();
    copy("pictures-1", &scratch, "run");
    let value = |(n, y, x, c)| (40_000 + 150 * ((n + c + 1) * (y + 2 * x) % 50)) as u32;
    let images = Array4::from_shape_fn((32, 8, 8, 4), value);
    scratch.write("bands.npy", to_npy(images.view()));
    assert_encodes(&scratch, "bands.npy");
    assert_encodes(&scratch, "");
    assert_resumes(&scratch, 50);
}

/// The table has a code for "missing", a rare label, names, and ids that are out of order.
#[test]
fn a_run_of_each_format_reads_its_table_as_it_did() {
    for stored in ["table-1", "table-2"] {
        let scratch = Scratch::new();
        copy(stored, &scratch, "run");
        assert_encodes(&scratch, "");
        assert_encodes(&scratch, "run/table.csv");
        assert_resumes(&scratch, 50);
    }
}

#[test]
fn a_format_2_run_on_images_encodes_and_resumes() {
    for stored in ["recipe-2", "edges-2"] {
        let scratch = Scratch::new();
        copy(stored, &scratch, "run");
        assert_encodes(&scratch, "squares.npz");
        assert_resumes(&scratch, 50);
    }
}

/// It names a setting of tables, which must stay harmless when the recipe changes.
#[test]
fn the_settings_of_a_format_1_recipe_train_again() {
    let scratch = Scratch::new();
    copy("recipe-1", &scratch, "run");
    scratch.json("train --config run/config.toml --no-report --out again");
    let last = |run| scratch.log(run).pop().unwrap()["loss"].as_f64().unwrap();
    assert!((last("again") / last("run") - 1.0).abs() < 1e-2);
}

#[test]
fn the_command_that_began_a_format_1_run_still_finishes_it() {
    let scratch = Scratch::new();
    copy("recipe-1", &scratch, "run");
    let config = scratch.text("run/config.toml");
    let is_setting = |line: &&str| !line.starts_with("fingerprint") && !line.starts_with("format");
    let settings = Vec::from_iter(config.lines().filter(is_setting)).join("\n");
    scratch.write("settings.toml", settings);
    let line = "train --config settings.toml --no-report";
    scratch.json(&format!("{line} --out run --or-resume"));
    assert_eq!(scratch.text("run/config.toml"), config);

    scratch.json(&format!("{line} --out new"));
    scratch.json("train --resume run --steps 50 --no-report");
    for (run, separation) in [("new", "strict"), ("run", "loose")] {
        let config = scratch.text(&format!("{run}/config.toml"));
        assert!(config.contains("format = 2"));
        assert!(config.contains(&format!("separation = \"{separation}\"")));
    }
}

#[test]
fn a_run_or_a_sweep_that_began_under_the_former_recipe_keeps_it() {
    let scratch = Scratch::new();
    copy("recipe-2", &scratch, "run");
    let config = scratch.text("run/config.toml");
    let flags = "--image-size 8 --steps 40 --set start_steps=4 --set latents=2 --set width=0.125 \
                 --set hidden=8 --set clip_ratio=0 --no-report";
    scratch.json(&format!("train soft-discs {flags} --out run --or-resume"));
    assert_eq!(scratch.text("run/config.toml"), config);

    let base = "data = 'soft-discs'\nimage_size = 8\nsteps = 40\nstart_steps = 4\nlatents = 2\n\
                width = 0.125\nhidden = 8\nclip_ratio = 0";
    scratch.write(
        "s.toml",
        format!("seeds = 2\nmetrics = ['mig']\n[base]\n{base}\n[variants.base]\n[variants.added]\nleak = 0.1"),
    );
    fs::create_dir_all(scratch.path("s/base")).unwrap();
    copy("recipe-2", &scratch, "s/base/seed0");
    for (out, edges) in [("s", "edges = 0.0"), ("new", "edges = 0.5")] {
        scratch.json(&format!("sweep s.toml --out {out}"));
        for run in ["base/seed1", "added/seed0"] {
            assert!(
                scratch
                    .text(&format!("{out}/{run}/config.toml"))
                    .contains(edges)
            );
        }
    }
}

#[test]
fn a_seed_added_to_a_format_1_sweep_is_like_the_others() {
    let scratch = Scratch::new();
    let sweep = |seeds: &str| {
        let base = "data = 'squares.npz'\nmethod = 'beta-vae'\nhidden = 8\nsteps = 2";
        scratch.write(
            "s.toml",
            format!("seeds = {seeds}\nmetrics = ['mig']\n[base]\n{base}"),
        );
        scratch.json("sweep s.toml --out s");
    };
    sweep("[0]");
    let config = scratch.text("s/base/seed0/config.toml");
    let older =
        (config.replace("format = 2", "format = 1")).replace("separation = \"strict\"\n", "");
    scratch.write("s/base/seed0/config.toml", older);
    sweep("[0, 1]");
    assert!(
        scratch
            .text("s/base/seed1/config.toml")
            .contains("separation = \"loose\"")
    );
}

#[track_caller]
fn assert_encodes(scratch: &Scratch, squares: &str) {
    scratch.json(&format!("encode run {squares} --out codes.npy"));
    let matrix = |source: &str| read_matrix(scratch.path(source).to_str().unwrap()).unwrap();
    let (codes, expected) = (matrix("codes.npy"), matrix("run/squares-codes.npy"));
    assert!(expected.std(0.0) > 0.05);
    assert!((codes - expected).iter().all(|error| error.abs() < 1e-4));
}

/// Ten more steps give this only if the weights, the moments and the random streams carry over.
#[track_caller]
fn assert_resumes(scratch: &Scratch, steps: u64) {
    let log = scratch.log("run");
    scratch.json(&format!("train --resume run --steps {steps} --no-report"));
    let longer = scratch.log("run");
    assert_eq!(longer[..log.len()], log);
    let expected = scratch.read_json("run/next-line.json")["loss"]
        .as_f64()
        .unwrap();
    // A loss in the thousands is itself rounded by nearly 1e-3.
    let tolerance = (1e-5 * expected).max(1e-3);
    assert!((longer[log.len()]["loss"].as_f64().unwrap() - expected).abs() < tolerance);
}

/// Beside the fit lie its rows, and what each method and a flip made of the first eight.
#[test]
fn a_fair_fit_of_each_format_applies_and_moves_rows() {
    for stored in ["fair-1", "fair-2"] {
        assert_applies(stored);
    }
}

#[test]
fn a_fair_fit_on_a_raw_table_decides_and_explains_as_it_did() {
    let scratch = Scratch::new();
    copy("fair-table-2", &scratch, "fit");
    scratch.json("fair apply fit fit/rows.csv --out new.csv");
    let files = ["new.csv", "fit/decisions.csv"];
    let [found, expected] = files.map(|file| scratch.cells(file, "predicted"));
    assert_eq!(found, expected);
    let [found, expected] = files.map(|file| scratch.numbers(file, "p(yes)"));
    assert!(
        found
            .iter()
            .zip(expected)
            .all(|(a, b)| (a - b).abs() < 1e-4)
    );
    scratch.json("fair counterfactual fit fit/rows.csv --rows 10 --out new.csv");
    assert_eq!(scratch.text("new.csv"), scratch.text("fit/changed.csv"));
}

fn assert_applies(stored: &str) {
    let scratch = Scratch::new();
    copy(stored, &scratch, "fit");
    let same = |file: &str, columns: &str| {
        let [found, expected] = ["new.csv", file].map(|file| {
            read_matrix(&format!("{}:{columns}", scratch.path(file).display())).unwrap()
        });
        let errors = &found.slice(s![..expected.nrows(), ..]) - &expected;
        assert!(errors.iter().all(|error| error.abs() < 1e-4), "{file}");
    };
    for method in ["fair-latent", "reweighting", "leace", "fscl"] {
        scratch.json(&format!(
            "fair apply fit fit/rows.csv:z* --method {method} --out new.csv"
        ));
        same(&format!("fit/{method}.csv"), "p(yes),z*");
        let decisions = scratch.cells(&format!("fit/{method}.csv"), "predicted");
        assert!(
            scratch
                .cells("new.csv", "predicted")
                .starts_with(&decisions)
        );
    }
    scratch.json("fair counterfactual fit fit/rows.csv:z* --along sex --flip --out new.csv");
    same("fit/moved.csv", "z*");
    let again = scratch.json("fair fit --config fit/config.toml --methods reweighting --out again");
    assert_eq!(again["rows"]["train"], 120);
}

pub fn copy(stored: &str, scratch: &Scratch, folder: &str) {
    let all = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored");
    fs::create_dir(scratch.path(folder)).unwrap();
    for entry in fs::read_dir(all.join(stored)).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), scratch.path(folder).join(entry.file_name())).unwrap();
    }
}
