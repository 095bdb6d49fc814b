//! Work that must not be lost: damaged files, outputs that would replace others, folders that move.

use std::fs;

use unbraid::{Context, CustomRegulariser, Matrix, ResumeOptions, TrainOptions};

use crate::scratch::Scratch;

const SMALL: &str = "--method beta-vae --set hidden=16 --set latents=2 --set lr_decay=0";

/// With `project/people.csv`, and a run on it in `project/run`.
fn project(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write_people();
    fs::create_dir(scratch.path("project")).unwrap();
    fs::copy(
        scratch.path("people.csv"),
        scratch.path("project/people.csv"),
    )
    .unwrap();
    scratch.json(&format!(
        "train project/people.csv {SMALL} --steps 20 {flags} --out project/run"
    ));
    scratch
}

/// A fair fit in `project/fit`, on the run of [`project`].
fn fit_on_run(scratch: &Scratch) {
    let line = |row| format!("p{row},{},{}\n", row % 2, row / 2 % 2);
    let lines = String::from_iter((0..600).map(line));
    scratch.write("project/labels.csv", format!("person_id,a,b\n{lines}"));
    scratch.json(
        "fair fit project/run project/labels.csv --target a --sensitive b --methods fair-latent \
         --steps 5 --set tries=1 --out project/fit",
    );
}

fn zero_the_end(scratch: &Scratch, file: &str) {
    let mut bytes = scratch.read(file);
    let start = bytes.len() - 400;
    bytes[start..].fill(0);
    scratch.write(file, bytes);
}

#[track_caller]
fn assert_kept(scratch: &Scratch, line: &str, file: &str) {
    let before = scratch.read(file);
    scratch.run(line).expect(2, &["choose another name"]);
    assert!(scratch.read(file) == before, "{line}");
}

#[test]
fn a_model_is_refused_if_its_arrays_or_its_header_changed() {
    let (scratch, file) = (project("--no-report"), "project/run/model.safetensors");
    fit_on_run(&scratch);
    let mut bytes = scratch.read(file);
    zero_the_end(&scratch, file);
    let encode = || scratch.run("encode project/run --out z.csv");
    encode().expect(2, &["checksum"]);
    let label = bytes.windows(5).position(|part| part == b"green").unwrap();
    bytes[label] = b'G';
    scratch.write(file, bytes);
    encode().expect(2, &["checksum"]);

    zero_the_end(&scratch, "project/fit/model.safetensors");
    let apply = scratch.run("fair apply project/fit people.csv --out z.csv");
    apply.expect(2, &["checksum"]);
}

#[test]
fn a_damaged_checkpoint_never_replaces_the_model_even_without_a_checksum() {
    let scratch = project("--no-report");
    crate::stored::copy("recipe-1", &scratch, "old");
    for (run, phrase) in [
        ("project/run", "checksum"),
        ("old", "one of the two is damaged"),
    ] {
        let [model, checkpoint] =
            ["model", "checkpoint"].map(|name| format!("{run}/{name}.safetensors"));
        let (before, mut bytes) = (scratch.read(&model), scratch.read(&checkpoint));
        let header = 8 + u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize;
        bytes[header..].fill(0);
        scratch.write(&checkpoint, bytes);
        let resumed = scratch.run(&format!("train --resume {run} --steps 210 --no-report"));
        resumed.expect(2, &[phrase]);
        assert!(scratch.read(&model) == before);
    }
}

#[test]
fn no_output_replaces_a_file_of_a_run_or_a_fit() {
    let scratch = project("");
    fit_on_run(&scratch);
    scratch.json("encode project/run --out z.csv");
    for (line, file) in [
        ("encode project/run --out", "run/traversals.csv"),
        ("decode project/run z.csv --out", "run/traversals.csv"),
        ("traverse project/run --out", "run/traversals.png"),
        ("data export people.csv --out", "run/traversals.csv"),
        ("fair apply project/fit people.csv --out", "people.csv"),
        ("score project/run --report", "run/report.html"),
        ("compare project/run --report", "fit/report.html"),
    ] {
        let file = format!("project/{file}");
        assert_kept(&scratch, &format!("{line} {file}"), &file);
    }
}

#[test]
fn a_file_beside_the_output_is_not_replaced() {
    let scratch = project("--no-report");
    fit_on_run(&scratch);
    for (line, out, side) in [
        ("export project/run", "m.onnx", "m.decoder.onnx"),
        (
            "fair counterfactual project/fit people.csv",
            "c.csv",
            "c.decoded.csv",
        ),
    ] {
        let line = format!("{line} --out {out}");
        scratch.write(side, "precious");
        assert_kept(&scratch, &line, side);
        assert!(!scratch.path(out).exists());
        fs::remove_file(scratch.path(side)).unwrap();
        scratch.json(&line);
        scratch.json(&line);
    }
}

#[test]
fn a_run_finds_and_protects_data_that_moved_with_it() {
    let scratch = project("--no-report");
    fit_on_run(&scratch);
    scratch.json("encode project/run --out before.csv");
    fs::rename(scratch.path("project"), scratch.path("moved")).unwrap();
    scratch.json("encode moved/run --out after.csv");
    assert_eq!(scratch.text("before.csv"), scratch.text("after.csv"));
    for (command, file) in [
        ("encode moved/run", "moved/people.csv"),
        ("fair apply moved/fit", "moved/people.csv"),
        ("fair apply moved/fit", "moved/labels.csv"),
    ] {
        assert_kept(
            &scratch,
            &format!("{command} people.csv --out {file}"),
            file,
        );
    }

    fs::create_dir(scratch.path("apart")).unwrap();
    fs::rename(
        scratch.path("moved/people.csv"),
        scratch.path("apart/people.csv"),
    )
    .unwrap();
    let line = "encode moved/run people.csv --out apart/people.csv";
    assert_kept(&scratch, line, "apart/people.csv");
}

#[test]
fn a_run_with_its_data_inside_moves_and_resumes() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("a")).unwrap();
    fs::rename(scratch.path("squares.npz"), scratch.path("a/data.npz")).unwrap();
    scratch.json(&format!(
        "train a/data.npz:images {SMALL} --steps 5 --no-report --out a"
    ));
    assert!(
        scratch
            .text("a/config.toml")
            .contains("data = \"data.npz:images\"")
    );
    fs::rename(scratch.path("a"), scratch.path("b")).unwrap();
    assert_eq!(
        scratch.json("train --resume b --steps 9 --no-report")["steps"],
        9
    );
    assert_eq!(scratch.json("encode b/step-5 --out z.npy")["rows"], 144);
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_mode() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = project("--no-report");
    scratch.write("own.csv", "private");
    fs::set_permissions(scratch.path("own.csv"), fs::Permissions::from_mode(0o600)).unwrap();
    scratch.json("encode project/run --out own.csv");
    assert!(scratch.text("own.csv").starts_with("id,z0"));
    let mode = fs::metadata(scratch.path("own.csv"))
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn extending_a_run_keeps_the_model_and_the_scores_that_it_had() {
    let scratch = project("--factors team");
    let files = |folder: &str| {
        ["model.safetensors", "scores.json", "report.html"]
            .map(|name| scratch.read(&format!("{folder}/{name}")))
    };
    let before = files("project/run");
    scratch.json("train --resume project/run --steps 40");
    assert!(files("project/run/step-20") == before && files("project/run")[0] != before[0]);
    let scores = scratch.json("score project/run/step-20 --metrics mig --resamples 0");
    let kept = scratch.read_json("project/run/step-20/scores.json");
    assert_eq!(
        scores["metrics"]["mig"]["value"],
        kept["metrics"]["mig"]["value"]
    );
}

#[test]
fn a_regulariser_that_fails_loses_no_step() {
    let (scratch, context) = (Scratch::new(), Context::default());
    let failing_at = |step: u64| {
        CustomRegulariser::new(move |batch| match batch.step == step {
            true => Err("tired".into()),
            false => Ok((
                1.0,
                Matrix::new(batch.mean.as_slice().to_vec(), batch.mean.columns())?,
            )),
        })
        .unchecked()
    };
    let train = |run: &str, step| {
        let mut options = TrainOptions::new(scratch.path("squares.npz").display())
            .set("method", "factor-vae")
            .set("discriminator_hidden", 8)
            .set("hidden", 8)
            .set("steps", 30)
            .set("checkpoint_every", 20)
            .custom(failing_at(step))
            .out(scratch.path(run));
        options.report = false;
        unbraid::train(&options, &context)
    };
    train("whole", u64::MAX).unwrap();
    // Step 20 fails in the trial that precedes its checkpoint.
    for step in [13, 20] {
        let run = format!("cut-{step}");
        assert!(train(&run, step).unwrap_err().to_string().contains("tired"));
        let status = scratch.read_json(&format!("{run}/status.json"));
        assert!(status["state"] == "interrupted" && status["step"] == step);
        let mut options = ResumeOptions::default();
        (options.custom, options.report) = (Some(failing_at(u64::MAX)), false);
        unbraid::resume(scratch.path(&run), &options, &context).unwrap();
        let checkpoint = |run: &str| scratch.read(&format!("{run}/checkpoint.safetensors"));
        assert!(checkpoint(&run) == checkpoint("whole"));
    }
}
