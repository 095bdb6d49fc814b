//! Tests the metrics on codes whose truth is known.

mod builder;
mod cases;
mod codes;
mod document;
mod export;
mod factors;
mod intervening;
mod options;
mod plan;
mod record;
mod truth;
mod verdicts;

use std::sync::Mutex;

use rayon::prelude::*;
use unbraid_core::panics::lock;
use unbraid_core::{Context, Error, FORMAT, Matrix, Result, Stage, files};

use crate::definition::Definition;
pub use builder::CaseBuilder;
use builder::score_importance;
use cases::Family;
pub use cases::{CASES, Case, Subject};
pub use options::{AuditOptions, CustomMetric};
use plan::AuditPlan;
pub use record::{
    Audit, AuditedCase, AuditedFamily, AuditedMetric, CaseScore, Counterexample, Property,
};
use verdicts::Candidate;

/// A score for each table of the plan and each metric. Custom metrics come last.
type Values = Vec<Vec<Option<f64>>>;

/// Finds where each metric misleads. As in Sepliarskaia et al., a metric should give a high score
/// to every disentangled code and a low score to every other.
///
/// ```
/// use unbraid::{AuditOptions, Context, CustomMetric, Definition, audit};
///
/// let mut options = AuditOptions::default();
/// options.metrics = vec!["mig".into()];
/// options.cases = vec!["identity".into(), "rotated".into()];
/// options.custom = vec![CustomMetric::new("optimist", Definition::Modular, |_, _| Ok(1.0))];
/// let audit = audit(&options, &Context::default())?;
/// assert_eq!(audit.metric("mig").unwrap().kept, 2);
/// let failures = &audit.metric("optimist").unwrap().low_when_entangled.counterexamples;
/// assert_eq!(failures[0].case, "rotated");
/// # Ok::<(), unbraid::Error>(())
/// ```
pub fn audit(options: &AuditOptions, context: &Context) -> Result<Audit> {
    let plan = AuditPlan::new(options)?;
    context.notes(&plan.notes);
    if let Some(folder) = &options.export {
        export::write_tables(&plan, folder)?;
    }
    // Custom metrics are scored first, so that a mistake in one shows at once.
    let theirs = score_custom(&plan, options, context)?;
    let mut values = context.install(|| score_ours(&plan, options.full, context))?;
    values
        .iter_mut()
        .zip(theirs)
        .for_each(|(ours, theirs)| ours.extend(theirs));

    let warnings = Vec::from_iter(plan::sparse_factors(&plan.builder));
    context.warnings(&warnings);
    let candidates = candidates(&plan, options);
    let case = |case: &&Case| match case.subject {
        Subject::Table(spec) => {
            let values = values[plan.place(spec)].iter().copied();
            verdicts::judge_case(case, candidates.iter().zip(values), options)
        }
        Subject::Importance(matrix) => {
            let values = plan
                .metrics
                .iter()
                .map(|metric| score_importance(matrix().view(), metric));
            let scored = candidates
                .iter()
                .zip(values)
                .filter(|pair| pair.1.is_some());
            verdicts::judge_case(case, scored, options)
        }
    };
    let family = |family: &&Family| {
        let places = family
            .levels
            .iter()
            .map(|&level| plan.place((family.spec)(level)));
        let curve = |(at, candidate): (usize, &Candidate)| {
            (
                candidate.key.clone(),
                places.clone().map(|place| values[place][at]).collect(),
            )
        };
        AuditedFamily {
            name: family.name,
            parameter: family.parameter,
            levels: family.levels.into(),
            scores: candidates.iter().enumerate().map(curve).collect(),
        }
    };
    let rotated = CASES.iter().find(|case| case.name == "rotated");
    let can_mix = rotated.is_some_and(|case| plan.builder.obstacle(case.subject).is_none());
    let cases = Vec::from_iter(plan.cases.iter().map(case));
    let metrics = Vec::from_iter(candidates.iter().map(|candidate| {
        verdicts::judge_metric(candidate, &cases, [options.low, options.high], can_mix)
    }));
    let audit = Audit {
        format: FORMAT,
        rows: plan.builder.rows(),
        seed: options.seed,
        like: (plan.builder.factors()).map(|all| all.iter().map(|v| v.name.clone()).collect()),
        high: options.high,
        low: options.low,
        advice: verdicts::advice(&metrics, [options.low, options.high], can_mix),
        families: plan.families.iter().map(family).collect(),
        warnings,
        notes: plan.notes.clone(),
        metrics,
        cases,
    };
    if let Some(folder) = &options.export {
        files::write_json(&folder.join("audit.json"), &audit)?;
    }
    Ok(audit)
}

fn candidates(plan: &AuditPlan, options: &AuditOptions) -> Vec<Candidate> {
    let candidate = |key: &str, title: &str, own: Option<Definition>| Candidate {
        key: key.into(),
        title: title.into(),
        definition: own.map(|own| options.definition.unwrap_or(own)),
    };
    let ours = (plan.metrics.iter()).map(|m| candidate(m.key, m.title, m.definition));
    let theirs = (options.custom.iter()).map(|m| candidate(&m.key, &m.key, Some(m.definition)));
    ours.chain(theirs).collect()
}

fn score_ours(plan: &AuditPlan, full: bool, context: &Context) -> Result<Values> {
    let done = Mutex::new(0);
    let score = |(spec, _): &(_, String)| {
        let values = plan
            .builder
            .score(*spec, &plan.metrics, full, &*context.monitor);
        let mut done = lock(&done);
        *done += 1;
        context.advance(*done)?;
        values
    };
    let tables = plan.tables.par_iter().with_max_len(1);
    context.stage(Stage::Scoring, 0, plan.tables.len() as u64, || {
        tables.map(score).collect()
    })
}

fn score_custom(plan: &AuditPlan, options: &AuditOptions, context: &Context) -> Result<Values> {
    if options.custom.is_empty() {
        return Ok(Vec::new());
    }
    let score = |((spec, name), done): (&(_, String), u64)| {
        context.advance(done)?;
        let (codes, factors) = plan.builder.table(*spec);
        let codes = Matrix::from_array(codes);
        let value = |metric: &CustomMetric| match (metric.formula)(&codes, &factors) {
            Ok(value) => Ok(value.is_finite().then_some(value)),
            Err(cause) => {
                let what = format!("on '{name}', the metric '{}'", metric.key);
                Err(Error::Callback { what, cause })
            }
        };
        options.custom.iter().map(value).collect()
    };
    let tables = plan.tables.iter().zip(0..);
    context.stage(Stage::Scoring, 0, plan.tables.len() as u64, || {
        tables.map(score).collect()
    })
}
