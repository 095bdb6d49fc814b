//! Which rows train, which test, and which must stay together.

use std::collections::HashMap;
use std::ops::Range;

use rand::seq::SliceRandom;

use crate::Split;
use crate::random::Stream;
use crate::stats::pick;

#[derive(Clone)]
pub(crate) struct Partition {
    /// Every row once: training rows, then test rows. The rows of a group are adjacent.
    pub order: Vec<usize>,
    /// How many rows train.
    pub train: usize,
    /// The group of each row. Without groups, each row is its own.
    pub group: Vec<usize>,
}

impl Partition {
    pub fn new(rows: usize, groups: Option<&[usize]>, split: Split, rng: &mut Stream) -> Self {
        let group = groups.map_or_else(|| (0..rows).collect(), by_first_appearance);
        let mut order: Vec<usize> = (0..rows).collect();
        if split == Split::Shuffled {
            order.shuffle(rng);
        }
        if groups.is_some() {
            let mut turn: Vec<usize> = (0..=group.iter().copied().max().unwrap_or(0)).collect();
            if split == Split::Shuffled {
                turn.shuffle(rng);
            }
            order.sort_by_key(|&row| turn[group[row]]);
        }
        let wanted = (2 * rows).div_ceil(3);
        let train = nearest_boundary(&pick(&group, &order), wanted).unwrap_or(rows);
        Self {
            order,
            train,
            group,
        }
    }

    pub fn sides(&self) -> [&[usize]; 2] {
        self.order.split_at(self.train).into()
    }

    /// The rows of each group, training groups first.
    pub fn groups(&self) -> impl Iterator<Item = &[usize]> {
        self.groups_in(&self.order)
    }

    fn groups_in<'a>(&self, rows: &'a [usize]) -> impl Iterator<Item = &'a [usize]> {
        rows.chunk_by(|&a, &b| self.group[a] == self.group[b])
    }

    /// Two disjoint sets of whole groups, each with half of the training and half of the test groups.
    pub fn halves(&self, rng: &mut Stream) -> [Vec<usize>; 2] {
        let mut halves = [Vec::new(), Vec::new()];
        let mut dealt = 0;
        for side in self.sides() {
            let mut groups: Vec<_> = self.groups_in(side).collect();
            groups.shuffle(rng);
            for rows in groups {
                halves[dealt % 2].extend_from_slice(rows);
                dealt += 1;
            }
        }
        halves
    }

    /// At most `limit` random rows, two thirds of them from the training side.
    pub fn sample(&self, limit: usize, rng: &mut Stream) -> Vec<usize> {
        let quotas = [limit - limit / 3, limit / 3];
        let draw = |(side, quota): (&[usize], usize)| {
            let places = rand::seq::index::sample(rng, side.len(), quota.min(side.len()));
            pick(side, &places.into_vec())
        };
        self.sides()
            .into_iter()
            .zip(quotas)
            .flat_map(draw)
            .collect()
    }

    /// The partition of `rows` alone, renumbered. Each row stays on its side.
    pub fn select(&self, rows: &[usize]) -> Self {
        let mut renumbered = vec![None; self.order.len()];
        for (new, &old) in rows.iter().enumerate() {
            renumbered[old] = Some(new);
        }
        let kept = |side: &[usize]| side.iter().filter_map(|&row| renumbered[row]).collect();
        let [train, test]: [Vec<usize>; 2] = self.sides().map(kept);
        Self {
            train: train.len(),
            order: [train, test].concat(),
            group: pick(&self.group, rows),
        }
    }
}

/// Up to `count` contiguous folds that split no group, or none if there is only one group.
/// Without groups they are scikit-learn's `KFold`.
pub(crate) fn folds(group: &[usize], count: usize) -> Vec<Range<usize>> {
    let rows = group.len();
    let even_cuts = (1..count).map(|fold| fold * (rows / count) + fold.min(rows % count));
    let cuts = even_cuts.filter_map(|cut| nearest_boundary(group, cut));
    let mut cuts: Vec<usize> = [0].into_iter().chain(cuts).chain([rows]).collect();
    cuts.dedup();
    if cuts.len() < 3 {
        return Vec::new();
    }
    cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// Up to `count` indices, taken from each group in turn. They are sorted, so that a group stays
/// adjacent for [`folds`]. Without groups they are the first `count`.
pub(crate) fn spread(group: &[usize], count: usize) -> Vec<usize> {
    let turns = group.chunk_by(|a, b| a == b).flat_map(|rows| 0..rows.len());
    let mut by_turn: Vec<(usize, usize)> = turns.zip(0..).collect();
    if count < by_turn.len() {
        by_turn.select_nth_unstable(count);
        by_turn.truncate(count);
    }
    let mut places: Vec<usize> = by_turn.into_iter().map(|(_, place)| place).collect();
    places.sort_unstable();
    places
}

/// The boundary between two groups that is nearest to the index `wanted`.
fn nearest_boundary(group: &[usize], wanted: usize) -> Option<usize> {
    let boundaries = (1..group.len()).filter(|&place| group[place - 1] != group[place]);
    boundaries.min_by_key(|place| place.abs_diff(wanted))
}

fn by_first_appearance(groups: &[usize]) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let number = |&group| {
        let next = numbers.len();
        *numbers.entry(group).or_insert(next)
    };
    groups.iter().map(number).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::random::{Purpose, Seed};

    #[test]
    fn no_split_divides_a_group() {
        let groups: Vec<usize> = (0..500).map(|row| row * row % 97 * 1000).collect();
        let disjoint = |a: &[usize], b: &[usize]| {
            let of = |rows| HashSet::<usize>::from_iter(pick(&groups, rows));
            !a.is_empty() && !b.is_empty() && of(a).is_disjoint(&of(b))
        };
        for split in [Split::Shuffled, Split::Ordered] {
            let rng = &mut Seed(1).stream(Purpose::Split, 0);
            let partition = Partition::new(500, Some(&groups), split, rng);
            let [train, test] = partition.sides();
            assert!(disjoint(train, test) && train.len().abs_diff(334) < 10);

            let [first, second] = partition.halves(rng);
            assert!(disjoint(&first, &second) && first.len() + second.len() == 500);

            let folds = folds(&pick(&groups, train), 5);
            assert_eq!(folds.len(), 5);
            for fold in folds {
                let rest = [&train[..fold.start], &train[fold.end..]].concat();
                assert!(disjoint(&train[fold], &rest));
            }
        }
    }

    #[test]
    fn few_rows_come_from_every_group_and_fold_by_group() {
        let group = [5, 5, 5, 5, 2, 9, 9, 9];
        let places = spread(&group, 6);
        assert_eq!(places, [0, 1, 2, 4, 5, 6]);
        assert_eq!(folds(&pick(&group, &places), 5), [0..3, 3..4, 4..6]);
        assert_eq!(spread(&[3, 1, 2, 0], 2), [0, 1]);
    }

    #[test]
    fn the_first_folds_take_the_remainder() {
        let rows: Vec<usize> = (0..11).collect();
        assert_eq!(folds(&rows, 3), [0..4, 4..8, 8..11]);
        assert_eq!(folds(&rows[..2], 5), [0..1, 1..2]);
        assert!(folds(&[7, 7, 7], 5).is_empty());
    }
}
