//! What the three ways of making sequences have in common.

use rand_chacha::ChaCha8Rng;

use super::warp::Warp;
use crate::Dataset;
use crate::dataset::stream;
use crate::sequence_options::SequenceKind;

/// One sequence of a [`Sequences`](super::Sequences).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sequence {
    /// What is transformed: an image, a combination of the other factors, or a recording.
    pub(super) subject: usize,
    /// `None` for a recording with no label.
    pub transformation: Option<usize>,
    /// The seed of a random start, and of any noise that is drawn anew at each sampling.
    pub draw: u64,
}

impl Sequence {
    pub(super) fn new(subject: usize, transformation: Option<usize>) -> Self {
        Self {
            subject,
            transformation,
            draw: 0,
        }
    }

    pub(super) fn rng(self) -> ChaCha8Rng {
        stream(self.draw, !(self.subject as u64))
    }
}

/// A transformation, and the steps that it has taken.
pub type Move = (usize, usize);

/// One way to make sequences of an inner data set's images.
pub(super) trait FrameSource: Send + Sync {
    /// Every sequence, in pools that are drawn from equally often.
    fn pools(&self, inner: &dyn Dataset) -> Vec<Vec<Sequence>>;

    /// The inner row that shows `sequence` after some `moves`, and how it is to be warped.
    fn frame(&self, inner: &dyn Dataset, sequence: Sequence, moves: &[Move]) -> Frame;

    /// The transformation and step that a row shows when it is served as a single frame, if any.
    fn progress(&self, row: usize) -> Option<Move>;

    /// The rows that belong to this sequence's subject and to no other.
    fn own_rows(&self, sequence: Sequence) -> Vec<usize>;

    /// The same number for rows that are frames of one recording.
    fn recording(&self, row: usize) -> usize {
        row
    }

    /// The frame that is served for a row when it is a single sample.
    fn still(&self, row: usize) -> Frame {
        Frame::plain(row)
    }
}

pub(super) struct Frame {
    pub(super) row: usize,
    pub(super) warp: Warp,
}

impl Frame {
    pub(super) fn plain(row: usize) -> Self {
        let warp = Warp::default();
        Self { row, warp }
    }
}

/// The sequences that follow from the options and the data.
pub(super) struct SequenceSpec {
    pub(super) source: Box<dyn FrameSource>,
    pub(super) kind: SequenceKind,
    pub(super) names: Vec<String>,
    pub(super) steps: usize,
    /// The inner factor that each transformation changes. If empty, a `NAME_step` factor is added
    /// for each transformation.
    pub(super) moved: Vec<usize>,
    /// The inner factor that holds the transformations' labels.
    pub(super) label: Option<usize>,
    pub(super) is_labelled: bool,
    /// Whether a set of grey images must become red, so that it has a hue.
    pub(super) turns_hue: bool,
    /// All else that decides the frames, for the fingerprint.
    pub(super) recipe: String,
}
