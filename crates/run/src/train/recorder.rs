//! Writing a trainer's progress into its run folder.

use std::time::Instant;

use unbraid_core::run_files::{CHECKPOINT, MODEL};
use unbraid_core::settings::Settings;
use unbraid_core::{Context, Error, Result, Stage};
use unbraid_learn::{CUSTOM, Checkpoint, Divergence, Ending, Learner, Recorder, Terms, Trainer};

use crate::Losses;
use crate::config::Config;
use crate::folder::log::Log;
use crate::folder::model::{self, Input};
use crate::folder::status::{State, Status};
use crate::folder::{Folder, checkpoint};
use crate::hardware::Hardware;

/// Runs a method's `trainer` to its end. Returns its steps per second, if it took any.
pub(super) fn record(
    trainer: &mut Trainer,
    folder: &Folder,
    config: &Config,
    input: &Input,
    hardware: Hardware,
    failure: &dyn Fn() -> Option<Error>,
    context: &Context,
) -> Result<Option<f64>> {
    let start = trainer.step();
    let recording = Recording {
        folder,
        settings: &config.settings,
        metadata: checkpoint::CheckpointMetadata::new(config, trainer, hardware),
        on_step: &|step, terms| {
            context.monitor.advance(step, terms);
            !context.monitor.interrupted()
        },
        failure,
        context,
        on_checkpoint: &|Checkpoint { step, weights, .. }| {
            if *step > start {
                folder.remove_results()?;
            }
            model::write(&folder.file(MODEL), config, input, *step, weights)
        },
    };
    context.stage(Stage::Training, start, config.steps(), || {
        recording.run(trainer)
    })
}

/// Trains any learner, and writes its log, checkpoint and status.
pub struct Recording<'a> {
    /// Where the files go.
    pub folder: &'a Folder,
    /// The settings that give the steps and the learning rate.
    pub settings: &'a Settings,
    /// The metadata to store in each checkpoint.
    pub metadata: checkpoint::CheckpointMetadata,
    /// Called after each step. It returns `false` to interrupt training.
    pub on_step: &'a dyn Fn(u64, &Terms) -> bool,
    /// Returns the custom regulariser's error, if that is what made the loss NaN.
    pub failure: &'a dyn Fn() -> Option<Error>,
    /// Receives the warnings about loss terms that exceed their bounds.
    pub context: &'a Context,
    /// Called with each checkpoint, to write further files such as the model.
    pub on_checkpoint: &'a dyn Fn(&Checkpoint) -> Result<()>,
}

impl Recording<'_> {
    /// Runs `trainer` to its end. Returns its steps per second, if it took any.
    pub fn run(self, trainer: &mut Trainer<impl Learner>) -> Result<Option<f64>> {
        let (folder, settings) = (self.folder, self.settings);
        let (start, steps) = (trainer.step(), settings.integer(Trainer::STEPS));
        let mut recorder = FolderRecorder {
            recording: self,
            log: Log::open(folder, start)?,
            steps,
            saved: folder.file(CHECKPOINT).exists().then_some(start),
        };
        let began = Instant::now();
        let ending = trainer.run(&mut recorder).and_then(|ending| match ending {
            Ending::Diverged(divergence) if let Some(error) = (recorder.recording.failure)() => {
                let checkpoint = trainer.checkpoint_before(&divergence);
                if let Some(checkpoint) = checkpoint.filter(|checkpoint| checkpoint.step > start) {
                    recorder.save(checkpoint)?;
                }
                Err(error)
            }
            ending => Ok(ending),
        });
        let speed = steps.saturating_sub(start) as f64 / began.elapsed().as_secs_f64();

        let (run, saved) = (folder.path().to_owned(), recorder.saved);
        let (state, error) = match ending {
            Ok(Ending::Done) => {
                Status::new(State::Done, steps, steps).write(folder)?;
                return Ok((steps > start).then_some(speed));
            }
            Ok(Ending::Interrupted) => {
                let saved = Some((run, trainer.step()));
                (State::Interrupted, Error::Interrupted { saved })
            }
            Ok(Ending::Diverged(Divergence {
                step,
                term,
                value,
                advice,
            })) => {
                let lr = (settings.schedule(Trainer::LR).peak() / 10.0).min(1e-3);
                let own = "Check that your function gives a finite value for any batch";
                let advice = advice.or_else(|| (term == CUSTOM.name).then(|| own.into()));
                let advice = advice.unwrap_or_else(|| {
                    format!(
                        "Try a lower rate, such as {lr:.0e}: with --set lr in a new run, \
                         or by editing this run's config.toml and resuming"
                    )
                });
                (
                    State::Diverged,
                    Error::Diverged {
                        run,
                        step,
                        term,
                        value,
                        saved,
                        advice,
                    },
                )
            }
            Err(error) => (State::Interrupted, error),
        };
        // On a full disk this fails too, and the first error is the one to report.
        let _ = Status::new(state, saved.unwrap_or(0), steps)
            .because(&error)
            .write(folder);
        Err(error)
    }
}

struct FolderRecorder<'a> {
    recording: Recording<'a>,
    log: Log,
    steps: u64,
    /// The step of the checkpoint in the folder.
    saved: Option<u64>,
}

impl Recorder for FolderRecorder<'_> {
    fn proceed(&mut self, step: u64, terms: &Terms) -> bool {
        (self.recording.on_step)(step, terms)
    }

    fn flag(&mut self, warning: &str) {
        self.recording.context.monitor.warning(warning);
    }

    fn log(&mut self, step: u64, terms: &Terms) -> Result<()> {
        self.log.append(step, Losses::new(terms))
    }

    /// The checkpoint is written first, so that after a crash the model and the status are never
    /// newer than it.
    fn save(&mut self, checkpoint: Checkpoint) -> Result<()> {
        let Recording {
            folder,
            metadata,
            on_checkpoint,
            ..
        } = &self.recording;
        let step = checkpoint.step;
        if self.saved != Some(step) {
            self.log.sync()?;
            checkpoint::write(&folder.file(CHECKPOINT), metadata, &checkpoint)?;
            self.saved = Some(step);
        }
        on_checkpoint(&checkpoint)?;
        Status::new(State::Running, step, self.steps).write(folder)
    }
}
