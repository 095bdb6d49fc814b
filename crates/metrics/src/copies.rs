//! Which rows of a table are copies of each other, as oversampling or a repeated export makes them.
//!
//! A copy on the other side of a train/test split lets a model pass by memorising. Rows are copies
//! when they repeat far more often than they would with each column shuffled. Rows of a few
//! categories or of a quantised code repeat too, but no more than their shuffled columns do.

use rayon::prelude::*;

use crate::stats::tally;

/// A wider row is hashed into this many columns. Shuffling whole bundles of columns keeps more
/// repeats than shuffling each column, so bundling never causes false copies.
const COLUMNS: usize = 16;

/// Copies repeat at least this many times as often as chance explains.
const FAR: f64 = 5.0;

/// The number of repeats must also exceed chance by this many standard deviations.
const DEVIATIONS: f64 = 10.0;

/// With fewer distinct rows than this, the table is taken for one categorical variable, and has no
/// copies.
const FEWEST_DISTINCT: usize = 16;

/// The hashed cells of one row.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowKey([u32; COLUMNS]);

impl RowKey {
    /// The key of a row of numbers.
    pub fn of(cells: impl IntoIterator<Item = f64>) -> Self {
        let mut key = Self::default();
        for (at, cell) in cells.into_iter().enumerate() {
            // Adding 0 makes -0 equal to 0.
            let cell = if cell.is_nan() { f64::NAN } else { cell + 0.0 };
            let hash = &mut key.0[at % COLUMNS];
            *hash = mix(*hash, (scramble(cell.to_bits()) >> 32) as u32);
        }
        key
    }

    /// The key of a sample, by the bits of its values. It is quick enough for every pixel of a set.
    pub fn of_sample(values: &[f32]) -> Self {
        let mut key = Self::default();
        for chunk in values.chunks(COLUMNS) {
            for (hash, value) in key.0.iter_mut().zip(chunk) {
                *hash = mix(*hash, value.to_bits());
            }
        }
        key
    }

    pub(crate) fn digest(&self) -> u64 {
        (self.0.iter()).fold(0, |digest, &hash| scramble(digest ^ u64::from(hash)))
    }
}

fn mix(hash: u32, cell: u32) -> u32 {
    (hash ^ cell).wrapping_mul(0x9e37_79b1).rotate_left(15)
}

fn scramble(bits: u64) -> u64 {
    (bits ^ (bits >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// For each row, the first row that it is a copy of, or else itself. `None` if there are no copies.
pub fn copies(keys: &[RowKey]) -> Option<Vec<usize>> {
    let rows = keys.len();
    let first = first_equal(keys.iter().map(RowKey::digest));
    if !(FEWEST_DISTINCT..rows).contains(&distinct(&first)) {
        return None;
    }
    // How many other rows each row would equal, on average, with each column shuffled.
    let others = (rows - 1) as f64;
    let mut chance = vec![others; rows];
    for column in (0..COLUMNS).filter(|&j| keys.iter().any(|key| key.0[j] != keys[0].0[j])) {
        let sharing = repeats(&first_equal(keys.iter().map(|key| key.0[column])));
        (chance.iter_mut().zip(sharing)).for_each(|(chance, count)| *chance *= count / others);
    }
    let found = repeats(&first);
    let is_copy = |row: usize| found[row] > FAR * chance[row];
    // Among many rare rows, a few pairs are equal by luck.
    let luck: f64 = chance.iter().filter(|&&chance| FAR * chance < 1.0).sum();
    let copied: f64 = (0..rows)
        .filter(|&row| is_copy(row))
        .map(|row| found[row])
        .sum();
    let original = |row| if is_copy(row) { first[row] } else { row };
    (copied > FAR * luck + DEVIATIONS * luck.sqrt()).then(|| (0..rows).map(original).collect())
}

/// Merges `groups` so that the `copies` of a row are in one group too. Each row gets the index of
/// its group's first row.
pub fn groups_with_copies(groups: &[usize], copies: &[usize]) -> Vec<usize> {
    fn root(parents: &mut [usize], mut row: usize) -> usize {
        while parents[row] != row {
            parents[row] = parents[parents[row]];
            row = parents[row];
        }
        row
    }
    let mut parents = first_equal(groups.iter().copied());
    for (row, &original) in copies.iter().enumerate() {
        let [a, b] = [row, original].map(|row| root(&mut parents, row));
        parents[a.max(b)] = a.min(b);
    }
    (0..groups.len())
        .map(|row| root(&mut parents, row))
        .collect()
}

/// For each value, the index of its first occurrence.
pub(crate) fn first_equal<T: Ord + Send>(values: impl Iterator<Item = T>) -> Vec<usize> {
    let mut pairs: Vec<(T, usize)> = values.zip(0..).collect();
    pairs.par_sort_unstable();
    let mut first = vec![0; pairs.len()];
    for equal in pairs.chunk_by(|a, b| a.0 == b.0) {
        equal.iter().for_each(|pair| first[pair.1] = equal[0].1);
    }
    first
}

/// The number of distinct values behind the result of [`first_equal`].
pub(crate) fn distinct(first: &[usize]) -> usize {
    (0..first.len()).filter(|&row| first[row] == row).count()
}

/// For each entry in the result of [`first_equal`], how many others have the same value.
fn repeats(first: &[usize]) -> Vec<f64> {
    let sizes = tally(first.iter().copied(), first.len());
    first.iter().map(|&row| (sizes[row] - 1) as f64).collect()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::{Purpose, Seed};

    fn keys(seed: u64, rows: usize, columns: usize, levels: u32) -> Vec<RowKey> {
        let rng = &mut Seed(seed).stream(Purpose::Chance, 0);
        let row = |_| RowKey::of((0..columns).map(|_| rng.random_range(0..levels).into()));
        (0..rows).map(row).collect()
    }

    #[test]
    fn rows_that_are_equal_by_chance_are_no_copies() {
        for (rows, columns, levels) in [(900, 2, 4), (900, 5, 10), (300, 3, 20), (2000, 18, 2)] {
            for seed in 0..5 {
                assert_eq!(copies(&keys(seed, rows, columns, levels)), None);
            }
        }
    }

    #[test]
    fn repeated_rows_are_copies_even_if_each_column_has_two_values() {
        for (columns, levels) in [(2, 1 << 30), (110, 2)] {
            let twice = keys(0, 160, columns, levels).repeat(2);
            assert_eq!(copies(&twice), Some((0..160).chain(0..160).collect()));
        }
    }

    #[test]
    fn a_single_copy_among_measurements_is_found() {
        let mut keys = keys(0, 500, 4, 1 << 30);
        keys.push(keys[7]);
        assert_eq!(copies(&keys), Some((0..500).chain([7]).collect()));
    }

    #[test]
    fn a_copy_joins_the_groups_of_its_rows() {
        let joined = groups_with_copies(&[9, 9, 4, 4, 7, 5], &[0, 1, 1, 3, 4, 3]);
        assert_eq!(joined, [0, 0, 0, 0, 4, 0]);
    }
}
