//! Accuracy and the gaps between groups, from a classifier's counts.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use unbraid_metrics::stats::{max, mean};

use super::Cells;

/// A measure of a classifier, from 0 to 1.
///
/// `A(y, g)` is the accuracy on class `y` in group `g`, and a gap is the largest value over the
/// groups less the smallest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// The share of rows that are right.
    Accuracy,
    /// The mean of the classes' accuracies.
    BalancedAccuracy,
    /// The mean over `y` of the gap of `A(y, ·)`.
    EoMean,
    /// The largest of those gaps.
    EoMax,
    /// The mean over `y` and pairs of groups of `|A(y, g) − A(y, g′)|`.
    EoPairwise,
    /// The gap of `A(1, ·)`, for two classes.
    TprGap,
    /// The gap of `A(0, ·)`, for two classes.
    FprGap,
    /// The gap of `P(ŷ = c | g)`, for the class `c` where it is largest.
    Dp,
    /// The least `A(y, g)`.
    Wga,
    /// The least accuracy of a whole group.
    MinGroupAccuracy,
}

impl Measure {
    /// All of them.
    pub const ALL: [Self; 10] = [
        Self::Accuracy,
        Self::BalancedAccuracy,
        Self::EoMean,
        Self::EoMax,
        Self::EoPairwise,
        Self::TprGap,
        Self::FprGap,
        Self::Dp,
        Self::Wga,
        Self::MinGroupAccuracy,
    ];

    /// Its name in JSON.
    pub fn key(self) -> &'static str {
        match self {
            Self::Accuracy => "accuracy",
            Self::BalancedAccuracy => "balanced_accuracy",
            Self::EoMean => "eo_mean",
            Self::EoMax => "eo_max",
            Self::EoPairwise => "eo_pairwise",
            Self::TprGap => "tpr_gap",
            Self::FprGap => "fpr_gap",
            Self::Dp => "dp",
            Self::Wga => "wga",
            Self::MinGroupAccuracy => "min_group_accuracy",
        }
    }

    /// Its value from the rates that [`Counts::shares`] gives for it.
    pub(super) fn of(self, rates: &Array2<f64>) -> f64 {
        let least = || -max(rates.iter().map(|rate| -rate));
        let gap = |rates: ArrayView1<f64>| {
            max(rates.iter().copied()) + max(rates.iter().map(|rate| -rate))
        };
        let gaps = || rates.rows().into_iter().map(gap);
        match self {
            Self::Accuracy | Self::BalancedAccuracy => mean(rates.iter().copied()),
            Self::Wga | Self::MinGroupAccuracy => least(),
            Self::EoMean => mean(gaps()),
            Self::EoMax | Self::Dp | Self::TprGap | Self::FprGap => max(gaps()),
            Self::EoPairwise => mean(rates.rows().into_iter().map(mean_difference)),
        }
    }
}

/// The mean of `|a − b|` over the pairs of values.
fn mean_difference(values: ArrayView1<f64>) -> f64 {
    let mut values = values.to_vec();
    values.sort_by(f64::total_cmp);
    let n = values.len() as f64;
    // The step between two neighbours lies within every pair that straddles it.
    let step = |(below, pair): (usize, &[f64])| {
        let below = below as f64 + 1.0;
        below * (n - below) * (pair[1] - pair[0])
    };
    values.windows(2).enumerate().map(step).sum::<f64>() / (n * (n - 1.0) / 2.0).max(1.0)
}

/// All that the measures depend on. Each table is `[classes, groups]`.
#[derive(Clone, Debug)]
pub struct Counts {
    /// The number of rows in each cell.
    pub rows: Array2<usize>,
    /// Those that are classified correctly.
    pub correct: Array2<usize>,
    /// The rows of a group that are given each class.
    pub predicted: Array2<usize>,
}

impl Counts {
    /// A prediction beyond the classes is wrong for every row.
    pub fn new(cells: &Cells, predicted: &[usize]) -> Self {
        let zeros = || Array2::zeros(cells.shape);
        let mut counts = Self {
            rows: zeros(),
            correct: zeros(),
            predicted: zeros(),
        };
        for ((&y, &g), &guess) in cells.classes.iter().zip(&cells.groups).zip(predicted) {
            counts.rows[(y, g)] += 1;
            counts.correct[(y, g)] += usize::from(guess == y);
            if let Some(count) = counts.predicted.get_mut((guess, g)) {
                *count += 1;
            }
        }
        counts
    }

    /// `None` if a rate that it needs has no rows, or if it needs two classes and there are more.
    pub fn value(&self, measure: Measure) -> Option<f64> {
        Some(measure.of(&self.shares(measure)?.map(Share::rate)))
    }

    /// The least accuracy of the cells that have rows, which is defined where `wga` is not.
    pub fn worst_filled_cell(&self) -> f64 {
        let cells = self.correct.iter().zip(&self.rows);
        let filled = cells.filter(|&(_, &rows)| rows > 0);
        -max(filled.map(|(&correct, &rows)| -(correct as f64) / rows as f64))
    }

    /// The shares that `measure` is a function of.
    pub(super) fn shares(&self, measure: Measure) -> Option<Array2<Share>> {
        let as_row = |sums: Array1<usize>| sums.insert_axis(Axis(0));
        let both = |part: &dyn Fn(&Array2<usize>) -> Array2<usize>| {
            [part(&self.correct), part(&self.rows)]
        };
        let [hits, rows] = match measure {
            Measure::Accuracy => both(&|table| Array2::from_elem((1, 1), table.sum())),
            Measure::BalancedAccuracy => both(&|table| as_row(table.sum_axis(Axis(1)))),
            Measure::MinGroupAccuracy => both(&|table| as_row(table.sum_axis(Axis(0)))),
            Measure::TprGap | Measure::FprGap if self.rows.nrows() != 2 => return None,
            Measure::TprGap => both(&|table| as_row(table.row(1).to_owned())),
            Measure::FprGap => both(&|table| as_row(table.row(0).to_owned())),
            Measure::Dp => {
                let sizes = self.rows.sum_axis(Axis(0));
                let sizes = sizes.broadcast(self.rows.dim())?.to_owned();
                [self.predicted.clone(), sizes]
            }
            _ => both(&Array2::clone),
        };
        let share = |(at, &rows): ((usize, usize), &usize)| Share {
            hits: hits[at] as f64,
            rows: rows as f64,
        };
        let shares = Vec::from_iter(rows.indexed_iter().map(share));
        let is_defined = rows.iter().all(|&rows| rows > 0);
        Array2::from_shape_vec(rows.dim(), shares)
            .ok()
            .filter(|_| is_defined)
    }
}

/// A proportion: `hits` out of `rows`.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub hits: f64,
    pub rows: f64,
}

impl Share {
    pub fn rate(&self) -> f64 {
        self.hits / self.rows
    }
}
