//! What the scores mean, what went into them, and when to distrust them.

mod evidence;
mod findings;
mod notes;
mod rebin;
mod resemblance;
mod warnings;

use std::fmt::Display;

use unbraid_core::text::listed_up_to;

use crate::calibration::plan::Job;
use crate::definition::Scope;
use crate::input::Limits;
use crate::options::Options;
use crate::prepared::Prepared;
use crate::shared::information::Information;
use crate::{Direction, Factor, Finding, Metric, Score};
pub(crate) use evidence::Evidence;

/// The input and the results of one scoring, from which the advice is written.
pub(crate) struct Review<'a> {
    pub given: &'a [Factor],
    pub options: &'a Options<'a>,
    /// The limits that applied to the metrics that fit models.
    pub limits: Limits,
    pub whole: &'a Prepared<'a>,
    pub limited: &'a Prepared<'a>,
    pub information: &'a Information,
    pub evidence: &'a Evidence,
    pub jobs: &'a [Job],
    pub scores: &'a [Score],
}

impl Review<'_> {
    /// The notes and the warnings.
    pub fn advise(&self, findings: &[Finding], directions: &[Direction]) -> [Vec<String>; 2] {
        let warnings = [self.warnings(directions), self.resemblances(findings)].concat();
        let notes = self.notes().into_iter().chain(self.remarks(directions));
        [notes.collect(), warnings]
    }

    pub fn latent_name(&self, latent: usize) -> String {
        let given = self
            .options
            .latent_names
            .and_then(|names| names.get(latent));
        given.cloned().unwrap_or_else(|| format!("z{latent}"))
    }

    fn factor_name(&self, factor: usize) -> String {
        format!("'{}'", self.whole.factors[factor].name)
    }

    /// The titles of the defined scores whose metric passes `test`.
    fn titles(&self, test: impl Fn(&Metric) -> bool) -> Vec<&'static str> {
        let defined = self.scores.iter().filter(|score| score.value.is_some());
        defined
            .filter(|score| test(&score.metric))
            .map(|score| score.metric.title)
            .collect()
    }

    fn samples_batches_from_table(&self) -> bool {
        let batched = self.titles(|metric| metric.computation.scope == Scope::Batches);
        self.options.interventions.is_none() && !batched.is_empty()
    }
}

/// "a", "a and b", "a, b and c", or the first few and a count of the rest.
fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    listed_up_to(6, items)
}

/// A sentence about a list, unless the list is empty.
fn about(items: &[impl Display], sentence: impl FnOnce(String) -> String) -> Option<String> {
    (!items.is_empty()).then(|| sentence(list(items)))
}
