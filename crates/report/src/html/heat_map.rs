//! A matrix of values whose sizes run from 0 to 1, for the `heat_map` macro.
//!
//! It is a table and not a drawing, so that long names wrap and the numbers can be copied.

use minijinja::{Value, context};
use unbraid_core::{Error, number};

use crate::{HeatMap, HeatRow};

/// A column's largest value is marked only if it reaches this.
const NOTABLE: f64 = 0.1;

pub(crate) fn heat_map(map: &HeatMap) -> Result<Value, Error> {
    let HeatMap { columns, rows, .. } = map;
    if rows.iter().any(|row| row.values.len() != columns.len()) {
        return Err(crate::picture::ragged_matrix());
    }
    let notable = if map.marks_largest {
        NOTABLE
    } else {
        f64::INFINITY
    };
    let largest = |k: usize| {
        let column = rows.iter().map(|row| row.values[k]);
        column.filter(|v| v.is_finite()).fold(notable, f64::max)
    };
    let largest: Vec<f64> = (0..columns.len()).map(largest).collect();
    let row = |row: &HeatRow| {
        let cells = row.values.iter().zip(&largest);
        context! {
            name => row.tag.as_str(),
            note => row.label.as_str(),
            is_muted => row.is_muted,
            cells => cells.map(|(&value, &top)| cell(value, value == top)).collect::<Vec<_>>(),
        }
    };
    let rows = Vec::from_iter(rows.iter().map(row));
    Ok(context!(columns => columns.clone(), rows, is_compact => map.is_compact))
}

fn cell(value: f64, is_largest: bool) -> Value {
    let share = if value.is_finite() { value.abs() } else { 0.0 };
    let percent = (share.clamp(0.0, 1.0) * 100.0).round() as u32;
    context!(text => number::fixed(value, 2), percent, is_largest)
}
