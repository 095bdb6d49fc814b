//! `unbraid train` and `unbraid demo`.

use std::path::{Path, PathBuf};

use unbraid::{Context, Error, Result, ResumeOptions, Summary, TrainOptions};

use crate::flags::{DeviceFlag, Labelling, Privacy, given, key_and_value, steps};
use crate::output::Output;

#[derive(clap::Args)]
pub struct Demo {
    /// The run folder [default: runs/demo]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    /// The seed of every random choice [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,

    #[command(flatten)]
    pub device: DeviceFlag,
}

#[derive(clap::Args)]
pub struct Train {
    /// Pictures, an array, a table, or a name from `unbraid data list`
    #[arg(required_unless_present_any = ["resume", "config", "preset", "set"])]
    pub data: Option<String>,

    /// Labels to score by: a file, a table's own columns, or none
    #[arg(long, value_name = "SOURCE")]
    pub factors: Option<String>,

    /// A method from `unbraid settings` [default: our recipe]
    #[arg(long, value_name = "NAME")]
    pub method: Option<String>,

    /// Add a regulariser, such as hfs or gmg:weight=100; repeatable
    #[arg(long, value_name = "NAME")]
    pub reg: Vec<String>,

    /// A named group of settings
    #[arg(long, value_name = "NAME")]
    pub preset: Option<String>,

    /// A TOML file of settings; give a run's config.toml to repeat that run
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Change a setting from `unbraid settings METHOD`; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub set: Vec<(String, String)>,

    /// The total number of training steps
    #[arg(long, value_name = "N", value_parser = steps)]
    pub steps: Option<u64>,

    /// Train for about this long, such as 20m; or auto
    #[arg(long, value_name = "TIME", conflicts_with = "steps")]
    pub budget: Option<String>,

    /// The seed of every random choice [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,

    /// Resize the images to N×N, or to HxW
    #[arg(long, value_name = "N")]
    pub image_size: Option<String>,

    /// f32, or bf16 for faster matrix products on processors that support it [default: f32]
    #[arg(long, value_name = "TYPE")]
    pub precision: Option<String>,

    #[command(flatten)]
    pub device: DeviceFlag,

    /// The run folder [default: runs/DATA-METHOD-seedN]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    /// Skip the scores, pictures and report
    #[arg(long)]
    pub no_report: bool,

    #[command(flatten)]
    pub privacy: Privacy,

    /// Write only these scores, and no report
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub metrics: Vec<String>,

    /// If --out holds a run with these settings, resume it; for schedulers that restart a job
    #[arg(long, requires = "out")]
    pub or_resume: bool,

    /// Go on with this run; give DATA only if it has moved
    #[arg(
        long,
        value_name = "RUN",
        conflicts_with_all = ["method", "reg", "preset", "config", "set", "budget", "seed", "image_size", "precision", "out", "metrics", "or_resume"],
    )]
    pub resume: Option<PathBuf>,

    #[command(flatten, next_help_heading = "Reading the factors")]
    pub labelling: Labelling,
}

pub fn demo(args: Demo, verbose: bool, context: &Context) -> Result<Output> {
    let context = &args.device.context(context);
    let mut options = TrainOptions::default().preset("demo");
    options
        .settings
        .extend(args.seed.map(|seed| ("seed".into(), seed.to_string())));
    options.out = args.out;
    unbraid::train(&options, context).map(|summary| output(&summary, verbose))
}

pub fn train(args: Train, verbose: bool, context: &Context) -> Result<Output> {
    let context = &args.device.context(context);
    if let Some(run) = args.resume {
        let mut options = ResumeOptions::default();
        options.steps = args.steps;
        options.data = args.data;
        options.factors = args.factors;
        options.settings = args.labelling.settings();
        options.report = !args.no_report;
        options.show_rows = args.privacy.show_rows;
        return unbraid::resume(run, &options, context).map(|summary| output(&summary, verbose));
    }

    if let Some(data) = &args.data
        && (data.ends_with(".toml") || Path::new(data).join("config.toml").exists())
    {
        return Err(Error::Setting(format!(
            "'{data}' is not data; give a file of settings with --config, or a run with --resume"
        )));
    }
    let text = |number: Option<u64>| number.map(|number| number.to_string());
    let flags = [
        ("data", args.data),
        ("factors", args.factors),
        ("method", args.method),
        ("steps", text(args.steps)),
        ("budget", args.budget),
        ("seed", text(args.seed)),
        ("image_size", args.image_size),
        ("precision", args.precision),
    ];
    let mut options = TrainOptions::default();
    options.preset = args.preset;
    options.config = args.config;
    let regularisers = args.reg.into_iter().map(|text| ("reg".to_owned(), text));
    options.settings = args
        .set
        .into_iter()
        .chain(regularisers)
        .chain(given(flags))
        .chain(args.labelling.settings())
        .collect();
    options.out = args.out;
    options.metrics = args.metrics;
    options.or_resume = args.or_resume;
    options.report = !args.no_report;
    options.show_rows = args.privacy.show_rows;
    unbraid::train(&options, context).map(|summary| output(&summary, verbose))
}

fn output(summary: &Summary, verbose: bool) -> Output {
    match verbose {
        true => Output::new(summary.detailed_document(), summary),
        false => Output::new(summary.document(), summary),
    }
}
