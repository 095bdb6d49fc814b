//! The entry point.

use crate::advice::{Evidence, Review};
use crate::calibration::Calibrator;
use crate::calibration::plan::{self, Job};
use crate::context::{Context, Settings};
use crate::metric::{Offer, Scope, Size};
use crate::monitor::{Monitor, Pace};
use crate::random::{Purpose, Seed};
use crate::shared::boosted::{Boosted, Predictions};
use crate::shared::information::{COUNTING, Information};
use crate::shared::sampler::{BATCH, check_grid};
use crate::table::Table;
use crate::{Codes, Error, Factor, Limits, METRICS, Metric, Options, Score, Scores};

/// Scores `codes` (rows, latents) against `factors`, which may be none.
pub fn score<'a>(
    codes: impl Into<Codes<'a>>,
    factors: &[Factor],
    options: &Options,
) -> Result<Scores, Error> {
    score_codes(codes.into(), factors, options)
}

fn score_codes(codes: Codes, factors: &[Factor], options: &Options) -> Result<Scores, Error> {
    let whole = Table::new(codes, factors, options)?;
    let seed = Seed(options.seed);
    // Only models pay for classes, so only they give up latents for them.
    let limits = ByScope {
        whole: options.limits.workable(),
        limited: options.limits.for_table(&whole),
    };
    if let Some(model) = options.interventions {
        check_grid(model, factors.len())?;
    }
    let sampled = (whole.rows() > limits.limited.rows).then(|| {
        let rng = &mut seed.stream(Purpose::RowLimit, 0);
        whole.select(whole.partition.sample(limits.limited.rows, rng))
    });
    let tables = ByScope {
        whole: &whole,
        limited: sampled.as_ref().unwrap_or(&whole),
    };

    let selected = options.metrics.resolve(&Offer {
        factors: !factors.is_empty(),
        continuous_factor: whole.factors.iter().any(|factor| factor.is_continuous()),
        interventions: options.interventions.is_some(),
        training_rows: tables.limited.partition.train,
    });
    let mut jobs = jobs(&selected, &tables, &limits);
    plan::allot(&mut jobs, options.resamples);

    // Findings need the information matrix, whichever metrics are selected.
    let cost_of_counting =
        |table: &Table| (COUNTING.cost)(&Size::of(table, Scope::EveryRow, limits.whole));
    let counting = cost_of_counting(&whole);
    let judging = Evidence::countings(tables.limited) as f64 * cost_of_counting(tables.limited);
    let work = jobs
        .iter()
        .map(|job| job.cost + job.levels_cost() + job.interval_cost());
    let monitor = Monitor::new(options.watcher, counting + judging + work.sum::<f64>());
    let context = |table, limits| {
        let settings = Settings {
            seed,
            limits,
            discrete_latents: options.discrete_latents,
            batch: options.batch.unwrap_or(BATCH),
        };
        Context::new(
            table,
            settings,
            options.interventions,
            Pace::new(&monitor, 1.0),
        )
    };
    let contexts = ByScope {
        whole: context(tables.whole, limits.whole),
        limited: context(tables.limited, limits.limited),
    };
    monitor.begin(COUNTING.name, counting)?;
    let information = contexts
        .whole
        .shared::<Information>()
        .map_err(|_| Error::Interrupted)?;

    let mut metrics = Vec::new();
    for job in &jobs {
        metrics.extend(run(job, contexts.get(job.basis.scope), &monitor)?);
    }
    metrics.sort_by_key(|score| METRICS.iter().position(|metric| metric == score.metric));
    monitor.begin("findings", judging)?;
    let evidence = Evidence::new([&whole, tables.limited], &information, seed, &monitor)
        .map_err(|_| Error::Interrupted)?;

    let review = Review {
        given: factors,
        options,
        limits: limits.limited,
        whole: &whole,
        limited: tables.limited,
        information: &information,
        evidence: &evidence,
        jobs: &jobs,
        scores: &metrics,
    };
    let (findings, notes, warnings) = review.advise();
    Ok(Scores {
        rows: whole.rows(),
        latents: whole.latents(),
        factors: whole
            .factors
            .iter()
            .map(|factor| factor.summary())
            .collect(),
        metrics,
        information: information.normalised(),
        importance: contexts
            .limited
            .computed::<Boosted>()
            .map(|trees| trees.importance.clone()),
        accuracy: contexts
            .limited
            .computed::<Predictions>()
            .map(|predictions| predictions.accuracies.clone()),
        findings,
        notes,
        warnings,
    })
}

/// One thing for the metrics that read every row, and one for those that keep to the limits.
struct ByScope<T> {
    whole: T,
    limited: T,
}

impl<T> ByScope<T> {
    fn get(&self, scope: Scope) -> &T {
        if scope.is_limited() {
            &self.limited
        } else {
            &self.whole
        }
    }
}

/// Gathers the metrics by basis.
fn jobs(
    selected: &[&'static Metric],
    tables: &ByScope<&Table>,
    limits: &ByScope<Limits>,
) -> Vec<Job> {
    let mut by_basis: Vec<Vec<&Metric>> = Vec::new();
    for &metric in selected {
        match by_basis
            .iter_mut()
            .find(|kin| kin[0].basis.name == metric.basis.name)
        {
            Some(kin) => kin.push(metric),
            None => by_basis.push(vec![metric]),
        }
    }
    let job = |metrics: Vec<&'static Metric>| {
        let scope = metrics[0].basis.scope;
        Job::new(metrics, tables.get(scope), *limits.get(scope))
    };
    by_basis.into_iter().map(job).collect()
}

fn run(job: &Job, cx: &Context, monitor: &Monitor) -> Result<Vec<Score>, Error> {
    monitor.begin(job.basis.name, job.cost)?;
    let score = |&metric: &&'static Metric| Score {
        metric,
        value: metric.evaluate(cx),
        interval: None,
        chance: None,
        ideal: None,
    };
    let mut scores: Vec<Score> = job.metrics.iter().map(score).collect();
    monitor.check()?;
    let calibrator = Calibrator {
        job,
        table: cx.table,
        settings: cx.settings,
        monitor,
    };
    calibrator.calibrate(&mut scores, cx.interventions.is_some())?;
    Ok(scores)
}
