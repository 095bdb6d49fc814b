use crate::scratch::{Scratch, TINY};

#[test]
fn a_stored_config_repeats_its_run() {
    let scratch = Scratch::new();
    scratch.train("--method beta-vae --seed 5 --steps 12 --no-report --out first");
    scratch.json("train --config first/config.toml --no-report --out second");
    for file in ["model.safetensors", "config.toml"] {
        assert!(
            scratch.read(&format!("first/{file}")) == scratch.read(&format!("second/{file}")),
            "{file}"
        );
    }

    scratch.write_squares("squares.npz", 32, 1);
    scratch
        .run("train --config first/config.toml --no-report")
        .expect(0, &["warning: the data differs"]);
}

#[test]
fn flags_beat_the_file_which_beats_the_preset() {
    let scratch = Scratch::new();
    scratch.write("mine.toml", "lr = 0.5\nlatents = 7\nsteps = 2\n");
    scratch.json("train squares.npz --preset standard --config mine.toml --set lr=2e-3 --no-report --out run");
    let config = scratch.text("run/config.toml");
    for line in [
        "format = 2",
        "lr = 0.002",
        "latents = 7",
        "steps = 2",
        "lr_decay = 0.0",
    ] {
        assert!(
            config.lines().any(|found| found == line),
            "no '{line}' in {config}"
        );
    }
}

#[test]
fn a_budget_becomes_a_recorded_number_of_steps() {
    let scratch = Scratch::new();
    let steps = scratch.train("--budget 500ms --no-report --out run")["steps"].clone();
    let config = scratch.text("run/config.toml");
    assert!(config.contains(&format!("\nsteps = {steps}\n")) && config.contains("500ms"));
    assert_eq!(
        scratch.json("train --config run/config.toml --no-report --out again")["steps"],
        steps
    );
    assert!(scratch.read("run/model.safetensors") == scratch.read("again/model.safetensors"));
}

#[test]
fn a_bad_setting_is_named_and_leaves_nothing_behind() {
    let scratch = Scratch::new();
    let cases = [
        ("--set bta=2", "the nearest is 'beta'"),
        ("--set learning_rate=1", "the nearest is 'lr'"),
        ("--set lr=-1", "'lr' must be a number above 0"),
        ("--set beta", "KEY=VALUE"),
        ("--set batch_size=1", "must be 2 or more"),
        (
            "--set estimator=exact",
            "one of plain, mws, mss, mss_legacy",
        ),
        (
            "--method beta-vae --set estimator=mss",
            "--method beta-tcvae",
        ),
        ("--method tcvae", "the nearest is 'beta-tcvae'"),
        ("--preset standrad", "the nearest is 'standard'"),
        ("--steps 0", "1 or more"),
        ("--budget 20", "with its unit"),
        ("--set steps=5 --budget 1m", "not both"),
        ("--threads 0", "threads"),
        ("--image-size 2", "'image_size' must be"),
        ("--config squares.npz", "not a TOML file"),
        ("--config absent.toml", "cannot read 'absent.toml'"),
    ];
    for (flags, phrase) in cases {
        scratch
            .run(&format!("train squares.npz {TINY} {flags}"))
            .expect(2, &[phrase]);
    }
    assert_eq!(scratch.list(""), ["squares.npz"]);
}

#[test]
fn a_model_that_cannot_fit_in_memory_is_refused() {
    let line = "train dsprites-lookalike --image-size 1024 --set width=16 --set batch_size=8192 --set latents=1024";
    Scratch::new()
        .run(line)
        .expect(1, &["GB of memory", "batch_size"]);
}

#[test]
fn the_methods_presets_settings_and_metrics_are_listed() {
    let scratch = Scratch::new();
    for (line, listed, other) in [
        ("settings", "annealed-vae-paper", "checkpoint_every"),
        ("settings common", "checkpoint_every", "pixel_range"),
        ("settings data", "pixel_range", "checkpoint_every"),
        ("settings beta-tcvae", "mss_legacy", "lambda_gp"),
        ("settings gmg", "gmg.epsilon0", "hfs.pairs"),
        ("settings standard", "steps = 300000", "edges"),
        ("settings fair", "fair-boosting", "beta-vae"),
        ("settings all", "lambda_gp", "fair-boosting"),
        ("metrics", "dci_disentanglement", "beta-vae"),
    ] {
        let text = scratch.run(line).expect(0, &[]).stdout;
        assert!(text.contains(listed) && !text.contains(other), "{line}");
    }
    scratch
        .run("settings beta-vea")
        .expect(2, &["nearest is 'beta-vae'"]);
    assert!(
        scratch
            .run("completions bash")
            .expect(0, &[])
            .stdout
            .contains("--no-report")
    );
}
