//! Ranking runs without labels, by how well the seeds of one setting agree.

use indexmap::IndexMap;
use ndarray::Axis;
use unbraid_core::{Context, Error, Result};
use unbraid_metrics::seeds::{Summary, recurrence, sampled_total_correlation};
use unbraid_metrics::{Codes, Similarity, udr};
use unbraid_run::Run;
use unbraid_run::evaluation::shared_rows::{SharedCodes, SharedRows};

use super::measures::{RECURRENCE, SAMPLED_TC, UDR};
use super::record::Origin;
use super::wording::some_of;
use super::{
    ComparedGroup, ComparedMetric, ComparedRun, ComparedState, RankedRun, Ranking, TopScore,
};

/// Adds the results of ranking to each finished run's values.
pub(super) fn rank(
    groups: &mut [ComparedGroup],
    metrics: &[ComparedMetric],
    warnings: &mut Vec<String>,
    context: &Context,
) -> Result<Ranking> {
    let (mut shared, mut runs) = (SharedRows::default(), Vec::new());
    let (mut failures, mut alone) = (Vec::new(), Vec::new());
    let mut first_error = None;
    let mut foreign = Vec::new();
    for group in groups.iter_mut() {
        if group.done().any(|run| run.origin != Origin::Trained) {
            foreign.push(format!("'{}'", group.name));
            continue;
        }
        let mut by_data: IndexMap<String, Vec<_>> = IndexMap::new();
        for run in group
            .runs
            .iter_mut()
            .filter(|run| run.state == ComparedState::Done)
        {
            let data = run.fingerprint.clone().unwrap_or_default();
            match Run::open(&run.path).and_then(|model| shared.encode(&model, &data, context)) {
                Ok(codes) => {
                    let total = sampled_total_correlation(codes.mean.view(), &codes.variance);
                    run.values
                        .extend(total.map(|total| (SAMPLED_TC.to_owned(), total)));
                    by_data.entry(data).or_default().push((run, codes));
                }
                Err(error) if error.is_bad_input() => {
                    failures.push(format!("'{}'", run.path.display()));
                    first_error.get_or_insert(error);
                }
                Err(error) => return Err(error),
            }
        }
        for seeds in by_data.into_values() {
            match &seeds[..] {
                [(run, _)] => alone.push(format!("'{}'", run.path.display())),
                _ => runs.extend(against_each_other(&group.name, seeds, context)?),
            }
        }
    }
    if let Some(error) = first_error {
        let message = format!("cannot rank {}. For the first: {error}", some_of(failures));
        if runs.is_empty() && alone.is_empty() {
            return Err(Error::Data(message));
        }
        warnings.push(message);
    }
    if !foreign.is_empty() {
        warnings.push(format!(
            "only models that unbraid trained can be ranked, so the ranking leaves out {}",
            some_of(foreign)
        ));
    }
    if !alone.is_empty() {
        warnings.push(format!(
            "UDR and recurrence need another finished seed of the same setting and data; \
             there is none for {}",
            some_of(alone)
        ));
    }
    runs.sort_by(|a, b| b.udr.total_cmp(&a.udr));
    let is_tied = runs.len() > 2 && runs.iter().all(|run| run.udr == runs[0].udr);
    if is_tied {
        let warning = "every run has the same UDR, as when none has an active latent, \
                       so their order means nothing; train for longer, or lower beta";
        warnings.push(warning.into());
    }
    let first = runs.first().filter(|_| !is_tied);
    let top = first.map(|first| top_scores(first, groups, metrics));
    Ok(Ranking {
        runs,
        top: top.unwrap_or_default(),
    })
}

fn against_each_other(
    group: &str,
    seeds: Vec<(&mut ComparedRun, SharedCodes)>,
    context: &Context,
) -> Result<Vec<RankedRun>> {
    // UDR uses the KL only to select informative latents. A model without a KL marks its active
    // latents instead.
    let information = |codes: &SharedCodes| {
        let active = (0..codes.mean.ncols()).map(|j| f64::from(codes.active.contains(&j)));
        codes.kl.clone().unwrap_or_else(|| active.collect())
    };
    let codes = || seeds.iter().map(|(_, codes)| codes);
    let information = Vec::from_iter(codes().map(information));
    let means = Vec::from_iter(codes().map(|codes| Vec::from_iter(codes.mean.iter().copied())));
    let models = means
        .iter()
        .zip(&information)
        .map(|(mean, kl)| Ok((Codes::from_f64(mean, kl.len())?, &kl[..])));
    let scores = udr(
        &models.collect::<Result<Vec<_>>>()?,
        Similarity::Lasso,
        context,
    )?;
    let active = Vec::from_iter(codes().map(|codes| codes.mean.select(Axis(1), &codes.active)));
    let recurring = recurrence(&Vec::from_iter(active.iter().map(|codes| codes.view())));

    let mut ranked = Vec::new();
    for (((run, codes), udr), latents) in seeds.into_iter().zip(scores).zip(recurring) {
        let recurrence = Summary::of(&latents).map_or(0.0, |all| all.mean);
        run.values
            .extend([(UDR.to_owned(), udr), (RECURRENCE.to_owned(), recurrence)]);
        ranked.push(RankedRun {
            path: run.path.clone(),
            group: group.to_owned(),
            seed: run.seed,
            udr,
            recurrence,
            latents: codes.active.into_iter().zip(latents).collect(),
        });
    }
    Ok(ranked)
}

fn top_scores(
    first: &RankedRun,
    groups: &[ComparedGroup],
    metrics: &[ComparedMetric],
) -> Vec<TopScore> {
    let catalogue = unbraid_metrics::metrics();
    let score = |metric: &ComparedMetric| {
        let known = catalogue
            .iter()
            .find(|m| m.key == metric.key && m.family != "unsupervised")?;
        let all = groups.iter().flat_map(|group| group.values(known.key));
        let (runs, values): (Vec<_>, Vec<_>) = all.unzip();
        let value = values[runs.iter().position(|run| run.path == first.path)?];
        let sign = if known.higher_is_better { 1.0 } else { -1.0 };
        let summary = Summary::of(&values)?;
        Some(TopScore {
            metric: metric.key.clone(),
            value,
            place: 1 + values
                .iter()
                .filter(|&other| sign * other > sign * value)
                .count(),
            runs: values.len(),
            median: summary.median,
            best: summary.range[usize::from(known.higher_is_better)],
        })
    };
    metrics.iter().filter_map(score).collect()
}
