//! Mutual information from bins of equal size, adjusted for chance as by Vinh et al. (2010).

use ndarray::ArrayView1;

use crate::stats::{entropy, ratio, sorted, tally};
use crate::table::{FACTOR_BINS, LATENT_BINS, Labels};

/// So that few rows lie in a bin that straddles two classes.
const BINS_PER_CLASS: usize = 4;

/// Standard deviations by which information must stand out from luck.
const SIGNIFICANT: f64 = 3.0;

/// A factor whose measurements, if it has any, are binned by rank.
pub(crate) struct Ranked {
    classes: Vec<Option<u32>>,
    count: usize,
    pub entropy: f64,
}

/// What some bins tell of a factor.
#[derive(Clone, Copy)]
pub(crate) struct Adjusted {
    /// 0 for what chance gives, and 1 if every bin holds one class.
    pub share: f64,
    /// Its standard deviation under independence.
    noise: f64,
}

impl Adjusted {
    /// The share above `level`, or 0 if luck could explain it.
    pub fn beyond(self, level: f64) -> f64 {
        let excess = self.share - level;
        excess * f64::from(excess > SIGNIFICANT * self.noise)
    }
}

/// Values with their rows, in ascending order.
type Ascending = Vec<(f64, usize)>;

fn ascending(values: impl Iterator<Item = f64>) -> Ascending {
    let mut pairs = sorted(values);
    pairs.retain(|pair| !pair.0.is_nan());
    pairs
}

/// Up to `count` runs of nearly equal length that part no ties, or a run for each of fewer values.
fn bins(pairs: &[(f64, usize)], count: usize) -> Vec<&[(f64, usize)]> {
    let ties = || pairs.chunk_by(|a, b| a.0 == b.0);
    if ties().nth(count).is_none() {
        return ties().collect();
    }
    let (mut runs, mut start, mut end, mut current) = (Vec::new(), 0, 0, 0);
    for tied in ties() {
        let bin = (2 * end + tied.len()) * count / (2 * pairs.len());
        if bin != current && end > start {
            runs.push(&pairs[start..end]);
            start = end;
        }
        (current, end) = (bin, end + tied.len());
    }
    runs.push(&pairs[start..]);
    runs
}

impl Ranked {
    pub fn new(factor: &Labels) -> Self {
        let (mut classes, mut count) = (factor.classes.clone(), factor.count);
        if factor.is_continuous() {
            let pairs = ascending(factor.values.iter().copied());
            let runs = bins(&pairs, FACTOR_BINS);
            for (run, class) in runs.iter().zip(0..) {
                run.iter().for_each(|pair| classes[pair.1] = Some(class));
            }
            count = runs.len();
        }
        let sizes = tally(classes.iter().flatten().map(|&c| c as usize), count);
        Self {
            entropy: entropy(sizes.iter().map(|&n| n as f64)),
            classes,
            count,
        }
    }

    /// What a latent tells of each of the `factors`.
    pub fn all_by_rank(factors: &[Self], latent: ArrayView1<f64>) -> Vec<Adjusted> {
        let pairs = ascending(latent.iter().copied());
        let of = |factor: &Self| factor.told_by(&bins(&pairs, factor.bins(pairs.len())));
        factors.iter().map(of).collect()
    }

    /// What `other` tells of each of the `factors`.
    pub fn all_by_factor(factors: &[Self], other: &Labels) -> Vec<Adjusted> {
        if other.is_continuous() {
            return Self::all_by_rank(factors, ArrayView1::from(&other.values));
        }
        let pairs = ascending(other.values.iter().copied());
        let classes = bins(&pairs, other.count);
        factors.iter().map(|v| v.told_by(&classes)).collect()
    }

    fn bins(&self, rows: usize) -> usize {
        let wanted = (BINS_PER_CLASS * self.count).max(LATENT_BINS);
        wanted.min(rows / 2).max(2)
    }

    /// With the margins fixed, information is `T = Σ n ln n` over the cells, plus a constant.
    fn told_by(&self, bins: &[&[(f64, usize)]]) -> Adjusted {
        let (mut cells, mut class_sizes) = (vec![0; self.count], vec![0; self.count]);
        let (mut bin_sizes, mut found) = (Vec::new(), 0.0);
        for bin in bins {
            let classes = || bin.iter().filter_map(|pair| self.classes[pair.1]);
            classes().for_each(|class| cells[class as usize] += 1);
            let mut size = 0;
            for class in classes().map(|class| class as usize) {
                let n = std::mem::take(&mut cells[class]);
                found += n_ln_n(n);
                class_sizes[class] += n;
                size += n;
            }
            bin_sizes.push(size);
        }
        let rows: usize = bin_sizes.iter().sum();
        let (by_bin, by_class) = (distinct(bin_sizes), distinct(class_sizes));
        let sum = |sizes: &[(usize, f64)], of: &dyn Fn(usize) -> f64| -> f64 {
            sizes.iter().map(|&(size, times)| times * of(size)).sum()
        };
        let expected = sum(&by_bin, &|a| sum(&by_class, &|b| expected_cell(a, b, rows)));
        // Rounding must not pass for room, as where a factor has one class left.
        let room = sum(&by_bin, &n_ln_n) - expected;
        let room = room * f64::from(room > 1e-9 * expected);

        // 2T is chi-squared in a full table. In a sparse one, each pair in a cell adds 2 ln 2.
        let freedom = (sum(&by_bin, &|_| 1.0) - 1.0) * (sum(&by_class, &|_| 1.0) - 1.0);
        let pairs = |n: usize| (n * (n - 1) / 2) as f64;
        let meetings = ratio(
            sum(&by_bin, &pairs) * sum(&by_class, &pairs),
            pairs(rows.max(1)),
        );
        let variance = (freedom / 2.0).min(meetings * n_ln_n(2).powi(2));
        Adjusted {
            share: ratio(found - expected, room).clamp(0.0, 1.0),
            noise: ratio(variance.max(0.0).sqrt(), room),
        }
    }
}

fn n_ln_n(n: usize) -> f64 {
    match n {
        0 | 1 => 0.0,
        _ => n as f64 * (n as f64).ln(),
    }
}

/// Each size above 0, and how often it occurs.
fn distinct(mut sizes: Vec<usize>) -> Vec<(usize, f64)> {
    sizes.retain(|&size| size > 0);
    sizes.sort_unstable();
    let runs = sizes.chunk_by(|a, b| a == b);
    runs.map(|run| (run[0], run.len() as f64)).collect()
}

/// The mean of `n ln n` for the hypergeometric count of a cell with margins `a` and `b`.
fn expected_cell(a: usize, b: usize, rows: usize) -> f64 {
    const NEGLIGIBLE: f64 = 1e-12;
    let (least, most) = ((a + b).saturating_sub(rows), a.min(b));
    let mode = ((a + 1) * (b + 1) / (rows + 2)).clamp(least, most);
    // P(n + 1) / P(n).
    let odds = |n: usize| ((a - n) * (b - n)) as f64 / ((n + 1) * (rows + n + 1 - a - b)) as f64;
    let upwards = (mode..most).scan(1.0, |weight, n| {
        *weight *= odds(n);
        (*weight > NEGLIGIBLE).then_some((n_ln_n(n + 1), *weight))
    });
    let downwards = (least..mode).rev().scan(1.0, |weight, n| {
        *weight /= odds(n);
        (*weight > NEGLIGIBLE).then_some((n_ln_n(n), *weight))
    });
    crate::stats::weighted_mean(upwards.chain(downwards).chain([(n_ln_n(mode), 1.0)]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Factor, FactorKind};

    /// The value is `(I − E[I]) / (H − E[I])` by scikit-learn's `expected_mutual_information`.
    #[test]
    fn the_adjustment_is_that_of_the_hypergeometric_model() {
        let factor = Factor {
            name: String::new(),
            kind: FactorKind::Discrete,
            values: (0..60).map(|row| f64::from(row * row % 7 % 3)).collect(),
        };
        let latent = ndarray::Array1::from_iter((0..60).map(|row| f64::from(row % 7 / 2)));
        let ranked = [Ranked::new(&Labels::new(&factor, 0))];
        let share = Ranked::all_by_rank(&ranked, latent.view())[0].share;
        assert!((share - 0.338_089_079_791).abs() < 1e-9, "{share}");
    }

    #[test]
    fn bins_are_even_and_part_no_ties() {
        let pairs = ascending([5.0, 1.0, 1.0, 1.0, 1.0, f64::NAN, 2.0, 3.0, 4e9].into_iter());
        let sizes = |count| Vec::from_iter(bins(&pairs, count).iter().map(|run| run.len()));
        assert_eq!(sizes(4), [4, 2, 2]);
        assert_eq!(sizes(5), [4, 1, 1, 1, 1]);
    }
}
