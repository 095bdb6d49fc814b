//! Times what each regulariser adds to a step of β-TCVAE on `shapes3d-lookalike`.
//!
//! `cargo run --release -p unbraid-learn --example regulariser_cost -- SIDE STEPS [NAME]...`
//!
//! The runs take turns step by step, so that a slow spell of the machine hits them all.

use std::error::Error;
use std::time::Instant;

use unbraid_core::settings::Settings;
use unbraid_data::{Dataset, OpenOptions, open};
use unbraid_learn::{Isa, Loader, METHODS, ModelConfig, REGULARISERS, TRAINER_KEYS, Trainer};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn settings(regulariser: &str) -> Result<Settings> {
    let own = match REGULARISERS.iter().find(|info| info.name == regulariser) {
        Some(info) => info.keys,
        None if regulariser == "none" => &[],
        None => return Err(format!("there is no regulariser '{regulariser}'").into()),
    };
    let keys = [
        TRAINER_KEYS,
        &METHODS[0].network_keys(),
        METHODS[0].loss_keys,
        own,
    ]
    .concat();
    Ok(Settings::new(&keys, &toml::Table::new())?)
}

fn trainer<'a>(data: &'a dyn Dataset, settings: &'a Settings) -> Result<Trainer<'a>> {
    let loader = Loader::new(data, &METHODS[0].batch_spec(settings), settings, None)?;
    let method = (METHODS[0].build)(&ModelConfig::for_training(
        settings,
        &loader,
        Isa::detect()?,
    ));
    Ok(Trainer::new(method, loader, settings))
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [side, steps, names @ ..] = &args[..] else {
        return Err("usage: regulariser_cost SIDE STEPS [NAME]...".into());
    };
    let (side, steps): (usize, usize) = (side.parse()?, steps.parse::<usize>()?.max(1));
    let names = Vec::from_iter(["none"].into_iter().chain(names.iter().map(String::as_str)));
    let options = OpenOptions {
        size: Some((side, side)),
        ..OpenOptions::default()
    };
    let data = open("shapes3d-lookalike", &options)?.dataset;
    let settings: Vec<_> = names
        .iter()
        .map(|name| settings(name))
        .collect::<Result<_>>()?;
    let trainers = settings.iter().map(|settings| trainer(&*data, settings));
    let mut trainers: Vec<_> = trainers.collect::<Result<_>>()?;

    let mut times = vec![Vec::new(); names.len()];
    rayon::ThreadPoolBuilder::new().build()?.install(|| {
        // The renderer fills its cache first, or whichever run came first would pay for it.
        let mut image = vec![0.0; data.form().values()];
        (0..480).for_each(|row| data.write_sample(row, &mut image));
        for step in 0..=steps {
            for turn in (0..names.len()).map(|turn| (turn + step) % names.len()) {
                let start = Instant::now();
                trainers[turn].advance()?;
                // The first step also faults in the buffers.
                times[turn].extend((step > 0).then(|| 1e3 * start.elapsed().as_secs_f64()));
            }
        }
        Result::Ok(())
    })?;
    println!(
        "| Images | Regulariser | ms a step | Added, in all | Added, median step |\n|---|---|---|---|---|"
    );
    let mean = |times: &[f64]| times.iter().sum::<f64>() / steps as f64;
    for (name, own) in names.iter().zip(&times) {
        let mut ratios = Vec::from_iter(own.iter().zip(&times[0]).map(|(own, plain)| own / plain));
        ratios.sort_by(f64::total_cmp);
        let [total, median] =
            [mean(own) / mean(&times[0]), ratios[steps / 2]].map(|ratio| 100.0 * (ratio - 1.0));
        println!(
            "| {} | {name} | {:.1} | {total:.1}% | {median:.1}% |",
            data.form(),
            mean(own)
        );
    }
    Ok(())
}
