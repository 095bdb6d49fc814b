//! Takes the steps of a pack on its card. A step is run twice, then recorded, and from then on replayed.

use std::sync::Arc;

use unbraid_gpu::{Buffer, Counts, Failure, Graph};

use super::card::Gpu;
use super::resident::Resident;
use super::state::State;
use crate::engine::gpu::{Constants, buffer, tensor};
use crate::engine::{Formulas, Inputs, Matrix, Runs, Step, Terms, Weight};
use crate::learner::Learner;

/// The values of inputs that are sent at once, rounded up to whole steps. With streamed images that is
/// about one step, so that the card works on each while the host sends the next.
const UPLOAD: usize = 1 << 19;

/// The most values that a step's loss terms are computed from.
const LOGGED: usize = 256;

/// The most structures of a step that are recorded, since each holds memory of its own.
const MOST_PROGRAMS: usize = 16;

/// For one step, the inputs of each run. A run that sits the step out has none, and is left as it is.
pub(super) type PackInputs<'a> = Vec<Option<&'a Inputs>>;

pub(super) struct Stepper {
    gpu: &'static Gpu,
    runs: Runs,
    pub state: State,
    data: Option<Arc<Resident>>,
    programs: Vec<Program>,
    /// The values that the loss terms of the latest round need.
    log: Buffer,
    /// For each step of that round, its formulas and where its values start in the log.
    pending: Vec<(Formulas, usize)>,
    logged: usize,
}

/// The operations of all steps that have the same [`Inputs::structure`].
struct Program {
    structure: Vec<usize>,
    /// The inputs of all runs, which are overwritten before each step.
    inputs: Buffer,
    constants: Constants,
    stage: Stage,
}

enum Stage {
    New,
    /// The step has run once, and its constants are on the card.
    Tried,
    /// The step reads values back from the card, so it cannot be recorded.
    Waiting,
    Recorded(Graph, Outputs),
}

/// A step's loss terms, and the buffers that they need.
type Outputs = (Formulas, Vec<Buffer>);

impl Stepper {
    pub fn new(
        gpu: &'static Gpu,
        learner: &impl Learner,
        runs: Runs,
        data: Option<Arc<Resident>>,
    ) -> Self {
        Self {
            gpu,
            runs,
            state: State::new(gpu, learner, runs),
            data,
            programs: Vec::new(),
            log: gpu.card.empty(1),
            pending: Vec::new(),
            logged: 0,
        }
    }

    /// Queues the `steps`. Any run's `learner` will do, since the runs differ only in their
    /// parameters and their inputs.
    pub fn launch(
        &mut self,
        learner: &mut impl Learner,
        steps: &[PackInputs],
    ) -> Result<(), Failure> {
        self.state.prepare_step();
        let room = steps.len() * LOGGED * self.runs.0;
        if self.log.len() < room {
            self.log = self.gpu.card.empty(room);
        }
        (self.pending, self.logged) = (Vec::new(), 0);
        let (_, size) = self.layout(example(&steps[0]));
        for steps in steps.chunks(UPLOAD.div_ceil(size)) {
            let mut values = Vec::with_capacity(steps.len() * size);
            let starts = Vec::from_iter(steps.iter().map(|step| self.append(step, &mut values)));
            let sent = self.gpu.card.upload(values);
            for (step, start) in steps.iter().zip(starts) {
                let (formulas, outputs) = self.step(learner, example(step), &sent, start)?;
                unbraid_gpu::collect(&outputs, &self.log, self.logged);
                self.pending.push((formulas, self.logged));
                self.logged += outputs.len() * self.runs.0;
            }
            self.gpu.card.flush()?;
        }
        Ok(())
    }

    /// Waits for the steps that were launched. Returns a function from a run, the index of a step and
    /// that run's inputs to its loss terms.
    pub fn read(&self) -> Result<impl Fn(usize, usize, &Inputs) -> Terms + use<'_>, Failure> {
        let values = self.log.view(0, self.logged).read()?;
        Ok(move |run: usize, step: usize, inputs: &Inputs| {
            let (formulas, start) = &self.pending[step];
            formulas.evaluate(
                |at| inputs.numbers[at].1,
                |at| values[start + at * self.runs.0 + run].into(),
            )
        })
    }

    /// Where each number and then each matrix starts among the inputs of all runs, and their length.
    fn layout(&self, inputs: &Inputs) -> (Vec<usize>, usize) {
        let matrices = inputs
            .matrices
            .iter()
            .map(|(_, matrix)| matrix.values.len() / 4);
        let lengths = inputs.numbers.iter().map(|_| 1).chain(matrices);
        Buffer::layout(lengths.map(|len| self.runs.0 * len))
    }

    /// Appends the inputs of one step to `values`, and returns where they start.
    fn append(&self, step: &PackInputs, values: &mut Vec<f32>) -> usize {
        let (first, (starts, len)) = (values.len(), self.layout(example(step)));
        values.resize(first + len, 0.0);
        for (run, inputs) in step.iter().enumerate() {
            let Some(inputs) = inputs else { continue };
            let numbers = Vec::from_iter(inputs.numbers.iter().map(|&(_, number)| number as f32));
            let matrices = inputs
                .matrices
                .iter()
                .map(|(_, matrix)| bytemuck::cast_slice(&matrix.values));
            for (own, start) in numbers.chunks(1).chain(matrices).zip(&starts) {
                values[first + start + run * own.len()..][..own.len()].copy_from_slice(own);
            }
        }
        first
    }

    /// Queues one step like `example`, whose inputs lie in `sent` from `start` on.
    fn step(
        &mut self,
        learner: &mut impl Learner,
        example: &Inputs,
        sent: &Buffer,
        start: usize,
    ) -> Result<Outputs, Failure> {
        let known = self
            .programs
            .iter()
            .position(|program| program.structure == example.structure);
        let mut program = match known {
            Some(at) => self.programs.swap_remove(at),
            None => Program {
                structure: example.structure.clone(),
                inputs: self.gpu.card.empty(self.layout(example).1),
                constants: Constants::default(),
                stage: Stage::New,
            },
        };
        unbraid_gpu::copy(sent, start, &program.inputs);
        let Program {
            inputs,
            constants,
            stage,
            ..
        } = &mut program;
        let (card, this) = (&self.gpu.card, &mut *self);
        let mut run = move || this.run(learner, example, inputs);
        let outputs = match stage {
            Stage::Recorded(graph, outputs) => graph.replay().map(|()| outputs.clone())?,
            Stage::Waiting => run(),
            Stage::New => {
                let before = Counts::so_far().waits;
                let outputs = constants.serve(run);
                *stage = if Counts::so_far().waits > before {
                    Stage::Waiting
                } else {
                    Stage::Tried
                };
                outputs
            }
            Stage::Tried => {
                card.release_idle();
                let (formulas, outputs) = card.rehearse(|| constants.serve(&mut run))?;
                // The recording needs the memory that these outputs are in.
                let outputs = set_aside(outputs);
                let (graph, recorded) = card.record(|| constants.serve(run))?;
                *stage = Stage::Recorded(graph, recorded);
                (formulas, outputs)
            }
        };
        assert!(outputs.1.len() <= LOGGED);
        if self.programs.len() < MOST_PROGRAMS {
            self.programs.push(program);
        }
        Ok(outputs)
    }

    /// Launches each operation of a step like `example`, on the `inputs` of all runs.
    fn run(&mut self, learner: &mut impl Learner, example: &Inputs, inputs: &Buffer) -> Outputs {
        let (runs, device, (starts, _)) = (self.runs.0, &self.gpu.device, self.layout(example));
        let (of_numbers, of_matrices) = starts.split_at(example.numbers.len());
        let weight = |(at, &start): (usize, &usize)| {
            Weight::per_run(
                example.numbers[at].1,
                at,
                tensor(inputs.view(start, runs), [runs], device),
            )
        };
        let matrix = |((_, matrix), &start): (&(_, Matrix), &usize)| {
            let [rows, columns] = matrix.shape;
            let values = inputs.view(start, runs * rows * columns);
            match self.data.as_ref().filter(|_| matrix.is_rows) {
                Some(data) => tensor(
                    data.samples.gather(&values),
                    [runs * rows, data.size],
                    device,
                ),
                None => tensor(values, [runs * rows, columns], device),
            }
        };
        let (weights, matrices) = (
            of_numbers.iter().enumerate().map(weight),
            example.matrices.iter().zip(of_matrices).map(matrix),
        );
        let step = Step::new(example, weights, matrices, self.runs, device.clone());
        let (formulas, tensors) = Formulas::new(
            self.state
                .lend(self.gpu, learner, |learner| learner.step(&step)),
        );
        (formulas, tensors.iter().map(buffer).collect())
    }
}

/// Copies of the `outputs` in one new buffer.
fn set_aside(outputs: Vec<Buffer>) -> Vec<Buffer> {
    let (all, starts) = outputs[0].sibling_in_parts(outputs.iter().map(Buffer::len));
    let copy = |(output, start): (Buffer, usize)| {
        let target = all.view(start, output.len());
        unbraid_gpu::copy(&output, 0, &target);
        target
    };
    outputs.into_iter().zip(starts).map(copy).collect()
}

/// The inputs of any run that takes the step. All have the same shapes.
fn example<'a>(step: &PackInputs<'a>) -> &'a Inputs {
    step.iter()
        .flatten()
        .next()
        .expect("a run that takes the step")
}
