//! Scoring any representation.

mod catalogue;
mod options;
pub mod page;
pub mod record;
mod table;
mod udr;

use std::ops::ControlFlow;

use unbraid_core::{Context, Error, Result, Stage};

use crate::{Interventions, Limits, Options, Progress};
pub use catalogue::{Metric, metrics};
pub use options::{ScoreOptions, Split};
pub use record::{Accuracy, Carrier, FactorSummary, Finding, Score, Scores, Verdict};
pub use table::{Codes, Table};
pub use udr::{Similarity, udr};
pub use unbraid_core::FactorKind;
pub use unbraid_table::{Factor, ReadOptions};

/// Units of progress in the scoring stage.
const TICKS: u64 = 1000;

/// Scores a table's codes against its factors.
///
/// A metric that is undefined on this table has a reason in place of its value, and does not stop
/// the others. The monitor hears of the notes and warnings that the result holds.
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
    scores
        .warnings
        .iter()
        .for_each(|warning| context.monitor.warning(warning));
    Ok(scores)
}

/// Scores on the current thread pool. Telling of the warnings is left to the caller.
pub fn score_with(
    table: &Table,
    interventions: Option<&dyn Interventions>,
    options: &ScoreOptions,
    context: &Context,
) -> Result<Scores> {
    let latents = table.codes.latents();
    let numbered = || (0..latents).map(|index| format!("z{index}")).collect();
    let names: Vec<String> = table.latent_names.clone().unwrap_or_else(numbered);
    if names.len() != latents {
        return Err(Error::Data(format!(
            "there are {} names for {latents} latents",
            names.len()
        )));
    }
    let watcher =
        |progress: Progress| match context.advance((progress.fraction * TICKS as f64) as u64) {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        };
    let options = Options {
        metrics: options.selection()?,
        split: match options.split {
            Split::Shuffled => crate::Split::Shuffled,
            Split::Ordered => crate::Split::Ordered,
        },
        seed: options.seed.unwrap_or(0),
        resamples: options.resamples,
        groups: table.groups.as_deref(),
        finds_copies: true,
        limits: if options.exact {
            Limits::EXACT
        } else {
            Limits::default()
        },
        discrete_latents: options.discrete_latents,
        latent_names: Some(&names),
        batch: None,
        interventions,
        watcher: Some(&watcher),
    };
    let found = context.stage(Stage::Scoring, 0, TICKS, || {
        crate::score(table.codes.view(), &table.factors, &options)
    });
    let found = found.map_err(Error::from)?;
    found
        .notes
        .iter()
        .for_each(|note| context.monitor.note(note));
    Ok(Scores::new(found, names, table))
}
