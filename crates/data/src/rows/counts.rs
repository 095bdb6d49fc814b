//! Recognises a table of counts, and takes the statistics with which a model codes it.

use unbraid_table::{Error, Result};

use super::cells::Table;
use super::statistics::numbers_mut;
use crate::{CountRule, Schema};

/// A table with fewer numeric columns is not guessed to hold counts.
const FEWEST_COLUMNS: usize = 100;

/// Whether the numbers of a new table are to be modelled as counts.
pub(super) fn are_counts(schema: &Schema, table: &Table, rule: CountRule) -> Result<bool> {
    let has_dates = schema.numbers().any(|(_, number)| number.dates.is_some());
    match rule {
        CountRule::No => Ok(false),
        CountRule::Auto => Ok(!has_dates && look_like_counts(table)),
        CountRule::Yes if has_dates || table.numbers() < 2 => Err(Error::holds(
            &table.samples.place,
            if has_dates {
                "dates"
            } else {
                "under two numeric columns"
            },
            "counts=yes takes every numeric column for counts, and needs two or more; \
             leave it out, or name other columns in --set ignore=...",
        )),
        CountRule::Yes => Ok(true),
    }
}

/// Counts are whole and never negative. They have many zeros, and their large values thin out.
/// Pixels and ratings crowd near the top of their scale instead, and indicators never exceed 1.
fn look_like_counts(table: &Table) -> bool {
    if table.numbers() < FEWEST_COLUMNS {
        return false;
    }
    let (mut largest, mut are_whole) = (vec![0.0; table.numbers()], true);
    for row in 0..table.rows() {
        table.each_nonzero(row, |slot, value| {
            are_whole &= value > 0.0 && value.fract() == 0.0;
            largest[slot] = value.max(largest[slot]);
        });
        if !are_whole {
            return false;
        }
    }
    let top = largest.iter().copied().fold(0.0, f64::max);
    let (mut filled, mut in_upper_half, mut at_top) = (0, 0, 0);
    for row in 0..table.rows() {
        table.each_nonzero(row, |_, value| {
            filled += 1;
            in_upper_half += usize::from(2.0 * value > top);
            at_top += usize::from(value == top);
        });
    }
    let columns_above = |least: f64| largest.iter().filter(|&&value| value > least).count();
    let is_sparse = 3 * filled <= 2 * table.rows() * table.numbers();
    let thins_out = top >= 4.0 && 10 * in_upper_half < filled && at_top <= 2 + filled / 1000;
    is_sparse && thins_out && 5 * columns_above(1.0) >= columns_above(0.0)
}

/// Computes the statistics of the numeric columns from `rows`, as [`crate::Counts`] uses them.
pub(super) fn measure(schema: &mut Schema, table: &Table, rows: &[usize]) {
    #[derive(Clone, Default)]
    struct Sums {
        counts: f64,
        logarithms: f64,
        squares: f64,
        missing: usize,
        has_fractions: bool,
    }
    let total = |row: usize| {
        let mut sum = 0.0;
        table.each_nonzero(row, |_, count| sum += count.max(0.0));
        sum
    };
    let mut totals = Vec::from_iter(rows.iter().map(|&row| total(row)));
    totals.retain(|&total| total > 0.0 && total.is_finite());
    totals.sort_by(f64::total_cmp);
    let typical = totals.get(totals.len() / 2).copied().unwrap_or(1.0);

    let mut all = vec![Sums::default(); table.numbers()];
    for &row in rows {
        let total = total(row);
        table.each_nonzero(row, |slot, count| {
            let sums = &mut all[slot];
            sums.missing += usize::from(count.is_nan());
            if count > 0.0 && count.is_finite() {
                let logarithm = (count / total * typical).ln_1p();
                sums.counts += count;
                sums.logarithms += logarithm;
                sums.squares += logarithm * logarithm;
                sums.has_fractions |= count.fract() != 0.0;
            }
        });
    }
    // Half a count is added to each column, so that one that training never saw stays possible.
    let grand_total: f64 = all.iter().map(|sums| sums.counts + 0.5).sum();
    schema.typical_total = Some(typical);
    let mut numbers = numbers_mut(schema);
    for (number, sums) in numbers.iter_mut().zip(&all) {
        let known = (rows.len() - sums.missing).max(1) as f64;
        number.mean = sums.logarithms / known;
        number.deviation = (sums.squares / known - number.mean.powi(2)).max(0.0).sqrt();
        number.range = [0.0, typical];
        number.has_missing = sums.missing > 0;
        number.has_fractions = sums.has_fractions;
        number.count_share = Some((sums.counts + 0.5) / grand_total);
    }
    let scale = super::statistics::shared_scale(&numbers).unwrap_or(1.0);
    numbers.into_iter().for_each(|number| number.scale = scale);
}

/// Refuses a row whose numbers cannot be counts.
pub(super) fn check(schema: &Schema, table: &Table, row: usize) -> Result<()> {
    /// Far above any real count, and small enough that totals fit in single precision.
    const LARGEST: f64 = 1e15;
    let mut wrong = None;
    table.each_nonzero(row, |slot, value| {
        if !value.is_nan() && !(0.0..=LARGEST).contains(&value) {
            wrong.get_or_insert((slot, value));
        }
    });
    let Some((slot, value)) = wrong else {
        return Ok(());
    };
    let (name, _) = schema.numbers().nth(slot).expect("a number's slot");
    let advice = ", which cannot be a count; give the raw counts, or train with --set counts=no";
    let found = format!("{value:?}");
    Err(Error::cell(&table.samples.place, name, row, &found, advice))
}
