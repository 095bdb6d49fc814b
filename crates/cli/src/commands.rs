//! From each command to its call of the library.

use std::path::{Path, PathBuf};

use clap::CommandFactory;
use unbraid::{
    Context, Error, ReportOptions, Result, ResumeOptions, Run, TrainOptions, TraverseOptions,
};

use crate::args::{Args, Command, Demo, Train, Traverse};
use crate::output::Output;

pub fn run(command: Command, program: Option<PathBuf>, context: &Context) -> Result<Output> {
    match command {
        Command::Demo(args) => demo(args, context),
        Command::Score(args) => crate::score::run(args, context),
        Command::Audit(args) => crate::audit::run(args, context),
        Command::Gap(args) => crate::gap::run(args, context),
        Command::Train(args) => train(args, context),
        Command::Sweep(args) => crate::sweep::run(args, program, context),
        Command::Encode(args) => crate::model::encode(args, context),
        Command::Decode(args) => crate::model::decode(args, context),
        Command::Export(args) => crate::model::export(args, context),
        Command::Traverse(args) => traverse(args, context),
        Command::Report { run, privacy } => {
            let mut options = ReportOptions::default();
            options.show_rows = privacy.show_rows;
            Ok(Output::report(
                &run,
                &Run::open(&run)?.report_with(&options, context)?,
            ))
        }
        Command::Compare(args) => crate::compare::run(args, context),
        Command::Fair(command) => crate::fair::run(command, context),
        Command::Data(command) => crate::data::run(command, context),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "unbraid", &mut script);
            Ok(Output::script(&String::from_utf8_lossy(&script)))
        }
    }
}

fn traverse(args: Traverse, context: &Context) -> Result<Output> {
    let mut options = TraverseOptions::default();
    options.flows = args.flow;
    options.image = args.image;
    options.settings = args.set;
    options.out = args.out;
    Ok(Output::files(
        &Run::open(args.run)?.traverse(&options, context)?,
    ))
}

fn demo(args: Demo, context: &Context) -> Result<Output> {
    let context = &args.place.context(context);
    let mut options = TrainOptions::default().preset("demo");
    options
        .settings
        .extend(args.seed.map(|seed| ("seed".into(), seed.to_string())));
    options.out = args.out;
    Ok(Output::summary(&unbraid::train(&options, context)?))
}

fn train(args: Train, context: &Context) -> Result<Output> {
    let context = &args.place.context(context);
    if let Some(run) = args.resume {
        let mut options = ResumeOptions::default();
        options.steps = args.steps;
        options.data = args.data;
        options.factors = args.factors;
        options.settings = args.labelling.settings();
        options.report = !args.no_report;
        options.show_rows = args.privacy.show_rows;
        return Ok(Output::summary(&unbraid::resume(run, &options, context)?));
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
    let flags = flags
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?)));
    let mut options = TrainOptions::default();
    options.preset = args.preset;
    options.config = args.config;
    let regularisers = args.reg.into_iter().map(|text| ("reg".to_owned(), text));
    options.settings = args
        .set
        .into_iter()
        .chain(regularisers)
        .chain(flags)
        .chain(args.labelling.settings())
        .collect();
    options.out = args.out;
    options.metrics = args.metrics;
    options.or_resume = args.or_resume;
    options.report = !args.no_report;
    options.show_rows = args.privacy.show_rows;
    Ok(Output::summary(&unbraid::train(&options, context)?))
}
