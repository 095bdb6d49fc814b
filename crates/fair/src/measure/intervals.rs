//! 95% intervals of the fairness measures, over the sample of rows.

use ndarray::{Array2, Axis};
use rand_distr::{Beta, Distribution};
use statrs::distribution::{ContinuousCDF, Normal};
use unbraid_metrics::random::{Purpose, Seed};
use unbraid_metrics::stats::{max, quantile};

use super::measures::Share;
use super::{Counts, Measure};

const DRAWS: usize = 2000;
const TAIL: f64 = 0.025;

/// The interval of `measure`, if it is defined. It depends on the counts alone.
pub fn intervals(counts: &Counts, measure: Measure) -> Option<[f64; 2]> {
    let mut shares = counts.shares(measure)?;
    let value = measure.of(&shares.map(Share::rate));
    // With two classes, one class's rates are the complements of the other's, so only one is kept.
    if measure == Measure::Dp && shares.nrows() == 2 {
        shares = shares.select(Axis(0), &[1]);
    }
    let rates = shares.map(Share::rate);
    let [low, high] = match measure {
        Measure::Accuracy | Measure::Wga | Measure::MinGroupAccuracy => of_least(&shares),
        Measure::BalancedAccuracy => {
            let draws = &mut draws(&shares, |drawn| measure.of(&drawn));
            [TAIL, 1.0 - TAIL].map(|level| quantile(draws, level))
        }
        // A gap is a seminorm T of the rates, so |T(p̂) − T(p)| ≤ T(p̂ − p). Percentiles of T itself
        // would never reach 0, and so would call every fair classifier unfair.
        _ => {
            let errors = &mut draws(&shares, |drawn| measure.of(&(drawn - &rates)));
            let reach = quantile(errors, 1.0 - 2.0 * TAIL);
            [value - reach, value + reach]
        }
    };
    Some([low.clamp(0.0, value), high.clamp(value, 1.0)])
}

/// The interval of the lowest rate. The lower end need only hold for the truly worst rate, but the
/// upper end must hold for all rates at once, so it has a Bonferroni correction.
fn of_least(shares: &Array2<Share>) -> [f64; 2] {
    let end = |level: f64| {
        let z = Normal::standard().inverse_cdf(level);
        -max(shares.iter().map(|share| -wilson(share, z)))
    };
    [end(TAIL), end(1.0 - TAIL / shares.len() as f64)]
}

/// The end of Wilson's interval that lies `z` standard errors away.
fn wilson(share: &Share, z: f64) -> f64 {
    let (p, n) = (share.rate(), share.rows);
    let spread = (p * (1.0 - p) / n + z * z / (4.0 * n * n)).sqrt();
    (p + z * z / (2.0 * n) + z * spread) / (1.0 + z * z / n)
}

/// Draws `statistic` of the rates from their Jeffreys posterior. A bootstrap would show no
/// uncertainty for a small cell whose predictions are all correct.
fn draws(shares: &Array2<Share>, statistic: impl Fn(Array2<f64>) -> f64) -> Vec<f64> {
    let posteriors = shares.map(|share| {
        Beta::new(share.hits + 0.5, share.rows - share.hits + 0.5).expect("positive counts")
    });
    let rng = &mut Seed(0).stream(Purpose::Rates, 0);
    let draw = |_| statistic(posteriors.map(|rate| rate.sample(rng)));
    (0..DRAWS).map(draw).collect()
}
