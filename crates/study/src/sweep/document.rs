//! A sweep as a document.

use unbraid_report::{Block, Document};

use super::{RunState, Sweep};

const STATES: [(RunState, &str); 5] = [
    (RunState::Done, "done"),
    (RunState::Diverged, "diverged"),
    (RunState::Failed, "failed"),
    (RunState::Queued, "queued"),
    (RunState::Pending, "pending"),
];

impl Sweep {
    /// How many runs are in each state, why any failed, and what to do next.
    pub fn document(&self) -> Document {
        let (out, all) = (self.out.display(), self.runs.len());
        let count = |state| self.runs.iter().filter(|run| run.state == state).count();
        let mut blocks = vec![Block::fact("sweep", &out)];
        for (state, name) in STATES.into_iter().filter(|&(state, _)| count(state) > 0) {
            blocks.push(Block::fact(name, format!("{} of {all} runs", count(state))));
        }
        if !self.jobs.is_empty() {
            blocks.push(Block::fact("job array", self.jobs.join(", ")));
        }
        let failures = self
            .runs
            .iter()
            .filter_map(|run| match (run.state, &run.error) {
                (RunState::Failed, Some(error)) => Some(format!("{}: {error}", run.run.display())),
                (RunState::Diverged, _) => Some(format!("{}: diverged", run.run.display())),
                _ => None,
            });
        blocks.extend(failures.map(Block::Note));
        if count(RunState::Done) > 0 {
            blocks.push(Block::fact("next", format!("unbraid compare {out}")));
        }
        Document::brief("sweep", out, blocks)
    }
}
