//! A run's flows, each matched with a transformation and with sequences to test it on.

use indexmap::IndexMap;
use ndarray::{Array1, Array2, ArrayView2, Axis, Zip};
use rand::RngExt;
use unbraid_core::{Error, Result};
use unbraid_data::Dataset;
use unbraid_data::sequences::{Move, Sequence, Sequences};
use unbraid_learn::random::{Purpose, normals, stream};
use unbraid_learn::{Flows, Samples};
use unbraid_metrics::best_matching;

use super::names::is_numbered;
use super::translation::Translations;
use crate::Run;
use crate::evaluation::sample::EncodedSample;

/// The most sequences of one transformation that are measured.
const MEASURED: usize = 512;
/// The number of sequences of one transformation that are drawn.
pub(super) const EXAMPLES: usize = 4;

pub(crate) struct EvaluationSet<'a> {
    pub(super) run: &'a Run,
    pub(super) data: &'a Sequences,
    /// The mean displacements, if the model has no flows of its own.
    translations: Option<Translations>,
    /// For each learned flow, the name that the user gave it.
    given_names: Vec<Option<String>>,
    pub(super) cases: Vec<TestCase>,
}

pub(super) struct TestCase {
    pub transformation: usize,
    pub flow: usize,
    /// The sequences to test on. There is at least one.
    pub sequences: Vec<Sequence>,
    pub is_held_out: bool,
}

impl TestCase {
    /// The sequences to draw. If there are too few, some are repeated so that all films line up.
    pub fn examples(&self) -> Vec<Sequence> {
        self.sequences
            .iter()
            .copied()
            .cycle()
            .take(EXAMPLES)
            .collect()
    }
}

/// The starting codes of some paths.
pub(super) struct Start {
    /// A sample from each posterior, or the code itself if it is quantised.
    pub z: Array2<f32>,
    /// `ln q(z|x)`, or NaN for a quantised code.
    pub log_q: Array1<f64>,
}

impl<'a> EvaluationSet<'a> {
    /// `None` unless `data` has sequences, and either they have labels or the model has flows.
    pub fn new(run: &'a Run, data: &'a dyn Dataset) -> Result<Option<Self>> {
        let learned = run.model.method.flows();
        let sequences = data.sequences();
        let Some(data) = sequences.filter(|data| data.is_labelled() || learned.is_some()) else {
            return Ok(None);
        };
        let config = run.config()?;
        let loader = config.loader(data)?;
        let split = loader.split().expect("a loader of sequences");
        let mut set = Self {
            run,
            data,
            translations: None,
            given_names: run.given_flow_names()?,
            cases: Vec::new(),
        };
        let [seen, unseen] = [&split.training, &split.held_out].map(|pools| set.sort(pools));
        let flows = set.flow_of_each(&seen)?;
        set.translations = (learned.is_none()).then(|| Translations::fit(run, data, &seen));
        let case = |(k, (seen, unseen)): (usize, (_, Vec<_>))| TestCase {
            transformation: k,
            flow: flows[k],
            is_held_out: !unseen.is_empty(),
            sequences: if unseen.is_empty() { seen } else { unseen },
        };
        set.cases = Vec::from_iter(seen.into_iter().zip(unseen).enumerate().map(case));
        set.cases.retain(|case| !case.sequences.is_empty());
        Ok(Some(set))
    }

    /// Groups some of the sequences by transformation. Unlabelled data is grouped by the model's
    /// classifier.
    fn sort(&self, pools: &[Vec<Sequence>]) -> Vec<Vec<Sequence>> {
        let count = self.data.names().len();
        let (mut all, rng) = (pools.concat(), &mut stream(0, Purpose::Flows, 0));
        all.iter_mut().for_each(|each| each.draw = rng.random());
        let labels = match self.data.is_labelled() {
            true => Vec::from_iter(all.iter().map(|each| each.transformation)),
            false => Vec::from_iter(
                self.assign(&all[..all.len().min(count * MEASURED)])
                    .map(Some),
            ),
        };
        let mut sorted = vec![Vec::new(); count];
        for (sequence, label) in all.into_iter().zip(labels) {
            if let Some(k) = label.filter(|&k| sorted[k].len() < MEASURED) {
                sorted[k].push(sequence);
            }
        }
        sorted
    }

    /// The flow of each transformation: the flow of the same name, or the best match if training
    /// had no labels.
    fn flow_of_each(&self, examples: &[Vec<Sequence>]) -> Result<Vec<usize>> {
        let Some(own) = &self.run.model.input.flows else {
            return Ok(Vec::from_iter(0..examples.len()));
        };
        if is_numbered(own) {
            return Ok(self.match_flows(examples));
        }
        let find = |name: &String| {
            own.names.iter().position(|own| own == name).ok_or_else(|| {
                Error::Data(format!(
                    "the labels now name the transformation '{name}', but the run learned {}; \
                     put the labels back as they were",
                    own.names.join(", ")
                ))
            })
        };
        self.data.names().iter().map(find).collect()
    }

    /// Matches transformations to flows by the classifier's assignments, with the Hungarian method.
    fn match_flows(&self, examples: &[Vec<Sequence>]) -> Vec<usize> {
        let mut shares = Array2::zeros((examples.len(), examples.len()));
        for (k, sequences) in examples.iter().enumerate() {
            (self.assign(sequences)).for_each(|flow| shares[(k, flow)] += 1.0 / MEASURED as f64);
        }
        let pairs = best_matching(shares.view()).into_iter();
        pairs.map(|(_, flow)| flow).collect()
    }

    /// The flow that the model's classifier assigns to each sequence. Empty if it has no
    /// classifier.
    fn assign(&self, sequences: &[Sequence]) -> impl Iterator<Item = usize> {
        let assign = |batch| self.flows().assign(&Samples::sequences(self.data, batch));
        self.batches(sequences).map_while(assign).flatten()
    }

    /// The classifier's accuracy. `None` if there is no classifier, or the data has no labels.
    pub(super) fn assignment_accuracy(&self) -> Option<f64> {
        let hits = self.cases.iter().flat_map(|case| {
            (self.assign(&case.sequences)).map(|flow| f64::from(flow == case.flow))
        });
        (Array1::from_iter(hits).mean()).filter(|_| self.data.is_labelled())
    }

    pub(super) fn flows(&self) -> &dyn Flows {
        match &self.translations {
            Some(translations) => translations,
            None => self.run.model.method.flows().expect("one or the other"),
        }
    }

    pub(super) fn is_learned(&self) -> bool {
        self.translations.is_none()
    }

    pub(super) fn name(&self, case: &TestCase) -> &str {
        let given = self.given_names.get(case.flow).and_then(Option::as_ref);
        given.unwrap_or(&self.data.names()[case.transformation])
    }

    /// Indices into the encoded sample, grouped by recording, so that a train/test split divides at
    /// most one recording.
    pub(super) fn by_recording(&self, encoded: &EncodedSample) -> Vec<usize> {
        let mut recordings = IndexMap::<usize, Vec<usize>>::new();
        for (at, &row) in encoded.rows.iter().enumerate() {
            let places = recordings.entry(self.data.recording(row)).or_default();
            places.push(at);
        }
        recordings.into_values().flatten().collect()
    }

    /// Splits sequences into chunks of about one batch of frames.
    pub(super) fn batches<'s>(&self, all: &'s [Sequence]) -> std::slice::Chunks<'s, Sequence> {
        all.chunks(self.run.batch_size().div_ceil(self.data.steps() + 1))
    }

    /// The image of each sequence's subject after the transformations `moves`.
    pub(super) fn moved(&self, sequences: &[Sequence], moves: &[Move]) -> Samples {
        Samples::fill(sequences.len(), self.run.form().values(), |at, out| {
            self.data.write_moved(sequences[at], moves, out);
        })
    }

    /// Samples a starting code for each of the `images`. The noise is seeded by its sequence.
    pub(super) fn start(&self, images: &Samples, sequences: &[Sequence]) -> Start {
        let codes = self.run.model.method.encode(images);
        let Some(log_variance) = codes.log_variance else {
            let log_q = Array1::from_elem(sequences.len(), f64::NAN);
            return Start {
                z: codes.mean,
                log_q,
            };
        };
        let draws =
            |each: &Sequence| normals(each.draw, Purpose::Flows, 1).take(self.run.latents());
        let noise =
            Array2::from_shape_vec(codes.mean.dim(), sequences.iter().flat_map(draws).collect());
        let noise = noise.expect("a row for each sequence");
        let log_q = (noise.pow2() + &log_variance).mapv(|x| -(f64::from(x) + LN_TAU) / 2.0);
        Start {
            z: codes.mean + (log_variance / 2.0).exp() * noise,
            log_q: log_q.sum_axis(Axis(1)),
        }
    }
}

/// `ln 2π`
pub(super) const LN_TAU: f64 = 1.837_877_066_409_345_3;

/// For each pair of images, the sum of `term` over their pixels.
pub(super) fn over_pixels(
    a: ArrayView2<f32>,
    b: ArrayView2<f32>,
    term: impl Fn(f32, f32) -> f32 + Sync,
) -> Array1<f64> {
    Zip::from(a.rows()).and(b.rows()).par_map_collect(|a, b| {
        let sum = |sum, &a: &f32, &b: &f32| sum + f64::from(term(a, b));
        Zip::from(a).and(b).fold(0.0, sum)
    })
}

pub(super) fn distances(a: ArrayView2<f32>, b: ArrayView2<f32>) -> Array1<f64> {
    over_pixels(a, b, |a, b| (a - b).abs())
}
