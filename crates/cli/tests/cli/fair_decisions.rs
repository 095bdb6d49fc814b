//! What `unbraid fair fit` chooses by default, and the probabilities that `fair apply` writes.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::scratch::{Scratch, number};

const LINEAR: &str = "--methods probe,reweighting,balanced-leace,fair-probe";

/// Writes `x.csv` and `y.csv`, in which the group `s` has the second class at the given rate.
fn task(rates: [f64; 2], signal: f64) -> Scratch {
    let (scratch, mut rng) = (Scratch::new(), ChaCha8Rng::seed_from_u64(0));
    let (mut x, mut y) = (String::from("z0,z1,z2\n"), String::from("y,s\n"));
    for _ in 0..16_000 {
        let group = usize::from(rng.random_bool(0.67));
        let class = usize::from(rng.random_bool(rates[group]));
        let [a, b, c] = [signal * class as f64, 2.0 * group as f64, 0.0]
            .map(|mean| mean + (0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0);
        x += &format!("{},{},{c}\n", a + b, a - b);
        y += &format!("{class},{group}\n");
    }
    scratch.write("x.csv", x);
    scratch.write("y.csv", y);
    scratch
}

fn fit(scratch: &Scratch, flags: &str) -> Value {
    scratch.json(&format!(
        "fair fit x.csv y.csv --target y --sensitive s {flags}"
    ))
}

/// The measures of `fair apply` on all rows.
fn applied(scratch: &Scratch, flags: &str) -> Value {
    scratch.json(&format!("fair apply {flags} x.csv --out d.csv"));
    scratch.json("fair check d.csv y.csv --target y --sensitive s")
}

#[test]
fn the_default_decisions_are_fairer_than_the_plain_models() {
    let scratch = task([0.11, 0.3], 1.6);
    let fit = fit(&scratch, "--steps 200 --set tries=1 --out fit");
    let (plain, default) = (
        applied(&scratch, "fit --method probe"),
        applied(&scratch, "fit"),
    );
    assert!(
        number(&plain["eo_mean"]) > 0.07 && number(&default["eo_mean"]) < 0.04,
        "{default}"
    );
    assert!(number(&default["accuracy"]) > number(&plain["accuracy"]) - 0.015);

    let written = scratch.json("fair apply fit x.csv --out z.npy");
    assert_eq!(
        [&written["method"], &written["embedder"]],
        [&fit["winner"], &fit["embedder"]]
    );
    let leak = |method: &str| number(&fit["methods"][method]["leakage"]["mlp"]);
    assert!(leak(fit["embedder"].as_str().unwrap()) < 0.6 && leak("probe") > 0.8);
    assert!(scratch.text("fit/report.html").contains("the winner: "));
}

#[test]
fn each_criterion_is_met_on_its_own_measure() {
    let scratch = task([0.11, 0.3], 1.6);
    for (criterion, key, range) in [
        ("equal-opportunity", "tpr_gap", 0.0..0.05),
        ("demographic-parity", "dp", 0.0..0.04),
        ("worst-group-accuracy", "wga", 0.74..1.0),
        ("equalized-odds --max-gap 0.5", "eo_mean", 0.07..0.5),
    ] {
        let _ = std::fs::remove_dir_all(scratch.path("fit"));
        fit(
            &scratch,
            &format!("{LINEAR} --criterion {criterion} --out fit"),
        );
        let found = number(&applied(&scratch, "fit")[key]);
        assert!(range.contains(&found), "{criterion}: {found}");
    }
}

#[test]
fn a_model_that_is_hardly_better_than_a_constant_cannot_win() {
    let scratch = task([0.08, 0.35], 1.3);
    // Reweighting is the fairer, but no more accurate than always answering 0.
    let fit = fit(
        &scratch,
        "--methods probe,reweighting --set tries=1 --out fit",
    );
    let gap = |method: &str| number(&fit["methods"][method]["validation_gap"]);
    assert!(gap("reweighting") < gap("probe"), "{}", fit["methods"]);
    let is_told = fit["warnings"]
        .to_string()
        .contains("no useful model has a gap within 0.03");
    assert!(fit["winner"] == "probe" && is_told, "{}", fit["verdict"]);

    let noise = task([0.2, 0.2], 0.0);
    let line = format!("fair fit x.csv y.csv --target y --sensitive s {LINEAR}");
    noise
        .run(&line)
        .expect(0, &["no model is clearly more accurate than a constant"]);
}

#[test]
fn without_bias_no_accuracy_is_lost() {
    let fit = fit(&task([0.3, 0.3], 1.6), LINEAR);
    let accuracy = |method: &Value| number(&fit["methods"][method.as_str().unwrap()]["accuracy"]);
    assert!(accuracy(&fit["winner"]) > accuracy(&fit["plain"]) - 0.005);
}

#[test]
fn probabilities_are_calibrated_whatever_the_penalty_and_the_weights() {
    let scratch = task([0.11, 0.3], 1.6);
    fit(
        &scratch,
        &format!("{LINEAR} --set c=1e-4 --set tries=1 --out fit"),
    );
    for method in ["probe", "reweighting", "balanced-leace", "fair-probe"] {
        applied(&scratch, &format!("fit --method {method}"));
        let (said, actual) = (
            scratch.numbers("d.csv", "p(1)"),
            scratch.numbers("y.csv", "y"),
        );
        for range in [0.0..0.1, 0.1..0.4, 0.6..1.0] {
            let rows = Vec::from_iter((0..said.len()).filter(|&row| range.contains(&said[row])));
            let error =
                rows.iter().map(|&row| said[row] - actual[row]).sum::<f64>() / rows.len() as f64;
            assert!(error.abs() < 0.04, "{method} in {range:?}: {error}");
        }
    }
}

#[test]
fn a_flip_of_embeddings_changes_the_deployed_decision() {
    let scratch = task([0.11, 0.3], 1.6);
    fit(
        &scratch,
        "--methods fair-latent,fair-probe --set tries=1 --out fit",
    );
    let found = scratch
        .json("fair counterfactual fit x.csv --flip --to 1 --hold z2 --rows 300 --out c.csv");
    let [sought, reversed] = ["sought", "found"].map(|key| number(&found["reversals"][key]));
    assert!(
        sought > 200.0 && reversed > 0.95 * sought,
        "{}",
        found["reversals"]
    );
    scratch.json("fair apply fit c.csv --out d.csv");
    let (said, decided) = (
        scratch.cells("c.csv", "decision"),
        scratch.cells("d.csv", "predicted"),
    );
    let is_reversed = |row: &usize| said[*row] == "0 -> 1" && decided[*row] == "1";
    assert_eq!((0..600).filter(is_reversed).count() as f64, reversed);
    let (held, given) = (
        scratch.numbers("c.csv", "z2"),
        scratch.numbers("x.csv", "z2"),
    );
    assert!((0..600).all(|row| (held[row] - given[row / 2]).abs() < 1e-5));
}
