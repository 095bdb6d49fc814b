//! Computes the selected metrics of one table, calibrates them, and reviews the results.

use unbraid_core::{Error, FORMAT, Matrix};

use crate::advice::{Evidence, Review};
use crate::calibration::Calibrator;
use crate::calibration::plan::{self, Job};
use crate::definition::{InputKind, ProblemSize, Scope};
use crate::directions::{Search, axes};
use crate::input::{CodesView, Limits};
use crate::options::Options;
use crate::prepared::{Labels, Prepared, Splitting};
use crate::progress::{Progress, Tracker};
use crate::random::{Purpose, Seed};
use crate::shared::boosted::{Boosted, Predictions};
use crate::shared::information::{COUNTING, Information};
use crate::shared::sampler::{BATCH, check_grid};
use crate::workspace::{MetricOptions, Workspace};
use crate::{Factor, FactorKind, FactorSummary, METRICS, Maps, Metric, Protocol, Score, Scores};

/// Scores `codes` (rows, latents) against `factors`, which may be none.
pub fn score_arrays<'a>(
    codes: impl Into<CodesView<'a>>,
    factors: &[Factor],
    options: &Options,
) -> Result<Scores, Error> {
    score_codes(codes.into(), factors, options)
}

/// What scoring a table would take.
pub struct ScoringCost {
    /// Seconds on one core, by the cost model that also sets the number of resamples.
    pub seconds: f64,
    /// Whether a metric draws batches, which a model has to encode if it can be intervened on.
    pub draws_batches: bool,
}

/// The cost of scoring a table that is within the limit on rows. The codes' values do not matter.
pub(crate) fn cost(
    codes: CodesView,
    factors: &[Factor],
    options: &Options,
    intervenes: bool,
) -> Result<ScoringCost, Error> {
    let table = Prepared::new(codes, factors, Splitting::default())?;
    let tables = ByScope {
        whole: &table,
        limited: &table,
    };
    let plan = Plan::new(&tables, options, !factors.is_empty(), intervenes);
    Ok(ScoringCost {
        seconds: (plan.cost() + Search::new(&table, options).cost()) / 1e9,
        draws_batches: plan.draws_batches(),
    })
}

/// The metrics to compute, and the cost of the other work on every table.
struct Plan {
    jobs: Vec<Job>,
    /// The cost of the information matrix, which findings need whichever metrics are selected.
    counting: f64,
    /// The cost of the evidence for the findings.
    judging: f64,
}

impl Plan {
    fn new(
        tables: &ByScope<&Prepared>,
        options: &Options,
        has_factors: bool,
        intervenes: bool,
    ) -> Self {
        let limits = limits(tables.whole, options);
        let selected = options.metrics.resolve(&InputKind {
            factors: has_factors,
            continuous_factor: tables.whole.factors.iter().any(Labels::is_continuous),
            interventions: intervenes,
            training_rows: tables.limited.partition.train,
        });
        let mut jobs = jobs(&selected, tables, &limits);
        plan::allot(&mut jobs, options.resamples);
        let counting = |table: &Prepared| {
            (COUNTING.cost)(&ProblemSize::of(table, Scope::EveryRow, limits.whole))
        };
        Self {
            jobs,
            counting: counting(tables.whole),
            judging: Evidence::countings(tables.limited) as f64 * counting(tables.limited),
        }
    }

    fn cost(&self) -> f64 {
        let of_job = |job: &Job| job.cost + job.levels_cost() + job.interval_cost();
        self.counting + self.judging + self.jobs.iter().map(of_job).sum::<f64>()
    }

    fn draws_batches(&self) -> bool {
        let mut scopes = self.jobs.iter().map(|job| job.computation.scope);
        scopes.any(|scope| matches!(scope, Scope::Batches | Scope::Model))
    }
}

/// Only fitted models cost more with more classes, so only their limit on latents depends on the
/// classes.
fn limits(table: &Prepared, options: &Options) -> ByScope<Limits> {
    let classes = table.factors.iter().map(|factor| factor.count).sum();
    ByScope {
        whole: options.limits.workable(),
        limited: (options.limits).for_size(table.latents(), table.factors.len(), classes),
    }
}

fn score_codes(codes: CodesView, factors: &[Factor], options: &Options) -> Result<Scores, Error> {
    let Options {
        split,
        seed,
        groups,
        finds_copies,
        ..
    } = *options;
    let whole = Prepared::new(
        codes,
        factors,
        Splitting {
            split,
            seed,
            groups,
            finds_copies,
        },
    )?;
    let (seed, limits) = (Seed(options.seed), limits(&whole, options));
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

    let intervenes = options.interventions.is_some();
    let plan = Plan::new(&tables, options, !factors.is_empty(), intervenes);
    let search = Search::new(&whole, options);
    let tracker = Tracker::new(options.monitor, plan.cost() + search.cost());
    let context = |table, limits| {
        let settings = MetricOptions {
            seed,
            limits,
            discrete_latents: options.discrete_latents,
            batch: options.batch.unwrap_or(BATCH),
        };
        Workspace::new(
            table,
            settings,
            options.interventions,
            Progress::new(&tracker, 1.0),
        )
    };
    let contexts = ByScope {
        whole: context(tables.whole, limits.whole),
        limited: context(tables.limited, limits.limited),
    };
    tracker.begin(plan.counting)?;
    let information = contexts
        .whole
        .shared::<Information>()
        .map_err(|_| Error::Interrupted { saved: None })?;

    let mut metrics = Vec::new();
    for job in &plan.jobs {
        metrics.extend(run(job, contexts.get(job.computation.scope), &tracker)?);
    }
    metrics.sort_by_key(|score| METRICS.iter().position(|metric| *metric == score.metric));
    tracker.begin(plan.judging)?;
    let evidence = Evidence::new([&whole, tables.limited], &information, seed, &tracker)
        .map_err(|_| Error::Interrupted { saved: None })?;

    let review = Review {
        given: factors,
        options,
        limits: limits.limited,
        whole: &whole,
        limited: tables.limited,
        information: &information,
        evidence: &evidence,
        jobs: &plan.jobs,
        scores: &metrics,
    };
    let mut findings = review.findings();
    let latent_names = Vec::from_iter((0..whole.latents()).map(|j| review.latent_name(j)));
    tracker.begin(search.cost())?;
    let (directions, probing_notes) = search
        .run(&findings, &latent_names, &Progress::new(&tracker, 1.0))
        .map_err(|_| Error::Interrupted { saved: None })?;
    let axes_look_arbitrary = axes::look_arbitrary(&directions, &findings);
    axes::qualify(&mut findings, &directions, axes_look_arbitrary);
    let [notes, warnings] = review.advise(&findings, &directions);
    let predictions = contexts.limited.computed::<Predictions>();
    for finding in &mut findings {
        finding.accuracy = predictions
            .as_ref()
            .map(|all| all.accuracies[finding.index]);
    }
    let trees = contexts.limited.computed::<Boosted>();
    Ok(Scores {
        format: FORMAT,
        rows: whole.rows(),
        latents: whole.latents(),
        factors: whole.factors.iter().map(summary).collect(),
        protocol: Protocol::new(&whole, options, plan.draws_batches()),
        latent_names,
        metrics,
        findings,
        directions,
        axes_look_arbitrary,
        warnings,
        notes: [notes, probing_notes].concat(),
        reading_notes: 0,
        maps: Maps::default(),
        information: Matrix::from_array(information.normalised()),
        importance: trees.map(|trees| Matrix::from_array(trees.importance.clone())),
    })
}

fn summary(factor: &Labels) -> FactorSummary {
    FactorSummary {
        name: factor.name.clone(),
        kind: match factor.kind {
            FactorKind::Nominal => FactorKind::Discrete,
            kind => kind,
        },
        classes: factor.count,
        missing: factor.classes.len() - factor.labelled().count(),
    }
}

/// A value for the metrics that read every row, and one for the metrics that are subject to the
/// limits.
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

/// Gathers the metrics by computation.
fn jobs(
    selected: &[&'static Metric],
    tables: &ByScope<&Prepared>,
    limits: &ByScope<Limits>,
) -> Vec<Job> {
    let mut by_computation: Vec<Vec<&Metric>> = Vec::new();
    for &metric in selected {
        match by_computation
            .iter_mut()
            .find(|kin| kin[0].computation.name == metric.computation.name)
        {
            Some(kin) => kin.push(metric),
            None => by_computation.push(vec![metric]),
        }
    }
    let job = |metrics: Vec<&'static Metric>| {
        let scope = metrics[0].computation.scope;
        Job::new(metrics, tables.get(scope), *limits.get(scope))
    };
    by_computation.into_iter().map(job).collect()
}

fn run(job: &Job, cx: &Workspace, tracker: &Tracker) -> Result<Vec<Score>, Error> {
    tracker.begin(job.cost)?;
    let score = |&metric: &&'static Metric| {
        let value = metric.evaluate(cx);
        Score {
            metric: *metric,
            value: value.as_ref().ok().copied(),
            undefined: value.err(),
            interval: None,
            chance: None,
            ideal: None,
        }
    };
    let mut scores: Vec<Score> = job.metrics.iter().map(score).collect();
    tracker.check()?;
    let calibrator = Calibrator {
        job,
        table: cx.table,
        settings: cx.settings,
        tracker,
    };
    calibrator.calibrate(&mut scores, cx.interventions.is_some())?;
    Ok(scores)
}
