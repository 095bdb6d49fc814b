//! What every page shares: the shell, charts and inline pictures.
//!
//! Rust prepares numbers and plain text; only templates write markup, and they escape all text.

mod axis;
pub(crate) mod grid;
pub(crate) mod heat_map;
pub(crate) mod inline;
pub(crate) mod line_chart;
pub(crate) mod scatter;
pub(crate) mod strips;

use minijinja::{Environment, UndefinedBehavior, Value, context};

use crate::Error;

const SHARED: [(&str, &str); 7] = [
    ("page.html", include_str!("../../templates/page.html")),
    ("page.css", include_str!("../../templates/page.css")),
    ("charts.html", include_str!("../../templates/charts.html")),
    (
        "sections.html",
        include_str!("../../templates/sections.html"),
    ),
    ("sections.css", include_str!("../../templates/sections.css")),
    ("sheet.html", include_str!("../../templates/sheet.html")),
    ("sheet.css", include_str!("../../templates/sheet.css")),
];

/// Fills in the first of a page's `templates` (name and source), which may include the others and
/// the shared ones. A name that ends in `.html` turns escaping on.
pub(crate) fn render(templates: &[(&str, &str)], values: Value) -> Result<String, Error> {
    let fill = || {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        for (name, source) in SHARED.iter().chain(templates) {
            environment.add_template(name, source)?;
        }
        environment.get_template(templates[0].0)?.render(values)
    };
    fill().map_err(|error| Error::Template(error.to_string()))
}

/// The labels and values under a page's heading.
pub(crate) fn facts(facts: &[(String, String)]) -> Vec<Value> {
    let fact =
        |(name, value): &(String, String)| context!(name => name.as_str(), value => value.as_str());
    facts.iter().map(fact).collect()
}
