//! Tables and embeddings as data sets.

mod fit;
mod schema;

use std::collections::HashMap;
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

pub use schema::{Category, Coding, Entry, Feature, Number, Schema};

use crate::error::{list, quote};
use crate::factors::FactorTable;
use crate::source::FileSource;
use crate::table::{Cells, Samples, Written, folded, read_samples};
use crate::{Dataset, Error, Factor, Form, Matrix, TableOptions};

/// Choices about a table that is data to train on or to encode.
#[derive(Clone, Debug, Default)]
pub struct RowOptions {
    /// Columns to read as labels although they hold numbers, such as `zip,q*`.
    pub categorical: Option<String>,
    /// Columns to leave out.
    pub ignore: Option<String>,
    /// Whether all numeric columns are divided by one scale, and not each by its own.
    pub shared_scale: bool,
    /// A model's columns, which the table must have. It overrules the other choices.
    pub like: Option<Arc<Schema>>,
}

/// Where the values of a numeric column are.
enum Source {
    Matrix(usize),
    Parsed(Vec<f64>),
}

/// A table's cells, which are coded as each row is asked for.
pub(crate) struct RowSet {
    schema: Arc<Schema>,
    rows: usize,
    matrix: Matrix,
    numbers: Vec<(Source, Number)>,
    /// For each categorical column, its number of labels and each row's.
    categories: Vec<(usize, Vec<Option<u16>>)>,
    ids: Option<Vec<String>>,
    factors: FactorTable,
    hash: u64,
    pub order_in_doubt: bool,
}

impl RowSet {
    pub fn read(
        source: FileSource,
        factors: Option<(&str, &TableOptions)>,
        options: &RowOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let mut samples = read_samples(source, factors, options, notes)?;
        let schema = match &options.like {
            Some(schema) => schema.clone(),
            None => Arc::new(fit::schema(&mut samples, options.shared_scale, notes)?),
        };
        let Samples { place, .. } = &samples;
        let (mut numbers, mut categories) = (Vec::new(), Vec::new());
        for (column, (name, cells)) in schema.columns.iter().zip(&samples.columns) {
            match (&column.coding, cells) {
                (&Coding::Number(number), &Cells::Matrix(position)) => {
                    numbers.push((Source::Matrix(position), number));
                }
                (&Coding::Number(number), Cells::Text(cells) | Cells::Labels(cells)) => {
                    numbers.push((Source::Parsed(parse(place, name, cells)?), number));
                }
                (Coding::Category(category), Cells::Text(cells) | Cells::Labels(cells)) => {
                    let classes = classes(name, category, cells, notes);
                    categories.push((category.labels.len(), classes));
                }
                (Coding::Category(_), Cells::Matrix(_)) => unreachable!("labels are read as text"),
            }
        }
        let mut set = Self {
            schema,
            rows: samples.rows,
            matrix: samples.matrix,
            numbers,
            categories,
            ids: samples.ids,
            factors: FactorTable::new(samples.factors),
            hash: 0,
            order_in_doubt: samples.order_in_doubt,
        };
        set.survey(&samples.place, notes)?;
        Ok(set)
    }

    /// Passes over the samples once: hashes them, counts their gaps and refuses infinities.
    fn survey(&mut self, place: &str, notes: &mut Vec<String>) -> Result<(), Error> {
        let (mut hasher, mut sample) = (Xxh3::new(), vec![0.0; self.schema.values()]);
        let (mut bytes, mut incomplete) = (Vec::new(), 0);
        for row in 0..self.rows {
            self.write_sample(row, &mut sample);
            if let Some(slot) = sample.iter().position(|value| value.is_infinite()) {
                let (name, _) = self.schema.numbers().nth(slot).expect("a number's slot");
                let detail = format!(
                    "holds {:e} in row {row} (counting from 0); replace the value, or leave a gap",
                    self.number(&self.numbers[slot].0, row)
                );
                return Err(Error::unusable(place, name, detail));
            }
            incomplete += usize::from(sample.iter().any(|value| value.is_nan()));
            bytes.clear();
            bytes.extend(sample.iter().flat_map(|value| value.to_le_bytes()));
            hasher.update(&bytes);
        }
        self.hash = hasher.digest();
        if incomplete > 0 {
            notes.push(format!(
                "{incomplete} of the {} rows have gaps; their other cells are used",
                self.rows
            ));
        }
        Ok(())
    }

    fn number(&self, source: &Source, row: usize) -> f64 {
        match source {
            Source::Matrix(position) => self.matrix.get(row, *position),
            Source::Parsed(values) => values[row],
        }
    }
}

/// Some formats store truth as numbers and others as words.
fn read(cell: &str) -> Written {
    Written::read(match cell {
        _ if cell.eq_ignore_ascii_case("true") => "1",
        _ if cell.eq_ignore_ascii_case("false") => "0",
        _ => cell,
    })
}

fn parse(place: &str, name: &str, cells: &[String]) -> Result<Vec<f64>, Error> {
    let number = |(row, cell): (usize, &String)| match read(cell) {
        Written::Number(value, _) => Ok(value),
        Written::Gap => Ok(f64::NAN),
        Written::Word => {
            let detail = format!(
                "holds {} in row {row} (counting from 0), where the model was trained on numbers; \
                 correct it, or leave a gap",
                quote(cell)
            );
            Err(Error::unusable(place, name, detail))
        }
    };
    cells.iter().enumerate().map(number).collect()
}

/// Each cell's place among the labels. A new file may spell `Male` as `male`, or `7` as `7.0`.
fn classes(
    name: &str,
    category: &Category,
    cells: &[String],
    notes: &mut Vec<String>,
) -> Vec<Option<u16>> {
    let loosely = |label: &str| match read(label) {
        Written::Number(value, _) => value.to_string(),
        // A CSV writer puts an apostrophe before what a spreadsheet would run.
        _ => folded(label.trim_start_matches('\'')),
    };
    let numbered = || category.labels.iter().zip(0..=u16::MAX);
    let loose: HashMap<String, u16> = numbered().map(|(l, class)| (loosely(l), class)).collect();
    let mut known: HashMap<&str, Option<u16>> =
        numbered().map(|(l, class)| (&**l, Some(class))).collect();
    known.insert("", None);
    let (mut classes, mut unknown, mut count) = (Vec::new(), Vec::new(), 0);
    for cell in cells {
        let class = *known.entry(cell).or_insert_with(|| {
            let class = loose.get(&loosely(cell)).copied();
            unknown.extend(class.is_none().then(|| quote(cell)));
            class
        });
        count += usize::from(class.is_none() && !cell.is_empty());
        classes.push(class);
    }
    if count > 0 {
        notes.push(format!(
            "{count} cell(s) of {} count as gaps, since the model has no such label: {}",
            quote(name),
            list(&unknown)
        ));
    }
    classes
}

impl Dataset for RowSet {
    fn len(&self) -> usize {
        self.rows
    }

    fn form(&self) -> Form {
        Form::Row(self.schema.clone())
    }

    fn write_sample(&self, row: usize, out: &mut [f32]) {
        let (numbers, mut rest) = out.split_at_mut(self.numbers.len());
        for (slot, (source, number)) in numbers.iter_mut().zip(&self.numbers) {
            let value = (self.number(source, row) - number.mean) / number.scale;
            // One NaN for all, so that the fingerprint does not depend on the file's.
            *slot = if value.is_nan() {
                f32::NAN
            } else {
                value as f32
            };
        }
        for (labels, classes) in &self.categories {
            let block = rest.split_off_mut(..*labels).expect("a whole sample");
            match classes[row] {
                Some(class) => {
                    block.fill(0.0);
                    block[usize::from(class)] = 1.0;
                }
                None => block.fill(f32::NAN),
            }
        }
    }

    fn ids(&self) -> Option<&[String]> {
        self.ids.as_deref()
    }

    fn factors(&self) -> &[Factor] {
        self.factors.factors()
    }

    fn factor_value(&self, row: usize, factor: usize) -> f64 {
        self.factors.value(row, factor)
    }

    fn fingerprint(&self) -> String {
        format!("{}x{}-{:016x}", self.rows, self.schema.values(), self.hash)
    }
}
