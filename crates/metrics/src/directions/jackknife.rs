//! Intervals, from leaving out one block of the held-out rows at a time.

use std::ops::Range;

use super::ProbeFigure;
use crate::prepared::folds;
use crate::stats::{student_975, variance};

/// Consecutive blocks of rows that divide no group.
pub(super) struct Jackknife {
    pub blocks: Vec<Range<usize>>,
}

impl Jackknife {
    /// At most `count` blocks, for rows in these groups.
    pub fn new(group: &[usize], count: usize) -> Self {
        Self {
            blocks: folds(group, count),
        }
    }

    /// `figure` is given the rows to leave out. Its values lie within `bounds`.
    pub fn estimate(
        &self,
        chance: f64,
        bounds: [f64; 2],
        figure: impl Fn(Range<usize>) -> f64,
    ) -> ProbeFigure {
        let bounded = |value: f64| value.clamp(bounds[0], bounds[1]);
        let value = bounded(figure(0..0));
        let interval = (!self.blocks.is_empty()).then(|| {
            let figures = Vec::from_iter(self.blocks.iter().cloned().map(figure));
            let count = figures.len() as f64;
            let error = (variance(&figures) / count).sqrt() * (count - 1.0);
            let margin = student_975(count - 1.0) * error;
            [value - margin, value + margin].map(bounded)
        });
        ProbeFigure {
            value,
            interval,
            chance,
        }
    }
}
