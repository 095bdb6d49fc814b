//! Reads two tables of points together, row for row.

use ndarray::Axis;

use super::join::{Plan, Unmatched};
use super::locate::Purpose;
use super::pair::{Pairing, open_both, unequal};
use super::sheet::{Field, Kind, Sheet};
use super::{Mapped, Matrix, TableOptions, as_text, finish_codes, select};
use crate::Error;
use crate::error::quote;

const PURPOSES: [Purpose; 2] = [Purpose::Inputs, Purpose::Embedding];

pub(super) fn read(
    sources: [&str; 2],
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<Mapped, Error> {
    let (mut x, mut y) = open_both(sources, PURPOSES, options, notes)?;
    orient(&mut x, &mut y, options.transpose, notes)?;
    let plan = Plan::new(options.id.as_deref(), &x, &y)?;
    let [x_id, y_id] = plan.asked();
    let x_columns = coordinates(&x, &y, x_id, notes)?;
    let y_columns = coordinates(&y, &x, y_id, notes)?;
    let keys = plan.keys([&x, &y], [&x_columns, &y_columns]);

    // Tables of unequal length are refused below. Their ids alone are read, to show which differ.
    let equal = x.rows == y.rows;
    let x_loaded = x.load(if equal { &x_columns } else { &[] }, &as_text(&keys[0]))?;
    let y_loaded = y.load(if equal { &y_columns } else { &[] }, &as_text(&keys[1]))?;
    let loaded = [&x_loaded, &y_loaded];
    let pairing = Pairing::new(plan, Unmatched::Refused, [&x, &y], loaded, &keys, notes)?
        .ok_or_else(|| unequal([&x, &y], PURPOSES, turns(&x, &y).is_some()))?;
    let order = Vec::from_iter(pairing.order.into_iter().flatten());
    Ok(Mapped {
        x: finish_codes(&x, &x_columns, x_loaded.matrix, None)?.values,
        y: match finish_codes(&y, &y_columns, y_loaded.matrix, None)?.values {
            values if order.is_sorted() => values,
            Matrix::F32(values) => Matrix::F32(values.select(Axis(0), &order)),
            Matrix::F64(values) => Matrix::F64(values.select(Axis(0), &order)),
        },
        order_in_doubt: pairing.order_in_doubt,
    })
}

/// The columns that place a row in its space. An id taken for one would outweigh all the others.
fn coordinates(
    sheet: &Sheet,
    other: &Sheet,
    id: Option<usize>,
    notes: &mut Vec<String>,
) -> Result<Vec<usize>, Error> {
    let named = || other.fields.iter().filter(|field| field.named);
    let ids = named().filter(|field| field.is_id() && !sheet.chooses_columns());
    let reserved = Vec::from_iter(ids.filter_map(|field| sheet.find(&field.name)).chain(id));
    let columns = select::latents(sheet, None, &reserved, notes)?;

    let is_whole = |field: &Field| matches!(field.kind, Kind::Number { whole: true, .. });
    let mut whole = columns
        .iter()
        .map(|&column| &sheet.fields[column])
        .filter(|field| is_whole(field));
    let (Some(lone), None) = (whole.next(), whole.next()) else {
        return Ok(columns);
    };
    let is_shared =
        named().any(|field| is_whole(field) && field.name.eq_ignore_ascii_case(&lone.name));
    if !is_shared || sheet.chooses_columns() || columns.len() == 1 {
        return Ok(columns);
    }
    let place = &sheet.place;
    Err(Error::TwoReadings {
        place: place.clone(),
        readings: format!(
            "both tables have whole numbers in {}, which may be ids, labels or a coordinate; \
             join on it with --id, list the columns as '{place}:A,B', or write '{place}:*' for all",
            quote(&lone.name)
        ),
    })
}

/// Turns the tables if that was asked for. Images are often wider than they are many, so width
/// alone is no reason to refuse them.
fn orient(
    x: &mut Sheet,
    y: &mut Sheet,
    transpose: bool,
    notes: &mut Vec<String>,
) -> Result<(), Error> {
    if transpose {
        let turns = turns(x, y).ok_or_else(|| unequal([x, y], PURPOSES, false))?;
        let mut turned = [x, y].into_iter().zip(turns).filter(|&(_, turn)| turn);
        return turned.try_for_each(|(sheet, _)| sheet.transpose(notes));
    }
    if x.shape() == y.shape() && x.shape()[1] > x.rows {
        let note = "both tables have more columns than rows; rows are read as samples";
        notes.push(note.to_owned());
    }
    Ok(())
}

/// Which tables to turn so that their rows agree. Samples are taken to outnumber one's columns.
fn turns(x: &Sheet, y: &Sheet) -> Option<[bool; 2]> {
    let (x, y) = (x.shape(), y.shape());
    let lengths = |turns: &[bool; 2]| [x[usize::from(turns[0])], y[usize::from(turns[1])]];
    let all = [[true, false], [false, true], [true, true]].into_iter();
    all.filter(
        |turns| matches!(lengths(turns), [left, right] if left == right && left > x[0].min(y[0])),
    )
    .max_by_key(|turns| lengths(turns)[0])
}
