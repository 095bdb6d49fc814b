//! The criteria of fairness that a fit can aim at, and their gaps on a sample of rows.

use ndarray::{Array2, Axis};
use statrs::distribution::{ContinuousCDF, Normal};
use unbraid_metrics::stats::max;

use super::{Counts, Measure};

/// What a fit is to make equal between the groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Criterion {
    /// The accuracy on each class.
    EqualizedOdds,
    /// The accuracy on the second of two classes.
    EqualOpportunity,
    /// How often each class is predicted.
    DemographicParity,
    /// The least accuracy of a class in a group is to be high.
    WorstGroupAccuracy,
}

impl Criterion {
    /// Their names, in the order of the variants.
    pub const NAMES: [&str; 4] = [
        "equalized-odds",
        "equal-opportunity",
        "demographic-parity",
        "worst-group-accuracy",
    ];

    /// The criterion with one of the [`Self::NAMES`].
    pub fn named(name: &str) -> Option<Self> {
        let all = [
            Self::EqualizedOdds,
            Self::EqualOpportunity,
            Self::DemographicParity,
            Self::WorstGroupAccuracy,
        ];
        all.into_iter().find(|each| each.name() == name)
    }

    /// Its name in settings.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The measure that reports it.
    pub fn measure(self) -> Measure {
        match self {
            Self::EqualizedOdds => Measure::EoMean,
            Self::EqualOpportunity => Measure::TprGap,
            Self::DemographicParity => Measure::Dp,
            Self::WorstGroupAccuracy => Measure::Wga,
        }
    }

    /// The rates that it compares between the groups.
    pub fn rates(self, counts: &Counts) -> Rates {
        let [hits, rows] = [&counts.correct, &counts.rows].map(|all| all.mapv(|n| n as f64));
        match self {
            Self::DemographicParity => Rates {
                hits: counts.predicted.mapv(|n| n as f64),
                rows: Array2::zeros(rows.dim()) + rows.sum_axis(Axis(0)),
            },
            _ => Rates { hits, rows },
        }
    }

    /// The weights with which the gaps of the classes add up to its gap.
    pub fn class_weights(self, gaps: &[f64]) -> Vec<f64> {
        let largest = gaps
            .iter()
            .position(|&gap| gap == max(gaps.iter().copied()));
        let weight = |class: usize| match self {
            Self::EqualizedOdds => 1.0 / gaps.len() as f64,
            Self::EqualOpportunity => f64::from(class == 1),
            Self::DemographicParity | Self::WorstGroupAccuracy => f64::from(Some(class) == largest),
        };
        (0..gaps.len()).map(weight).collect()
    }

    /// Its gap, without the part that sampling error would explain. Empty cells are passed over.
    /// For worst-group accuracy, the gap is the error rate of the worst cell.
    ///
    /// A difference `d` between two groups, with the standard error `s`, counts as `√(d² − z²s²)`.
    /// So a difference within the noise counts as 0, and a clear one counts almost in full.
    pub fn gap(self, counts: &Counts) -> f64 {
        self.gap_beyond(counts, self.rates(counts).critical_value())
    }

    /// Its gap, where `z` standard errors count as noise.
    pub fn gap_beyond(self, counts: &Counts, z: f64) -> f64 {
        if self == Self::WorstGroupAccuracy {
            return 1.0 - counts.worst_filled_cell();
        }
        let rates = self.rates(counts);
        let of_class = |class: usize| {
            let filled = Vec::from_iter(rates.filled(class));
            let pairs = (0..filled.len()).flat_map(|a| (0..a).map(move |b| [a, b]));
            let squares = pairs.map(|pair| {
                let [a, b] = pair.map(|at| (class, filled[at]));
                let (hits, rows) = (&rates.hits, &rates.rows);
                let pooled = (hits[a] + hits[b] + 1.0) / (rows[a] + rows[b] + 2.0);
                let variance = pooled * (1.0 - pooled) * (1.0 / rows[a] + 1.0 / rows[b]);
                (rates.of(a) - rates.of(b)).powi(2) - z * z * variance
            });
            squares.fold(0.0, f64::max).sqrt()
        };
        let gaps = Vec::from_iter((0..rates.rows.nrows()).map(of_class));
        let weighted = self.class_weights(&gaps).into_iter().zip(&gaps);
        weighted.map(|(weight, gap)| weight * gap).sum()
    }
}

/// A proportion for each class in each group. Both tables are `[classes, groups]`.
pub struct Rates {
    /// The numerators.
    pub hits: Array2<f64>,
    /// The denominators.
    pub rows: Array2<f64>,
}

impl Rates {
    /// The rate of one class in one group.
    pub fn of(&self, cell: (usize, usize)) -> f64 {
        self.hits[cell] / self.rows[cell]
    }

    /// The groups in which the class's rate is defined.
    pub fn filled(&self, class: usize) -> impl Iterator<Item = usize> {
        (0..self.rows.ncols()).filter(move |&group| self.rows[(class, group)] > 0.0)
    }

    /// How many standard errors count as noise. It is 1 for two groups, and grows with the number
    /// of pairs by Bonferroni's correction.
    pub fn critical_value(&self) -> f64 {
        let (groups, normal) = (self.rows.ncols().max(2) as f64, Normal::standard());
        -normal.inverse_cdf(normal.cdf(-1.0) / (groups * (groups - 1.0) / 2.0))
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    fn counts(scale: usize) -> Counts {
        Counts {
            rows: array![[10, 10], [10, 10]] * scale,
            correct: array![[9, 8], [5, 8]] * scale,
            predicted: array![[14, 10], [6, 10]] * scale,
        }
    }

    #[test]
    fn a_gap_counts_in_full_on_many_rows_and_not_at_all_within_the_noise() {
        for (name, expected) in Criterion::NAMES.into_iter().zip([0.2, 0.3, 0.2, 0.5]) {
            let gap = Criterion::named(name).unwrap().gap(&counts(1_000_000));
            assert!((gap - expected).abs() < 1e-5, "{name}: {gap}");
        }
        // The first class's 0.1 is under its standard error. The second's pooled rate is 14/22.
        let second = (0.09_f64 - 14.0 * 8.0 / 484.0 * 0.2).sqrt();
        assert!((Criterion::EqualizedOdds.gap(&counts(1)) - second / 2.0).abs() < 1e-6);
    }
}
