//! Finds how long the nonlinear part of a model gains from training.
//!
//! A trial run keeps some training rows back and stops when they gain no more. The run itself then
//! trains for as long on all rows, so it can be repeated and resumed like any other.

use ndarray::Array1;
use unbraid_core::{Context, Result, Stage};
use unbraid_data::Dataset;
use unbraid_learn::{Isa, Samples, Trainer};

use super::setup::trainer_on;
use crate::config::Config;
use crate::linear::{Folds, initial_weights};

/// The held-out rows are tested in so many batches, whose differences give a standard error.
const BATCHES: usize = 10;

/// A gain counts if it is so many standard errors above 0, and at least this much of a column's variance.
const ERRORS: f64 = 3.0;
const LEAST_GAIN: f64 = 2e-4;

/// The trial stops when it has taken twice the best length, and so many steps more.
const PATIENCE: u64 = 300;

/// The steps of the longest trial times the table's width are at most this, so that a very wide
/// table ends in minutes.
const WORK: u64 = 40_000_000;

/// The steps to train for, of `most` at most. They are 0 if held-out rows gain nothing.
pub(super) fn steps(
    most: u64,
    config: &Config,
    data: &dyn Dataset,
    isa: Isa,
    context: &Context,
) -> Result<u64> {
    let folds = Folds::new(data, &config.loader(data)?);
    let Some(held_out) = folds.0.first().filter(|rows| rows.len() >= 2 * BATCHES) else {
        (context.monitor)
            .note("the model stays linear, since the rows are too few to test a nonlinear part");
        return Ok(0);
    };
    let best = best_length(most, held_out, config, data, isa, context)?;
    // The run's learning rate decays at its end, and the trial's does not.
    let steps = (best as f64 / (1.0 - config.settings.number(Trainer::LR_DECAY) / 2.0)) as u64;
    let steps = steps.min(most);
    context.monitor.detail(&match steps {
        0 => {
            "the model stays linear, since held-out rows show no gain from a nonlinear part".into()
        }
        _ => format!("taking {steps} steps, by what held-out rows gain from the nonlinear part"),
    });
    Ok(steps)
}

/// The most steps that a trial on `data` takes if no time is given.
pub(super) fn most_steps(config: &Config, data: &dyn Dataset) -> u64 {
    config
        .steps()
        .min((WORK / data.form().values() as u64).max(1000))
}

fn best_length(
    most: u64,
    held_out: &[usize],
    config: &Config,
    data: &dyn Dataset,
    isa: Isa,
    context: &Context,
) -> Result<u64> {
    let mut config = config.clone();
    config.set_steps(most)?;
    config.set(Trainer::LR_DECAY, 0.0)?;
    let loader = config.loader_without(data, held_out)?;
    let weights = initial_weights(&config, data, &loader, isa, context)?;
    let mut trainer = trainer_on(&config, None, Some(weights), loader, isa);
    let size = (held_out.len() / BATCHES).min(((1 << 20) / data.form().values()).max(32));
    let losses = |trainer: &Trainer| {
        let loss = |rows| {
            let terms = trainer.loss_of(Samples::gather(data, rows));
            terms
                .iter()
                .find(|(name, _)| *name == "loss")
                .map_or(f64::NAN, |term| term.1)
        };
        Array1::from_iter(held_out.chunks_exact(size).take(BATCHES).map(loss))
    };
    let (linear, mut best, mut best_gain) = (losses(&trainer), 0, 0.0);
    context.stage(Stage::Validating, 0, most, || {
        while trainer.step() < most.min(2 * best + PATIENCE) {
            let next = most.min(trainer.step() + (trainer.step() / 8).max(20));
            while trainer.step() < next {
                trainer.advance()?;
                context.advance(trainer.step())?;
            }
            let gains = &linear - losses(&trainer);
            let (gain, error) = (
                gains.sum() / BATCHES as f64,
                gains.std(1.0) / (BATCHES as f64).sqrt(),
            );
            if gain > best_gain + LEAST_GAIN && gain > ERRORS * error {
                (best, best_gain) = (trainer.step(), gain);
            }
        }
        Ok(best)
    })
}
