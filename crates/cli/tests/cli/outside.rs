//! Variants of a sweep that are shell commands. `python/tests` has those that are functions.

use std::fs;

use serde_json::json;

use crate::scratch::{Running, Scratch, UNBRAID, wait_until};
use crate::sweep::{run_twice, states, write_sweep};

/// A command that writes the squares' factors as their codes.
const COPY: &str = "cp {factors} {codes}";

#[test]
fn a_commands_codes_are_scored_as_our_own_run_is() {
    let scratch = Scratch::new();
    let encode = format!(
        "{UNBRAID} encode runs/s/ours/seed{{seed}} {{data}} --out {{codes}}; echo >> calls"
    );
    let variants = format!("steps = 30\n[variants.ours]\n[variants.theirs]\ncommand = '{encode}'");
    write_sweep(&scratch, "seeds = [4]", &variants);
    let with_metrics = |metrics: &str| {
        scratch.write(
            "t.toml",
            scratch.text("s.toml").replace("metrics = 'mig'", metrics),
        );
        scratch.json("sweep t.toml --out runs/s --jobs 1");
        let [ours, theirs] = ["ours", "theirs"]
            .map(|name| scratch.read_json(&format!("runs/s/{name}/seed4/scores.json")));
        assert_eq!(ours["metrics"], theirs["metrics"]);
        assert_eq!(ours["protocol"], theirs["protocol"]);
        theirs
    };
    with_metrics("metrics = 'mig'");
    assert_eq!(
        with_metrics("metrics = ['dci', 'factor_vae']")["protocol"]["interventions"],
        true
    );
    assert!(with_metrics("report = true")["metrics"]["mig"]["interval"].is_array());
    scratch
        .run("sweep t.toml --out runs/s")
        .expect(0, &["0 to start"]);
    assert_eq!(
        scratch.text("calls"),
        "\n",
        "new metrics need no new training"
    );

    let found = scratch.json("compare runs/s --metrics mig --by method");
    assert_eq!(
        found["groups"][1]["metrics"]["mig"]["difference"]["value"],
        0.0
    );
    assert_eq!(found["summary"][1]["name"], "theirs");
}

#[test]
fn a_command_gets_its_settings_as_text_here_and_when_printed() {
    let scratch = Scratch::new();
    let odd = "it's $(touch run) `touch run` \"a  b\"; *";
    let command = format!(
        "printf '%s|' {{note}} \"<{{note}}>\" '<{{note}}>' {{rate}} {{steps}} {{seed}} > {{folder}}/got\r\n\
         cp {{settings}} {{weights}} {{folder}}\n{COPY}"
    );
    let variant =
        format!("[variants.a]\ncommand = {command:?}\nnote = {odd:?}\ngrid.rate = [0.5, 2.0]");
    write_sweep(
        &scratch,
        "seeds = [7]",
        &format!("steps = 9\nhold_out = 'factor_0>0'\n{variant}"),
    );
    let flags = "--set steps=3 --set rate=0.25";
    assert_eq!(
        states(&scratch.json("sweep s.toml --out local")),
        ["done"; 2]
    );
    let lines = scratch
        .run(&format!("sweep s.toml --on print --out printed {flags}"))
        .expect(0, &[])
        .stdout;
    run_twice(&scratch, &lines);

    for (run, values) in [("local/a/rate=2", "2|9|7"), ("printed/a", "0.25|3|7")] {
        let got = scratch.text(&format!("{run}/seed7/work/got"));
        assert_eq!(got, format!("{odd}|<{odd}>|<{odd}>|{values}|"));
    }
    assert!(!scratch.path("run").exists());
    let settings = scratch.read_json("printed/a/seed7/work/settings.json");
    assert_eq!(
        [
            &settings["steps"],
            &settings["latents"],
            &settings["method"]
        ],
        [&json!(3), &json!(4), &json!(null)]
    );
    let weights = unbraid_table::read_matrix(
        &scratch
            .path("printed/a/seed7/work/weights.npy")
            .to_string_lossy(),
    )
    .unwrap();
    assert!((weights.iter().take(12).sum::<f64>() - 1.0).abs() < 1e-12);
}

#[test]
fn a_failing_command_is_reported_and_can_be_corrected() {
    let scratch = Scratch::new();
    let write = |first: &str, last: &str| {
        let commands = [
            first,
            "true {codes}",
            "seq 5 > {codes}",
            "yes nan | head -144 > {codes}",
            last,
        ];
        let variant = |(k, line)| format!("[variants.v{k}]\ncommand = {line:?}\n");
        write_sweep(
            &scratch,
            "seeds = 1",
            &String::from_iter(commands.iter().enumerate().map(variant)),
        );
    };
    let text = "seq 144 | awk '{ print $1 % 12 \",\" $1 / 12 }' > {codes}";
    write("echo out of memory >&2; false; touch {codes}", text);
    let reasons = [
        "status: 1 after \"out of memory\"",
        "without writing",
        "each of the 144 images",
        "v3, seed 0 failed",
    ];
    scratch.run("sweep s.toml").expect(1, &reasons);
    assert_eq!(
        scratch.json("compare runs/s")["groups"][0]["counts"]["failed"],
        1
    );

    assert_eq!(
        scratch.text("runs/s/v2/seed0/unchecked-codes.csv"),
        "1\n2\n3\n4\n5\n"
    );

    write(COPY, text);
    scratch.run("sweep s.toml").expect(1, &["4 to start"]);
    let sweep = scratch.json("sweep s.toml --dry-run");
    assert_eq!(
        states(&sweep),
        ["done", "failed", "failed", "failed", "done"]
    );
    write(COPY, COPY);
    scratch
        .run("sweep s.toml")
        .expect(2, &["v4/seed0' holds a run whose command is"]);

    write_sweep(
        &scratch,
        "seeds = 1",
        &format!("[variants.renamed]\ncommand = '{COPY}'"),
    );
    scratch.run("sweep s.toml").expect(0, &["0 to start"]);
    write_sweep(&scratch, "seeds = 1", "steps = 1\n[variants.v0]");
    scratch
        .run("sweep s.toml")
        .expect(2, &["another program trained"]);
}

#[test]
fn a_command_ends_with_its_sweep_and_resumes_from_its_folder() {
    let scratch = Scratch::new();
    let script = "[ -e \"$1/saved\" ] && exit
                  trap 'sleep 0.2; touch \"$1/saved\"; exit' TERM
                  echo $$ > pid; while true; do sleep 0.05; done";
    scratch.write("train.sh", script);
    write_sweep(
        &scratch,
        "seeds = 1",
        &format!("[variants.a]\ncommand = 'sh train.sh {{folder}}; {COPY}'"),
    );
    let start = || {
        let _ = fs::remove_file(scratch.path("pid"));
        let running = Running(Some(scratch.command("sweep s.toml").spawn().unwrap()));
        wait_until(|| fs::metadata(scratch.path("pid")).is_ok_and(|file| file.len() > 0));
        running
    };
    let is_gone = || {
        let state = scratch
            .program("ps")
            .args(["-o", "stat=", "-p", scratch.text("pid").trim()])
            .output();
        matches!(state.unwrap().stdout.first(), None | Some(b'Z'))
    };
    let running = start();
    assert!(!is_gone());
    drop(running);
    wait_until(is_gone);

    start()
        .signal("INT")
        .expect(130, &["the same command resumes"]);
    assert!(scratch.path("runs/s/a/seed0/work/saved").exists());
    assert_eq!(states(&scratch.json("sweep s.toml --dry-run")), ["pending"]);
    assert_eq!(states(&scratch.json("sweep s.toml")), ["done"]);
}

#[test]
fn a_mistake_in_a_variant_shows_before_any_run_begins() {
    let scratch = Scratch::new();
    for (rest, status, phrase) in [
        (
            "[variants.a]\ncommand = 'train {sead} {codes}'",
            2,
            "nearest is 'seed'",
        ),
        (
            "[variants.a]\ncommand = 'train {seed}'",
            2,
            "to the file {codes}",
        ),
        ("[variants.a]\ncommand = ['train']", 2, "as text"),
        (
            "[variants.a]\ncommand = 'train {weights} {codes}'\nweights = 'imagenet'",
            2,
            "rename the setting",
        ),
        ("[variants.a]\npython = 'vae.py'", 2, "\"vae.py:train\""),
        (
            "[variants.a]\npython = 'vae.py:train'",
            2,
            "no file 'vae.py'",
        ),
        ("python = 'vae.py:train'", 2, "in a variant"),
        (
            "correlate = 'factor_0~factor_1'\n[variants.a]\ncommand = 'train {codes}'",
            2,
            "{weights}",
        ),
        (
            "[variants.a]\ncommand = 'train {codes}'",
            0,
            "has no {seed}",
        ),
        (
            "[variants.a]\ncommand = 'train {seed} {codes}'\ngrid.k = [1, 2]",
            0,
            "has no {k}",
        ),
    ] {
        write_sweep(&scratch, "seeds = 2", rest);
        scratch
            .run("sweep s.toml --dry-run")
            .expect(status, &[phrase]);
    }
}
