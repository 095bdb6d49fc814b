//! `unbraid data info` and `unbraid data export`.

use std::path::PathBuf;

use unbraid::{Context, DataOptions, Result};

use crate::flags::{Labelling, given, key_and_value};
use crate::output::Output;

#[derive(clap::Args)]
pub struct Info {
    /// A folder or archive of pictures, an array, a table, a publisher's files, or a name
    data: String,

    /// A table of its factors, replacing any that come with it
    #[arg(long, value_name = "SOURCE")]
    factors: Option<String>,

    #[command(flatten)]
    labelling: Labelling,

    /// Resize the images to N×N, or to HxW [default: as stored]
    #[arg(long, value_name = "N")]
    image_size: Option<String>,

    /// Another setting that concerns reading, such as channels=1; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
}

#[derive(clap::Args)]
pub struct Export {
    #[command(flatten)]
    source: Info,

    /// Where to write: images to a .npz with their factors, a .npy, a .png or a new folder; a table
    /// to a .csv
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Info {
    fn options(&self) -> DataOptions {
        let mut options = DataOptions::default();
        options.settings = [self.labelling.settings(), self.set.clone()].concat();
        let flags = [
            ("factors", self.factors.clone()),
            ("image_size", self.image_size.clone()),
        ];
        options.settings.extend(given(flags));
        options
    }
}

pub fn info(args: Info, context: &Context) -> Result<Output> {
    let info = unbraid::data_info(&args.data, &args.options(), context)?;
    Ok(Output::new(info.document(), &info))
}

pub fn export(Export { source, out }: Export, context: &Context) -> Result<Output> {
    let info = unbraid::export_data(&source.data, &out, &source.options(), context)?;
    let text = format!("wrote {} to {}", info.contents(), out.display());
    Ok(Output::new(text, &info))
}
