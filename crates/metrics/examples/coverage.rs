//! Measures how often the intervals cover the mean score of tables of their size.
//!
//! `coverage METRICS TABLES [SCENARIO]...`. The mean comes from five times as many further tables.

use std::error::Error;

use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use unbraid_metrics::{Factor, FactorKind, Options, Scores, Selection, score_arrays};

const CLASSES: [u32; 3] = [3, 6, 10];
const LATENTS: usize = 6;

/// Three factors, a latent that follows each, and three latents of noise.
#[derive(Clone, Copy)]
struct Scenario {
    name: &'static str,
    rows: usize,
    /// Continuous factors are Gaussian; discrete ones are uniform on [−1, 1].
    kind: FactorKind,
    /// The weight of a latent's own factor.
    signal: f64,
    /// The weight of the next factor.
    leak: f64,
    noise: f64,
    /// Rows of a group share their factors and most of their noise.
    group_size: usize,
}

const TYPICAL: Scenario = Scenario {
    name: "typical",
    rows: 1000,
    kind: FactorKind::Discrete,
    signal: 1.0,
    leak: 0.15,
    noise: 0.2,
    group_size: 1,
};

#[rustfmt::skip]
const SCENARIOS: [Scenario; 9] = [
    TYPICAL,
    Scenario { name: "short", rows: 300, ..TYPICAL },
    Scenario { name: "long", rows: 10_000, ..TYPICAL },
    Scenario { name: "clean", leak: 0.0, noise: 0.05, ..TYPICAL },
    Scenario { name: "noisy", noise: 0.6, ..TYPICAL },
    Scenario { name: "tangled", leak: 0.7, ..TYPICAL },
    Scenario { name: "useless", signal: 0.0, leak: 0.0, noise: 1.0, ..TYPICAL },
    Scenario { name: "continuous", kind: FactorKind::Continuous, ..TYPICAL },
    Scenario { name: "grouped", group_size: 10, ..TYPICAL },
];

impl Scenario {
    fn score(&self, seed: u64, metrics: &Selection, resamples: Option<usize>) -> Scores {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let groups: Vec<usize> = (0..self.rows).map(|row| row / self.group_size).collect();
        let count = self.rows.div_ceil(self.group_size);
        let v = Array2::from_shape_fn((count, CLASSES.len()), |(_, k)| match self.kind {
            FactorKind::Continuous => 0.6 * rng.sample::<f64, _>(StandardNormal),
            _ => 2.0 * f64::from(rng.random_range(0..CLASSES[k])) / f64::from(CLASSES[k] - 1) - 1.0,
        });
        let mut normal = || rng.sample::<f64, _>(StandardNormal);
        let shared_noise = Array2::from_shape_simple_fn((count, LATENTS), &mut normal);
        let codes = Array2::from_shape_fn((self.rows, LATENTS), |(row, j)| {
            let v = v.row(groups[row]);
            let follows = |own| self.signal * own + self.leak * v[(j + 1) % v.len()];
            let noise = 0.8 * shared_noise[[groups[row], j]] + 0.6 * normal();
            v.get(j).map_or(0.0, follows) + self.noise * noise
        });
        let factors = (0..CLASSES.len()).map(|k| {
            Factor::new(
                &format!("f{k}"),
                self.kind,
                groups.iter().map(|&group| v[[group, k]]).collect(),
            )
        });
        let options = Options {
            metrics: metrics.clone(),
            seed,
            resamples,
            groups: (self.group_size > 1).then_some(&groups),
            ..Options::default()
        };
        score_arrays(codes.view(), &factors.collect::<Vec<_>>(), &options)
            .expect("the table is valid")
    }

    /// Each metric's key, and the percentage of `tables` whose interval covers its mean.
    fn coverage(&self, metrics: &Selection, tables: u64) -> Vec<(&'static str, f64)> {
        let simulate = |seeds: std::ops::Range<u64>, resamples| -> Vec<Scores> {
            seeds
                .into_par_iter()
                .map(|seed| self.score(seed, metrics, resamples))
                .collect()
        };
        let calibrated = simulate(0..tables, None);
        let further = simulate(tables..6 * tables, Some(0));
        let percentage = |key| {
            let values: Vec<f64> = further
                .iter()
                .filter_map(|scores| scores.value(key))
                .collect();
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let intervals = calibrated
                .iter()
                .filter_map(|scores| scores.get(key)?.interval);
            let covering = intervals.filter(|[low, high]| (*low..=*high).contains(&mean));
            100.0 * covering.count() as f64 / tables as f64
        };
        let keys = calibrated.iter().take(1).flat_map(|scores| &scores.metrics);
        keys.map(|score| (score.metric.key, percentage(score.metric.key)))
            .collect()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [metrics, tables, names @ ..] = &arguments[..] else {
        return Err("usage: coverage METRICS TABLES [SCENARIO]...".into());
    };
    let (metrics, tables) = (metrics.parse()?, tables.parse()?);
    for scenario in SCENARIOS {
        if names.is_empty() || names.iter().any(|name| name == scenario.name) {
            print!("{:<11}", scenario.name);
            for (key, percentage) in scenario.coverage(&metrics, tables) {
                print!(" {key} {percentage:.1}%");
            }
            println!();
        }
    }
    Ok(())
}

#[test]
fn intervals_cover_the_mean_90_to_99_times_in_100() {
    let scenario = Scenario {
        rows: 500,
        ..TYPICAL
    };
    let coverage = scenario.coverage(&"mig,3charm,sap".parse().unwrap(), 200);
    assert_eq!(coverage.len(), 4);
    for (key, percentage) in coverage {
        assert!((90.0..=99.0).contains(&percentage), "{key}: {percentage}%");
    }
}
