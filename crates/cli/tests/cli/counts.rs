//! Training on a table of counts.

use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::scratch::{Scratch, number};

pub const GENES: usize = 120;

/// Settings for a small model that learns the cells in a second or two.
pub const QUICK: &str = "--factors activity --method beta-vae --set beta=1 --set column_weight=1 \
                         --set hidden=32 --set latents=2 --set lr=0.003 --set lr_decay=0 --set batch_size=32";

/// `cells.csv`: a cell's `activity` raises its first 40 genes and lowers the next 40. Its depth
/// scales all of them, and its `batch` means nothing. Returns the counts.
pub fn write_cells(scratch: &Scratch) -> Array2<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let names = Vec::from_iter((0..GENES).map(|gene| format!("g{gene}")));
    let mut text = format!("cell_id,activity,batch,{}\n", names.join(","));
    let mut counts = Array2::zeros((500, GENES));
    for (row, mut cells) in counts.rows_mut().into_iter().enumerate() {
        let (activity, depth) = (rng.random_range(-1.5..1.5), rng.random_range(0.3..1.2));
        for (gene, count) in cells.iter_mut().enumerate() {
            // A Poisson count is the number of arrivals in a time.
            let mut time = depth * f64::exp(activity * [1.0, -1.0, 0.0][gene / 40]);
            while {
                time += (1.0 - rng.random::<f64>()).ln();
                time > 0.0
            } {
                *count += 1.0;
            }
        }
        let cells = Vec::from_iter(cells.iter().map(f64::to_string)).join(",");
        text += &format!("c{row},{activity:.3},{},{cells}\n", ["a", "b"][row % 2]);
    }
    scratch.write("cells.csv", text);
    counts
}

pub fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let [a, b] = [a, b].map(|all| ndarray::aview1(all).to_owned());
    let [a, b] = [a, b].map(|all| &all - all.mean().unwrap());
    a.dot(&b) / (a.dot(&a) * b.dot(&b)).sqrt()
}

#[test]
fn counts_are_recognised_learned_and_decoded() {
    let scratch = Scratch::new();
    let counts = write_cells(&scratch);
    let train = format!("train cells.csv {QUICK} --steps 600 --out run");
    scratch.run(&train).expect(0, &["modelled as counts"]);
    scratch.json("encode run cells.csv --out codes.csv");
    let follows = |values: &[f64]| {
        let codes = ["z0", "z1"].map(|name| scratch.numbers("codes.csv", name));
        let used = codes.iter().filter(|z| ndarray::aview1(z).var(0.0) > 0.1);
        used.map(|z| correlation(z, values).abs())
            .fold(0.0, f64::max)
    };
    let totals = counts.sum_axis(ndarray::Axis(1)).to_vec();
    assert!(follows(&scratch.numbers("cells.csv", "activity")) > 0.9);
    assert!(follows(&totals) < 0.3, "the size factor explains the depth");

    // A decoded row holds the mean counts of a row with the median total.
    scratch.json("decode run codes.csv --out back.csv");
    let gene = |gene| scratch.numbers("back.csv", &format!("g{gene}"));
    let total: f64 = (0..GENES).map(|at| gene(at)[0]).sum();
    let smaller = totals.iter().filter(|&&own| own < total).count();
    assert!((225..275).contains(&smaller), "{total}");
    assert!(correlation(&gene(0), &scratch.numbers("cells.csv", "activity")) > 0.9);

    // The dispersions are learned and stored, so a run in two parts ends as the whole one does.
    scratch.json(&format!(
        "train cells.csv {QUICK} --steps 300 --no-report --out parts"
    ));
    let resumed = scratch.json("train --resume parts --steps 600 --threads 1");
    assert_eq!(
        scratch.read("parts/model.safetensors"),
        scratch.read("run/model.safetensors")
    );
    let loss = |group: &str| number(&resumed["reconstruction"][group]["loss"]);
    assert!(loss("held_out") < 1.15 * loss("training"));
}

#[test]
fn the_setting_overrules_the_guess_and_a_stored_run_keeps_its_reading() {
    let scratch = Scratch::new();
    write_cells(&scratch);
    let is_counts = |line: &str| {
        let outcome = scratch.run(&format!("train {line} --steps 2 --no-report"));
        outcome.expect(0, &[]).stderr.contains("modelled as counts")
    };
    assert!(!is_counts(&format!(
        "cells.csv {QUICK} --set counts=no --out plain"
    )));
    assert!(!is_counts(
        "cells.csv:g0..g9 --method beta-vae --out narrow"
    ));
    assert!(is_counts(
        "cells.csv:g0..g9 --method beta-vae --set counts=yes --out forced"
    ));
    scratch
        .run("train cells.csv --set counts=yes --out negative")
        .expect(2, &["activity", "cannot be a count"]);

    // A run from before the setting has no such line.
    let config = scratch.text("plain/config.toml");
    assert!(config.contains("counts = \"no\"\n"));
    scratch.write("plain/config.toml", config.replace("counts = \"no\"\n", ""));
    assert!(!is_counts("--config plain/config.toml --out again"));
    assert!(!is_counts(&format!(
        "cells.csv {QUICK} --out plain --or-resume"
    )));
}
