//! Means over seeds, and t tests of their differences.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::stats::{centre, max, quantile, sorted, variance};

/// The level of every test and interval.
pub const ALPHA: f64 = 0.05;

/// The power at which a difference counts as detectable.
const POWER: f64 = 0.8;

/// The largest number of seeds that is ever advised.
const MOST_SEEDS: usize = 1000;

/// One quantity over some seeds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    /// The mean.
    pub mean: f64,
    /// The standard deviation with divisor n − 1. One value has none.
    pub deviation: Option<f64>,
    /// The median.
    pub median: f64,
    /// The least and the greatest value.
    pub range: [f64; 2],
    /// The 95% t interval of the mean. One value has none.
    pub interval: Option<[f64; 2]>,
}

impl Summary {
    /// Summarises finite values; `None` if there are none.
    pub fn of(values: &[f64]) -> Option<Self> {
        let least = values.iter().copied().reduce(f64::min)?;
        let (n, mean) = (values.len() as f64, centre(values));
        let deviation = (n > 1.0).then(|| variance(values).sqrt());
        Some(Self {
            mean,
            deviation,
            median: quantile(&mut values.to_vec(), 0.5),
            range: [least, max(values.iter().copied())],
            interval: deviation.map(|deviation| interval(mean, deviation / n.sqrt(), n - 1.0)),
        })
    }
}

/// A two-sided t test of the difference between two means.
///
/// There is none with fewer than two values on a side, or with no spread to test against.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contrast {
    difference: f64,
    error: f64,
    freedom: f64,
    /// The standard error that one seed on each side would have.
    spread: f64,
    /// The degrees of freedom that one more seed on each side adds.
    freedom_per_seed: f64,
}

impl Contrast {
    /// Welch's test, which assumes that the two sides are independent.
    pub fn welch(values: &[f64], baseline: &[f64]) -> Option<Self> {
        let [n, m] = [values, baseline].map(|side| side.len() as f64);
        let [u, v] = [values, baseline].map(variance);
        let (share, total) = (u / n / (u / n + v / m), u + v);
        let contrast = Self {
            difference: centre(values) - centre(baseline),
            error: (u / n + v / m).sqrt(),
            freedom: (share.powi(2) / (n - 1.0) + (1.0 - share).powi(2) / (m - 1.0)).recip(),
            spread: total.sqrt(),
            freedom_per_seed: ((u / total).powi(2) + (v / total).powi(2)).recip(),
        };
        contrast.if_defined(values, baseline)
    }

    /// The paired test, of two lists in the same order of seeds.
    pub fn paired(values: &[f64], baseline: &[f64]) -> Option<Self> {
        let differences = Vec::from_iter(values.iter().zip(baseline).map(|(a, b)| a - b));
        let (n, spread) = (differences.len() as f64, variance(&differences).sqrt());
        let contrast = Self {
            difference: centre(&differences),
            error: spread / n.sqrt(),
            freedom: n - 1.0,
            spread,
            freedom_per_seed: 1.0,
        };
        contrast.if_defined(values, baseline)
    }

    fn if_defined(self, values: &[f64], baseline: &[f64]) -> Option<Self> {
        let size = max(values.iter().chain(baseline).map(|value| value.abs()));
        // Rounding alone gives constant differences a spread, which would make anything significant.
        let has_spread = self.error.is_normal() && self.error > 1e-13 * size;
        (values.len().min(baseline.len()) > 1 && has_spread).then_some(self)
    }

    /// The 95% interval of the difference.
    pub fn interval(&self) -> [f64; 2] {
        interval(self.difference, self.error, self.freedom)
    }

    /// The two-sided p-value.
    pub fn p(&self) -> f64 {
        2.0 * student(self.freedom).sf(self.difference.abs() / self.error)
    }

    /// The approximate smallest true difference that a test at level `alpha` detects with 80%
    /// power.
    pub fn detectable(&self, alpha: f64) -> f64 {
        reach(alpha, self.freedom) * self.error
    }

    /// The number of seeds on each side at which the observed difference would be detectable.
    /// `None` beyond 1,000.
    pub fn seeds_needed(&self, alpha: f64) -> Option<usize> {
        let is_short = |&n: &usize| {
            let freedom = (n - 1) as f64 * self.freedom_per_seed;
            reach(alpha, freedom) * self.spread / (n as f64).sqrt() > self.difference.abs()
        };
        let counts = Vec::from_iter(2..=MOST_SEEDS);
        counts.get(counts.partition_point(is_short)).copied()
    }
}

/// Holm's correction of the p-values, which controls the family-wise error rate.
pub fn holm(p: &[f64]) -> Vec<f64> {
    let (mut corrected, mut floor) = (vec![0.0; p.len()], 0.0);
    for (smaller, (value, place)) in sorted(p.iter().copied()).into_iter().enumerate() {
        floor = (value * (p.len() - smaller) as f64).clamp(floor, 1.0);
        corrected[place] = floor;
    }
    corrected
}

fn student(freedom: f64) -> StudentsT {
    StudentsT::new(0.0, 1.0, freedom).expect("two values have a degree of freedom")
}

fn interval(centre: f64, error: f64, freedom: f64) -> [f64; 2] {
    let half = student(freedom).inverse_cdf(1.0 - ALPHA / 2.0) * error;
    [centre - half, centre + half]
}

/// A detectable difference, in standard errors.
fn reach(alpha: f64, freedom: f64) -> f64 {
    let t = student(freedom);
    t.inverse_cdf(1.0 - alpha / 2.0) + t.inverse_cdf(POWER)
}
