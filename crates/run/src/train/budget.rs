//! Turning a budget into a number of steps, so that the run stays repeatable.

use std::time::{Duration, Instant};

use unbraid_core::{Context, Result, Stage};
use unbraid_data::Dataset;
use unbraid_learn::{Family, Isa, Seat, Trainer};

use super::setup::new_trainer;
use super::{early_stopping, starts};
use crate::config::{Budget, Config};

/// The steps of a run that nothing shortens, on a table and on images.
const TABLE_STEPS: usize = 60_000;
const IMAGE_STEPS: usize = 20_000;

/// The fewest steps that get past the mean image.
const FEWEST_STEPS: usize = 4_000;

/// Images with more pixels get fewer steps, so that a run takes about as long.
const PIXELS: usize = 64 * 64;

/// Beyond so many passes over them, a network mostly learns its samples by heart.
const PASSES: usize = 200;

pub(super) fn steps_for(
    budget: Budget,
    config: &Config,
    data: &dyn Dataset,
    isa: Isa,
    seat: Option<Seat>,
    context: &Context,
) -> Result<u64> {
    if config.method.family == Family::NonlinearIca {
        let most = match budget {
            // The trial and the run each get half the time.
            Budget::Time(time) => steps_within(time / 2, config, data, isa, None, context)?,
            Budget::Auto => early_stopping::most_steps(config, data),
        };
        return early_stopping::steps(most, config, data, isa, context);
    }
    if let Budget::Time(time) = budget {
        return steps_within(time, config, data, isa, seat, context);
    }
    let pixels = data
        .form()
        .image()
        .map_or(0, |image| image.height * image.width);
    let steps = by_size(
        data.len(),
        config.settings.count(Trainer::BATCH_SIZE),
        pixels,
    );
    let advice = match pixels > 2 * PIXELS {
        true => ". Images this large get few; --image-size 64 learns more in the same time",
        false => "",
    };
    context.monitor.note(&format!(
        "taking {steps} steps, by the data's size; --steps or --budget sets another length{advice}"
    ));
    Ok(steps)
}

/// A table has no `pixels`.
fn by_size(samples: usize, batch: usize, pixels: usize) -> u64 {
    let affordable = match pixels {
        0 => TABLE_STEPS,
        _ => IMAGE_STEPS * PIXELS / pixels.max(PIXELS),
    };
    let useful = samples.saturating_mul(PASSES) / batch;
    round_down(affordable.min(useful).max(FEWEST_STEPS) as u64, 2)
}

/// How many steps fit in `budget`, judged from a few steps of a model that is thrown away.
fn steps_within(
    budget: Duration,
    config: &Config,
    data: &dyn Dataset,
    isa: Isa,
    seat: Option<Seat>,
    context: &Context,
) -> Result<u64> {
    let trial = (budget / 20).clamp(Duration::from_millis(200), Duration::from_secs(10));
    let began = Instant::now();
    let step = step_time(trial, config, data, isa, seat, context)?;
    let total = budget
        .saturating_sub(began.elapsed())
        .div_duration_f64(step);
    let steps = round_down(starts::left_of(total as u64, config), 3);
    context.monitor.note(&format!(
        "a step takes {step:.1?}, so {} allows {steps} step(s), after this trial",
        humantime::format_duration(budget)
    ));
    Ok(steps)
}

/// The mean time of the steps that fit in `trial`, and of one at least.
pub fn step_time(
    trial: Duration,
    config: &Config,
    data: &dyn Dataset,
    isa: Isa,
    seat: Option<Seat>,
    context: &Context,
) -> Result<Duration> {
    let mut trainer = new_trainer(
        config,
        config.custom.as_ref().map(|custom| custom.term().0),
        None,
        data,
        isa,
    )?;
    seat.map_or(Ok(()), |seat| trainer.place(seat))?;
    let began = Instant::now();
    let measure = || {
        // The first step also faults in the buffers, or compiles a GPU's shaders.
        trainer.advance()?;
        let (warm, mut count) = (Instant::now(), 0);
        while count == 0 || warm.elapsed() < trial {
            count += trainer.advance()?.len() as u32;
            context.advance(began.elapsed().as_millis() as u64)?;
        }
        Ok(warm.elapsed() / count)
    };
    let total = trial.as_millis() as u64;
    context.stage(Stage::Measuring, 0, total, measure)
}

/// To so many significant `digits`, and one step at least.
fn round_down(steps: u64, digits: u32) -> u64 {
    let steps = steps.max(1);
    let unit = 10_u64.pow(steps.ilog10().saturating_sub(digits - 1));
    steps / unit * unit
}

#[cfg(test)]
mod tests {
    #[test]
    fn few_samples_and_large_images_shorten_a_run() {
        let steps = |samples, side: usize| super::by_size(samples, 32, side * side);
        assert_eq!([steps(1 << 20, 0), steps(1 << 20, 64)], [60_000, 20_000]);
        assert_eq!([steps(1 << 20, 128), steps(1600, 64)], [5000, 10_000]);
        assert_eq!([steps(1 << 20, 1024), steps(10, 16)], [4000; 2]);
    }

    #[test]
    fn steps_keep_two_digits() {
        let rounded = [0, 7, 99, 101, 28_765].map(|steps| super::round_down(steps, 2));
        assert_eq!(rounded, [1, 7, 99, 100, 28_000]);
    }
}
