//! Decides how each column of a training table is coded.

use std::collections::BTreeMap;

use super::{Category, Coding, Feature, Number, Schema};
use crate::Error;
use crate::error::{list, printable, quote};
use crate::table::{Cells, Samples, Written, levels};

/// Labels of one column. Rarer ones count as gaps.
const MAX_LABELS: usize = 256;

/// Text with no more labels than this is a category, however few the rows.
const FEW_LABELS: usize = 12;

/// The schema of `samples`, from which it drops the columns that cannot be learned.
pub(super) fn schema(
    samples: &mut Samples,
    shared_scale: bool,
    notes: &mut Vec<String>,
) -> Result<Schema, Error> {
    let in_matrix = moments_of_matrix(samples);
    let (mut columns, mut kept, mut dropped) = (Vec::new(), Vec::new(), Vec::new());
    for (name, cells) in std::mem::take(&mut samples.columns) {
        let coding = match &cells {
            Cells::Matrix(position) => in_matrix[*position].number(samples.rows),
            Cells::Labels(cells) => category(&name, cells, notes),
            Cells::Text(cells) => match numbers_in(&samples.place, &name, cells)? {
                Some(moments) => moments.number(samples.rows),
                None if is_free_text(cells) => Err("text that seldom repeats"),
                None => category(&name, cells, notes),
            },
        };
        match coding {
            Ok(coding) => {
                kept.push((name.clone(), cells));
                columns.push(Feature { name, coding });
            }
            Err(reason) => dropped.push(format!("{} ({reason})", printable(&name))),
        }
    }
    samples.columns = kept;
    if !dropped.is_empty() {
        notes.push(format!("not trained on: {}", list(&dropped)));
    }
    if !columns.iter().any(|column| column.coding.variance() > 0.0) {
        return Err(Error::Unreadable {
            place: samples.place.clone(),
            found: "no column of numbers or labels that varies".into(),
            advice: "give a table with a row for each sample, or a folder of pictures",
        });
    }
    let mut schema = Schema {
        columns,
        named: samples.named,
        stored_width: samples.stored_width,
    };
    if shared_scale {
        share_scale(&mut schema);
    }
    notes.extend(describe(&schema));
    Ok(schema)
}

/// Welford's running sums, which keep their precision far from zero.
#[derive(Clone, Copy)]
struct Moments {
    count: usize,
    mean: f64,
    squares: f64,
    range: [f64; 2],
}

impl Moments {
    const NONE: Self = Self {
        count: 0,
        mean: 0.0,
        squares: 0.0,
        range: [f64::INFINITY, f64::NEG_INFINITY],
    };

    fn add(&mut self, value: f64) {
        if value.is_finite() {
            self.count += 1;
            let step = value - self.mean;
            self.mean += step / self.count as f64;
            self.squares += step * (value - self.mean);
            self.range = [self.range[0].min(value), self.range[1].max(value)];
        }
    }

    fn number(self, rows: usize) -> Result<Coding, &'static str> {
        let deviation = (self.squares / self.count as f64).sqrt();
        match self.count {
            0 => Err("no values"),
            _ if !deviation.is_finite() => Err("numbers too large to square"),
            count => Ok(Coding::Number(Number {
                mean: self.mean,
                scale: if deviation > 0.0 { deviation } else { 1.0 },
                deviation,
                range: self.range,
                has_gaps: count < rows,
            })),
        }
    }
}

/// Row by row, as the matrix lies in memory.
fn moments_of_matrix(samples: &Samples) -> Vec<Moments> {
    let (rows, columns) = samples.matrix.dim();
    let mut all = vec![Moments::NONE; columns];
    for row in 0..rows {
        for (column, moments) in all.iter_mut().enumerate() {
            moments.add(samples.matrix.get(row, column));
        }
    }
    all
}

/// `None` if the cells are labels. Measurements with a stray word are an error, since they would
/// otherwise become hundreds of labels.
fn numbers_in(place: &str, name: &str, cells: &[String]) -> Result<Option<Moments>, Error> {
    let (mut values, mut word, mut words) = (Vec::new(), None, 0);
    for (row, cell) in cells.iter().enumerate() {
        match Written::read(cell) {
            Written::Number(value, _) => values.push(value),
            Written::Word => (word, words) = (word.or(Some(row)), words + 1),
            Written::Gap => {}
        }
    }
    let Some(row) = word else {
        let mut moments = Moments::NONE;
        values.iter().for_each(|&value| moments.add(value));
        return Ok(Some(moments));
    };
    if values.len() > words && levels(values.into_iter()).len() > FEW_LABELS {
        let detail = format!(
            "holds {} in row {row} (counting from 0) among numbers; correct it, leave a gap, \
             or name the column in --set categorical=... or --set ignore=...",
            quote(&cells[row])
        );
        return Err(Error::unusable(place, name, detail));
    }
    Ok(None)
}

fn is_free_text(cells: &[String]) -> bool {
    let present = || cells.iter().filter(|cell| !cell.is_empty());
    let distinct = levels(present()).len();
    distinct > FEW_LABELS && 2 * distinct > present().count()
}

fn category(name: &str, cells: &[String], notes: &mut Vec<String>) -> Result<Coding, &'static str> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for cell in cells.iter().filter(|cell| !cell.is_empty()) {
        *counts.entry(cell).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    if counts.len() > MAX_LABELS {
        notes.push(format!(
            "{} has {} labels, of which the {MAX_LABELS} commonest are kept",
            quote(name),
            counts.len()
        ));
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        counts.truncate(MAX_LABELS);
        counts.sort_unstable();
    }
    let total: usize = counts.iter().map(|&(_, count)| count).sum();
    let share = |&(label, count): &(&str, usize)| (label.to_owned(), count as f64 / total as f64);
    let (labels, shares) = counts.iter().map(share).unzip();
    match total {
        0 => Err("no values"),
        _ => Ok(Coding::Category(Category { labels, shares })),
    }
}

/// One scale for all numbers keeps the distances between rows, as an embedding needs.
fn share_scale(schema: &mut Schema) {
    let variances = Vec::from_iter(schema.numbers().map(|(_, n)| n.deviation.powi(2)));
    let scale = (variances.iter().sum::<f64>() / variances.len() as f64).sqrt();
    for column in &mut schema.columns {
        if let (Coding::Number(number), true) = (&mut column.coding, scale.is_normal()) {
            number.scale = scale;
        }
    }
}

fn describe(schema: &Schema) -> Vec<String> {
    let numbers = Vec::from_iter(schema.numbers().map(|(name, _)| printable(name)));
    let category = |(name, category): (&str, &Category)| {
        format!("{} ({})", printable(name), category.labels.len())
    };
    let categories = Vec::from_iter(schema.categories().map(category));
    let line = |kind: &str, names: &[String]| match names.len() {
        0 => None,
        count if !schema.named && categories.is_empty() => Some(format!("{kind} columns: {count}")),
        _ => Some(format!("{kind} columns: {}", list(names))),
    };
    [line("numeric", &numbers), line("categorical", &categories)]
        .into_iter()
        .flatten()
        .collect()
}
