//! The one reader for tables: codes, factors and labels, from any supported file.

mod types;

pub use types::{
    Codes, Column, ColumnKind, FactorColumn, Labelled, Matrix, Table, TableOptions, Values,
};

use crate::Error;

/// Reads codes and their factors, joined on their ids or else paired by position.
///
/// Each inference adds a line to `notes`, meant for standard error, even if reading then fails.
pub fn read_labelled(
    _codes: &str,
    _factors: &str,
    _options: &TableOptions,
    _notes: &mut Vec<String>,
) -> Result<Labelled, Error> {
    todo!()
}

/// Reads codes alone. Of the options, `id`, `group` and `transpose` apply.
pub fn read_codes(
    _source: &str,
    _options: &TableOptions,
    _notes: &mut Vec<String>,
) -> Result<Codes, Error> {
    todo!()
}

/// Reads a table of named, typed columns.
pub fn read_table(_source: &str, _notes: &mut Vec<String>) -> Result<Table, Error> {
    todo!()
}
