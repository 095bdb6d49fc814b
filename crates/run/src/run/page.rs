//! Gathers what a run's page shows.

use unbraid_core::number::count;
use unbraid_core::{Result, VERSION};
use unbraid_data::{Dataset, Form};
use unbraid_learn::{Loader, Trainer};
use unbraid_metrics::Scores;
use unbraid_metrics::document::sentences;
use unbraid_report::{Curve, Figure, Latent, RunReport, Section};

use super::extremes::extremes;
use super::fit::Groups;
use super::survey::Survey;
use super::traverse::{MAX_TRAVERSALS, Traversals};
use super::{Reconstruction, Run, columns};
use crate::config::Config;
use crate::folder::log::{self, Line};

/// The steps at the end that a final loss averages.
const WINDOW: u64 = 100;

/// What is known of a run. Whatever needs the data is `None` if that is gone.
pub(super) struct Results<'a> {
    pub show_rows: bool,
    pub sections: Vec<Section>,
    pub config: &'a Config,
    pub data: Option<&'a dyn Dataset>,
    pub supervision: Vec<String>,
    pub groups: Option<&'a Groups>,
    pub survey: &'a Survey,
    pub latents: &'a [Latent],
    pub scores: Option<&'a Scores>,
    pub reconstruction: Option<&'a Reconstruction>,
    pub traversals: &'a Traversals,
    pub warnings: &'a [String],
}

impl Run {
    pub(super) fn page(&self, results: Results) -> Result<RunReport> {
        let Results {
            config,
            data,
            latents,
            ..
        } = results;
        let curves = curves(&log::read(&self.path, self.step())?);
        let mut warnings = sentences(&[results.warnings, &results.supervision].concat());
        let has_flows = matches!(results.traversals, Traversals::Flows(_));
        if latents.len() > MAX_TRAVERSALS && !has_flows {
            warnings.push(format!(
                "Only the {MAX_TRAVERSALS} latents that are used most are traversed."
            ));
        }
        let last = |curve: &Curve| (curve.name.clone(), final_mean(&curve.points));
        let mut page = RunReport {
            method: config.title(),
            data: config.data_name().into(),
            facts: facts(self, config, data),
            warnings,
            sections: results.sections,
            latents: latents.to_vec(),
            sheet: results.scores.map(Scores::sheet),
            losses: curves.iter().map(last).collect(),
            curves,
            fits: results
                .reconstruction
                .map(Reconstruction::fits)
                .unwrap_or_default(),
            config: config.to_toml(),
            version: VERSION.into(),
            ..RunReport::default()
        };
        match results.traversals {
            Traversals::Pictures(rows) => page.traversals.clone_from(rows),
            Traversals::Flows(films) if page.sections.is_empty() => page.sections.push(Section {
                title: "Flows".into(),
                figures: vec![Figure::Films(films.clone())],
                ..Section::default()
            }),
            Traversals::Flows(_) => {}
            Traversals::Columns(schema, courses) => {
                page.column_traversals = Some(columns::traversals(schema, courses));
            }
        }
        let Some((data, groups)) = data.zip(results.groups) else {
            return Ok(page);
        };
        // The axes of a model with flows mean nothing.
        let traversed = &latents[..latents
            .len()
            .min(if has_flows { 0 } else { MAX_TRAVERSALS })];
        page.extremes = extremes(
            data,
            results.survey,
            traversed,
            page.column_traversals.as_ref(),
            results.show_rows,
        );
        match self.form() {
            Form::Row(schema) => page.column_fits = self.column_fits(schema, data, groups),
            Form::Image(shape) => {
                let unseen = !groups.held_out.is_empty();
                let rows = if unseen {
                    &groups.held_out
                } else {
                    &groups.training
                };
                page.reconstructions = self.pairs(*shape, data, rows);
                page.reconstructions_are_held_out = unseen;
            }
        }
        Ok(page)
    }
}

fn facts(run: &Run, config: &Config, data: Option<&dyn Dataset>) -> Vec<(String, String)> {
    let samples = match data {
        Some(data) => format!("{} of {}", count(data.len() as u64), run.form()),
        None => run.form().to_string(),
    };
    let mut facts = vec![
        (run.form().noun(), samples),
        ("steps", count(run.step())),
        ("parameters", count(run.model.size.parameters as u64)),
    ];
    let weights = Vec::from_iter(config.regularisers().map(|info| info.keys[0]));
    let shared = [
        Loader::CORRELATE,
        Loader::HOLD_OUT,
        Trainer::LR,
        Trainer::SEED,
    ];
    let kinds = config.method.network_keys.iter().copied();
    let kinds = Vec::from_iter(kinds.filter(|key| ["mode", "objective"].contains(&key.name)));
    let keys = [&kinds, config.method.loss_keys, &weights, &shared].concat();
    for key in keys.into_iter().filter(|&key| config.settings.applies(key)) {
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

pub fn curves(lines: &[Line]) -> Vec<Curve> {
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
