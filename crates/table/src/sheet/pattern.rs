//! Finds columns by what users call them: `size`, `z*`, `z0..z3`, or several with commas between.
//! A minus, as in `-notes`, leaves columns out.

use std::collections::{HashMap, HashSet};

use unbraid_core::text::quoted;

use super::Sheet;
use crate::spelling::tidy;
use crate::{Error, Result};

/// Whether `name` fits `pattern`, in which a `*` stands for any text.
pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(rest) = pieces.next().and_then(|first| name.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = pieces.next_back() else {
        return rest.is_empty();
    };
    let after = pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1));
    after.is_some_and(|rest| rest.ends_with(last))
}

/// The positions of these columns.
pub(crate) fn positions<T: FromIterator<usize>>(named: &[Named]) -> T {
    named.iter().map(|named| named.column).collect()
}

/// A column that a pattern names.
#[derive(Clone, Copy)]
pub(crate) struct Named {
    pub column: usize,
    /// Whether it was named in full. Such a column is never skipped silently.
    pub exactly: bool,
}

impl Sheet {
    /// The column of this name, in any letter case if none has it exactly.
    pub fn find(&self, name: &str) -> Option<usize> {
        let name = tidy(name);
        let lower = name.to_lowercase();
        // `Weight kg` may stand for `weight_kg`.
        let letters = |name: &str| name.to_lowercase().replace(['_', ' '], "");
        let position = name.strip_prefix("factor_");
        let fields = || self.fields.iter();
        fields()
            .position(|field| field.name == name)
            .or_else(|| fields().position(|field| field.name.to_lowercase() == lower))
            .or_else(|| fields().position(|field| !field.named && Some(&*field.name) == position))
            .or_else(|| {
                self.data()
                    .next()
                    .filter(|_| name == self.title && self.shape()[1] == 1)
            })
            .or_else(|| self.index().first().copied().filter(|_| name == "index"))
            .or_else(|| fields().position(|field| letters(&field.name) == letters(&name)))
    }

    /// Like [`Self::find`] for many `names`, with a hash map to avoid quadratic time.
    pub fn find_all(&self, names: &[String]) -> Vec<Option<usize>> {
        let exact: HashMap<&String, usize> = self.fields.iter().map(|f| &f.name).zip(0..).collect();
        let find = |name: &String| exact.get(name).copied().or_else(|| self.find(name));
        names.iter().map(find).collect()
    }

    /// The columns of the row names.
    pub fn index(&self) -> Vec<usize> {
        Vec::from_iter((0..self.fields.len()).filter(|&column| self.fields[column].is_index()))
    }

    pub fn unknown_column(&self, name: &str) -> Error {
        let (place, choices) = (&self.place, quoted(self.fields.iter().map(|f| &f.name)));
        Error::Unfit(format!(
            "'{place}' has no column '{name}'; choose from {choices}"
        ))
    }

    /// Whether the source lists columns to take, as opposed to none or only columns to leave out.
    pub fn chooses_columns(&self) -> bool {
        (self.pattern.as_deref()).is_some_and(|pattern| !self.begins_by_leaving_out(pattern))
    }

    fn begins_by_leaving_out(&self, pattern: &str) -> bool {
        let first = pattern.split(',').next().unwrap_or_default().trim();
        first.starts_with('-') && self.find(first).or(self.find(pattern)).is_none()
    }

    /// The columns that the source lists, or else all that hold data.
    pub fn listed(&self) -> Result<Vec<Named>> {
        self.resolve(self.pattern.as_deref().unwrap_or("*"))
    }

    /// The columns that `pattern` names, once each and in its order.
    pub fn resolve(&self, pattern: &str) -> Result<Vec<Named>> {
        let tagged = |exactly| move |column| Named { column, exactly };
        let exact = |term| Some(vec![self.find(term).map(tagged(true))?]);
        if let Some(named) = exact(pattern) {
            return Ok(named);
        }
        let named = |term| {
            let named = exact(term).unwrap_or_else(|| {
                let columns = self.range(term).unwrap_or_else(|| self.wildcard(term));
                columns.into_iter().map(tagged(false)).collect()
            });
            match named.is_empty() {
                true => Err(self.unknown_column(term)),
                false => Ok(named),
            }
        };
        let mut all = match self.begins_by_leaving_out(pattern) {
            true => named("*")?,
            false => Vec::new(),
        };
        for term in pattern.split(',').map(str::trim) {
            match term.strip_prefix('-').filter(|_| self.find(term).is_none()) {
                Some(term) => {
                    let unwanted = positions::<HashSet<_>>(&named(term)?);
                    all.retain(|named| !unwanted.contains(&named.column));
                }
                None => all.extend(named(term)?),
            }
        }
        let mut seen = HashSet::new();
        all.retain(|named| seen.insert(named.column));
        Ok(all)
    }

    fn range(&self, term: &str) -> Option<Vec<usize>> {
        let (first, last) = term.split_once("..")?;
        let (first, last) = (self.find(first)?, self.find(last)?);
        Some(if first <= last {
            (first..=last).collect()
        } else {
            (last..=first).rev().collect()
        })
    }

    fn wildcard(&self, term: &str) -> Vec<usize> {
        let fitting = |term: &str, spell: fn(&str) -> String| -> Vec<usize> {
            self.data()
                .filter(|&column| matches(term, &spell(&self.fields[column].name)))
                .collect()
        };
        let mut columns = fitting(term, str::to_owned);
        if columns.is_empty() {
            columns = fitting(&term.to_lowercase(), str::to_lowercase);
        }
        if let (true, Some(term)) = (columns.is_empty(), term.strip_prefix("factor_")) {
            columns = fitting(term, str::to_owned);
            columns.retain(|&column| !self.fields[column].named);
        }
        columns
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_stands_for_any_text() {
        assert!(matches("z*", "z10") && matches("*_mean", "z_mean") && matches("a*b*c", "a-b-c"));
        assert!(!matches("z*", "size") && !matches("ab*b", "ab") && !matches("z", "z0"));
    }
}
