//! Gathers the values for `templates/compare.html`.

use minijinja::{Value, context};

use super::{Align, CompareReport, Figure, Section, TextTable};
use crate::html::heat_map::{Row, heat_map};
use crate::html::{scatter::scatter, strips::strips};
use crate::{Error, html};

const TEMPLATES: [(&str, &str); 2] = [
    ("compare.html", include_str!("../../templates/compare.html")),
    ("compare.css", include_str!("../../templates/compare.css")),
];

/// Writes a comparison as one HTML file that needs no network.
pub fn compare_page(report: &CompareReport) -> Result<String, Error> {
    let values = context! {
        title => report.title.as_str(),
        version => report.version.as_str(),
        facts => html::facts(&report.facts),
        warnings => report.warnings.clone(),
        sections => report.sections.iter().map(section).collect::<Vec<_>>(),
        notes => report.notes.clone(),
    };
    html::render(&TEMPLATES, values)
}

fn section(section: &Section) -> Value {
    context! {
        title => section.title.as_str(),
        lead => section.lead.as_str(),
        figures => section.figures.iter().map(figure).collect::<Vec<_>>(),
        tables => section.tables.iter().map(table).collect::<Vec<_>>(),
        is_folded => matches!(section.figures[..], [Figure::Correlations(..)]),
    }
}

fn table(table: &TextTable) -> Value {
    let columns = table.columns.iter();
    let columns = columns.map(|&(name, align)| context!(name, is_number => align == Align::Right));
    context!(columns => columns.collect::<Vec<_>>(), rows => table.rows.clone())
}

fn figure(figure: &Figure) -> Value {
    match figure {
        Figure::Strips(groups) => context!(kind => "strips", strips => strips(groups)),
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
    }
}
