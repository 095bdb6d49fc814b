//! `unbraid edit`.

use std::path::PathBuf;

use serde_json::json;
use unbraid::{Context, EditOptions, Result, Run};

use crate::flags::key_and_value;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// The run folder
    run: PathBuf,

    /// Images or a table, which are prepared as in training
    data: String,

    /// Add to a latent, as in z3=+1.5, or to a factor that a latent follows, in the factor's units;
    /// may be repeated
    #[arg(long = "move", value_name = "NAME=+AMOUNT", value_parser = name_and_amount, required = true)]
    moves: Vec<(String, f64)>,

    /// Change how the images are read: axes, pixel_range or fit; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,

    /// For images a new folder, a .png, .npy or .npz; for a table a .csv, .parquet, .npy or .npz
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
}

fn name_and_amount(text: &str) -> std::result::Result<(String, f64), &'static str> {
    let parsed = text.rsplit_once('=').and_then(|(name, amount)| {
        let amount = amount.trim().parse().ok().filter(|x: &f64| x.is_finite())?;
        Some((name.trim().to_owned(), amount)).filter(|(name, _)| !name.is_empty())
    });
    parsed.ok_or("write it as NAME=+AMOUNT, such as z3=+1.5 or age=-10")
}

pub fn run(args: Args, context: &Context) -> Result<Output> {
    let mut options = EditOptions::default();
    (options.moves, options.settings) = (args.moves, args.set);
    let run = Run::open(args.run)?;
    let summary = run.edit_to(&args.data, &args.out, &options, context)?;
    let (noun, out) = (run.form().noun(), args.out.to_string_lossy());
    Ok(Output::of_keys(
        format!("wrote {} edited {noun} to {out}", summary.rows),
        [json!({"out": out}), json!(summary)],
    ))
}
