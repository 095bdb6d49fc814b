//! Finds a row that sums up the others, as spreadsheets often have at their foot.

use super::Side;
use crate::spelling::{names, squeezed};
use crate::{Column, Error, Result, Values};

const SUMMARIES: &str = "total totals grandtotal subtotal sum sums all overall mean average avg \
                         gesamt summe somme totale totaal 合計 合计";

/// Other labels that a block of statistics below a table may have.
const STATISTICS: &str = "sd std stdev stddev se median min minimum max maximum count n variance";

/// The number of numeric columns that are checked for sums.
const LOOKED_AT: usize = 32;

/// Drops rows of totals from a text file or a worksheet, and refuses them in any other table.
/// `parts` are all the selections that were loaded from one table.
pub(super) fn leave_out(parts: &mut [Side], notes: &mut Vec<String>) -> Result<()> {
    let named = named_rows(parts);
    if !named.is_empty() {
        let finding = format!("each of {} rows sums up the others, and is", named.len());
        remove(parts, &named, &finding, notes)?;
    }
    // A row of totals may have a row of means below it.
    for _ in 0..3 {
        let rows = parts[0].sheet.rows;
        let mut ends = [rows.saturating_sub(1), 0].into_iter().filter(|_| rows > 3);
        let Some(row) = ends.find(|&row| is_summary(parts, row, rows)) else {
            break;
        };
        let which = ["last", "first"][usize::from(row == 0)];
        let finding = format!("the {which} row sums up the others, and is");
        remove(parts, &[row], &finding, notes)?;
    }
    Ok(())
}

/// Drops `rows`, which must be in rising order.
fn remove(
    parts: &mut [Side],
    rows: &[usize],
    finding: &str,
    notes: &mut Vec<String>,
) -> Result<()> {
    let sheet = &parts[0].sheet;
    if !sheet.is_grid() {
        let found = format!(
            "a row that sums up the others, as row {} (counting from 0)",
            rows[0]
        );
        return Err(Error::holds(
            &sheet.place,
            &found,
            "remove every such row of totals",
        ));
    }
    notes.push(format!("'{}': {finding} left out", sheet.place));
    let kept = Vec::from_iter(
        (0..sheet.rows)
            .filter(|row| rows.binary_search(row).is_err())
            .map(Some),
    );
    for part in parts {
        part.loaded.take(&kept);
        part.sheet.rows = kept.len();
    }
    Ok(())
}

fn is_among(label: &str, list: &str) -> bool {
    names::is_among(squeezed(label).to_lowercase().trim_end_matches(':'), list)
}

/// Finds subtotals such as `East Total`, and statistics such as `Mean` and `SD` at the bottom.
fn named_rows(parts: &[Side]) -> Vec<usize> {
    let (rows, mut found) = (parts[0].sheet.rows, Vec::new());
    for column in parts.iter().flat_map(|part| part.loaded.columns.values()) {
        let Values::Text(text) = &column.values else {
            continue;
        };
        let label = |row: usize| text.spelling(row).unwrap_or_default();
        let is_statistic = |&row: &usize| {
            let is_listed = is_among(label(row), SUMMARIES) || is_among(label(row), STATISTICS);
            is_listed && (0..row).all(|other| text.rows[other] != text.rows[row])
        };
        let foot = Vec::from_iter((0..rows).rev().take_while(is_statistic));
        let sums_up = |values: Vec<f64>| {
            let above = &values[..rows - foot.len()];
            let sums =
                |&row: &usize| Sums::new(above.iter().copied().chain([values[row]]), above.len());
            foot.iter()
                .map(sums)
                .any(|sums| sums.is_sum() || sums.is_mean())
        };
        if foot.len() > 1 && 2 * foot.len() < rows && numeric_columns(parts).any(sums_up) {
            found.extend(&foot);
        }

        let is_total = |label: Option<&str>| {
            let label = label.unwrap_or_default();
            let ends = label
                .get(label.len().saturating_sub(5)..)
                .zip(label.get(..5));
            ends.is_some_and(|(last, first)| {
                last.eq_ignore_ascii_case("total") || first.eq_ignore_ascii_case("total")
            })
        };
        let by_label = Vec::from_iter(text.labels().map(is_total));
        if by_label.contains(&true) {
            let marks = text.spread(&by_label, false);
            let marked = Vec::from_iter((0..rows).filter(|&row| marks[row]));
            found.extend(subtotals(parts, &marked));
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}

fn numeric_columns(parts: &[Side]) -> impl Iterator<Item = Vec<f64>> {
    let (matrix, rows) = (&parts[0].loaded.matrix, parts[0].sheet.rows);
    let in_matrix =
        (0..matrix.dim().1).map(move |at| Vec::from_iter((0..rows).map(|row| matrix.get(row, at))));
    let apart = parts.iter().flat_map(|part| part.loaded.columns.values());
    let apart = apart.filter_map(|column| Some(column.clear_numbers()?.values));
    in_matrix.chain(apart).take(LOOKED_AT)
}

/// Those of the `marked` rows that hold the sum of the rows above them, if there are several.
fn subtotals(parts: &[Side], marked: &[usize]) -> Vec<usize> {
    let summing = |values: Vec<f64>| {
        let starts = [0].into_iter().chain(marked.iter().map(|row| row + 1));
        let is_sum = |&(start, &row): &(usize, &usize)| {
            row > start + 1 && Sums::new(values[start..=row].iter().copied(), row - start).is_sum()
        };
        Vec::from_iter(starts.zip(marked).filter(is_sum).map(|(_, &row)| row))
    };
    let mut found = numeric_columns(parts).map(summing);
    found
        .find(|rows| rows.len() > 1 && 2 * rows.len() > marked.len())
        .unwrap_or_default()
}

fn is_summary(parts: &[Side], row: usize, rows: usize) -> bool {
    let apart = || parts.iter().flat_map(|part| part.loaded.columns.values());
    let is_label = |column: &Column| {
        let Values::Text(text) = &column.values else {
            return false;
        };
        text.spelling(row)
            .is_some_and(|label| is_among(label, SUMMARIES))
            && text.rows[row].is_some_and(|place| text.counts()[place as usize] == 1)
    };
    let is_labelled = apart().any(is_label);
    // Summing reads a whole column, so first check on 50 rows that this value is unusually large.
    let glance = |cell: &dyn Fn(usize) -> f64| {
        let others = (0..rows).filter(|&other| other != row).take(50);
        is_labelled
            || others
                .map(|other| cell(other).abs())
                .filter(|x| *x >= cell(row).abs())
                .count()
                < if rows < 1000 { 25 } else { 3 }
    };
    let mut columns = Vec::new();
    let matrix = &parts[0].loaded.matrix;
    for at in 0..matrix.dim().1.min(LOOKED_AT) {
        let cell = |row| matrix.get(row, at);
        columns.push(
            (!cell(row).is_nan())
                .then(|| glance(&cell).then(|| Sums::new((0..rows).map(cell), row))),
        );
    }
    for column in apart().take(LOOKED_AT) {
        let cell = |row| {
            column
                .cell(row)
                .and_then(|text| crate::spelling::parse_number(&text))
                .unwrap_or(f64::NAN)
        };
        let sums = || Some(Sums::new(column.clear_numbers()?.values.into_iter(), row));
        columns.push((!cell(row).is_nan()).then(|| glance(&cell).then(sums).flatten()));
    }
    let filled = columns.iter().flatten().count();
    let count = |test: fn(&Sums) -> bool| {
        columns
            .iter()
            .flatten()
            .flatten()
            .filter(|sums| test(sums))
            .count()
    };
    let is_bare =
        columns.len() > 1 && apart().all(|column| is_label(column) || column.cell(row).is_none());
    match is_labelled {
        true => {
            count(Sums::is_sum) > 0 || 2 * count(Sums::is_mean) > filled || (filled == 0 && is_bare)
        }
        // A sample may happen to equal a sum, but hardly in most columns, or far beyond all others.
        false => {
            count(Sums::is_far_sum) > 0
                || (rows > 20 && count(Sums::is_fine_sum) > (filled / 2).max(1))
        }
    }
}

/// One row's value, and the sum, count and largest magnitude of the rest of its column.
#[derive(Default)]
struct Sums {
    own: f64,
    sum: f64,
    count: f64,
    largest: f64,
}

impl Sums {
    fn new(values: impl Iterator<Item = f64>, row: usize) -> Self {
        let mut sums = Self::default();
        for (at, value) in values.enumerate() {
            if at == row {
                sums.own = value;
            } else if !value.is_nan() {
                (sums.sum, sums.count) = (sums.sum + value, sums.count + 1.0);
                sums.largest = sums.largest.max(value.abs());
            }
        }
        sums
    }

    fn is_sum(&self) -> bool {
        (self.own - self.sum).abs() < 1e-3 * self.own.abs()
    }

    fn is_far_sum(&self) -> bool {
        self.is_sum() && self.own.abs() > 5.0 * self.largest
    }

    /// Whether the value is the sum, and not a small integer that could equal it by chance.
    fn is_fine_sum(&self) -> bool {
        self.is_sum() && (self.own.fract() != 0.0 || self.own.abs() > self.largest.max(10.0))
    }

    /// Whether the value is the mean of the other rows, which may include a row of totals.
    fn is_mean(&self) -> bool {
        let means = [self.sum / self.count, self.sum / 2.0 / (self.count - 1.0)];
        (means.iter()).any(|mean| (self.own - mean).abs() < 1e-2 * self.own.abs())
    }
}
