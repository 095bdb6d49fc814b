//! Converts a table's cells for a schema: a number or a class for each row of each column.

use std::cell::LazyCell;
use std::collections::HashMap;

use unbraid_core::text::{quote, quoted};
use unbraid_table::spelling::date::{DAY, SECOND};
use unbraid_table::spelling::match_key;
use unbraid_table::{Cells, Column, Error, Result, Samples, Values, Width, threads};

use crate::{Category, Coding, Number, Schema};

/// Where the values of a numeric column are.
enum Source {
    Matrix(usize),
    Parsed(Vec<f64>),
}

pub(super) struct Table {
    /// The columns as they were read.
    pub samples: Samples,
    numbers: Vec<Source>,
    /// Whether the numeric columns are just those of the matrix, in its order.
    is_matrix: bool,
    /// For each categorical column, each row's index into its labels.
    pub classes: Vec<Vec<Option<u16>>>,
}

impl Table {
    /// Converts `samples`. Labels that the schema lacks are reported in `notes`.
    pub fn new(samples: Samples, schema: &Schema, notes: &mut Vec<String>) -> Result<Self> {
        let (mut numbers, mut classes) = (Vec::new(), Vec::new());
        let columns = || schema.columns.iter().zip(&samples.columns);
        let to_parse =
            Vec::from_iter(
                columns().filter_map(|pair| match (&pair.0.coding, &pair.1.1) {
                    (Coding::Number(number), Cells::Column(column)) => Some((column, number)),
                    _ => None,
                }),
            );
        let size = to_parse.len() * samples.matrix.dim().0;
        let parsed = threads::map(size, to_parse, |(column, number)| {
            parse(&samples, column, number)
        });
        let mut parsed = parsed.into_iter();
        for (feature, (_, cells)) in columns() {
            match (&feature.coding, cells) {
                (Coding::Number(_), &Cells::Matrix(at)) => numbers.push(Source::Matrix(at)),
                (Coding::Number(_), Cells::Column(_)) => {
                    numbers.push(Source::Parsed(parsed.next().expect("one for each")?))
                }
                (Coding::Category(category), Cells::Column(column)) => {
                    classes.push(classify(column, category, notes))
                }
                (Coding::Category(_), Cells::Matrix(_)) => unreachable!("labels are kept apart"),
            }
        }
        let is_in_place = |(slot, source)| matches!(source, &Source::Matrix(at) if at == slot);
        Ok(Self {
            is_matrix: numbers.iter().enumerate().all(is_in_place),
            samples,
            numbers,
            classes,
        })
    }

    pub fn rows(&self) -> usize {
        self.samples.matrix.dim().0
    }

    /// The value of the numeric column `slot`. NaN marks a missing one.
    #[inline]
    pub fn number(&self, row: usize, slot: usize) -> f64 {
        match &self.numbers[slot] {
            Source::Matrix(at) => self.samples.matrix.get(row, *at),
            Source::Parsed(values) => values[row],
        }
    }

    /// The number of numeric columns.
    pub fn numbers(&self) -> usize {
        self.numbers.len()
    }

    /// Fills `out` with a row's numbers, from the numeric column `first` on.
    pub fn write_numbers(&self, row: usize, first: usize, out: &mut [f64]) {
        if self.is_matrix {
            return self.samples.matrix.write_row(row, first, out);
        }
        (out.iter_mut().zip(first..)).for_each(|(out, slot)| *out = self.number(row, slot));
    }

    /// Calls `visit` with the numeric column and the value of each number of a row that is not zero.
    pub fn each_nonzero(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        if self.is_matrix && self.samples.matrix.dim().1 == self.numbers() {
            return self.samples.matrix.each_nonzero(row, visit);
        }
        let numbers = (0..self.numbers()).map(|slot| (slot, self.number(row, slot)));
        (numbers.filter(|&(_, value)| value != 0.0)).for_each(|(slot, value)| visit(slot, value));
    }

    /// For each column of the schema, its labels as this table spells them. Numbers have none.
    pub fn spellings(&self, schema: &Schema) -> Vec<Vec<String>> {
        let mut classes = self.classes.iter();
        let of_column = |(feature, (_, cells)): (&crate::Feature, &(String, Cells))| {
            let (Coding::Category(category), Cells::Column(column)) = (&feature.coding, cells)
            else {
                return Vec::new();
            };
            let rows = classes.next().expect("classes for each category");
            let spelling = |(label, class): (&String, u16)| {
                let row = rows.iter().position(|&own| own == Some(class));
                // A file of numbers holds `True` as 1.
                let unseen = || match column.values {
                    Values::Text(_) => label.clone(),
                    _ => match_key(label),
                };
                row.and_then(|row| column.cell(row)).unwrap_or_else(unseen)
            };
            category
                .labels
                .iter()
                .zip(0..=u16::MAX)
                .map(spelling)
                .collect()
        };
        (schema.columns.iter().zip(&self.samples.columns))
            .map(of_column)
            .collect()
    }

    /// The columns of the schema, each in the type that it was read as.
    pub fn columns(&self, schema: &Schema) -> Vec<Column> {
        let (mut slots, rows) = (0.., || 0..self.rows());
        let column = |(feature, (name, cells)): (&crate::Feature, &(String, Cells))| {
            let values = match (&feature.coding, cells) {
                (Coding::Category(_), Cells::Column(column)) => return column.clone(),
                (Coding::Number(Number { dates: Some(_), .. }), Cells::Column(column)) => {
                    slots.next();
                    let numbers = column.clear_numbers().map(|all| all.or_compact_dates(name));
                    numbers
                        .and_then(|all| all.dates)
                        .map_or(column.values.clone(), Values::Dates)
                }
                (_, cells) => {
                    let slot = slots.next().unwrap_or_default();
                    let is_single =
                        matches!(cells, Cells::Matrix(_)) && self.samples.matrix.is_single();
                    let width = if is_single { Width::F32 } else { Width::F64 };
                    Values::Floats(rows().map(|row| self.number(row, slot)).collect(), width)
                }
            };
            Column::new(name, values)
        };
        schema
            .columns
            .iter()
            .zip(&self.samples.columns)
            .map(column)
            .collect()
    }
}

fn parse(samples: &Samples, column: &Column, number: &Number) -> Result<Vec<f64>> {
    let (place, name) = (&samples.place, &column.name);
    let refuse = |row: usize| {
        let wanted = number.dates.map_or("numbers", |_| "dates");
        let problem = format!(
            ", where the model was trained on {wanted}; correct it, or leave the cell empty"
        );
        Error::cell(place, name, row, &quoted(column.cell(row)), &problem)
    };
    let first = || (0..column.len()).find(|&row| column.cell(row).is_some());
    let Some(numbers) = column
        .numbers()
        .map_err(|readings| Error::two_readings(place, readings))?
    else {
        // Booleans may be stored as numbers in one format and as words in another.
        let read = |row| match column.cell(row).map(|cell| match_key(&cell)).as_deref() {
            None | Some("none" | "-" | "missing") => Ok(f64::NAN),
            Some(key) => key.parse().map_err(|_| refuse(row)),
        };
        return (0..column.len()).map(read).collect();
    };
    let numbers = if number.dates.is_some() {
        numbers.or_compact_dates(name)
    } else {
        numbers
    };
    match (numbers.stray, number.dates, numbers.dates) {
        (Some(row), ..) => Err(refuse(row)),
        // Without a header, a date is its days since 1970, as an exported model takes it.
        (_, Some(_), None) if samples.named => {
            first().map_or(Ok(numbers.values), |row| Err(refuse(row)))
        }
        (_, None, Some(dates)) => {
            as_trained(&dates, number).ok_or_else(|| refuse(first().unwrap_or(0)))
        }
        _ => Ok(numbers.values),
    }
}

/// Converts dates for a model that was trained on them as raw numbers. The unit is the one that
/// brings them nearest to the training mean. `None` if no unit is plausible.
fn as_trained(dates: &[Option<i128>], number: &Number) -> Option<Vec<f64>> {
    /// Nanoseconds in a tick and ticks before 1970, in Parquet's units and in Excel's.
    const CLOCKS: [(i128, f64); 6] = [
        (DAY, 0.0),
        (DAY, 25_569.0),
        (SECOND, 0.0),
        (1_000_000, 0.0),
        (1000, 0.0),
        (1, 0.0),
    ];
    let count = |at: i128, (tick, before): (i128, f64)| {
        at.div_euclid(tick) as f64 + before + at.rem_euclid(tick) as f64 / tick as f64
    };
    let Some(&sample) = dates.iter().flatten().next() else {
        return Some(vec![f64::NAN; dates.len()]);
    };
    let distance = |clock: &(i128, f64)| (count(sample, *clock) - number.mean).abs();
    let nearest = (CLOCKS.into_iter()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
    let clock = nearest.filter(|clock| {
        let years_off = distance(clock) * clock.0 as f64 / (365 * DAY) as f64;
        distance(clock) < 20.0 * number.deviation + 0.1 * number.mean.abs() && years_off < 200.0
    })?;
    Some(Vec::from_iter(
        dates
            .iter()
            .map(|at| at.map_or(f64::NAN, |at| count(at, clock))),
    ))
}

/// Each row's index into the labels. A new file may spell `Male` as `male`, or `7` as `7.0`.
fn classify(column: &Column, category: &Category, notes: &mut Vec<String>) -> Vec<Option<u16>> {
    let numbered = || category.labels.iter().zip(0..=u16::MAX);
    let exact = HashMap::<_, _>::from_iter(numbered().map(|(label, class)| (&**label, class)));
    let loose =
        HashMap::<_, _>::from_iter(numbered().map(|(label, class)| (match_key(label), class)));
    let (text, mut unknown) = (column.to_text(), Vec::new());
    // Spellings such as 01/02/2024 and 1.000 can be read only with the rest of their column.
    let whole = LazyCell::new(|| column.classes(true).ok());
    let read = |row: usize| {
        whole
            .as_ref()
            .and_then(|all| Some(&*all.labels[all.rows[row]?]))
    };
    let mut by_spelling = HashMap::new();
    let mut class = |row: usize| {
        let spelling = text.spelling(row)?;
        *by_spelling.entry(spelling).or_insert_with(|| {
            // Try the exact spelling first, since the model may have a label such as `NA`.
            exact.get(spelling).copied().or_else(|| {
                let label = column.cell(row)?;
                let read = || read(row).unwrap_or(&label);
                let found = (exact.get(&*label))
                    .or_else(|| exact.get(read()))
                    .or_else(|| loose.get(&match_key(read())));
                unknown.extend(found.is_none().then_some(label));
                found.copied()
            })
        })
    };
    let classes = Vec::from_iter((0..column.len()).map(&mut class));
    if !unknown.is_empty() {
        let (name, labels) = (quote(&column.name), quoted(&unknown));
        notes.push(format!(
            "some cells of {name} count as missing, since the model has no such label: {labels}"
        ));
    }
    classes
}
