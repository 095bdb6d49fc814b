//! Small statistics of one column.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The mean, or NaN if there are no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values
        .into_iter()
        .fold((0.0, 0_usize), |(sum, count), x| (sum + x, count + 1));
    sum / count as f64
}

/// The mean of `(value, weight)` pairs.
pub(crate) fn weighted_mean(pairs: impl IntoIterator<Item = (f64, f64)>) -> f64 {
    let (sum, total) = pairs
        .into_iter()
        .fold((0.0, 0.0), |(sum, total), (x, w)| (sum + w * x, total + w));
    sum / total
}

/// The variance with divisor n − 1, or 0 for a single value.
pub(crate) fn variance(values: &[f64]) -> f64 {
    let centre = centre(values);
    let squares: f64 = values.iter().map(|x| (x - centre).powi(2)).sum();
    squares / (values.len().max(2) - 1) as f64
}

/// The mean, computed relative to the first value so that it is exact for a constant column.
pub(crate) fn centre(values: &[f64]) -> f64 {
    let Some(&first) = values.first() else {
        return 0.0;
    };
    first + mean(values.iter().map(|x| x - first))
}

/// The mean and standard deviation (divisor n) of a column.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    pub mean: f64,
    pub deviation: f64,
}

impl Scale {
    pub fn of(values: &[f64]) -> Self {
        let centre = centre(values);
        let squares = values.iter().map(|x| (x - centre).powi(2));
        Self {
            mean: centre,
            deviation: mean(squares).max(0.0).sqrt(),
        }
    }

    /// The z-score of `x`, or 0 if the column is constant.
    pub fn standardise(self, x: f64) -> f64 {
        ratio(x - self.mean, self.deviation)
    }
}

pub(crate) fn standardised(values: &[f64]) -> Vec<f64> {
    let scale = Scale::of(values);
    values.iter().map(|&x| scale.standardise(x)).collect()
}

/// `a / b`, or 0 if `b` is not positive.
pub(crate) fn ratio(a: f64, b: f64) -> f64 {
    if b > 0.0 { a / b } else { 0.0 }
}

/// The standard errors in half of a 95% interval, with these degrees of freedom or at least one.
pub(crate) fn student_975(freedom: f64) -> f64 {
    let student = StudentsT::new(0.0, 1.0, freedom.max(1.0));
    student.expect("a positive freedom").inverse_cdf(0.975)
}

/// The largest of the values.
pub fn max(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::NEG_INFINITY, f64::max)
}

/// The index of the first largest value.
pub(crate) fn argmax(values: impl IntoIterator<Item = f64>) -> usize {
    let mut best = (0, f64::NEG_INFINITY);
    for (place, value) in values.into_iter().enumerate() {
        if value > best.1 {
            best = (place, value);
        }
    }
    best.0
}

/// The largest value minus the second largest.
pub(crate) fn gap(values: impl IntoIterator<Item = f64>) -> f64 {
    let (mut first, mut second) = (f64::NEG_INFINITY, f64::NEG_INFINITY);
    for value in values {
        second = second.max(value.min(first));
        first = first.max(value);
    }
    first - second
}

/// The share of places at which two lists agree.
pub(crate) fn accuracy(predicted: &[usize], actual: &[usize]) -> f64 {
    mean(predicted.iter().zip(actual).map(|(a, b)| f64::from(a == b)))
}

/// NumPy's linear quantile of at least one value. Reorders `values`.
pub fn quantile(values: &mut [f64], q: f64) -> f64 {
    let position = q * (values.len() - 1) as f64;
    let (_, &mut below, rest) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    let above = rest.iter().copied().reduce(f64::min).unwrap_or(below);
    below + position.fract() * (above - below)
}

/// Each value with its index, in ascending order.
pub(crate) fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<(f64, usize)> {
    let mut pairs: Vec<_> = values.into_iter().zip(0..).collect();
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    pairs
}

/// Ranks from 1, with ties given their average.
pub(crate) fn ranks(values: &[f64]) -> Vec<f64> {
    let mut ranks = vec![0.0; values.len()];
    let mut below = 0;
    for tied in sorted(values.iter().copied()).chunk_by(|a, b| a.0 == b.0) {
        for &(_, place) in tied {
            ranks[place] = below as f64 + (tied.len() + 1) as f64 / 2.0;
        }
        below += tied.len();
    }
    ranks
}

/// How often each number below `count` occurs.
pub fn tally(classes: impl IntoIterator<Item = usize>, count: usize) -> Vec<usize> {
    let mut counts = vec![0; count];
    for class in classes {
        counts[class] += 1;
    }
    counts
}

/// The entropy of a distribution that is proportional to `weights`, in nats.
pub(crate) fn entropy(weights: impl IntoIterator<Item = f64> + Clone) -> f64 {
    let total: f64 = weights.clone().into_iter().sum();
    let shares = weights.into_iter().filter(|&w| w > 0.0).map(|w| w / total);
    shares.map(|p| -p * p.ln()).sum()
}

/// The values at these indices.
pub fn pick<T: Copy>(values: &[T], places: &[usize]) -> Vec<T> {
    places.iter().map(|&place| values[place]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_go_to_the_lowest_place_and_leave_no_gap() {
        assert_eq!(argmax([1.0, 3.0, 3.0]), 1);
        assert_eq!(gap([1.0, 3.0, 3.0]), 0.0);
        assert_eq!(gap([5.0, 1.0, 3.0]), 2.0);
        assert_eq!(ranks(&[2.0, 0.0, 2.0, -0.0]), [3.5, 1.5, 3.5, 1.5]);
    }

    #[test]
    fn quantiles_interpolate() {
        assert_eq!(quantile(&mut [4.0, 0.0, 2.0], 0.75), 3.0);
        assert_eq!(quantile(&mut [7.0], 0.99), 7.0);
    }

    #[test]
    fn a_constant_column_has_exactly_no_deviation() {
        assert_eq!(Scale::of(&[0.1; 1000]).deviation, 0.0);
    }
}
