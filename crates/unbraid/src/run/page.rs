//! Gathers what a run's page shows.

use unbraid_data::Dataset;
use unbraid_learn::{Feed, Trainer};
use unbraid_report::{Curve, RunReport, count};

use super::Run;
use super::pictures::MAX_TRAVERSALS;
use super::survey::Survey;
use crate::config::Config;
use crate::folder::log::{self, Line};
use crate::score::page::sentences;
use crate::{Result, Scores, VERSION};

/// The steps at the end that a final loss averages.
const WINDOW: u64 = 100;

pub(super) fn content(
    run: &Run,
    config: &Config,
    data: Option<&dyn Dataset>,
    survey: &Survey,
    scores: Option<&Scores>,
    warnings: &[String],
) -> Result<RunReport> {
    let lines = log::read(&run.path, run.step())?;
    let curves = curves(&lines);
    let mut warnings = sentences(warnings);
    let feed = data.and_then(|data| config.feed(data).ok());
    warnings.extend(feed.iter().flat_map(|feed| sentences(&feed.supervision())));
    if run.latents() > MAX_TRAVERSALS {
        warnings.push(format!(
            "Only the {MAX_TRAVERSALS} latents that are used most are traversed."
        ));
    }
    Ok(RunReport {
        method: config.title(),
        data: config.data_name().into(),
        facts: facts(run, config, data),
        warnings,
        sheet: scores.map(Scores::sheet),
        losses: curves
            .iter()
            .map(|curve| (curve.name.clone(), final_mean(&curve.points)))
            .collect(),
        curves,
        reconstructions: data
            .map(|data| run.reconstructions(data, survey))
            .unwrap_or_default(),
        traversals: run.traversals(survey, scores),
        config: config.to_toml(),
        version: VERSION.into(),
    })
}

fn facts(run: &Run, config: &Config, data: Option<&dyn Dataset>) -> Vec<(String, String)> {
    let images = match data {
        Some(data) => format!("{} of {}", count(data.len() as u64), data.shape()),
        None => run.model.image.to_string(),
    };
    let mut facts = vec![
        ("images", images),
        ("steps", count(run.step())),
        ("parameters", count(run.model.size.parameters as u64)),
    ];
    let weights = Vec::from_iter(config.regularisers().map(|info| info.keys[0]));
    let shared = [Feed::CORRELATE, Feed::HOLD_OUT, Trainer::LR, Trainer::SEED];
    for key in [config.method.loss_keys, &weights, &shared].concat() {
        let Some(value) = config.settings.table().get(key.name) else {
            continue;
        };
        facts.push((
            key.name,
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned),
        ));
    }
    facts
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

fn curves(lines: &[Line]) -> Vec<Curve> {
    let names = lines
        .first()
        .into_iter()
        .flat_map(|line| line.losses.iter());
    let curve = |(name, _): (&str, f64)| Curve {
        name: name.into(),
        points: lines
            .iter()
            .filter_map(|line| Some((line.step, line.losses.get(name)?)))
            .collect(),
    };
    names.map(curve).collect()
}

/// Each point is the mean of the steps since the one before, and weighs as many as are in the window.
fn final_mean(points: &[(u64, f64)]) -> f64 {
    let last = points.last().map_or(0, |&(step, _)| step);
    let start = last.saturating_sub(WINDOW);
    let (mut sum, mut previous) = (0.0, start);
    for &(step, value) in points.iter().filter(|&&(step, _)| step > start) {
        sum += value * step.saturating_sub(previous) as f64;
        previous = step;
    }
    sum / (last - start) as f64
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_final_loss_weighs_each_line_by_its_steps() {
        let points = [(50, 9.0), (100, 4.0), (150, 2.0), (175, 1.0)];
        let expected = (25.0 * 4.0 + 50.0 * 2.0 + 25.0 * 1.0) / 100.0;
        assert_eq!(super::final_mean(&points), expected);
    }
}
