//! The factors of a data set, with classes numbered from 0.

use std::path::{self, Path};

use serde::{Deserialize, Serialize};
use unbraid_core::text::{examples, list};
use unbraid_core::{FactorKind, Result};
use unbraid_table::spelling::parse_number;
use unbraid_table::{Factor, Rows, is_in_counting_order, read_factors};

use crate::error::{bad_setting, two_readings};
use crate::{FactorInfo, OpenOptions};

/// The distinct values in rising order, without NaN.
pub(crate) fn levels(values: &[f64]) -> Vec<f64> {
    let mut levels = Vec::from_iter(values.iter().copied().filter(|value| !value.is_nan()));
    levels.sort_unstable_by(f64::total_cmp);
    levels.dedup();
    levels
}

/// Replaces each value but NaN by its rank among the distinct values, and returns those.
pub(crate) fn rank(values: &mut [f64]) -> Vec<f64> {
    let levels = levels(values);
    for value in values.iter_mut().filter(|value| !value.is_nan()) {
        *value = levels.partition_point(|level| level < value) as f64;
    }
    levels
}

/// Factors and their values for every row.
pub(crate) struct FactorTable {
    factors: Vec<FactorInfo>,
    columns: Vec<Vec<f64>>,
}

impl FactorTable {
    pub fn new(columns: Vec<Factor>) -> Self {
        let (factors, columns) = columns.into_iter().map(number_classes).unzip();
        Self { factors, columns }
    }

    pub fn factors(&self) -> &[FactorInfo] {
        &self.factors
    }

    pub fn value(&self, row: usize, factor: usize) -> f64 {
        self.columns[factor][row]
    }
}

fn number_classes(column: Factor) -> (FactorInfo, Vec<f64>) {
    let mut values = column.values;
    let classes = (column.kind != FactorKind::Continuous).then_some(column.labels.len());
    let mut factor = FactorInfo::new(&column.name, classes);
    factor.kind = column.kind;
    if classes.is_some() {
        factor.levels = rank(&mut values);
    }
    let is_number = |label: &String| parse_number(label).is_some();
    if column.kind == FactorKind::Nominal || !column.labels.iter().all(is_number) {
        factor.labels = column.labels;
    }
    (factor, values)
}

/// A discrete factor of a published data set or of a grid, with no missing values.
#[derive(Serialize, Deserialize)]
pub(crate) struct KnownFactor {
    pub name: String,
    pub values: Vec<f64>,
    /// What the values 0, 1 and so on stand for, if their order means nothing.
    pub class_names: Vec<String>,
}

impl KnownFactor {
    pub fn new(name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        Self {
            name: name.to_owned(),
            values: values.into_iter().collect(),
            class_names: Vec::new(),
        }
    }

    /// Names the classes, unless some value is not an index into `names`.
    pub fn name_classes(&mut self, names: &[&str]) {
        let is_named =
            |value: &f64| value.fract() == 0.0 && (0.0..names.len() as f64).contains(value);
        if self.values.iter().all(is_named) {
            self.class_names = names.iter().map(|&name| name.to_owned()).collect();
        }
    }

    /// The factors of `count` images that form a full grid, in which the last changes fastest.
    pub fn grid(names: &[impl AsRef<str>], sizes: &[usize], count: usize) -> Result<Vec<Self>> {
        let cells = sizes.iter().copied().fold(1, usize::saturating_mul);
        if cells != count {
            let sizes = Vec::from_iter(sizes.iter().map(usize::to_string)).join(",");
            let advice =
                format!("their product is {cells}, but must be the number of images, {count}");
            return Err(bad_setting(format!("factor_sizes={sizes}"), advice));
        }
        let mut stride = count;
        let factors = names.iter().zip(sizes).map(|(name, size)| {
            stride /= size;
            let classes = (0..count).map(|row| (row / stride % size) as f64);
            Self::new(name.as_ref(), classes)
        });
        Ok(factors.collect())
    }

    fn column(self) -> Factor {
        let label = |level: f64| match self.class_names.get(level as usize) {
            Some(name) => name.clone(),
            None => level.to_string(),
        };
        Factor {
            labels: levels(&self.values).into_iter().map(label).collect(),
            kind: match self.class_names.is_empty() {
                true => FactorKind::Discrete,
                false => FactorKind::Nominal,
            },
            name: self.name,
            values: self.values,
        }
    }
}

/// Converts known factors to factors, drops constant ones if asked to, and notes the result.
pub(crate) fn known_columns(
    known: Vec<KnownFactor>,
    keep_constant: bool,
    notes: &mut Vec<String>,
) -> Vec<Factor> {
    let columns = known.into_iter().map(KnownFactor::column);
    let (kept, constant): (Vec<_>, Vec<_>) =
        columns.partition(|column| keep_constant || column.labels.len() > 1);
    note_factors("factors", &kept, notes);
    if !constant.is_empty() {
        let names = Vec::from_iter(constant.iter().map(|c| format!("{} (constant)", c.name)));
        notes.push(format!("not used as factors: {}", list(&names)));
    }
    kept
}

pub(crate) fn note_factors(heading: &str, columns: &[Factor], notes: &mut Vec<String>) {
    if !columns.is_empty() {
        let described: Vec<String> = columns.iter().map(Factor::describe).collect();
        notes.push(format!("{heading}: {}", list(&described)));
    }
}

/// The factors that the options give to the `count` images at `path`, if they give any.
///
/// A table is joined on the `ids` if there are any, and else paired by position.
pub(crate) fn given_factors(
    path: &str,
    count: usize,
    ids: &[String],
    options: &OpenOptions,
    notes: &mut Vec<String>,
) -> Result<Option<Vec<Factor>>> {
    if let Some(sizes) = &options.factor_sizes {
        let reading = &options.labelling;
        if !(is_in_counting_order(ids) || reading.is_by_position() || reading.trusts_order) {
            let readings = format!(
                "its pictures are read in the order {}, but their numbers count otherwise, so \
                 factor_sizes may be meant for either; pad the numbers with zeros, give a table of \
                 factors with the file names, or pass --id none to keep the order that is read",
                examples(ids)
            );
            return Err(two_readings(path, readings));
        }
        let names: Vec<String> = (0..sizes.len()).map(|at| format!("factor_{at}")).collect();
        let known = KnownFactor::grid(&names, sizes, count)?;
        return Ok(Some(known_columns(known, options.as_stored, notes)));
    }
    let Some(table) = options.factor_table() else {
        return Ok(options.factors.is_some().then(Vec::new));
    };
    let path = path::absolute(path).unwrap_or_else(|_| Path::new(path).to_owned());
    let root = path.file_name().unwrap_or_default().to_string_lossy();
    let rows = match ids {
        [] => Rows::Count(count, "images"),
        paths => Rows::Pictures(paths, &root),
    };
    let labels = read_factors(table, rows, &options.labelling, notes)?;
    Ok(Some(labels.factors))
}
