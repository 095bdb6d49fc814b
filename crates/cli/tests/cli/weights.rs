//! The weights of a loss's terms, and a custom regulariser in Rust.

use unbraid::{Context, CustomRegulariser, Gradients, Matrix, TrainOptions, train};

use crate::scratch::{Scratch, number};

const SMALL: &str = "--method beta-vae --set network=mlp --set hidden=64 --no-report";

#[test]
fn an_automatic_weight_follows_what_reconstruction_can_gain() {
    let scratch = Scratch::new();
    let weights = |data: &str| {
        let line = format!(
            "train {data} {SMALL} --reg hfs --reg gmg --reg dst --set batch_size=4 --steps 100"
        );
        let log = scratch.log(scratch.json(&line)["run"].as_str().unwrap());
        assert_eq!(log[0]["hfs_weight"], 0.0);
        ["hfs_weight", "gmg_weight", "dst_weight"].map(|name| number(&log[log.len() - 1][name]))
    };
    let is_near = |found: [f64; 3], expected: [f64; 3]| {
        (0..3).all(|at| (found[at] / expected[at] - 1.0).abs() < 0.1)
    };
    let large = weights("shapes3d-lookalike");
    assert!(is_near(large, [10.0, 300.0, 10.0]), "{large:?}");
    let small = "shapes3d-lookalike --image-size 32";
    assert!(is_near(weights(small), large.map(|weight| weight / 4.0)));
    assert!(is_near(
        weights(&format!("{small} --set weigh_as=64")),
        large
    ));
}

#[test]
fn the_gap_at_its_default_spares_the_reconstruction_of_a_small_network() {
    let scratch = Scratch::new();
    let loss = |flags: &str| {
        let line = format!(
            "train dsprites-lookalike --image-size 16 {SMALL} --set beta=1 --set lr=3e-3 --steps 600 {flags}"
        );
        number(&scratch.json(&line)["losses"]["reconstruction"])
    };
    let plain = loss("");
    assert!(loss("--reg gmg") < 1.05 * plain);
    assert!(loss("--reg gmg:weight=300") > 1.2 * plain);
}

#[test]
fn a_longer_run_says_that_the_warm_up_moves() {
    let scratch = Scratch::new();
    scratch.json(&format!(
        "train soft-discs {SMALL} --reg hfs --steps 10 --out run"
    ));
    let longer = scratch.run("train --resume run --steps 20 --no-report");
    longer.expect(0, &["stretch to the new end: hfs.weight"]);
    let again = scratch.run("train soft-discs --reg hfs --steps 1 --no-report");
    again.expect(0, &["has hfs already"]);
}

#[test]
fn a_comparison_ranks_reconstructions_only_in_one_unit() {
    let scratch = Scratch::new();
    scratch.write_people();
    let best = |data: &str, settings: [&str; 2]| {
        for setting in settings {
            let flags = format!(
                "--method beta-vae --set hidden=32 --set {setting} --steps 400 --no-report"
            );
            scratch.json(&format!("train {data} {flags} --out {data}-runs/{setting}"));
        }
        let rows =
            scratch.json(&format!("compare {data}-runs --metrics reconstruction"))["summary"]
                .clone();
        let is_best =
            |row: &&serde_json::Value| row["metrics"]["reconstruction"]["standing"] == "best";
        rows.as_array()
            .unwrap()
            .iter()
            .find(is_best)
            .map(|row| row["name"].to_string())
    };
    let heavier = best("people.csv", ["column_weight=1", "column_weight=20"]);
    assert!(heavier.unwrap().contains("column_weight=20"));
    assert_eq!(
        best(
            "squares.npz",
            ["likelihood=bernoulli", "likelihood=gaussian"]
        ),
        None
    );
}

#[test]
fn a_gradient_that_a_term_leaves_out_is_named() {
    let scratch = Scratch::new();
    let attempt = |name: &str, is_complete: bool| {
        // The mean of the squared reconstructions, plus that of the log variances.
        let term = CustomRegulariser::new(move |batch| {
            let (pixels, logs) = (&batch.reconstructions, batch.log_variance.as_ref().unwrap());
            let [count, latents] =
                [pixels.as_slice().len(), logs.as_slice().len()].map(|n| n as f64);
            let squares: f64 = pixels
                .as_slice()
                .iter()
                .map(|&p| f64::from(p).powi(2))
                .sum();
            let value = squares / count + logs.as_slice().iter().sum::<f64>() / latents;
            let mut gradients = Gradients::default();
            gradients.log_variance = Some(Matrix::new(
                vec![1.0 / latents; latents as usize],
                logs.columns(),
            )?);
            if is_complete {
                let slopes = pixels.as_slice().iter().map(|p| 2.0 * p / count as f32);
                gradients.reconstructions = Some(Matrix::new(slopes.collect(), pixels.columns())?);
            }
            Ok((value, gradients))
        });
        let mut options = TrainOptions::new("soft-discs")
            .custom(term)
            .set("method", "beta-vae");
        options.report = false;
        train(
            &options.set("steps", 2).out(scratch.path(name)),
            &Context::default(),
        )
    };
    assert_eq!(attempt("whole", true).unwrap().steps, 2);
    let error = attempt("part", false).unwrap_err().to_string();
    assert!(
        error.contains("with respect to the reconstructions"),
        "{error}"
    );
}
