//! `unbraid sweep` on this machine, and as printed commands.

use std::collections::BTreeMap;
use std::fs;
use std::time::SystemTime;

use serde_json::Value;

use crate::scratch::{Running, Scratch, wait_until};

/// A sweep of tiny runs. `top` comes before the base, and `rest` goes on with it.
pub fn write_sweep(scratch: &Scratch, top: &str, rest: &str) {
    let base = "data = 'squares.npz'\nmethod = 'beta-tcvae'\n\
                width = 0.25\nhidden = 32\nbatch_size = 16\nlatents = 4";
    scratch.write(
        "s.toml",
        format!("{top}\nmetrics = 'mig'\n[base]\n{base}\n{rest}"),
    );
}

pub fn states(sweep: &Value) -> Vec<&str> {
    let runs = sweep["runs"].as_array().unwrap();
    runs.iter()
        .map(|run| run["state"].as_str().unwrap())
        .collect()
}

/// Something of each run, by its name and seed.
fn each<T>(sweep: &Value, of: impl Fn(&str) -> T) -> BTreeMap<String, T> {
    let run = |run: &Value| {
        let key = format!("{} {}", run["name"].as_str().unwrap(), run["seed"]);
        (key, of(run["run"].as_str().unwrap()))
    };
    sweep["runs"].as_array().unwrap().iter().map(run).collect()
}

/// The bytes of each run's model and scores.
pub fn results(scratch: &Scratch, sweep: &Value) -> BTreeMap<String, [Vec<u8>; 2]> {
    each(sweep, |run| {
        ["model.safetensors", "scores.json"].map(|file| scratch.read(&format!("{run}/{file}")))
    })
}

/// Runs the `lines` of `--on print` in a shell, and again, as a scheduler may.
#[cfg(unix)]
pub fn run_twice(scratch: &Scratch, lines: &str) {
    let program = crate::scratch::UNBRAID;
    let script = format!("set -e; unbraid() {{ '{program}' \"$@\"; }}\n{lines}{lines}");
    let output = scratch.program("sh").args(["-c", &script]).output();
    crate::scratch::Outcome::from(output.unwrap()).expect(0, &[]);
}

fn written(scratch: &Scratch, run: &str) -> Option<SystemTime> {
    fs::metadata(scratch.path(&format!("{run}/scores.json")))
        .and_then(|file| file.modified())
        .ok()
}

#[test]
fn a_sweep_that_grows_does_only_what_is_new() {
    let scratch = Scratch::new();
    let variants = "[variants.plain]\n[variants.gap]\nreg = 'gmg:weight=50'\nseeds = [7]";
    write_sweep(
        &scratch,
        "seeds = 2",
        &format!("steps = 20\nbeta = 2\n{variants}"),
    );
    scratch.run("sweep s.toml --dry-run").expect(
        0,
        &["3 runs of 2 settings; 3 to", "of training and scoring"],
    );
    assert!(!scratch.path("runs").exists());
    let first = scratch.json("sweep s.toml");
    assert_eq!(states(&first), ["done"; 3]);
    let before = each(&first, |run| written(&scratch, run));

    // A run of a sweep is the run that `train` makes.
    scratch.train("--steps 20 --set beta=2 --reg gmg:weight=50 --seed 7 --no-report --out alone");
    assert!(scratch.read("alone/model.safetensors") == results(&scratch, &first)["gap 7"][0]);

    write_sweep(
        &scratch,
        "seeds = '0..2'",
        &format!("steps = 20\n[grid]\nbeta = [2.0, 3]\n{variants}"),
    );
    scratch
        .run("sweep s.toml")
        .expect(0, &["8 runs of 4 settings; 5 to"]);
    let after = each(&scratch.json("sweep s.toml"), |run| written(&scratch, run));
    assert_eq!(after.len(), 8);
    for (old, new) in [("plain 1", "plain/beta=2 1"), ("gap 7", "gap/beta=2 7")] {
        assert_eq!(before[old], after[new]);
    }

    scratch.write(
        "s.toml",
        scratch.text("s.toml").replace("'mig'", "['mig', 'sap']"),
    );
    scratch
        .run("sweep s.toml")
        .expect(0, &["8 to start or finish"]);
    assert!(
        scratch
            .text("runs/s/plain/seed0/scores.json")
            .contains("\"sap")
    );
    scratch.write(
        "s.toml",
        scratch.text("s.toml").replace("steps = 20", "steps = 30"),
    );
    scratch
        .run("sweep s.toml")
        .expect(2, &["steps is 20, not 30", "--out"]);
}

#[test]
fn runs_that_are_left_out_for_a_while_are_not_done_twice() {
    let scratch = Scratch::new();
    let sweep = |rest: &str, due: &str| {
        write_sweep(&scratch, "seeds = 1", &format!("steps = 5\n{rest}"));
        scratch
            .run("sweep s.toml")
            .expect(0, &[&format!("; {due} to start")]);
    };
    let grown = "[grid]\nbeta = [2]\n[variants.plain]\n[variants.other]\nlr = 0.01";
    sweep("beta = 2\n[variants.plain]", "1");
    sweep(grown, "1");
    sweep(&grown.replace("[variants.plain]", ""), "0");
    scratch
        .run("compare runs/s")
        .expect(0, &["1 run(s) that the sweep no longer names"]);
    sweep(grown, "0");

    // Another file of the same name is other data, although every run is done.
    fs::create_dir(scratch.path("new")).unwrap();
    scratch.write_squares("new/squares.npz", 16, 3);
    scratch.write(
        "s.toml",
        scratch.text("s.toml").replace("'squares", "'new/squares"),
    );
    scratch
        .run("sweep s.toml")
        .expect(2, &["has changed since"]);
}

#[test]
fn compare_sets_each_variant_against_the_baseline_at_its_own_grid_point() {
    let scratch = Scratch::new();
    let grid = "[grid]\nhold_out = ['factor_0>9', 'factor_0>9 & factor_1<2']\ngmg.weight = [1, 2]";
    let variants = "[variants.plain]\nreg = 'gmg:weight=0'\n[variants.gap]\nreg = 'gmg'";
    write_sweep(
        &scratch,
        "seeds = 2",
        &format!("steps = 5\n{grid}\n{variants}"),
    );
    scratch.json("sweep s.toml");
    let found = scratch.json("compare runs/s --baseline plain --metrics mig");
    let groups = found["groups"].as_array().unwrap();
    assert_eq!(groups.len(), 2 + 4);
    for group in &groups[2..] {
        let point = group["settings"]["hold_out"].as_str().unwrap();
        assert_eq!(group["baseline"], format!("plain/hold_out={point}"));
        assert_eq!(group["metrics"]["mig"]["n"], 2);
    }
}

#[test]
fn a_bad_run_is_recorded_and_stops_no_other() {
    let scratch = Scratch::new();
    write_sweep(
        &scratch,
        "seeds = 1",
        "steps = 20\n[variants.wild]\nlr = 1e30\n[variants.blocked]\n[variants.fine]",
    );
    fs::create_dir_all(scratch.path("out/blocked/seed0")).unwrap();
    scratch.write("out/blocked/seed0/report.html", "mine");
    scratch
        .run("sweep s.toml --out out")
        .expect(1, &["wild, seed 0 diverged", "blocked, seed 0 failed"]);
    let sweep = scratch.json("sweep s.toml --out out --dry-run");
    assert_eq!(states(&sweep), ["diverged", "failed", "done"]);
    assert!(
        sweep["runs"][1]["error"]
            .as_str()
            .unwrap()
            .contains("report.html")
    );

    fs::remove_file(scratch.path("out/blocked/seed0/report.html")).unwrap();
    scratch
        .run("sweep s.toml --out out")
        .expect(0, &["1 to start or finish"]);
    assert!(!scratch.path("out/blocked/seed0/error.txt").exists());
}

#[test]
fn compare_says_when_a_baseline_or_a_ranking_means_nothing() {
    let scratch = Scratch::new();
    let variants = "[variants.wild]\nlr = 1e30\nsteps = 20\n[variants.idle]\nlr = 1e-9";
    write_sweep(&scratch, "seeds = 3", &format!("steps = 1\n{variants}"));
    scratch.json("sweep s.toml");
    assert_eq!(
        scratch.json("compare runs/s")["groups"][0]["baseline"],
        "idle"
    );
    let phrases = ["'wild' has no finished run", "every run has the same UDR"];
    scratch
        .run("compare runs/s --baseline wild --rank")
        .expect(0, &phrases);
    scratch
        .run("compare runs/s --metrics mgi")
        .expect(2, &["nearest is 'mig'"]);
}

#[test]
fn a_killed_sweep_ends_as_an_unbroken_one() {
    let scratch = Scratch::new();
    write_sweep(
        &scratch,
        "seeds = 3",
        "steps = 300\ncheckpoint_every = 20\n[grid]\nbeta = [1, 4]",
    );
    let whole = scratch.json("sweep s.toml --out whole --jobs 1");
    let logged = || {
        let runs = each(&whole, |run| run.replace("whole", "cut"));
        let sizes = runs
            .values()
            .filter_map(|run| fs::metadata(scratch.path(&format!("{run}/log.jsonl"))).ok());
        sizes.map(|log| log.len()).sum::<u64>()
    };
    let all = 6 * scratch.read("whole/beta=1/seed0/log.jsonl").len() as u64;
    let mut finished = BTreeMap::new();
    // Where each kill lands within a step, a save or a scoring is up to the scheduler.
    for percent in [3, 21, 33, 58, 67] {
        let running = Running(Some(
            scratch
                .command("sweep s.toml --out cut --jobs 2")
                .spawn()
                .unwrap(),
        ));
        wait_until(|| 100 * logged() > percent * all);
        drop(running);
        for (name, time) in each(&whole, |run| {
            written(&scratch, &run.replace("whole", "cut"))
        }) {
            time.map(|time| finished.entry(name).or_insert(time));
        }
    }
    // Anything left behind would hold a run's lock, and so fail that run.
    let cut = scratch.json("sweep s.toml --out cut");
    assert!(results(&scratch, &cut) == results(&scratch, &whole));
    assert_eq!(
        each(&cut, |run| scratch.log(run)),
        each(&whole, |run| scratch.log(run))
    );
    let times = each(&cut, |run| written(&scratch, run));
    assert!(
        !finished.is_empty()
            && finished
                .iter()
                .all(|(name, &time)| times[name] == Some(time))
    );
}

#[cfg(unix)]
#[test]
fn ctrl_c_saves_every_run_and_a_second_sweep_is_refused() {
    let scratch = Scratch::new();
    write_sweep(
        &scratch,
        "seeds = 3",
        "steps = 1e12\ncheckpoint_every = 1e12",
    );
    let running = Running(Some(
        scratch
            .command("sweep s.toml --out out --jobs 2")
            .spawn()
            .unwrap(),
    ));
    let has_logged = |seed| {
        fs::metadata(scratch.path(&format!("out/base/seed{seed}/log.jsonl")))
            .is_ok_and(|log| log.len() > 0)
    };
    wait_until(|| has_logged(0) && has_logged(1));
    scratch.run("sweep s.toml --out out").expect(2, &["in use"]);
    running
        .signal("INT")
        .expect(130, &["the same command resumes"]);
    for seed in 0..2 {
        assert!(
            scratch.read_json(&format!("out/base/seed{seed}/status.json"))["step"].as_u64()
                >= Some(10)
        );
    }
    assert!(!scratch.path("out/base/seed2").exists());
}

#[cfg(unix)]
#[test]
fn printed_commands_need_no_data_and_give_the_same_runs() {
    let scratch = Scratch::new();
    let grid = "lr_decay = 0.2\n[grid]\nlr = [1e-3, '0..2e-3@50%']\nhold_out = ['factor_0>9 & factor_1<2']";
    write_sweep(
        &scratch,
        "seeds = 1",
        &format!("steps = 20\nreg = 'hfs:weight=2'\n{grid}"),
    );
    let local = scratch.json("sweep s.toml --out local");
    fs::rename(scratch.path("squares.npz"), scratch.path("away")).unwrap();
    let out = "it's $(odd)";
    let printed = scratch
        .command("sweep s.toml --on print --out")
        .arg(out)
        .output()
        .unwrap();
    fs::rename(scratch.path("away"), scratch.path("squares.npz")).unwrap();

    let lines = String::from_utf8(printed.stdout).unwrap();
    assert_eq!(lines.lines().count(), 2);
    run_twice(&scratch, &lines);
    fs::rename(scratch.path(out), scratch.path("printed")).unwrap();
    assert_eq!(
        scratch
            .run("sweep s.toml --on print --out printed")
            .expect(0, &[])
            .stdout,
        ""
    );
    assert!(
        results(&scratch, &scratch.json("sweep s.toml --out printed")) == results(&scratch, &local)
    );
}

#[test]
fn every_run_is_checked_before_any_begins() {
    let scratch = Scratch::new();
    for (top, rest, phrases) in [
        ("", "", ["no seeds", "seeds = 5"]),
        ("seeds = [1, 1]", "", ["'seeds'", "different numbers"]),
        ("seeds = 2\nsteps = 5", "", ["'steps'", "under [base]"]),
        ("seeds = 2", "budget = '1m'", ["[base]", "`steps`"]),
        (
            "seeds = 2",
            "[grid]\nbeta = 4",
            ["[grid]", "list of values"],
        ),
        (
            "seeds = 2",
            "[grid]\nbeta = [4, 4.0]",
            ["'beta=4'", "twice"],
        ),
        (
            "seeds = 2",
            "[grid]\nbeta = [1, -1]",
            ["'beta=-1'", "0 or more"],
        ),
        (
            "seeds = 2",
            "[variants.a]\n[variants.b]\nbetta = 1",
            ["[variants.b]", "nearest is 'beta'"],
        ),
        (
            "seeds = 2",
            "[variants.'../up']",
            ["../up", "names a folder"],
        ),
        (
            "seeds = 2",
            "[variants.a]\n[variants.b]\ndata = 'none.npz'",
            ["the runs 'b'", "none.npz"],
        ),
        (
            "seeds = 2",
            "[variants.a]\n[variants.b]\ncorrelate = 'x~y'",
            ["the runs 'b'", "factor 'x'"],
        ),
        (
            "seeds = 2",
            "[slurm]\nmem = '4G'",
            ["[slurm]", "nearest is 'memory'"],
        ),
        ("seeds = 1000000", "", ["more than", "fewer"]),
    ] {
        write_sweep(&scratch, top, rest);
        scratch.run("sweep s.toml --out out").expect(2, &phrases);
        assert!(!scratch.path("out/sweep.json").exists());
    }
}

#[test]
fn a_full_study_is_tried_small_and_its_runs_stay_comparable() {
    let scratch = Scratch::new();
    let rest = "init = 'he'\nsteps = 300_000\n[grid]\nbeta = [1, 2]\nlr = [1e-3, 1e-4]";
    write_sweep(&scratch, "seeds = 50", rest);
    let line = "sweep s.toml --set steps=10 --set lr=1e-2 --max-seeds 1 --out trial";
    assert_eq!(states(&scratch.json(line)), ["done"; 2]);

    let run = "trial/beta=1/seed0";
    let before = scratch.read(&format!("{run}/scores.json"));
    let report = scratch.run(&format!("report {run}"));
    report.expect(0, &["keeps those of the sweep", "sweep anew"]);
    assert_eq!(scratch.read(&format!("{run}/scores.json")), before);
    let longer = scratch.run(&format!("train --resume {run} --steps 20"));
    longer.expect(2, &["copy the run out"]);
    let other = scratch.run(&format!("train --resume {run} --factors none"));
    other.expect(2, &["copy the run out"]);
    scratch.json(&format!("train --resume {run}"));
    scratch.run(line).expect(0, &["0 to start"]);
    scratch
        .run("sweep s.toml --max-seeds 1")
        .expect(2, &["need --out"]);
}

#[test]
fn a_timed_runs_settings_serve_as_a_base() {
    let scratch = Scratch::new();
    scratch.train("--budget 300ms --no-report --out first");
    scratch.write("s.toml", "seeds = 1\n[base]\nconfig = 'first/config.toml'");
    let line = scratch.run("sweep s.toml --on print").expect(0, &[]).stdout;
    assert!(
        line.contains("--steps") && !line.contains("budget"),
        "{line}"
    );
}

#[test]
fn variants_are_what_they_are_called_or_a_warning_says_not() {
    let scratch = Scratch::new();
    let print = |rest: &str| {
        write_sweep(&scratch, "seeds = 1", &format!("steps = 9\n{rest}"));
        scratch.run("sweep s.toml --on print --dry-run")
    };
    print("[variants.beta-vae]\n[variants.factor-vae]").expect(0, &["the same settings"]);
    for variant in [
        "preset = 'annealed-vae-paper'",
        "preset = 'standard'\nmethod = 'annealed-vae'",
    ] {
        let line = print(&format!("[variants.a]\n{variant}")).stdout;
        assert!(
            line.contains("--method annealed-vae") && line.contains("gamma=1000"),
            "{line}"
        );
    }
    let other = print("[variants.a]\npreset = 'standard'\nmethod = 'factor-vae'");
    assert!(!other.expect(0, &[]).stdout.contains("gamma"));
    print("[slurm]\ntime = '24h'").expect(2, &["\"24:00:00\", not '24h'"]);
    print("[slurm]\nmemory = '8 GB'").expect(2, &["\"8G\", not '8 GB'"]);

    write_sweep(
        &scratch,
        "seeds = 1",
        "steps = 100_000_000\n[slurm]\ntime = '1'",
    );
    let outcome = scratch.run("sweep s.toml --on slurm --dry-run");
    outcome.expect(0, &["allow a run 21 min"]);
}

#[test]
fn every_study_is_a_sweep() {
    let scratch = Scratch::new();
    // One study names a file that its user makes.
    scratch.write("characters.npz", scratch.read("squares.npz"));
    let studies = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../studies")).unwrap();
    let mut count = 0;
    for path in studies.map(|entry| entry.unwrap().path()) {
        let output = scratch
            .command("sweep --on print --dry-run")
            .arg(&path)
            .output()
            .unwrap();
        let printed = crate::scratch::Outcome::from(output).expect(0, &[]).stdout;
        assert!(printed.lines().count() >= 10, "{path:?}");
        count += 1;
    }
    assert!(count >= 4);
}

#[test]
fn a_sweep_and_its_comparison_tell_of_training_that_went_wrong() {
    let scratch = Scratch::new();
    write_sweep(&scratch, "seeds = 2", "steps = 300\nlr = 5e-3\nbeta = 1");
    let told = ["is done, but training was too short", "is done (too_short)"];
    (scratch.run("sweep s.toml")).expect(0, &told);
    let comparison = scratch.json("compare runs/s");
    assert_eq!(
        comparison["groups"][0]["runs"][0]["diagnosis"][0],
        "too_short"
    );
    let warnings = comparison["warnings"].to_string();
    assert!(
        warnings.contains("too short to settle") && warnings.contains("(2 of 2)"),
        "{warnings}"
    );
}

#[test]
fn a_papers_table_counts_the_runs_that_collapsed() {
    let scratch = Scratch::new();
    write_sweep(&scratch, "seeds = 2", "steps = 1");
    (scratch.run("sweep s.toml")).expect(0, &["no latent is active"]);
    let table = scratch
        .run("compare runs/s --summary --format latex")
        .expect(0, &[])
        .stdout;
    assert!(table.contains("2 (2 collapsed)"), "{table}");
}

#[test]
fn runs_that_differ_in_many_settings_are_named_by_those_that_are_needed() {
    let scratch = Scratch::new();
    let recipe = "train squares.npz --steps 1 --no-report";
    for flags in ["", "--set lr=0.01", "--method beta-vae"] {
        scratch.json(&format!("{recipe} {flags}"));
    }
    let groups = scratch.json("compare runs")["groups"].clone();
    let mut names = Vec::from_iter(
        groups
            .as_array()
            .unwrap()
            .iter()
            .map(|group| group["name"].as_str().unwrap()),
    );
    names.sort();
    assert_eq!(
        names,
        [
            "method=beta-tcvae,lr=0.002",
            "method=beta-tcvae,lr=0.01",
            "method=beta-vae,lr=0.001"
        ]
    );
}

#[test]
fn the_estimate_includes_scoring() {
    let scratch = Scratch::new();
    let base = "data = 'dsprites-lookalike'\nimage_size = 16\nmethod = 'beta-vae'\nsteps = 1";
    scratch.write(
        "s.toml",
        format!("seeds = 1\nmetrics = 'dci'\n[base]\n{base}"),
    );
    let sweep = scratch.json("sweep s.toml --dry-run");
    // DCI's trees take several seconds by the cost model, which uses no clock.
    assert!(sweep["estimated_core_seconds"].as_f64() > Some(3.0));
}
