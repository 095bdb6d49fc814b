//! An audit as a document, and as CSV.

use std::path::Path;

use unbraid_core::Result;
use unbraid_core::text::listed;
use unbraid_report::Align::{Left, Right};
use unbraid_report::{
    Block, CellGrid, Document, GridCell, GridRow, Section, TableFormat, TextTable,
};
use unbraid_table::write::csv;

use super::verdicts::sentence;
use super::{Audit, AuditedCase, AuditedFamily, AuditedMetric, Property};

impl Audit {
    /// The verdicts, the counterexamples and the advice; or as CSV, every score.
    pub fn render(&self, format: TableFormat) -> String {
        let mut document = self.document();
        document.notes.clear();
        format.render(&document).unwrap_or_else(|| self.to_csv())
    }

    /// One HTML page that works offline.
    pub fn to_html(&self) -> Result<String> {
        self.document().to_html()
    }

    /// Writes [`Self::to_html`] to `path`, whole or not at all. Its name must end in `.html`.
    pub fn write_page(&self, path: &Path) -> Result<()> {
        self.document().write_page(path)
    }

    fn to_csv(&self) -> String {
        fn cell(value: Option<impl ToString>) -> String {
            value.map(|value| value.to_string()).unwrap_or_default()
        }
        let mut text = b"case,metric,value,should_be_high,kept\n".to_vec();
        for case in &self.cases {
            for score in &case.scores {
                let cells = [
                    score.metric.clone(),
                    cell(score.value),
                    cell(score.should_be_high),
                    cell(score.kept),
                ];
                csv::write_line(&mut text, Some(case.name), cells)
                    .expect("a vector takes any bytes");
            }
        }
        for family in &self.families {
            for (metric, values) in &family.scores {
                for (level, &value) in family.levels.iter().zip(values) {
                    let name = format!("{}-{level}", family.name);
                    csv::write_line(&mut text, Some(&name), [metric, &cell(value), "", ""])
                        .expect("a vector takes any bytes");
                }
            }
        }
        String::from_utf8_lossy(&text).trim_end().into()
    }

    /// The verdicts, the scores, the counterexamples and the advice.
    pub fn document(&self) -> Document {
        let facts = [
            ("cases", self.cases.len()),
            ("metrics", self.metrics.len()),
            ("rows", self.rows),
        ];
        let sections = [
            self.verdicts(),
            self.grid(),
            self.curves(),
            self.counterexamples(),
            self.advice().map(Section::opening_page),
        ];
        let title = match &self.like {
            Some(names) if names.len() <= 6 => format!("The metrics on {}", listed(names)),
            Some(names) => format!("The metrics on your {} factors", names.len()),
            None => "When each metric misleads".into(),
        };
        let mut document =
            Document::new("audit", title, sections.into_iter().flatten()).counting(facts);
        document.facts.push(("seed".into(), self.seed.to_string()));
        document.notes.clone_from(&self.notes);
        document.warning_of(&self.warnings)
    }

    /// The metrics that are judged, best first.
    fn ranked(&self) -> Vec<&AuditedMetric> {
        let mut judged = Vec::from_iter(self.metrics.iter().filter(|m| m.definition.is_some()));
        judged.sort_by_key(|metric| std::cmp::Reverse(metric.kept));
        judged
    }

    /// The judged metrics, followed by the rest.
    fn in_order(&self) -> Vec<&AuditedMetric> {
        let rest = self.metrics.iter().filter(|m| m.definition.is_none());
        self.ranked().into_iter().chain(rest).collect()
    }

    fn verdicts(&self) -> Option<Section> {
        let verdict = |property: &Property| {
            let (cases, broken) = (property.cases, property.counterexamples.len());
            match (cases, broken) {
                (0, _) => "-".to_owned(),
                (1, 0) if property.kept == 1 => "right in the only case".into(),
                (1, 0) => "undefined in the only case".into(),
                (1, _) => "wrong in the only case".into(),
                (_, 0) if property.kept == cases => format!("right in all {cases} cases"),
                (_, 0) => format!("undefined in {} of {cases} cases", cases - property.kept),
                _ => format!("wrong in {broken} of {cases} cases"),
            }
        };
        let row = |metric: &AuditedMetric| {
            vec![
                metric.title.clone(),
                metric
                    .definition
                    .map_or("", |definition| definition.name())
                    .into(),
                verdict(&metric.high_when_disentangled),
                verdict(&metric.low_when_entangled),
                metric.kept.to_string(),
            ]
        };
        let columns = [
            ("Metric", Left),
            ("Judged as", Left),
            ("High if disentangled", Left),
            ("Low if not", Left),
            ("Cases right", Right),
        ];
        let table = TextTable::new(columns, self.ranked().into_iter().map(row));
        (!self.cases.is_empty() && !table.rows.is_empty()).then(|| Section::new("Verdicts", format!(
                "A metric should score every disentangled code {} or more, and every other {} or less. \
                 A code is modular if no latent responds to two factors, informative if also no factor \
                 is lost, and compact if each factor moves exactly one latent.",
                self.high, self.low
            ), [Block::Table(table)]))
    }

    fn grid(&self) -> Option<Section> {
        let metrics = self.in_order();
        let row = |case: &AuditedCase| {
            let cell = |metric: &&AuditedMetric| match case.score(&metric.key) {
                Some(score) => GridCell::Verdict(score.value, score.kept),
                None => GridCell::Blank,
            };
            let under = case.disentangled_under.iter().map(|own| own.name());
            GridRow {
                name: case.name.into(),
                note: match case.disentangled_under.len() {
                    0 => "not disentangled".into(),
                    3 => "disentangled in every sense".into(),
                    _ => listed(under),
                },
                hint: case.text.into(),
                cells: metrics.iter().map(cell).collect(),
            }
        };
        let grid = CellGrid {
            columns: metrics.iter().map(|metric| metric.title.clone()).collect(),
            rows: self.cases.iter().map(row).collect(),
        };
        // The text formats cannot draw the grid, so they get a table of scores if there are few
        // cases.
        let by_metric = |metric: &&AuditedMetric| {
            let cell = |case: &AuditedCase| {
                let score = case.score(&metric.key);
                let mark = if score.is_some_and(|s| s.kept == Some(false)) {
                    " ×"
                } else {
                    "  "
                };
                decimals(score.and_then(|score| score.value)) + mark
            };
            [metric.title.clone()]
                .into_iter()
                .chain(self.cases.iter().map(cell))
                .collect()
        };
        let names = self.cases.iter().map(|case| (case.name, Right));
        let table = TextTable::new(
            [("Metric", Left)].into_iter().chain(names),
            metrics.iter().map(by_metric),
        );
        (!self.cases.is_empty()).then(|| {
            Section::new(
                "Scores",
                "A score marked × is wrong: too low for a disentangled code, or too high for another.",
                [Block::Grid(grid)],
            )
            .with((self.cases.len() <= 5).then_some(Block::Table(table)))
        })
    }

    fn curves(&self) -> Option<Section> {
        let metrics = self.in_order();
        let curve = |family: &AuditedFamily, metric: &AuditedMetric| {
            let found = family.scores.iter().find(|(key, _)| *key == metric.key);
            found.map(|(_, values)| values.clone()).unwrap_or_default()
        };
        let row = |metric: &&AuditedMetric| GridRow {
            name: metric.title.clone(),
            cells: (self.families.iter())
                .map(|f| GridCell::Curve(curve(f, metric)))
                .collect(),
            ..GridRow::default()
        };
        let grid = CellGrid {
            columns: self
                .families
                .iter()
                .map(|family| family.name.into())
                .collect(),
            rows: metrics.iter().map(row).collect(),
        };
        let levels =
            |family: &AuditedFamily| Vec::from_iter(family.levels.iter().map(f64::to_string));
        let table = |family: &AuditedFamily| {
            let row = |metric: &&AuditedMetric| {
                let cells = curve(family, metric).into_iter().map(decimals);
                [metric.title.clone()].into_iter().chain(cells).collect()
            };
            let first = (format!("{}: {}", family.name, family.parameter), Left);
            TextTable {
                columns: [first]
                    .into_iter()
                    .chain(levels(family).into_iter().map(|level| (level, Right)))
                    .collect(),
                rows: metrics.iter().map(row).collect(),
            }
        };
        let key =
            |f: &AuditedFamily| format!("{}: {} ({})", f.name, f.parameter, levels(f).join(", "));
        let few = self.families.iter().filter(|_| self.families.len() <= 3);
        (!self.families.is_empty()).then(|| {
            Section::new(
                "Response curves",
                format!(
                    "Each score, from 0 to 1, as one number changes step by step. {}.",
                    Vec::from_iter(self.families.iter().map(key)).join("; ")
                ),
                [Block::Grid(grid)],
            )
            .with(few.map(table).map(Block::Table))
        })
    }

    fn counterexamples(&self) -> Option<Section> {
        let metrics = self.ranked();
        let failures = |case: &AuditedCase, should_be_high: bool| {
            let failing = Vec::from_iter(metrics.iter().filter_map(|metric| {
                let score = case.score(&metric.key)?;
                let fails =
                    (score.kept, score.should_be_high) == (Some(false), Some(should_be_high));
                Some((&*metric.title, score.value.filter(|_| fails)?))
            }));
            let text = || {
                format!(
                    "{}: {}",
                    case.name,
                    sentence(case, should_be_high, &failing, [self.low, self.high])
                )
            };
            (!failing.is_empty()).then(text)
        };
        let all = self
            .cases
            .iter()
            .flat_map(|case| [true, false].map(|is_high| failures(case, is_high)));
        prose("Counterexamples", all.flatten().collect())
    }

    fn advice(&self) -> Option<Section> {
        prose("Advice", self.advice.clone())
    }
}

fn prose(title: &str, sentences: Vec<String>) -> Option<Section> {
    (!sentences.is_empty()).then(|| Section::new(title, "", [Block::Sentences(sentences)]))
}

fn decimals(value: Option<f64>) -> String {
    value.map_or("-".into(), |value| format!("{value:.2}"))
}
