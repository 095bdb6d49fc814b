//! Reads a table whole, for a caller that writes it back with some cells changed.

use std::collections::HashMap;

use super::samples::Chosen;
use crate::Width;
use crate::sheet::{Field, Kind, Role, Sheet};

/// Up to this many columns, a table's numbers keep their spelling, and its integers all their digits.
/// Wider tables have too many cells to hold as text.
const MOST_SPELT: usize = 256;

/// One column of a table that was read whole.
#[derive(Clone, Debug)]
pub struct FileColumn {
    /// Its place in [`Samples::columns`](crate::Samples::columns).
    pub cells: usize,
    /// Its position among all the columns of the table.
    pub position: usize,
    /// Whether it has a name of its own.
    pub is_named: bool,
    /// Whether it holds the row names.
    pub is_index: bool,
    /// Whether it lies beside the array that the source names, as AnnData's `obs` does.
    pub is_aside: bool,
    /// If it holds numbers, the narrowest float that holds them exactly.
    pub width: Option<Width>,
    /// Whether the file has whole numbers only.
    pub is_whole: bool,
}

/// Appends every other readable column to the model's `chosen` ones. Returns all in the file's order.
pub(super) fn choose_all(
    sheet: &Sheet,
    chosen: &mut Vec<Chosen>,
    notes: &mut Vec<String>,
) -> Vec<FileColumn> {
    let is_narrow = sheet.fields.len() <= MOST_SPELT && !sheet.is_sparse;
    let is_grid = sheet.is_grid();
    let is_spelt = |field: &Field| {
        field.has_leading_zeros || (is_narrow && (is_grid || field.kind.is_whole()))
    };
    let known = HashMap::<_, _>::from_iter(chosen.iter().map(|&(column, _)| column).zip(0..));
    let mut columns = Vec::new();
    for (position, field) in sheet.fields.iter().enumerate() {
        let width = match field.kind {
            Kind::Number { width, .. } => Some(width),
            _ => None,
        };
        let cells = match known.get(&position) {
            Some(&at) => at,
            None if field.kind.is_readable() => {
                // Other columns of a wide table go in the matrix, unless they may be ids or labels.
                let is_plain = width.is_some() && field.is_data() && !field.is_id();
                let is_declared = field.declared != crate::Declared::Nothing;
                chosen.push((position, is_narrow || !is_plain || is_declared));
                chosen.len() - 1
            }
            None => {
                notes.push(field.skipped());
                continue;
            }
        };
        chosen[cells].1 |= is_spelt(field);
        columns.push(FileColumn {
            cells,
            position,
            is_named: field.named,
            is_index: field.role == Role::Index,
            is_aside: field.aside,
            width,
            is_whole: field.kind.is_whole(),
        });
    }
    columns
}
