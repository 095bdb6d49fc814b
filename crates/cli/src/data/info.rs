//! `unbraid data info` and `unbraid data export`.

use std::path::PathBuf;

use unbraid::{ColumnInfo, Context, DataInfo, DataOptions, Result};

use crate::args::{Labelling, key_and_value};
use crate::output::{Output, rounded, row};

/// Columns and labels that the text shows. The JSON has them all.
const COLUMNS_SHOWN: usize = 40;
const LABELS_SHOWN: usize = 4;

#[derive(clap::Args)]
pub struct Info {
    /// A folder or archive of pictures, an array, a table, a publisher's files, or a name
    data: String,

    /// Its factors, in place of any that come with it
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

    /// For images a .npz with their factors, a .npy, a .png or a new folder; for a table a .csv
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Info {
    fn options(&self) -> DataOptions {
        let mut options = DataOptions::default();
        options.settings = [self.labelling.settings(), self.set.clone()].concat();
        let flags = [("factors", &self.factors), ("image_size", &self.image_size)];
        let given = flags
            .iter()
            .filter_map(|(key, value)| Some((key, value.as_ref()?)));
        given.fold(options, |options, (key, value)| options.set(key, value))
    }
}

pub fn info(args: Info, context: &Context) -> Result<Output> {
    let info = unbraid::data_info(&args.data, &args.options(), context)?;
    let mut rows = Vec::from_iter(info.title.map(|title| row("layout", title)));
    rows.push(row("holds", contents(&info)));
    if info.factor_names.is_empty() {
        rows.push(row("factors", "none"));
    }
    for (name, size) in info.factor_names.iter().zip(&info.factor_sizes) {
        let kind = size.map_or("continuous".into(), |size| format!("{size} class(es)"));
        rows.push(row("factor", format!("{name}: {kind}")));
    }
    rows.extend(info.columns.iter().take(COLUMNS_SHOWN).map(column));
    if info.columns.len() > COLUMNS_SHOWN {
        let rest = info.columns.len() - COLUMNS_SHOWN;
        rows.push(row("", format!("and {rest} more, which --json lists")));
    }
    if info.rows_with_missing > 0 {
        rows.push(row("rows with gaps", info.rows_with_missing));
    }
    let skipped = info.skipped.iter();
    rows.extend(skipped.map(|file| row("skipped", format!("{} ({})", file.path, file.reason))));
    Ok(Output::record(rows.join("\n"), &info))
}

pub fn export(Export { source, out }: Export, context: &Context) -> Result<Output> {
    let info = unbraid::export_data(&source.data, &out, &source.options(), context)?;
    let text = format!("wrote {} to {}", contents(&info), out.display());
    Ok(Output::record(text, &info))
}

fn contents(info: &DataInfo) -> String {
    match info.shape[..] {
        [height, width, channels] => {
            format!("{} images of {height}×{width}×{channels}", info.count)
        }
        _ => format!("{} rows of {} columns", info.count, info.columns.len()),
    }
}

fn column(column: &ColumnInfo) -> String {
    let mut text = format!("{}: ", column.name);
    if let Some([first, last]) = &column.dates {
        text += &format!("dates from {first} to {last}");
    } else if let Some((mean, [low, high])) = column.mean.zip(column.range) {
        let [low, high, mean] = [low, high, mean].map(rounded);
        text += &format!("numbers from {low} to {high}, mean {mean}");
    }
    if let Some(labels) = &column.labels {
        let first = labels[..labels.len().min(LABELS_SHOWN)].join(", ");
        let more = if labels.len() > LABELS_SHOWN {
            ", ..."
        } else {
            ""
        };
        text += &format!("{} label(s) ({first}{more})", labels.len());
    }
    if column.missing > 0 {
        text += &format!("; {} missing", column.missing);
    }
    row("column", text)
}
