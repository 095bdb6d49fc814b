//! Scoring any representation.

use unbraid_core::{Context, Error, Result, Stage};

use crate::compute::{ScoringCost, cost};
use crate::input::Limits;
use crate::options::Options;
use crate::progress::TICKS;
use crate::{Interventions, Maps, ScoreOptions, Scores, Table, score_arrays};

/// Scores a table's codes against its factors.
///
/// A metric that is undefined on this table has a reason instead of a value, and does not stop the
/// others. The result's notes and warnings are also sent to the monitor.
///
/// ```
/// use unbraid::{Codes, Context, Factor, ScoreOptions, Table, score};
///
/// let shape = || (0..600_u16).map(|row| row % 3);
/// let size = || (0..600_u16).map(|row| row % 5);
/// let values: Vec<f32> = shape().zip(size()).flat_map(|(a, b)| [a.into(), b.into()]).collect();
/// let factors = vec![Factor::discrete("shape", shape()), Factor::discrete("size", size())];
/// let table = Table::new(Codes::from_f32(&values, 2)?, factors);
///
/// let mut options = ScoreOptions::default();
/// options.metrics = vec!["mig".into()];
/// let scores = score(&table, &options, &Context::default())?;
/// assert!(scores.value("mig").unwrap() > 0.99);
/// assert!(scores.get("mig").unwrap().chance.unwrap() < 0.05);
/// # Ok::<(), unbraid::Error>(())
/// ```
pub fn score(table: &Table, options: &ScoreOptions, context: &Context) -> Result<Scores> {
    let scores = context.install(|| score_with(table, None, options, context))?;
    context.warnings(&scores.warnings);
    Ok(scores)
}

/// Like [`score`], but on the current thread pool, and without sending the warnings to the monitor.
pub fn score_with(
    table: &Table,
    interventions: Option<&dyn Interventions>,
    options: &ScoreOptions,
    context: &Context,
) -> Result<Scores> {
    let latents = table.codes.latents();
    if let Some(names) = table
        .latent_names
        .as_ref()
        .filter(|names| names.len() != latents)
    {
        return Err(Error::Data(format!(
            "there are {} names for {latents} latents",
            names.len()
        )));
    }
    let options = Options {
        interventions,
        monitor: Some(&*context.monitor),
        ..for_table(table, options)?
    };
    let mut scores = context.stage(Stage::Scoring, 0, TICKS, || {
        score_arrays(table.codes.view(), &table.factors, &options)
    })?;
    if !table.factors.is_empty() {
        scores.maps = Maps::new(table, &scores, None);
    }
    context.notes(&scores.notes);
    scores.notes.splice(..0, table.notes.iter().cloned());
    scores.reading_notes = table.notes.len();
    Ok(scores)
}

/// What [`score_with`] would take on a table of this shape with at most 15,000 rows.
pub fn scoring_cost(
    table: &Table,
    intervenes: bool,
    options: &ScoreOptions,
) -> Result<ScoringCost> {
    let options = for_table(table, options)?;
    cost(table.codes.view(), &table.factors, &options, intervenes)
}

fn for_table<'a>(table: &'a Table, options: &ScoreOptions) -> Result<Options<'a>> {
    Ok(Options {
        metrics: options.selection()?,
        split: options.split,
        seed: options.seed.unwrap_or(0),
        resamples: options.resamples,
        groups: table.groups.as_deref(),
        finds_copies: true,
        finds_directions: !options.no_directions,
        limits: if options.exact {
            Limits::EXACT
        } else {
            Limits::default()
        },
        discrete_latents: options.discrete_latents,
        latent_names: table.latent_names.as_deref(),
        batch: None,
        interventions: None,
        monitor: None,
    })
}
