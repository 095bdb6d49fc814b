//! Lines such as `1,25` with no header: one number with a decimal comma, or two whole numbers.

use std::collections::BTreeSet;

use crate::grid::Row;

/// The meaning of the comma that every line has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comma {
    Separator,
    /// Both meanings are possible, but the columns look like an index or class labels.
    LikelySeparator,
    Either,
    DecimalMark,
}

/// Judges rows that were split at their commas.
pub(super) fn judge(rows: &[&Row]) -> Comma {
    let is_digits = |cell: &str| !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit());
    let is_number = |row: &&Row| {
        is_digits(row.cell(0).trim_start_matches('-'))
            && (row.len() == 1 || (row.len() == 2 && is_digits(row.cell(1))))
    };
    let pairs = || rows.iter().filter(|row| row.len() == 2);
    if !rows.iter().all(is_number) || pairs().next().is_none() {
        return Comma::Separator;
    }
    // No whole number is written `-0` or `0512`.
    let is_halved =
        |row: &&Row| row.cell(0) == "-0" || (row.cell(1).len() > 3 && row.cell(1).starts_with('0'));
    if pairs().any(is_halved) {
        return Comma::DecimalMark;
    }

    // Decimals are written either to a fixed length, or with no zero at the end.
    let lengths: BTreeSet<usize> = pairs().map(|row| row.cell(1).len()).collect();
    let has_whole = pairs().count() < rows.len();
    if pairs().any(|row| row.cell(1).ends_with('0')) && (lengths.len() > 1 || has_whole) {
        return Comma::Separator;
    }
    let column = |column: usize| -> BTreeSet<i64> {
        let values = pairs().filter_map(|row| row.cell(column).parse().ok());
        values.collect()
    };
    let (wholes, decimals) = (column(0), column(1));
    let counts = |values: &BTreeSet<i64>| {
        (values.first().zip(values.last()))
            .is_some_and(|(&low, &high)| matches!(low, 0 | 1) && high - low < values.len() as i64)
    };
    let has_index = wholes.len() == rows.len() && counts(&wholes);
    let has_pandas_header = rows[0].cells().eq(["0", "1"]);
    let is_labels = has_index || has_pandas_header || (counts(&decimals) && wholes.len() > 1);
    match (is_labels, has_whole) {
        (true, false) => Comma::LikelySeparator,
        _ => Comma::Either,
    }
}
