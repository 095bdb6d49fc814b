//! A raw table as a fit's input: its columns, and how they become one row of numbers.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};
use unbraid_core::text::quote;
use unbraid_core::{Context, Result};
use unbraid_data::{Coding, Dataset, Feature, RowOptions, RowSet, Schema, named_source};
use unbraid_table::{
    Features, NO_FACTORS, ReadOptions, Samples, may_be_sentinel, read_noting, read_samples,
};

use super::Embedded;

/// A new number is suspect if it lies this many times its column's range outside that range.
const STRAY_RANGES: f64 = 5.0;

/// The columns of the table that a fit was made on.
#[derive(Serialize, Deserialize)]
pub(crate) struct TableForm {
    pub schema: Schema,
    /// What a counterfactual may do with each of the schema's columns.
    pub choices: Vec<Choices>,
}

/// The values that a counterfactual may give one column.
#[derive(Serialize, Deserialize)]
pub(crate) struct Choices {
    /// The numbers to try, or the indices of the labels, in ascending order.
    pub values: Vec<f64>,
    /// New numbers have this many decimals.
    pub decimals: i32,
    /// If the label of another column determines this one: that column, and the value for each of
    /// its labels.
    pub follows: Option<(usize, Vec<Option<f64>>)>,
}

impl TableForm {
    /// Whether it is consistent, and expands to `width` numbers. One from a damaged file may not be.
    pub fn is_sound(&self, width: usize) -> bool {
        let (columns, slots) = (&self.schema.columns, self.schema.slots());
        let is_sound = |(at, choices): (usize, &Choices)| {
            let is_valid = |value: &f64| match &columns[at].coding {
                Coding::Number(_) => true,
                Coding::Category(category) => (*value as usize) < category.labels.len(),
            };
            let leads = |(leader, values): &(usize, Vec<Option<f64>>)| {
                slots
                    .get(*leader)
                    .is_some_and(|own| own.len() == values.len())
                    && matches!(columns[*leader].coding, Coding::Category(_))
                    && values.iter().flatten().all(is_valid)
            };
            choices.values.iter().all(is_valid) && choices.follows.iter().all(leads)
        };
        self.schema.is_supported()
            && expanded_width(&self.schema) == width
            && self.choices.len() == columns.len()
            && self.choices.iter().enumerate().all(is_sound)
    }

    /// Reads new rows with these columns.
    pub fn read(&self, source: &str, context: &Context) -> Result<RowSet> {
        let (source, reading) = (located(source)?, ReadOptions::of(context)?);
        let options = RowOptions {
            like: Some(Arc::new(self.schema.clone())),
            ..RowOptions::default()
        };
        let table = read_rows(&options, context, |features, notes| {
            read_samples(&source, Some(NO_FACTORS), features, &reading, notes)
        })?;
        context.warnings(self.strays(cells(&table).view()));
        Ok(table)
    }

    /// A warning for each column with numbers that suggest another unit, or a new code for missing.
    fn strays(&self, cells: ArrayView2<f64>) -> Vec<String> {
        let of_column = |(column, values): (&Feature, ArrayView1<f64>)| {
            let Coding::Number(number) = &column.coding else {
                return None;
            };
            let [low, high] = number.range;
            let far = STRAY_RANGES * (high - low).max(number.deviation);
            let is_stray = |&&value: &&f64| {
                let beyond = (low - value).max(value - high);
                let is_new_code = value < low && may_be_sentinel(value) && beyond > 0.01 * far;
                !number.is_sentinel(value) && (beyond > far || is_new_code)
            };
            let first = values.iter().find(is_stray)?;
            Some(format!(
                "{} value(s) of {}, such as {first}, lie far outside training's {low} to {high}, so \
                 their decisions mean little; check the unit, and leave missing cells empty",
                values.iter().filter(is_stray).count(),
                quote(&column.name)
            ))
        };
        (self.schema.columns.iter().zip(cells.columns()))
            .filter_map(of_column)
            .collect()
    }
}

pub(crate) fn rounded(value: f64, decimals: i32) -> f64 {
    let [up, down] = [decimals, -decimals].map(|digits| 10_f64.powi(digits.max(0)));
    (value * up / down).round() * down / up + 0.0
}

/// The path of a downloaded data set such as `adult:train`, or else `source` itself.
pub(crate) fn located(source: &str) -> Result<String> {
    named_source(source).unwrap_or_else(|| Ok(source.into()))
}

/// Codes the table that `reader` returns, and sends its notes to the monitor.
pub(crate) fn read_rows(
    options: &RowOptions,
    context: &Context,
    reader: impl FnOnce(&Features, &mut Vec<String>) -> unbraid_table::Result<Samples>,
) -> Result<RowSet> {
    read_noting(context, &mut Vec::new(), |notes| {
        RowSet::read(reader, options, notes)
    })
}

/// The table with one number for each cell: the number itself, or the index of the label. NaN marks
/// a missing value.
pub(crate) fn cells(table: &RowSet) -> Array2<f64> {
    let columns = &table.schema().columns;
    // A row gives its numbers first.
    let mut order = Vec::from_iter(0..columns.len());
    order.sort_by_key(|&at| matches!(columns[at].coding, Coding::Category(_)));
    let mut cells = Array2::zeros((table.len(), columns.len()));
    for (index, mut row) in cells.rows_mut().into_iter().enumerate() {
        (order.iter().zip(table.cells(index))).for_each(|(&at, cell)| row[at] = cell);
    }
    cells
}

pub(crate) fn expanded_width(schema: &Schema) -> usize {
    schema.slots().iter().map(ExactSizeIterator::len).sum()
}

/// Turns [`cells`] into the numbers, followed by a one-hot block for each category. The block of a
/// missing label is all zeros.
pub(crate) fn expand(schema: &Schema, cells: ArrayView2<f64>) -> Array2<f64> {
    let slots = schema.slots();
    let mut values = Array2::zeros((cells.nrows(), expanded_width(schema)));
    for (mut row, cells) in values.rows_mut().into_iter().zip(cells.rows()) {
        for ((column, slots), &cell) in schema.columns.iter().zip(&slots).zip(cells) {
            match column.coding {
                Coding::Number(_) => row[slots.start] = cell,
                Coding::Category(_) if cell.is_nan() => {}
                Coding::Category(_) => row[slots.start + cell as usize] = 1.0,
            }
        }
    }
    values
}

/// The name of each column of [`expand`], such as `age` or `job=cook`.
pub(crate) fn expanded_names(schema: &Schema) -> Vec<String> {
    let labels = schema.categories().flat_map(|(name, category)| {
        (category.labels.iter()).map(move |label| format!("{name}={label}"))
    });
    (schema.numbers().map(|(name, _)| name.into()).chain(labels)).collect()
}

impl Embedded {
    pub fn of_table(table: &RowSet) -> Self {
        Self {
            values: expand(table.schema(), cells(table).view()),
            names: Some(expanded_names(table.schema())),
            ids: table.ids().map(<[String]>::to_vec),
        }
    }
}
