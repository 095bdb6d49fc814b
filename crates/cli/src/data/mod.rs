//! `unbraid data`: its arguments, and its results as text.

mod info;

use clap::Subcommand;
use indicatif::DecimalBytes;
use unbraid::{Availability, Catalogue, Context, DatasetEntry, Download, DownloadOptions, Result};

use crate::output::{Output, row};

#[derive(Subcommand)]
pub enum Command {
    /// Show the data sets that have names, their licences, and which are present
    List,
    /// Download a published data set, or verify the files that are there
    Get(Get),
    /// Show what a data set holds, and which files were skipped
    Info(info::Info),
    /// Write a data set as NumPy arrays, PNG files or CSV
    Export(info::Export),
}

#[derive(clap::Args)]
pub struct Get {
    /// A name from `unbraid data list`, such as dsprites
    name: String,

    /// Fetch the same file names from this folder [default: UNBRAID_MIRROR, or the publisher]
    #[arg(long, value_name = "URL")]
    from: Option<String>,
}

pub fn run(command: Command, context: &Context) -> Result<Output> {
    match command {
        Command::List => {
            let catalogue = unbraid::catalogue()?;
            Ok(Output::new(list_text(&catalogue), &catalogue))
        }
        Command::Info(args) => info::info(args, context),
        Command::Export(args) => info::export(args, context),
        Command::Get(args) => {
            let mut options = DownloadOptions::default();
            options.mirror = args.from;
            let download = unbraid::download(&args.name, &options, context)?;
            Ok(Output::new(get_text(&download), &download))
        }
    }
}

fn list_text(catalogue: &Catalogue) -> String {
    let mut table = vec![["name", "status", "download", "what it is", "licence"].map(String::from)];
    table.extend(catalogue.datasets.iter().map(list_cells));
    let width = |column: usize| {
        table
            .iter()
            .map(|cells| cells[column].len())
            .max()
            .unwrap_or(0)
    };
    let [a, b, c, d] = [0, 1, 2, 3].map(width);
    let line = |[name, status, size, title, licence]: &[String; 5]| {
        format!("{name:a$}  {status:b$}  {size:>c$}  {title:d$}  {licence}\n")
    };
    format!(
        "{}\n\
         dsprites-color, dsprites-noisy and dsprites-noshape use the file of dsprites.\n\
         Fetch one with `unbraid data get NAME`. Downloads go to {}\n\
         Converted images take {}, and are safe to delete: {}",
        table.iter().map(line).collect::<String>(),
        catalogue.folder.display(),
        DecimalBytes(catalogue.converted_bytes),
        catalogue.converted.display(),
    )
}

fn list_cells(entry: &DatasetEntry) -> [String; 5] {
    let status = match entry.status {
        Availability::BuiltIn => "built in",
        Availability::Present => "present",
        Availability::Partial => "partial",
        _ if entry.needs_browser => "missing (browser)",
        _ => "missing",
    };
    let size = match entry.bytes {
        None => "unknown".to_owned(),
        Some(0) => "none".to_owned(),
        Some(bytes @ ..1_000_000_000) => format!("{:.0} MB", bytes as f64 / 1e6),
        Some(bytes) => format!("{:.1} GB", bytes as f64 / 1e9),
    };
    [entry.name, status, &size, entry.title, entry.licence].map(String::from)
}

fn get_text(download: &Download) -> String {
    let entry = &download.dataset;
    let mut rows = vec![
        row("data set", format!("{}: {}", entry.name, entry.title)),
        row("credit", entry.credit),
        row("licence", entry.licence),
    ];
    rows.extend(entry.home_page.map(|page| row("home page", page)));
    rows.push(match &download.folder {
        Some(folder) => row("folder", folder.display()),
        None => row("folder", "none: it is built in, and needs no download"),
    });
    rows.extend(download.files.iter().map(|file| {
        let name = file.path.file_name().unwrap_or_default().display();
        let check = match file.checksum_matches {
            true => "checksum matches",
            false => "a whole archive, but no checksum confirms it",
        };
        let action = if file.downloaded {
            "downloaded"
        } else {
            "already present"
        };
        row(
            action,
            format!("{name}, {}, {check}", DecimalBytes(file.bytes)),
        )
    }));
    rows.join("\n")
}
