//! Sequences on a full factor grid: one factor rises, and the others stay.

use rand::RngExt;
use unbraid_core::Result;
use unbraid_core::text::quote;

use super::source::{Frame, FrameSource, Move, Sequence, SequenceSpec};
use crate::error::bad_sequences;
use crate::sequence_options::{Chosen, SequenceKind, SequenceOptions};
use crate::{Dataset, FullGrid};

/// The fewest classes of a factor to walk along by default. With fewer, it is rarely a scale.
const LEAST_CLASSES: usize = 5;
const MOST_STEPS: usize = 8;

/// The classes of dSprites and of Shapes3D, each with its usual steps and strides. Larger strides
/// would turn a square sprite onto itself.
const PROTOCOLS: [(&[usize], usize, &[usize]); 2] = [
    (&[3, 6, 40, 32, 32], 5, &[1, 1, 2, 6, 6]),
    (&[10, 10, 10, 8, 4, 15], 7, &[1; 6]),
];

struct Walks {
    grid: FullGrid,
    /// For each transformation, its factor and its stride.
    walks: Vec<(usize, usize)>,
    steps: usize,
    random_start: bool,
}

/// Whether to walk on `data` when the kind is left open.
pub(super) fn suits(data: &dyn Dataset, options: &SequenceOptions) -> bool {
    FullGrid::of(data).is_some_and(|grid| {
        let is_named = options.transformations.is_some();
        grid.sizes().len() > 1 && (is_named || !usual(data, &grid).is_empty())
    })
}

fn usual(data: &dyn Dataset, grid: &FullGrid) -> Vec<Chosen> {
    let is_scale =
        |&k: &usize| data.factors()[k].labels.is_empty() && grid.sizes()[k] >= LEAST_CLASSES;
    let factors = (0..grid.sizes().len()).filter(is_scale);
    factors.map(|k| (k, None)).collect()
}

pub(super) fn spec(
    source: &str,
    data: &dyn Dataset,
    options: &SequenceOptions,
) -> Result<SequenceSpec> {
    let Some(grid) = FullGrid::of(data).filter(|grid| !grid.sizes().is_empty()) else {
        let detail = "to walk along a factor, every combination of the factors must occur once; \
                      give such --factors, or warp the images with --set sequences=images";
        return Err(bad_sequences(source, detail));
    };
    let names = Vec::from_iter(data.factors().iter().map(|factor| factor.name.clone()));
    let offer = "warp the images with --set sequences=images, or choose among the factors";
    let chosen = options.choose(&names, offer)?;
    let (chosen, sizes) = (chosen.unwrap_or_else(|| usual(data, &grid)), grid.sizes());
    let room = |&(k, stride): &Chosen| (sizes[k] - 1) / stride.unwrap_or(1);
    let Some(tightest) = chosen.iter().min_by_key(|chosen| room(chosen)) else {
        let detail = format!(
            "no ordered factor has {LEAST_CLASSES} classes or more; \
             name some with --set transformations=A,B"
        );
        return Err(bad_sequences(source, detail));
    };
    let steps = (options.frames).map_or(room(tightest).clamp(1, MOST_STEPS), |frames| frames - 1);
    if steps > room(tightest) {
        let (name, classes) = (quote(&names[tightest.0]), sizes[tightest.0]);
        let detail = format!(
            "{name} has {classes} classes, too few for {} frames at a stride of {}; \
             lower 'frames' or the stride, or leave it out of 'transformations'",
            steps + 1,
            tightest.1.unwrap_or(1)
        );
        return Err(bad_sequences(source, detail));
    }
    let protocol = (PROTOCOLS.iter()).find(|known| (known.0, known.1) == (sizes, steps));
    let widest = |k: usize| protocol.map_or((sizes[k] - 1) / steps, |known| known.2[k]);
    let walk = |&(k, stride): &Chosen| (k, stride.unwrap_or_else(|| widest(k)));
    let walks = Vec::from_iter(chosen.iter().map(walk));
    let recipe = walks.iter().map(|(k, stride)| format!("{k}by{stride}"));
    Ok(SequenceSpec {
        kind: SequenceKind::Factors,
        names: walks.iter().map(|&(k, _)| names[k].clone()).collect(),
        steps,
        moved: walks.iter().map(|&(k, _)| k).collect(),
        label: None,
        is_labelled: true,
        turns_hue: false,
        recipe: Vec::from_iter(recipe).join("+") + options.start(),
        source: Box::new(Walks {
            grid,
            walks,
            steps,
            random_start: options.random_start,
        }),
    })
}

impl FrameSource for Walks {
    fn pools(&self, inner: &dyn Dataset) -> Vec<Vec<Sequence>> {
        let pool = |(k, &(factor, _)): (usize, &(usize, usize))| {
            let firsts = (0..inner.len()).filter(|&row| inner.factor_value(row, factor) == 0.0);
            firsts.map(|row| Sequence::new(row, Some(k))).collect()
        };
        self.walks.iter().enumerate().map(pool).collect()
    }

    /// At a random start, a walk begins at any class that leaves room for its steps.
    fn frame(&self, inner: &dyn Dataset, sequence: Sequence, moves: &[Move]) -> Frame {
        let (sizes, mut rng) = (self.grid.sizes(), sequence.rng());
        let class = |k| inner.factor_value(sequence.subject, k) as usize;
        let mut classes = Vec::from_iter((0..sizes.len()).map(class));
        for (k, &(factor, stride)) in self.walks.iter().enumerate() {
            let spare = usize::from(self.random_start) * (sizes[factor] - 1 - self.steps * stride);
            let start = rng.random_range(0..=spare as u64) as usize;
            if let Some((_, t)) = moves.iter().find(|&&(moved, _)| moved == k) {
                classes[factor] = start + t * stride;
            }
        }
        Frame::plain(self.grid.row(classes))
    }

    fn progress(&self, _: usize) -> Option<Move> {
        None
    }

    /// No row belongs to one walk alone, since each lies on the walks of several factors.
    fn own_rows(&self, _: Sequence) -> Vec<usize> {
        Vec::new()
    }
}
