//! Sequences of any images, each frame warped directly from the first.

use rand::RngExt;
use unbraid_core::Result;

use super::source::{Frame, FrameSource, Move, Sequence, SequenceSpec};
use super::warp::{HUE, NAMES, Warp};
use crate::Dataset;
use crate::sequence_options::{SequenceKind, SequenceOptions};

const STEPS: usize = 8;

struct Warped {
    /// For each transformation, its index in [`NAMES`] and its stride.
    warps: Vec<(usize, usize)>,
    steps: usize,
    random_start: bool,
}

pub(super) fn spec(inner: &dyn Dataset, options: &SequenceOptions) -> Result<SequenceSpec> {
    // Images with an extra band cannot have their hue rotated.
    let names = match inner.form().image().map(|shape| shape.channels) {
        Some(2 | 4) => &NAMES[..HUE],
        _ => &NAMES,
    };
    let names = Vec::from_iter(names.iter().map(|&name| name.to_owned()));
    let offer = "images with no full grid of factors, or with sequences=images, can take";
    let chosen = options.choose(&names, offer)?;
    let chosen = chosen.unwrap_or_else(|| (0..names.len()).map(|at| (at, None)).collect());
    let warps = Vec::from_iter(chosen.iter().map(|&(at, stride)| (at, stride.unwrap_or(1))));
    let recipe = (warps.iter()).map(|&(at, stride)| format!("{}{stride}", NAMES[at]));
    let steps = options.frames.map_or(STEPS, |frames| frames - 1);
    Ok(SequenceSpec {
        kind: SequenceKind::Images,
        names: warps.iter().map(|&(at, _)| NAMES[at].into()).collect(),
        steps,
        moved: Vec::new(),
        label: None,
        is_labelled: true,
        turns_hue: warps.iter().any(|&(at, _)| at == HUE),
        recipe: recipe.collect::<String>() + options.start(),
        source: Box::new(Warped {
            warps,
            steps,
            random_start: options.random_start,
        }),
    })
}

impl Warped {
    /// The warp after `moves`. If a transformation moves twice, the later move replaces the
    /// earlier.
    fn warp(&self, moves: impl Iterator<Item = Move>) -> Warp {
        let mut warp = Warp::default();
        for (k, t) in moves {
            let (at, stride) = self.warps[k];
            warp.0[at] = t as f32 * stride as f32;
        }
        warp
    }
}

impl FrameSource for Warped {
    fn pools(&self, inner: &dyn Dataset) -> Vec<Vec<Sequence>> {
        let pool = |k| Vec::from_iter((0..inner.len()).map(|row| Sequence::new(row, Some(k))));
        (0..self.warps.len()).map(pool).collect()
    }

    /// With a random start, the other transformations are each applied at a random step.
    fn frame(&self, _: &dyn Dataset, sequence: Sequence, moves: &[Move]) -> Frame {
        let mut rng = sequence.rng();
        let begun = (0..self.warps.len()).filter(|_| self.random_start);
        let begun = begun.map(|k| (k, rng.random_range(0..=self.steps as u64) as usize));
        Frame {
            row: sequence.subject,
            warp: self.warp(begun.chain(moves.iter().copied())),
        }
    }

    /// A row's step is random, so that it cannot correlate with the rows' order and their factors.
    fn progress(&self, row: usize) -> Option<Move> {
        let mut rng = Sequence::new(row, None).rng();
        let mut below = |count: usize| rng.random_range(0..count as u64) as usize;
        Some((below(self.warps.len()), below(self.steps + 1)))
    }

    fn own_rows(&self, sequence: Sequence) -> Vec<usize> {
        vec![sequence.subject]
    }

    fn still(&self, row: usize) -> Frame {
        let warp = self.warp(self.progress(row).into_iter());
        Frame { row, warp }
    }
}
