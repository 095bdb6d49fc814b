//! How far a column's least and greatest values would move in another table of this size.
//!
//! Bin edges depend on the extremes, and move a binned score as much as all other rows do.
//! Resampling the rows cannot show this, because no resample exceeds the observed extremes. So each
//! tail is modelled as exponential beyond its outermost few values, and redrawn.

use rand::RngExt;
use rand_distr::Exp1;

use crate::prepared::{Extent, Partition};
use crate::random::Stream;
use crate::stats::mean;

const TAIL_VALUES: usize = 10;

pub(super) struct Tails {
    pub observed: Extent,
    negated_low: Tail,
    high: Tail,
}

impl Tails {
    /// Fits both tails, ignoring NaN. Rows of a group may be near copies, so a group counts once.
    pub fn fit(column: &[f64], partition: &Partition) -> Self {
        let tail = |sign: f64| {
            let outermost =
                |rows: &[usize]| crate::stats::max(rows.iter().map(|&row| sign * column[row]));
            Tail::fit(
                partition
                    .groups()
                    .map(outermost)
                    .filter(|z| z.is_finite())
                    .collect(),
            )
        };
        Self {
            observed: Extent::of(column),
            negated_low: tail(-1.0),
            high: tail(1.0),
        }
    }

    pub fn draw(&self, rng: &mut Stream) -> Extent {
        Extent {
            low: -self.negated_low.draw_greatest(rng),
            high: self.high.draw_greatest(rng),
        }
    }
}

/// `count` values lie beyond `start`, by `scale` on average.
#[derive(Default)]
struct Tail {
    start: f64,
    count: usize,
    scale: f64,
}

impl Tail {
    fn fit(mut values: Vec<f64>) -> Self {
        if values.is_empty() {
            return Self::default();
        }
        let count = (values.len() / 4).min(TAIL_VALUES);
        let (beyond, &mut start, _) = values.select_nth_unstable_by(count, |a, b| b.total_cmp(a));
        Self {
            start,
            count,
            scale: mean(beyond.iter().map(|value| value - start)).max(0.0),
        }
    }

    fn draw_greatest(&self, rng: &mut Stream) -> f64 {
        let excesses = (0..self.count).map(|_| rng.sample::<f64, _>(Exp1));
        self.start + self.scale * excesses.fold(0.0, f64::max)
    }
}
