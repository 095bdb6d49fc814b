//! What MAT-files of every version share: their shapes, their text and their cell arrays.

use crate::Error;
use crate::sheet::Cell;
use crate::store::MemberSink;

/// How messages describe the objects that only MATLAB itself can read.
pub(crate) const OBJECT: &str = "a MATLAB object, such as a table, string or categorical";

/// Reduces a single row or column to a vector, since MATLAB gives every array two axes or more.
pub(crate) fn squeezed(shape: &[usize]) -> Vec<usize> {
    match *shape {
        [1, 1] => Vec::new(),
        [1, length] | [length, 1] => vec![length],
        _ => shape.to_vec(),
    }
}

/// Text from code points or UTF-16.
pub(crate) fn text(units: impl IntoIterator<Item = u32>) -> String {
    let mut utf16 = Vec::new();
    for unit in units {
        match char::from_u32(unit) {
            Some(character) => utf16.extend_from_slice(character.encode_utf16(&mut [0; 2])),
            None => utf16.push(unit as u16),
        }
    }
    String::from_utf16_lossy(&utf16)
}

/// Pushes the rows of a matrix of characters that is stored by column.
pub(crate) fn push_lines(units: &[u32], out: &mut MemberSink) {
    let rows = out.shape[0];
    for row in 0..rows {
        let line = units.iter().copied().skip(row).step_by(rows);
        out.push(Cell::Text(&text(line)));
    }
}

pub(crate) fn nested(place: &str) -> Error {
    let found = "a cell array with more than one number or line of text in a cell";
    Error::holds(place, found, "convert it with cell2mat and save it again")
}
