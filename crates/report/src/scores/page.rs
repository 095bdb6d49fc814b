//! Gathers the values for `templates/score.html`.

use minijinja::context;

use super::{ScoreReport, sections};
use crate::{Error, html};

const TEMPLATES: [(&str, &str); 1] = [("score.html", include_str!("../../templates/score.html"))];

/// Writes the scores of some codes as one HTML file that needs no network.
///
/// # Errors
///
/// If a matrix does not line up with the names of the latents and factors.
pub fn score_page(report: &ScoreReport) -> Result<String, Error> {
    let values = context! {
        title => report.title.as_str(),
        version => report.version.as_str(),
        facts => html::facts(&report.facts),
        warnings => report.warnings.clone(),
        sheet => sections(&report.sheet, &[])?,
    };
    html::render(&TEMPLATES, values)
}
