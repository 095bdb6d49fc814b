//! Reads codes and factors together, row for row.

use std::collections::HashMap;

use super::infer::Candidates;
use super::join::{self, Ids, Plan};
use super::locate::{Purpose, open};
use super::sheet::Sheet;
use super::sink::{Loaded, Want};
use super::{Labelled, TableOptions, as_text, finish_codes, select};
use crate::Error;
use crate::error::quote;
use crate::source::FileSource;

pub(super) fn read(
    codes: &str,
    factors: &str,
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<Labelled, Error> {
    let (mut left, mut right) = open_both(codes, factors, options, notes)?;
    orient(&mut left, &mut right, options.transpose, notes)?;
    let plan = Plan::new(options.id.as_deref(), &left, &right)?;
    let group = options
        .group
        .as_deref()
        .map_or([None, None], |name| [left.find(name), right.find(name)]);
    if let (Some(name), [None, None]) = (&options.group, group) {
        return Err(right.unknown_column(name));
    }
    let asked = match plan {
        Plan::Asked(left, right) => [Some(left), Some(right)],
        Plan::Position | Plan::Infer => [None, None],
    };
    let reserved = [0, 1].map(|side| Vec::from_iter(asked[side].into_iter().chain(group[side])));

    // Tables of unequal length are refused below. Their ids alone are read, to show which differ.
    let equal = left.rows == right.rows;
    let latents = select::latents(&left, Some(&right), &reserved[0], notes)?;
    let listed = select::factors(&right, &left, &latents)?;
    let candidates = Candidates::new(&right, &listed, &reserved[1], options, notes)?;
    let keys = match plan {
        Plan::Asked(left, right) => [vec![left], vec![right]],
        Plan::Infer => [
            join::candidates(&left, Some(&right), &latents),
            join::candidates(&right, Some(&left), &[]),
        ],
        Plan::Position => [join::candidates(&left, None, &latents), Vec::new()],
    };
    let [left_wants, mut right_wants]: [Vec<(usize, Want)>; 2] =
        [0, 1].map(|side| as_text(keys[side].iter().chain(&group[side])));
    if equal {
        right_wants.extend(candidates.wants(&right));
    }
    let right_loaded = right.load(&[], &right_wants)?;
    let left_loaded = left.load(if equal { &latents } else { &[] }, &left_wants)?;

    let left_ids: Vec<Ids> = keys[0]
        .iter()
        .map(|&column| Ids::new(&left, &left_loaded, column))
        .collect();
    let right_ids: Vec<Ids> = keys[1]
        .iter()
        .map(|&column| Ids::new(&right, &right_loaded, column))
        .collect();
    let joined = match plan {
        Plan::Asked(..) => Some((&left_ids[0], &right_ids[0])),
        Plan::Infer => join::choose(&left_ids, &right_ids)?,
        Plan::Position => None,
    };
    let order = match joined {
        Some((left, right)) => join::order(left, right, notes)?,
        None if equal => (0..left.rows).collect(),
        None => return Err(unequal(&left, &right, false)),
    };
    let by_position = joined.is_none() && plan == Plan::Infer;
    let order_in_doubt =
        by_position && join::note_position(left_ids.iter().chain(&right_ids), notes);
    let ids = joined
        .map(|(ids, _)| ids)
        .or_else(|| left_ids.iter().find(|ids| ids.names_rows()));
    let ids = ids.map(|ids| ids.written.to_vec());
    let groups = match group {
        [_, Some(column)] => Some(number_groups(
            &right,
            &right_loaded,
            column,
            order.iter().copied(),
            notes,
        )?),
        [Some(column), _] => Some(number_groups(
            &left,
            &left_loaded,
            column,
            0..left.rows,
            notes,
        )?),
        [None, None] => None,
    };

    let mut factors = candidates.infer(&right, right_loaded, notes)?;
    if factors.is_empty() {
        return Err(Error::NoFactors { place: right.place });
    }
    for factor in &mut factors {
        factor.values = order.iter().map(|&row| factor.values[row]).collect();
    }
    let codes = finish_codes(&left, &latents, left_loaded.matrix, ids)?;
    Ok(Labelled {
        codes,
        factors,
        groups,
        order_in_doubt,
    })
}

/// Each table's row count settles any doubt about the other's first line.
fn open_both(
    codes: &str,
    factors: &str,
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<(Sheet, Sheet), Error> {
    let (codes, factors) = (FileSource::locate(codes)?, FileSource::locate(factors)?);
    let rows = |sheet: &Sheet| Some(sheet.rows).filter(|_| !options.transpose);
    match open(codes, Purpose::Codes, None, notes) {
        Err(Error::TwoReadings { .. }) => {
            let right = open(factors, Purpose::Factors, None, notes)?;
            Ok((open(codes, Purpose::Codes, rows(&right), notes)?, right))
        }
        left => {
            let left = left?;
            let right = open(factors, Purpose::Factors, rows(&left), notes)?;
            Ok((left, right))
        }
    }
}

/// Refuses tables that have their samples in columns, or turns them if that was asked for.
fn orient(
    left: &mut Sheet,
    right: &mut Sheet,
    transpose: bool,
    notes: &mut Vec<String>,
) -> Result<(), Error> {
    let ([rows, latents], [other_rows, factors]) = (left.shape(), right.shape());
    let is_bare = |sheet: &Sheet| sheet.data().all(|column| !sheet.fields[column].named);
    let both_wide =
        latents == factors && latents > rows.max(other_rows) && left.place != right.place;
    let (turn_left, turn_right) = if both_wide && is_bare(left) && is_bare(right) {
        (true, true)
    } else {
        // Where turning either table would fit, samples outnumber columns.
        let (left_fits, right_fits) = (latents == other_rows, factors == rows);
        let turn_left = rows != other_rows && left_fits && (!right_fits || latents > rows);
        (turn_left, rows != other_rows && right_fits && !turn_left)
    };
    match (transpose, turn_left || turn_right) {
        (false, false) => Ok(()),
        (false, true) => Err(unequal(left, right, true)),
        (true, fits) => {
            if turn_left || !fits {
                left.transpose(notes)?;
            }
            if turn_right {
                right.transpose(notes)?;
            }
            Ok(())
        }
    }
}

fn unequal(left: &Sheet, right: &Sheet, transposed: bool) -> Error {
    Error::UnequalRows {
        codes: left.place.clone(),
        codes_shape: left.shape(),
        factors: right.place.clone(),
        factors_shape: right.shape(),
        transposed,
    }
}

fn number_groups(
    sheet: &Sheet,
    loaded: &Loaded,
    column: usize,
    rows: impl Iterator<Item = usize>,
    notes: &mut Vec<String>,
) -> Result<Vec<usize>, Error> {
    let (name, cells) = (&sheet.fields[column].name, loaded.text(column));
    if let Some(row) = cells.iter().position(String::is_empty) {
        let detail = format!("has a gap in row {row} (counting from 0); give every row a group");
        return Err(Error::unusable(&sheet.place, name, detail));
    }
    let mut numbers = HashMap::new();
    let number = |row: usize| {
        let next = numbers.len();
        *numbers.entry(&cells[row]).or_insert(next)
    };
    let groups = rows.map(number).collect();
    notes.push(format!(
        "{} puts the rows in {} groups",
        quote(name),
        numbers.len()
    ));
    Ok(groups)
}
