//! Splits the rows into training, validation and test sets.

use std::collections::{BTreeMap, HashMap, HashSet};

use rand::seq::SliceRandom;
use unbraid_core::{Error, Result};
use unbraid_learn::random::{Purpose, stream};
use unbraid_metrics::groups_with_copies;

use super::config::{FitConfig, TEST, TEST_SHARE, VALIDATION_SHARE};
use crate::labels::Labels;

const LEAST_TRAINING_ROWS: usize = 8;

/// Constraints on the split.
pub(super) struct Ties {
    /// Rows with the same number go to the same set.
    pub clusters: Option<Vec<usize>>,
    /// For each row, the first row that equals it. Copies go to the same set, and copies of a row
    /// from `--test` are dropped.
    pub copies: Option<Vec<usize>>,
    /// The rows whose labels a run was trained on, in ascending order. They may only be training
    /// rows.
    pub seen: Vec<usize>,
}

/// The number of folds into which the training rows are divided.
pub(super) const FOLDS: usize = 3;

impl Ties {
    /// The clusters, with those merged that share a copy.
    fn joined(&self) -> Option<Vec<usize>> {
        let clusters = self.clusters.as_ref()?;
        let merge = |copies: &Vec<usize>| groups_with_copies(clusters, &copies[..clusters.len()]);
        Some(self.copies.as_ref().map_or_else(|| clusters.clone(), merge))
    }

    /// A fold for each of the table's `rows`. Copies and clusters stay in one fold.
    pub fn folds(&self, rows: &[usize]) -> Vec<usize> {
        let joined = self.joined();
        let (tied, mut folds) = (joined.as_ref().or(self.copies.as_ref()), HashMap::new());
        let fold = |&row: &usize| {
            let next = folds.len() % FOLDS;
            *folds
                .entry(tied.map_or(row, |all| all[row]))
                .or_insert(next)
        };
        rows.iter().map(fold).collect()
    }
}

/// The indices of the training, validation and test rows among the labelled rows, each in random
/// order.
///
/// The table's rows from `given` on come from `--test`. Without clusters, the split is stratified
/// by cell, so that a small cell is in every set.
pub(super) fn split(
    labels: &Labels,
    given: usize,
    ties: &Ties,
    config: &FitConfig,
    warnings: &mut Vec<String>,
) -> Result<[Vec<usize>; 3]> {
    let (joined, copies) = (ties.joined(), ties.copies.as_deref());
    let clusters = joined.as_deref();
    let is_unseen = |place: &usize| ties.seen.binary_search(&labels.rows[*place]).is_err();
    let settings = &config.settings;
    let shares = [
        settings.number(VALIDATION_SHARE),
        settings
            .text(TEST)
            .map_or(settings.number(TEST_SHARE), |_| 0.0),
    ];
    let own = labels.rows.partition_point(|&row| row < given);
    let mut parts = [
        Vec::new(),
        Vec::new(),
        Vec::from_iter((own..labels.rows.len()).filter(is_unseen)),
    ];

    let original = |place: usize| copies.map_or(labels.rows[place], |all| all[labels.rows[place]]);
    let tested = HashSet::<usize>::from_iter(parts[2].iter().map(|&place| original(place)));
    let is_tested = |place: &usize| tested.contains(&original(*place));
    let left_out = (0..own).filter(is_tested).count();
    warnings.extend((left_out > 0).then(|| {
        format!("{left_out} of the {own} rows are in the test too, and were left out of training")
    }));

    // Group the rows into units that must stay together, and the units into strata.
    let mut cell_of_original = HashMap::new();
    let mut strata = BTreeMap::<usize, BTreeMap<usize, Vec<usize>>>::new();
    for (place, cell) in labels.cells.of_rows().enumerate().take(own) {
        if is_tested(&place) {
            continue;
        }
        let (stratum, unit) = match clusters {
            Some(all) => (0, all[labels.rows[place]]),
            None => (
                *cell_of_original.entry(original(place)).or_insert(cell),
                original(place),
            ),
        };
        let units = strata.entry(stratum).or_default();
        units.entry(unit).or_default().push(place);
    }
    let rng = &mut stream(config.seed(), Purpose::Validation, 0);
    for units in strata.into_values() {
        let (mut units, seen): (Vec<_>, Vec<_>) =
            (units.into_values()).partition(|unit| unit.iter().all(is_unseen));
        units.shuffle(rng);
        let [free, bound] =
            [&units, &seen].map(|all| all.iter().map(Vec::len).sum::<usize>() as f64);
        // If too few rows are free to fill both shares, they are divided in proportion to the
        // shares.
        let rows = (free + bound).min(free / (shares[0] + shares[1]));
        for (part, share) in [(2, shares[1]), (1, shares[0])] {
            let wanted = parts[part].len() + (share * rows).ceil() as usize;
            while parts[part].len() < wanted && units.len() > 1 {
                parts[part].extend(units.pop().into_iter().flatten());
            }
        }
        parts[0].extend([units, seen].concat().concat());
    }
    parts.iter_mut().for_each(|part| part.shuffle(rng));

    let [train, validation, test] = parts.each_ref().map(Vec::len);
    if train < LEAST_TRAINING_ROWS || validation == 0 || test == 0 {
        let advice = match (left_out, clusters) {
            _ if !ties.seen.is_empty() => " whose labels the run was not trained on",
            (0, None) => "",
            (0, Some(_)) => ", in many values of --group",
            _ => " that are no copies of the rows of --test",
        };
        return Err(Error::Data(format!(
            "the labelled rows split into {train} for training, {validation} for validation and \
             {test} for the test, which is too few; a useful fit needs some hundreds{advice}"
        )));
    }
    Ok(parts)
}
