//! Batches from sequences: whole ones for a method that learns flows, single frames for any other.

use std::hash::Hasher;

use rand::{Rng, RngExt};
use unbraid_core::settings::{Key, Settings};
use unbraid_data::Dataset;
use unbraid_data::sampler::Unsampleable;
use unbraid_data::sequences::{Sequence, Sequences, Split};

use super::Loader;
use crate::flows::FlowSpec;
use crate::methods::flow::keys::OBJECTIVE;
use crate::random::{Purpose, stream};
use crate::samples::Samples;

pub(crate) const LABELLED: Key = Key::number(
    "labelled",
    1.0,
    [0.0, 1.0],
    "share of the sequences whose transformation training is told",
);
pub(crate) const UNLABELLED: Key = Key::choice(
    "unlabelled",
    &["use", "drop"],
    "whether to train on the other sequences too",
);

/// A sequence, and the transformation that training is told of.
type Example = (Sequence, Option<usize>);

pub(super) struct SequenceFeed<'a> {
    data: &'a Sequences,
    pub split: Split,
    /// The training pools, none of them empty.
    pools: Vec<Vec<Example>>,
    /// Whether the method takes whole sequences.
    is_whole: bool,
    /// Whether a batch shows one transformation, as in the authors' code.
    is_alike: bool,
}

impl<'a> SequenceFeed<'a> {
    pub fn new(data: &'a Sequences, settings: &Settings) -> Result<Self, Unsampleable> {
        let split = data.split(settings.number(Loader::VALIDATION));
        let is_whole = settings.table().contains_key(LABELLED.name);
        let share = if is_whole {
            settings.number(LABELLED)
        } else {
            0.0
        };
        if share > 0.0 && share < 1.0 && !data.is_labelled() {
            return Err(Unsampleable(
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
                let told = sequence.transformation.filter(|&k| left[k] > 0);
                (sequence, told.inspect(|&k| left[k] -= 1))
            };
            Vec::from_iter(pool.iter().map(example))
        };
        let mut pools = Vec::from_iter(split.training.iter().map(examples));
        if settings.text(UNLABELLED) == Some("drop") {
            (pools.iter_mut()).for_each(|pool| pool.retain(|(_, told)| told.is_some()));
        }
        if pools.iter().any(Vec::is_empty) {
            return Err(Unsampleable(
                "no sequence is labelled, so unlabelled=drop leaves none to train on; \
                 raise 'labelled', or give labels with --factors"
                    .into(),
            ));
        }
        let all_told = pools.iter().flatten().all(|(_, told)| told.is_some());
        Ok(Self {
            is_alike: all_told && settings.text(OBJECTIVE) == Some("reference"),
            data,
            split,
            pools,
            is_whole,
        })
    }

    /// The training sequences that are labelled, and all of them.
    pub fn counts(&self) -> [usize; 2] {
        let all = self.pools.iter().flatten();
        let told = all.clone().filter(|(_, told)| told.is_some());
        [told.count(), all.count()]
    }

    /// What a method that takes whole sequences is told of them.
    pub fn supervision(&self) -> Option<String> {
        self.is_whole.then(|| match self.counts() {
            [0, _] => "training is told no sequence's transformation, and must find them".into(),
            [told, all] => {
                format!("training is told the transformation of {told} of its {all} sequences")
            }
        })
    }

    pub fn hash_labels(&self, hasher: &mut impl Hasher) {
        for (_, told) in self.pools.iter().flatten() {
            hasher.write_u8(told.map_or(u8::MAX, |k| k as u8));
        }
    }

    pub fn flow_spec(&self) -> Option<FlowSpec> {
        let (names, [told, all]) = (self.data.names(), self.counts());
        self.is_whole.then(|| FlowSpec {
            names: match told {
                0 => Sequences::numbered(names.len()),
                _ => names.to_vec(),
            },
            steps: self.data.steps(),
            is_inferred: told < all,
        })
    }

    /// The rows that training never sees in any form.
    pub fn unseen_rows(&self) -> Vec<usize> {
        (self.data).rows_of(self.split.held_out.iter().flatten().copied())
    }

    /// The samples of a step, and what training is told of each sequence.
    pub fn batch(&self, seed: u64, step: u64, size: usize) -> (Samples, Vec<Option<usize>>) {
        for (sequence, _) in self.examples(seed, step + 1, size) {
            self.data.prefetch_sequence(sequence);
        }
        let (sequences, told): (Vec<_>, _) = self.examples(seed, step, size).into_iter().unzip();
        if self.is_whole {
            return (Samples::sequences(self.data, &sequences), told);
        }
        let rng = &mut stream(seed, Purpose::Variation, step);
        let times = Vec::from_iter((0..size).map(|_| below(self.data.steps() + 1, rng)));
        let frames = Samples::fill(size, self.data.form().values(), |at, frame| {
            self.data.write_frame(sequences[at], times[at], frame);
        });
        (frames, Vec::new())
    }

    /// The unlabelled come first, and then each label's together.
    fn examples(&self, seed: u64, step: u64, size: usize) -> Vec<Example> {
        let rng = &mut stream(seed, Purpose::Batch, step);
        let mut drawn = Vec::<Example>::with_capacity(size);
        while drawn.len() < size {
            let pool = &self.pools[below(self.pools.len(), rng)];
            let (mut sequence, told) = pool[below(pool.len(), rng)];
            sequence.draw = rng.random();
            if !self.is_alike || drawn.first().is_none_or(|first| first.1 == told) {
                drawn.push((sequence, told));
            }
        }
        drawn.sort_by_key(|&(_, told)| told);
        drawn
    }
}

fn below(count: usize, rng: &mut impl Rng) -> usize {
    rng.random_range(0..count as u64) as usize
}
