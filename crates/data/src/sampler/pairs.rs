//! Pairs of images that differ in exactly some factors (Locatello et al., 2020).

use std::cmp::Ordering;

use rand::seq::index;
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use unbraid_core::{Error, Result};

use super::Sampler;
use crate::Dataset;

/// The number of trial draws, and how many must succeed for sampling to be fast enough.
const TRIAL: [usize; 2] = [2000, 10];

/// The number of partners that are tried for the first image of a pair.
const PROPOSALS: usize = 100;

/// Finds a row's partners. The factors need not fill their grid.
pub struct Pairs<'a> {
    data: &'a dyn Dataset,
    sizes: Vec<usize>,
    /// The rows whose factors are all known, in the order of those factors.
    sorted: Vec<usize>,
    changes: Option<usize>,
}

impl<'a> Pairs<'a> {
    /// Pairs that differ in `changes` factors, or else in any number from one to all but one.
    pub fn new(data: &'a dyn Dataset, changes: Option<usize>, sampler: &Sampler) -> Result<Self> {
        let size = |factor: &crate::FactorInfo| match factor.classes {
            Some(classes) => Ok(classes),
            None => Err(Error::Setting(format!(
                "pairs must share factors exactly, but '{}' is continuous; name the others with \
                 --factors FILE:COLUMNS",
                factor.name
            ))),
        };
        let sizes: Vec<usize> = data.factors().iter().map(size).collect::<Result<_, _>>()?;
        let (count, most) = (sizes.len(), changes.unwrap_or(1));
        if count <= most {
            return Err(Error::Setting(match count {
                0 | 1 => format!(
                    "this method pairs images by two or more factors, and the data has {count}; \
                     give them with --factors, or choose another method"
                ),
                _ => format!(
                    "a pair must share one of the {count} factors, so 'changed_factors' must be less than {count}"
                ),
            }));
        }
        let value = |row, k| data.factor_value(row, k);
        let is_known = |&row: &usize| (0..count).all(|k| !value(row, k).is_nan());
        let mut sorted: Vec<usize> = (0..data.len()).filter(is_known).collect();
        sorted.sort_by(|&a, &b| compare(data, a, (0..count).map(|k| value(b, k))));
        let pairs = Self {
            data,
            sizes,
            sorted,
            changes,
        };
        let (rng, [attempts, needed]) = (&mut ChaCha8Rng::seed_from_u64(0), TRIAL);
        let mut found = (0..attempts).filter_map(|_| pairs.attempt(sampler, rng));
        match found.nth(needed - 1) {
            Some(_) => Ok(pairs),
            None => Err(Error::Setting(format!(
                "too few images have a partner that differs in {most} factor(s) and no other; \
                 name fewer factors with --factors FILE:COLUMNS, or hold out and correlate less"
            ))),
        }
    }

    /// The rows of one pair.
    pub fn draw(&self, sampler: &Sampler, rng: &mut impl Rng) -> [usize; 2] {
        loop {
            if let Some(pair) = self.attempt(sampler, rng) {
                return pair;
            }
        }
    }

    /// Tries to draw one pair. The first image and the factors to change are drawn only once, so
    /// that they keep their own distribution wherever a partner can be found.
    fn attempt(&self, sampler: &Sampler, rng: &mut impl Rng) -> Option<[usize; 2]> {
        let (first, count) = (sampler.draw(rng), self.sizes.len());
        let changes = self.changes.unwrap_or_else(|| rng.random_range(1..count));
        let changed = index::sample(rng, count, changes).into_vec();
        let second = (0..PROPOSALS).find_map(|_| {
            let second = self.propose(first, &changed, rng)?;
            // Metropolis' rule: a less likely partner is accepted with the ratio of the two
            // weights.
            (rng.random::<f64>() * sampler.weight(first) < sampler.weight(second)).then_some(second)
        });
        Some([first, second?])
    }

    /// A row like `first` but for other values of the `changed` factors, if the data has it.
    fn propose(&self, first: usize, changed: &[usize], rng: &mut impl Rng) -> Option<usize> {
        let classes = (0..self.sizes.len()).map(|k| self.data.factor_value(first, k));
        let mut classes: Vec<f64> = classes.collect();
        for &k in changed {
            // A step of 1 to K − 1 around the classes never comes back to the same one.
            let step = rng.random_range(1..self.sizes[k].max(2));
            classes[k] = (classes[k] + step as f64) % self.sizes[k] as f64;
        }
        let order = |&row: &usize| compare(self.data, row, classes.iter().copied());
        let rest = &self.sorted[self.sorted.partition_point(|row| order(row).is_lt())..];
        let matches = &rest[..rest.partition_point(|row| order(row).is_eq())];
        matches
            .get(rng.random_range(0..matches.len().max(1)))
            .copied()
    }
}

/// Compares a row's factors with `classes`, lexicographically.
fn compare(data: &dyn Dataset, row: usize, classes: impl Iterator<Item = f64>) -> Ordering {
    let mut orders = classes
        .enumerate()
        .map(|(k, class)| data.factor_value(row, k).total_cmp(&class));
    orders
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}
