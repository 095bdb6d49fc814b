//! The usual formulas on a matrix of how much each flow (row) changes each factor (column).

use ndarray::{ArrayView1, ArrayView2, s};

use crate::metric::modularity::of_strengths;
use crate::shared::importance::{completeness, disentanglement};
use crate::stats::mean;

/// The scores of a matrix of effects. Each is `None` if the matrix has too few rows or columns.
pub struct EffectScores {
    /// As in MIG: a factor's largest effect minus its second largest.
    pub gap: Option<f64>,
    /// As in DCI.
    pub disentanglement: Option<f64>,
    /// As in DCI.
    pub completeness: Option<f64>,
    /// Ridgeway and Mozer's modularity.
    pub modularity: Option<f64>,
}

impl EffectScores {
    /// Scores `effects`, whose first `moved` columns are the factors that some flow should change.
    pub fn of(effects: ArrayView2<f64>, moved: usize) -> Self {
        let (flows, factors) = effects.dim();
        let moved = effects.slice(s![.., ..moved]);
        let gap = |column: ArrayView1<f64>| {
            let mut sorted = column.to_vec();
            sorted.sort_by(|a, b| b.total_cmp(a));
            sorted[0] - sorted[1]
        };
        Self {
            gap: (flows > 1).then(|| mean(moved.columns().into_iter().map(gap))),
            disentanglement: (factors > 1).then(|| disentanglement(effects)),
            completeness: (flows > 1).then(|| completeness(moved)),
            modularity: (factors > 1).then(|| of_strengths(effects)),
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_flow_that_also_changes_the_subject_is_less_disentangled() {
        let clean = EffectScores::of(array![[0.8, 0.0, 0.0], [0.0, 0.6, 0.0]].view(), 2);
        assert!((clean.gap.unwrap() - 0.7).abs() < 1e-12);
        assert!(clean.disentanglement.unwrap() > 0.999 && clean.modularity == Some(1.0));
        let leaky = EffectScores::of(array![[0.8, 0.0, 0.8], [0.0, 0.6, 0.0]].view(), 2);
        let expected = (1.6 * (1.0 - 2_f64.ln() / 3_f64.ln()) + 0.6) / 2.2;
        assert!((leaky.disentanglement.unwrap() - expected).abs() < 1e-6);
        assert_eq!(leaky.modularity, Some(0.75));
        assert!(leaky.completeness.unwrap() > 0.999);
    }
}
