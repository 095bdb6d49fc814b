//! Batches from sequences: whole ones for a method that learns flows, single frames for any other.

use std::hash::Hasher;

use rand::RngExt;
use unbraid_core::{Error, Result};
use unbraid_data::Dataset;
use unbraid_data::sequences::{Sequence, Sequences, Split};

use super::spec::SequenceSpec;
use crate::flows::FlowSpec;
use crate::random::{Purpose, below, stream};
use crate::samples::Samples;

/// A sequence, and its transformation if training may see that label.
type Example = (Sequence, Option<usize>);

pub(super) struct SequenceLoader<'a> {
    data: &'a Sequences,
    pub split: Split,
    /// The training pools, none of them empty.
    pools: Vec<Vec<Example>>,
    /// Whether the method takes whole sequences.
    is_whole: bool,
    /// Whether each batch shows one transformation only.
    is_one_transformation: bool,
}

impl<'a> SequenceLoader<'a> {
    /// `validation` is the share of the sequences to hold out.
    pub fn new(data: &'a Sequences, validation: f64, spec: Option<&SequenceSpec>) -> Result<Self> {
        let split = data.split(validation);
        let share = spec.map_or(0.0, |spec| spec.labelled_share);
        if share > 0.0 && share < 1.0 && !data.is_labelled() {
            return Err(Error::Setting(
                "no sequence has a label, so 'labelled' cannot choose some; \
                 leave it out, or give labels with --factors"
                    .into(),
            ));
        }
        // The pools are shuffled, so the first sequences of a transformation are a random choice.
        let examples = |pool: &Vec<Sequence>| {
            let quota = |k| {
                let known = pool.iter().filter(|each| each.transformation == Some(k));
                (share * known.count() as f64).ceil() as usize
            };
            let mut left = Vec::from_iter((0..data.names().len()).map(quota));
            let example = |&sequence: &Sequence| {
                let label = sequence.transformation.filter(|&k| left[k] > 0);
                (sequence, label.inspect(|&k| left[k] -= 1))
            };
            Vec::from_iter(pool.iter().map(example))
        };
        let mut pools = Vec::from_iter(split.training.iter().map(examples));
        if spec.is_some_and(|spec| spec.drops_unlabelled) {
            (pools.iter_mut()).for_each(|pool| pool.retain(|(_, label)| label.is_some()));
        }
        if pools.iter().any(Vec::is_empty) {
            return Err(Error::Setting(
                "no sequence is labelled, so unlabelled=drop leaves none to train on; \
                 raise 'labelled', or give labels with --factors"
                    .into(),
            ));
        }
        let all_labelled = pools.iter().flatten().all(|(_, label)| label.is_some());
        Ok(Self {
            is_one_transformation: all_labelled
                && spec.is_some_and(|spec| spec.is_one_transformation),
            data,
            split,
            pools,
            is_whole: spec.is_some(),
        })
    }

    /// The number of labelled training sequences, and the number of all training sequences.
    pub fn counts(&self) -> [usize; 2] {
        let all = self.pools.iter().flatten();
        let labelled = all.clone().filter(|(_, label)| label.is_some());
        [labelled.count(), all.count()]
    }

    /// A line on which labels training sees, for a method that takes whole sequences.
    pub fn supervision(&self) -> Option<String> {
        self.is_whole.then(|| match self.counts() {
            [0, _] => "training is told no sequence's transformation, and must find them".into(),
            [labelled, all] => {
                format!("training is told the transformation of {labelled} of its {all} sequences")
            }
        })
    }

    pub fn hash_labels(&self, hasher: &mut impl Hasher) {
        for (_, label) in self.pools.iter().flatten() {
            hasher.write_u8(label.map_or(u8::MAX, |k| k as u8));
        }
    }

    pub fn flow_spec(&self) -> Option<FlowSpec> {
        let (names, [labelled, all]) = (self.data.names(), self.counts());
        self.is_whole.then(|| FlowSpec {
            names: match labelled {
                0 => Sequences::numbered(names.len()),
                _ => names.to_vec(),
            },
            steps: self.data.steps(),
            is_inferred: labelled < all,
        })
    }

    /// The rows that training never sees in any form.
    pub fn unseen_rows(&self) -> Vec<usize> {
        (self.data).rows_of(self.split.held_out.iter().flatten().copied())
    }

    /// The samples of a step, and the label of each sequence if training may see it.
    pub fn batch(&self, seed: u64, step: u64, size: usize) -> (Samples, Vec<Option<usize>>) {
        for (sequence, _) in self.examples(seed, step + 1, size) {
            self.data.prefetch_sequence(sequence);
        }
        let (sequences, labels): (Vec<_>, _) = self.examples(seed, step, size).into_iter().unzip();
        if self.is_whole {
            return (Samples::sequences(self.data, &sequences), labels);
        }
        let rng = &mut stream(seed, Purpose::Variation, step);
        let times = Vec::from_iter((0..size).map(|_| below(self.data.steps() + 1, rng)));
        let frames = Samples::fill(size, self.data.form().values(), |at, frame| {
            self.data.write_frame(sequences[at], times[at], frame);
        });
        (frames, Vec::new())
    }

    /// The sequences of a step, sorted by label with the unlabelled ones first.
    fn examples(&self, seed: u64, step: u64, size: usize) -> Vec<Example> {
        let rng = &mut stream(seed, Purpose::Batch, step);
        let mut drawn = Vec::<Example>::with_capacity(size);
        while drawn.len() < size {
            let pool = &self.pools[below(self.pools.len(), rng)];
            let (mut sequence, label) = pool[below(pool.len(), rng)];
            sequence.draw = rng.random();
            if !self.is_one_transformation || drawn.first().is_none_or(|first| first.1 == label) {
                drawn.push((sequence, label));
            }
        }
        drawn.sort_by_key(|&(_, label)| label);
        drawn
    }
}
