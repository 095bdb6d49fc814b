//! Applies two flows in turn or at once, and compares the result with the true image.

use ndarray::{Array1, array};
use unbraid_data::sequences::SequenceKind;

use super::program::Program;
use super::record::{Composition, FlowScores};
use super::set::{EvaluationSet, TestCase, distances};

const SEQUENCES: usize = 64;
/// Only the pairs among this many transformations are tried.
const TRANSFORMATIONS: usize = 8;

impl EvaluationSet<'_> {
    /// The pairs of transformations whose composed image is known.
    pub(super) fn pairs(&self) -> Vec<[&TestCase; 2]> {
        let cases = &self.cases[..self.cases.len().min(TRANSFORMATIONS)];
        let pairs = (0..cases.len()).flat_map(|a| (a + 1..cases.len()).map(move |b| [a, b]));
        let pairs = pairs.filter(|_| self.data.kind() != SequenceKind::Recorded);
        pairs.map(|pair| pair.map(|at| &cases[at])).collect()
    }

    /// The steps that each of two composed flows takes: half of a sequence.
    pub(super) fn half(&self) -> usize {
        (self.data.steps() / 2).max(1)
    }

    pub(super) fn compose(&self, scores: &mut FlowScores) {
        let all = Vec::from_iter(self.pairs().into_iter().map(|pair| self.composition(pair)));
        let ratio = |error: fn(&Composition) -> f64| {
            Array1::from_iter(all.iter().map(|each| error(each) / each.frozen)).mean()
        };
        scores.metrics.set(
            "switched_ratio",
            ratio(|each| (each.switched + each.reversed) / 2.0),
        );
        scores
            .metrics
            .set("superposed_ratio", ratio(|each| each.superposed));
        scores.composition = all;
    }

    fn composition(&self, pair: [&TestCase; 2]) -> Composition {
        let (steps, [a, b]) = (self.half(), pair.map(|case| case.flow));
        let programs = [
            vec![(vec![a], steps), (vec![b], steps)],
            vec![(vec![b], steps), (vec![a], steps)],
            vec![(vec![a, b], steps)],
            Vec::new(),
        ]
        .map(Program);
        let sequences = &pair[0].sequences[..pair[0].sequences.len().min(SEQUENCES)];
        let mut sums = Array1::<f64>::zeros(5);
        for batch in self.batches(sequences) {
            let after = |t| self.moved(batch, &pair.map(|case| (case.transformation, t)));
            let (z, truth) = (self.start(&after(0), batch).z, after(steps));
            let draw = |program: &Program| {
                self.run
                    .predict(program.end(self.flows(), z.clone()).view())
            };
            let images = programs.each_ref().map(draw);
            let [ab, ba, both, frozen] =
                (images.each_ref()).map(|images| distances(images.view(), truth.view()).sum());
            let orders = distances(images[0].view(), images[1].view()).sum();
            sums += &array![ab, ba, both, frozen, orders];
        }
        let means = sums / sequences.len() as f64;
        Composition {
            transformations: pair.map(|case| self.name(case).to_owned()),
            steps,
            switched: means[0],
            reversed: means[1],
            superposed: means[2],
            frozen: means[3],
            order_difference: means[4],
        }
    }
}
