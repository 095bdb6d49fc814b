//! Reads the names of sub-folders as factors.

use std::collections::BTreeSet;

use unbraid_core::FactorKind;
use unbraid_table::Factor;

use crate::factors::{levels, note_factors};

/// One factor for each level of folders that sorts the pictures at `paths` into classes.
pub(crate) fn folder_factors(paths: &[String], notes: &mut Vec<String>) -> Vec<Factor> {
    let depth = paths.iter().map(|path| path.matches('/').count()).max();
    let at_level = |level: usize| {
        let folders = paths
            .iter()
            .map(|path| path.rsplit_once('/')?.0.split('/').nth(level));
        factor(&folders.collect::<Vec<_>>())
    };
    let mut factors: Vec<Factor> = (0..depth.unwrap_or(0)).filter_map(at_level).collect();
    if factors.len() > 1 {
        for (factor, number) in factors.iter_mut().zip(1..) {
            factor.name = format!("folder_{number}");
        }
    }
    note_factors("factors from the sub-folders", &factors, notes);
    if !factors.is_empty() {
        notes.push("if the sub-folders mean nothing, add --factors none".into());
    }
    factors
}

/// A factor of each picture's folder. `None` if all share one folder, or each has its own.
fn factor(folders: &[Option<&str>]) -> Option<Factor> {
    let mut names = Vec::from_iter(BTreeSet::from_iter(folders.iter().flatten().copied()));
    if names.len() < 2 || names.len() == folders.iter().flatten().count() {
        return None;
    }
    let number = |name: &str| name.parse::<f64>().ok().filter(|number| number.is_finite());
    // `1` and `01` are two classes, which numbers could not keep apart.
    let numbers = Vec::from_iter(names.iter().filter_map(|name| number(name)));
    let numeric = levels(&numbers).len() == names.len();
    let value = |name: &str| match numeric {
        true => number(name),
        false => names.binary_search(&name).ok().map(|class| class as f64),
    };
    let values = folders
        .iter()
        .map(|folder| folder.and_then(value).unwrap_or(f64::NAN));
    let values = values.collect();
    if numeric {
        names.sort_by(|a, b| number(a).partial_cmp(&number(b)).expect("no name is NaN"));
    }
    Some(Factor {
        name: "folder".to_owned(),
        kind: if numeric {
            FactorKind::Discrete
        } else {
            FactorKind::Nominal
        },
        values,
        labels: names.into_iter().map(str::to_owned).collect(),
    })
}
