//! A factor as the columns that a probe predicts.

use std::cmp::Reverse;
use std::ops::Range;

use ndarray::Array2;

use super::ProbeMeasure;
use crate::FactorKind;
use crate::input::Defined;
use crate::prepared::{Labels, number};
use crate::shared::adjusted::classes_by_rank;
use crate::shared::design::MAX_CLASSES;
use crate::stats::{pick, standardised, tally};

/// An ordered factor with more values than this is cut into ten levels of equal size.
const MOST_LEVELS: usize = 20;

/// Dimensions and erasure look at this many of the commonest classes.
const LEADING_LEVELS: usize = 100;

/// The columns are the value, if the factor is ordered, and then an indicator of each level.
///
/// The levels of an ordered factor reveal the directions in which it bends the code, such as the
/// second one of an angle.
pub(super) struct Targets {
    /// The standardised values of an ordered factor.
    pub values: Option<Vec<f64>>,
    /// Each row's class or bin, numbered from the commonest.
    pub levels: Vec<usize>,
    /// How many rows each level has.
    pub sizes: Vec<usize>,
    /// Whether the levels are classes, which a probe may be asked to name.
    pub has_classes: bool,
}

impl Targets {
    pub fn new(factor: &Labels, rows: &[usize]) -> Defined<Self> {
        let values = pick(&factor.values, rows);
        let (mut levels, mut count) = number(&values);
        let is_ordered = factor.is_continuous() || factor.kind == FactorKind::Discrete && count > 2;
        let is_binned = is_ordered && count > MOST_LEVELS;
        if is_binned {
            (levels, count) = classes_by_rank(&factor.select(rows));
        } else if count > MAX_CLASSES {
            return Err(format!("it has over {MAX_CLASSES} classes"));
        }
        let levels = Vec::from_iter(levels.into_iter().flatten().map(|level| level as usize));
        let sizes = tally(levels.iter().copied(), count);
        let mut by_size = Vec::from_iter(0..count);
        by_size.sort_by_key(|&level| Reverse(sizes[level]));
        let mut rank = vec![0; count];
        (by_size.iter().enumerate()).for_each(|(place, &level)| rank[level] = place);
        Ok(Self {
            values: is_ordered.then(|| standardised(&values)),
            levels: pick(&rank, &levels),
            sizes: pick(&sizes, &by_size),
            has_classes: !is_binned && !factor.is_continuous(),
        })
    }

    pub fn measure(&self) -> ProbeMeasure {
        match self.values {
            Some(_) => ProbeMeasure::R2,
            None => ProbeMeasure::BalancedAccuracy,
        }
    }

    /// The column of the value, or no column.
    pub fn value_columns(&self) -> Range<usize> {
        0..usize::from(self.values.is_some())
    }

    pub fn level_columns(&self) -> Range<usize> {
        let first = self.value_columns().end;
        first..first + self.sizes.len()
    }

    pub fn leading_level_columns(&self) -> Range<usize> {
        let all = self.level_columns();
        all.start..all.end.min(all.start + LEADING_LEVELS)
    }

    pub fn width(&self) -> usize {
        self.level_columns().end
    }

    /// `[rows, columns]`
    pub fn matrix(&self, rows: impl ExactSizeIterator<Item = usize>) -> Array2<f64> {
        let mut matrix = Array2::zeros((rows.len(), self.width()));
        for (mut out, row) in matrix.rows_mut().into_iter().zip(rows) {
            if let Some(values) = &self.values {
                out[0] = values[row];
            }
            out[self.level_columns().start + self.levels[row]] = 1.0;
        }
        matrix
    }
}
