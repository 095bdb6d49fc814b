//! Nesterov's momentum for the steps of Gromov-Wasserstein.
//!
//! Near an ε at which the plan changes its character, each step moves it nearly as the last did, for
//! hundreds of steps. Starting each step from further along that path needs far fewer. The momentum
//! is dropped whenever a step turns against it (O'Donoghue and Candès, 2015).

use ndarray::Zip;

use crate::linalg::{rows, sum};
use crate::{Real, TransportPlan};

pub(crate) struct Momentum<T> {
    /// The result of the step before.
    previous: TransportPlan<T>,
    /// The steps since the momentum was last dropped.
    steps: usize,
}

impl<T: Real> Momentum<T> {
    /// Begins at rest, at the plan `start`.
    pub fn new(start: &TransportPlan<T>) -> Self {
        Self {
            previous: start.clone(),
            steps: 0,
        }
    }

    /// After a step from `start` to `result`, moves `result` on to where the next step should start.
    /// It keeps its marginals, but some of its masses may become negative.
    pub fn push(&mut self, start: &TransportPlan<T>, result: &mut TransportPlan<T>) {
        let (mut agreement, mut step) = (0.0, Vec::new());
        for ((result, start), previous) in rows(&result.0)
            .zip(rows(&start.0))
            .zip(rows(&self.previous.0))
        {
            step.clear();
            step.extend(result.iter().zip(start).map(|(&to, &from)| to - from));
            let along = |plan| sum([&step, plan], |step, mass| step * mass);
            agreement += along(result) - along(previous);
        }
        self.steps = if agreement > 0.0 { self.steps + 1 } else { 0 };
        let share = T::of(self.steps as f64 / (self.steps as f64 + 3.0));
        Zip::from(&mut result.0)
            .and(&mut self.previous.0)
            .for_each(|mass, previous| {
                (*mass, *previous) = (*mass + share * (*mass - *previous), *mass);
            });
    }
}
