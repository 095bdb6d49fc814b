//! Finds the separator of a text table by trying each on its first rows.

use unbraid_core::text::quote;

use super::comma::{self, Comma};
use super::file::TextFile;
use crate::grid::{Row, Separator, distinct, sample, usual_width};
use crate::spelling::number::Written;
use crate::{Error, Result};

/// The separators to try. Where several fit equally, the rarest in ordinary text comes first.
const MARKS: [u8; 4] = *b"\t;|,";

/// How well a separator splits the sample.
#[derive(Clone, Copy)]
struct SeparatorScore {
    separator: Separator,
    /// The number of rows with the commonest width, the header included.
    regular: usize,
    /// The number of cells in the lower half that are numbers, and below it those that are words.
    numbers: usize,
    words: usize,
}

pub(super) fn detect(file: &mut TextFile, notes: &mut Vec<String>) -> Result<Separator> {
    let separator = best_separator(file);
    if separator != Separator::Mark(b',') {
        return Ok(separator);
    }
    file.separator = separator;
    // Only lines of one or two cells can be numbers with a decimal comma.
    if filled(&sample(file, 4).0).iter().any(|row| row.len() > 2) {
        return Ok(separator);
    }
    let (top, _) = sample(file, 2000);
    let rows = filled(&top);
    let pair = rows.iter().find(|row| row.len() == 2);
    let example = pair.map(|row| quote(&format!("{},{}", row.cell(0), row.cell(1))));
    let (place, example) = (file.path.clone(), example.unwrap_or_default());
    match comma::judge(&rows) {
        Comma::Separator => Ok(separator),
        Comma::DecimalMark => Ok(Separator::None),
        Comma::LikelySeparator => {
            notes.push(format!(
                "'{place}': lines such as {example} are read as two columns; if they are numbers \
                 with decimal commas, put one name above them"
            ));
            Ok(separator)
        }
        Comma::Either => {
            let readings = format!(
                "lines such as {example} may be two whole numbers, or one with a decimal comma; \
                 add a first line with two names or with one"
            );
            Err(Error::two_readings(&place, readings))
        }
    }
}

fn filled(top: &[Row]) -> Vec<&Row> {
    let is_filled = |row: &&Row| !row.is_blank() && !row.comment;
    top.iter().filter(is_filled).collect()
}

fn best_separator(file: &mut TextFile) -> Separator {
    let marks = MARKS.map(Separator::Mark).into_iter().rev();
    let scores = marks.filter_map(|mark| score(file, mark));
    let best = scores.max_by_key(|score| (score.regular, score.numbers));
    // Spaces occur in titles and labels, so they separate only if that turns words into
    // numbers, or evens out the rows.
    let spaces = score(file, Separator::Spaces).filter(|spaces| match best {
        Some(best) => {
            spaces.regular >= best.regular
                && spaces.numbers >= best.numbers
                && (spaces.words < best.words
                    || spaces.numbers > best.numbers && 4 * spaces.regular > 5 * best.regular)
        }
        None => spaces.numbers > 0 || !file.path.to_lowercase().ends_with(".csv"),
    });
    spaces
        .or(best)
        .map_or(Separator::None, |score| score.separator)
}

fn score(file: &mut TextFile, separator: Separator) -> Option<SeparatorScore> {
    file.separator = separator;
    // A wrong separator may misplace the quotes. The right one reports that when the file is read.
    let (top, _) = sample(file, 200);
    let rows = filled(&top);
    let body = &rows[rows.len() / 2..];
    let width = usual_width(body);
    let regular = |rows: &[&Row]| rows.iter().filter(|row| row.len() == width).count();
    if width < 2 || (separator == Separator::Spaces && 4 * regular(body) < 3 * body.len()) {
        return None;
    }
    // A single name above values like `0,5` or `class 1` means one column, unless the first halves
    // all differ and so are row names.
    let first = rows.iter().position(|row| row.len() == width)?;
    if let Some(above) = first.checked_sub(1).map(|above| rows[above])
        && matches!(separator, Separator::Spaces | Separator::Mark(b','))
        && (above.len(), width, above.line + 1) == (1, 2, rows[first].line)
        && !above.cell(0).starts_with("```")
        && is_like(rows[first], body, separator)
        && distinct(body, 0) < body.len()
    {
        return None;
    }
    let cells = || body.iter().flat_map(|row| row.cells()).map(Written::read);
    let numbers = cells().filter(|cell| cell.is_number()).count();
    // A single name above phrases of several words also means one column.
    if separator == Separator::Spaces && numbers == 0 && width > 2 && rows[0].len() == 1 {
        return None;
    }
    Some(SeparatorScore {
        separator,
        regular: regular(&rows),
        numbers,
        words: cells().filter(|&cell| cell == Written::Word).count(),
    })
}

/// Whether `row` and the `body` could be single values that were split in two.
fn is_like(row: &Row, body: &[&Row], separator: Separator) -> bool {
    let is_digits = |cell: &str| {
        let digits = cell.trim_start_matches('-');
        digits.starts_with(|c: char| c.is_ascii_digit()) && !digits.contains('.')
    };
    let is_split_number = |row: &&Row| row.len() == 1 || row.cells().all(is_digits);
    let first = row.cell(0);
    match separator {
        Separator::Spaces => {
            Written::read(first) == Written::Word && body.iter().any(|other| other.cell(0) == first)
        }
        _ => body.iter().chain([&row]).all(is_split_number),
    }
}
