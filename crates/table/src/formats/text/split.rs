//! Feeds lines of text to the CSV parser. Blank lines are kept, since they may be missing values.

use std::io::BufRead;

use csv_core::{ReadFieldResult, ReaderBuilder};

use crate::grid::{Row, Separator};
use crate::limits::{MAX_COLUMNS, MAX_PIECE_BYTES};
use crate::{Encoding, Error, Result};

/// The most blank lines: twice a worksheet's rows, since an export may end in all of those.
const MAX_BLANK_LINES: usize = 1 << 21;
/// The most lines in a quoted cell. A longer one means that its closing quote is missing.
const MAX_QUOTED_LINES: usize = 1000;

const UNCLOSED: &str = "a quote is never closed; close it or remove it";

pub(super) struct Splitter<'a, R> {
    place: &'a str,
    text: R,
    encoding: Encoding,
    parser: csv_core::Reader,
    separator: Separator,
    /// The current line, which ends in `\n`, and its number.
    line: Vec<u8>,
    number: usize,
    after_return: bool,
    /// The cells of the current row, and where each ends.
    cells: Vec<u8>,
    ends: Vec<usize>,
    /// The number of blank lines and comments so far, and the number of their bytes.
    blank: [usize; 2],
    /// Whether any data has been seen. After that, a line that starts with `# ` may be data.
    has_begun: bool,
}

impl<'a, R: BufRead> Splitter<'a, R> {
    pub fn new(place: &'a str, text: R, separator: Separator, encoding: Encoding) -> Self {
        let mut builder = ReaderBuilder::new();
        match separator {
            Separator::Mark(mark) => builder.delimiter(mark),
            // R's write.table separates by spaces, and escapes a quote with a backslash.
            Separator::Spaces => builder.delimiter(b' ').escape(Some(b'\\')),
            // Valid UTF-8 never has this byte.
            Separator::None => builder.delimiter(0xff),
        };
        Self {
            place,
            text,
            encoding,
            parser: builder.build(),
            separator,
            line: Vec::new(),
            number: 0,
            after_return: false,
            cells: Vec::new(),
            ends: Vec::new(),
            blank: [0; 2],
            has_begun: false,
        }
    }

    /// Reads the next line, or returns false at the end. LF, CRLF and CR all end one.
    pub fn next_line(&mut self) -> Result<bool> {
        self.line.clear();
        self.number += 1;
        loop {
            let buffer = (self.text.fill_buf()).map_err(Error::reading(self.place))?;
            let start =
                usize::from(std::mem::take(&mut self.after_return) && buffer.starts_with(b"\n"));
            if buffer.is_empty() && self.line.is_empty() {
                return Ok(false);
            }
            let end = memchr::memchr2(b'\n', b'\r', &buffer[start..]).map(|end| start + end);
            self.line
                .extend(&buffer[start..end.unwrap_or(buffer.len())]);
            self.after_return = end.is_some_and(|end| buffer[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.text.consume(used);
            if self.line.len() > MAX_PIECE_BYTES {
                let detail = "it is over 128 MiB long; save one sample a line";
                return Err(Error::line(self.place, self.number, detail));
            } else if end.is_some() || used == 0 {
                break;
            }
        }
        let is_valid = |line: &str| !(self.encoding.is_named() && line.contains('\u{fffd}'));
        if !str::from_utf8(&self.line).is_ok_and(is_valid) {
            let detail = self.encoding.complaint();
            return Err(Error::line(self.place, self.number, &detail));
        }
        // Files that were joined with `cat` keep a byte-order mark where each of them began.
        while self.line.starts_with("\u{feff}".as_bytes()) {
            self.line.drain(..3);
        }
        if self.separator == Separator::Spaces {
            (self.line.iter_mut().filter(|byte| **byte == b'\t')).for_each(|byte| *byte = b' ');
            self.line.truncate(self.line.trim_ascii_end().len());
        }
        self.line.push(b'\n');
        Ok(true)
    }

    /// Reads the next row into `row`, or returns false at the end.
    pub fn next_row(&mut self, row: &mut Row) -> Result<bool> {
        if !self.next_line()? {
            return Ok(false);
        }
        row.start(self.number);
        row.comment = !self.has_begun && matches!(self.line[..], [b'#', b' ' | b'\n', ..]);
        if row.comment {
            // Quotes are removed, so that one in a comment does not start a quoted cell.
            self.line.retain(|&byte| byte != b'"');
            self.line.remove(0);
        }
        if self.line.iter().any(|byte| !matches!(byte, b' ' | b'\n')) {
            self.split(row)?;
        }
        self.has_begun |= !row.comment && !row.is_blank();
        if row.is_blank() || row.comment || (row.len() == 1 && self.line.starts_with(b"#")) {
            self.blank = [self.blank[0] + 1, self.blank[1] + self.line.len()];
        }
        if self.blank[0] > MAX_BLANK_LINES || self.blank[1] > MAX_PIECE_BYTES {
            let found =
                "more blank lines or comments than the limit of 2,097,152 lines and 128 MiB";
            return Err(Error::holds(self.place, found, "remove them"));
        }
        Ok(true)
    }

    fn split(&mut self, row: &mut Row) -> Result<()> {
        let (place, line) = (self.place, row.line);
        let refusal = |detail| Err(Error::line(place, line, detail));
        // A line without quotes needs no parser, which would take a third of the time of reading.
        if let Separator::Mark(mark) = self.separator
            && self.line.len() <= MAX_COLUMNS
            && memchr::memchr(b'"', &self.line).is_none()
        {
            let text = str::from_utf8(&self.line).expect("the line was valid");
            let ends = memchr::memchr2_iter(mark, b'\n', &self.line);
            ends.fold(0, |start, end| {
                row.push(&text[start..end]);
                end + 1
            });
            return Ok(());
        }
        let (mut at, mut len, mut is_inside) = (0, 0, false);
        self.ends.clear();
        loop {
            if self.cells.len() < len + self.line.len() - at {
                self.cells.resize(len + self.line.len() - at, 0);
            }
            // The parser would take a quote for text if a space came before it.
            while !is_inside && self.line[at] == b' ' {
                at += 1;
            }
            let (input, output) = (&self.line[at..], &mut self.cells[len..]);
            let (result, read, written) = self.parser.read_field(input, output);
            (at, len) = (at + read, len + written);
            if let ReadFieldResult::Field { record_end } = result {
                // A multi-line cell must end in a quote. Otherwise a later cell's opening quote
                // closed it.
                let field = self.line[at - read..at - 1].trim_ascii_end();
                if is_inside && !field.ends_with(b"\"") {
                    return refusal(UNCLOSED);
                } else if self.ends.len() == MAX_COLUMNS {
                    return refusal("it has more cells than the limit of 2,097,152");
                }
                is_inside = false;
                self.ends.push(len);
                if record_end {
                    break;
                }
            } else if self.number - line > MAX_QUOTED_LINES
                || len > MAX_PIECE_BYTES
                || !self.next_line()?
            {
                return refusal(UNCLOSED);
            } else {
                (at, is_inside) = (0, true);
            }
        }
        let cells = str::from_utf8(&self.cells[..len]).expect("the lines were valid");
        let starts = [0].iter().chain(&self.ends);
        starts
            .zip(&self.ends)
            .for_each(|(&start, &end)| row.push(&cells[start..end]));
        Ok(())
    }
}
