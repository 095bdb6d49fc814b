//! `flow-factorized`, and any method on sequences.

use std::fs;

use image::{GrayImage, Luma};
use ndarray::{Array1, Array5};
use serde_json::Value;
use unbraid::{Context, Run, TrainOptions, train};
use unbraid_table::write::npy::{to_npy, to_npz};

use crate::scratch::{Scratch, cut_at};

const SMALL: &str = "--set hidden=64 --set latents=4 --set potential_width=16 --set batch_size=16";
const FLOWS: &str = "--preset exact --set lr=4e-3";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// 120 clips of a square that moves right (label 0) or down (label 1).
fn write_clips(scratch: &Scratch, name: &str, label: fn(usize) -> i64) {
    let clips = Array5::from_shape_fn((120, 3, 12, 12, 1), |(n, t, y, x, _)| {
        let corner = [n / 2 % 4 + 2 * t * (n % 2), n / 8 % 4 + 2 * t * (1 - n % 2)];
        let inside = |at: usize, k: usize| (corner[k]..corner[k] + 4).contains(&at);
        255 * u8::from(inside(y, 0) && inside(x, 1))
    });
    let labels = Array1::from_shape_fn(120, label);
    let members = [
        ("images", to_npy(clips.view())),
        ("labels", to_npy(labels.view())),
    ];
    scratch.write(name, to_npz(&members));
}

fn true_label(clip: usize) -> i64 {
    clip as i64 % 2
}

#[track_caller]
fn assert_flows_predict(summary: &Value, most: f64) {
    let all = summary["equivariance"].as_object().unwrap();
    assert_eq!(all.len(), 2);
    for each in all.values() {
        assert!(
            number(&each["error"]) < most * number(&each["frozen"]),
            "{each}"
        );
        assert_eq!(each["best_flow"], each["flow"]);
        assert_eq!(each["held_out"], true);
        let by_step = each["by_step"].as_array().unwrap().iter().map(number);
        assert!((by_step.sum::<f64>() - number(&each["error"])).abs() < 1e-6);
    }
}

#[test]
fn flows_along_a_grid_are_learned_measured_and_drawn() {
    let scratch = Scratch::new();
    let grid = "train squares.npz --set frames=4 --set start=random";
    let summary = scratch.json(&format!("{grid} {FLOWS} {SMALL} --steps 1200 --out run"));
    assert_flows_predict(&summary, 0.6);
    let figure = |key: &str| number(&summary["flow_metrics"][key]);
    assert!(figure("likelihood_bound") < 0.0 && figure("fold_rate") < 0.05);
    assert!(figure("superposed_ratio") < 1.0 && figure("effect_gap") > 0.3);
    assert!(figure("switched_ratio") < 1.0 && figure("flow_dci_disentanglement") > 0.2);

    let stored = scratch.read_json("run/flows.json");
    assert_eq!(stored["equivariance"], summary["equivariance"]);
    let effects = &stored["effects"]["matrix"];
    assert!(
        number(&effects[0][0]) > 3.0 * number(&effects[0][1]),
        "{effects}"
    );
    let page = scratch.text("run/report.html");
    for part in [
        "data:image/gif",
        "Paths in the latent space",
        "Two flows",
        "Flow coordinates",
    ] {
        assert!(page.contains(part), "{part}");
    }
    assert!(scratch.read("run/traversals.gif").starts_with(b"GIF"));

    // Any other method moves along the mean displacements, and is compared on the same terms.
    let plain = "--method beta-vae --set sequences=auto --set network=mlp";
    let baseline = scratch.json(&format!("{grid} {plain} --steps 30 --no-report --out vae"));
    assert!(number(&baseline["flow_metrics"]["equivariance_ratio"]) > figure("equivariance_ratio"));
    assert_eq!(scratch.read_json("vae/flows.json")["learned"], false);
    scratch.json("traverse vae --flow flow_1 --out vae.png");
    let compared = scratch
        .run("compare run vae --metrics equivariance_ratio")
        .expect(0, &[]);
    assert!(compared.stdout.contains("Error against the frozen code"));
}

#[test]
fn a_users_picture_follows_flows_in_turn_or_together() {
    let scratch = Scratch::new();
    let warped = "--set sequences=images --set frames=3 --steps 3 --no-report";
    scratch.json(&format!(
        "train squares.npz {FLOWS} {SMALL} {warped} --out run"
    ));
    let picture = GrayImage::from_fn(40, 30, |x, y| Luma([255 * u8::from(x > y)]));
    picture.save(scratch.path("mine.png")).unwrap();
    // The model alone is enough.
    fs::create_dir(scratch.path("bare")).unwrap();
    fs::copy(
        scratch.path("run/model.safetensors"),
        scratch.path("bare/model.safetensors"),
    )
    .unwrap();
    let size = |flags: &str| {
        scratch.json(&format!(
            "traverse bare --image mine.png --set fit=stretch {flags} --out film.png"
        ));
        image::open(scratch.path("film.png"))
            .unwrap()
            .into_luma8()
            .dimensions()
    };
    let (one, all) = (size("--flow hue"), size(""));
    assert_eq!(all.1 - one.1, 2 * 70, "a row for each flow");
    assert!(size("--flow hue:1,hue:1").0 < size("--flow hue,scale").0);
    let files = scratch.json("traverse run --flow scale+rotation --flow hue:1");
    assert_eq!(files["files"].as_array().unwrap().len(), 2);

    let refused =
        |flags: &str, phrases| scratch.run(&format!("traverse {flags}")).expect(2, phrases);
    refused(
        "run --flow scale+rotate",
        &["no flow 'rotate'", "nearest is 'rotation'"],
    );
    refused("run --flow scale:0", &["a number of steps"]);
    refused("run --image mine.png --out mine.png", &["mine.png"]);
    scratch
        .run("traverse run --flow scale:3")
        .expect(0, &["beyond the 2 steps"]);
    scratch.train("--steps 1 --no-report --out plain");
    refused(
        "plain --flow scale",
        &["has no flows", "--method flow-factorized"],
    );
}

#[test]
fn without_labels_the_flows_are_found_and_the_labels_are_never_seen() {
    let scratch = Scratch::new();
    write_clips(&scratch, "true.npz", true_label);
    write_clips(&scratch, "wrong.npz", |clip| clip as i64 / 7 % 2);
    let train = |data: &str, flags: &str| {
        let line = format!("train {data}.npz {FLOWS} {SMALL} --no-report {flags}");
        scratch.json(&line)
    };
    let found = train("true", "--set labelled=0 --steps 600 --out a");
    assert!(number(&found["flow_metrics"]["assignment_accuracy"]) > 0.9);
    assert_flows_predict(&found, 0.75);

    let same = |flags: &str, run: &str| {
        let [a, b] = ["true", "wrong"].map(|data| {
            train(data, &format!("{flags} --steps 20 --out {run}-{data}"));
            scratch.read(&format!("{run}-{data}/model.safetensors"))
        });
        a == b
    };
    assert!(same("--set labelled=0", "none"));
    assert!(same(
        "--set labelled=0 --set objective=reference",
        "reference"
    ));
    assert!(!same("--set labelled=0.1", "some"));
}

#[test]
fn flows_without_labels_take_the_names_that_the_user_gives() {
    let scratch = Scratch::new();
    write_clips(&scratch, "clips.npz", true_label);
    let unlabelled = "clips.npz --factors none --set transformations=2";
    scratch.json(&format!(
        "train {unlabelled} {FLOWS} {SMALL} --steps 200 --no-report --out run"
    ));
    let film = |flow: &str| {
        scratch.json(&format!(
            "traverse run --flow {flow}:1,{flow}:1 --out film.png"
        ));
        image::open(scratch.path("film.png")).unwrap().into_luma8()
    };
    let named = scratch.json("name-flows run flow_1=down");
    assert_eq!(named["names"], serde_json::json!(["flow_0", "down"]));
    // The left of the picture holds the flow's name.
    let frames = |film: GrayImage| {
        image::imageops::crop_imm(&film, film.width() - 100, 0, 100, film.height()).to_image()
    };
    assert!(
        frames(film("down")) == frames(film("flow_1"))
            && frames(film("down")) != frames(film("flow_0"))
    );

    // Names can be swapped, reach the report, and outlast more training.
    scratch.json("name-flows run flow_0=right");
    scratch.json("name-flows run right=down down=right");
    let summary = scratch.json("train --resume run --steps 210");
    assert_eq!(summary["equivariance"]["down"]["flow"], 0);
    assert_eq!(summary["equivariance"]["right"]["flow"], 1);
    assert!(scratch.text("run/report.html").contains("right"));

    for (names, phrase) in [
        ("flow_0=right", "two flows"),
        ("flow_0=flow_1", "two flows"),
        ("flow_2=up", "no flow 'flow_2'"),
        ("down=a+b", "cannot name a flow"),
    ] {
        scratch
            .run(&format!("name-flows run {names}"))
            .expect(2, &[phrase]);
    }
    scratch.json(&format!(
        "train clips.npz {FLOWS} {SMALL} --steps 1 --no-report --out told"
    ));
    scratch
        .run("name-flows told flow_0=up")
        .expect(2, &["named after the labels"]);
}

#[test]
fn the_penalty_on_folding_keeps_every_step_invertible() {
    let scratch = Scratch::new();
    let fold_rate = |name: &str, flags: &str| {
        let grid =
            "train squares.npz --set frames=4 --set min_signal=5000 --set validation=0 --no-report";
        let summary = scratch.json(&format!(
            "{grid} {FLOWS} {SMALL} --steps 800 {flags} --out {name}"
        ));
        number(&summary["flow_metrics"]["fold_rate"])
    };
    assert!(fold_rate("free", "--set fold_weight=0") > 0.01);
    assert_eq!(fold_rate("kept", ""), 0.0);
}

#[test]
fn every_kind_of_supervision_resumes_byte_for_byte() {
    let scratch = Scratch::new();
    write_clips(&scratch, "clips.npz", true_label);
    write_clips(&scratch, "other.npz", |clip| 1 - true_label(clip));
    let kinds = [
        ("clips.npz", "labelled=0.3"),
        ("clips.npz", "labelled=0.3 unlabelled=drop force=none"),
        ("squares.npz", "objective=reference network=conv width=0.2"),
        (
            "squares.npz",
            "labelled=0 sequences=images start=random noise=0.1",
        ),
    ];
    for (at, (data, settings)) in kinds.into_iter().enumerate() {
        // The temperature follows the run's length, so the run is cut, not lengthened.
        let settings = format!("{settings} {} steps=30", SMALL.replace("--set", ""));
        let pairs = settings
            .split_whitespace()
            .map(|pair| pair.split_once('=').unwrap());
        let mut options = TrainOptions::new(scratch.path(data).display()).preset("exact");
        options = pairs.fold(options, |options, (key, value)| options.set(key, value));
        let context = cut_at(7);
        assert!(train(&options.out(scratch.path(&format!("cut{at}"))), &context).is_err());
        assert_eq!(
            scratch.read_json(&format!("cut{at}/status.json"))["step"],
            7
        );

        scratch.json(&format!("train --resume cut{at} --no-report"));
        scratch.json(&format!(
            "train --config cut{at}/config.toml --no-report --threads 2 --out whole{at}"
        ));
        for file in ["model.safetensors", "checkpoint.safetensors", "flows.json"] {
            let [whole, cut] =
                ["whole", "cut"].map(|run| scratch.read(&format!("{run}{at}/{file}")));
            assert!(whole == cut, "{settings}: {file}");
        }
    }
    scratch
        .run("train other.npz --resume cut0 --steps 70")
        .expect(2, &["factors"]);
}

/// With a decoder that draws one grey level and an encoder that gives the prior, all is known.
#[test]
fn the_measures_of_a_blank_model_follow_their_formulas() {
    let scratch = Scratch::new();
    write_clips(&scratch, "clips.npz", true_label);
    let blank = "--method beta-vae --set sequences=auto --set network=mlp --set latents=4";
    scratch.json(&format!(
        "train clips.npz {blank} --steps 1 --no-report --out run"
    ));
    let mut model = scratch.read("run/model.safetensors");
    let header = 8 + u64::from_le_bytes(model[..8].try_into().unwrap()) as usize;
    model[header..].fill(0);
    // Only a model of format 1 may be without a checksum.
    let record = str::from_utf8(&model[8..header]).unwrap();
    let record = (record.replace(r#"format\":2"#, r#"format\":1"#)).replace("crc32c", "unused");
    model[8..header].copy_from_slice(record.as_bytes());
    scratch.write("run/model.safetensors", model);
    let run = Run::open(scratch.path("run")).unwrap();
    let scores = run.flows(&Context::default()).unwrap();
    let (pixels, near) = (144.0, |a: f64, b: f64| (a - b).abs() < 1e-3);
    for each in &scores.equivariance {
        let errors = [each.error, each.frozen, each.re_encoded];
        assert!(errors.iter().all(|&error| near(error, 2.0 * pixels * 0.5)));
    }
    let score = -pixels * (0.25 + std::f64::consts::TAU.ln()) / 2.0;
    for (key, expected) in [
        ("likelihood_bound", -pixels * 2_f64.ln()),
        ("first_likelihood_bound", -pixels * 2_f64.ln()),
        ("reference_score", score),
        ("first_reference_score", score),
    ] {
        assert!(near(scores.value(key).unwrap(), expected), "{key}");
    }
}

#[test]
fn other_labels_are_scored_and_never_taken_for_the_flows() {
    let scratch = Scratch::new();
    write_clips(&scratch, "clips.npz", true_label);
    let write = |file: &str, column: &str, names: [&str; 2]| {
        let lines = (0..120).map(|clip| format!("{}\n", names[clip % 2]));
        scratch.write(file, format!("{column}\n{}", String::from_iter(lines)));
    };
    write("labels.csv", "transformation", ["right", "down"]);
    let few = "--set labelled=0.01 --set unlabelled=drop --steps 2 --no-report";
    scratch
        .run(&format!(
            "train clips.npz --factors labels.csv {FLOWS} {SMALL} {few} --out run"
        ))
        .expect(0, &["transformation of 2 of its 2"]);
    write("people.csv", "person", ["ann", "bo"]);
    let scores = scratch.json("score run people.csv --metrics mig --resamples 0");
    assert!(scores["factors"].to_string().contains("person"));
    write("labels.csv", "transformation", ["across", "down"]);
    scratch
        .run("traverse run --flow down")
        .expect(2, &["'across'", "learned down, right"]);
}

#[test]
fn what_cannot_work_with_sequences_is_refused_and_leaves_nothing() {
    let scratch = Scratch::new();
    scratch.write_people();
    write_clips(&scratch, "clips.npz", true_label);
    scratch.write(
        "stills.npy",
        to_npy(Array5::<u8>::zeros((5, 1, 8, 8, 1)).view()),
    );
    for (flags, phrase) in [
        ("stills.npy", "has one frame"),
        (
            "clips.npz --set transformations=0,2",
            "no transformation '2'",
        ),
        (
            "clips.npz --set transformations=0,1 --set frames=4",
            "has 3 frames",
        ),
        (
            "clips.npz --set transformations=2 --set labelled=0.5",
            "no sequence has a label",
        ),
        ("people.csv", "sequences need images"),
        (
            "squares.npz --set sequences=recorded",
            "holds single images",
        ),
        (
            "squares.npz --set sequences=video",
            "auto, images, factors or recorded",
        ),
        ("squares.npz --set frames=1", "from 2 to 65"),
        ("squares.npz --reg gmg", "takes no regulariser"),
        ("squares.npz --set width=2", "without network=conv"),
        (
            "squares.npz --set labelled=0 --set unlabelled=drop",
            "none to train on",
        ),
        (
            "squares.npz --set sequences=auto --method ada-gvae",
            "cannot be used with sequences",
        ),
    ] {
        let line = format!("train --preset exact {flags} --out run");
        scratch.run(&line).expect(2, &[phrase]);
        assert!(!scratch.path("run").exists(), "{flags}");
    }
    scratch
        .run("train squares.npz --set frames=4")
        .expect(2, &["does nothing without sequences"]);
}
