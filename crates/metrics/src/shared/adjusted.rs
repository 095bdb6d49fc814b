//! Mutual information from equal-frequency bins, adjusted for chance as by Vinh et al. (2010).

use crate::prepared::{Extent, FACTOR_BINS, LATENT_BINS, Labels};
use crate::stats::{entropy, ratio, sorted, tally};

/// A bin that straddles two classes loses about half a nat on its rows. With this many bins for each
/// boundary and nat, that is 4% of the factor's entropy.
const BINS_PER_BOUNDARY: f64 = 12.0;

/// Information is significant if it exceeds chance by this many standard deviations.
const SIGNIFICANT: f64 = 3.0;

/// A factor's classes. A continuous factor is binned by rank.
pub(crate) struct Ranked {
    classes: Vec<Option<u32>>,
    count: usize,
    sizes: Vec<usize>,
}

/// The adjusted mutual information between some bins and a factor.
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
pub(crate) type Run = [(f64, usize)];

pub(crate) fn ascending(values: impl Iterator<Item = f64>) -> Vec<(f64, usize)> {
    let mut pairs = sorted(values);
    pairs.retain(|pair| !pair.0.is_nan());
    pairs
}

/// Splits `pairs` into up to `count` bins of nearly equal size, keeping ties together. With at most
/// `count` distinct values, each gets its own bin.
pub(crate) fn bins(pairs: &Run, count: usize) -> Vec<&Run> {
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

/// A continuous factor's classes in equal-frequency bins, and the number of bins.
pub(crate) fn classes_by_rank(factor: &Labels) -> (Vec<Option<u32>>, usize) {
    let (pairs, mut classes) = (
        ascending(factor.values.iter().copied()),
        factor.classes.clone(),
    );
    let runs = bins(&pairs, FACTOR_BINS);
    for (run, class) in runs.iter().zip(0..) {
        run.iter().for_each(|pair| classes[pair.1] = Some(class));
    }
    (classes, runs.len())
}

impl Ranked {
    pub fn new(factor: &Labels) -> Self {
        let (classes, count) = match factor.is_continuous() {
            true => classes_by_rank(factor),
            false => (factor.classes.clone(), factor.count),
        };
        let sizes = tally(classes.iter().flatten().map(|&c| c as usize), count);
        Self {
            classes,
            count,
            sizes,
        }
    }

    /// The information of `other` about each of the `factors`.
    pub fn all_by_factor(factors: &[Self], other: &Labels) -> Vec<Adjusted> {
        let pairs = ascending(other.values.iter().copied());
        let of = |factor: &Self| match other.is_continuous() {
            true => factor.told_by(&factor.bins(&pairs)),
            false => factor.told_by(&bins(&pairs, other.count)),
        };
        factors.iter().map(of).collect()
    }

    /// A latent's bins, fine enough for this factor.
    pub fn bins<'a>(&self, pairs: &'a Run) -> Vec<&'a Run> {
        let entropy = entropy(self.sizes.iter().map(|&n| n as f64));
        let wanted = ratio(
            BINS_PER_BOUNDARY * self.count.saturating_sub(1) as f64,
            entropy,
        );
        // Rounding up to a multiple makes the edges include those of a continuous factor's bins.
        let wanted = (wanted.ceil() as usize)
            .max(LATENT_BINS)
            .next_multiple_of(FACTOR_BINS);
        bins(pairs, wanted.min(pairs.len() / 2).max(2))
    }

    /// Those bins, with neighbours joined if they favour one class and lie within `width`.
    pub fn coarse_bins<'a>(&self, pairs: &'a Run, width: f64) -> Vec<&'a Run> {
        let mut cells = vec![0; self.count];
        let mut favoured = |bin: &Run| {
            self.classes_in(bin).for_each(|class| cells[class] += 1);
            let share =
                |class: usize| (ratio(cells[class] as f64, self.sizes[class] as f64), class);
            let best = self
                .classes_in(bin)
                .map(share)
                .max_by(|a, b| a.0.total_cmp(&b.0));
            self.classes_in(bin).for_each(|class| cells[class] = 0);
            best.map(|best| best.1)
        };
        let (mut runs, mut start, mut end, mut first) = (Vec::new(), 0, 0, None);
        for bin in self.bins(pairs) {
            let (class, middle) = (favoured(bin), bin[bin.len() / 2].0);
            if first.is_none_or(|(own, from)| own != class || middle - from > width) {
                runs.extend((end > start).then(|| &pairs[start..end]));
                (start, first) = (end, Some((class, middle)));
            }
            end += bin.len();
        }
        runs.push(&pairs[start..]);
        runs
    }

    /// The range of a latent's medians over the factor's classes.
    pub fn reach(&self, pairs: &Run) -> f64 {
        let mut seen = vec![0; self.count];
        let medians = pairs.iter().filter(|pair| {
            self.classes[pair.1].is_some_and(|class| {
                seen[class as usize] += 1;
                seen[class as usize] == self.sizes[class as usize].div_ceil(2)
            })
        });
        Extent::of(&Vec::from_iter(medians.map(|pair| pair.0)))
            .width()
            .max(0.0)
    }

    fn classes_in(&self, bin: &Run) -> impl Iterator<Item = usize> {
        bin.iter()
            .filter_map(|pair| Some(self.classes[pair.1]? as usize))
    }

    /// The joint information of two latents about the factor, from the product of their bins.
    pub fn told_by_both(&self, latents: [Vec<(f64, usize)>; 2]) -> Adjusted {
        let rows = self.classes.len();
        let count = self
            .bins(&latents[0])
            .len()
            .max(self.bins(&latents[1]).len());
        let count = count.min((rows / 2).isqrt()).max(2);
        let mut cells = vec![0; rows];
        for pairs in &latents {
            for (bin, run) in bins(pairs, count).into_iter().enumerate() {
                run.iter()
                    .for_each(|pair| cells[pair.1] = cells[pair.1] * count + bin);
            }
        }
        let cells = ascending(cells.into_iter().map(|cell| cell as f64));
        self.told_by(&bins(&cells, count * count))
    }

    /// The information of `bins` about the factor. With the margins fixed, it is `T = Σ n ln n`
    /// over the cells, plus a constant.
    pub fn told_by(&self, bins: &[&Run]) -> Adjusted {
        let (mut cells, mut class_sizes) = (vec![0; self.count], vec![0; self.count]);
        let (mut bin_sizes, mut found) = (Vec::new(), 0.0);
        for bin in bins {
            self.classes_in(bin).for_each(|class| cells[class] += 1);
            let mut size = 0;
            for class in self.classes_in(bin) {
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
        // Treat a denominator at the level of rounding error as 0, as when a factor has one class
        // left.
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
    use rand::RngExt;

    use super::*;
    use crate::random::{Purpose, Seed};
    use crate::{Factor, FactorKind};

    /// The value is `(I − E[I]) / (H − E[I])` by scikit-learn's `expected_mutual_information`.
    #[test]
    fn the_adjustment_is_that_of_the_hypergeometric_model() {
        let factor = Factor::new(
            "",
            FactorKind::Discrete,
            (0..60).map(|row| f64::from(row * row % 7 % 3)).collect(),
        );
        let latent = ascending((0..60).map(|row| f64::from(row % 7 / 2)));
        let ranked = Ranked::new(&Labels::new(&factor, 0));
        let share = ranked.told_by(&ranked.bins(&latent)).share;
        assert!((share - 0.338_089_079_791).abs() < 1e-9, "{share}");
    }

    #[test]
    fn the_noise_is_about_that_of_shuffles() {
        for (rows, classes) in [(100, 10), (3000, 2), (3000, 40)] {
            let factor = Factor::new(
                "",
                FactorKind::Discrete,
                (0..rows).map(|row| f64::from(row % classes)).collect(),
            );
            let ranked = Ranked::new(&Labels::new(&factor, 0));
            let rng = &mut Seed(0).stream(Purpose::Chance, 0);
            let square = |_| {
                let latent = ascending((0..rows).map(|_| rng.random()));
                let told = ranked.told_by(&ranked.bins(&latent));
                (told.share / told.noise).powi(2)
            };
            // Negative shares count as 0, which halves the mean square.
            let spread = (2.0 * crate::stats::mean((0..400).map(square))).sqrt();
            assert!((0.6..1.3).contains(&spread), "{spread} on {rows} rows");
        }
    }

    #[test]
    fn bins_are_even_and_part_no_ties() {
        let pairs = ascending([5.0, 1.0, 1.0, 1.0, 1.0, f64::NAN, 2.0, 3.0, 4e9].into_iter());
        let sizes = |count| Vec::from_iter(bins(&pairs, count).iter().map(|run| run.len()));
        assert_eq!(sizes(4), [4, 2, 2]);
        assert_eq!(sizes(5), [4, 1, 1, 1, 1]);
    }
}
