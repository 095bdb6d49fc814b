//! Opens a data set, and reports its conversion progress and inferences to the monitor.

use unbraid_core::settings::{Key, Settings};
use unbraid_core::{Context, Error, Result};
use unbraid_data::{Form, OpenOptions, Opened, Progress};
use unbraid_learn::unused_keys;
use unbraid_table::ReadOptions;

use crate::config::{is_chosen, reading};

/// Opens `source` with the encoding and the tables in memory of `context`.
pub fn open(source: &str, mut options: OpenOptions, context: &Context) -> Result<Opened> {
    options.progress = Progress::new(context);
    let ReadOptions {
        encoding, frames, ..
    } = unbraid_table::ReadOptions::of(context)?;
    options.labelling.frames = frames;
    if context.encoding.is_some() {
        options.labelling.encoding = encoding;
    }
    let opened = unbraid_data::open(source, &options)?;
    context.notes(&opened.notes);
    Ok(opened)
}

/// Refuses a setting that has no effect on this data, such as `image_size` for a table.
pub fn check_settings(source: &str, form: &Form, settings: &Settings) -> Result<()> {
    let (kind, others) = match form {
        Form::Image(_) => ("holds images", reading::NOT_FOR_IMAGES),
        Form::Row(_) => ("is a table", reading::IMAGE_KEYS),
    };
    let others = others.iter().map(|&key| (key, None));
    let mut others = others.chain(unused_keys(form, settings));
    match others.find(|&(key, _)| is_chosen(settings, key)) {
        Some((Key { name, .. }, None)) => Err(Error::Setting(format!(
            "'{name}' does nothing here, since '{source}' {kind}; leave it out"
        ))),
        Some((Key { name, .. }, Some(needed))) => Err(Error::Setting(format!(
            "'{name}' does nothing here without {needed}; set that too, or leave it out"
        ))),
        None => Ok(()),
    }
}
