//! Times a replayed step on a GPU, and counts its launches and waits. `benchmarks/gpu.py` runs it.
//!
//! `cargo run --release -p unbraid-run --features gpu --example gpu_step -- RUNS STEPS [KEY=VALUE]...`
//!
//! The runs train in one pack on `shapes3d-lookalike`, with the default recipe unless a method is set.

use std::time::Instant;

use unbraid_core::Context;
use unbraid_learn::{Gpu, GpuCounts, Packs, Trainer};
use unbraid_run::config::{Config, layers};
use unbraid_run::data::open::open;
use unbraid_run::hardware::isa;
use unbraid_run::train::{check_feasible, new_trainer};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: gpu_step RUNS STEPS [KEY=VALUE]...";

/// The run is so long that no rotation or revival falls within the timed steps.
fn config(seed: usize, given: &[String]) -> Result<Config> {
    let own = [
        "data=shapes3d-lookalike".into(),
        "steps=10000000".into(),
        format!("seed={seed}"),
    ];
    let pair = |setting: &String| {
        setting
            .split_once('=')
            .map(|(key, value)| (key.into(), value.into()))
    };
    let settings: Option<Vec<_>> = own.iter().chain(given).map(pair).collect();
    Ok(Config::resolve(
        &[layers::given(&settings.ok_or(USAGE)?)?],
        &Context::default(),
    )?)
}

fn main() -> Result<()> {
    let args = Vec::from_iter(std::env::args().skip(1));
    let [runs, steps, given @ ..] = &args[..] else {
        return Err(USAGE.into());
    };
    let (runs, steps): (usize, u64) = (runs.parse::<usize>()?.max(1), steps.parse()?);
    let configs: Vec<_> = (0..runs)
        .map(|seed| config(seed, given))
        .collect::<Result<_>>()?;
    let data = open(
        configs[0].data(),
        configs[0].open_options()?,
        &Context::default(),
    )?
    .dataset;
    let (gpu, (parameters, bytes)) = (
        Gpu::open(1)?[0],
        check_feasible(&configs[0], &*data, isa()?)?,
    );
    let mut trainers = Vec::new();
    for (config, seat) in configs.iter().zip(Packs::new(gpu, runs, bytes).open(runs)) {
        let mut trainer = new_trainer(config, None, None, &*data, isa()?)?;
        trainer.place(seat)?;
        trainers.push(trainer);
    }

    // The first round records the step.
    Trainer::advance_all(&mut trainers)?;
    let (first, before, start) = (trainers[0].step(), GpuCounts::so_far(), Instant::now());
    while trainers[0].step() < first + steps.max(1) {
        Trainer::advance_all(&mut trainers)?;
    }
    let (taken, counts) = (
        (trainers[0].step() - first) as f64,
        GpuCounts::so_far() - before,
    );
    let result = serde_json::json!({
        "card": gpu.name(),
        "parameters": parameters,
        "data_on_card": trainers[0].has_data_on_gpu(),
        "ms": 1e3 * start.elapsed().as_secs_f64() / (taken * runs as f64),
        "launches": counts.launches as f64 / taken,
        "waits": counts.waits as f64 / taken,
    });
    println!("{result}");
    Ok(())
}
