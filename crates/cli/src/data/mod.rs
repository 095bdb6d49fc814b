//! `unbraid data`: its arguments, and its calls of the library.

mod info;

use clap::Subcommand;
use unbraid::{Context, DownloadOptions, Result};

use crate::output::Output;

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

    /// Download the files from this mirror [default: UNBRAID_MIRROR, or the publisher]
    #[arg(long, value_name = "URL")]
    from: Option<String>,
}

pub fn run(command: Command, context: &Context) -> Result<Output> {
    match command {
        Command::List => {
            let catalogue = unbraid::catalogue()?;
            Ok(Output::new(catalogue.document(), &catalogue))
        }
        Command::Info(args) => info::info(args, context),
        Command::Export(args) => info::export(args, context),
        Command::Get(args) => {
            let mut options = DownloadOptions::default();
            options.mirror = args.from;
            let download = unbraid::download(&args.name, &options, context)?;
            Ok(Output::new(download.document(), &download))
        }
    }
}
