//! Which rows, and which labels, are kept back from training.
//!
//! `copies` gives for each row the first row that it is a copy of, if the data has any copies.

use std::collections::HashSet;

use rand::seq::{SliceRandom, index};

use crate::random::{Purpose, stream};

/// The most rows to hold out, which is enough to measure a mean loss to a few percent.
pub(super) const MOST_HELD_OUT: usize = 1000;

/// The most rows to hold out if scores may use no others. A run is scored on this many.
pub(super) const MOST_FOR_SCORES: usize = 15_000;

/// The rows that training never sees, ascending. They do not depend on the run's seed, so that runs
/// on the same data can be compared.
pub(super) fn validation_rows(
    rows: usize,
    share: f64,
    most: usize,
    copies: Option<&[usize]>,
) -> Vec<usize> {
    let count = ((share * rows as f64) as usize).min(most);
    let rng = &mut stream(0, Purpose::Validation, 0);
    let Some(copies) = copies else {
        let mut drawn = index::sample(rng, rows, count).into_vec();
        drawn.sort_unstable();
        return drawn;
    };
    let mut sizes = vec![0; rows];
    copies.iter().for_each(|&original| sizes[original] += 1);
    let mut originals = Vec::from_iter((0..rows).filter(|&row| sizes[row] > 0));
    originals.shuffle(rng);
    let (mut is_held, mut held) = (vec![false; rows], 0);
    for original in originals {
        // A row with very many copies stays in training, which must keep at least half.
        if held < count && held + sizes[original] <= (2 * count).max(rows / 5).min(rows / 2) {
            is_held[original] = true;
            held += sizes[original];
        }
    }
    (0..rows).filter(|&row| is_held[copies[row]]).collect()
}

/// The first of the `candidates` whose labels training may see. A third of all the `labelled` rows
/// is left for the scores, where a row and its copies count once.
pub(super) fn visible_labels(
    candidates: impl Iterator<Item = usize>,
    labelled: impl Iterator<Item = usize>,
    copies: Option<&[usize]>,
) -> impl Iterator<Item = usize> {
    let original = move |row: usize| copies.map_or(row, |copies| copies[row]);
    let distinct = HashSet::<usize>::from_iter(labelled.map(original)).len();
    let (most, mut seen) = ((2 * distinct / 3).max(1), HashSet::new());
    candidates.filter(move |&row| {
        seen.contains(&original(row)) || seen.len() < most && seen.insert(original(row))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_are_held_out_together() {
        let copies = Vec::from_iter((0..1000).map(|row| row % 200));
        let held = validation_rows(1000, 0.05, MOST_HELD_OUT, Some(&copies));
        let originals = HashSet::<usize>::from_iter(held.iter().map(|&row| copies[row]));
        assert_eq!((held.len(), originals.len()), (50, 10));
    }

    #[test]
    fn a_third_of_the_labelled_samples_stays_unseen_with_all_its_copies() {
        let copies = Vec::from_iter((0..12).map(|row| row % 6));
        let visible = Vec::from_iter(visible_labels(0..12, 0..12, Some(&copies)));
        assert_eq!(visible, [0, 1, 2, 3, 6, 7, 8, 9]);
    }
}
