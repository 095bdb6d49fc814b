//! Opens a data set, with the monitor hearing of its conversion and of what was inferred.

use std::sync::{Arc, Mutex, PoisonError};

use unbraid_core::settings::{Key, Settings};
use unbraid_core::{Context, Error, Result, Stage};
use unbraid_data::{Form, OpenOptions, Opened};
use unbraid_learn::unused_keys;
use unbraid_table::TableOptions;

use crate::config::{is_chosen, reading};

pub fn open(source: &str, mut options: OpenOptions, context: &Context) -> Result<Opened> {
    // What was last heard of the pass that is under way. Most data needs no conversion at all.
    let heard = Arc::new(Mutex::new(None::<(u64, u64)>));
    let (monitor, latest) = (context.monitor.clone(), heard.clone());
    let watch = move |done, total| {
        let mut latest = latest.lock().unwrap_or_else(PoisonError::into_inner);
        match latest.replace((done, total)) {
            Some((before, same)) if same == total && before <= done => monitor.advance(done, &[]),
            earlier => {
                earlier.inspect(|_| monitor.end());
                monitor.begin(Stage::Converting, done, total);
            }
        }
        !monitor.interrupted()
    };
    options.watch = Some(Arc::new(watch));
    let TableOptions {
        encoding, frames, ..
    } = unbraid_table::TableOptions::of(context)?;
    options.labelling.frames = frames;
    if context.encoding.is_some() {
        options.labelling.encoding = encoding;
    }
    let opened = unbraid_data::open(source, &options);
    if heard
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .is_some()
    {
        context.monitor.end();
    }
    let opened = opened.map_err(Error::from)?;
    for note in &opened.notes {
        context.monitor.note(note);
    }
    Ok(opened)
}

/// Refuses a setting that is meant for the other kind of data.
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
