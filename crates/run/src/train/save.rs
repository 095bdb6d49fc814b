//! Saves tables that are in memory in a run's folder, so that the run can be resumed.

use std::io::ErrorKind;

use unbraid_core::{Context, Error, Result, files};
use unbraid_data::{absolute_source, factor_columns};
use unbraid_table::write::parquet;
use unbraid_table::{Column, Declared, Frame, NO_FACTORS};

use crate::config::Config;
use crate::config::keys::{DATA, FACTORS};
use crate::config::reading::{CATEGORICAL, ID, IGNORE, UNMATCHED};
use crate::data::open::{check_settings, open};
use crate::folder::Folder;

/// Saves the columns that are in use, and points `config` to the files. The factors are saved in
/// the order of the samples. Returns whether any table was in memory, in which case the data has
/// now been read once.
pub(super) fn tables_in_memory(
    folder: &Folder,
    config: &mut Config,
    context: &Context,
) -> Result<bool> {
    let is_in_memory = |source: &str| unbraid_table::Frames::of(context).find(source).is_some();
    let factors = config.settings.text(FACTORS).map(str::to_owned);
    let has_data = is_in_memory(config.data());
    if !has_data && !factors.as_deref().is_some_and(is_in_memory) {
        return Ok(false);
    }
    let data = open(config.data(), config.open_options()?, context)?.dataset;
    check_settings(config.data(), &data.form(), &config.settings)?;
    let save = |name: &str, frame: Frame| {
        let path = folder.file(name);
        if path.exists() {
            return Err(Error::writing(&path)(ErrorKind::AlreadyExists.into()));
        }
        files::write_with(&path, |file| parquet::write(&frame, file))?;
        Ok(absolute_source(&path.to_string_lossy()))
    };
    let mut columns = factor_columns(&*data);
    let mut saved_factors = NO_FACTORS.to_owned();
    if let Some(table) = data.table().filter(|_| has_data) {
        let mut frame = Frame {
            columns: table.columns(),
            index: Vec::new(),
        };
        if config.settings.text(CATEGORICAL).is_some() {
            let declared = frame
                .columns
                .iter()
                .filter(|column| column.declared != Declared::Nothing);
            config.set(CATEGORICAL, names(declared))?;
        }
        // Factors that were among the data's columns stay there, since new data may have them too.
        let options = unbraid_table::ReadOptions::of(context)?;
        if !columns.is_empty() && factors.is_none_or(|source| options.locate(&source).is_err()) {
            saved_factors = names(&columns);
            frame.columns.append(&mut columns);
        }
        let mut keys = table.keys().clone();
        for keys in [&mut keys.columns, &mut keys.index] {
            keys.retain(|key| {
                key.name.is_empty() || frame.columns.iter().all(|column| column.name != key.name)
            });
        }
        config.settings.unset(IGNORE);
        if !keys.columns.is_empty() {
            config.set(IGNORE, names(&keys.columns))?;
        }
        frame.columns.extend(keys.columns);
        frame.index = keys.index;
        config.set(DATA, save("data.parquet", frame)?)?;
    }
    if !columns.is_empty() {
        let index = Vec::new();
        saved_factors = save("factors.parquet", Frame { columns, index })?;
        config.set(ID, "none")?;
    }
    config.settings.unset(UNMATCHED);
    config.set(FACTORS, saved_factors)?;
    Ok(true)
}

fn names<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    Vec::from_iter(columns.into_iter().map(|column| &*column.name)).join(",")
}
