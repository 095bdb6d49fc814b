//! What a data set holds.

use serde::Serialize;
use unbraid_core::{Context, FORMAT, Result};
use unbraid_data::{Coding, CountRule, Dataset, Form, OpenOptions, Opened, RowOptions, Schema};
use unbraid_table::spelling::date;

use super::open::{check_settings, open};
use crate::config::keys::FACTORS;
use crate::config::reading::{self, FACTOR_KEYS, IMAGE_KEYS, TABLE_KEYS};

/// How a [`Dataset`](crate::Dataset), [`data_info`] and [`export_data`](crate::export_data) read a data set.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DataOptions {
    /// The training settings that concern reading, such as `factors` and `image_size`.
    pub settings: Vec<(String, String)>,
}

impl DataOptions {
    /// Adds a setting.
    pub fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.settings.push((key.to_owned(), value.to_string()));
        self
    }

    /// Opens the data as it is stored: images keep their size unless one is set, a published set
    /// keeps every factor, and a table keeps every label and its own units.
    pub(crate) fn open(
        &self,
        source: &str,
        with_pixels: bool,
        context: &Context,
    ) -> Result<Opened> {
        let as_stored = |options: OpenOptions| OpenOptions {
            rows: options.rows.clone().map(|rows| RowOptions {
                keeps_rare_labels: true,
                counts: CountRule::No,
                ..rows
            }),
            as_stored: true,
            without_pixels: !with_pixels,
            ..options
        };
        self.open_with(source, as_stored, context)
    }

    pub(crate) fn open_with(
        &self,
        source: &str,
        adjust: impl FnOnce(OpenOptions) -> OpenOptions,
        context: &Context,
    ) -> Result<Opened> {
        let keys = [&[FACTORS], FACTOR_KEYS, IMAGE_KEYS, TABLE_KEYS].concat();
        let settings = reading::given(&keys, &self.settings)?;
        let opened = open(source, adjust(reading::open_options(&settings)?), context)?;
        check_settings(source, &opened.dataset.form(), &settings)?;
        Ok(opened)
    }
}

/// A summary of a data set. It serialises as the output of `unbraid data info --json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DataInfo {
    format: u64,
    /// The published data set whose layout it has, if any.
    pub title: Option<&'static str>,
    /// The number of samples.
    pub count: usize,
    /// An image's height, width and channels, or the number of a table's columns.
    pub shape: Vec<usize>,
    /// The factors' names.
    pub factor_names: Vec<String>,
    /// Each factor's number of classes; `None` for a continuous one.
    pub factor_sizes: Vec<Option<usize>>,
    /// The columns of a table that a model would be trained on.
    pub columns: Vec<ColumnInfo>,
    /// The number of rows with a missing value in any of those columns.
    pub rows_with_missing: usize,
    /// The files of a folder or archive that gave no image.
    pub skipped: Vec<SkippedFile>,
}

/// One column of a table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ColumnInfo {
    /// Its name, or else its position.
    pub name: String,
    /// The number of missing values.
    pub missing: usize,
    /// The mean, if it holds numbers.
    pub mean: Option<f64>,
    /// The minimum and the maximum, if it holds numbers.
    pub range: Option<[f64; 2]>,
    /// The first and the last date, if it holds dates. `mean` and `range` are then in days since
    /// 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dates: Option<[String; 2]>,
    /// Its labels, if it is categorical.
    pub labels: Option<Vec<String>>,
}

/// A file that was skipped.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SkippedFile {
    /// Its path in the folder or archive.
    pub path: String,
    /// What it is, or what is wrong with it.
    pub reason: String,
}

/// Reads a data set, and says what it holds.
pub fn data_info(source: &str, options: &DataOptions, context: &Context) -> Result<DataInfo> {
    crate::pool::install(context, || {
        Ok(DataInfo::of(&options.open(source, false, context)?))
    })
}

impl DataInfo {
    pub(crate) fn of(opened: &Opened) -> Self {
        let data = &*opened.dataset;
        let (shape, (columns, rows_with_missing)) = match data.form() {
            Form::Image(image) => (
                vec![image.height, image.width, image.channels],
                (Vec::new(), 0),
            ),
            Form::Row(schema) => (vec![schema.columns.len()], columns(&schema, data)),
        };
        let size = |factor: &unbraid_data::FactorInfo| factor.classes;
        let skipped = opened.skipped.iter().cloned().map(|file| SkippedFile {
            path: file.path,
            reason: file.reason,
        });
        Self {
            format: FORMAT,
            title: opened.title,
            count: data.len(),
            shape,
            factor_names: data.factors().iter().map(|f| f.name.clone()).collect(),
            factor_sizes: data.factors().iter().map(size).collect(),
            columns,
            rows_with_missing,
            skipped: skipped.collect(),
        }
    }
}

/// Describes each column, and counts the rows that have a missing value.
fn columns(schema: &Schema, data: &dyn Dataset) -> (Vec<ColumnInfo>, usize) {
    let (mut sample, mut missing) = (vec![0.0; schema.values()], vec![0; schema.values()]);
    let mut incomplete = 0;
    for row in 0..data.len() {
        data.write_sample(row, &mut sample);
        incomplete += usize::from(sample.iter().any(|value| value.is_nan()));
        for (count, value) in missing.iter_mut().zip(&sample) {
            *count += usize::from(value.is_nan());
        }
    }
    let columns = schema.columns.iter().zip(schema.slots());
    let columns = columns.map(|(column, slots)| {
        let (number, labels) = match &column.coding {
            Coding::Number(number) => (Some(number), None),
            Coding::Category(category) => (None, Some(category.labels.clone())),
        };
        ColumnInfo {
            name: column.name.clone(),
            missing: missing[slots.start],
            mean: number.map(|number| number.mean),
            range: number.map(|number| number.range),
            dates: number.and_then(|number| {
                let [first, last] = number
                    .range
                    .map(|day| number.instant(day).map(date::format));
                Some([first?, last?])
            }),
            labels,
        }
    });
    (columns.collect(), incomplete)
}
