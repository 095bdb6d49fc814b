//! A table of verdicts or of small curves, for the `grid` macro.

use minijinja::{Value, context};

use crate::{CellGrid, GridCell, GridRow};

const WIDTH: f64 = 60.0;
const HEIGHT: f64 = 30.0;

pub(crate) fn grid(grid: &CellGrid) -> Value {
    let row = |row: &GridRow| {
        context! {
            name => row.name.as_str(),
            note => row.note.as_str(),
            hint => row.hint.as_str(),
            cells => row.cells.iter().map(cell).collect::<Vec<_>>(),
        }
    };
    let mut cells = grid.rows.iter().flat_map(|row| &row.cells);
    context! {
        has_curves => cells.any(|cell| matches!(cell, GridCell::Curve(_))),
        columns => grid.columns.clone(),
        rows => grid.rows.iter().map(row).collect::<Vec<_>>(),
        width => WIDTH,
        height => HEIGHT,
    }
}

fn cell(cell: &GridCell) -> Value {
    let decimals = |value: &Option<f64>| value.map_or("–".into(), |value| format!("{value:.2}"));
    match cell {
        GridCell::Blank => context!(class => "", text => "", dots => ()),
        GridCell::Verdict(value, kept) => context! {
            class => kept.map_or("", |kept| if kept { "kept" } else { "broken" }),
            text => decimals(value),
            dots => (),
        },
        GridCell::Curve(values) => {
            let dot = |(step, value): (usize, &Option<f64>)| {
                let across = step as f64 / (values.len().max(2) - 1) as f64;
                let up = (*value)?.clamp(0.0, 1.0);
                Some(
                    [across * WIDTH, (1.0 - up) * HEIGHT]
                        .map(|at| format!("{at:.1}"))
                        .to_vec(),
                )
            };
            context! {
                class => "",
                text => Vec::from_iter(values.iter().map(decimals)).join(", "),
                dots => values.iter().enumerate().filter_map(dot).collect::<Vec<_>>(),
            }
        }
    }
}
