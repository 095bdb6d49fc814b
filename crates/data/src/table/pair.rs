//! Reads codes and factors together, row for row.

use std::collections::HashMap;

use super::infer::Candidates;
use super::join::{self, Ids, Plan, Unmatched};
use super::locate::{Purpose, open};
use super::sheet::Sheet;
use super::sink::{Loaded, Want};
use super::{Labelled, TableOptions, as_text, by_file, finish_codes, select};
use crate::Error;
use crate::error::quote;
use crate::source::FileSource;

const PURPOSES: [Purpose; 2] = [Purpose::Codes, Purpose::Factors];

pub(super) fn read(
    codes: &str,
    factors: &str,
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<Labelled, Error> {
    let (mut left, mut right) = open_both([codes, factors], PURPOSES, options, notes)?;
    orient(&mut left, &mut right, options.transpose, notes)?;
    let plan = Plan::new(options.id.as_deref(), &left, &right)?;
    let group = options
        .group
        .as_deref()
        .map_or([None, None], |name| [left.find(name), right.find(name)]);
    if let (Some(name), [None, None]) = (&options.group, group) {
        return Err(right.unknown_column(name));
    }
    let asked = plan.asked();
    let reserved = [0, 1].map(|side| Vec::from_iter(asked[side].into_iter().chain(group[side])));

    // Tables of unequal length are refused below. Their ids alone are read, to show which differ.
    let equal = left.rows == right.rows || options.allow_unmatched;
    let latents = select::latents(&left, Some(&right), &reserved[0], notes)?;
    let listed = select::factors(&right, &left, &latents)?;
    let candidates = Candidates::new(&right, &listed, &reserved[1], options, notes)?;
    let keys = plan.keys([&left, &right], [&latents, &[]]);
    let [left_wants, mut right_wants]: [Vec<(usize, Want)>; 2] =
        [0, 1].map(|side| as_text(keys[side].iter().chain(&group[side])));
    if equal {
        right_wants.extend(candidates.wants(&right));
    }
    let right_loaded = right.load(&[], &right_wants)?;
    let left_loaded = left.load(if equal { &latents } else { &[] }, &left_wants)?;

    let (sheets, loaded) = ([&left, &right], [&left_loaded, &right_loaded]);
    let Pairing {
        order,
        ids,
        order_in_doubt,
    } = Pairing::new(plan, options.into(), sheets, loaded, &keys, notes)?
        .ok_or_else(|| unequal(sheets, PURPOSES, false))?;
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
            (0..left.rows).map(Some),
            notes,
        )?),
        [None, None] => None,
    };

    let factors = candidates.infer_in_order(&right, right_loaded, &order, notes)?;
    if factors.is_empty() {
        return Err(Error::NoFactors { place: right.place });
    }
    let codes = finish_codes(&left, &latents, left_loaded.matrix, ids)?;
    Ok(Labelled {
        codes,
        factors,
        groups,
        order_in_doubt,
    })
}

/// Which rows of two tables belong together.
pub(super) struct Pairing {
    /// For each row on the left, its row on the right, if it has one.
    pub order: Vec<Option<usize>>,
    /// The ids on the left.
    pub ids: Option<Vec<String>>,
    pub order_in_doubt: bool,
}

impl Pairing {
    /// From the loaded columns of [`Plan::keys`]. Unequal tables with no ids to blame give `None`.
    pub fn new(
        plan: Plan,
        unmatched: Unmatched,
        sheets: [&Sheet; 2],
        loaded: [&Loaded; 2],
        keys: &[Vec<usize>; 2],
        notes: &mut Vec<String>,
    ) -> Result<Option<Self>, Error> {
        let [left, right]: [Vec<Ids>; 2] = [0, 1].map(|side| {
            let ids = |&column: &usize| Ids::new(sheets[side], loaded[side], column);
            keys[side].iter().map(ids).collect()
        });
        let joined = match plan {
            Plan::Asked(..) => Some((&left[0], &right[0])),
            Plan::Infer => join::choose(&left, &right)?,
            Plan::Position => None,
        };
        let mut told = Vec::new();
        let exact = joined.map(|(left, right)| join::order(left, right, unmatched, &mut told));
        let shared = |order: &Vec<Option<usize>>| order.iter().flatten().count();
        let matched = exact.iter().flatten().next().map_or(0, shared);
        if matched < sheets[0].rows
            && plan != Plan::Position
            && let Some((ids, order, note)) = by_file::order(&left, &right, unmatched)
            && shared(&order) > matched
        {
            notes.push(note);
            return Ok(Some(Self {
                order,
                ids: Some(ids.written.to_vec()),
                order_in_doubt: false,
            }));
        }
        notes.append(&mut told);
        let order = match exact {
            Some(order) => order?,
            None if sheets[0].rows == sheets[1].rows => (0..sheets[0].rows).map(Some).collect(),
            None => return Ok(None),
        };
        let by_position = joined.is_none() && plan == Plan::Infer;
        let ids = joined
            .map(|(ids, _)| ids)
            .or_else(|| left.iter().find(|ids| ids.names_rows()));
        Ok(Some(Self {
            order,
            ids: ids.map(|ids| ids.written.to_vec()),
            order_in_doubt: by_position && join::note_position(left.iter().chain(&right), notes),
        }))
    }
}

/// Each table's row count settles any doubt about the other's first line.
pub(super) fn open_both(
    [left, right]: [&str; 2],
    purposes: [Purpose; 2],
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<(Sheet, Sheet), Error> {
    let sources = [FileSource::locate(left)?, FileSource::locate(right)?];
    let mut open = |side: usize, other: Option<&Sheet>| {
        let rows = other.filter(|_| !options.transpose).map(|other| other.rows);
        open(sources[side], purposes[side], rows, notes)
    };
    match open(0, None) {
        Err(Error::TwoReadings { .. }) => {
            let right = open(1, None)?;
            Ok((open(0, Some(&right))?, right))
        }
        left => {
            let left = left?;
            let right = open(1, Some(&left))?;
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
        (false, true) => Err(unequal([left, right], PURPOSES, true)),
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

pub(super) fn unequal(sheets: [&Sheet; 2], purposes: [Purpose; 2], transposed: bool) -> Error {
    Error::UnequalRows {
        tables: Box::new([0, 1].map(|side| {
            let (sheet, noun) = (sheets[side], purposes[side].noun());
            (noun, sheet.place.clone(), sheet.shape())
        })),
        transposed,
    }
}

fn number_groups(
    sheet: &Sheet,
    loaded: &Loaded,
    column: usize,
    rows: impl Iterator<Item = Option<usize>>,
    notes: &mut Vec<String>,
) -> Result<Vec<usize>, Error> {
    let (name, cells) = (&sheet.fields[column].name, loaded.text(column));
    if let Some(row) = cells.iter().position(String::is_empty) {
        let detail = format!("has a gap in row {row} (counting from 0); give every row a group");
        return Err(Error::unusable(&sheet.place, name, detail));
    }
    let mut numbers = HashMap::new();
    // Unlabelled rows form one group.
    let number = |row: Option<usize>| {
        let next = numbers.len();
        *numbers.entry(row.map(|row| &cells[row])).or_insert(next)
    };
    let groups = rows.map(number).collect();
    notes.push(format!(
        "{} puts the rows in {} groups",
        quote(name),
        numbers.len()
    ));
    Ok(groups)
}
