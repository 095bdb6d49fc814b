//! Builds the tables of the audit's cases, and scores them.

use std::cell::RefCell;

use ndarray::{Array2, ArrayView2};
use unbraid_core::{Error, Monitor};

use super::cases::{CaseSpec, Subject};
use super::codes::Code;
use super::factors::{Base, Source};
use super::intervening::Intervening;
use crate::definition::{InputKind, Scope};
use crate::input::Limits;
use crate::metric::DCI_DISENTANGLEMENT;
use crate::options::Options;
use crate::prepared::number;
use crate::random::{Purpose, Seed};
use crate::selection::Selection;
use crate::shared::importance;
use crate::stats::pick;
use crate::{Factor, Interventions, METRICS, Metric, score_arrays};

/// The rows given to metrics that fit trees or regressions, which would otherwise take most of the
/// time. Two thirds are training rows.
pub const FITTED_ROWS: usize = 1500;

/// Builds and scores the cases' tables. All tables use the same random numbers, so curves are
/// smooth and a table does not depend on which others are built.
pub struct CaseBuilder {
    rows: usize,
    seed: Seed,
    like: Option<Base>,
}

impl CaseBuilder {
    /// A builder that draws synthetic factors.
    pub fn new(rows: usize, seed: u64) -> Self {
        let (seed, like) = (Seed(seed), None);
        Self { rows, seed, like }
    }

    /// A builder that uses the user's `factors`, which must have equal lengths. It samples at most
    /// `rows` rows, and drops factors that are constant there.
    pub fn like(factors: &[Factor], rows: usize, seed: u64) -> Self {
        let rng = &mut Seed(seed).stream(Purpose::AuditFactors, 0);
        let all = factors.first().map_or(0, |factor| factor.values.len());
        let mut kept = rand::seq::index::sample(rng, all, rows.min(all)).into_vec();
        kept.sort_unstable();
        let sampled = factors
            .iter()
            .map(|factor| Factor::new(&factor.name, factor.kind, pick(&factor.values, &kept)));
        let varying = sampled.filter(|factor| number(&factor.values).1 > 1);
        Self {
            like: Some(Base::like(varying.collect(), rng)),
            ..Self::new(kept.len(), seed)
        }
    }

    /// The rows of a table, unless its spec has fewer.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The user's factors, if it is built on them.
    pub fn factors(&self) -> Option<&[Factor]> {
        self.like.as_ref().map(|base| &base.factors[..])
    }

    /// Why `subject` cannot be built on the user's factors, or `None` if it can.
    pub fn obstacle(&self, subject: Subject) -> Option<&'static str> {
        let base = self.like.as_ref()?;
        match subject {
            Subject::Table(spec) if spec.factors.is_replaceable() => spec.code.obstacle(base),
            _ => Some("they are about factors of their own"),
        }
    }

    /// The codes and their factors.
    pub fn table(&self, spec: CaseSpec) -> (Array2<f64>, Vec<Factor>) {
        let stream = |purpose| self.seed.stream(purpose, 0);
        let code = |base| spec.code.of(base, &mut stream(Purpose::AuditCodes));
        match &self.like {
            Some(base) => (code(base), base.factors.clone()),
            None => {
                let base = (spec.factors).draw(self.rows, &mut stream(Purpose::AuditFactors));
                (code(&base), base.factors.clone())
            }
        }
    }

    /// The point value of each of the `metrics`, where it is defined. With `exact`, fitted models
    /// read as many rows as [`score`] gives them.
    pub fn score(
        &self,
        spec: CaseSpec,
        metrics: &[&'static Metric],
        exact: bool,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Option<f64>>, Error> {
        let (codes, factors) = self.table(spec);
        let is_capped = |metric: &Metric| !exact && is_fitted(metric);
        let is_uniform = self.like.is_none() && matches!(spec.factors, Source::Uniform(_));
        let model = is_uniform.then(|| Intervening {
            code: spec.code,
            factors: factors.len(),
            rng: RefCell::new(self.seed.stream(Purpose::AuditCodes, 1)),
        });
        let mut values = vec![None; metrics.len()];
        for (capped, rows) in [(false, Limits::default().rows), (true, FITTED_ROWS)] {
            // Skip metrics that intervene on every level of a factor. They would never finish here,
            // so they stay undefined.
            let is_chosen =
                |m: &Metric| is_capped(m) == capped && m.computation.scope != Scope::Model;
            let chosen = metrics.iter().filter(|metric| is_chosen(metric));
            let options = Options {
                metrics: Selection::of(chosen.copied()),
                seed: self.seed.0,
                resamples: Some(0),
                limits: Limits {
                    rows,
                    ..Limits::default()
                },
                // The paper's two counterexamples to the BetaVAE and FactorVAE scores use this
                // batch size.
                batch: matches!(spec.code, Code::CoinFlips | Code::NearEqual).then_some(128),
                interventions: model.as_ref().map(|model| model as &dyn Interventions),
                monitor: Some(&OnlyInterrupts(monitor)),
                ..Options::default()
            };
            let scores = score_arrays(codes.view(), &factors, &options)?;
            for (value, metric) in values.iter_mut().zip(metrics) {
                *value = value.or(scores.value(metric.key));
            }
        }
        Ok(values)
    }
}

/// Passes on only the request to stop, since an audit counts its progress in whole tables.
struct OnlyInterrupts<'a>(&'a dyn Monitor);

impl Monitor for OnlyInterrupts<'_> {
    fn interrupted(&self) -> bool {
        self.0.interrupted()
    }
}

/// Whether the audit limits `metric` to [`FITTED_ROWS`].
pub fn is_fitted(metric: &Metric) -> bool {
    metric.family.starts_with("dci") || metric.family == "downstream"
}

/// The score of a matrix of importances, if the metric is a formula of one.
pub fn score_importance(matrix: ArrayView2<f64>, metric: &Metric) -> Option<f64> {
    (*metric == DCI_DISENTANGLEMENT).then(|| importance::disentanglement(matrix))
}

/// The metrics that `names` select. Here `all` means those that measure disentanglement, and
/// `default` leaves out the slow regressions among them.
pub fn metrics(names: &[&str]) -> Result<Vec<&'static Metric>, Error> {
    let input = InputKind {
        factors: true,
        continuous_factor: true,
        interventions: false,
        training_rows: FITTED_ROWS,
    };
    let mut chosen = Vec::new();
    for name in names.iter().map(|name| name.trim().to_lowercase()) {
        let claiming = METRICS.iter().filter(|metric| metric.definition.is_some());
        match &*name {
            "all" => chosen.extend(claiming),
            "default" => chosen.extend(claiming.filter(|m| !m.family.starts_with("dci_"))),
            _ => chosen.extend(name.parse::<Selection>()?.resolve(&input)),
        }
    }
    Ok(METRICS.iter().filter(|m| chosen.contains(m)).collect())
}
