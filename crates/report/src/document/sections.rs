//! Gathers the values for `templates/sections.html`.

use minijinja::{Value, context};

use super::{Align, Figure, Scatter, Section, TextTable};
use crate::html::heat_map::{Row, heat_map};
use crate::html::{grid::grid, inline, line_chart::line_chart, scatter::scatter, strips::strips};
use crate::{Curve, Error, traversals_gif, traversals_png};

pub(crate) fn sections(all: &[Section]) -> Result<Vec<Value>, Error> {
    all.iter().map(section).collect()
}

fn section(section: &Section) -> Result<Value, Error> {
    Ok(context! {
        title => section.title.as_str(),
        lead => section.lead.as_str(),
        figures => section.figures.iter().map(figure).collect::<Result<Vec<_>, _>>()?,
        tables => section.tables.iter().map(table).collect::<Vec<_>>(),
        is_folded => matches!(section.figures[..], [Figure::Correlations(..)]),
    })
}

fn table(table: &TextTable) -> Value {
    let columns = table.columns.iter();
    let columns = columns
        .map(|(name, align)| context!(name => name.as_str(), is_number => *align == Align::Right));
    context!(columns => columns.collect::<Vec<_>>(), rows => table.rows.clone())
}

fn figure(figure: &Figure) -> Result<Value, Error> {
    Ok(match figure {
        Figure::Strips(groups) => {
            context!(kind => "strips", caption => "", strips => strips(groups))
        }
        Figure::Estimates(caption, groups) => {
            context!(kind => "strips", caption => caption.as_str(), strips => strips(groups))
        }
        Figure::Curves(curves) => {
            let term = |Curve { name, points }: &Curve| context!(name => name.as_str(), chart => line_chart(name, points));
            context!(kind => "curves", terms => curves.iter().map(term).collect::<Vec<_>>())
        }
        Figure::Pictures(grid) => context! {
            kind => "pictures",
            title => grid.title.as_str(),
            address => inline::address("png", &grid.png()?),
        },
        Figure::Films(films) => context! {
            kind => "films",
            animated => inline::address("gif", &traversals_gif(films)?),
            still => inline::address("png", &traversals_png(films)?),
        },
        Figure::Grid(cells) => context!(kind => "grid", grid => grid(cells)),
        Figure::Sentences(items) => context!(kind => "sentences", sentences => items.clone()),
        Figure::Scatters(charts) => scatters(charts, None),
        Figure::Paths(charts, length) => scatters(charts, Some(*length)),
        Figure::Matrix(columns, rows) => matrix(columns, rows.iter().map(|row| (&row.0, &row.1))),
        Figure::Correlations(names, values) => matrix(names, names.iter().zip(values)),
    })
}

fn scatters(charts: &[Scatter], path: Option<usize>) -> Value {
    let series = charts.iter().take(1).flat_map(|chart| &chart.series);
    context! {
        kind => "scatters",
        legend => series.map(|series| series.name.clone()).collect::<Vec<_>>(),
        charts => charts.iter().filter_map(|chart| scatter(chart, path)).collect::<Vec<_>>(),
    }
}

fn matrix<'a>(columns: &[String], rows: impl Iterator<Item = (&'a String, &'a Vec<f64>)>) -> Value {
    let rows = rows.map(|(name, values)| Row {
        name: String::new(),
        note: name,
        is_muted: false,
        values,
    });
    let map = heat_map(columns, &rows.collect::<Vec<_>>(), f64::INFINITY);
    context!(kind => "matrix", map)
}
