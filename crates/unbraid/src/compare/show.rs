//! A comparison as text, as CSV and as a page.

use std::path::Path;
use std::str::FromStr;

use serde_json::{Value, json};
use unbraid_report::{Document, Markup, count, document_page, document_text};

use super::{Comparison, figures, tables};
use crate::config::keys::unknown;
use crate::score::page::sentences;
use crate::{Error, Result, Scores, VERSION, csv, files};

/// How [`Comparison::render`] writes its tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableFormat {
    /// Aligned columns, without the warnings.
    #[default]
    Text,
    /// GitHub's Markdown.
    Markdown,
    /// One table with a row for each group and metric, at full precision.
    Csv,
    /// A part of a document that uses the package `booktabs`.
    Latex,
}

impl FromStr for TableFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let formats = [
            ("text", Self::Text),
            ("markdown", Self::Markdown),
            ("csv", Self::Csv),
            ("latex", Self::Latex),
        ];
        let found = formats
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name));
        let names = formats.iter().map(|&(known, _)| known);
        found
            .map(|&(_, format)| format)
            .ok_or_else(|| Error::Setting(unknown("format", name, names)))
    }
}

/// Each column of the CSV, and where the JSON has it.
const COLUMNS: [(&str, &str); 28] = [
    ("group", "/group"),
    ("metric", "/metric"),
    ("n", "/estimate/n"),
    ("mean", "/estimate/mean"),
    ("sd", "/estimate/sd"),
    ("median", "/estimate/median"),
    ("min", "/estimate/range/0"),
    ("max", "/estimate/range/1"),
    ("low", "/estimate/interval/0"),
    ("high", "/estimate/interval/1"),
    ("baseline", "/baseline"),
    ("difference", "/estimate/difference/value"),
    ("difference_low", "/estimate/difference/interval/0"),
    ("difference_high", "/estimate/difference/interval/1"),
    ("test", "/estimate/difference/test"),
    ("p", "/estimate/difference/p"),
    ("p_holm", "/estimate/difference/p_holm"),
    ("conclusion", "/estimate/difference/conclusion"),
    ("detectable", "/estimate/difference/detectable"),
    ("seeds_needed", "/estimate/difference/seeds_needed"),
    ("variant", "/variant"),
    ("done", "/counts/done"),
    ("diverged", "/counts/diverged"),
    ("failed", "/counts/failed"),
    ("unfinished", "/counts/unfinished"),
    ("missing", "/counts/missing"),
    ("damaged", "/counts/damaged"),
    ("unscored", "/counts/unscored"),
];

impl Comparison {
    /// The tables, with no line break at the end.
    pub fn render(&self, format: TableFormat) -> String {
        let markup = match format {
            TableFormat::Text => Markup::Plain,
            TableFormat::Markdown => Markup::Markdown,
            TableFormat::Latex => Markup::Latex,
            TableFormat::Csv => return self.to_csv(),
        };
        document_text(&self.report(""), markup)
    }

    /// One HTML page that works offline. `title` says what was compared.
    pub fn to_html(&self, title: &str) -> Result<String> {
        document_page(&self.report(title)).map_err(Error::drawing)
    }

    /// Writes [`Self::to_html`] to `path`, whole or not at all. See [`Scores::check_page`].
    pub fn write_page(&self, path: &Path, title: &str) -> Result<()> {
        Scores::check_page(path)?;
        files::write(path, self.to_html(title)?.as_bytes())
    }

    fn report(&self, title: &str) -> Document {
        let done = self.groups.iter().map(|group| group.counts.done).sum();
        let facts = [
            ("groups", self.groups.len()),
            ("finished runs", done),
            ("tests", self.tests),
        ];
        let mut sections = vec![tables::runs(self)];
        sections.extend(
            self.metrics
                .iter()
                .map(|metric| tables::metric(self, metric)),
        );
        sections.extend(figures::by_setting(self));
        sections.extend(tables::correlations(self));
        sections.extend(figures::mig_against_total_correlation(self));
        sections.extend(tables::ranking(self));
        Document {
            kind: "comparison",
            title: title.into(),
            facts: facts
                .map(|(name, value)| (name.into(), count(value as u64)))
                .into(),
            warnings: sentences(&self.warnings),
            sections,
            notes: tables::notes(self),
            version: VERSION.into(),
        }
    }

    fn to_csv(&self) -> String {
        let mut lines = vec![COLUMNS.map(|(name, _)| name.to_owned())];
        // With no metric yet, a group still gets a row for its counts.
        let keys = self.metrics.iter().map(|metric| Some(&metric.key));
        for key in keys.chain(self.metrics.is_empty().then_some(None)) {
            for group in &self.groups {
                let row = json!({
                    "group": group.name, "variant": group.variant, "baseline": group.baseline,
                    "counts": group.counts, "metric": key,
                    "estimate": key.and_then(|key| group.metrics.get(key)),
                });
                lines.push(COLUMNS.map(|(_, place)| match row.pointer(place) {
                    None | Some(Value::Null) => String::new(),
                    Some(Value::String(text)) => text.clone(),
                    Some(number) => number.to_string(),
                }));
            }
        }
        let mut bytes = Vec::new();
        for line in lines {
            csv::write_line(&mut bytes, None, line).expect("memory takes any bytes");
        }
        String::from_utf8_lossy(&bytes).trim_end().to_owned()
    }
}
