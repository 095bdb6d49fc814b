//! Opens two tables whose rows are to be paired, and transposes any with its samples in columns.

use crate::formats::open;
use crate::join::unequal;
use crate::sheet::{Purpose, Sheet};
use crate::{Error, ReadOptions, Result};

/// Opens both tables. One table's row count decides whether the other's first line is a header.
pub(super) fn open_both(
    sources: [&str; 2],
    purposes: [Purpose; 2],
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<[Sheet; 2]> {
    let mut open = |side: usize, other: Option<&Sheet>| {
        let rows = other.filter(|_| !options.transpose).map(|other| other.rows);
        let mut told = Vec::new();
        let sheet = open(sources[side], purposes[side], rows, options, &mut told);
        // A file that holds both tables is opened twice.
        told.retain(|note| !notes.contains(note));
        notes.append(&mut told);
        sheet
    };
    match open(0, None) {
        Err(Error::TwoReadings { .. }) => {
            let right = open(1, None)?;
            Ok([open(0, Some(&right))?, right])
        }
        left => {
            let left = left?;
            let right = open(1, Some(&left))?;
            Ok([left, right])
        }
    }
}

/// Transposes codes or factors whose samples are in columns, or without `transpose` refuses them.
pub(super) fn orient_codes(
    [left, right]: &mut [Sheet; 2],
    transpose: bool,
    notes: &mut Vec<String>,
) -> Result<()> {
    let ([rows, latents], [other_rows, factors]) = (left.shape(), right.shape());
    let both_wide =
        latents == factors && latents > rows.max(other_rows) && left.place != right.place;
    let (turn_left, turn_right) = if both_wide && !left.is_named() && !right.is_named() {
        (true, true)
    } else {
        // If transposing either table would fit, assume that there are more samples than columns.
        let (left_fits, right_fits) = (latents == other_rows, factors == rows);
        let turn_left = rows != other_rows && left_fits && (!right_fits || latents > rows);
        (turn_left, rows != other_rows && right_fits && !turn_left)
    };
    let fits = turn_left || turn_right;
    if fits && !transpose {
        return Err(unequal([left, right], true));
    } else if turn_left || (transpose && !fits) {
        left.transpose(notes)?;
    }
    if turn_right {
        right.transpose(notes)
    } else {
        Ok(())
    }
}

/// Like [`orient_codes`], for two tables of points. Images often have more pixels than there are
/// images, so a wide table is not refused for that alone.
pub(super) fn orient_points(
    [x, y]: &mut [Sheet; 2],
    transpose: bool,
    notes: &mut Vec<String>,
) -> Result<()> {
    let shapes = [x.shape(), y.shape()];
    let lengths = |turns: &[bool; 2]| [0, 1].map(|side| shapes[side][usize::from(turns[side])]);
    // Assume that there are more samples than the shorter table has rows.
    let agree =
        |turns: &[bool; 2]| matches!(lengths(turns), [a, b] if a == b && a > x.rows.min(y.rows));
    let all = [[true, false], [false, true], [true, true]].into_iter();
    match (
        all.filter(agree).max_by_key(|turns| lengths(turns)[0]),
        transpose,
    ) {
        (Some(turns), true) => {
            let mut transposed = [x, y].into_iter().zip(turns).filter(|&(_, turn)| turn);
            return transposed.try_for_each(|(sheet, _)| sheet.transpose(notes));
        }
        (None, true) => return Err(unequal([x, y], false)),
        (Some(_), false) if x.rows != y.rows => return Err(unequal([x, y], true)),
        _ if shapes[0] == shapes[1] && shapes[0][1] > x.rows => {
            notes.push("both tables have more columns than rows; rows are read as samples".into());
        }
        _ => {}
    }
    Ok(())
}
