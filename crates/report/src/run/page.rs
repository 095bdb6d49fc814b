//! Gathers the values for `templates/run.html`.

use minijinja::{Value, context};

use super::record::{Information, RunReport, Score};
use super::{gallery, reading};
use crate::html::heat_map::{Row, heat_map};
use crate::html::line_chart::line_chart;
use crate::{Error, Traversal, html, number};

const TEMPLATES: [(&str, &str); 3] = [
    ("run.html", include_str!("../../templates/run.html")),
    ("run.css", include_str!("../../templates/run.css")),
    ("player.js", include_str!("../../templates/player.js")),
];

/// Writes a run's report: one HTML file that needs no network and reads well without script.
///
/// # Errors
///
/// If a picture is malformed, or the traversals or the information matrix do not line up.
pub fn run_page(report: &RunReport) -> Result<String, Error> {
    // This comes first because it checks the matrix, which the reading then relies on.
    let information = match &report.information {
        Some(information) => information_map(information, &report.traversals)?,
        None => Value::from(()),
    };
    let findings = reading::findings(report).into_iter();
    let findings = findings.map(|f| context!(claim => f.claim, detail => f.detail));
    let facts = report.facts.iter();
    let facts = facts.map(|(name, value)| context!(name => name.as_str(), value => value.as_str()));
    let values = context! {
        method => report.method.as_str(),
        data => report.data.as_str(),
        version => report.version.as_str(),
        config => report.config.as_str(),
        facts => facts.collect::<Vec<_>>(),
        warnings => report.warnings.clone(),
        scores => report.scores.iter().map(score).collect::<Vec<_>>(),
        scored_rows => (report.scored_rows > 0).then(|| number::count(report.scored_rows as u64)),
        findings => findings.collect::<Vec<_>>(),
        carries => number::fixed(reading::CARRIES, 2),
        information,
        traversals => gallery::traversals(&report.traversals)?,
        reconstructions => gallery::reconstructions(&report.reconstructions)?,
        terms => terms(report),
    };
    html::render(&TEMPLATES, values)
}

fn score(score: &Score) -> Value {
    let (value, reason) = match &score.value {
        Ok(value) if value.is_finite() => (Some(number::fixed(*value, 3)), ""),
        Ok(_) => (None, "the result is not a finite number"),
        Err(reason) => (None, reason.as_str()),
    };
    context!(name => score.name.as_str(), meaning => score.meaning.as_str(), value, reason)
}

/// Rows follow the traversals; latents without one come last.
fn information_map(information: &Information, traversals: &[Traversal]) -> Result<Value, Error> {
    let factors = information.factors.len();
    let mut rows = Vec::new();
    for (index, values) in information.values.iter().enumerate() {
        if values.len() != factors {
            return Err(Error::UnevenInformation {
                latent: index,
                values: values.len(),
                factors,
            });
        }
        let place = traversals.iter().position(|t| t.latent.index == index);
        let latent = place.map(|place| &traversals[place].latent);
        let row = Row {
            name: format!("z{index}"),
            note: latent.map_or("", |latent| latent.role()),
            is_muted: latent.is_some_and(|latent| !latent.active),
            values,
        };
        rows.push((place.unwrap_or(usize::MAX), row));
    }
    if rows.is_empty() || factors == 0 {
        return Ok(Value::from(()));
    }
    rows.sort_by_key(|&(place, _)| place);
    let rows: Vec<_> = rows.into_iter().map(|(_, row)| row).collect();
    Ok(heat_map(&information.factors, &rows, reading::CARRIES))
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
