//! Finds a row that sums up the others, as spreadsheets often have at their foot.

use super::Part;
use crate::spelling::squeezed;
use crate::{Column, Error, Values};

const SUMMARIES: &str = "total totals grandtotal subtotal sum sums all overall mean average avg \
                         gesamt summe somme totale totaal 合計 合计";

/// Numeric columns that are looked at.
const LOOKED_AT: usize = 32;

/// Leaves such rows out of a text file or a worksheet, and refuses them in any other table.
/// The `parts` are all that was loaded of one table.
pub(super) fn leave_out(parts: &mut [Part], notes: &mut Vec<String>) -> Result<(), Error> {
    // A row of totals may have a row of means below it.
    for _ in 0..3 {
        let sheet = &parts[0].sheet;
        let mut ends = [sheet.rows.saturating_sub(1), 0]
            .into_iter()
            .filter(|_| sheet.rows > 3);
        let Some(row) = ends.find(|&row| is_summary(parts, row, sheet.rows)) else {
            break;
        };
        let which = ["last", "first"][usize::from(row == 0)];
        if sheet.fields.iter().all(|field| field.mark.is_none()) {
            let found = format!("a {which} row that sums up the others");
            return Err(Error::holds(
                &sheet.place,
                &found,
                "remove that row of totals",
            ));
        }
        notes.push(format!(
            "'{}': the {which} row sums up the others, and is left out",
            sheet.place
        ));
        let kept = Vec::from_iter((0..sheet.rows).filter(|&other| other != row).map(Some));
        for part in &mut *parts {
            part.loaded.take(&kept);
            part.sheet.rows -= 1;
        }
    }
    Ok(())
}

fn is_summary(parts: &[Part], row: usize, rows: usize) -> bool {
    let apart = || parts.iter().flat_map(|part| part.loaded.columns.values());
    let is_label = |column: &Column| {
        let Values::Text(text) = &column.values else {
            return false;
        };
        let word = text.spelling(row).map(|cell| squeezed(cell).to_lowercase());
        word.is_some_and(|word| {
            SUMMARIES
                .split(' ')
                .any(|known| known == word.trim_end_matches(':'))
        }) && text
            .rows
            .iter()
            .filter(|&&other| other == text.rows[row])
            .count()
            == 1
    };
    let is_labelled = apart().any(is_label);
    // Numbers are compared only where they stand out, since that means reading the whole column.
    let glance = |cell: &dyn Fn(usize) -> f64| {
        let others = (0..rows).filter(|&other| other != row).take(50);
        is_labelled
            || others
                .map(|other| cell(other).abs())
                .filter(|x| *x >= cell(row).abs())
                .count()
                < 25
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
        let sums = || Some(Sums::new(column.numbers().ok()??.values.into_iter(), row));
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

/// One row's value, and what the other rows of its column come to.
struct Sums {
    own: f64,
    sum: f64,
    count: f64,
    largest: f64,
}

impl Sums {
    fn new(values: impl Iterator<Item = f64>, row: usize) -> Self {
        let mut sums = Self {
            own: 0.0,
            sum: 0.0,
            count: 0.0,
            largest: 0.0,
        };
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

    /// Small whole numbers equal a sum by chance too often.
    fn is_fine_sum(&self) -> bool {
        self.is_sum() && (self.own.fract() != 0.0 || self.own.abs() > self.largest.max(10.0))
    }

    /// The other rows may include one of totals.
    fn is_mean(&self) -> bool {
        let means = [self.sum / self.count, self.sum / 2.0 / (self.count - 1.0)];
        (means.iter()).any(|mean| (self.own - mean).abs() < 1e-2 * self.own.abs())
    }
}
