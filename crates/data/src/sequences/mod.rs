//! Sequences of images, each of which shows one transformation.
//!
//! They are made by warping any images, by walking along a factor of a grid, or they are recorded.
//! [`Sequences`] is also a [`Dataset`] of single frames, so that any method and score can use it.

mod folders;
mod options;
mod recorded;
mod split;
mod walk;
mod warp;
mod warped;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use unbraid_core::text::list;

use crate::{Dataset, Error, FactorInfo, FactorValues, Form, Opened};
pub(crate) use folders::{check_whole, clips_in_folders};
pub use options::{SequenceKind, SequenceOptions};
pub(crate) use recorded::Clips;
pub use split::Split;

/// Each frame is decoded in every step, so longer sequences are more likely a mistake.
pub const MAX_FRAMES: usize = 65;

/// Each has two networks of its own.
pub const MAX_TRANSFORMATIONS: usize = 64;

/// One sequence of a [`Sequences`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sequence {
    /// What is transformed: an image, a combination of the other factors, or a recording.
    subject: usize,
    /// `None` for a recording with no label.
    pub transformation: Option<usize>,
    /// Decides a random start, and the noise of data that varies at every sampling.
    pub draw: u64,
}

impl Sequence {
    fn new(subject: usize, transformation: Option<usize>) -> Self {
        Self {
            subject,
            transformation,
            draw: 0,
        }
    }

    fn rng(self) -> ChaCha8Rng {
        let mut rng = ChaCha8Rng::seed_from_u64(self.draw);
        rng.set_stream(!(self.subject as u64));
        rng
    }
}

/// A transformation, and the steps that it has taken.
pub type Move = (usize, usize);

/// One way to make sequences of an inner data set's images.
trait Source: Send + Sync {
    /// Every sequence, in pools that are drawn from equally often.
    fn pools(&self, inner: &dyn Dataset) -> Vec<Vec<Sequence>>;

    /// The inner row that shows `sequence` after some `moves`, and how it is to be warped.
    fn frame(&self, inner: &dyn Dataset, sequence: Sequence, moves: &[Move]) -> Frame;

    /// The transformation that a row shows as a single frame, unless it has none of its own.
    fn progress(&self, row: usize) -> Option<Move>;

    /// The rows that only this sequence's subject is in.
    fn own_rows(&self, sequence: Sequence) -> Vec<usize>;

    /// The same number for rows that are frames of one recording.
    fn recording(&self, row: usize) -> usize {
        row
    }

    /// What a row looks like as a single frame.
    fn still(&self, row: usize) -> Frame {
        Frame::plain(row)
    }
}

struct Frame {
    row: usize,
    warp: warp::Warp,
}

impl Frame {
    fn plain(row: usize) -> Self {
        let warp = warp::Warp::default();
        Self { row, warp }
    }
}

/// What a kind of sequences makes of the options and the data.
struct Plan {
    source: Box<dyn Source>,
    kind: SequenceKind,
    names: Vec<String>,
    steps: usize,
    /// The inner factor that each transformation moves. With none, progress factors are added.
    moved: Vec<usize>,
    /// The inner factor that holds the transformations' labels.
    label: Option<usize>,
    is_labelled: bool,
    /// Whether a set of grey images must become red, so that it has a hue.
    turns_hue: bool,
    /// All else that decides the frames, for the fingerprint.
    recipe: String,
}

/// Sequences `x_0 … x_T` of `K` transformations.
pub struct Sequences {
    inner: Box<dyn Dataset>,
    plan: Plan,
    factors: Vec<FactorInfo>,
    /// The inner factors that come after those of progress.
    kept: Vec<usize>,
}

/// Turns the opened images into sequences. `clips` are there if they were stored as such.
pub(crate) fn apply(
    source: &str,
    mut opened: Opened,
    options: &SequenceOptions,
) -> Result<Opened, Error> {
    let (inner, notes) = (&*opened.dataset, &mut opened.notes);
    if inner.form().image().is_none() {
        let detail = "it is a table, and sequences need images; give pictures or an image array";
        return Err(Error::sequences(source, detail));
    }
    let plan = match (options.kind, opened.clips.take()) {
        (None | Some(SequenceKind::Recorded), Some(clips)) => {
            recorded::plan(source, inner, clips, options, notes)?
        }
        (Some(SequenceKind::Recorded), None) => {
            let detail = "it holds single images; give an N×T×H×W×C array (or a grey one with \
                          --set axes=NTHW) or a folder for each sequence, or warp these with \
                          --set sequences=images";
            return Err(Error::sequences(source, detail));
        }
        (Some(SequenceKind::Factors), _) => walk::plan(source, inner, options)?,
        (None, None) if walk::suits(inner, options) => walk::plan(source, inner, options)?,
        (None | Some(SequenceKind::Images), _) => warped::plan(inner, options)?,
    };
    let how = match plan.kind {
        SequenceKind::Images => "are made by warping the images",
        SequenceKind::Factors => "walk along the factors",
        SequenceKind::Recorded => "are as recorded",
    };
    notes.push(format!(
        "sequences of {} frames {how}: {}",
        plan.steps + 1,
        list(&plan.names)
    ));
    if plan.turns_hue && looks_grey(inner) {
        opened.preparation.red = true;
        opened.dataset = crate::images::reddened(opened.dataset);
    }
    opened.dataset = Box::new(Sequences::new(opened.dataset, plan));
    Ok(opened)
}

/// Judged by some images from all over the set.
fn looks_grey(data: &dyn Dataset) -> bool {
    const LOOKED_AT: usize = 64;
    let channels = data.form().image().map_or(1, |shape| shape.channels);
    let mut image = vec![0.0; data.form().values()];
    let mut rows = (0..data.len()).step_by(data.len().div_ceil(LOOKED_AT));
    rows.all(|row| {
        data.write_sample(row, &mut image);
        (image.chunks(channels)).all(|pixel| pixel.iter().all(|&level| level == pixel[0]))
    })
}

impl Sequences {
    fn new(inner: Box<dyn Dataset>, plan: Plan) -> Self {
        let progress = |name| FactorInfo {
            name: format!("{name}_step"),
            kind: FactorValues::Discrete {
                classes: plan.steps + 1,
            },
            levels: Vec::new(),
            labels: Vec::new(),
            labels_are_ordered: false,
        };
        let adds = plan.moved.is_empty() && plan.is_labelled;
        let kept = Vec::from_iter((0..inner.factors().len()).filter(|&k| Some(k) != plan.label));
        let added = plan.names.iter().filter(|_| adds).map(progress);
        let factors = added.chain(kept.iter().map(|&k| inner.factors()[k].clone()));
        Self {
            factors: factors.collect(),
            inner,
            plan,
            kept,
        }
    }

    /// How they are made.
    pub fn kind(&self) -> SequenceKind {
        self.plan.kind
    }

    /// The `options` that made these, changed to give the same frames under any other factors.
    /// `None` if those are just the images.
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

    /// The transformations. Without labels they are [`Self::numbered`].
    pub fn names(&self) -> &[String] {
        &self.plan.names
    }

    /// Names for transformations that no label tells apart.
    pub fn numbered(count: usize) -> Vec<String> {
        (0..count).map(|k| format!("flow_{k}")).collect()
    }

    /// `T`, which is one less than the frames.
    pub fn steps(&self) -> usize {
        self.plan.steps
    }

    /// Whether any sequence is known to show a certain transformation.
    pub fn is_labelled(&self) -> bool {
        self.plan.is_labelled
    }

    /// The factor that a transformation changes, if that is known.
    pub fn factor_of(&self, transformation: usize) -> Option<usize> {
        let moved = self.plan.moved.get(transformation).copied();
        (self.plan.is_labelled).then(|| moved.unwrap_or(transformation))
    }

    /// Keeps back this `share` of the subjects. It depends on neither a run's seed nor the labels.
    pub fn split(&self, share: f64) -> Split {
        Split::new(self.plan.source.pools(&*self.inner), share)
    }

    /// The rows that show nothing but these sequences' subjects, in rising order.
    pub fn rows_of(&self, sequences: impl Iterator<Item = Sequence>) -> Vec<usize> {
        let mut rows = Vec::from_iter(sequences.flat_map(|each| self.plan.source.own_rows(each)));
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    /// The same number for rows that are frames of one recording, and otherwise the row's own.
    pub fn recording(&self, row: usize) -> usize {
        self.plan.source.recording(row)
    }

    /// Overwrites `out` with the frame `x_t`.
    pub fn write_frame(&self, sequence: Sequence, t: usize, out: &mut [f32]) {
        self.write_moved(sequence, &[(sequence.transformation.unwrap_or(0), t)], out);
    }

    /// Overwrites `out` with the subject after several `moves`, each from its own beginning and of
    /// at most `T` steps. A recording can only take its own.
    pub fn write_moved(&self, sequence: Sequence, moves: &[Move], out: &mut [f32]) {
        let frame = self.plan.source.frame(&*self.inner, sequence, moves);
        self.write(frame, sequence.draw, out);
    }

    /// Like [`Dataset::prefetch`].
    pub fn prefetch_sequence(&self, sequence: Sequence) {
        let (source, k) = (&self.plan.source, sequence.transformation.unwrap_or(0));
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
        self.write(self.plan.source.still(row), draw, out);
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
            None => match self.plan.source.progress(row) {
                Some((k, t)) if k == factor => t as f64,
                Some(_) => 0.0,
                None => f64::NAN,
            },
        }
    }

    fn fingerprint(&self) -> String {
        let Plan { steps, recipe, .. } = &self.plan;
        format!("{}-{}frames-{recipe}", self.inner.fingerprint(), steps + 1)
    }

    fn sequences(&self) -> Option<&Sequences> {
        Some(self)
    }
}
