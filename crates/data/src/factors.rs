//! The factors of a data set, with classes numbered from 0.

use std::path::{self, Path};

use serde::{Deserialize, Serialize};

use crate::error::list;
use crate::source::FileSource;
use crate::table::{describe, levels, read_factors, read_factors_by_name};
use crate::{ColumnKind, Error, Factor, FactorColumn, FactorKind, OpenOptions};

/// Factors and their values for every row.
pub(crate) struct FactorTable {
    factors: Vec<Factor>,
    columns: Vec<Vec<f64>>,
}

impl FactorTable {
    pub fn new(columns: Vec<FactorColumn>) -> Self {
        let (factors, columns) = columns.into_iter().map(number_classes).unzip();
        Self { factors, columns }
    }

    pub fn factors(&self) -> &[Factor] {
        &self.factors
    }

    pub fn value(&self, row: usize, factor: usize) -> f64 {
        self.columns[factor][row]
    }
}

fn number_classes(column: FactorColumn) -> (Factor, Vec<f64>) {
    let mut values = column.values;
    let mut factor = Factor {
        name: column.name,
        kind: FactorKind::Continuous,
        levels: Vec::new(),
        labels: Vec::new(),
    };
    if column.kind != ColumnKind::Continuous {
        let classes = column.labels.len();
        factor.kind = FactorKind::Discrete { classes };
        factor.levels = levels(values.iter().copied().filter(|value| !value.is_nan()));
        for value in values.iter_mut().filter(|value| !value.is_nan()) {
            *value = factor.levels.partition_point(|level| level < value) as f64;
        }
    }
    if column.kind == ColumnKind::Nominal {
        factor.labels = column.labels;
    }
    (factor, values)
}

/// A factor that is known to be discrete, with no gaps.
#[derive(Serialize, Deserialize)]
pub(crate) struct Known {
    pub name: String,
    pub values: Vec<f64>,
    /// What the values 0, 1 and so on stand for, if their order means nothing.
    pub class_names: Vec<String>,
}

impl Known {
    pub fn new(name: &str, values: Vec<f64>) -> Self {
        Self {
            name: name.to_owned(),
            values,
            class_names: Vec::new(),
        }
    }

    /// Names the classes, unless a value has no name and so shows that they are not these.
    pub fn name_classes(&mut self, names: &[&str]) {
        let is_named =
            |value: &f64| value.fract() == 0.0 && (0.0..names.len() as f64).contains(value);
        if self.values.iter().all(is_named) {
            self.class_names = names.iter().map(|&name| name.to_owned()).collect();
        }
    }

    /// Replaces each value by its rank among the distinct ones.
    pub fn rank(&mut self) {
        let levels = levels(self.values.iter().copied());
        for value in &mut self.values {
            *value = levels.partition_point(|level| level < value) as f64;
        }
    }

    /// The factors of `count` images that form a full grid, in which the last changes fastest.
    pub fn grid(
        names: &[impl AsRef<str>],
        sizes: &[usize],
        count: usize,
    ) -> Result<Vec<Self>, Error> {
        let cells = sizes
            .iter()
            .fold(1usize, |cells, &size| cells.saturating_mul(size));
        if cells != count {
            let sizes: Vec<String> = sizes.iter().map(usize::to_string).collect();
            let advice =
                format!("their product is {cells}, but must be the number of images, {count}");
            return Err(Error::setting(
                format!("factor_sizes={}", sizes.join(",")),
                advice,
            ));
        }
        let mut stride = count;
        let factors = names.iter().zip(sizes).map(|(name, size)| {
            stride /= size;
            let classes = (0..count).map(|row| (row / stride % size) as f64);
            Self::new(name.as_ref(), classes.collect())
        });
        Ok(factors.collect())
    }

    fn column(self) -> FactorColumn {
        let label = |level: f64| match self.class_names.get(level as usize) {
            Some(name) => name.clone(),
            None => level.to_string(),
        };
        FactorColumn {
            labels: levels(self.values.iter().copied())
                .into_iter()
                .map(label)
                .collect(),
            kind: match self.class_names.is_empty() {
                true => ColumnKind::Discrete,
                false => ColumnKind::Nominal,
            },
            name: self.name,
            values: self.values,
        }
    }
}

/// Known factors as columns, reported in `notes`.
pub(crate) fn known_columns(
    known: Vec<Known>,
    keep_constant: bool,
    notes: &mut Vec<String>,
) -> Vec<FactorColumn> {
    let columns = known.into_iter().map(Known::column);
    let (kept, constant): (Vec<_>, Vec<_>) =
        columns.partition(|column| keep_constant || column.labels.len() > 1);
    note_factors("factors", &kept, notes);
    if !constant.is_empty() {
        let names = constant
            .iter()
            .map(|column| format!("{} (constant)", column.name));
        notes.push(format!(
            "not used as factors: {}",
            list(&names.collect::<Vec<_>>())
        ));
    }
    kept
}

pub(crate) fn note_factors(heading: &str, columns: &[FactorColumn], notes: &mut Vec<String>) {
    if !columns.is_empty() {
        let described: Vec<String> = columns.iter().map(describe).collect();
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
) -> Result<Option<Vec<FactorColumn>>, Error> {
    if let Some(sizes) = &options.factor_sizes {
        let names: Vec<String> = (0..sizes.len()).map(|at| format!("factor_{at}")).collect();
        let known = Known::grid(&names, sizes, count)?;
        return Ok(Some(known_columns(known, options.as_stored, notes)));
    }
    let Some(table) = options.factor_table() else {
        return Ok(options.factors.is_some().then(Vec::new));
    };
    let table = FileSource::locate(table)?;
    if ids.is_empty() {
        return read_factors(table, count, &options.labelling, notes).map(Some);
    }
    let path = path::absolute(path).unwrap_or_else(|_| Path::new(path).to_owned());
    let root = path.file_name().unwrap_or_default().to_string_lossy();
    read_factors_by_name(table, &root, ids, &options.labelling, notes).map(Some)
}
