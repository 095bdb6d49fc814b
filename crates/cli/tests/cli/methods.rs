//! Every method and regulariser, schedules, and training on shifted factors.

use crate::scratch::{Scratch, TINY};

const METHODS: [&str; 9] = [
    "beta-vae",
    "beta-tcvae",
    "annealed-vae",
    "factor-vae --set discriminator_hidden=16",
    "dip-vae-i",
    "dip-vae-ii",
    "ada-gvae --set divergence=symmetric --set changed_factors=0",
    "qlae",
    "wae",
];

#[test]
fn every_method_resumes_byte_for_byte_with_every_regulariser() {
    let scratch = Scratch::new();
    let regularisers = [
        "--reg hfs:pairs=2,weight=0.1 --reg gmg:weight=0..100@10 --reg dst:on=encoder --reg labels:count=20",
        "--reg gmg:solver=robust,cost=scaled_sqeuclidean,gradient=full --set likelihood=gaussian",
        "--reg gmg:solver=covariance,on=encoder --reg dst --set likelihood=squared_error",
        "--set hold_out=factor_0>9 --set correlate=factor_0~factor_1 --set correlation_sigma=0.4",
    ];
    for (index, (method, extra)) in METHODS
        .iter()
        .flat_map(|m| regularisers.map(|r| (m, r)))
        .enumerate()
    {
        let flags = format!("--method {method} {extra} --set lr_decay=0 --no-report");
        let (whole, parts) = (format!("whole{index}"), format!("parts{index}"));
        let unbroken = scratch.train(&format!("{flags} --steps 20 --threads 1 --out {whole}"));
        scratch.train(&format!("{flags} --steps 10 --threads 3 --out {parts}"));
        let resumed = scratch.json(&format!("train --resume {parts} --steps 20 --no-report"));
        assert_eq!(unbroken["losses"], resumed["losses"], "{flags}");
        for file in ["model.safetensors", "checkpoint.safetensors", "config.toml"] {
            let read = |run: &str| scratch.read(&format!("{run}/{file}"));
            assert!(read(&whole) == read(&parts), "{file} of {flags}");
        }
    }
}

#[test]
fn the_log_and_the_report_show_what_each_regulariser_does() {
    let scratch = Scratch::new();
    let summary = scratch.train("--reg hfs --reg gmg:epsilon0=5 --steps 20 --out run");
    assert_eq!(summary["regularisers"], serde_json::json!(["gmg", "hfs"]));
    let (line, page) = (
        scratch.log("run").pop().unwrap(),
        scratch.text("run/report.html"),
    );
    for term in [
        "gmg",
        "gmg_gradient_ratio",
        "plan_entropy",
        "hfs",
        "hfs_gradient_ratio",
        "latent_variance",
    ] {
        assert!(
            line[term].as_f64().unwrap() != 0.0 && page.contains(term),
            "{term}"
        );
    }
    assert!((line["plan_blur"].as_f64().unwrap() - 2.0).abs() < 0.01);

    assert!(page.contains("A gradient ratio is") && page.contains("A plan’s blur"));

    let again = scratch.json("train --config run/config.toml --no-report --out again");
    assert_eq!(again["losses"], summary["losses"]);
    let without = scratch.json("train --config run/config.toml --reg none --no-report --out plain");
    assert!(without["losses"].get("gmg").is_none());
    assert_ne!(without["losses"]["kl"], summary["losses"]["kl"]);
}

#[test]
fn a_regulariser_of_no_weight_only_watches() {
    let scratch = Scratch::new();
    scratch.train("--steps 10 --no-report --out plain");
    scratch.train(
        "--reg gmg:weight=0 --reg hfs:weight=0@10..5@10 --steps 10 --no-report --out watched",
    );
    for run in ["plain", "watched"] {
        scratch.json(&format!("encode {run} --out {run}.npy"));
    }
    assert!(scratch.read("plain.npy") == scratch.read("watched.npy"));
}

#[test]
fn a_schedule_sets_the_weight_of_each_step() {
    let scratch = Scratch::new();
    let lr = "--set lr=cos:0..1e-3@5..0";
    scratch.train(&format!(
        "--method beta-vae --set beta=2@50%..7@50% {lr} --steps 20 --no-report --out run"
    ));
    let beta = |line: &serde_json::Value| {
        let term = |name: &str| line[name].as_f64().unwrap();
        ((term("loss") - term("reconstruction")) / term("kl") * 100.0).round()
    };
    assert_eq!(
        Vec::from_iter(scratch.log("run").iter().map(beta)),
        [200.0, 700.0]
    );
    assert!(scratch.text("run/config.toml").contains("lr_decay = 0.0"));
    let longer = scratch.run("train --resume run --steps 30 --no-report");
    longer.expect(0, &["stretch to the new end: lr, beta"]);
}

#[test]
fn labels_tie_the_first_latents_to_their_factors() {
    let scratch = Scratch::new();
    let label = |row: usize| match row % 5 {
        0 => format!("{},{}\n", row / 12, row % 12),
        _ => "NA,NA\n".into(),
    };
    scratch.write(
        "few.csv",
        format!("y,x\n{}", String::from_iter((0..144).map(label))),
    );
    let flags = "--factors few.csv --reg labels:factors=x+y --set validation=0 --set beta=1 --steps 300 --no-report --out run";
    let outcome = scratch.run(&format!("train squares.npz {TINY} {flags}"));
    outcome.expect(0, &["2 factor(s) of 19 images"]);
    scratch.json("encode run --out codes.npy");
    let codes = unbraid_table::read_matrix(scratch.path("codes.npy").to_str().unwrap()).unwrap();
    for (latent, factor) in [
        (0, (|row| row % 12) as fn(usize) -> usize),
        (1, |row| row / 12),
    ] {
        let truth = ndarray::Array1::from_shape_fn(144, |row| factor(row) as f64 - 5.5);
        let code = codes.column(latent);
        let correlation = code.dot(&truth) / (144.0 * code.std(0.0) * truth.std(0.0));
        assert!(correlation > 0.9, "z{latent}: {correlation}");
    }

    scratch.write(
        "few.csv",
        scratch.text("few.csv").replacen("NA,NA", "1,1", 1),
    );
    let changed = scratch.run("train --resume run --steps 310");
    changed.expect(2, &["trains on its factors"]);
}

#[test]
fn a_shifted_run_is_scored_on_the_whole_grid() {
    let scratch = Scratch::new();
    let flags = "--set hold_out=factor_0<6&factor_1<6 --steps 10 --out run";
    let outcome = scratch.run(&format!("train squares.npz {TINY} {flags}"));
    outcome.expect(0, &["holds out 36 of the 144 images"]);
    assert_eq!(scratch.read_json("run/scores.json")["rows"], 144);
    assert!(scratch.text("run/report.html").contains("holds out 36"));

    scratch.write(
        "words.csv",
        format!("size\n{}", "small\nlarge\nlarge\n".repeat(48)),
    );
    let flags =
        "--factors words.csv --set hold_out=size=small --set beta=0..4@50 --steps 1 --no-report";
    let outcome = scratch.run(&format!("train squares.npz {TINY} {flags}"));
    outcome.expect(0, &["holds out 48", "goes on to step 50"]);
}

#[test]
fn a_quantised_run_has_codes_and_a_report_but_no_variances() {
    let scratch = Scratch::new();
    scratch.train("--method qlae --set values=4 --steps 30 --out run");
    assert!(!scratch.text("run/report.html").contains("KL "));
    scratch.json("encode run --out codes.npz");
    let read = |member: &str| {
        unbraid_table::read_matrix(&format!("{}:{member}", scratch.path("codes.npz").display()))
    };
    assert_eq!(read("mean").unwrap().dim(), (144, 4));
    assert!(read("log_variance").is_err());
}

#[test]
fn a_residual_network_learns_and_resumes_byte_for_byte_on_any_threads() {
    let scratch = Scratch::new();
    let flags = "--set network=resnet --set layers=1 --set beta=1 --set init=he --set lr=5e-3 \
                 --set lr_decay=0 --reg gmg:weight=1 --no-report";
    scratch.train(&format!("{flags} --steps 200 --threads 1 --out whole"));
    scratch.train(&format!("{flags} --steps 30 --threads 3 --out parts"));
    scratch.json("train --resume parts --steps 200");
    for file in ["model.safetensors", "checkpoint.safetensors"] {
        let read = |run: &str| scratch.read(&format!("{run}/{file}"));
        assert!(read("whole") == read("parts"), "{file}");
    }
    // The mean image loses 77 nats on the squares.
    let last = scratch.log("whole").pop().unwrap();
    assert!(last["reconstruction"].as_f64().unwrap() < 20.0, "{last}");
}

#[test]
fn a_wasserstein_autoencoder_brings_its_codes_to_the_prior() {
    let scratch = Scratch::new();
    let flags = "--method wae --set network=mlp --set hidden=64 --set latents=2 --steps 1500";
    let outcome = scratch.run(&format!("train squares.npz {flags} --out run"));
    let stderr = &outcome.expect(0, &[]).stderr;
    for false_warning in ["no latent", "too short", "blew up"] {
        assert!(!stderr.contains(false_warning), "{stderr}");
    }
    assert!(!scratch.text("run/report.html").contains("KL "));
    scratch.json("encode run --out codes.npy");
    let codes = unbraid_table::read_matrix(scratch.path("codes.npy").to_str().unwrap()).unwrap();
    for code in codes.columns() {
        let (mean, deviation) = (code.mean().unwrap(), code.std(0.0));
        assert!(
            mean.abs() < 0.15 && (deviation - 1.0).abs() < 0.15,
            "{mean} {deviation}"
        );
    }
    scratch.write_people();
    scratch.json("train people.csv --method wae --reg gmg --set hidden=16 --steps 20");
}

#[test]
fn mistakes_are_named_before_anything_is_written() {
    let scratch = Scratch::new();
    let images = ndarray::Array3::from_shape_fn((40, 8, 8), |(row, y, _)| (row * y) as u8);
    scratch.write("bare.npy", unbraid_table::write::npy::to_npy(images.view()));
    scratch.write(
        "words.csv",
        format!("size\n{}", "small\nlarge\n".repeat(72)),
    );
    for (flags, phrase) in [
        ("squares.npz --reg gm", "the nearest is 'gmg'"),
        (
            "squares.npz --reg gmg:wieght=1",
            "the nearest is 'gmg.weight'",
        ),
        ("squares.npz --reg gmg=10", "gmg:weight=100"),
        ("squares.npz --reg gmg:10", "is not KEY=VALUE"),
        ("squares.npz --reg gmg --reg gmg:on=encoder", "given twice"),
        (
            "squares.npz --reg gmg:cost=sqeuclidean",
            "cosine, scaled_sqeuclidean",
        ),
        ("squares.npz --reg gmg:epsilon0=1e-30", "from 0.0001"),
        ("squares.npz --reg hfs:weight=-1", "0 or more"),
        (
            "squares.npz --method beta-vae --set hfs.weight=1",
            "add --reg hfs",
        ),
        ("squares.npz --set beta=1..2..3", "or a schedule"),
        ("squares.npz --set sigma=0.4", "without likelihood=gaussian"),
        (
            "squares.npz --set correlation_sigma=0.4",
            "without correlate",
        ),
        ("squares.npz --reg gmg:rho=0.1", "without gmg.solver=robust"),
        ("squares.npz --reg hfs --set latents=1", "pairs of latents"),
        (
            "squares.npz --factors words.csv --set hold_out=size<small",
            "text has no order",
        ),
        (
            "squares.npz --reg labels:factors=factor_0+factor_0",
            "a factor twice",
        ),
        ("squares.npz --set lr=0..0", "above 0"),
        (
            "squares.npz --method beta-vae --reg gmg --set batch_size=1",
            "gmg compares the samples",
        ),
        (
            "squares.npz --method factor-vae --set batch_size=1",
            "2 or more",
        ),
        (
            "squares.npz --method dip-vae-i --set batch_size=1",
            "2 or more",
        ),
        (
            "squares.npz --method qlae --reg hfs --set batch_size=1",
            "2 or more",
        ),
        (
            "squares.npz --method ada-gvae --set changed_factors=2",
            "less than 2",
        ),
        (
            "squares.npz --reg labels --set latents=1",
            "raise 'latents'",
        ),
        (
            "squares.npz --set correlate=x~y",
            "it has factor_0, factor_1",
        ),
        ("squares.npz --method wae --set batch_size=3", "4 or more"),
        (
            "squares.npz --method did --set network=resnet",
            "one of broadcast, conv, mlp",
        ),
        (
            "squares.npz --set network=resnet --precision bf16",
            "no bf16",
        ),
        ("words.csv --set network=resnet", "is a table"),
        ("bare.npy --method ada-gvae", "--factors"),
        ("bare.npy --reg labels", "--factors"),
        ("bare.npy --set hold_out=a=1", "--factors"),
    ] {
        scratch
            .run(&format!("train {flags} --steps 1 --out run"))
            .expect(2, &[phrase]);
        assert!(!scratch.path("run").exists(), "{flags}");
    }
}

#[test]
fn a_regulariser_cannot_be_slipped_into_a_run() {
    let scratch = Scratch::new();
    scratch.train("--steps 10 --no-report --out run");
    scratch.write(
        "run/config.toml",
        scratch.text("run/config.toml") + "reg = 'hfs'\n",
    );
    let outcome = scratch.run("train --resume run --steps 20");
    outcome.expect(2, &["trained without 'reg'"]);
}

#[test]
fn a_report_names_the_network_unless_it_is_the_default() {
    let scratch = Scratch::new();
    for (network, is_named) in [("conv", false), ("resnet", true)] {
        scratch.train(&format!(
            "--set network={network} --steps 2 --out {network}"
        ));
        let page = scratch.text(&format!("{network}/report.html"));
        let fact = format!("<dt>network</dt><dd>{network}</dd>");
        assert_eq!(page.contains(&fact), is_named, "{network}");
    }
}
