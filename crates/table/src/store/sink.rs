//! Collects the cells of one member, which may be stored by row, by column or sparsely.

use std::io::Read;

use super::number::Number;
use crate::limits::zeroed;
use crate::sheet::{Cell, Lane, Sink};
use crate::{Error, Result};

/// The number of bytes that are passed on at a time.
pub(crate) const BLOCK: usize = 1 << 20;

/// A callback that takes the bytes of whole elements and returns whether to continue.
pub(crate) type Take<'a> = &'a mut dyn FnMut(&[u8]) -> Result<bool>;

/// Elements decoded at a time, so that their values stay in the cache.
const BATCH: usize = 1 << 13;

/// Where the cells of a member go.
pub(crate) enum Target<'a> {
    /// The whole table, and the column of it at which the member starts.
    Sink(&'a mut Sink, usize),
    /// The member's own columns.
    Lanes(Vec<Lane<'a>>),
}

pub(crate) struct MemberSink<'a> {
    target: Target<'a>,
    pub place: &'a str,
    pub shape: [usize; 2],
    /// Whether [`push`](Self::push) runs down the columns, not along the rows.
    by_column: bool,
    next: [usize; 2],
    /// The number of cells still expected, or `None` if one fell outside the shape.
    missing: Option<usize>,
}

impl<'a> MemberSink<'a> {
    pub fn new(target: Target<'a>, place: &'a str, shape: [usize; 2], by_column: bool) -> Self {
        Self {
            target,
            place,
            shape,
            by_column,
            next: [0, 0],
            missing: Some(shape[0] * shape[1]),
        }
    }

    /// Puts the cell at position `at` of a stored line, which is a row or a column.
    #[inline]
    pub fn put_stored(&mut self, line: usize, at: usize, cell: Cell) {
        let (row, column) = if self.by_column {
            (at, line)
        } else {
            (line, at)
        };
        if row < self.shape[0] && column < self.shape[1] {
            match &mut self.target {
                Target::Sink(sink, first) => sink.put(row, *first + column, cell),
                Target::Lanes(lanes) => lanes[column].put(row, cell),
            }
            self.missing = self.missing.and_then(|missing| missing.checked_sub(1));
        } else {
            self.missing = None;
        }
    }

    /// Puts the next cell in the order stored.
    #[inline]
    pub fn push(&mut self, cell: Cell) {
        let [line, at] = self.next;
        self.put_stored(line, at, cell);
        let is_last = at + 1 == self.shape[usize::from(!self.by_column)];
        self.next = if is_last {
            [line + 1, 0]
        } else {
            [line, at + 1]
        };
    }

    /// Puts the next cells in the order stored, which are the numbers in `bytes`.
    pub fn push_numbers(&mut self, number: Number, bytes: &[u8]) {
        if self.by_column || !number.is_float() {
            return each_cell(number, bytes, |cell| self.push(cell));
        }
        let mut values = Vec::new();
        for batch in bytes.chunks(BATCH * number.size) {
            values.clear();
            number.decode(batch, &mut values);
            let mut rest = &values[..];
            while !rest.is_empty() {
                let len = (self.shape[1].saturating_sub(self.next[1])).clamp(1, rest.len());
                self.push_run(rest.split_off(..len).expect("no more than are left"));
            }
        }
    }

    /// Puts the next cells, which lie in one row.
    fn push_run(&mut self, numbers: &[f64]) {
        let ([row, at], [rows, columns]) = (self.next, self.shape);
        if let Target::Sink(sink, first) = &mut self.target
            && row < rows
            && at + numbers.len() <= columns
            && sink.put_run(row, *first + at, numbers)
        {
            self.missing = self
                .missing
                .and_then(|left| left.checked_sub(numbers.len()));
            self.next = [
                row + (at + numbers.len()) / columns,
                (at + numbers.len()) % columns,
            ];
        } else {
            numbers.iter().for_each(|&x| self.push(Cell::Number(x)));
        }
    }

    /// Gives a column of categories its labels, in their declared order.
    pub fn declare(&mut self, labels: &[String]) {
        let apart = match &mut self.target {
            Target::Sink(sink, first) => sink.apart(*first),
            Target::Lanes(lanes) => match lanes.first_mut() {
                Some(Lane::Apart(apart)) => Some(&mut **apart),
                _ => None,
            },
        };
        if let Some(apart) = apart {
            apart.declare(labels);
        }
    }

    pub fn finish(self) -> Result<()> {
        let unlike = || Error::damaged(self.place, "its values do not match its shape");
        (self.missing == Some(0)).then_some(()).ok_or_else(unlike)
    }
}

pub(crate) fn each_cell(number: Number, bytes: &[u8], mut take: impl FnMut(Cell)) {
    if let Some(integers) = number.long_integers(bytes) {
        return integers.for_each(|value| take(Cell::Whole(value)));
    }
    let mut values = Vec::new();
    for batch in bytes.chunks(BATCH * number.size) {
        number.decode(batch, &mut values);
        values.drain(..).for_each(|value| take(Cell::Number(value)));
    }
}

/// A cell as an index. A negative or missing value gives `usize::MAX`, which is out of range.
pub(crate) fn position(cell: Cell) -> usize {
    let value = Some(cell.number()).filter(|&value| value >= 0.0);
    value.map_or(usize::MAX, |value| value as usize)
}

/// Places the stored values of a sparse matrix in compressed rows or columns.
pub(crate) struct Sparse<'a, 'b> {
    out: &'a mut MemberSink<'b>,
    /// How many values precede each line, and then their total.
    starts: Vec<usize>,
    line: usize,
    taken: usize,
    /// For each position in a line, the last line (from 1) with a value there, to find duplicates.
    seen: Vec<usize>,
    repeats: bool,
}

impl<'a, 'b> Sparse<'a, 'b> {
    /// A line is a column if `out` is filled by column, and otherwise a row.
    pub fn new(out: &'a mut MemberSink<'b>, starts: Vec<usize>) -> Result<Self> {
        let along = usize::from(out.by_column);
        let (lines, length) = (out.shape[along], out.shape[1 - along]);
        let fits = starts.len() == lines + 1 && starts[0] == 0 && starts[lines] <= lines * length;
        if !fits || !starts.is_sorted() {
            let detail = "the index of its sparse matrix does not match its shape";
            return Err(Error::damaged(out.place, detail));
        }
        out.missing = Some(starts[lines]);
        Ok(Self {
            seen: zeroed(out.place, length)?,
            out,
            starts,
            line: 0,
            taken: 0,
            repeats: false,
        })
    }

    /// The number of stored values.
    pub fn len(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// Takes the next of at most [`len`](Self::len) values, and its position in its line.
    pub fn push(&mut self, at: usize, cell: Cell) {
        while self.starts[self.line + 1] <= self.taken {
            self.line += 1;
        }
        self.taken += 1;
        if let Some(seen) = self.seen.get_mut(at) {
            self.repeats |= std::mem::replace(seen, self.line + 1) == self.line + 1;
        }
        self.out.put_stored(self.line, at, cell);
    }

    pub fn finish(self) -> Result<()> {
        if !self.repeats {
            return Ok(());
        }
        let found = "a sparse matrix with several values for one cell";
        let advice = "call its sum_duplicates() and save it again";
        Err(Error::holds(self.out.place, found, advice))
    }
}

/// Passes on the next `len` bytes in whole elements of `size`. Returns whether all were wanted.
pub fn pump<E: From<Error>>(
    place: &str,
    reader: &mut impl Read,
    len: u64,
    size: usize,
    take: &mut dyn FnMut(&[u8]) -> Result<bool, E>,
) -> Result<bool, E> {
    let piece = (BLOCK / size).max(1) * size;
    let mut buffer = zeroed(place, len.min(piece as u64) as usize)?;
    for start in (0..len).step_by(piece) {
        let bytes = &mut buffer[..(len - start).min(piece as u64) as usize];
        (reader.read_exact(bytes)).map_err(Error::reading(place))?;
        if !take(bytes)? {
            return Ok(false);
        }
    }
    Ok(true)
}
