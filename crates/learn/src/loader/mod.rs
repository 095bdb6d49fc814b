//! What each step is fed: rows drawn alone, in pairs or in sequences, and a few labelled ones.

mod held_out;
mod resident;
pub(crate) mod sequences;

use std::hash::Hasher;

use burn::prelude::*;
use ndarray::Array2;
use rand::RngExt;
use unbraid_core::settings::{Key, Settings};
use unbraid_data::sampler::{Pairs, Sampler, Shift, Unsampleable, factor_range, find_factor};
use unbraid_data::sequences::Split;
use unbraid_data::{Dataset, FactorValues};

use crate::flows::FlowSpec;
use crate::gpu::Gpu;
use crate::methods::ada_gvae::CHANGED_FACTORS;
use crate::methods::gan::did::keys::CRITIC_STEPS;
use crate::ops::cpu;
use crate::random::{Purpose, stream};
use crate::regularisers::labels::{COUNT, FACTORS};
use crate::samples::Samples;
use crate::statistics::TrainingSamples;
use crate::{Trainer, networks};
use held_out::{MOST_FOR_SCORES, MOST_HELD_OUT, validation_rows, visible_labels};
use resident::Resident;
use sequences::SequenceFeed;

/// The settings with which rows are held out as a run of format 1 held them out.
pub const LOADER_IN_FORMAT_1: &[(&str, &str)] = &[(Loader::SEPARATION.name, "loose")];

/// Samples with targets from 0 to 1 for their first latents. NaN marks a missing label.
pub(crate) struct Labelled {
    pub samples: Tensor<2>,
    /// `[samples, factors]`
    pub targets: Array2<f64>,
}

/// A run's source of batches.
pub struct Loader<'a> {
    data: &'a dyn Dataset,
    seed: u64,
    batch: usize,
    sampler: Sampler,
    pairs: Option<Pairs<'a>>,
    /// Whether the labels of every training row count as seen, since they choose the pairs.
    pairs_show_labels: bool,
    sequences: Option<SequenceFeed<'a>>,
    /// The labelled rows, and their targets.
    labels: Option<(Vec<usize>, Array2<f64>)>,
    /// For each row, the first that it is a copy of.
    copies: Option<&'a [usize]>,
    /// The rows whose statistics a model may use.
    measured: Vec<usize>,
    /// Where the batches go.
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
    /// How well the rows that are kept back are kept apart from training.
    pub const SEPARATION: Key = Key::choice(
        "separation",
        &["strict", "loose"],
        "strict keeps copies of held-out samples, their statistics and some labels from training",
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

    /// Whether the settings show training the labels of some rows.
    pub fn shows_labels(settings: &Settings) -> bool {
        settings.optional_integer(COUNT).is_some() || Self::scores_apart_from_pairs(settings)
    }

    /// Whether the factors choose pairs, and scores are to come from rows that are in no pair.
    fn scores_apart_from_pairs(settings: &Settings) -> bool {
        settings.optional_integer(CHANGED_FACTORS).is_some() && Self::is_strict(settings)
    }

    /// Draws from `data` as the settings ask. `copies` gives for each row the first row that it is a
    /// copy of, if any are copies.
    pub fn new(
        data: &'a dyn Dataset,
        settings: &Settings,
        copies: Option<&'a [usize]>,
    ) -> Result<Self, Unsampleable> {
        let text = |key| settings.text(key).filter(|text| !text.trim().is_empty());
        let sequences = data.sequences().map(|all| SequenceFeed::new(all, settings));
        let sequences = sequences.transpose()?;
        let choosers = [Self::CORRELATE, Self::HOLD_OUT, CHANGED_FACTORS, COUNT];
        let mut choosers = choosers
            .iter()
            .zip(["'correlate'", "'hold_out'", "ada-gvae", "labels"]);
        let chooser = choosers.find(|(key, _)| settings.table().contains_key(key.name));
        if let Some((_, name)) = chooser.filter(|_| sequences.is_some()) {
            return Err(Unsampleable(format!(
                "{name} chooses single samples by their factors, and cannot be used with sequences"
            )));
        }
        let (share, pairs_show_labels) = (
            settings.number(Self::VALIDATION),
            Self::scores_apart_from_pairs(settings),
        );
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
        // These two keys are there only if the method takes pairs, and if `labels` is on.
        let pairs = settings
            .optional_integer(CHANGED_FACTORS)
            .map(|changes| Pairs::new(data, (changes > 0).then_some(changes as usize), &sampler));
        let labels = settings.optional_integer(COUNT);
        let labels =
            labels.map(|count| choose_labels(data, &sampler, settings, count as usize, copies));
        let is_strict = Self::is_strict(settings);
        let is_measured = |&row: &usize| !is_strict || sampler.weight(row) > 0.0;
        // Each update of a critic has real samples of its own.
        let batches = settings.optional_integer(CRITIC_STEPS).unwrap_or(1) as usize;
        Ok(Self {
            data,
            seed: settings.integer(Trainer::SEED),
            batch: batches * settings.count(Trainer::BATCH_SIZE),
            pairs: pairs.transpose()?,
            labels: labels.transpose()?,
            pairs_show_labels,
            copies,
            measured: (0..data.len()).filter(is_measured).collect(),
            sampler,
            sequences,
            device: cpu(),
            resident: None,
        })
    }

    /// Sends its batches to `gpu`. It first copies all the data there, if that is the same at every
    /// draw, fits, and is less than so many `steps` would send.
    pub(crate) fn place(&mut self, gpu: &Gpu, steps: u64) {
        let is_fixed = self.sequences.is_none() && !self.data.varies();
        let repays = steps.saturating_mul(self.batch as u64) >= self.data.len() as u64;
        self.device = gpu.device().clone();
        self.resident = (is_fixed && repays)
            .then(|| Resident::new(self.data, gpu.data_limit(), &self.device))
            .flatten();
    }

    /// Whether all its data is on a GPU.
    pub fn is_resident(&self) -> bool {
        self.resident.is_some()
    }

    /// Which rows it draws, and which it does not.
    pub fn sampler(&self) -> &Sampler {
        &self.sampler
    }

    /// The rows that training draws from, ascending. Means and scales must come from these alone.
    /// Under the loose [`Self::SEPARATION`] they are all the rows.
    pub fn training_rows(&self) -> &[usize] {
        &self.measured
    }

    /// The samples of [`Self::training_rows`], for a model to be scaled to.
    pub fn training_samples(&self) -> TrainingSamples<'_> {
        TrainingSamples {
            data: self.data,
            rows: &self.measured,
        }
    }

    /// The rows whose labels training sees, with their copies, ascending.
    pub fn rows_with_seen_labels(&self) -> Vec<usize> {
        let original = |row: usize| self.copies.map_or(row, |copies| copies[row]);
        let mut is_seen = vec![false; self.data.len()];
        let paired = self.measured.iter().filter(|_| self.pairs_show_labels);
        for &row in self.labels.iter().flat_map(|(rows, _)| rows).chain(paired) {
            is_seen[original(row)] = true;
        }
        (0..is_seen.len())
            .filter(|&row| is_seen[original(row)])
            .collect()
    }

    /// Which sequences it draws from, and which it does not.
    pub fn split(&self) -> Option<&Split> {
        Some(&self.sequences.as_ref()?.split)
    }

    /// The flows that it trains, if it gives whole sequences.
    pub fn flow_spec(&self) -> Option<FlowSpec> {
        self.sequences.as_ref()?.flow_spec()
    }

    /// Whether training is told of any sequence's transformation.
    pub fn tells_transformations(&self) -> bool {
        (self.sequences.as_ref()).is_some_and(|sequences| sequences.counts()[0] > 0)
    }

    /// The samples of a step, and the labels of any sequences. Of pairs, all first views come
    /// before the second ones.
    pub(crate) fn samples(&self, step: u64) -> (Tensor<2>, Vec<Option<usize>>) {
        if let Some(sequences) = &self.sequences {
            let (frames, labels) = sequences.batch(self.seed, step, self.batch);
            return (frames.tensor(&self.device), labels);
        }
        // A disk then works on the next batch while the processor works on this one.
        if !self.is_resident() {
            self.data.prefetch(&self.rows(step + 1));
        }
        let draw = stream(self.seed, Purpose::Variation, step).random();
        (self.gather(&self.rows(step), draw), Vec::new())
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
        let draw = |_| rng.random_range(0..rows.len() as u64) as usize;
        let drawn: Vec<usize> = (0..self.batch).map(draw).collect();
        let rows = Vec::from_iter(drawn.iter().map(|&at| rows[at]));
        Some(Labelled {
            samples: self.gather(&rows, rng.random()),
            targets: targets.select(ndarray::Axis(0), &drawn),
        })
    }

    /// Each way in which training uses the factors, in a line. Empty if it does not.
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
        let told = self.sequences.as_ref().and_then(SequenceFeed::supervision);
        [shift, pairs, labels, told].into_iter().flatten().collect()
    }

    /// Feeds `hasher` the factors, if training depends on them, and says whether it does.
    pub fn hash_factors(&self, hasher: &mut impl Hasher) -> bool {
        // The frames of sequences are in the fingerprint, so only their labels are left.
        if let Some(sequences) = &self.sequences {
            sequences.hash_labels(hasher);
            return self.tells_transformations();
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

/// Up to `count` rows that have a label, as training would draw them but without repeats.
fn choose_labels(
    data: &dyn Dataset,
    sampler: &Sampler,
    settings: &Settings,
    count: usize,
    copies: Option<&[usize]>,
) -> Result<(Vec<usize>, Array2<f64>), Unsampleable> {
    let factors: Vec<usize> = match settings.text(FACTORS) {
        Some(names) => {
            let find = |name| find_factor(data, name, FACTORS.name);
            names
                .split(['+', ','])
                .map(find)
                .collect::<Result<_, _>>()?
        }
        None => (0..data.factors().len()).collect(),
    };
    if (1..factors.len()).any(|at| factors[..at].contains(&factors[at])) {
        return Err(Unsampleable(format!(
            "'{}' names a factor twice",
            FACTORS.name
        )));
    }
    let latents = settings.count(networks::LATENTS);
    if factors.len() > latents {
        return Err(Unsampleable(format!(
            "labels ties a latent to each of {} factors, but there are {latents} latents; \
             raise 'latents', or name fewer with --reg labels:factors=A+B",
            factors.len()
        )));
    }
    let rng = &mut stream(settings.integer(Trainer::SEED), Purpose::LabelledRows, 0);
    let is_labelled = |row| factors.iter().any(|&k| !data.factor_value(row, k).is_nan());
    let candidates = (0..data.len()).filter(|&row| sampler.weight(row) > 0.0 && is_labelled(row));
    // The earliest arrivals of a race at the rows' rates are a weighted sample.
    let arrival = |row| (-(1.0 - rng.random::<f64>()).ln() / sampler.weight(row), row);
    let mut race: Vec<(f64, usize)> = candidates.map(arrival).collect();
    race.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (arrivals, is_strict) = (
        race.iter().map(|&(_, row)| row),
        Loader::is_strict(settings),
    );
    let labelled = (0..data.len()).filter(|&row| is_labelled(row));
    let rows: Vec<usize> = match is_strict {
        true => visible_labels(arrivals, labelled, copies)
            .take(count)
            .collect(),
        false => arrivals.take(count).collect(),
    };
    if rows.is_empty() {
        return Err(Unsampleable(
            "labels needs factors for some of the training samples; give them with --factors, \
             with gaps where they are unknown"
                .into(),
        ));
    }
    let range = |k| {
        let values = || rows.iter().map(move |&row| data.factor_value(row, k));
        match is_strict {
            true => [f64::min, f64::max].map(|end| values().fold(f64::NAN, end)),
            false => factor_range(data, k),
        }
    };
    let scale = |&k: &usize| match (data.factors()[k].kind, range(k)) {
        (FactorValues::Discrete { classes }, _) => (0.0, classes as f64),
        (FactorValues::Continuous, [low, high]) => (low, high - low),
    };
    let scales: Vec<(f64, f64)> = factors.iter().map(scale).collect();
    let targets = Array2::from_shape_fn((rows.len(), factors.len()), |(at, f)| {
        (data.factor_value(rows[at], factors[f]) - scales[f].0) / scales[f].1
    });
    Ok((rows, targets))
}
