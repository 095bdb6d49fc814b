//! The one join: loads two tables, and puts the rows of the second in the order of the first.

mod choose;
mod files;
mod ids;
mod loaded;
pub(crate) mod order;
mod totals;

use unbraid_core::text::{quoted, tuple};

use crate::sheet::Sheet;
use crate::{Error, ReadOptions, Result};

pub(crate) use loaded::{Selection, Side, Unmatched};

impl Selection {
    /// Loads a table that is joined to no other.
    pub fn load_alone(self, options: &ReadOptions, notes: &mut Vec<String>) -> Result<Side> {
        let asked = asked(options, [&self.sheet; 2])?.map(|[columns, _]| columns);
        let candidates = (asked.clone()).unwrap_or_else(|| choose::candidates(&self, None, false));
        let mut part = self.load(candidates)?;
        totals::leave_out(std::slice::from_mut(&mut part), notes)?;
        if let Some(columns) = &asked {
            let ids = part.key(columns);
            ids.rows_for(&ids)?;
        }
        part.ids = asked.unwrap_or_else(|| part.own_ids());
        Ok(part)
    }
}

/// The columns of each table that `--id` names. A table that lacks them uses its row names.
pub(crate) fn asked(options: &ReadOptions, sheets: [&Sheet; 2]) -> Result<Option<[Vec<usize>; 2]>> {
    let Some(id) = options.id.as_deref().filter(|_| !options.is_by_position()) else {
        return Ok(None);
    };
    let find = |sheet: &Sheet| match sheet.find(id) {
        Some(column) if id == "index" && sheet.fields[column].is_index() => Some(sheet.index()),
        Some(column) => Some(vec![column]),
        None => id.split(',').map(|name| sheet.find(name)).collect(),
    };
    let found = sheets.map(find);
    let width = found.iter().flatten().map(Vec::len).next();
    let or_index = |side: usize| {
        let index = Some(sheets[side].index()).filter(|index| Some(index.len()) == width);
        (found[side].clone().or(index)).ok_or_else(|| sheets[side].unknown_column(id))
    };
    let right = or_index(1)?;
    Ok(Some([or_index(0)?, right]))
}

/// Loads both tables. The second then has a row for each row of the first.
pub(crate) fn join(
    tables: [Selection; 2],
    unmatched: Unmatched,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<[Side; 2]> {
    let [left, right] = tables;
    let asked = asked(options, [&left.sheet, &right.sheet])?;
    let is_one_table = left.sheet.place == right.sheet.place && left.sheet.rows == right.sheet.rows;
    let is_of_pictures = matches!(unmatched, Unmatched::Pictures(_));
    let by_position = (is_one_table && asked.is_none()) || options.is_by_position();
    let [ours, theirs] = match asked.clone() {
        Some(columns) => columns,
        None if by_position => [
            choose::candidates(&left, None, false),
            choose::candidates(&right, None, false),
        ],
        None => [
            choose::candidates(&left, Some(&right.sheet), false),
            choose::candidates(&right, Some(&left.sheet), is_of_pictures),
        ],
    };
    let right = right.load(theirs)?;
    let mut parts = [left.load(ours)?, right];
    for table in parts.chunks_mut(if is_one_table { 2 } else { 1 }) {
        totals::leave_out(table, notes)?;
    }
    let [mut left, mut right] = parts;

    let found = match by_position {
        true => None,
        false => order::find(&left, &right, asked.is_some(), unmatched, options, notes)?,
    };
    let Some(ids::Pairing {
        columns: [ours, theirs],
        rows,
    }) = found
    else {
        if left.sheet.rows != right.sheet.rows {
            return Err(unequal([&left.sheet, &right.sheet], false));
        } else if !by_position && !options.trusts_order {
            order::check_position([&left, &right], notes)?;
        }
        left.ids = left.own_ids();
        return Ok([left, right]);
    };
    if !rows.iter().copied().eq((0..right.sheet.rows).map(Some)) {
        right.loaded.take(&rows);
        right.origins = Some(rows);
    }
    (left.ids, right.ids, left.is_joined, right.is_joined) = (ours, theirs, true, true);
    Ok([left, right])
}

/// The error for two tables whose numbers of rows differ.
pub(crate) fn unequal(sheets: [&Sheet; 2], look_transposed: bool) -> Error {
    let [left, right] = sheets.map(|sheet| match (sheet.shape(), sheet.purpose.noun()) {
        ([rows, 0], _) => format!("there are {rows} {}", sheet.place),
        (shape, "table") => format!("{} has the shape {}", quoted([&sheet.place]), tuple(&shape)),
        (shape, noun) => format!(
            "the {noun} in {} have the shape {}",
            quoted([&sheet.place]),
            tuple(&shape)
        ),
    });
    let advice = match look_transposed {
        true => "rows must be samples, but one or both look transposed, so pass --transpose",
        false if sheets[1].shape()[1] == sheets[0].rows => {
            "they look transposed, so save them with one row per sample"
        }
        false => {
            "both need one row per sample, so check for missing rows, a missing header or a transposed array"
        }
    };
    Error::Unfit(format!("{left}, and {right}; {advice}"))
}
