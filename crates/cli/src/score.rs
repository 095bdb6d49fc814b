//! `unbraid score`, on tables or on a run.

use std::path::{Path, PathBuf};

use unbraid::{
    Context, EncodeOptions, Error, ReadOptions, Result, Run, ScoreOptions, Scores, Table,
};

use crate::condition::Condition;
use crate::flags::Labelling;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Score {
    /// A table with a row for each sample, as FILE or FILE:PART; or a run folder
    #[arg(value_name = "CODES|RUN")]
    pub codes: String,

    /// A table of their factors, such as labels.csv, labels.csv:shape,size or labels.csv:-notes
    pub factors: Option<String>,

    /// Keys or families from `unbraid metrics`, comma-separated; or all
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub metrics: Vec<String>,

    /// The number of resamples for each interval; 0 gives point values only [default: depends on
    /// the table's size]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=10_000))]
    pub resamples: Option<u32>,

    /// Which two thirds of the rows train the classifiers
    #[arg(long, value_name = "shuffled|ordered", default_value = "shuffled")]
    pub split: unbraid::Split,

    /// Use every row and latent, however long it takes
    #[arg(long)]
    pub exact: bool,

    /// The seed of every random choice [default: 0, or the run's]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,

    /// The codes are quantised: InfoMEC counts their exact values
    #[arg(long)]
    pub discrete_latents: bool,

    /// Leave out the probes of each factor's direction, which take seconds on a large table
    #[arg(long)]
    pub no_directions: bool,

    /// Also write the results as one HTML page
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    /// Exit with status 3 if this holds, such as 'mig<0.3'; may be repeated
    #[arg(long, value_name = "CONDITION", value_delimiter = ',')]
    pub fail_if: Vec<Condition>,

    /// Score a run on this data instead of its training data
    #[arg(long, value_name = "DATA")]
    pub data: Option<String>,

    #[command(flatten, next_help_heading = "Reading tables")]
    pub reading: TableFlags,
}

#[derive(clap::Args)]
pub struct TableFlags {
    #[command(flatten)]
    pub labelling: Labelling,

    /// Keep rows with the same value here, such as a patient's, on one side of every split
    #[arg(long, value_name = "COLUMN")]
    pub group: Option<String>,

    /// Samples are in columns
    #[arg(long)]
    pub transpose: bool,
}

pub fn run(args: Score, context: &Context) -> Result<Output> {
    let options = options(&args);
    options.check()?;
    args.report
        .as_deref()
        .map(unbraid::check_page_name)
        .transpose()?;

    let scores = match Run::is_named_by(&args.codes) {
        true => score_run(&args, &options, context)?,
        false => unbraid::score(&read(&args, context)?, &options, context)?,
    };
    let mut output = Output::new(scores.document(), &scores);
    output.failures = args
        .fail_if
        .iter()
        .filter_map(|condition| condition.failure(scores.value(condition.key)))
        .collect();
    if let Some(page) = &args.report {
        let sources = [Some(&args.codes), args.factors.as_ref()]
            .into_iter()
            .flatten();
        let name = |source: &String| {
            Path::new(source)
                .file_name()
                .map_or(source.clone(), |name| name.to_string_lossy().into_owned())
        };
        scores.write_page(
            page,
            &sources.map(name).collect::<Vec<_>>().join(" against "),
        )?;
        context.monitor.status(&format!("wrote {}", page.display()));
    }
    Ok(output)
}

fn options(args: &Score) -> ScoreOptions {
    let mut options = ScoreOptions::of(&args.metrics);
    options
        .metrics
        .extend(args.metrics.is_empty().then(|| "default".into()));
    options
        .metrics
        .extend(args.fail_if.iter().map(|condition| condition.key.into()));
    options.split = args.split;
    options.seed = args.seed;
    options.resamples = args.resamples.map(|count| count as usize);
    options.exact = args.exact;
    options.discrete_latents = args.discrete_latents;
    options.no_directions = args.no_directions;
    options
}

fn score_run(args: &Score, options: &ScoreOptions, context: &Context) -> Result<Scores> {
    let run = Run::open(&args.codes)?;
    if args.reading.group.is_some() || args.reading.transpose {
        return Err(Error::Setting(format!(
            "--group and --transpose are for tables; first run: unbraid encode {} --out codes.csv",
            args.codes
        )));
    }
    let mut images = EncodeOptions::default();
    images.settings = args.reading.labelling.settings();
    images.data = args.data.clone();
    images.factors = args.factors.clone();
    run.score(&images, options, context)
}

fn read(args: &Score, context: &Context) -> Result<Table<'static>> {
    let codes = &args.codes;
    if args.data.is_some() {
        return Err(Error::Setting(format!(
            "--data is for a run folder, which '{codes}' is not"
        )));
    }
    if args.factors.is_none() && args.metrics.is_empty() {
        return Err(Error::Setting(format!(
            "'{codes}' is not a run folder, so its factors are needed: unbraid score CODES FACTORS. \
             If one file holds both, name it twice; to score codes alone, add --metrics unsupervised"
        )));
    }
    let (mut options, labelling) = (ReadOptions::default(), &args.reading.labelling);
    options.id = labelling.join.id.clone();
    options.allow_unmatched = labelling.join.allows_unmatched();
    options.group = args.reading.group.clone();
    options.discrete = labelling.discrete.clone();
    options.continuous = labelling.continuous.clone();
    options.transpose = args.reading.transpose;
    Table::read(codes, args.factors.as_deref(), &options, context)
}
