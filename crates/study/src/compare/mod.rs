//! Comparing runs over their seeds: find, read, group, rank, test and show.

mod contrast;
mod document;
mod figures;
mod find;
mod group;
mod imported;
mod measures;
mod options;
mod protocols;
mod rank;
mod read;
mod record;
mod scale;
mod standing;
mod summary;
mod summary_table;
mod tables;
mod verdicts;
mod warnings;
mod wording;

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;
use unbraid_core::{Context, Error, FORMAT, Result};
use unbraid_metrics::seeds::rank_correlations;
use wording::some_of;

pub use imported::NamedScores;
pub use options::CompareOptions;
pub use record::{
    ComparedGroup, ComparedMetric, ComparedRun, ComparedState, Comparison, Conclusion, Difference,
    DifferenceTest, Estimate, RankCorrelation, RankedRun, Ranking, RunCounts, Spread, Standing,
    SummaryRow, TopScore,
};

/// Compares the runs in some folders, each a run, a sweep, or any folder with those below it.
/// Files of `unbraid score --json` among them count too, and so do [`CompareOptions::scores`].
///
/// A damaged run is named in a warning and left out.
pub fn compare(
    folders: &[impl AsRef<Path>],
    options: &CompareOptions,
    context: &Context,
) -> Result<Comparison> {
    let folders: Vec<&Path> = folders.iter().map(AsRef::as_ref).collect();
    if folders.is_empty() && options.scores.is_empty() {
        return Err(Error::Setting("name a folder of runs to compare".into()));
    }
    let comparison = unbraid_run::pool::install(context, || {
        let mut warnings = Vec::new();
        let mut places = find::runs(&folders, &mut warnings)?;
        for scores in &options.scores {
            places.push(imported::Imported::from_memory(scores)?.into());
        }
        let runs = places.into_par_iter().map(read::run).collect();
        let mut groups = group::gather(runs, &mut warnings);
        if groups.is_empty() {
            let reasons = some_of(warnings);
            return Err(Error::Data(format!(
                "there is no run to compare: {reasons}"
            )));
        }
        // The baseline and the metrics can be mistyped, so they are checked before the slow
        // ranking.
        let baselines = contrast::baselines(&groups, options.baseline.as_deref(), &mut warnings)?;
        let bases = BTreeSet::from_iter(baselines.iter().flatten());
        let empty = bases
            .iter()
            .map(|&&base| &groups[base])
            .filter(|base| base.counts.done == 0);
        let empty = Vec::from_iter(empty.map(|base| format!("'{}'", base.name)));
        if !empty.is_empty() && groups.iter().any(|group| group.counts.done > 0) {
            warnings.push(format!(
                "the baseline {} has no finished run, so nothing is tested against it; \
                 name another with --baseline",
                some_of(empty)
            ));
        }
        let mut metrics = measures::select(&groups, options)?;
        let mut ranking = None;
        if options.rank {
            ranking = Some(rank::rank(&mut groups, &metrics, &mut warnings, context)?);
        }
        metrics.retain(|metric| groups.iter().any(|g| !g.values(&metric.key).is_empty()));
        warnings.extend(warnings::unrank_unlike_losses(&groups, &mut metrics));
        let tests = contrast::estimate(&mut groups, &baselines, &metrics);
        let unlike = protocols::differences(&groups);
        let has_unlike_scores = !unlike.is_empty();
        warnings.extend(unlike);
        warnings.extend(protocols::gaps(&groups));
        warnings.extend(warnings::about(&groups, &metrics));
        Ok(Comparison {
            format: FORMAT,
            correlations: correlations(&groups, &metrics),
            summary: summary::rows(&groups, &metrics, options)?,
            metrics,
            groups,
            tests,
            ranking,
            warnings,
            has_unlike_scores,
        })
    })?;
    context.warnings(&comparison.warnings);
    Ok(comparison)
}

fn correlations(groups: &[ComparedGroup], metrics: &[ComparedMetric]) -> Vec<RankCorrelation> {
    let column = |metric: &ComparedMetric| {
        let runs = groups.iter().flat_map(ComparedGroup::done);
        Vec::from_iter(runs.map(|run| run.value(&metric.key).unwrap_or(f64::NAN)))
    };
    let found = rank_correlations(&Vec::from_iter(metrics.iter().map(column)));
    let named = found.into_iter().map(|found| RankCorrelation {
        metrics: found.pair.map(|k| metrics[k].key.clone()),
        runs: found.runs,
        value: found.value,
        interval: found.interval,
    });
    named.collect()
}
