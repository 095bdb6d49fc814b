//! A matrix of values whose sizes run from 0 to 1, for the `heat_map` macro.
//!
//! It is a table and not a drawing, so that long names wrap and the numbers can be copied.

use minijinja::{Value, context};
use unbraid_core::number;

/// A named row, with a value for each column.
pub(crate) struct Row<'a> {
    pub name: String,
    pub note: &'a str,
    pub is_muted: bool,
    pub values: &'a [f64],
}

/// The heat map of `rows`, with the largest value of each column marked if it reaches `notable`.
pub(crate) fn heat_map(columns: &[String], rows: &[Row], notable: f64) -> Value {
    let largest = |k: usize| {
        let column = rows.iter().map(|row| row.values[k]);
        column.filter(|v| v.is_finite()).fold(notable, f64::max)
    };
    let largest: Vec<f64> = (0..columns.len()).map(largest).collect();
    let row = |row: &Row| {
        let cells = row.values.iter().zip(&largest);
        context! {
            name => row.name.as_str(),
            note => row.note,
            is_muted => row.is_muted,
            cells => cells.map(|(&value, &top)| cell(value, value == top)).collect::<Vec<_>>(),
        }
    };
    context!(columns => columns.to_vec(), rows => rows.iter().map(row).collect::<Vec<_>>())
}

fn cell(value: f64, is_largest: bool) -> Value {
    let share = if value.is_finite() { value.abs() } else { 0.0 };
    let percent = (share.clamp(0.0, 1.0) * 100.0).round() as u32;
    context!(text => number::fixed(value, 2), percent, is_largest)
}
