//! Reads a table of records to predict from: its features, and some named columns beside them.

use std::collections::HashSet;

use super::columns::find;
use super::samples::load;
use super::select::series;
use crate::formats::open;
use crate::sheet::pattern::positions;
use crate::sheet::{Purpose, Sheet};
use crate::{Features, ReadOptions, Result, Samples};

/// The columns to read beside the features, such as a target. Each is a list of names to try in turn.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    /// The table that has them, if it is not the table of features.
    pub source: Option<&'a str>,
    /// The columns to read.
    pub columns: &'a [Vec<String>],
    /// The columns that must not be features.
    pub hidden: &'a [Vec<String>],
}

impl Wanted<'_> {
    fn hidden_in(&self, sheet: &Sheet) -> HashSet<usize> {
        let find = |names: &Vec<String>| names.iter().find_map(|name| sheet.find(name));
        // Without headers, the columns of two tables share their names but not their contents.
        let is_same = |column: &usize| self.source.is_none() || sheet.fields[*column].named;
        self.hidden
            .iter()
            .filter_map(find)
            .filter(is_same)
            .collect()
    }
}

/// Reads the features of `source`. The wanted columns become [`Samples::factor_columns`].
pub fn read_records(
    source: &str,
    wanted: Wanted,
    features: &Features,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Samples> {
    let sheet = open(source, Purpose::Samples, None, options, notes)?;
    let labels = match wanted.source {
        Some(labels) => open(labels, Purpose::Factors, Some(sheet.rows), options, notes)?,
        None => open(source, Purpose::Samples, None, options, &mut Vec::new())?,
    };
    let columns = find(&labels, &Vec::from_iter(wanted.columns))?;
    let hidden = wanted.hidden_in(&sheet);
    let labels = Some((labels, Some(columns)));
    load(sheet, labels, [&hidden, &hidden], features, options, notes)
}

/// Whether `source` holds records with text, dates or codes such as `007` among their features, as
/// opposed to embeddings. A table whose columns are mostly numbered, like `z0` and `z1`, holds embeddings.
pub fn is_mixed(source: &str, wanted: Wanted, options: &ReadOptions) -> Result<bool> {
    let sheet = open(source, Purpose::Codes, None, options, &mut Vec::new())?;
    let (mut columns, hidden): (Vec<usize>, _) =
        (positions(&sheet.listed()?), wanted.hidden_in(&sheet));
    columns.retain(|column| {
        let field = &sheet.fields[*column];
        !hidden.contains(column) && !field.is_id() && field.kind.is_readable()
    });
    let is_numeric = |column: &usize| {
        let field = &sheet.fields[*column];
        field.kind.is_numeric() && !field.has_leading_zeros
    };
    let numbered = series(&sheet, &columns).into_values().flatten();
    Ok(2 * numbered.filter(is_numeric).count() <= columns.len() && !columns.iter().all(is_numeric))
}
