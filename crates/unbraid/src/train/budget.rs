//! Turning a time into a number of steps, so that the run stays repeatable.

use std::time::{Duration, Instant};

use unbraid_data::Dataset;

use super::{Hardware, new_trainer};
use crate::config::Config;
use crate::{Context, Result, Stage};

/// How many steps fit in `budget`, judged from a few steps of a model that is thrown away.
pub(super) fn steps_within(
    budget: Duration,
    config: &Config,
    data: &dyn Dataset,
    hardware: Hardware,
    context: &Context,
) -> Result<u64> {
    let trial = (budget / 20).clamp(Duration::from_millis(200), Duration::from_secs(10));
    let began = Instant::now();
    let step = step_time(trial, config, data, hardware, context)?;
    let steps = round_down(
        budget
            .saturating_sub(began.elapsed())
            .div_duration_f64(step) as u64,
    );
    context.monitor.note(&format!(
        "a step takes {step:.1?}, so {} allows {steps} step(s), after this trial",
        humantime::format_duration(budget)
    ));
    Ok(steps)
}

/// The mean time of the steps that fit in `trial`, and of one at least.
pub(crate) fn step_time(
    trial: Duration,
    config: &Config,
    data: &dyn Dataset,
    hardware: Hardware,
    context: &Context,
) -> Result<Duration> {
    let mut trainer = new_trainer(
        config,
        config.custom.as_ref().map(|custom| custom.term().0),
        data,
        hardware.isa,
    )?;
    hardware.take(&mut trainer, config.steps())?;
    let began = Instant::now();
    let measure = || {
        // The first step also faults in the buffers, or compiles a GPU's shaders.
        trainer.advance();
        let (warm, mut count) = (Instant::now(), 0);
        while count == 0 || warm.elapsed() < trial {
            count += trainer.advance().len() as u32;
            context.advance(began.elapsed().as_millis() as u64)?;
        }
        Ok(warm.elapsed() / count)
    };
    let total = trial.as_millis() as u64;
    context.stage(Stage::Measuring, 0, total, || hardware.guard(measure))
}

/// To two digits, since the timing is no better than that, and one step at least.
fn round_down(steps: u64) -> u64 {
    let steps = steps.max(1);
    let unit = 10_u64.pow(steps.ilog10().saturating_sub(1));
    steps / unit * unit
}

#[cfg(test)]
mod tests {
    #[test]
    fn steps_keep_two_digits() {
        let rounded = [0, 7, 99, 101, 28_765].map(super::round_down);
        assert_eq!(rounded, [1, 7, 99, 100, 28_000]);
    }
}
