//! Tests that need more than Rust. `.ci/run` provides it; see CONTRIBUTING.md.

use serde_json::Value;

use crate::scratch::{Outcome, Scratch};

pub fn need(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("set {variable}: see CONTRIBUTING.md"))
}

/// The JSON that a Python script prints.
pub fn python(scratch: &Scratch, script: &str) -> Value {
    let output = scratch
        .program(&need("UNBRAID_TEST_PYTHON"))
        .args(["-c", script])
        .output();
    serde_json::from_str(&Outcome::from(output.unwrap()).expect(0, &[]).stdout).unwrap()
}

fn train_on_dsprites(scratch: &Scratch, flags: &str) -> Value {
    let data = format!(
        "{}/dsprites/dsprites_downsampled.npz",
        need("UNBRAID_TEST_DATA")
    );
    let line = "train --preset standard --method beta-tcvae --set beta=6 --set lr=1e-3 --json";
    let output = scratch
        .command(&format!("{line} {flags}"))
        .arg(data)
        .output();
    serde_json::from_str(&Outcome::from(output.unwrap()).expect(0, &[]).stdout).unwrap()
}

/// The expected mean is PyTorch 2.16's, given this seed's initial weights, batches and noise. It
/// falls by 60 from the first step's loss, so it checks every gradient and Adam. Later steps
/// magnify rounding, and cannot be compared.
#[test]
#[ignore = "needs dSprites in UNBRAID_TEST_DATA"]
fn the_first_steps_on_dsprites_equal_pytorch() {
    let summary = train_on_dsprites(&Scratch::new(), "--seed 2 --steps 10 --no-report");
    let reconstruction = summary["losses"]["reconstruction"].as_f64().unwrap();
    assert!((reconstruction - 2775.5125).abs() < 0.05, "{summary}");
}

/// Rounding alone decides which optimum a run finds, so on another instruction set this seed is
/// another draw. The bounds cover the seeds that were tried, in unbraid and in PyTorch.
#[test]
#[ignore = "needs dSprites in UNBRAID_TEST_DATA"]
fn training_on_dsprites_ends_among_the_known_runs() {
    let summary = train_on_dsprites(&Scratch::new(), "--steps 2000");
    let number = |path| summary.pointer(path).unwrap().as_f64().unwrap();
    assert!(
        (92.0..122.0).contains(&number("/losses/reconstruction")),
        "{summary}"
    );
    assert!((9.0..12.5).contains(&number("/losses/kl")), "{summary}");
    assert!(
        number("/metrics/mig/interval/0") > 10.0 * number("/metrics/mig/chance"),
        "{summary}"
    );
}

#[test]
#[ignore = "needs UNBRAID_TEST_PYTHON with tensorboard"]
fn tensorboard_reads_the_events_of_a_resumed_run() {
    let scratch = Scratch::new();
    scratch.train("--steps 30 --no-report --out run");
    scratch.json("train --resume run --steps 60 --no-report");
    let events = python(
        &scratch,
        "import json
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
run = EventAccumulator('run').Reload()
print(json.dumps({tag: [[e.step, e.value] for e in run.Scalars(tag)] for tag in run.Tags()['scalars']}))",
    );
    for term in ["reconstruction", "kl", "tc", "loss"] {
        let point = |line: &Value| {
            serde_json::json!([line["step"], f64::from(line[term].as_f64().unwrap() as f32)])
        };
        assert_eq!(
            events[term],
            Value::from_iter(scratch.log("run").iter().map(point)),
            "{term}"
        );
    }
    assert_eq!(events["kl"].as_array().unwrap().len(), 6);
}

/// The network here is written from the description of the weights in `docs/runs.md`.
#[test]
#[ignore = "needs UNBRAID_TEST_PYTHON with numpy and safetensors"]
fn numpy_gets_our_codes_from_our_weights() {
    let scratch = Scratch::new();
    let recipe = "--set pixels=centred --set leak=0.2 --set lr=5e-3 --set beta=1";
    scratch.train(&format!("{recipe} --steps 150 --no-report --out run"));
    scratch.json("encode run --out codes.npz");
    let error = python(
        &scratch,
        "import numpy as np
from safetensors.numpy import load_file
w = load_file('run/model.safetensors')
x = np.load('squares.npz')['images'] / 255 - w['encoder.centre']
relu = lambda x: np.maximum(x, 0.2 * x)
for k in range(2):
    padded = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
    patches = np.lib.stride_tricks.sliding_window_view(padded, (4, 4), (1, 2))[:, ::2, ::2]
    x = np.einsum('nyxcij,ijco->nyxo', patches, w[f'encoder.{k}.weight'])
    x = relu(x + w[f'encoder.{k}.bias'])
x = relu(x.reshape(144, -1) @ w['encoder.2.weight'] + w['encoder.2.bias'])
x = x @ w['encoder.3.weight'] + w['encoder.3.bias']
codes = np.load('codes.npz')
print(abs(x - np.hstack([codes['mean'], codes['log_variance']])).max())",
    );
    assert!(error.as_f64().unwrap() < 1e-4, "{error}");
}

#[test]
#[ignore = "takes minutes"]
fn the_demo_separates_the_rooms_factors() {
    let scratch = Scratch::new();
    let summary = scratch.json("demo");
    // Other kernels make another draw. No seed of the former recipe reached 0.85.
    let score = |name: &str| summary["metrics"][name]["value"].as_f64().unwrap();
    assert!(score("dci_disentanglement") > 0.85 && score("dci_informativeness_test") > 0.97);
    assert!(scratch.text("runs/demo/report.html").contains("floor_hue"));
}
