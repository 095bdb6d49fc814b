//! Tests the metrics on codes whose truth is known.

mod export;
mod options;
mod plan;
mod record;
mod show;
mod verdicts;

use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use unbraid_core::{Context, Error, FORMAT, Matrix, Result, Stage, files};

use crate::audit::{CASES, Case, Family, Subject, score_importance};
pub use options::{AuditOptions, CustomMetric, Definition};
use plan::Plan;
pub use record::{
    Audit, AuditedCase, AuditedFamily, AuditedMetric, CaseScore, Counterexample, Property,
};
use verdicts::Entrant;

/// A score for each table of the plan and each metric, the caller's last.
type Values = Vec<Vec<Option<f64>>>;

/// Asks of each metric a high score for every disentangled code and a low one for every other, as
/// Sepliarskaia et al. do, and finds where it fails.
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
    let plan = Plan::new(options)?;
    plan.notes
        .iter()
        .for_each(|note| context.monitor.note(note));
    if let Some(folder) = &options.export {
        export::write_tables(&plan, folder)?;
    }
    // The caller's come first, so that a mistake in one shows at once.
    let theirs = score_custom(&plan, options, context)?;
    let mut values = context.install(|| score_ours(&plan, options.full, context))?;
    values
        .iter_mut()
        .zip(theirs)
        .for_each(|(ours, theirs)| ours.extend(theirs));

    let warnings = Vec::from_iter(plan::sparse_factors(&plan.bench));
    (warnings.iter()).for_each(|text| context.monitor.warning(text));
    let entrants = entrants(&plan, options);
    let case = |case: &&Case| match case.subject {
        Subject::Table(recipe) => {
            let values = values[plan.place(recipe)].iter().copied();
            verdicts::judge_case(case, entrants.iter().zip(values), options)
        }
        Subject::Importance(matrix) => {
            let values = plan
                .metrics
                .iter()
                .map(|metric| score_importance(matrix().view(), metric));
            let scored = entrants.iter().zip(values).filter(|pair| pair.1.is_some());
            verdicts::judge_case(case, scored, options)
        }
    };
    let family = |family: &&Family| {
        let places = family
            .levels
            .iter()
            .map(|&level| plan.place((family.recipe)(level)));
        let curve = |(at, entrant): (usize, &Entrant)| {
            (
                entrant.key.clone(),
                places.clone().map(|place| values[place][at]).collect(),
            )
        };
        AuditedFamily {
            name: family.name,
            parameter: family.parameter,
            levels: family.levels.into(),
            scores: entrants.iter().enumerate().map(curve).collect(),
        }
    };
    let rotated = CASES.iter().find(|case| case.name == "rotated");
    let can_mix = rotated.is_some_and(|case| plan.bench.obstacle(case.subject).is_none());
    let cases = Vec::from_iter(plan.cases.iter().map(case));
    let metrics = Vec::from_iter(entrants.iter().map(|entrant| {
        verdicts::judge_metric(entrant, &cases, [options.low, options.high], can_mix)
    }));
    let audit = Audit {
        format: FORMAT,
        rows: plan.bench.rows(),
        seed: options.seed,
        like: (plan.bench.factors()).map(|all| all.iter().map(|v| v.name.clone()).collect()),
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

fn entrants(plan: &Plan, options: &AuditOptions) -> Vec<Entrant> {
    let entrant = |key: &str, title: &str, own: Option<Definition>| Entrant {
        key: key.into(),
        title: title.into(),
        definition: own.map(|own| options.definition.unwrap_or(own)),
    };
    let ours = (plan.metrics.iter())
        .map(|m| entrant(m.key, m.title, m.definition.and_then(Definition::of)));
    let theirs = (options.custom.iter()).map(|m| entrant(&m.key, &m.key, Some(m.definition)));
    ours.chain(theirs).collect()
}

fn score_ours(plan: &Plan, full: bool, context: &Context) -> Result<Values> {
    let watcher = |_| match context.monitor.interrupted() {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    let done = Mutex::new(0);
    let score = |(recipe, _): &(_, String)| {
        let values = plan.bench.score(*recipe, &plan.metrics, full, &watcher);
        let mut done = done.lock().unwrap_or_else(PoisonError::into_inner);
        *done += 1;
        context.advance(*done)?;
        values.map_err(Error::from)
    };
    let tables = plan.tables.par_iter().with_max_len(1);
    context.stage(Stage::Scoring, 0, plan.tables.len() as u64, || {
        tables.map(score).collect()
    })
}

fn score_custom(plan: &Plan, options: &AuditOptions, context: &Context) -> Result<Values> {
    if options.custom.is_empty() {
        return Ok(Vec::new());
    }
    let score = |((recipe, name), done): (&(_, String), u64)| {
        context.advance(done)?;
        let (codes, factors) = plan.bench.table(*recipe);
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
