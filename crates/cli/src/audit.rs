//! `unbraid audit`: its flags, and its call of the library.

use std::path::PathBuf;

use unbraid::{AuditOptions, Context, Definition, Factor, ReadOptions, Result, TableFormat};

use crate::output::Output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Build the cases on your own table of factors, such as labels.csv or labels.csv:shape,size
    #[arg(long, value_name = "FACTORS")]
    like: Option<String>,

    /// Metric keys or families, comma-separated; all adds lasso and forest DCI [default: the other
    /// metrics of disentanglement]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    metrics: Vec<String>,

    /// Cases or graded families, such as duplicated,noise [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    cases: Vec<String>,

    /// Judge every metric as modular, compact or informative [default: each by its own]
    #[arg(long, value_name = "NAME")]
    definition: Option<Definition>,

    /// The lowest score that counts as high
    #[arg(long, value_name = "X", default_value_t = AuditOptions::default().high)]
    high: f64,

    /// The highest score that counts as low
    #[arg(long, value_name = "X", default_value_t = AuditOptions::default().low)]
    low: f64,

    /// Rows of each table [default: 10,000, or those of --like up to 100,000]
    #[arg(long, value_name = "N")]
    rows: Option<usize>,

    /// Give DCI as many rows as `score` does, instead of 1,500
    #[arg(long)]
    full: bool,

    /// The seed of every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// The format of the tables: text, markdown, csv or latex
    #[arg(long, value_name = "NAME", default_value = "text")]
    format: TableFormat,

    /// Also write the results as one HTML page, with the grid and the curves
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// Also write each case's codes and factors as CSV, in this new folder
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,

    /// Read these factors as classes
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', requires = "like")]
    discrete: Vec<String>,

    /// Read these factors as measurements
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', requires = "like")]
    continuous: Vec<String>,
}

pub fn run(args: Args, context: &Context) -> Result<Output> {
    args.report
        .as_deref()
        .map(unbraid::check_page_name)
        .transpose()?;
    let mut reading = ReadOptions::default();
    reading.discrete = args.discrete;
    reading.continuous = args.continuous;
    let read = |source: String| Factor::read_all(&source, &reading, context);
    let mut options = AuditOptions::default();
    options.like = args.like.map(read).transpose()?;
    options.metrics = args.metrics;
    options.cases = args.cases;
    options.definition = args.definition;
    (options.high, options.low) = (args.high, args.low);
    options.rows = args.rows;
    options.full = args.full;
    options.seed = args.seed;
    options.export = args.export;
    let audit = unbraid::audit(&options, context)?;
    if let Some(page) = &args.report {
        audit.write_page(page)?;
    }
    for path in options.export.iter().chain(&args.report) {
        context.monitor.status(&format!("wrote {}", path.display()));
    }
    Ok(Output::new(audit.render(args.format), &audit))
}
