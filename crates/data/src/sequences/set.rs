//! A data set of sequences, which also serves their frames one at a time.

use std::any::Any;

use super::source::{Frame, Move, Sequence, SequenceSpec};
use super::split::Split;
use crate::sequence_options::{SequenceKind, SequenceOptions};
use crate::{Dataset, FactorInfo, Form};

/// Sequences `x_0 … x_T` of `K` transformations.
pub struct Sequences {
    inner: Box<dyn Dataset>,
    spec: SequenceSpec,
    factors: Vec<FactorInfo>,
    /// The inner factors that are kept. They follow the added `NAME_step` factors.
    kept: Vec<usize>,
}

impl Sequences {
    pub(super) fn new(inner: Box<dyn Dataset>, spec: SequenceSpec) -> Self {
        let classes = spec.steps + 1;
        let progress = |name| FactorInfo::new(&format!("{name}_step"), Some(classes));
        let adds = spec.moved.is_empty() && spec.is_labelled;
        let kept = Vec::from_iter((0..inner.factors().len()).filter(|&k| Some(k) != spec.label));
        let added = spec.names.iter().filter(|_| adds).map(progress);
        let factors = added.chain(kept.iter().map(|&k| inner.factors()[k].clone()));
        Self {
            factors: factors.collect(),
            inner,
            spec,
            kept,
        }
    }

    /// How the sequences are made.
    pub fn kind(&self) -> SequenceKind {
        self.spec.kind
    }

    /// Changes the `options` that made these sequences so that they give the same frames with any
    /// other factors. `None` if the frames are simply the images.
    pub fn alike(&self, mut options: SequenceOptions) -> Option<SequenceOptions> {
        options.kind = Some(self.kind());
        match self.kind() {
            SequenceKind::Factors => return None,
            SequenceKind::Images => {}
            SequenceKind::Recorded => {
                options.transformations = Some(self.names().len().to_string())
            }
        }
        Some(options)
    }

    /// The names of the transformations. Without labels, they come from [`Self::numbered`].
    pub fn names(&self) -> &[String] {
        &self.spec.names
    }

    /// Names for transformations that no label tells apart.
    pub fn numbered(count: usize) -> Vec<String> {
        (0..count).map(|k| format!("flow_{k}")).collect()
    }

    /// `T`, which is one less than the frames.
    pub fn steps(&self) -> usize {
        self.spec.steps
    }

    /// Whether any sequence is known to show a certain transformation.
    pub fn is_labelled(&self) -> bool {
        self.spec.is_labelled
    }

    /// The factor that a transformation changes, if that is known.
    pub fn factor_of(&self, transformation: usize) -> Option<usize> {
        let moved = self.spec.moved.get(transformation).copied();
        (self.spec.is_labelled).then(|| moved.unwrap_or(transformation))
    }

    /// Holds out this `share` of the subjects. The split depends on neither the seed nor the
    /// labels.
    pub fn split(&self, share: f64) -> Split {
        Split::new(self.spec.source.pools(&*self.inner), share)
    }

    /// The rows that show nothing but these sequences' subjects, in rising order.
    pub fn rows_of(&self, sequences: impl Iterator<Item = Sequence>) -> Vec<usize> {
        let mut rows = Vec::from_iter(sequences.flat_map(|each| self.spec.source.own_rows(each)));
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    /// The same number for rows that are frames of one recording, and otherwise the row's own.
    pub fn recording(&self, row: usize) -> usize {
        self.spec.source.recording(row)
    }

    /// Overwrites `out` with the frame `x_t`.
    pub fn write_frame(&self, sequence: Sequence, t: usize, out: &mut [f32]) {
        self.write_moved(sequence, &[(sequence.transformation.unwrap_or(0), t)], out);
    }

    /// Overwrites `out` with the subject after several `moves`, each of at most `T` steps from its
    /// start. A recording can make only its own move.
    pub fn write_moved(&self, sequence: Sequence, moves: &[Move], out: &mut [f32]) {
        let frame = self.spec.source.frame(&*self.inner, sequence, moves);
        self.write(frame, sequence.draw, out);
    }

    /// Like [`Dataset::prefetch`].
    pub fn prefetch_sequence(&self, sequence: Sequence) {
        let (source, k) = (&self.spec.source, sequence.transformation.unwrap_or(0));
        let row = |t| source.frame(&*self.inner, sequence, &[(k, t)]).row;
        let mut rows = Vec::from_iter((0..=self.steps()).map(row));
        rows.dedup();
        self.inner.prefetch(&rows);
    }

    fn write(&self, frame: Frame, draw: u64, out: &mut [f32]) {
        self.inner.write_drawn(frame.row, draw, out);
        let shape = self.form().image().expect("sequences are of images");
        frame.warp.apply(shape, out);
    }
}

impl Dataset for Sequences {
    fn len(&self) -> usize {
        self.inner.len()
    }

    fn form(&self) -> Form {
        self.inner.form()
    }

    fn write_sample(&self, row: usize, out: &mut [f32]) {
        self.write_drawn(row, 0, out);
    }

    fn varies(&self) -> bool {
        true
    }

    fn write_drawn(&self, row: usize, draw: u64, out: &mut [f32]) {
        self.write(self.spec.source.still(row), draw, out);
    }

    fn prefetch(&self, rows: &[usize]) {
        self.inner.prefetch(rows);
    }

    fn ids(&self) -> Option<&[String]> {
        self.inner.ids()
    }

    fn factors(&self) -> &[FactorInfo] {
        &self.factors
    }

    fn factor_value(&self, row: usize, factor: usize) -> f64 {
        match factor.checked_sub(self.factors.len() - self.kept.len()) {
            Some(at) => self.inner.factor_value(row, self.kept[at]),
            None => match self.spec.source.progress(row) {
                Some((k, t)) if k == factor => t as f64,
                Some(_) => 0.0,
                None => f64::NAN,
            },
        }
    }

    fn fingerprint(&self) -> String {
        let SequenceSpec { steps, recipe, .. } = &self.spec;
        format!("{}-{}frames-{recipe}", self.inner.fingerprint(), steps + 1)
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

impl dyn Dataset + '_ {
    /// The sequences that the samples are frames of, if the set was opened as sequences.
    pub fn sequences(&self) -> Option<&Sequences> {
        self.as_any()?.downcast_ref()
    }
}
