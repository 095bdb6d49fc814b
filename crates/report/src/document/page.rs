//! Gathers the values for `templates/document.html`.

use minijinja::{Value, context};

use super::{Align, Document, Figure, Section, TextTable};
use crate::html::heat_map::{Row, heat_map};
use crate::html::{inline, line_chart::line_chart, scatter::scatter, strips::strips};
use crate::{Curve, Error, html};

const TEMPLATES: [(&str, &str); 2] = [
    (
        "document.html",
        include_str!("../../templates/document.html"),
    ),
    ("document.css", include_str!("../../templates/document.css")),
];

/// Writes a document as one HTML file that needs no network.
pub fn document_page(report: &Document) -> Result<String, Error> {
    let values = context! {
        kind => report.kind,
        title => report.title.as_str(),
        version => report.version.as_str(),
        facts => html::facts(&report.facts),
        warnings => report.warnings.clone(),
        sections => report.sections.iter().map(section).collect::<Result<Vec<_>, _>>()?,
        notes => report.notes.clone(),
    };
    html::render(&TEMPLATES, values)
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
        Figure::Scatters(charts) => {
            let series = charts.iter().take(1).flat_map(|chart| &chart.series);
            context! {
                kind => "scatters",
                legend => series.map(|series| series.name.clone()).collect::<Vec<_>>(),
                charts => charts.iter().filter_map(scatter).collect::<Vec<_>>(),
            }
        }
        Figure::Correlations(names, matrix) => {
            let rows = names.iter().zip(matrix).map(|(name, values)| Row {
                name: String::new(),
                note: name,
                is_muted: false,
                values,
            });
            let map = heat_map(names, &rows.collect::<Vec<_>>(), f64::INFINITY);
            context!(kind => "correlations", map)
        }
    })
}
