//! A factor's values and classes.

use super::bins::{Extent, FACTOR_BINS};
use crate::stats::{pick, tally};
use crate::{Factor, FactorKind};

/// One factor over the rows of a table.
#[derive(Clone)]
pub(crate) struct Labels {
    pub name: String,
    pub kind: FactorKind,
    /// Its index among the factors as they were given.
    pub source: usize,
    /// NaN where missing.
    pub values: Vec<f64>,
    /// Each row's class, numbered in order of value. A subset of the rows keeps the numbers, so
    /// some may not occur.
    pub classes: Vec<Option<u32>>,
    pub count: usize,
}

impl Labels {
    pub fn new(factor: &Factor, source: usize) -> Self {
        let mut labels = Self {
            name: factor.name.clone(),
            kind: factor.kind,
            source,
            values: factor.values.clone(),
            classes: Vec::new(),
            count: 0,
        };
        if labels.is_continuous() {
            labels.rebin(Extent::of(&factor.values));
        } else {
            (labels.classes, labels.count) = number(&factor.values);
        }
        labels
    }

    pub fn is_continuous(&self) -> bool {
        self.kind == FactorKind::Continuous
    }

    /// Makes the classes the occupied bins of `extent`.
    pub fn rebin(&mut self, extent: Extent) {
        let bins = extent.bin::<FACTOR_BINS>(&self.values);
        let bins: Vec<f64> = (bins.into_iter().zip(&self.values))
            .map(|(bin, &value)| if value.is_nan() { value } else { bin.into() })
            .collect();
        (self.classes, self.count) = number(&bins);
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            name: self.name.clone(),
            values: pick(&self.values, rows),
            classes: pick(&self.classes, rows),
            ..*self
        }
    }

    /// Each row that has a value, with its class.
    pub fn labelled(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        let classes = self.classes.iter().enumerate();
        classes.filter_map(|(row, &class)| Some((row, class? as usize)))
    }

    pub fn labelled_rows(&self) -> Vec<usize> {
        self.labelled().map(|(row, _)| row).collect()
    }

    pub fn class_sizes(&self) -> Vec<usize> {
        tally(self.labelled().map(|(_, class)| class), self.count)
    }

    pub fn rows_by_class(&self) -> Vec<Vec<usize>> {
        let mut rows = vec![Vec::new(); self.count];
        for (row, class) in self.labelled() {
            rows[class].push(row);
        }
        rows
    }
}

/// Numbers the distinct values in ascending order, and counts them.
pub(crate) fn number(values: &[f64]) -> (Vec<Option<u32>>, usize) {
    let mut levels: Vec<f64> = values.iter().copied().filter(|v| !v.is_nan()).collect();
    levels.sort_unstable_by(f64::total_cmp);
    levels.dedup();
    let class = |v: &f64| (!v.is_nan()).then(|| levels.partition_point(|level| level < v) as u32);
    (values.iter().map(class).collect(), levels.len())
}
