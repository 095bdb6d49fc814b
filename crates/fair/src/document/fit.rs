//! The tables of a fit and of counterfactuals, which text and page share.

use std::fmt;

use unbraid_core::number::count;
use unbraid_core::text::{counted, printable};
use unbraid_report::Align::{Left, Right};
use unbraid_report::{Block, Document, Section, TextTable};

use super::{MEASURES, by_attribute, interval, number};
use crate::{Counterfactuals, Fairness, Fit, Flips, LatentSpace, MethodResult};

/// The paper's theorem assumes equal norms. They count as equal if their coefficient of variation
/// is below this.
const EQUAL_NORMS: f64 = 0.01;

impl Fit {
    pub(super) fn title(&self) -> String {
        format!("{} across {}", self.target, self.sensitive.join(" and "))
    }

    pub(super) fn classifiers(&self) -> Vec<(&str, &Fairness)> {
        let methods = self.methods.iter();
        methods.map(|method| (method.name, &method.test)).collect()
    }

    /// The table of methods. A page shows each interval under its value in one cell, and text shows
    /// the intervals in a second row.
    pub(super) fn results(&self, is_page: bool) -> Section {
        let rows = |method: &MethodResult| {
            let leaks = [method.leakage.linear, method.leakage.mlp].map(|leak| number(Some(leak)));
            let values = MEASURES.map(|[key, ..]| number(method.test.value(key)));
            let ends = MEASURES.map(|[key, ..]| interval(method.test.interval(key), 2));
            let mark = if method.name == self.winner && !is_page {
                " (won)"
            } else {
                ""
            };
            let upper = [&[format!("{}{mark}", method.name)][..], &values, &leaks].concat();
            let lower = [&[String::new()][..], &ends, &[String::new(), String::new()]].concat();
            let both = |(upper, lower)| format!("{upper}\n{lower}").trim_end().to_owned();
            match is_page {
                true => vec![upper.iter().zip(&lower).map(both).collect()],
                false => vec![upper, lower],
            }
        };
        let numbers = MEASURES.map(|[_, heading, _]| heading).into_iter();
        let numbers = numbers
            .chain(["linear leak", "mlp leak"])
            .map(|name| (name, Right));
        let table = TextTable::new(
            [("method", Left)].into_iter().chain(numbers),
            self.methods.iter().flat_map(rows),
        );
        let lead = format!(
            "On {} test rows, with 95% intervals. Higher is better for the three accuracies, of \
             which wga is the worst of a class in a group. Lower is better for the gaps between \
             groups: equalized odds (eo) and demographic parity (dp). A leak is how well a probe \
             still tells the groups apart, where chance is {:.2}.",
            count(self.rows.test as u64),
            self.methods[0].leakage.chance
        );
        let tables = [table].into_iter().chain(by_attribute(&self.classifiers()));
        Section::new("Methods", lead, tables.map(Block::Table))
    }
}

impl LatentSpace {
    pub(super) fn summary(&self) -> String {
        let meaning = match self.norm_cv < EQUAL_NORMS {
            true => {
                "fair-latent works as designed only under an assumption, which holds for this fit"
            }
            false => {
                "Judge fair-latent by its measured results alone: its design rests on an assumption \
                 that fails for this fit"
            }
        };
        format!(
            "{meaning}. The assumption is that the part of the code that predicts the target has \
             the same squared length in every row. Here that varies by {:.2} times its mean; under \
             {EQUAL_NORMS} counts as the same, and Gaussian noise gives {:.2}. That part has {} of \
             the {} coordinates that fair-latent changes, and a mean square of {:.2}. Undoing the \
             change restores the embeddings to within {:.0e} standard deviations.",
            self.norm_cv,
            self.gaussian_norm_cv,
            self.label_dims,
            self.components,
            self.mean_square,
            self.round_trip_error
        )
    }
}

/// The table of counterfactual flips. `None` if nothing was judged.
pub(super) fn flips(all: &[Flips]) -> Option<Section> {
    let first = all.first()?;
    let headings = ["along", "move", "direction", "judged"].map(|name| (name.to_owned(), Left));
    let flipped = first
        .flipped
        .iter()
        .map(|(name, _)| (format!("{name} flips"), Right));
    let row = |flips: &Flips| {
        let view = flips.view.replace('_', "-");
        let own = [
            flips.along.clone(),
            flips.step.to_string(),
            flips.direction.into(),
            view,
        ];
        let shares = flips.flipped.iter().map(|&(_, share)| number(Some(share)));
        own.into_iter().chain(shares).collect()
    };
    let accuracies = first.judge_accuracy.iter();
    let accuracies = accuracies.map(|(name, accuracy)| format!("{accuracy:.2} on {name}"));
    let lead = format!(
        "The share of {} rows on which an independent classifier, the judge, changes its prediction. A good direction \
         flips its own variable and no other; probe moves along a plain probe's direction instead. \
         The judges' own accuracy is {}.",
        count(first.rows as u64),
        Vec::from_iter(accuracies).join(" and ")
    );
    let table = TextTable {
        columns: headings.into_iter().chain(flipped).collect(),
        rows: all.iter().map(row).collect(),
    };
    Some(Section::new("Counterfactuals", lead, [Block::Table(table)]))
}

impl Fit {
    /// Each method's measures on the test rows, and the verdict.
    pub fn document(&self) -> Document {
        let sections = [self.results(false)]
            .into_iter()
            .chain(flips(&self.counterfactuals));
        let report = format!("The report is {}", self.report.display());
        let mut document = Document::new("fairness", self.title(), sections);
        document.notes = vec![self.verdict.clone(), report];
        document.warning_of(&self.warnings)
    }
}

impl Counterfactuals {
    /// The first few rows whose changed cells changed their decision.
    fn examples(&self) -> impl Iterator<Item = String> {
        let is_shown =
            |&at: &usize| !self.changes[at].is_empty() && self.before[at] != self.after[at];
        (0..self.changes.len()).filter(is_shown).take(5).map(|at| {
            let changes = Vec::from_iter(self.changes[at].iter().map(ToString::to_string));
            let (id, before, after) = (&self.ids[at], &self.before[at], &self.after[at]);
            printable(&format!(
                "row {id} goes from {before} to {after} with {}",
                changes.join("; ")
            ))
        })
    }

    /// How often each move changes the judges' answers, and the files that were written.
    pub fn document(&self) -> Document {
        let files = Vec::from_iter(self.files.iter().map(|file| file.to_string_lossy()));
        let (moves, rows) = (self.steps.len(), self.rows);
        let what = match moves {
            1 => counted(rows, "row"),
            _ => format!("{moves} moves of {}", counted(rows, "row")),
        };
        let wrote = format!("wrote {what} to {}", files.join(" and "));
        let mut lines = Vec::from_iter(self.examples());
        lines.extend(self.reversals.iter().map(|counts| {
            let median = (counts.median_changes).map(|n| format!(", with a median of {n} changed cells a row"));
            let (failed, method) = (counts.sought - counts.found, self.method);
            format!(
                "changed the decision of {method} for {} of {}{}; found no counterfactual for {failed}",
                counts.found,
                counted(counts.sought, "row"),
                median.unwrap_or_default()
            )
        }));
        lines.extend((!files.is_empty()).then_some(wrote));
        let wrote = Section::new("", "", (!lines.is_empty()).then_some(Block::Lines(lines)));
        Document::new(
            "counterfactuals",
            &self.along,
            flips(&self.flips).into_iter().chain([wrote]),
        )
    }
}

/// The text of its [document](Fit::document).
impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.document().fmt(f)
    }
}

/// The text of its [document](Counterfactuals::document).
impl fmt::Display for Counterfactuals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.document().fmt(f)
    }
}
