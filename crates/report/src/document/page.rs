//! Gathers the values for `templates/document.html`.

use minijinja::context;

use super::{Document, sections};
use crate::{Error, html};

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
        sections => sections(&report.sections)?,
        notes => report.notes.clone(),
    };
    html::render(&TEMPLATES, values)
}
