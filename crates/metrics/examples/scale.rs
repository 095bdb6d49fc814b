//! Times default scoring of a large simulated `f32` table, and reports the peak memory on Linux.
//!
//! `scale ROWS LATENTS FACTORS CLASSES`. Each latent mixes two factors with noise.

use std::error::Error;
use std::time::Instant;

use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use unbraid_metrics::{Factor, FactorKind, Options, score_arrays};

fn main() -> Result<(), Box<dyn Error>> {
    let sizes: Vec<usize> = std::env::args()
        .skip(1)
        .map(|n| n.parse())
        .collect::<Result<_, _>>()?;
    let [rows, latents, count @ (1..), classes @ (1..)] = sizes[..] else {
        return Err("usage: scale ROWS LATENTS FACTORS CLASSES".into());
    };
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let factors = (0..count).map(|k| Factor {
        labels: Vec::new(),
        name: format!("f{k}"),
        kind: FactorKind::Discrete,
        values: (0..rows)
            .map(|_| rng.random_range(0..classes) as f64)
            .collect(),
    });
    let factors: Vec<Factor> = factors.collect();
    let codes = Array2::from_shape_fn((rows, latents), |(row, j)| {
        let [main, other] = [j, j / count].map(|k| factors[k % count].values[row] / classes as f64);
        (main + 0.5 * other + 0.3 * rng.sample::<f64, _>(StandardNormal)) as f32
    });

    let start = Instant::now();
    let scores = score_arrays(codes.view(), &factors, &Options::default())?;
    println!(
        "{:.1} s; the array takes {} kB",
        start.elapsed().as_secs_f64(),
        codes.len() * 4 / 1024
    );
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("peak memory {}", peak.trim());
    }
    for note in &scores.notes {
        println!("{note}");
    }
    Ok(())
}
