//! Takes the cells of one member, in the orders in which files store them.

use std::io::Read;

use super::number::Number;
use crate::limits::zeroed;
use crate::sheet::{Cell, Sink};
use crate::{Column, Error, Values};

/// Elements or bytes passed on at a time. Every element's size divides it.
pub(super) const BLOCK: usize = 1 << 20;

/// Takes the bytes of some whole elements, and says whether more are wanted.
pub(crate) type Take<'a> = &'a mut dyn FnMut(&[u8]) -> Result<bool, Error>;

/// How a dense array lies in its file.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The type of its elements.
    pub number: Number,
    /// Whether the first axis changes fastest.
    pub column_major: bool,
}

/// Elements decoded at a time, so that a member's bytes are never all in memory.
pub(super) const BATCH: usize = 1 << 13;

pub(crate) struct Out<'a> {
    sink: &'a mut Sink,
    pub place: &'a str,
    /// The sheet's column for the member's first.
    first: usize,
    pub shape: [usize; 2],
    /// Whether [`push`](Self::push) runs down the columns, not along the rows.
    pub by_column: bool,
    next: [usize; 2],
    /// Cells still to come, or `None` if one fell outside the shape.
    missing: Option<usize>,
}

impl<'a> Out<'a> {
    pub fn new(sink: &'a mut Sink, place: &'a str, first: usize, shape: [usize; 2]) -> Self {
        Self {
            sink,
            place,
            first,
            shape,
            by_column: false,
            next: [0, 0],
            missing: Some(shape[0] * shape[1]),
        }
    }

    #[inline]
    pub fn put(&mut self, row: usize, column: usize, cell: Cell) {
        if row < self.shape[0] && column < self.shape[1] {
            self.sink.put(row, self.first + column, cell);
            self.missing = self.missing.and_then(|missing| missing.checked_sub(1));
        } else {
            self.missing = None;
        }
    }

    /// Puts the next cell in order.
    #[inline]
    pub fn push(&mut self, cell: Cell) {
        self.put(self.next[0], self.next[1], cell);
        let fast = usize::from(!self.by_column);
        self.next[fast] += 1;
        if self.next[fast] == self.shape[fast] {
            self.next[fast] = 0;
            self.next[1 - fast] += 1;
        }
    }

    /// Gives a column of categories its labels, in their declared order.
    pub fn declare(&mut self, labels: &[String]) {
        if let Some(Column {
            values: Values::Text(text),
            ..
        }) = self.sink.column(self.first)
        {
            labels.iter().for_each(|label| _ = text.place(label));
        }
    }

    /// Pushes as many numbers from `reader` as the shape has cells.
    pub fn push_all(&mut self, number: Number, reader: &mut impl Read) -> Result<(), Error> {
        let place = self.place;
        read_cells(
            place,
            number,
            reader,
            self.shape[0] * self.shape[1],
            |cell| self.push(cell),
        )
    }

    pub fn finish(self) -> Result<(), Error> {
        match self.missing {
            Some(0) => Ok(()),
            _ => Err(Error::damaged(
                self.place,
                "its values do not match its shape",
            )),
        }
    }
}

pub(super) fn each_cell(number: Number, bytes: &[u8], mut take: impl FnMut(Cell<'static>)) {
    if let Some(integers) = number.long_integers(bytes) {
        return integers.for_each(|value| take(Cell::Whole(value)));
    }
    let mut values = Vec::with_capacity(bytes.len() / number.size);
    number.decode(bytes, &mut values);
    values
        .into_iter()
        .for_each(|value| take(Cell::Number(value)));
}

pub(super) fn read_cells(
    place: &str,
    number: Number,
    reader: &mut impl Read,
    count: usize,
    mut take: impl FnMut(Cell<'static>),
) -> Result<(), Error> {
    let mut decode = |bytes: &[u8]| {
        (bytes.chunks(BATCH * number.size)).for_each(|bytes| each_cell(number, bytes, &mut take));
        Ok(true)
    };
    pump(place, reader, (count * number.size) as u64, &mut decode).map(drop)
}

/// A cell as a position, or one that is out of every range.
pub(super) fn position(cell: Cell) -> usize {
    let value = cell.number();
    if value >= 0.0 {
        value as usize
    } else {
        usize::MAX
    }
}

/// Places the stored values of a sparse matrix in compressed rows or columns.
pub(super) struct Sparse<'a, 'b> {
    out: &'a mut Out<'b>,
    /// How many values precede each line, and then their total.
    starts: Vec<usize>,
    line: usize,
    taken: usize,
    /// For each position in a line, the last line that had a value there, from 1.
    seen: Vec<usize>,
    repeats: bool,
}

impl<'a, 'b> Sparse<'a, 'b> {
    /// The lines are columns if `out` goes by column.
    pub fn new(out: &'a mut Out<'b>, starts: Vec<usize>) -> Result<Self, Error> {
        let [lines, length] = if out.by_column {
            [out.shape[1], out.shape[0]]
        } else {
            out.shape
        };
        if starts.len() != lines + 1
            || starts[0] != 0
            || !starts.is_sorted()
            || starts[lines] > lines * length
        {
            return Err(Error::damaged(
                out.place,
                "the index of its sparse matrix does not match its shape",
            ));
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
        match self.out.by_column {
            true => self.out.put(at, self.line, cell),
            false => self.out.put(self.line, at, cell),
        }
    }

    pub fn finish(self) -> Result<(), Error> {
        if !self.repeats {
            return Ok(());
        }
        let found = "a sparse matrix with several values for one cell";
        Err(Error::holds(
            self.out.place,
            found,
            "call its sum_duplicates() and save it again",
        ))
    }
}

/// Passes on the next `len` bytes of `reader`. Returns whether all were wanted.
pub(super) fn pump(
    place: &str,
    reader: &mut impl Read,
    len: u64,
    take: Take,
) -> Result<bool, Error> {
    let mut buffer = vec![0; len.min(BLOCK as u64) as usize];
    for start in (0..len).step_by(BLOCK) {
        let bytes = &mut buffer[..(len - start).min(BLOCK as u64) as usize];
        (reader.read_exact(bytes)).map_err(|cause| Error::reading(place, cause))?;
        if !take(bytes)? {
            return Ok(false);
        }
    }
    Ok(true)
}
