//! Gathers the values for `templates/run.html`.

use minijinja::{Value, context};
use unbraid_core::number;

use super::activity::activity;
use super::extremes::extremes;
use super::record::{Fit, RunReport};
use super::{gallery, tabular};
use crate::html::line_chart::line_chart;
use crate::scores::sections;
use crate::{Error, html};

const TEMPLATES: [(&str, &str); 5] = [
    ("run.html", include_str!("../../templates/run.html")),
    ("tabular.html", include_str!("../../templates/tabular.html")),
    (
        "extremes.html",
        include_str!("../../templates/extremes.html"),
    ),
    ("run.css", include_str!("../../templates/run.css")),
    ("player.js", include_str!("../../templates/player.js")),
];

/// Writes a run's report: one HTML file that needs no network and reads well without script.
///
/// # Errors
///
/// If a picture is malformed, or the traversals or the matrices do not line up.
pub fn run_page(report: &RunReport) -> Result<String, Error> {
    let latents = Vec::from_iter(&report.latents);
    let sheet = report.sheet.as_ref().map(|sheet| sections(sheet, &latents));
    let values = context! {
        method => report.method.as_str(),
        data => report.data.as_str(),
        version => report.version.as_str(),
        config => report.config.as_str(),
        facts => html::facts(&report.facts),
        warnings => report.warnings.clone(),
        sections => crate::document::sections(&report.sections)?,
        activity => activity(&report.latents),
        sheet => sheet.transpose()?,
        traversals => gallery::traversals(&report.traversals)?,
        reconstructions => gallery::reconstructions(&report.reconstructions)?,
        held_out => report.reconstructions_are_held_out,
        table => report.column_traversals.as_ref().map(tabular::traversals).transpose()?,
        extremes => extremes(&report.extremes)?,
        fits => Vec::from_iter(report.fits.iter().map(fit)),
        column_fits => tabular::fits(&report.column_fits),
        terms => terms(report),
    };
    html::render(&TEMPLATES, values)
}

fn fit(fit: &Fit) -> Value {
    context! {
        name => fit.name,
        samples => number::count(fit.samples as u64),
        loss => number::rounded(fit.loss),
        error => number::rounded(fit.standard_error),
    }
}

/// Every loss term that has a curve or a final value.
fn terms(report: &RunReport) -> Vec<Value> {
    let term = |name: &str, points: &[(u64, f64)]| {
        let last = report.losses.iter().find(|(other, _)| other == name);
        let last = last.map(|&(_, value)| number::rounded(value));
        context!(name, last, chart => line_chart(name, points))
    };
    let curves = &report.curves;
    let mut terms: Vec<_> = curves.iter().map(|c| term(&c.name, &c.points)).collect();
    for (name, _) in &report.losses {
        if curves.iter().all(|curve| curve.name != *name) {
            terms.push(term(name, &[]));
        }
    }
    terms
}
