//! What `train` does when no method or preset is named.

use serde_json::Value;

use crate::scratch::Scratch;

const SMALL: &str = "--set hidden=32 --set latents=4 --set batch_size=16 --no-report";

#[test]
fn one_recipe_serves_images_and_tables_for_as_long_as_their_size_asks() {
    let scratch = Scratch::new();
    scratch.write_people();
    for (data, run) in [
        ("squares.npz --set width=0.1", "a"),
        ("people.csv --set batch_size=24", "b"),
    ] {
        let steps = if run == "a" { 4000 } else { 5000 };
        (scratch.run(&format!("train {SMALL} {data} --out {run}")))
            .expect(0, &[&format!("taking {steps} steps")]);
        let config = scratch.text(&format!("{run}/config.toml"));
        assert!(config.contains(&format!("\nsteps = {steps}\n")), "{config}");
        // Its file names settings for both kinds of data, and still repeats the run.
        let again = format!("train --config {run}/config.toml --steps 5 --no-report");
        assert_eq!(scratch.json(&again)["steps"], 5);
    }
    (scratch.run("train people.csv --set width=2")).expect(2, &["'width' does nothing here"]);
}

#[test]
fn a_tables_weight_does_not_depend_on_its_width() {
    let scratch = Scratch::new();
    scratch.write_people();
    let flags = "--set beta=1 --set kl_weight=0 --steps 3";
    // A standardised number has a variance of 1, and one of three teams an entropy of ln 3.
    for (columns, variation) in [("size,score", 2.0), ("size,score,team", 2.0 + 3f64.ln())] {
        let losses =
            &scratch.json(&format!("train people.csv:{columns} {SMALL} {flags}"))["losses"];
        let weight = losses["loss"].as_f64().unwrap() / losses["reconstruction"].as_f64().unwrap();
        assert!((weight * variation / 900.0 - 1.0).abs() < 0.03, "{weight}");
    }
}

#[test]
fn centred_pixels_hide_a_shift_of_brightness_from_the_encoder() {
    let scratch = Scratch::new();
    let codes = |range: &str, pixels: &str| {
        let flags = format!("--set pixel_range={range} --set pixels={pixels} --set lr=1e-12");
        let summary = scratch.json(&format!("train squares.npz {SMALL} {flags} --steps 1"));
        scratch.json(&format!(
            "encode {} --out z.npy",
            summary["run"].as_str().unwrap()
        ));
        unbraid_data::read_matrix(scratch.path("z.npy").to_str().unwrap()).unwrap()
    };
    // Both ranges show the squares at a fifth of their contrast, on another grey.
    let change = |pixels| {
        (codes("0,1275", pixels) - codes("-510,765", pixels))
            .abs()
            .sum()
    };
    assert!(change("centred") < 1e-3 * change("raw"));
}

#[test]
fn more_starts_never_begin_worse_and_leave_the_run_repeatable() {
    let scratch = Scratch::new();
    let line = |starts: u32| {
        format!("train squares.npz {SMALL} --set starts={starts} --set start_steps=20 --steps 640")
    };
    // The log's second line is the mean over the second half of a try.
    let tried = |summary: Value| scratch.log(summary["run"].as_str().unwrap())[1]["loss"].as_f64();
    let losses = [1, 2, 4, 8].map(|starts| tried(scratch.json(&line(starts))).unwrap());
    assert!(
        losses.is_sorted_by(|a, b| a >= b) && losses[3] < losses[0],
        "{losses:?}"
    );

    // A quarter of the steps affords eight.
    (scratch.run(&format!("{} --threads 1 --out one", line(100)))).expect(0, &["of 8 starts"]);
    scratch.json(&format!("{} --out all", line(8)));
    assert_eq!(scratch.log("one"), scratch.log("all"));
    let resumed = scratch
        .run("train --resume all --steps 650 --no-report")
        .expect(0, &[]);
    assert!(!resumed.stderr.contains("starts"), "{}", resumed.stderr);
    (scratch.run("train squares.npz --method did --set starts=2")).expect(2, &["set starts=1"]);
}

#[test]
fn a_sweep_needs_steps_and_prints_commands_that_keep_the_recipe() {
    let scratch = Scratch::new();
    let base = "seeds = 1\n[base]\ndata = 'squares.npz'\nhidden = 32\n";
    scratch.write("s.toml", base);
    scratch.run("sweep s.toml").expect(2, &["give `steps`"]);
    scratch.write("s.toml", format!("{base}steps = 10"));
    let printed = scratch.run("sweep s.toml --on print").expect(0, &[]).stdout;
    assert!(
        printed.contains("pixels=centred") && !printed.contains("budget"),
        "{printed}"
    );
}
