//! Reads the features and the labels of a fit from one pair of sources.

use std::sync::Arc;

use unbraid_core::{Context, Error, Result};
use unbraid_data::{RowOptions, RowSet, Schema, factor_columns};
use unbraid_run::Run;
use unbraid_run::config::reading::{CATEGORICAL, IGNORE, UNMATCHED, joining};
use unbraid_table::{Frames, ReadOptions, Wanted, is_mixed, read_codes_and_columns, read_records};

use super::config::{ATTRIBUTE, FitConfig, GROUP, ID, INPUT, MISSING_GROUP};
use crate::columns::{Column, MissingValues, spellings};
use crate::model::table::{located, read_rows};
use crate::model::{Embedded, embed};

/// The features and labels from one pair of sources.
pub(super) struct Read {
    pub embedded: Embedded,
    /// The table that the features were expanded from, if they were a raw table.
    pub table: Option<RowSet>,
    pub columns: Vec<Column>,
    /// Each row's value of `--group`. Rows with the same value stay in one split.
    pub clusters: Option<Vec<usize>>,
    /// If a run encoded the rows, those whose labels it was trained on, in ascending order.
    pub seen: Vec<usize>,
}

/// The column of the target, followed by that of each attribute.
fn classes(
    table: &[unbraid_table::Column],
    config: &FitConfig,
    context: &Context,
) -> Result<Vec<Column>> {
    let keeps = config.settings.text(MISSING_GROUP) == Some("keep");
    let column = |(place, text)| {
        let missing = if keeps && place > 0 {
            MissingValues::OwnClass
        } else {
            MissingValues::Unknown
        };
        Column::named(text, table, missing, context)
    };
    config
        .columns()
        .into_iter()
        .enumerate()
        .map(column)
        .collect()
}

/// Encodes `data` with a run.
pub(super) fn encode(
    run: &Run,
    data: Option<&str>,
    labels: Option<&str>,
    config: &FitConfig,
    context: &Context,
) -> Result<Read> {
    if [ID, UNMATCHED, GROUP]
        .iter()
        .any(|&key| config.settings.is_changed(key))
    {
        return Err(Error::Setting(
            "--id, --unmatched and --group are for tables; first run: unbraid encode RUN --out codes.csv".into(),
        ));
    }
    let (embedded, data) = embed(run, data, labels, context)?;
    Ok(Read {
        embedded,
        table: None,
        columns: classes(&factor_columns(&*data), config, context)?,
        clusters: None,
        seen: run.seen_labels(&*data, context)?,
    })
}

fn read_options(config: &FitConfig, context: &Context) -> Result<ReadOptions> {
    let mut options = joining(&config.settings)?;
    options.frames = Frames::of(context);
    Ok(options)
}

/// Reads embeddings, and joins them with their `labels`.
pub(super) fn embeddings(
    source: &str,
    labels: Option<&str>,
    group: Option<&str>,
    config: &FitConfig,
    context: &Context,
) -> Result<Read> {
    let labels = labels.ok_or_else(|| {
        Error::Setting(format!(
            "'{source}' is read as embeddings, so its labels are needed after it. \
             If one file holds both, name it twice, as in: FILE:z* FILE"
        ))
    })?;
    let mut options = read_options(config, context)?;
    options.group = group.map(String::from);
    let wanted = Vec::from_iter(config.columns().into_iter().map(spellings));
    let read = unbraid_table::read_noting(context, &mut Vec::new(), |notes| {
        read_codes_and_columns(source, labels, &wanted, &options, notes)
    })?;
    Ok(Read {
        columns: classes(&read.factors, config, context)?,
        embedded: read.codes.into(),
        table: None,
        clusters: read.groups,
        seen: Vec::new(),
    })
}

/// The names to try for the target, each attribute and the `group`.
fn label_names(config: &FitConfig, group: Option<&str>) -> Vec<Vec<String>> {
    let names = config.columns().into_iter().map(spellings);
    names.chain(group.map(|name| vec![name.into()])).collect()
}

/// Whether `source` is to be read as a raw table, and not as embeddings.
pub(super) fn is_table(
    source: &str,
    labels: Option<&str>,
    config: &FitConfig,
    context: &Context,
) -> Result<bool> {
    let settings = &config.settings;
    let has_table_settings = [ATTRIBUTE, IGNORE, CATEGORICAL]
        .iter()
        .any(|&key| settings.is_changed(key));
    if settings.choice(INPUT) != "auto" {
        return Ok(settings.choice(INPUT) == "table");
    } else if labels.is_none() || has_table_settings {
        return Ok(true);
    }
    let names = label_names(config, settings.text(GROUP));
    let wanted = Wanted {
        source: labels,
        columns: &names,
        hidden: &names,
    };
    Ok(is_mixed(
        &located(source)?,
        wanted,
        &read_options(config, context)?,
    )?)
}

/// Reads a raw table, with the columns of `like` if that is given. Without `labels`, the table has
/// the target and the attributes too.
pub(super) fn table(
    [source, labels, group]: [Option<&str>; 3],
    like: Option<&Arc<Schema>>,
    config: &FitConfig,
    context: &Context,
) -> Result<Read> {
    let source = located(source.expect("a table is named"))?;
    let (labels, settings) = (labels.map(located).transpose()?, &config.settings);
    let (names, count) = (label_names(config, group), config.columns().len());
    let mut hidden = names.clone();
    if settings.choice(ATTRIBUTE) == "feature" {
        hidden.drain(1..count);
    }
    let wanted = Wanted {
        source: labels.as_deref(),
        columns: &names,
        hidden: &hidden,
    };
    let options = RowOptions {
        ignore: settings.text(IGNORE).map(String::from),
        categorical: settings.text(CATEGORICAL).map(String::from),
        like: like.cloned(),
        ..RowOptions::default()
    };
    let reading = read_options(config, context)?;
    let table = read_rows(&options, context, |features, notes| {
        read_records(&source, wanted, features, &reading, notes)
    })?;
    let (own, group) = table.factor_columns().split_at(count);
    let clusters = group.first().map(|column| {
        let rows = column.classes(true).expect("case is trusted").rows;
        Option::from_iter(rows).ok_or_else(|| {
            let name = &column.name;
            Error::Data(format!(
                "some rows have no '{name}'; give every row a value of --group"
            ))
        })
    });
    Ok(Read {
        embedded: Embedded::of_table(&table),
        columns: classes(own, config, context)?,
        clusters: clusters.transpose()?,
        seen: Vec::new(),
        table: Some(table),
    })
}
