//! "Did you mean": the one rule for names that people mistype.

use crate::{Error, Result};

/// A message lists the known names only if there are at most this many.
const MOST_LISTED: usize = 50;

/// The one of `names` that is most like `typed`, however little that is.
pub fn nearest<S: AsRef<str>>(typed: &str, names: impl IntoIterator<Item = S>) -> Option<S> {
    let lower = typed.to_lowercase();
    // Initials match `learning_rate` to `lr`, which no edit distance would.
    let initials: String = lower
        .split(['_', '-', ' '])
        .flat_map(|word| word.chars().next())
        .collect();
    let likeness = |name: &S| {
        let name = &name.as_ref().to_lowercase();
        let similarity = strsim::jaro_winkler(&lower, name);
        match *name == initials || name.replace('.', "_") == lower {
            true => 2.0,
            false if strsim::osa_distance(&lower, name) == 1 && name.len() > 2 => 1.0 + similarity,
            false => similarity + f64::from(name.ends_with(&lower)),
        }
    };
    names
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// Whether `typed` could be a typing mistake for `name`: at most one edit in four letters.
pub fn is_near(typed: &str, name: &str) -> bool {
    strsim::osa_distance(typed, name) <= name.len() / 4
}

/// A message that says that `typed` is none of `names`, and which of them is nearest.
pub fn unknown<'a>(what: &str, typed: &str, names: impl Iterator<Item = &'a str>) -> String {
    let mut distinct = Vec::new();
    for name in names {
        if !distinct.contains(&name) {
            distinct.push(name);
        }
    }
    let all = match distinct.len() {
        ..=MOST_LISTED => format!("all: {}", distinct.join(", ")),
        _ => "`unbraid settings` and `unbraid metrics` list the names".into(),
    };
    let nearest = nearest(typed, distinct).unwrap_or_default();
    format!("there is no {what} '{typed}'; the nearest is '{nearest}' ({all})")
}

/// The choice whose name is `typed`. Letter case does not matter, and `-` is the same as `_`.
pub fn choose<T: Copy>(what: &str, typed: &str, choices: &[(&str, T)]) -> Result<T> {
    let plain = |name: &str| name.trim().to_lowercase().replace('-', "_");
    let found = choices.iter().find(|(name, _)| plain(name) == plain(typed));
    let names = choices.iter().map(|&(name, _)| name);
    found
        .map(|&(_, choice)| choice)
        .ok_or_else(|| Error::Setting(unknown(what, typed, names)))
}

/// The name that `typed` is probably a misspelling or the first word of, if there is one.
pub fn misspelt<S: AsRef<str>>(typed: &str, names: impl Iterator<Item = S>) -> Option<S> {
    let starts = |name: &str| {
        name.strip_prefix(typed)
            .is_some_and(|rest| rest.starts_with('-'))
    };
    let close = names.filter(|name| is_near(typed, name.as_ref()) || starts(name.as_ref()));
    close.min_by_key(|name| strsim::osa_distance(typed, name.as_ref()))
}
