//! What `train` does when no method or preset is named.

use ndarray::Array3;
use unbraid::{TrainOptions, train};
use unbraid_table::read_matrix;
use unbraid_table::write::npy::to_npy;

use crate::scratch::{Scratch, cut_at, noise};

const SMALL: &str = "--set hidden=32 --set latents=4 --set batch_size=16 --no-report";

#[test]
fn the_recipe_trains_images_and_tables_for_as_long_as_their_size_asks() {
    let scratch = Scratch::new();
    scratch.write_people();
    for (data, run) in [
        ("squares.npz --set width=0.1", "a"),
        (
            "people.csv --set batch_size=24 --preset default --method beta-tcvae",
            "b",
        ),
    ] {
        let steps = if run == "a" { 4000 } else { 5000 };
        (scratch.run(&format!("train {SMALL} {data} --out {run}")))
            .expect(0, &[&format!("taking {steps} steps")]);
        let config = scratch.text(&format!("{run}/config.toml"));
        assert!(config.contains(&format!("\nsteps = {steps}\n")), "{config}");
        assert!(!config.contains("budget"), "{config}");
        scratch.json(&format!("train {SMALL} {data} --out {run} --or-resume"));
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
    let codes = |ground: u8, pixels: &str| {
        let level = |(n, y, x): (usize, usize, usize)| ground + (n * (x + 2 * y) % 90) as u8;
        scratch.write(
            "x.npy",
            to_npy(Array3::from_shape_fn((40, 16, 16), level).view()),
        );
        let flags = format!("--set pixels={pixels} --set lr=1e-12 --steps 1");
        let run = format!("{pixels}{ground}");
        scratch.json(&format!("train x.npy {SMALL} {flags} --out {run}"));
        scratch.json(&format!("encode {run} --out z.npy"));
        read_matrix(scratch.path("z.npy").to_str().unwrap()).unwrap()
    };
    let change = |pixels| (codes(10, pixels) - codes(150, pixels)).abs().sum();
    assert!(change("centred") < 1e-3 * change("raw"));
}

#[test]
fn more_starts_never_begin_worse_and_leave_the_run_repeatable() {
    let scratch = Scratch::new();
    let line = |starts: u32| {
        format!("train squares.npz {SMALL} --set starts={starts} --set start_steps=20 --steps 640")
    };
    let gain = |seed: u32| {
        let losses = [1, 3, 8].map(|starts| {
            let summary = scratch.json(&format!("{} --seed {seed}", line(starts)));
            // The log's second line is the mean over the second half of a try.
            let log = scratch.log(summary["run"].as_str().unwrap());
            log[1]["loss"].as_f64().unwrap()
        });
        assert!(losses.is_sorted_by(|a, b| a >= b), "{losses:?}");
        losses[0] - losses[2]
    };
    // One time in eight, the run's own weights are the best.
    assert!((0..3).map(gain).sum::<f64>() > 0.0);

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

#[test]
fn a_run_is_not_stretched_back_into_its_first_phase() {
    let scratch = Scratch::new();
    scratch.json(&format!("train squares.npz {SMALL} --steps 20 --out run"));
    let model = scratch.read("run/model.safetensors");
    (scratch.run("train --resume run --steps 1000")).expect(2, &["back to 100", "train anew"]);
    let config = scratch.text("run/config.toml");
    scratch.write(
        "run/config.toml",
        config.replace("\nsteps = 20\n", "\nsteps = 1000\n"),
    );
    let refusal = scratch
        .run("train --resume run")
        .expect(2, &["back to 100"])
        .stderr;
    assert!(scratch.read("run/model.safetensors") == model);
    let (_, limit) = refusal.split_once("no further than ").unwrap();
    let limit: u64 = limit.split(' ').next().unwrap().parse().unwrap();
    assert!(limit > 100, "{refusal}");
    let resume = |steps| scratch.run(&format!("train --resume run --steps {steps} --no-report"));
    resume(limit + 1).expect(2, &["train anew"]);
    resume(limit).expect(0, &[]);
}

#[test]
fn parts_of_the_recipe_can_be_replaced() {
    let scratch = Scratch::new();
    let train = |flags| scratch.run(&format!("train squares.npz {SMALL} --steps 2 {flags}"));
    train("--set beta=4").expect(0, &["replaces the default recipe's", "--method beta-tcvae"]);
    train("--set starts=8").expect(0, &["no other starts are tried in a run of under 4000"]);
    assert!(!train("").expect(0, &[]).stderr.contains("starts"));
    train("--preset default --method did").expect(0, &["training did"]);
}

#[test]
fn a_resume_with_another_clip_says_that_the_run_cannot_be_repeated() {
    let scratch = Scratch::new();
    scratch.json(&format!("train squares.npz {SMALL} --steps 20 --out run"));
    let config = scratch.text("run/config.toml");
    scratch.write(
        "run/config.toml",
        config.replace("clip_ratio = 2.0", "clip_ratio = 3.0"),
    );
    (scratch.run("train --resume run --steps 30 --no-report"))
        .expect(0, &["clip_ratio changes from 2.0 to 3.0 at step 20"]);
}

#[test]
fn only_images_get_edges_rotations_and_revivals_however_they_are_stored() {
    let scratch = Scratch::new();
    scratch.write_people();
    scratch.write("rows.npy", to_npy(noise(0, 40, 6).view()));
    scratch.json("data export squares.npz --out pictures");
    for (data, is_image) in [
        ("people.csv", false),
        ("rows.npy", false),
        ("squares.npz:factors", false),
        ("squares.npz", true),
        ("pictures", true),
        ("soft-discs --image-size 8", true),
    ] {
        let summary = scratch.json(&format!("train {data} {SMALL} --steps 2"));
        let run = summary["run"].as_str().unwrap();
        let method = if is_image {
            "beta-tcvae"
        } else {
            "nonlinear-ica"
        };
        assert!(run.contains(&format!("-{method}-seed0")), "{run}");
        assert_eq!(summary["losses"]["edges"].is_number(), is_image, "{data}");
        let config = scratch.text(&format!("{run}/config.toml"));
        for line in ["rotate_at = \"2%", "revive_at = \"15%", "..6@57%..8"] {
            assert_eq!(config.contains(line), is_image, "{data}: {config}");
        }
    }
    (scratch.run("train people.csv --set edges=1")).expect(2, &["'edges' does nothing here"]);
    (scratch.run("train squares.npz --set rotate_at=0.2")).expect(2, &["such as 500,20%"]);
    scratch.json(&format!(
        "train squares.npz {SMALL} --steps 2 --set latents=1"
    ));
}

#[test]
fn a_run_resumes_exactly_across_a_rotation_and_a_revival() {
    let scratch = Scratch::new();
    // Every latent has collapsed by step 150.
    let settings = "method=beta-vae beta=2000@150..1@151 hidden=32 latents=6 steps=300 \
                    rotate_at=220,240,260,280 revive_at=150";
    let pairs = settings
        .split(' ')
        .map(|pair| pair.split_once('=').unwrap());
    let options = TrainOptions::new(scratch.path("squares.npz").display()).preset("default");
    let options = pairs.fold(options, |options, (key, value)| options.set(key, value));
    for step in [149, 150, 219] {
        let options = options.clone().out(scratch.path(&format!("cut{step}")));
        assert!(train(&options, &cut_at(step)).is_err());
        scratch.json(&format!("train --resume cut{step} --no-report --threads 2"));
    }
    let again = |flags: &str, run: &str| {
        scratch.json(&format!(
            "train --config cut149/config.toml --no-report {flags} --out {run}"
        ));
        scratch.log(run)
    };
    let whole = again("--threads 3", "whole");
    for cut in ["cut149", "cut150", "cut219"] {
        let [cut, whole] =
            [cut, "whole"].map(|run| scratch.read(&format!("{run}/checkpoint.safetensors")));
        assert!(cut == whole);
    }
    // Each of the two changes the run, from its own step on.
    for (flags, run, step) in [
        ("--set revive_at=never", "unrevived", 150),
        ("--set rotate_at=never", "unturned", 220),
    ] {
        let log = again(flags, run);
        assert_eq!(log[..step / 10], whole[..step / 10], "{flags}");
        assert!(log != whole, "{flags}");
    }
}

#[test]
fn a_sweep_prints_the_recipe_only_for_data_whose_kind_it_can_tell() {
    let scratch = Scratch::new();
    let print = |data: &str| {
        scratch.write(
            "s.toml",
            format!("seeds = 1\n[base]\ndata = '{data}'\nsteps = 9"),
        );
        scratch.run("sweep s.toml --on print --dry-run")
    };
    print("elsewhere.npz").expect(2, &["differs for images and tables", "elsewhere.npz"]);
    // Neither has been downloaded.
    assert!(print("mnist").expect(0, &[]).stdout.contains("edges=0.5"));
    assert!(!print("adult").expect(0, &[]).stdout.contains("edges"));
}

#[test]
fn the_recipes_hfs_stays_with_its_own_method() {
    let scratch = Scratch::new();
    scratch.json(&format!(
        "train squares.npz {SMALL} --steps 2 --reg dst --out run"
    ));
    for (flags, has_hfs) in [("", true), ("--method beta-vae", false)] {
        let summary = scratch.json(&format!(
            "train --config run/config.toml --no-report {flags}"
        ));
        assert_eq!(summary["losses"]["hfs"].is_number(), has_hfs, "{flags}");
        assert!(summary["losses"]["dst"].is_number(), "{flags}");
    }
    (scratch.run("train squares.npz --method beta-vae --set equalise=1"))
        .expect(2, &["'equalise' does nothing here without min_signal"]);
}
