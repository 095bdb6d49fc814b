//! `unbraid compare`: its flags, and its call of the library.

use std::path::PathBuf;

use unbraid::{CompareOptions, Context, Result, TableFormat};
use unbraid_core::files::without_folder;

use crate::output::Output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Runs, sweeps, files from `unbraid score --json`, or folders with those below them. A file's
    /// path gives its name and seed, as in mine/seed0.json or mine-seed0.json
    #[arg(required = true, value_name = "DIR")]
    pub folders: Vec<PathBuf>,

    /// The group to test the others against; a variant is tested at matching grid points [default:
    /// the first group with a finished run]
    #[arg(long, value_name = "NAME")]
    pub baseline: Option<String>,

    /// How to write the tables; markdown and latex give one table to paste, unless with --verbose
    #[arg(long, value_name = "text|markdown|csv|latex", default_value = "text")]
    pub format: TableFormat,

    /// Metrics, families or logged loss terms, comma-separated; or all [default: the runs' scores,
    /// reconstruction and kl]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub metrics: Vec<String>,

    /// Also write the results as one HTML page, with figures
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    /// Rank the runs without labels, by UDR; this opens each model and its training data
    #[arg(long)]
    pub rank: bool,

    /// Print only the table of means and standard deviations
    #[arg(long)]
    pub summary: bool,

    /// Give the summary a row for each value of these, and pool the rest: variant, data or any
    /// setting, such as variant,data
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub by: Vec<String>,

    /// In the summary, show each row's best group on this metric instead of pooling; rows are by
    /// data and variant unless --by is given
    #[arg(long, value_name = "METRIC")]
    pub best: Option<String>,
}

pub fn run(args: Args, verbose: bool, context: &Context) -> Result<Output> {
    args.report
        .as_deref()
        .map(unbraid::check_page_name)
        .transpose()?;
    let mut options = CompareOptions::default();
    options.baseline = args.baseline;
    options.metrics = args.metrics;
    options.rank = args.rank;
    options.by = args.by;
    options.best = args.best;
    let comparison = unbraid::compare(&args.folders, &options, context)?;
    if let Some(page) = &args.report {
        let first = args.folders[0].to_string_lossy();
        let first = without_folder(&first);
        let title = match args.folders.len() - 1 {
            0 => first.to_string(),
            more => format!("{first} and {more} more"),
        };
        comparison.write_page(page, &title)?;
        context.monitor.status(&format!("wrote {}", page.display()));
    }
    let text = match (args.summary, verbose) {
        (true, _) => comparison.render_summary(args.format),
        (_, true) => comparison.render(args.format),
        _ => comparison.render_brief(args.format),
    };
    Ok(Output::new(text, &comparison))
}
