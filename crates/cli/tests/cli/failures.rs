use std::fs;

use crate::scratch::{Scratch, TINY};

#[test]
fn divergence_names_the_term_and_keeps_the_last_good_checkpoint() {
    let scratch = Scratch::new();
    scratch.train("--steps 20 --no-report --out run");
    let good = scratch.read("run/model.safetensors");
    scratch.write(
        "run/config.toml",
        scratch
            .text("run/config.toml")
            .replace("lr = 0.001", "lr = 1e30"),
    );

    let phrases = [
        "diverged at step 22",
        "'reconstruction' is NaN",
        "checkpoint of step 20",
    ];
    scratch
        .run("train --resume run --steps 100")
        .expect(1, &phrases);
    let status = scratch.read_json("run/status.json");
    assert_eq!(
        (&status["state"], &status["step"]),
        (&"diverged".into(), &20.into())
    );
    assert!(scratch.read("run/model.safetensors") == good);
    scratch.json("encode run --out codes.npy");
}

#[test]
fn weights_that_a_step_ruined_are_never_saved() {
    let scratch = Scratch::new();
    let line = format!("train squares.npz {TINY} --set lr=1e30 --set checkpoint_every=1 --out run");
    scratch
        .run(&line)
        .expect(1, &["diverged", "checkpoint of step 0"]);
    for line in ["encode run --out codes.npy", "traverse run"] {
        scratch.run(line).expect(
            0,
            &["warning: training diverged: this is the model of step 0"],
        );
    }
}

#[test]
fn another_runs_folder_is_never_touched() {
    let scratch = Scratch::new();
    scratch.train("--steps 2 --no-report --out run");
    let contents = || {
        scratch
            .list("run")
            .into_iter()
            .map(|name| scratch.read(&format!("run/{name}")))
    };
    let before: Vec<_> = contents().collect();
    scratch
        .run("train squares.npz --seed 1 --out run")
        .expect(2, &["already holds", "--resume run"]);
    scratch.run("demo --out run").expect(2, &["already holds"]);
    scratch.run("train run").expect(2, &["a run with --resume"]);
    assert!(contents().eq(before));
    scratch
        .run("train squares.npz --out squares.npz")
        .expect(2, &["is a file"]);
}

#[test]
fn a_second_trainer_is_refused_while_readers_are_not() {
    let scratch = Scratch::new();
    let _first = scratch.start_endless("run");
    for line in ["train --resume run", "train squares.npz --out run"] {
        scratch.run(line).expect(2, &["in use by another"]);
    }
    scratch
        .run("report run")
        .expect(0, &["training is not finished"]);
}

#[test]
fn a_wrong_data_file_is_named_and_leaves_no_run() {
    let scratch = Scratch::new();
    let whole = scratch.read("squares.npz");
    scratch.write("cut.npz", &whole[..whole.len() / 2]);
    scratch.write(
        "page.npz",
        "<!DOCTYPE html><html><body>Not found</body></html>",
    );
    scratch.write("empty.npy", "");
    let cases = [
        ("cut.npz", "cut"),
        ("page.npz", "web page"),
        ("empty.npy", "empty"),
        ("square.npz", "squares.npz"),
    ];
    for (file, phrase) in cases {
        let message = scratch
            .run(&format!("train {file} --out deep/run"))
            .expect(2, &[file])
            .stderr;
        assert!(message.replace(file, "").contains(phrase), "{message}");
        assert!(!scratch.path("deep").exists());
    }
}

#[test]
fn a_damaged_run_is_refused_and_left_as_it_is() {
    let scratch = Scratch::new();
    scratch.train("--steps 5 --no-report --out run");
    scratch.train("--steps 5 --no-report --seed 1 --out other");
    let cut = |file: &str| {
        let bytes = scratch.read(&format!("run/{file}"));
        bytes[..bytes.len() * 2 / 3].to_vec()
    };
    let config = scratch.text("run/config.toml");
    let (resume, encode) = ("train --resume run --steps 9", "encode run --out codes.npy");
    let cases = [
        (
            "checkpoint.safetensors",
            cut("checkpoint.safetensors"),
            resume,
            "cut off",
        ),
        (
            "checkpoint.safetensors",
            scratch.read("other/checkpoint.safetensors"),
            resume,
            "another run",
        ),
        (
            "checkpoint.safetensors",
            scratch.read("run/model.safetensors"),
            resume,
            "another kind of file",
        ),
        (
            "model.safetensors",
            cut("model.safetensors"),
            encode,
            "cut off",
        ),
        (
            "model.safetensors",
            scratch.read("squares.npz"),
            encode,
            "not a safetensors file",
        ),
        (
            "config.toml",
            config.split("hidden").next().unwrap().into(),
            resume,
            "cut off",
        ),
        (
            "config.toml",
            config.replace("beta = 6.0", "beta = 5.0").into(),
            resume,
            "trained with beta = 6.0",
        ),
        (
            "config.toml",
            config.replace("format = 2", "format = 3").into(),
            resume,
            "upgrade unbraid",
        ),
    ];
    for (file, bytes, line, phrase) in cases {
        let (path, good) = (format!("run/{file}"), scratch.read(&format!("run/{file}")));
        scratch.write(&path, &bytes);
        scratch.run(line).expect(2, &[phrase]);
        assert!(scratch.read(&path) == bytes, "{file}");
        scratch.write(&path, good);
    }
    assert_eq!(scratch.json(resume)["steps"], 9);

    fs::create_dir(scratch.path("empty")).unwrap();
    for line in [
        "train --resume empty",
        "report absent",
        "traverse squares.npz",
    ] {
        scratch.run(line).expect(2, &["is not a run folder"]);
    }
    assert!(scratch.list("empty").is_empty());
}

#[test]
fn a_resume_never_takes_a_model_back() {
    let scratch = Scratch::new();
    scratch.train("--steps 10 --no-report --out run");
    let old = scratch.read("run/checkpoint.safetensors");
    scratch.json("train --resume run --steps 20 --no-report");
    let (model, log) = (scratch.read("run/model.safetensors"), scratch.log("run"));

    scratch.write("run/checkpoint.safetensors", old);
    scratch
        .run("train --resume run")
        .expect(2, &["older than the model of step 20"]);
    fs::remove_file(scratch.path("run/checkpoint.safetensors")).unwrap();
    scratch
        .run("train --resume run")
        .expect(2, &["missing", "--config run/config.toml"]);
    assert!(scratch.read("run/model.safetensors") == model && scratch.log("run") == log);
}

/// A limit on file size fails a write part-way, as a full disk does.
#[cfg(unix)]
#[test]
fn a_full_disk_loses_nothing() {
    let scratch = Scratch::new();
    scratch.train("--set lr_decay=0 --steps 20 --no-report --out run");
    let (files, checkpoint) = (
        scratch.list("run").len(),
        scratch.read("run/checkpoint.safetensors"),
    );
    // In blocks of 512 or 1,024 bytes, by the shell: room for the model, but not for a checkpoint.
    let blocks = checkpoint.len() * 9 / 10 / 1024;
    let script = format!("ulimit -f {blocks}; exec \"$0\" train --resume run --steps 40");
    let output = scratch
        .program("sh")
        .args(["-c", &script, crate::scratch::UNBRAID])
        .output();
    crate::scratch::Outcome::from(output.unwrap())
        .expect(1, &["checkpoint.safetensors", "free some space"]);
    assert!(scratch.read("run/checkpoint.safetensors") == checkpoint);
    assert!(scratch.path("run/step-20/model.safetensors").exists());
    assert_eq!(scratch.list("run").len(), files + 1);

    scratch.json("train --resume run --no-report");
    scratch.train("--set lr_decay=0 --steps 40 --no-report --out whole");
    assert!(scratch.read("run/model.safetensors") == scratch.read("whole/model.safetensors"));
}
