//! Columns of classes, as a user names them: `sex`, `race=White` or `age>=35`.

use serde::{Deserialize, Serialize};
use unbraid_core::text::quoted;
use unbraid_core::{Context, Error, Result};
use unbraid_table::spelling::{date, find_label, match_key, parse_number};
use unbraid_table::{Classes, Column as Cells, Declared, Numbers, Values};

const MAX_CLASSES: usize = 256;

/// A column with fractions and more distinct values than this is continuous, and cannot be read as
/// classes.
const MAX_FRACTIONS: usize = 20;

/// The class of rows whose cell is empty.
const MISSING: &str = "(missing)";

/// What becomes of the rows that have no value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MissingValues {
    /// They have no class.
    Unknown,
    /// They have no class, and only empty cells count as missing: a sentinel such as 99 stays a
    /// number.
    OnlyEmpty,
    /// Each spelling of a missing value is a class of its own, since `NA` may be a region.
    OwnClass,
}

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
    /// Whether the column was made by a condition. Class 0 then fails it, and class 1 meets it.
    pub is_condition: bool,
}

/// Splits a condition such as `age>=35` into the column, the operator and the value.
pub(super) fn condition(text: &str) -> Option<[&str; 3]> {
    let (name, rest) = text.split_at(text.find(['<', '>', '='])?);
    let is_long = ["<=", ">=", "=="].iter().any(|sign| rest.starts_with(sign));
    let (sign, value) = rest.split_at(1 + usize::from(is_long));
    Some([name.trim(), sign, value.trim()])
}

/// The column names that `text` may mean. The whole text comes first, since a name may contain `<`,
/// `>` or `=`.
pub(super) fn spellings(text: &str) -> Vec<String> {
    let name = condition(text).map(|[name, ..]| name);
    [text.trim()]
        .into_iter()
        .chain(name)
        .map(String::from)
        .collect()
}

/// Finds a column by its exact name, then ignoring letter case, then as `factor_NAME`.
pub(super) fn find<'a>(table: &'a [Cells], name: &str) -> Option<&'a Cells> {
    let exactly = |name: &str| table.iter().find(|cells| cells.name == name);
    exactly(name)
        .or_else(|| {
            table
                .iter()
                .find(|cells| match_key(&cells.name) == match_key(name))
        })
        .or_else(|| exactly(&format!("factor_{name}")))
}

/// The index in `labels` of another column's `label`. `Male` matches `male`, but `0389` does not
/// match `389`.
pub(super) fn same_label(labels: &[String], label: &str) -> Option<usize> {
    let has_zeros = |label: &str| {
        label.len() > 1 && label.starts_with('0') && label.bytes().all(|b| b.is_ascii_digit())
    };
    find_label(labels, label).filter(|&at| {
        labels[at] == label || !(has_zeros(label) && labels.iter().any(|own| has_zeros(own)))
    })
}

/// A cell's original text, if the column holds text.
pub(super) fn spelling(cells: &Cells, row: usize) -> Option<&str> {
    match &cells.values {
        Values::Text(text) => text.spelling(row),
        _ => None,
    }
}

fn classes(cells: &Cells, context: &Context) -> Result<Classes> {
    let name = &cells.name;
    let classes = (cells.classes(false)).map_err(|doubt| {
        Error::Data(format!(
            "in '{name}', {doubt}; spell them alike, or rename one"
        ))
    })?;
    classes
        .note(name)
        .inspect(|note| context.monitor.note(note));
    Ok(classes)
}

/// The values that a condition is tested on: a number for each row, or NaN if it is missing.
enum Scale {
    Numbers(Numbers),
    /// The numbers are indices into these labels.
    Labels(Vec<f64>, Vec<String>),
}

impl Scale {
    fn of(
        cells: &Cells,
        is_order: bool,
        missing: MissingValues,
        context: &Context,
    ) -> Result<Self> {
        let name = &cells.name;
        let numbers = cells.numbers().map_err(|readings| {
            Error::Data(format!("'{name}' can be read in two ways: {readings}"))
        });
        let numbers = if is_order {
            numbers?
        } else {
            numbers.ok().flatten()
        };
        let numbers = numbers.filter(|all| all.stray.is_none());
        if let Some(numbers) = numbers
            .as_ref()
            .filter(|_| is_order && cells.declared != Declared::Ordered)
        {
            let Some((cells, note)) = cells
                .without_sentinel(numbers)
                .filter(|_| missing != MissingValues::OnlyEmpty)
            else {
                return Ok(Self::Numbers(numbers.clone()));
            };
            context.monitor.note(&note);
            return Self::of(&cells, is_order, missing, context);
        }
        let Classes {
            labels,
            levels,
            rows,
            ..
        } = classes(cells, context)?;
        match numbers {
            Some(numbers) if levels.is_some() && cells.declared != Declared::Ordered => {
                Ok(Self::Numbers(numbers))
            }
            _ if is_order && levels.is_none() => Err(Error::Data(format!(
                "'{name}' holds text, which has no order; name its values as '{name}=A+B'. It has {}",
                quoted(&labels)
            ))),
            _ => Ok(Self::Labels(
                rows.iter()
                    .map(|row| row.map_or(f64::NAN, |class| class as f64))
                    .collect(),
                labels,
            )),
        }
    }

    fn values(&self) -> &[f64] {
        match self {
            Self::Numbers(Numbers { values, .. }) | Self::Labels(values, _) => values,
        }
    }

    /// Parses the value of a condition, rounded to the column's precision.
    fn level(&self, typed: &str) -> Option<f64> {
        match self {
            Self::Labels(_, labels) => find_label(labels, typed).map(|class| class as f64),
            Self::Numbers(Numbers { dates: Some(_), .. }) => date::parse(typed).map(date::to_days),
            Self::Numbers(numbers) => {
                let level = parse_number(typed).or_else(|| match_key(typed).parse().ok());
                level
                    .filter(|level| level.is_finite())
                    .map(|level| numbers.width.round(level))
            }
        }
    }

    fn unknown(&self, name: &str, typed: &str) -> Error {
        Error::Data(match self {
            Self::Labels(_, labels) => {
                format!("no row has {name} '{typed}'; it has {}", quoted(labels))
            }
            Self::Numbers(Numbers { dates: Some(_), .. }) => {
                format!("'{name}' holds dates, and '{typed}' is not one; write it as 2024-01-31")
            }
            Self::Numbers(_) => format!("'{name}' holds numbers, and '{typed}' is not one"),
        })
    }
}

impl Column {
    /// The column or condition that `text` names in `table`.
    pub fn named(
        text: &str,
        table: &[Cells],
        missing: MissingValues,
        context: &Context,
    ) -> Result<Self> {
        let [name, sign, value] = condition(text).unwrap_or([text, "", ""]);
        let (cells, mut column) = match (find(table, text.trim()), find(table, name)) {
            (Some(cells), _) => (cells, Self::of_classes(cells, context)?),
            (None, Some(cells)) => (
                cells,
                Self::holding(cells, [sign, value], missing, context)?,
            ),
            (None, None) if table.is_empty() => {
                return Err(Error::Data(format!(
                    "there are no labels, so no column '{name}'; give a table of them as LABELS"
                )));
            }
            (None, None) => {
                let names = quoted(table.iter().map(|cells| &cells.name));
                return Err(Error::Data(format!(
                    "the labels have no column '{name}' that varies; they have {names}"
                )));
            }
        };
        if missing == MissingValues::OwnClass {
            column.add_missing_classes(cells, context);
        }
        Ok(column)
    }

    fn add_missing_classes(&mut self, cells: &Cells, context: &Context) {
        let Variable { name, labels } = &mut self.variable;
        let known = labels.len();
        for (row, value) in self
            .values
            .iter_mut()
            .enumerate()
            .filter(|(_, value)| value.is_none())
        {
            let label = spelling(cells, row).unwrap_or(MISSING);
            let class = labels[known..].iter().position(|other| other == label);
            *value = Some(class.map_or(labels.len(), |class| known + class));
            labels.extend(class.is_none().then(|| label.to_owned()));
        }
        if labels.len() > known {
            let added = quoted(&labels[known..]);
            context.monitor.note(&format!(
                "the rows with no value of '{name}' are measured as a group of their own: {added}"
            ));
        }
    }

    fn of_classes(cells: &Cells, context: &Context) -> Result<Self> {
        let Classes {
            labels,
            levels,
            rows,
            ..
        } = classes(cells, context)?;
        let (name, count) = (&cells.name, labels.len());
        if count == 0 {
            return Err(Error::Data(format!(
                "the column '{name}' has no values; fill it, or name another"
            )));
        }
        let numbers = cells
            .numbers()
            .ok()
            .flatten()
            .filter(|all| all.stray.is_none());
        let has_fractions = |all: &Numbers| all.values.iter().any(|x| x.fract().abs() > 0.0);
        if count > MAX_CLASSES
            || (count > MAX_FRACTIONS && numbers.as_ref().is_some_and(has_fractions))
        {
            let sign = if levels.is_some() || numbers.is_some() {
                ">="
            } else {
                "="
            };
            return Err(Error::Data(format!(
                "'{name}' has {count} different values, too many for classes; \
                 cut it in two with a condition in quotes, such as '{name}{sign}{}'",
                labels[count / 2]
            )));
        }
        Ok(Self {
            variable: Variable {
                name: name.clone(),
                labels,
            },
            values: rows,
            is_condition: false,
        })
    }

    fn holding(
        cells: &Cells,
        [sign, value]: [&str; 2],
        missing: MissingValues,
        context: &Context,
    ) -> Result<Self> {
        let (comparison, opposite): (fn(&f64, &f64) -> bool, _) = match sign {
            "<" => (f64::lt, ">="),
            "<=" => (f64::le, ">"),
            ">" => (f64::gt, "<="),
            ">=" => (f64::ge, "<"),
            _ => (f64::eq, ""),
        };
        let is_order = !opposite.is_empty();
        let scale = Scale::of(cells, is_order, missing, context)?;
        let parts = match is_order || scale.level(value).is_some() {
            true => vec![value],
            false => value.split('+').map(str::trim).collect(),
        };
        // A condition such as `region=NA` may match cells that the reader took for missing values.
        let names_missing = |row: usize, part: &str| {
            !is_order && scale.values()[row].is_nan() && spelling(cells, row) == Some(part)
        };
        let mut bounds = Vec::new();
        for part in &parts {
            match scale.level(part) {
                Some(level) => bounds.push(level),
                None if (0..cells.len()).any(|row| names_missing(row, part)) => {}
                None => return Err(scale.unknown(&cells.name, part)),
            }
        }
        let class = |(row, x): (usize, &f64)| match x.is_nan() {
            true => parts
                .iter()
                .any(|part| names_missing(row, part))
                .then_some(1),
            false => Some(usize::from(bounds.iter().any(|bound| comparison(x, bound)))),
        };
        let labels = match is_order {
            true => [opposite, sign].map(|sign| format!("{sign}{value}")),
            false => [format!("not {value}"), value.into()],
        };
        Ok(Self {
            variable: Variable {
                name: cells.name.clone(),
                labels: labels.into(),
            },
            values: scale.values().iter().enumerate().map(class).collect(),
            is_condition: true,
        })
    }

    /// Appends the rows of another table's column, whose classes are matched by their labels.
    #[cfg(feature = "train")]
    pub fn extend(&mut self, other: Self) {
        let labels = &mut self.variable.labels;
        let own = |label: String| {
            same_label(labels, &label).unwrap_or_else(|| {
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
