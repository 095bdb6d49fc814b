//! Reads columns as they are, with their own types.

use std::sync::Arc;

use super::codes::{Labelled, Pair};
use super::pair::open_both;
use crate::formats::{memory, open};
use crate::join::{Selection, Unmatched, join};
use crate::sheet::{Purpose, Request, Sheet};
use crate::{Column, Error, Frame, Numbers, ReadOptions, Result, Values};

/// Reads every column that the source lists. The index has the rows' ids, which may be among them.
pub fn read_table(source: &str, options: &ReadOptions, notes: &mut Vec<String>) -> Result<Frame> {
    let sheet = open(source, Purpose::Any, None, options, notes)?;
    let mut columns = Vec::new();
    for named in sheet.listed()? {
        match &sheet.fields[named.column] {
            field if named.exactly || field.kind.is_readable() => columns.push(named.column),
            field => notes.push(field.skipped()),
        }
    }
    let part = Selection::apart(sheet, &columns).load_alone(options, notes)?;
    let take =
        |columns: &[usize]| Vec::from_iter(columns.iter().map(|&at| part.column(at).clone()));
    Ok(Frame {
        columns: take(&columns),
        index: take(&part.ids),
    })
}

/// Finds a column for each item of `wanted`, which lists alternative names to try in turn.
pub(super) fn find(sheet: &Sheet, wanted: &[&Vec<String>]) -> Result<Vec<usize>> {
    let find = |names: &&Vec<String>| {
        let found = names.iter().find_map(|name| sheet.find(name));
        found.ok_or_else(|| sheet.unknown_column(names.last().map_or("", String::as_str)))
    };
    wanted.iter().map(find).collect()
}

/// Reads the `wanted` columns, each from the first source that has it under one of its names.
///
/// Rows of the first source that the second lacks are left out.
pub fn read_columns(
    first: &str,
    second: Option<&str>,
    wanted: &[Vec<String>],
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<Column>> {
    let Some(second) = second else {
        let sheet = open(first, Purpose::Any, None, options, notes)?;
        let columns = find(&sheet, &Vec::from_iter(wanted))?;
        let part = Selection::apart(sheet, &columns).load_alone(options, notes)?;
        return Ok(part.named_columns(&columns));
    };
    let [left, right] = open_both(
        [first, second],
        [Purpose::Any, Purpose::Factors],
        options,
        notes,
    )?;
    let is_left = |names: &&Vec<String>| names.iter().any(|name| left.find(name).is_some());
    let (ours, theirs): (Vec<_>, Vec<_>) = wanted.iter().partition(is_left);
    let (ours, theirs) = (find(&left, &ours)?, find(&right, &theirs)?);
    let tables = [(left, &ours), (right, &theirs)].map(|(sheet, all)| Selection::apart(sheet, all));
    let [left, right] = join(tables, Unmatched::AsChosen, options, notes)?;
    let mut columns = [left.named_columns(&ours), right.named_columns(&theirs)].concat();
    if let Some(origins) = right.origins.filter(|rows| rows.contains(&None)) {
        let matched = Vec::from_iter(
            (0..origins.len())
                .filter(|&row| origins[row].is_some())
                .map(Some),
        );
        (columns.iter_mut()).for_each(|column| *column = column.take(&matched));
    }
    Ok(columns)
}

/// Reads codes, and the `wanted` columns of their labels as [`read_columns`] finds them.
pub fn read_codes_and_columns(
    codes: &str,
    labels: &str,
    wanted: &[Vec<String>],
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Labelled<Column>> {
    let pair = Pair::open([codes, labels], options, notes)?;
    let columns = find(&pair.sheets[1], &Vec::from_iter(wanted))?;
    pair.read(&columns, options, notes, |part, _| {
        Ok(part.named_columns(&columns))
    })
}

/// Joins frames into one. Each comes with its name in messages, and is joined on its index alone.
pub fn gather(
    mut frames: Vec<(String, Frame)>,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Frame> {
    // The rows follow the first frame with ids of its own, or else the first that numbers its rows.
    let says_little = |frame: &Frame| match &frame.index[..] {
        [] => 2,
        [
            Column {
                values: Values::Integers(all),
                ..
            },
        ] => u8::from(all.iter().zip(0..).all(|(&id, n)| id == Some(n))),
        _ => 0,
    };
    let Some((anchor, (name, first))) = frames
        .iter()
        .enumerate()
        .min_by_key(|(_, (_, frame))| says_little(frame))
    else {
        return Ok(Frame::default());
    };
    let sheet = |name: &str, frame: &Frame| {
        let rows = Column::new(
            "",
            Values::Floats(vec![0.0; frame.rows()], crate::Width::F32),
        );
        let ids = Frame {
            columns: vec![rows],
            index: frame.index.clone(),
        };
        memory::open(Request::new(name, Purpose::Any), Arc::new(ids))
            .map(|sheet| Selection::apart(sheet, &[]))
    };
    let mut orders = Vec::new();
    for (at, (own_name, frame)) in frames.iter().enumerate() {
        let has_ids = at != anchor && !frame.index.is_empty() && frame.index != first.index;
        let (mut order, rows) = (None, [first.rows(), frame.rows()]);
        if !has_ids && rows[0] != rows[1] {
            return Err(Error::Unfit(format!(
                "the columns differ in length: '{name}' has {} rows, and '{own_name}' has {}",
                rows[0], rows[1]
            )));
        } else if has_ids {
            let tables = [sheet(name, first)?, sheet(own_name, frame)?];
            // Plain row numbers beside shuffled ones are ambiguous, since a model's output is often
            // numbered afresh. The exception: if the first two frames (truth and prediction) share
            // a shuffled index, a later named column is assumed to have the original one, and is
            // joined on it.
            let is_in_range = |ids: Numbers| ids.values.iter().all(|&id| id < rows[1] as f64);
            let has_kept_index = at >= 2
                && frames[..2]
                    .iter()
                    .all(|(_, other)| other.index == first.index)
                && frame.columns.iter().all(|column| column.name == *own_name)
                && frame.rows() == first.rows()
                && first.index.len() == 1
                && first.index[0].clear_numbers().is_some_and(is_in_range)
                && says_little(frame) == 1;
            let mut options = options.clone();
            options.id = options.id.or(has_kept_index.then(|| "index".into()));
            let [_, own] = join(tables, Unmatched::Refused, &options, notes)?;
            order = own.origins;
        }
        orders.push(order);
    }
    let (index, mut columns) = (std::mem::take(&mut frames[anchor].1.index), Vec::new());
    for ((_, frame), order) in frames.into_iter().zip(orders) {
        match order {
            Some(rows) => columns.extend(frame.columns.iter().map(|column| column.take(&rows))),
            None => columns.extend(frame.columns),
        }
    }
    Ok(Frame { columns, index })
}
