//! The toy experiment of Uscidda et al. (2025), and a variant with outliers.
//!
//! `cargo run --release -p unbraid-ot --example toy -- [FIGURE.svg] [SEEDS]`
//!
//! It prints each set-up's mean and standard deviation over the seeds, and draws the first seed.

mod experiment;
mod figure;
mod mlp;

use std::error::Error;

use ndarray::Array1;
use rayon::prelude::*;

use experiment::{Outcome, Regulariser, Setup, Target};

const COLUMNS: [(&str, Regulariser); 4] = [
    ("No regulariser", Regulariser::None),
    ("Distortion", Regulariser::Distortion),
    ("Gap", Regulariser::Gap),
    ("Robust gap", Regulariser::RobustGap),
];

const ROWS: [([&str; 2], Target, bool); 4] = [
    (["Square,", "clean"], Target::Square, false),
    (["Circle,", "clean"], Target::Circle, false),
    (["Square,", "outliers"], Target::Square, true),
    (["Circle,", "outliers"], Target::Circle, true),
];

fn over_seeds(setup: Setup, seeds: u64) -> unbraid_ot::Result<Vec<Outcome>> {
    (0..seeds)
        .into_par_iter()
        .map(|seed| setup.run(seed))
        .collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let path = args.next().unwrap_or_else(|| "toy.svg".into());
    let seeds = args.next().map_or(Some(10), |seeds| seeds.parse().ok());
    let seeds = seeds
        .filter(|&seeds| seeds >= 2)
        .ok_or("SEEDS must be 2 or more")?;

    let titles = COLUMNS.map(|(title, _)| title);
    println!(
        "| Fit / distortion | {} |\n|---|---|---|---|---|",
        titles.join(" | ")
    );
    let mut table = Vec::new();
    for (label, target, outliers) in ROWS {
        let run = |(_, regulariser)| {
            let setup = Setup {
                target,
                regulariser,
                outliers,
            };
            over_seeds(setup, seeds)
        };
        let cells = COLUMNS
            .into_iter()
            .map(run)
            .collect::<Result<Vec<_>, _>>()?;
        let summaries: Vec<String> = cells.iter().map(|cell| summary(cell)).collect();
        println!("| {} | {} |", label.join(" "), summaries.join(" | "));
        table.push(cells);
    }
    let rows = ROWS
        .iter()
        .zip(&table)
        .map(|(&(label, target, _), cells)| figure::Row {
            label,
            target,
            outcomes: cells.iter().map(|cell| &cell[0]).collect(),
        });
    let svg = figure::draw(&titles, &Vec::from_iter(rows));
    std::fs::write(&path, svg).map_err(|error| format!("cannot write '{path}': {error}"))?;
    eprintln!("drew '{path}'");
    Ok(())
}

fn summary(outcomes: &[Outcome]) -> String {
    let spread = |measure: fn(&Outcome) -> f64| {
        let values = Array1::from_iter(outcomes.iter().map(measure));
        format!(
            "{:.3} ± {:.3}",
            values.sum() / values.len() as f64,
            values.std(1.0)
        )
    };
    format!("{} / {}", spread(|o| o.fit), spread(|o| o.distortion))
}

/// Only differences of three standard errors or more. On the square the gap lowers the distortion by
/// about as much as seeds vary, which takes more seeds to show than a test can afford.
#[test]
fn the_gap_costs_less_fit_than_distortion_does_and_keeps_angles() {
    let means = |target, regulariser| {
        let setup = Setup {
            target,
            regulariser,
            outliers: false,
        };
        let outcomes = over_seeds(setup, 5).unwrap();
        let mean = |measure: fn(&Outcome) -> f64| outcomes.iter().map(measure).sum::<f64>() / 5.0;
        (mean(|o| o.fit), mean(|o| o.distortion))
    };
    let [none, distortion, gap] = [0, 1, 2].map(|column| means(Target::Square, COLUMNS[column].1));
    assert!(
        distortion.1 < gap.1.min(none.1),
        "{none:?} {distortion:?} {gap:?}"
    );
    assert!(
        distortion.0 > gap.0.max(none.0),
        "{none:?} {distortion:?} {gap:?}"
    );
    let [none, gap] = [0, 2].map(|column| means(Target::Circle, COLUMNS[column].1));
    assert!(gap.1 < none.1, "{none:?} {gap:?}");
}
