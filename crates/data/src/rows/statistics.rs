//! The means, scales and ranges with which a model codes a table's columns.

use rayon::prelude::*;
use unbraid_table::{may_be_sentinel, sentinel};

use super::cells::Table;
use crate::{Coding, Number, Schema};

/// Welford's running sums, which keep their precision far from zero.
#[derive(Clone, Copy)]
struct Moments {
    count: usize,
    mean: f64,
    squares: f64,
    range: [f64; 2],
    has_fractions: bool,
}

impl Moments {
    const NONE: Self = Self {
        count: 0,
        mean: 0.0,
        squares: 0.0,
        range: [f64::INFINITY, f64::NEG_INFINITY],
        has_fractions: false,
    };

    fn add(&mut self, value: f64) {
        if value.is_finite() {
            self.count += 1;
            let step = value - self.mean;
            self.mean += step / self.count as f64;
            self.squares += step * (value - self.mean);
            self.range = [self.range[0].min(value), self.range[1].max(value)];
            self.has_fractions = self.has_fractions || value as i64 as f64 != value;
        }
    }
}

pub(super) fn numbers_mut(schema: &mut Schema) -> Vec<&mut Number> {
    let codings = schema.columns.iter_mut().map(|column| &mut column.coding);
    Vec::from_iter(codings.filter_map(|coding| match coding {
        Coding::Number(number) => Some(number),
        Coding::Category(_) => None,
    }))
}

/// Computes every statistic from `rows`. With `shares_scale`, all numbers get one scale, which
/// preserves the distances between rows.
pub(super) fn measure(schema: &mut Schema, table: &Table, rows: &[usize], shares_scale: bool) {
    match schema.typical_total {
        Some(_) => super::counts::measure(schema, table, rows),
        None => measure_numbers(schema, table, rows, shares_scale),
    }
    measure_labels(schema, table, rows);
}

/// The scale that gives the `numbers` a mean variance of 1, if any of them varies.
pub(super) fn shared_scale(numbers: &[&mut Number]) -> Option<f64> {
    let variances = numbers.iter().map(|number| number.deviation.powi(2));
    Some((variances.sum::<f64>() / numbers.len() as f64).sqrt()).filter(|scale| scale.is_normal())
}

fn measure_numbers(schema: &mut Schema, table: &Table, rows: &[usize], shares_scale: bool) {
    let mut numbers = numbers_mut(schema);
    let (mut all, mut values) = (vec![Moments::NONE; numbers.len()], vec![0.0; numbers.len()]);
    // Row by row, as the matrix lies in memory.
    for &row in rows {
        table.write_numbers(row, 0, &mut values);
        for ((moments, number), &value) in all.iter_mut().zip(&numbers).zip(&values) {
            moments.add(number.known(value));
        }
    }
    for (number, moments) in numbers.iter_mut().zip(&all) {
        number.mean = moments.mean;
        number.deviation = (moments.squares / moments.count.max(1) as f64).sqrt();
        number.range = if moments.count > 0 {
            moments.range
        } else {
            [0.0; 2]
        };
        number.has_missing = moments.count < rows.len();
        number.has_fractions = moments.has_fractions;
    }
    let shared = shared_scale(&numbers).filter(|_| shares_scale);
    for number in numbers {
        let own = if number.deviation > 0.0 {
            number.deviation
        } else {
            1.0
        };
        number.scale = shared.unwrap_or(own);
    }
}

fn measure_labels(schema: &mut Schema, table: &Table, rows: &[usize]) {
    let categories = schema
        .columns
        .iter_mut()
        .filter_map(|column| match &mut column.coding {
            Coding::Category(category) => Some(category),
            Coding::Number(_) => None,
        });
    for (category, classes) in categories.zip(&table.classes) {
        let mut counts = vec![0_usize; category.labels.len()];
        (rows.iter().filter_map(|&row| classes[row]))
            .for_each(|class| counts[usize::from(class)] += 1);
        let total = counts.iter().sum::<usize>().max(1);
        category.shares = counts
            .iter()
            .map(|&count| count as f64 / total as f64)
            .collect();
    }
}

/// Finds each column's code for "missing", given its range. Returns whether any has one.
pub(super) fn find_sentinels(schema: &mut Schema, table: &Table) -> bool {
    let mut numbers = numbers_mut(schema);
    for (slot, number) in numbers.iter_mut().enumerate() {
        if number.dates.is_none() && number.range.into_iter().any(may_be_sentinel) {
            number.sentinel = sentinel((0..table.rows()).map(|row| table.number(row, slot)));
        }
    }
    numbers.iter().any(|number| number.sentinel.is_some())
}

/// Replaces each range by rounded quantiles of `rows`, since an extreme could identify a person.
/// With `keeps_tails`, decoded values may pass an end that some rows pass.
pub(super) fn round_ranges(schema: &mut Schema, table: &Table, rows: &[usize], keeps_tails: bool) {
    // Columns are read a few at a time, since each visit to a row of a sparse matrix is a search.
    const BLOCK: usize = 16;
    let mut numbers = numbers_mut(schema);
    (numbers.par_chunks_mut(BLOCK).enumerate()).for_each(|(block, numbers)| {
        let (mut columns, mut part) = (vec![Vec::new(); numbers.len()], vec![0.0; numbers.len()]);
        for &row in rows {
            table.write_numbers(row, block * BLOCK, &mut part);
            for ((column, number), &value) in columns.iter_mut().zip(&*numbers).zip(&part) {
                column.extend(Some(number.known(value)).filter(|value| !value.is_nan()));
            }
        }
        for (number, values) in numbers.iter_mut().zip(columns) {
            let extremes = number.range;
            number.range = rounded_range(values).unwrap_or(extremes);
            // No row lies further from the mean than this. It is rounded up to a power of ten.
            let reach = number.deviation * (rows.len() as f64).sqrt();
            let tail = 10_f64.powf(reach.log10().ceil());
            number.limits = keeps_tails.then(|| with_tails(number.range, extremes, tail));
        }
    });
}

/// The `range`, wider by `tail` at each end that the `extremes` pass. It passes 0 only if they do.
fn with_tails([low, high]: [f64; 2], [least, most]: [f64; 2], tail: f64) -> [f64; 2] {
    let [below, above] = [
        (least < low, low - tail, low),
        (most > high, high + tail, high),
    ]
    .map(|(is_passed, far, end)| if is_passed { far } else { end });
    [
        if least >= 0.0 { below.max(0.0) } else { below },
        if most <= 0.0 { above.min(0.0) } else { above },
    ]
}

fn rounded_range(mut values: Vec<f64>) -> Option<[f64; 2]> {
    let last = values.len().checked_sub(1)?;
    // A thousandth of the rows lies beyond each end, and four at least unless the table is tiny.
    let beyond = (last / 1000).max(4.min(last.div_ceil(10))).min(last / 2);
    let [low, high] =
        [beyond, last - beyond].map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1);
    let spread = [high - low, low.abs(), 1.0]
        .into_iter()
        .find(|size| size.is_normal());
    let digits = 1 - spread.unwrap_or(1.0).log10().floor() as i32;
    let (up, down) = (10_f64.powi(digits.max(0)), 10_f64.powi((-digits).max(0)));
    let rounded = [
        (low * up / down + 1e-9).floor(),
        (high * up / down - 1e-9).ceil(),
    ];
    let [low, high] = rounded.map(|steps| steps * down / up + 0.0);
    Some([low, high.max(low)])
}
