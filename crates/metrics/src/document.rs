//! Scores as a page shows them.

use std::path::Path;

use unbraid_core::number::count;
use unbraid_core::{Error, Matrix, Result, VERSION, files};
use unbraid_report::{Finding, Score, ScoreReport, ScoreSheet, score_page};

use crate::{Scores, Verdict};

impl Scores {
    /// One HTML page that works offline. `title` says what was scored.
    pub fn to_html(&self, title: &str) -> Result<String> {
        let facts = [
            ("rows", self.rows),
            ("latents", self.latents),
            ("factors", self.factors.len()),
        ];
        let report = ScoreReport {
            title: title.into(),
            facts: facts
                .map(|(name, value)| (name.into(), count(value as u64)))
                .into(),
            warnings: sentences(&self.warnings),
            sheet: self.sheet(),
            version: VERSION.into(),
        };
        score_page(&report).map_err(Error::from)
    }

    /// Writes [`Self::to_html`] to `path`, whole or not at all. Its name must end in `.html`.
    pub fn write_page(&self, path: &Path, title: &str) -> Result<()> {
        unbraid_core::outputs::check_page_name(path)?;
        files::write(path, self.to_html(title)?.as_bytes())
    }

    pub fn sheet(&self) -> ScoreSheet {
        let score = |score: &crate::Score| Score {
            name: score.metric.title.into(),
            meaning: score.metric.meaning.into(),
            higher_is_better: score.metric.higher_is_better,
            value: score
                .value
                .ok_or_else(|| score.undefined.clone().unwrap_or_default()),
            interval: score.interval,
            chance: score.chance,
            ideal: score.ideal,
        };
        let finding = |finding: &crate::Finding| Finding {
            verdict: match finding.verdict {
                Verdict::Isolated => "isolated",
                Verdict::Faint => "faint",
                Verdict::Spread => "spread",
                Verdict::Tangled => "tangled",
                Verdict::Missing => "missing",
            },
            text: finding.to_string(),
        };
        let rows =
            |matrix: &Matrix<f64>| (0..matrix.rows()).map(|j| matrix.row(j).to_vec()).collect();
        ScoreSheet {
            rows: self.rows,
            latents: self.latent_names.clone(),
            factors: self
                .factors
                .iter()
                .map(|factor| factor.name.clone())
                .collect(),
            scores: self.metrics.iter().map(score).collect(),
            findings: self.findings.iter().map(finding).collect(),
            information: rows(&self.information),
            importance: self.importance.as_ref().map(rows).unwrap_or_default(),
            notes: sentences(self.notes.get(self.reading_notes..).unwrap_or_default()),
        }
    }
}

/// Messages of the command line, as a page words them.
pub fn sentences(messages: &[String]) -> Vec<String> {
    let sentence = |message: &String| {
        let mut letters = message.trim_end_matches('.').chars();
        let first = letters.next().into_iter().flat_map(char::to_uppercase);
        first.chain(letters).chain(['.']).collect()
    };
    messages.iter().map(sentence).collect()
}
