//! Columns of classes, as a user names them: `sex`, `race=White` or `age>=35`.

use serde::{Deserialize, Serialize};
use unbraid_data::{ColumnKind, FactorColumn};

use crate::{Error, Result};

const MAX_CLASSES: usize = 256;

/// More distinct fractions than this are measurements.
const MAX_FRACTIONS: usize = 20;

/// Labels that a message lists.
const SHOWN: usize = 12;

/// A variable and its classes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Variable {
    pub name: String,
    pub labels: Vec<String>,
}

/// A variable with its class in each row, if that is known.
#[derive(Clone)]
pub(super) struct Column {
    pub variable: Variable,
    pub values: Vec<Option<usize>>,
    /// Whether the classes are a condition's failing and holding.
    pub is_condition: bool,
}

/// The column, the sign and what follows it.
pub(super) fn condition(text: &str) -> Option<[&str; 3]> {
    let (name, rest) = text.split_at(text.find(['<', '>', '='])?);
    let is_long = ["<=", ">=", "=="].iter().any(|sign| rest.starts_with(sign));
    let (sign, value) = rest.split_at(1 + usize::from(is_long));
    Some([name.trim(), sign, value.trim()])
}

/// The columns that `text` may mean. One with a sign in its own name comes first.
pub(super) fn spellings(text: &str) -> Vec<String> {
    let name = condition(text).map(|[name, ..]| name);
    [text.trim()]
        .into_iter()
        .chain(name)
        .map(String::from)
        .collect()
}

pub(super) fn listed(labels: &[impl AsRef<str>]) -> String {
    let quoted = labels.iter().map(|label| format!("'{}'", label.as_ref()));
    let shown = Vec::from_iter(quoted.take(SHOWN)).join(", ");
    match labels.len().saturating_sub(SHOWN) {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}

/// The place of `typed` among `names`, in any letter case if none has it exactly.
pub(super) fn position(names: &[impl AsRef<str>], typed: &str) -> Option<usize> {
    let names = || names.iter().map(AsRef::as_ref);
    let number = typed.parse::<f64>().ok();
    (names().position(|name| name == typed))
        .or_else(|| names().position(|name| name.to_lowercase() == typed.to_lowercase()))
        .or_else(|| names().position(|name| number.is_some() && name.parse().ok() == number))
}

impl Column {
    /// The one that `text` names among `factors`.
    pub fn named(text: &str, factors: &[FactorColumn]) -> Result<Self> {
        let names = Vec::from_iter(factors.iter().map(|factor| &factor.name));
        let find = |name: &str| {
            let found = position(&names, name).or(position(&names, &format!("factor_{name}")));
            found.map(|at| &factors[at])
        };
        if let Some(factor) = find(text.trim()) {
            return Self::classes(factor);
        }
        let [name, sign, value] = condition(text).unwrap_or([text, "", ""]);
        match find(name) {
            Some(factor) => Self::holding(factor, sign, value),
            None if names.is_empty() => Err(Error::Data(format!(
                "there are no labels, so no column '{name}'; give a table of them as LABELS"
            ))),
            None => Err(Error::Data(format!(
                "the labels have no column '{name}' that varies; they have {}",
                listed(&names)
            ))),
        }
    }

    fn classes(factor: &FactorColumn) -> Result<Self> {
        let mut levels = Vec::from_iter(factor.values.iter().copied().filter(|x| !x.is_nan()));
        levels.sort_by(f64::total_cmp);
        levels.dedup();
        let (name, count) = (&factor.name, levels.len());
        let has_fractions = levels.iter().any(|level| level.fract() != 0.0);
        if count > MAX_CLASSES || (has_fractions && count > MAX_FRACTIONS) {
            let example = match factor.kind {
                ColumnKind::Nominal => format!("{name}={}", factor.labels[0]),
                _ => format!("{name}>={}", levels[count / 2] as f32),
            };
            return Err(Error::Data(format!(
                "'{name}' has {count} different values, too many for classes; \
                 cut it in two with a condition in quotes, such as '{example}'"
            )));
        }
        let label = |(rank, level): (usize, &f64)| match factor.kind {
            ColumnKind::Nominal => factor.labels[*level as usize].clone(),
            _ => (factor.labels.get(rank).cloned()).unwrap_or_else(|| level.to_string()),
        };
        let class = |x: &f64| levels.binary_search_by(|level| level.total_cmp(x)).ok();
        Ok(Self {
            variable: Variable {
                name: name.clone(),
                labels: levels.iter().enumerate().map(label).collect(),
            },
            values: factor.values.iter().map(class).collect(),
            is_condition: false,
        })
    }

    fn holding(factor: &FactorColumn, sign: &str, value: &str) -> Result<Self> {
        let (name, is_text) = (&factor.name, factor.kind == ColumnKind::Nominal);
        let level = |text: &str| match is_text {
            true => position(&factor.labels, text).map(|class| class as f64),
            false => text.parse().ok().filter(|level: &f64| level.is_finite()),
        };
        let unknown = |text: &str| {
            Error::Data(match is_text {
                true => format!(
                    "no row has {name} '{text}'; it has {}",
                    listed(&factor.labels)
                ),
                false => format!("'{name}' holds numbers, and '{text}' is not one"),
            })
        };
        let (comparison, opposite): (fn(&f64, &f64) -> bool, _) = match sign {
            "<" => (f64::lt, ">="),
            "<=" => (f64::le, ">"),
            ">" => (f64::gt, "<="),
            ">=" => (f64::ge, "<"),
            _ => (f64::eq, ""),
        };
        let is_order = !opposite.is_empty();
        if is_order && is_text {
            return Err(Error::Data(format!(
                "'{name}' holds text, which has no order; name its values as '{name}=A+B'. It has {}",
                listed(&factor.labels)
            )));
        }
        let parts = match is_order || level(value).is_some() {
            true => vec![value],
            false => value.split('+').map(str::trim).collect(),
        };
        let bounds = parts
            .into_iter()
            .map(|text| level(text).ok_or_else(|| unknown(text)));
        let bounds = bounds.collect::<Result<Vec<f64>>>()?;
        let holds = |x: &f64| usize::from(bounds.iter().any(|bound| comparison(x, bound)));
        let labels = match is_order {
            true => [opposite, sign].map(|sign| format!("{sign}{value}")),
            false => [format!("not {value}"), value.into()],
        };
        let class = |x: &f64| (!x.is_nan()).then(|| holds(x));
        Ok(Self {
            variable: Variable {
                name: name.clone(),
                labels: labels.into(),
            },
            values: factor.values.iter().map(class).collect(),
            is_condition: true,
        })
    }

    /// Appends the rows of another table's column, whose classes are matched by their labels.
    pub fn extend(&mut self, other: Self) {
        let labels = &mut self.variable.labels;
        let own = |label: String| {
            let known = labels.iter().position(|known| *known == label);
            known.unwrap_or_else(|| {
                labels.push(label);
                labels.len() - 1
            })
        };
        let classes = Vec::from_iter(other.variable.labels.into_iter().map(own));
        let values = other.values.into_iter();
        self.values
            .extend(values.map(|value| Some(classes[value?])));
    }
}
