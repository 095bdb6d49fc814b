//! Writing a trainer's progress into its run folder.

use std::time::Instant;

use unbraid_learn::{Checkpoint, Divergence, Ending, Isa, Recorder, Terms, Trainer};

use crate::config::Config;
use crate::folder::log::Log;
use crate::folder::model::Input;
use crate::folder::status::{State, Status};
use crate::folder::{CHECKPOINT, Folder, MODEL, checkpoint, model};
use crate::{Context, Error, Losses, Result, Stage};

/// Runs `trainer` to its end. Returns its steps per second, if it took any.
pub(super) fn record(
    trainer: &mut Trainer,
    folder: &Folder,
    config: &Config,
    input: &Input,
    isa: Isa,
    context: &Context,
) -> Result<Option<f64>> {
    let (start, steps) = (trainer.step(), config.steps());
    let mut recorder = FolderRecorder {
        folder,
        config,
        input,
        origin: checkpoint::Origin::new(config, trainer, isa),
        context,
        log: Log::open(folder, start)?,
        start,
        saved: folder.file(CHECKPOINT).exists().then_some(start),
    };
    let began = Instant::now();
    let ending = context.stage(Stage::Training, start, steps, || trainer.run(&mut recorder));
    let speed = (steps - start) as f64 / began.elapsed().as_secs_f64();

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
        Ok(Ending::Diverged(Divergence { step, term, value })) => {
            let lr = config.settings.schedule(Trainer::LR).peak();
            (
                State::Diverged,
                Error::Diverged {
                    run,
                    step,
                    term,
                    value,
                    saved,
                    lr,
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

struct FolderRecorder<'a> {
    folder: &'a Folder,
    config: &'a Config,
    input: &'a Input,
    origin: checkpoint::Origin,
    context: &'a Context,
    log: Log,
    start: u64,
    /// The step of the checkpoint in the folder.
    saved: Option<u64>,
}

impl Recorder for FolderRecorder<'_> {
    type Error = Error;

    fn proceed(&mut self, step: u64, terms: &Terms) -> bool {
        self.context.monitor.advance(step, terms);
        !self.context.monitor.interrupted()
    }

    fn log(&mut self, step: u64, terms: &Terms) -> Result<()> {
        self.log.append(step, Losses::new(terms))
    }

    /// The checkpoint goes first: a crash may leave the other files behind it, but never ahead.
    fn save(&mut self, checkpoint: Checkpoint) -> Result<()> {
        let Self { folder, config, .. } = *self;
        let step = checkpoint.step;
        if self.saved != Some(step) {
            self.log.sync()?;
            checkpoint::write(&folder.file(CHECKPOINT), &self.origin, &checkpoint)?;
            self.saved = Some(step);
        }
        if step > self.start {
            folder.remove_results()?;
        }
        model::write(
            &folder.file(MODEL),
            config,
            self.input,
            step,
            &checkpoint.weights,
        )?;
        Status::new(State::Running, step, config.steps()).write(folder)
    }
}
