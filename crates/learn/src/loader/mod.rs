//! The batches of each step: single samples, pairs or sequences, and a few labelled samples.

mod held_out;
mod labels;
mod sequences;
mod spec;

use std::hash::Hasher;

use ndarray::Array2;
use rand::RngExt;
use unbraid_core::settings::{Key, Settings};
use unbraid_core::{Error, Result};
use unbraid_data::Dataset;
use unbraid_data::sampler::{Pairs, Sampler, Shift};
use unbraid_data::sequences::Split;

use crate::engine::{Destination, Inputs, SAMPLES};
use crate::flows::FlowSpec;
use crate::random::{Purpose, below, stream};
use crate::samples::Samples;
use crate::statistics::TrainingSamples;
use held_out::{MOST_FOR_SCORES, MOST_HELD_OUT, validation_rows};
use labels::choose_labels;
use sequences::SequenceLoader;

pub(crate) use labels::{LABELLED_SAMPLES, TARGETS};
pub use spec::BatchSpec;
pub(crate) use spec::{LabelSpec, PairSpec, SequenceSpec};

/// The settings with which rows are held out as a run of format 1 held them out.
pub const LOADER_IN_FORMAT_1: &[(&str, &str)] = &[(Loader::SEPARATION.name, "loose")];

/// A run's source of batches.
pub struct Loader<'a> {
    data: &'a dyn Dataset,
    seed: u64,
    batch: usize,
    sampler: Sampler,
    pairs: Option<Pairs<'a>>,
    /// Whether the labels of every training row count as seen, since the pairs are chosen by them.
    pairs_show_labels: bool,
    sequences: Option<SequenceLoader<'a>>,
    /// The labelled rows, and their targets.
    labels: Option<(Vec<usize>, Array2<f64>)>,
    /// For each row, the first that it is a copy of.
    copies: Option<&'a [usize]>,
    /// The rows whose statistics a model may use.
    training_rows: Vec<usize>,
}

impl<'a> Loader<'a> {
    /// The share of the rows that training never sees.
    pub const VALIDATION: Key = Key::number(
        "validation",
        0.05,
        [0.0, 0.5],
        "share of the samples (1,000 at most) that is kept back for tests; of sequences, 0.2 by default",
    );
    /// How strictly the held-out rows are kept from influencing training.
    pub const SEPARATION: Key = Key::choice(
        "separation",
        &["strict", "loose"],
        "strict also keeps training from seeing duplicates of held-out samples, their statistics, and a third of the labels",
    );
    /// Factors that training sees correlated.
    pub const CORRELATE: Key = Key::text(
        "correlate",
        "factors to correlate in training: a~b, a~-b or a~*",
    );
    /// The width of that correlation.
    pub const SIGMA: Key = Key::number(
        "correlation_sigma",
        0.1,
        [1e-3, 1e6],
        "width of that correlation; smaller is stronger",
    )
    .needing("correlate", None);
    /// Combinations that training never sees.
    pub const HOLD_OUT: Key = Key::text(
        "hold_out",
        "combinations to leave out of training: 'a=0 & b>=5, c<2'",
    );

    /// Whether the settings ask for the strict [`Self::SEPARATION`].
    pub fn is_strict(settings: &Settings) -> bool {
        settings.choice(Self::SEPARATION) == "strict"
    }

    /// Whether training on such batches sees the labels of some rows.
    pub fn shows_labels(spec: &BatchSpec, settings: &Settings) -> bool {
        spec.labels.is_some() || spec.pairs.is_some() && Self::is_strict(settings)
    }

    /// Draws the batches of `spec` from `data`. `copies` gives for each row the first row that it
    /// is a copy of, if any are copies.
    pub fn new(
        data: &'a dyn Dataset,
        spec: &BatchSpec,
        settings: &Settings,
        copies: Option<&'a [usize]>,
    ) -> Result<Self> {
        let text = |key| settings.text(key).filter(|text| !text.trim().is_empty());
        let (share, is_strict) = (settings.number(Self::VALIDATION), Self::is_strict(settings));
        let of_sequences = |all| SequenceLoader::new(all, share, spec.sequences.as_ref());
        let sequences = data.sequences().map(of_sequences).transpose()?;
        let uses_factors = [
            settings.text(Self::CORRELATE).map(|_| "'correlate'"),
            settings.text(Self::HOLD_OUT).map(|_| "'hold_out'"),
            spec.pairs.as_ref().map(|pairs| pairs.requester),
            spec.labels.as_ref().map(|labels| labels.requester),
        ];
        if let (Some(name), Some(_)) = (uses_factors.iter().flatten().next(), &sequences) {
            return Err(Error::Setting(format!(
                "{name} chooses single samples by their factors, and cannot be used with sequences"
            )));
        }
        let pairs_show_labels = spec.pairs.is_some() && is_strict;
        let (share, most) = match pairs_show_labels {
            true => (share.max(1.0 / 3.0), MOST_FOR_SCORES),
            false => (share, MOST_HELD_OUT),
        };
        let mut validation = match &sequences {
            Some(sequences) => sequences.unseen_rows(),
            None => validation_rows(data.len(), share, most, copies),
        };
        validation.extend(&spec.kept_back);
        validation.sort_unstable();
        let shift = Shift {
            validation: &validation,
            correlate: text(Self::CORRELATE),
            sigma: settings.number(Self::SIGMA),
            hold_out: text(Self::HOLD_OUT),
        };
        let sampler = Sampler::new(data, shift)?;
        let pairs = |pairs: &PairSpec| Pairs::new(data, pairs.changed_factors, &sampler);
        let labels = |labels: &LabelSpec| {
            let factors = (labels.factors)(data, settings)?;
            choose_labels(
                data, &sampler, copies, labels, &factors, spec.seed, is_strict,
            )
        };
        let is_trained_on = |&row: &usize| !is_strict || sampler.weight(row) > 0.0;
        Ok(Self {
            data,
            seed: spec.seed,
            batch: spec.size,
            pairs: spec.pairs.as_ref().map(pairs).transpose()?,
            labels: spec.labels.as_ref().map(labels).transpose()?,
            pairs_show_labels,
            copies,
            training_rows: (0..data.len()).filter(is_trained_on).collect(),
            sampler,
            sequences,
        })
    }

    /// See [`Learner::fixed_data`](crate::Learner::fixed_data).
    pub(crate) fn fixed_data(&self) -> Option<&dyn Dataset> {
        (self.sequences.is_none() && !self.data.varies()).then_some(self.data)
    }

    pub(crate) fn seed(&self) -> u64 {
        self.seed
    }

    /// The sampler, which knows the rows that training draws and those that are held out.
    pub fn sampler(&self) -> &Sampler {
        &self.sampler
    }

    /// The rows that training draws from, ascending. Means and scales must come from these alone.
    /// Under the loose [`Self::SEPARATION`] they are all the rows.
    pub fn training_rows(&self) -> &[usize] {
        &self.training_rows
    }

    /// The samples of [`Self::training_rows`], from which a model takes its statistics.
    pub(crate) fn training_samples(&self) -> TrainingSamples<'_> {
        TrainingSamples {
            data: self.data,
            rows: &self.training_rows,
            map: None,
        }
    }

    /// The first row that `row` is a copy of.
    pub fn original(&self, row: usize) -> usize {
        self.copies.map_or(row, |copies| copies[row])
    }

    /// The rows whose labels training sees, with their copies, ascending.
    pub fn rows_with_seen_labels(&self) -> Vec<usize> {
        let mut is_seen = vec![false; self.data.len()];
        let paired = self.training_rows.iter().filter(|_| self.pairs_show_labels);
        for &row in self.labels.iter().flat_map(|(rows, _)| rows).chain(paired) {
            is_seen[self.original(row)] = true;
        }
        (0..is_seen.len())
            .filter(|&row| is_seen[self.original(row)])
            .collect()
    }

    /// The division of the sequences into training and held-out ones.
    pub fn split(&self) -> Option<&Split> {
        Some(&self.sequences.as_ref()?.split)
    }

    /// The flows that a model should learn from it, if it gives whole sequences.
    pub fn flow_spec(&self) -> Option<FlowSpec> {
        self.sequences.as_ref()?.flow_spec()
    }

    /// Whether training sees the label of any sequence.
    fn sees_transformations(&self) -> bool {
        (self.sequences.as_ref()).is_some_and(|sequences| sequences.counts()[0] > 0)
    }

    /// Adds a step's batch to its inputs, with the labels of any sequences and any labelled batch.
    /// Of pairs, all first views come before the second ones.
    pub(crate) fn draw(&self, step: u64, inputs: &mut Inputs) {
        if let Some(sequences) = &self.sequences {
            let (frames, labels) = sequences.batch(self.seed, step, self.batch);
            inputs.transformations = labels;
            return frames.add_to(SAMPLES, inputs);
        }
        // Prefetching lets the disk read the next batch while this one is trained on.
        if inputs.destination != Destination::GpuWithData {
            self.data.prefetch(&self.rows(step + 1));
        }
        let draw = stream(self.seed, Purpose::Variation, step).random();
        self.add(SAMPLES, &self.rows(step), draw, inputs);
        if let Some((rows, targets)) = &self.labels {
            let rng = &mut stream(self.seed, Purpose::LabelledBatch, step);
            let drawn = Vec::from_iter((0..self.batch).map(|_| below(rows.len(), rng)));
            let rows = Vec::from_iter(drawn.iter().map(|&at| rows[at]));
            self.add(LABELLED_SAMPLES, &rows, rng.random(), inputs);
            inputs.matrix(
                TARGETS,
                targets
                    .select(ndarray::Axis(0), &drawn)
                    .mapv(|target| target as f32),
            );
        }
    }

    /// Training samples to measure a model on between steps, in batches. They are drawn as those of
    /// training are, but are not the batch of any step.
    pub(crate) fn probe(&self, step: u64) -> impl Iterator<Item = Samples> {
        const PROBED: usize = 1024;
        let mut rng = stream(self.seed, Purpose::Probe, step);
        (0..PROBED.div_ceil(self.batch)).map(move |_| {
            let rows = Vec::from_iter((0..self.batch).map(|_| self.sampler.draw(&mut rng)));
            Samples::draw(self.data, &rows, rng.random())
        })
    }

    fn add(&self, name: &'static str, rows: &[usize], draw: u64, inputs: &mut Inputs) {
        match inputs.destination {
            Destination::GpuWithData => inputs.rows(name, rows),
            Destination::Cpu | Destination::Gpu => {
                Samples::draw(self.data, rows, draw).add_to(name, inputs)
            }
        }
    }

    fn rows(&self, step: u64) -> Vec<usize> {
        let rng = &mut stream(self.seed, Purpose::Batch, step);
        match &self.pairs {
            None => (0..self.batch).map(|_| self.sampler.draw(rng)).collect(),
            Some(pairs) => {
                let draw = |_| pairs.draw(&self.sampler, rng).into();
                let (first, second): (Vec<usize>, Vec<usize>) = (0..self.batch).map(draw).unzip();
                [first, second].concat()
            }
        }
    }

    /// The rows whose labels training sees, and those labels as `[rows, factors]`. NaN marks a missing one.
    pub fn labelled(&self) -> Option<(&[usize], &Array2<f64>)> {
        (self.labels.as_ref()).map(|(rows, targets)| (&rows[..], targets))
    }

    /// The number of factors whose labels training sees.
    pub fn labelled_factors(&self) -> usize {
        (self.labels.as_ref()).map_or(0, |(_, targets)| targets.ncols())
    }

    /// One line for each way in which training uses the factors.
    pub fn supervision(&self) -> Vec<String> {
        let (held_out, rows) = (self.sampler.held_out().len(), self.data.len());
        let noun = self.data.form().noun();
        let shift = self.sampler.effective_rows().map(|effective| {
            let held = match held_out {
                0 => String::new(),
                _ => format!("holds out {held_out} of the {rows} {noun}, and "),
            };
            format!(
                "training {held}draws {noun} as varied as {effective:.0} equally likely ones; \
                 scores are of all the {noun} alike"
            )
        });
        let pairs = self.pairs.as_ref().map(|_| {
            format!("training is weakly supervised: the factors choose which {noun} are paired")
        });
        let labels = self.labels.as_ref().map(|(rows, targets)| {
            let (count, factors) = (rows.len(), targets.ncols());
            format!("training sees {factors} factor(s) of {count} {noun}, and scores come from the others")
        });
        let transformations = self
            .sequences
            .as_ref()
            .and_then(SequenceLoader::supervision);
        [shift, pairs, labels, transformations]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Hashes the factors if training depends on them, and returns whether it does.
    pub fn hash_factors(&self, hasher: &mut impl Hasher) -> bool {
        // The data's fingerprint covers the frames of sequences, so only their labels need hashing.
        if let Some(sequences) = &self.sequences {
            sequences.hash_labels(hasher);
            return self.sees_transformations();
        }
        let used = !self.supervision().is_empty();
        for k in (0..self.data.factors().len()).filter(|_| used) {
            for row in 0..self.data.len() {
                let level = self.data.factor_level(row, k);
                hasher.write(&(if level.is_nan() { f64::INFINITY } else { level }).to_le_bytes());
            }
        }
        used
    }
}
