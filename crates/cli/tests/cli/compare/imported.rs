//! Files of `unbraid score --json` beside runs.

use super::*;

/// Writes the scores of the squares' factors plus `noise` as codes, like `score --json > FILE`.
fn write_scores(scratch: &Scratch, file: &str, seed: u64, noise: f64, flags: &str) {
    let places = Array2::from_shape_fn((144, 2), |(row, k)| [row / 12, row % 12][k] as f64);
    let codes = places + crate::scratch::noise(seed, 144, 2) * noise;
    scratch.write("codes.npy", to_npy(codes.view()));
    let line = format!("score codes.npy squares.npz:factors --metrics mig --resamples 0 {flags}");
    fs::create_dir_all(scratch.path(file).parent().unwrap()).unwrap();
    scratch.write(file, scratch.json(&line).to_string());
}

#[test]
fn files_of_scores_are_grouped_by_name_and_paired_with_runs_by_seed() {
    let scratch = Scratch::new();
    crate::sweep::write_sweep(&scratch, "seeds = 5", "steps = 2");
    scratch.json("sweep s.toml");
    for seed in 0..5 {
        write_scores(&scratch, &format!("mine/seed{seed}.json"), seed, 0.1, "");
    }
    write_scores(&scratch, "more/base-seed1.json", 1, 2.0, "");
    // As PowerShell saves it.
    let wide = "\u{feff}".to_owned() + &scratch.text("mine/seed4.json");
    scratch.write(
        "mine/seed4.json",
        Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes)),
    );
    scratch.write("mine/options-seed1.json", r#"{"lr": 0.1}"#);
    scratch.write("more/base-seed2.json", "");

    let found = scratch.json("compare runs/s mine more --metrics mig");
    assert_eq!(
        of_groups(&found, "/name"),
        json!(["base", "mine", "scores: base"])
    );
    assert_eq!(of_groups(&found, "/counts/done"), json!([5, 5, 1]));
    assert_eq!(of_groups(&found, "/counts/damaged"), json!([0, 0, 1]));
    let difference = &found["groups"][1]["metrics"]["mig"]["difference"];
    assert_eq!(
        [&difference["test"], &difference["conclusion"]],
        ["paired", "higher"]
    );
    assert_eq!(found["summary"][1]["metrics"]["mig"]["standing"], "best");
    assert!(
        !found["warnings"].to_string().contains("differ in"),
        "{}",
        found["warnings"]
    );
    assert_eq!(
        found["groups"][1]["runs"][2]["values"]["mig"],
        scratch.read_json("mine/seed2.json")["metrics"]["mig"]["value"]
    );
    scratch
        .run("compare runs/s mine --rank")
        .expect(0, &["ranking leaves out 'mine'"]);
}

#[test]
fn scores_that_were_made_in_another_way_get_a_warning() {
    let scratch = Scratch::new();
    write_scores(&scratch, "mine/seed0.json", 0, 0.1, "");
    let warns = |phrases: &[&str]| {
        scratch
            .run("compare mine other.json")
            .expect(0, phrases)
            .stdout
    };
    write_scores(&scratch, "other.json", 0, 0.1, "--split ordered --exact");
    let text = warns(&[
        "ordered in 'other'",
        "--exact in 'other'",
        "no seed in the name",
    ]);
    assert!(
        text.replace('\n', " ")
            .contains("not all scored in the same way")
    );

    for (rows, phrase) in [(144, "factors' values"), (100, "100 in 'other'")] {
        let factors = Array2::from_shape_fn((rows, 2), |(row, k)| [row % 12, row % 4][k] as i64);
        scratch.write("factors.npy", to_npy(factors.view()));
        scratch.write(
            "codes.npy",
            to_npy(crate::scratch::noise(0, rows, 2).view()),
        );
        let mut scores = scratch.json("score codes.npy factors.npy --metrics mig");
        scratch.write("other.json", scores.to_string());
        warns(&[phrase]);
        scores.as_object_mut().unwrap().remove("protocol");
        scratch.write("other.json", scores.to_string());
        warns(&["an earlier version wrote 'other.json'"]);
    }
}
