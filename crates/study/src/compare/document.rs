//! A comparison as a document, and as CSV.

use std::path::Path;

use serde_json::{Value, json};
use unbraid_core::Result;
use unbraid_report::{Block, Document, Section, TableFormat};
use unbraid_table::write::csv;

use super::summary_table::{SummaryTable, legend};
use super::{Comparison, figures, tables, verdicts};

/// Each column of the CSV, with the JSON pointer to its value.
const COLUMNS: [(&str, &str); 29] = [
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
    ("collapsed", "/counts/collapsed"),
];

impl Comparison {
    /// Every table, as `unbraid compare --verbose` prints them, with no line break at the end.
    pub fn render(&self, format: TableFormat) -> String {
        let text = format.render(&self.document_with(best_mark(format)));
        text.unwrap_or_else(|| self.to_csv())
    }

    /// What plain `unbraid compare` prints. As text, that is the summary, a sentence on each group's
    /// tests, and any ranking. As Markdown or LaTeX it is [`Self::render_summary`].
    pub fn render_brief(&self, format: TableFormat) -> String {
        match format {
            TableFormat::Text => self.overview().to_string(),
            TableFormat::Csv => self.to_csv(),
            _ => self.render_summary(format),
        }
    }

    /// Only the table of [`Self::summary`] and its legend, without a heading, to paste into a paper.
    pub fn render_summary(&self, format: TableFormat) -> String {
        let legend = Block::Sentences(vec![legend(self, best_mark(format))]);
        let document = Document::brief("comparison", "", [SummaryTable::new(self).block(), legend]);
        format
            .render(&document)
            .unwrap_or_else(|| self.summary_csv())
    }

    fn overview(&self) -> Document {
        if self.summary.is_empty() {
            return Document::brief("comparison", "", tables::runs(self).blocks);
        }
        let mut sentences = vec![legend(self, best_mark(TableFormat::Text))];
        sentences.extend(verdicts::sentences(self));
        let blocks = [
            SummaryTable::new(self).for_terminal().block(),
            Block::Sentences(sentences),
        ];
        let sections = [Section::new("", "", blocks)]
            .into_iter()
            .chain(tables::ranking(self));
        let more = Block::Lines(vec![
            "--verbose gives each interval and test, and --format latex a table to paste.".into(),
        ]);
        Document::new(
            "comparison",
            "",
            sections.chain([Section::new("", "", [more])]),
        )
    }

    /// One HTML page that works offline. `title` says what was compared.
    pub fn to_html(&self, title: &str) -> Result<String> {
        self.document_with(BOLD).titled(title).to_html()
    }

    /// Writes [`Self::to_html`] to `path`, whole or not at all. Its name must end in `.html`.
    pub fn write_page(&self, path: &Path, title: &str) -> Result<()> {
        self.document_with(BOLD).titled(title).write_page(path)
    }

    /// The summary, each metric with its tests, and any correlations and ranking.
    pub fn document(&self) -> Document {
        self.document_with("Bold, or * in plain text,")
    }

    /// `best` names the mark of the summary's best cells.
    fn document_with(&self, best: &str) -> Document {
        let done = self.groups.iter().map(|group| group.counts.done).sum();
        let facts = [
            ("groups", self.groups.len()),
            ("finished runs", done),
            ("tests", self.tests),
        ];
        let summary = Section::new(
            "Summary",
            legend(self, best),
            [SummaryTable::new(self).block()],
        );
        let mut sections = Vec::from_iter((done > 0).then_some(summary));
        sections.push(tables::runs(self));
        sections.extend(
            self.metrics
                .iter()
                .map(|metric| tables::metric(self, metric)),
        );
        sections.extend(figures::by_setting(self));
        sections.extend(tables::correlations(self));
        sections.extend(figures::mig_against_total_correlation(self));
        sections.extend(tables::ranking(self));
        let mut document = Document::new("comparison", "Runs", sections);
        document.notes = tables::notes(self);
        document.counting(facts).warning_of(&self.warnings)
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
        csv_of(lines)
    }

    fn summary_csv(&self) -> String {
        let header = ["row", "groups", "metric", "n", "mean", "sd", "median"];
        let mut lines = vec![header.map(String::from)];
        for row in &self.summary {
            lines.extend(row.metrics.iter().map(|(key, spread)| {
                [
                    row.name.clone(),
                    row.groups.join(" "),
                    key.clone(),
                    spread.n.to_string(),
                    spread.mean.to_string(),
                    spread.sd.map(|sd| sd.to_string()).unwrap_or_default(),
                    spread.median.to_string(),
                ]
            }));
        }
        csv_of(lines)
    }
}

const BOLD: &str = "Bold";

/// What marks the best cell in this format.
fn best_mark(format: TableFormat) -> &'static str {
    if format == TableFormat::Text {
        "*"
    } else {
        BOLD
    }
}

fn csv_of<const N: usize>(lines: Vec<[String; N]>) -> String {
    let mut bytes = Vec::new();
    for line in lines {
        csv::write_line(&mut bytes, None, line).expect("memory takes any bytes");
    }
    String::from_utf8_lossy(&bytes).trim_end().to_owned()
}
