//! The batches of each step: single samples, pairs or sequences, and a few labelled samples.

mod held_out;
mod labels;
mod resident;
mod sequences;
mod spec;

use std::hash::Hasher;

use burn::prelude::*;
use ndarray::Array2;
use rand::RngExt;
use unbraid_core::settings::{Key, Settings};
use unbraid_core::{Error, Result};
use unbraid_data::Dataset;
use unbraid_data::sampler::{Pairs, Sampler, Shift};
use unbraid_data::sequences::Split;

use crate::engine::{Gpu, cpu};
use crate::flows::FlowSpec;
use crate::random::{Purpose, below, stream};
use crate::samples::Samples;
use crate::statistics::TrainingSamples;
use held_out::{MOST_FOR_SCORES, MOST_HELD_OUT, validation_rows};
use labels::choose_labels;
use resident::Resident;
use sequences::SequenceLoader;

pub(crate) use labels::Labelled;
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
    /// The device on which batches are placed.
    device: Device,
    resident: Option<Resident>,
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
        let shift = Shift {
            validation: &match &sequences {
                Some(sequences) => sequences.unseen_rows(),
                None => validation_rows(data.len(), share, most, copies),
            },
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
            device: cpu(),
            resident: None,
        })
    }

    /// Sends its batches to `gpu`. It first copies all the data there, if the data is the same at
    /// every draw, fits, and is smaller than the batches of so many `steps` together.
    pub(crate) fn place(&mut self, gpu: &Gpu, steps: u64) {
        let is_fixed = self.sequences.is_none() && !self.data.varies();
        let is_worthwhile = steps.saturating_mul(self.batch as u64) >= self.data.len() as u64;
        self.device = gpu.device().clone();
        self.resident = (is_fixed && is_worthwhile)
            .then(|| Resident::new(self.data, gpu.data_limit(), &self.device))
            .flatten();
    }

    pub(crate) fn seed(&self) -> u64 {
        self.seed
    }

    /// Whether all its data is on a GPU.
    pub fn is_resident(&self) -> bool {
        self.resident.is_some()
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

    /// The rows whose labels training sees, with their copies, ascending.
    pub fn rows_with_seen_labels(&self) -> Vec<usize> {
        let original = |row: usize| self.copies.map_or(row, |copies| copies[row]);
        let mut is_seen = vec![false; self.data.len()];
        let paired = self.training_rows.iter().filter(|_| self.pairs_show_labels);
        for &row in self.labels.iter().flat_map(|(rows, _)| rows).chain(paired) {
            is_seen[original(row)] = true;
        }
        (0..is_seen.len())
            .filter(|&row| is_seen[original(row)])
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

    /// The samples of a step, and the labels of any sequences. Of pairs, all first views come
    /// before the second ones.
    pub(crate) fn samples(&self, step: u64) -> (Tensor<2>, Vec<Option<usize>>) {
        if let Some(sequences) = &self.sequences {
            let (frames, labels) = sequences.batch(self.seed, step, self.batch);
            return (frames.tensor(&self.device), labels);
        }
        // Prefetching lets the disk read the next batch while this one is trained on.
        if !self.is_resident() {
            self.data.prefetch(&self.rows(step + 1));
        }
        let draw = stream(self.seed, Purpose::Variation, step).random();
        (self.gather(&self.rows(step), draw), Vec::new())
    }

    /// Training samples to measure a model on between steps, in batches. They are drawn as those of
    /// training are, but are not the batch of any step.
    pub(crate) fn probe(&self, step: u64) -> impl Iterator<Item = Tensor<2>> {
        const SAMPLES: usize = 1024;
        let mut rng = stream(self.seed, Purpose::Probe, step);
        (0..SAMPLES.div_ceil(self.batch)).map(move |_| {
            let rows = Vec::from_iter((0..self.batch).map(|_| self.sampler.draw(&mut rng)));
            self.gather(&rows, rng.random())
        })
    }

    fn gather(&self, rows: &[usize], draw: u64) -> Tensor<2> {
        match &self.resident {
            Some(resident) => resident.gather(rows),
            None => Samples::draw(self.data, rows, draw).tensor(&self.device),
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

    /// The labelled batch of a step.
    pub(crate) fn labelled(&self, step: u64) -> Option<Labelled> {
        let (rows, targets) = self.labels.as_ref()?;
        let rng = &mut stream(self.seed, Purpose::LabelledBatch, step);
        let drawn = Vec::from_iter((0..self.batch).map(|_| below(rows.len(), rng)));
        let rows = Vec::from_iter(drawn.iter().map(|&at| rows[at]));
        Some(Labelled {
            samples: self.gather(&rows, rng.random()),
            targets: targets.select(ndarray::Axis(0), &drawn),
        })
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
