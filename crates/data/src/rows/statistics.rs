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
}

fn numbers_mut(schema: &mut Schema) -> Vec<&mut Number> {
    let codings = schema.columns.iter_mut().map(|column| &mut column.coding);
    Vec::from_iter(codings.filter_map(|coding| match coding {
        Coding::Number(number) => Some(number),
        Coding::Category(_) => None,
    }))
}

/// Computes every statistic from `rows`. With `shares_scale`, all numbers get one scale, which
/// preserves the distances between rows.
pub(super) fn measure(schema: &mut Schema, table: &Table, rows: &[usize], shares_scale: bool) {
    let mut numbers = numbers_mut(schema);
    let mut all = vec![Moments::NONE; numbers.len()];
    // Row by row, as the matrix lies in memory.
    for &row in rows {
        for (slot, (moments, number)) in all.iter_mut().zip(&numbers).enumerate() {
            moments.add(number.known(table.number(row, slot)));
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
    }
    let variances = numbers.iter().map(|number| number.deviation.powi(2));
    let shared = Some((variances.sum::<f64>() / numbers.len() as f64).sqrt());
    for number in numbers {
        let own = if number.deviation > 0.0 {
            number.deviation
        } else {
            1.0
        };
        number.scale = shared
            .filter(|scale| shares_scale && scale.is_normal())
            .unwrap_or(own);
    }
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
pub(super) fn round_ranges(schema: &mut Schema, table: &Table, rows: &[usize]) {
    numbers_mut(schema)
        .into_par_iter()
        .enumerate()
        .for_each(|(slot, number)| {
            let known = rows
                .iter()
                .map(|&row| number.known(table.number(row, slot)));
            let mut values = Vec::from_iter(known.filter(|value| !value.is_nan()));
            let Some(last) = values.len().checked_sub(1) else {
                return;
            };
            // A thousandth of the rows lies beyond each end, and four at least unless the table is tiny.
            let beyond = (last / 1000).max(4.min(last.div_ceil(10))).min(last / 2);
            let [low, high] = [beyond, last - beyond]
                .map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1);
            let spread = [high - low, low.abs(), 1.0]
                .into_iter()
                .find(|size| size.is_normal());
            let digits = 1 - spread.unwrap_or(1.0).log10().floor() as i32;
            let (up, down) = (10_f64.powi(digits.max(0)), 10_f64.powi((-digits).max(0)));
            let rounded = [
                (low * up / down + 1e-9).floor(),
                (high * up / down - 1e-9).ceil(),
            ];
            number.range = rounded.map(|steps| steps * down / up + 0.0);
            number.range[1] = number.range[1].max(number.range[0]);
        });
}
