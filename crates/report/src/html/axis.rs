//! Linear axes with round ticks.

use unbraid_core::number;

/// About how many intervals between ticks a small chart has room for.
const GAPS: f64 = 4.0;

/// A range of values, never empty, and the distance between its ticks.
pub(super) struct Axis {
    pub low: f64,
    pub high: f64,
    tick: f64,
}

impl Axis {
    /// An axis that covers finite values from `low` to `high` and ends on ticks.
    pub fn values(low: f64, high: f64) -> Self {
        // Differences this small are rounding noise, and their labels would not fit.
        let size = low.abs().max(high.abs());
        let pad = match high - low {
            _ if size < 1e-100 => 1.0,
            span if span < size * 1e-4 => size * 0.1,
            _ => 0.0,
        };
        let (low, high) = (low - pad, high + pad);
        let tick = round_tick(high - low);
        Self {
            low: (low / tick).floor() * tick,
            high: (high / tick).ceil() * tick,
            tick,
        }
    }

    /// An axis from zero to the last step, with whole ticks.
    pub fn steps(last: u64) -> Self {
        let high = last.max(1) as f64;
        let (low, tick) = (0.0, round_tick(high).max(1.0));
        Self { low, high, tick }
    }

    /// Where a value lies: 0 at the low end and 1 at the high end.
    pub fn fraction(&self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low)
    }

    /// Whether a value lies between the ends, apart from rounding.
    pub fn covers(&self, value: f64) -> bool {
        (-1e-6..1.0 + 1e-6).contains(&self.fraction(value))
    }

    /// Each tick's value and label.
    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let first = (self.low / self.tick).round() as i64;
        let last = (self.high / self.tick + 1e-6).floor() as i64;
        (first..=last).map(|i| {
            let value = i as f64 * self.tick;
            (value, self.label(value))
        })
    }

    fn label(&self, value: f64) -> String {
        if value == 0.0 {
            return "0".into();
        }
        let size = self.low.abs().max(self.high.abs());
        let (unit, suffix) = match size {
            1e-3..1e4 => (1.0, String::new()),
            1e4..1e6 => (1e3, "k".into()),
            1e6..1e9 => (1e6, "M".into()),
            _ => {
                let exponent = size.log10().floor();
                let suffix = format!("e{}", number::fixed(exponent, 0));
                (10f64.powf(exponent), suffix)
            }
        };
        let decimals = (-(self.tick / unit).log10() - 1e-6).ceil().max(0.0);
        number::fixed(value / unit, decimals as usize) + &suffix
    }
}

/// One, two or five times a power of ten.
fn round_tick(span: f64) -> f64 {
    let rough = span / GAPS;
    let power = 10f64.powf(rough.log10().floor());
    match rough / power {
        ..1.4 => power,
        ..3.0 => 2.0 * power,
        ..7.0 => 5.0 * power,
        _ => 10.0 * power,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis) -> String {
        let labels: Vec<_> = axis.ticks().map(|(_, label)| label).collect();
        labels.join(" ")
    }

    #[test]
    fn ticks_are_round_and_distinct() {
        assert_eq!(labels(Axis::steps(30_000)), "0 10k 20k 30k");
        assert_eq!(labels(Axis::steps(1)), "0 1");
        assert_eq!(labels(Axis::values(-0.13, 0.21)), "−0.2 −0.1 0 0.1 0.2 0.3");
        assert_eq!(labels(Axis::values(0.0, 0.0)), "−1.0 −0.5 0 0.5 1.0");
        assert_eq!(labels(Axis::values(1.1e-6, 3.9e-6)), "1e−6 2e−6 3e−6 4e−6");
    }
}
