//! Feeds lines of text to the CSV parser. Blank lines are kept, since they may be missing values.

use std::io::BufRead;

use csv_core::{ReadFieldResult, ReaderBuilder};

use super::file::TextFile;
use crate::grid::{Row, Separator};
use crate::limits::{MAX_COLUMNS, MAX_PIECE_BYTES};
use crate::{Encoding, Error, Result};

/// The most blank lines: twice a worksheet's rows, since an export may end in all of those.
const MAX_BLANK_LINES: usize = 1 << 21;
/// The most lines in a quoted cell. A longer one means that its closing quote is missing.
const MAX_QUOTED_LINES: usize = 1000;

const UNCLOSED: &str = "a quote is never closed; close it or remove it";

/// What the text before a row means for the reading of that row.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    /// The number of lines.
    pub lines: usize,
    /// The number of blank lines and comments, and the number of their bytes.
    pub blank: [usize; 2],
    /// Whether any data has been seen. After that, a line that starts with `# ` may be data.
    pub has_begun: bool,
}

impl Progress {
    pub fn has_too_many_blanks(&self) -> bool {
        self.blank[0] > MAX_BLANK_LINES || self.blank[1] > MAX_PIECE_BYTES
    }
}

pub(super) struct Splitter<'a, R> {
    place: &'a str,
    text: R,
    encoding: Encoding,
    /// The parser is built when a line first needs it, since that takes as long as many rows.
    parser: Option<csv_core::Reader>,
    separator: Separator,
    /// Whether the file's first line only names the separator.
    skips_first_line: bool,
    /// The current line, which ends in `\n`.
    line: Vec<u8>,
    after_return: bool,
    /// The cells of the current row, and where each ends.
    cells: Vec<u8>,
    ends: Vec<usize>,
    pub progress: Progress,
    /// Whether the end of the text has been reached.
    pub has_ended: bool,
}

fn parser(separator: Separator) -> csv_core::Reader {
    let mut builder = ReaderBuilder::new();
    match separator {
        Separator::Mark(mark) => builder.delimiter(mark),
        // R's write.table separates by spaces, and escapes a quote with a backslash.
        Separator::Spaces => builder.delimiter(b' ').escape(Some(b'\\')),
        // Valid UTF-8 never has this byte.
        Separator::None => builder.delimiter(0xff),
    };
    let mut parser = builder.build();
    // The parser drops a byte-order mark from its first input, so that input is a blank line.
    parser.read_field(b"\n", &mut [0]);
    parser
}

impl Splitter<'_, &[u8]> {
    /// The number of bytes after the last line that was read, and after its line end.
    pub fn unread(&self) -> usize {
        self.text.len() - usize::from(self.after_return && self.text.starts_with(b"\n"))
    }
}

impl<'a, R: BufRead> Splitter<'a, R> {
    /// Splits a part of `file`. The `text` must start where a row does.
    pub fn new(file: &'a TextFile, text: R, progress: Progress) -> Self {
        Self {
            place: &file.path,
            text,
            encoding: file.encoding,
            parser: None,
            separator: file.separator,
            skips_first_line: file.named_separator.is_some(),
            line: Vec::new(),
            after_return: false,
            cells: Vec::new(),
            ends: Vec::new(),
            progress,
            has_ended: false,
        }
    }

    /// Reads the next line, or returns false at the end. LF, CRLF and CR all end one.
    fn next_line(&mut self) -> Result<bool> {
        self.line.clear();
        self.progress.lines += 1;
        loop {
            let buffer = (self.text.fill_buf()).map_err(Error::reading(self.place))?;
            let start =
                usize::from(std::mem::take(&mut self.after_return) && buffer.starts_with(b"\n"));
            if buffer.is_empty() && self.line.is_empty() {
                self.has_ended = true;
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
                return Err(Error::line(self.place, self.progress.lines, detail));
            } else if end.is_some() || used == 0 {
                break;
            }
        }
        let is_valid = |line: &str| !(self.encoding.is_named() && line.contains('\u{fffd}'));
        if !str::from_utf8(&self.line).is_ok_and(is_valid) {
            let detail = self.encoding.complaint();
            return Err(Error::line(self.place, self.progress.lines, &detail));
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
        if self.skips_first_line && !self.progress.has_begun && self.progress.lines == 0 {
            self.next_line()?;
        }
        if !self.next_line()? {
            return Ok(false);
        }
        row.start(self.progress.lines);
        row.comment = !self.progress.has_begun && matches!(self.line[..], [b'#', b' ' | b'\n', ..]);
        if row.comment {
            // Quotes are removed, so that one in a comment does not start a quoted cell.
            self.line.retain(|&byte| byte != b'"');
            self.line.remove(0);
        }
        if self.line.iter().any(|byte| !matches!(byte, b' ' | b'\n')) {
            self.split(row)?;
        }
        self.progress.has_begun |= !row.comment && !row.is_blank();
        if row.is_blank() || row.comment || (row.len() == 1 && self.line.starts_with(b"#")) {
            let [lines, bytes] = self.progress.blank;
            self.progress.blank = [lines + 1, bytes + self.line.len()];
        }
        if self.progress.has_too_many_blanks() {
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
            row.split(text, mark);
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
            let parser = self.parser.get_or_insert_with(|| parser(self.separator));
            let (result, read, written) = parser.read_field(input, output);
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
            } else if self.progress.lines - line > MAX_QUOTED_LINES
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
