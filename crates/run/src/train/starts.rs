//! Choosing a run's initial weights, without labels.
//!
//! A code that tears or folds a factor does so in its first hundreds of steps, keeps the defect,
//! and pays for it in its loss. So a few short tries find weights that avoid it.

use std::sync::atomic::{AtomicU64, Ordering};

use rand::RngExt;
use rayon::prelude::*;
use unbraid_core::{Context, Result, Stage};
use unbraid_data::Dataset;
use unbraid_learn::random::{Purpose, stream};
use unbraid_learn::{Arrays, Isa, ModelConfig, Packs, Trainer};

use super::setup::{check_feasible, new_trainer};
use crate::CustomRegulariser;
use crate::config::keys::{START_STEPS, STARTS};
use crate::config::{Config, is_chosen};

/// A run has at least so many steps for each step of its tries.
const RUN_PER_TRY: u64 = 4;

/// On the CPU the tries run side by side, if together they need no more memory than this.
const MOST_BYTES_SIDE_BY_SIDE: f64 = 1e9;

/// The tries before a run of so many `steps`. A single one would leave nothing to choose.
fn tries(config: &Config, steps: u64) -> u64 {
    let affordable = steps / RUN_PER_TRY / config.settings.integer(START_STEPS);
    Some(affordable.min(config.settings.integer(STARTS)))
        .filter(|&count| count > 1)
        .unwrap_or(0)
}

/// The steps of all the tries before a run of so many `steps`.
pub fn cost(config: &Config, steps: u64) -> u64 {
    tries(config, steps) * config.settings.integer(START_STEPS)
}

/// What is left for the run itself, of a `total` of steps that includes the tries.
pub(super) fn left_of(total: u64, config: &Config) -> u64 {
    let length = config.settings.integer(START_STEPS);
    let mut lengths = (0..=tries(config, total)).map(|count| total - count * length);
    lengths
        .find(|&steps| steps + cost(config, steps) <= total)
        .unwrap_or(total)
}

/// The initial weights whose try had the lowest loss in its second half, if any are tried.
///
/// Every try is the beginning of the run itself, with its batches, noise and schedules.
pub(super) fn best(
    config: &Config,
    data: &dyn Dataset,
    isa: Isa,
    packs: Option<&Packs>,
    context: &Context,
) -> Result<Option<Arrays>> {
    let (count, length) = (
        tries(config, config.steps()),
        config.settings.integer(START_STEPS),
    );
    if count == 0 {
        if is_chosen(&config.settings, STARTS) {
            context.monitor.note(&format!(
                "no other starts are tried in a run of under {} steps; lower start_steps to allow some",
                2 * RUN_PER_TRY * length
            ));
        }
        return Ok(None);
    }
    let loader = config.loader(data)?;
    let weights = |index: u64| {
        let mut model_config = ModelConfig::for_training(&config.settings, &loader, isa);
        if index > 0 {
            model_config.seed = stream(config.seed(), Purpose::Starts, index).random();
        }
        (config.method.build)(&model_config).weights()
    };
    let mut weights = Vec::from_iter((0..count).map(weights));
    let done = AtomicU64::new(0);
    let advance = |steps| context.advance(done.fetch_add(steps, Ordering::Relaxed) + steps);
    // The tries of one pack take their steps together. On the CPU, a pack has one try.
    let pack = |starts: &[Arrays]| {
        let mut seats = packs.map_or_else(Vec::new, |packs| packs.open(starts.len()));
        let (mut trainers, mut failures) = (Vec::new(), Vec::new());
        for start in starts {
            let (term, failure) = config.custom.as_ref().map(CustomRegulariser::term).unzip();
            let mut trainer = new_trainer(config, term, Some(start.clone()), data, isa)?;
            seats.pop().map_or(Ok(()), |seat| trainer.place(seat))?;
            trainers.push(trainer);
            failures.extend(failure);
        }
        let losses = late_losses(trainers, length, advance)?;
        failures
            .iter()
            .find_map(|ask| ask())
            .map_or(Ok(losses), Err)
    };
    let in_turn = |size: usize| -> Result<Vec<f64>> {
        done.store(0, Ordering::Relaxed);
        let losses: Result<Vec<_>> = weights.chunks(size).map(pack).collect();
        Ok(losses?.concat())
    };
    // A user's function need not be safe to call for several models at once.
    let fit_together = config.custom.is_none()
        && check_feasible(config, data, isa)?.1 * count as f64 <= MOST_BYTES_SIDE_BY_SIDE;
    let losses = context.stage(Stage::Starting, 0, count * length, || match packs {
        Some(packs) => packs.for_tries(count as usize, in_turn),
        None if fit_together => {
            let losses: Result<Vec<_>> = weights.par_chunks(1).with_max_len(1).map(pack).collect();
            Ok(losses?.concat())
        }
        None => in_turn(1),
    })?;
    let lowest = losses.iter().copied().fold(f64::INFINITY, f64::min);
    // If all diverge, so will the run, which then says where.
    let Some(index) = (losses.iter()).position(|&loss| loss == lowest && loss.is_finite()) else {
        return Ok(None);
    };
    context.monitor.detail(&format!(
        "of {count} starts of {length} steps, number {} reached the lowest loss",
        index + 1
    ));
    Ok(Some(weights.swap_remove(index)))
}

/// Each trainer's summed loss in the second half of so many steps; infinite if it diverges.
/// `advance` is told how many more steps they have taken.
fn late_losses(
    mut trainers: Vec<Trainer>,
    steps: u64,
    advance: impl Fn(u64) -> Result<()>,
) -> Result<Vec<f64>> {
    let (mut sums, mut going) = (vec![0.0; trainers.len()], Vec::from_iter(0..trainers.len()));
    while let Some(start) = trainers
        .first()
        .map(Trainer::step)
        .filter(|&step| step < steps)
    {
        for (&index, taken) in going.iter().zip(Trainer::advance_all(&mut trainers)?) {
            for (step, terms) in (start + 1..=steps).zip(taken) {
                sums[index] += match terms.iter().find(|(name, _)| *name == "loss") {
                    Some(&(_, loss)) if loss.is_finite() => {
                        if step > steps / 2 {
                            loss
                        } else {
                            0.0
                        }
                    }
                    _ => f64::INFINITY,
                };
            }
        }
        advance((trainers[0].step().min(steps) - start) * trainers.len() as u64)?;
        let sound = (going.into_iter().zip(trainers)).filter(|&(index, _)| sums[index].is_finite());
        (going, trainers) = sound.unzip();
    }
    Ok(sums)
}
