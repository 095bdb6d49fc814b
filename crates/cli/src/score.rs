//! `unbraid score`, on tables or on a run.

use std::path::Path;

use unbraid::{
    Context, EncodeOptions, Error, ReadOptions, Result, Run, ScoreOptions, Scores, Table,
};

use crate::args::Score;
use crate::output::Output;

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
    let mut output = Output::scores(&scores);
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
        context.monitor.note(&format!("wrote {}", page.display()));
    }
    Ok(output)
}

fn options(args: &Score) -> ScoreOptions {
    let mut options = ScoreOptions::default();
    options.metrics = match args.metrics.as_slice() {
        [] => vec!["default".into()],
        named => named.into(),
    };
    options
        .metrics
        .extend(args.fail_if.iter().map(|condition| condition.key.into()));
    options.split = args.split;
    options.seed = args.seed;
    options.resamples = args.resamples.map(|count| count as usize);
    options.exact = args.exact;
    options.discrete_latents = args.discrete_latents;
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
