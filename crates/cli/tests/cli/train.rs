use serde_json::json;

use crate::scratch::{Outcome, Scratch, TINY};

#[test]
fn a_run_learns_and_leaves_every_file() {
    let scratch = Scratch::new();
    let summary = scratch.train("--set beta=2 --set lr=5e-3 --steps 605 --out run");
    assert_eq!(summary["run"], "run");
    assert_eq!(summary["steps"], 605);
    assert!(summary["steps_per_second"].as_f64().unwrap() > 0.0);
    // The mean image costs about 75 nats.
    assert!(
        summary["losses"]["reconstruction"].as_f64().unwrap() < 40.0,
        "{summary}"
    );
    assert!(summary["losses"]["kl"].as_f64().unwrap() > 2.0);
    assert!(summary["active_latents"].as_u64().unwrap() >= 2);

    let scores = scratch.read_json("run/scores.json");
    assert_eq!(scores["metrics"], summary["metrics"]);
    assert!(
        scores["metrics"]["mig"]["value"].is_f64() && scores["metrics"]["3charm"]["value"].is_f64()
    );
    assert_eq!(
        (&scores["rows"], &scores["factors"][1]["classes"]),
        (&144.into(), &12.into())
    );

    let status = scratch.read_json("run/status.json");
    assert_eq!(
        (&status["state"], &status["step"]),
        (&"done".into(), &605.into())
    );
    let log = scratch.log("run");
    assert_eq!((log.len(), &log[60]["step"]), (61, &605.into()));
    assert!(scratch.read("run/traversals.png").starts_with(b"\x89PNG"));
    assert!(scratch.read("run/traversals.gif").starts_with(b"GIF89a"));
    let page = scratch.text("run/report.html");
    assert!(page.contains("squares.npz") && page.contains("MIG") && !page.contains("src=\"http"));
    assert_eq!(
        scratch
            .list("run")
            .iter()
            .filter(|name| name.contains("tfevents"))
            .count(),
        1
    );
}

#[test]
fn the_standard_preset_is_the_published_network() {
    let summary =
        Scratch::new().json("train dsprites-lookalike --preset standard --steps 1 --no-report");
    assert_eq!(summary["parameters"], 764_245);
    assert_eq!(summary["run"], "runs/dsprites-lookalike-beta-tcvae-seed0");
}

#[test]
fn weights_depend_on_the_seed_and_not_on_the_threads() {
    let scratch = Scratch::new();
    let weights = |flags: &str, out: &str| {
        scratch.json(&format!(
            "train shapes3d-lookalike --image-size 32 --steps 4 --no-report {flags} --out {out}"
        ));
        scratch.read(&format!("{out}/model.safetensors"))
    };
    let one = weights("--threads 1", "a");
    assert!(one == weights("--threads 2", "b"));
    assert!(one == weights("--threads 7", "c"));
    assert!(one != weights("--seed 1", "d"));
}

#[test]
fn every_method_and_estimator_trains_a_model_of_its_own() {
    let scratch = Scratch::new();
    let variants = [
        "--method beta-vae",
        "--method beta-vae --set beta=1",
        "--set estimator=plain",
        "--set estimator=mws",
        "--set estimator=mss",
        "--set estimator=mss_legacy",
    ];
    let mut seen = Vec::new();
    for flags in variants {
        let losses = &scratch.train(&format!("{flags} --steps 20 --no-report"))["losses"];
        assert!(!seen.contains(&losses["kl"]), "{flags}");
        seen.push(losses["kl"].clone());
    }
}

#[test]
fn the_portable_kernels_agree_with_the_fastest() {
    let scratch = Scratch::new();
    let fast = scratch.train("--steps 10 --no-report");
    let line = format!("train squares.npz {TINY} --steps 10 --no-report --json");
    let output = scratch
        .command(&line)
        .env("UNBRAID_ISA", "portable")
        .output()
        .unwrap();
    let portable: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(portable["kernels"], "portable");
    let [a, b] = [fast, portable].map(|summary| summary["losses"]["loss"].as_f64().unwrap());
    assert!((a - b).abs() < 1e-2, "{a}, {b}");
}

#[test]
fn bf16_is_close_to_f32_and_gives_way_to_it_with_a_note() {
    let scratch = Scratch::new();
    let train = |cap: &str, flags: &str| {
        let line = format!("train squares.npz --steps 10 --no-report --json {flags}");
        let output = scratch.command(&line).env("UNBRAID_ISA", cap).output();
        let outcome = Outcome::from(output.unwrap()).expect(0, &[]);
        let summary: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
        let is_bf16 = summary["kernels"].as_str().unwrap().ends_with("bf16");
        let was_noted = outcome.stderr.contains("so training is in f32");
        let loss = summary["losses"]["loss"].as_f64().unwrap();
        (loss, is_bf16, was_noted)
    };
    for cap in ["avx2", "avx512", "amx", "emulated-bf16"] {
        let (exact, is_bf16, was_noted) = train(cap, "");
        assert!(!is_bf16 && !was_noted);
        let (loss, is_bf16, was_noted) = train(cap, "--precision bf16");
        assert!(is_bf16 != was_noted && !(is_bf16 && cap == "avx2"));
        assert!(is_bf16 || cap != "emulated-bf16");
        assert_eq!(loss != exact, is_bf16, "{cap}");
        assert!((loss / exact - 1.0).abs() < 0.02, "{loss}, {exact}");
    }
    let half = scratch.run("train squares.npz --precision f16");
    half.expect(2, &["precision", "bf16"]);
}

#[test]
fn no_report_skips_the_results_and_keeps_the_keys() {
    let scratch = Scratch::new();
    let summary = scratch.train("--steps 3 --no-report --out run");
    assert_eq!(summary["metrics"], serde_json::json!({}));
    assert!(!scratch.path("run/report.html").exists() && !scratch.path("run/scores.json").exists());
}

#[test]
fn runs_with_no_folder_named_never_share_one() {
    let scratch = Scratch::new();
    let folders = [(); 2].map(|()| scratch.train("--steps 1 --no-report")["run"].clone());
    assert_eq!(
        folders,
        [
            "runs/squares-beta-tcvae-seed0",
            "runs/squares-beta-tcvae-seed0-2"
        ]
    );
}

#[test]
fn odd_sizes_and_images_without_factors_get_a_report() {
    let scratch = Scratch::new();
    let images =
        ndarray::Array4::from_shape_fn((5, 13, 22, 3), |(n, y, x, c)| (40 * n + y + x + c) as u8);
    scratch.write("odd.npy", unbraid_table::write::npy::to_npy(images.view()));
    scratch
        .run(&format!("train odd.npy {TINY} --steps 5 --out run"))
        .expect(0, &["no factors", "fewer images (5)"]);
    assert!(scratch.text("run/report.html").contains("13×22×3"));
}

#[test]
fn results_go_to_standard_output_and_quiet_leaves_nothing_else() {
    let scratch = Scratch::new();
    let line = format!("train squares.npz {TINY} --steps 3 --no-report");
    let plain = scratch
        .run(&line)
        .expect(0, &["training beta-tcvae on 144 images"]);
    assert!(plain.stdout.contains("reconstruction") && !plain.stderr.contains(['\x1b', '\r']));
    assert_eq!(
        scratch
            .run(&format!("{line} --quiet"))
            .expect(0, &[])
            .stderr,
        ""
    );
}

#[test]
fn clipping_touches_only_gradients_beyond_its_ratio() {
    let scratch = Scratch::new();
    let [off, loose, tight] = ["0", "1e6", "0.5"].map(|ratio| {
        scratch.train(&format!(
            "--set init=he --set clip_ratio={ratio} --steps 20 --no-report --out {ratio}"
        ));
        scratch.log(ratio)
    });
    assert!(off == loose && off != tight);
}

#[test]
fn a_burst_is_reported_unless_training_recovered() {
    let scratch = Scratch::new();
    scratch.train("--steps 600 --no-report --out run");
    for (after, is_told) in [(90.0, true), (50.0, false)] {
        let line = |k: usize| {
            let (reconstruction, kl) = match k {
                ..30 => (50.0, 4.0),
                30 => (1e4, 1e6),
                _ => (after, 4.0),
            };
            let step = 10 * k;
            let line = json!({"step": step, "time": 0, "reconstruction": reconstruction, "kl": kl});
            format!("{line}\n")
        };
        scratch.write("run/log.jsonl", String::from_iter((1..=60).map(line)));
        let warnings = scratch.json("report run")["warnings"].to_string();
        let told = ["blew up near step 300", "clip_ratio=2"].map(|text| warnings.contains(text));
        assert_eq!(told, [is_told; 2], "{warnings}");
    }
}

#[test]
fn the_failures_of_beginners_are_named_with_their_remedies() {
    let scratch = Scratch::new();
    let signs = ["no latent is active", "no latent is pruned", "too short"];
    let cases = [
        (
            "--set beta=1000 --steps 300",
            [true, false, false],
            "lower beta",
        ),
        (
            "--set beta=2 --set latents=2 --steps 1500",
            [false, true, false],
            "--set latents=4",
        ),
        (
            "--set beta=4 --set latents=12 --steps 300",
            [false, false, true],
            "--steps 10000",
        ),
        ("--set beta=4 --set latents=12 --steps 1500", [false; 3], ""),
        (
            "--set beta=4 --set latents=12 --steps 300 --metrics mig",
            [false, false, true],
            "--steps 10000",
        ),
    ];
    for (flags, expected, remedy) in cases {
        let summary = scratch.train(&format!("--method beta-vae --set lr=5e-3 {flags}"));
        let warnings = summary["warnings"].to_string();
        assert_eq!(
            signs.map(|sign| warnings.contains(sign)),
            expected,
            "{flags}: {warnings}"
        );
        assert!(warnings.contains(remedy), "{flags}: {warnings}");
        let scores =
            scratch.read_json(&format!("{}/scores.json", summary["run"].as_str().unwrap()));
        let names = ["collapsed", "unpruned", "too_short"];
        let stored = names.map(|name| scores["diagnosis"].to_string().contains(name));
        assert_eq!(stored, expected, "{flags}");
    }
    let annealed = "--method annealed-vae --set latents=1 --set anneal_steps=100 --steps 1000";
    let warnings = scratch.train(annealed)["warnings"].to_string();
    assert!(warnings.contains("a lower c_max"), "{warnings}");
}

#[test]
fn the_reconstruction_is_weighed_by_the_area_or_more_on_faint_images() {
    let scratch = Scratch::new();
    // A pixel is lit in this share of the images, whose squares take 12 places along each side.
    let lit = |at: usize| {
        (0..12)
            .filter(|from| (*from..from + 5).contains(&at))
            .count() as f64
            / 12.0
    };
    let shares = || (0..256).map(|pixel| lit(pixel / 16) * lit(pixel % 16));
    let entropy: f64 = shares()
        .map(|p| -p * p.ln() - (1.0 - p) * (1.0 - p).ln())
        .sum();
    let variance: f64 = shares().map(|p| p * (1.0 - p)).sum();
    for (settings, expected) in [
        ("weigh_as=64", 16.0),
        ("weigh_as=64 --set min_signal=500", 16.0),
        ("weigh_as=64 --set min_signal=5000", 5000.0 / entropy),
        (
            "min_signal=500 --set likelihood=squared_error",
            500.0 / variance,
        ),
        (
            "min_signal=500 --set likelihood=gaussian",
            500.0 * 0.18 / variance,
        ),
    ] {
        let flags = "--method beta-vae --set beta=0 --set validation=0 --steps 5 --no-report";
        let losses = &scratch.train(&format!("{flags} --set {settings}"))["losses"];
        let weight = losses["loss"].as_f64().unwrap() / losses["reconstruction"].as_f64().unwrap();
        assert!(
            (weight / expected - 1.0).abs() < 1e-5,
            "{settings}: {weight}"
        );
    }
}
