//! Splits text into lines and cells.
//!
//! The `csv` crate does not serve here: it cannot split on runs of spaces, misses a quote after a
//! space, and takes the rest of the file as one cell when a quote is never closed.

use std::borrow::Cow;
use std::io::BufRead;

use crate::Error;
use crate::limits::{MAX_COLUMNS, MAX_LINE_BYTES};
use crate::table::grid::Row;
use crate::table::spelling::decode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    /// An ASCII character.
    Mark(u8),
    /// Any run of spaces and tabs.
    Spaces,
    /// The file has one column.
    None,
}

impl Separator {
    /// Where the first cell of `text` ends, and where the next starts if there is one.
    fn find(self, text: &str) -> (usize, Option<usize>) {
        let found = match self {
            Self::Mark(mark) => memchr::memchr(mark, text.as_bytes()),
            Self::Spaces => memchr::memchr2(b' ', b'\t', text.as_bytes()),
            Self::None => None,
        };
        match found {
            Some(end) if self == Self::Spaces && text[end..].trim_start().is_empty() => (end, None),
            Some(end) => (end, Some(end + 1)),
            None => (text.len(), None),
        }
    }

    fn skip_padding(self, text: &str) -> &str {
        match self {
            Self::Spaces => text.trim_start_matches([' ', '\t']),
            _ => text.trim_start_matches(' '),
        }
    }
}

pub(super) struct Splitter<'a> {
    place: &'a str,
    reader: &'a mut dyn BufRead,
    separator: Separator,
    lines: usize,
    after_return: bool,
    bytes: Vec<u8>,
    /// Whether any line was not UTF-8.
    pub legacy: bool,
}

impl<'a> Splitter<'a> {
    pub fn new(place: &'a str, reader: &'a mut dyn BufRead, separator: Separator) -> Self {
        Self {
            place,
            reader,
            separator,
            lines: 0,
            after_return: false,
            bytes: Vec::new(),
            legacy: false,
        }
    }

    /// Reads the next line into `line`, or returns false at the end. LF, CRLF and CR all end one.
    pub fn next_line(&mut self, line: &mut String) -> Result<bool, Error> {
        self.bytes.clear();
        loop {
            let buffer = self
                .reader
                .fill_buf()
                .map_err(|cause| Error::reading(self.place, cause))?;
            if std::mem::take(&mut self.after_return) && buffer.first() == Some(&b'\n') {
                self.reader.consume(1);
                continue;
            }
            if buffer.is_empty() && self.bytes.is_empty() {
                return Ok(false);
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            self.bytes
                .extend_from_slice(&buffer[..end.unwrap_or(buffer.len())]);
            self.after_return = end.is_some_and(|end| buffer[end] == b'\r');
            let (used, done) = (
                end.map_or(buffer.len(), |end| end + 1),
                end.is_some() || buffer.is_empty(),
            );
            self.reader.consume(used);
            if self.bytes.len() > MAX_LINE_BYTES {
                return Err(self.malformed(
                    self.lines + 1,
                    "it is over 128 MiB long; save one sample a line",
                ));
            }
            if done {
                break;
            }
        }
        self.lines += 1;
        let text = decode(&self.bytes);
        self.legacy |= matches!(text, Cow::Owned(_));
        line.clear();
        // Files joined with `cat` keep a byte-order mark at each seam.
        line.push_str(text.trim_start_matches('\u{feff}'));
        Ok(true)
    }

    /// Reads the next row into `row`, or returns false at the end. `line` is scratch space.
    pub fn next_row(&mut self, line: &mut String, row: &mut Row) -> Result<bool, Error> {
        if !self.next_line(line)? {
            return Ok(false);
        }
        row.start(self.lines);
        row.comment = line.starts_with("# ") || line == "#";
        let mut at = usize::from(row.comment);
        let has_mark =
            matches!(self.separator, Separator::Mark(mark) if line.as_bytes().contains(&mark));
        if !has_mark && line[at..].trim().is_empty() {
            return Ok(true);
        }
        loop {
            at = line.len() - self.separator.skip_padding(&line[at..]).len();
            let mut quoted = None;
            if line[at..].starts_with('"') && !row.comment {
                quoted = Some(self.read_quoted(line, &mut at, row.line)?);
            }
            let (end, next) = self.separator.find(&line[at..]);
            let plain = &line[at..at + end];
            match quoted {
                Some(text) => row.push(&(text + plain)),
                None => row.push(plain),
            }
            if row.len() > MAX_COLUMNS {
                return Err(self.malformed(
                    row.line,
                    "it has more cells than the limit of 2,097,152; save one sample a line",
                ));
            }
            match next {
                Some(next) => at += next,
                None => return Ok(true),
            }
        }
    }

    /// Reads the quoted text that starts at `at`, over several lines if need be, and moves past it.
    fn read_quoted(
        &mut self,
        line: &mut String,
        at: &mut usize,
        first_line: usize,
    ) -> Result<String, Error> {
        /// Real labels are far shorter, so a longer text has swallowed rows.
        const MAX_LINES: usize = 1000;
        let mut text = String::new();
        *at += 1;
        loop {
            let Some((before, after)) = line[*at..].split_once('"') else {
                text.push_str(&line[*at..]);
                text.push('\n');
                *at = 0;
                if self.lines - first_line > MAX_LINES
                    || text.len() > MAX_LINE_BYTES
                    || !self.next_line(line)?
                {
                    return Err(self
                        .malformed(first_line, "a quote is never closed; close it or remove it"));
                }
                continue;
            };
            *at += before.len() + 1;
            let ends_cell = |rest: &str| rest[..self.separator.find(rest).0].trim().is_empty();
            // R's write.table escapes a quote with a backslash, which elsewhere may end a path.
            let escaped = before
                .strip_suffix('\\')
                .filter(|_| self.separator == Separator::Spaces || !ends_cell(after));
            text.push_str(escaped.unwrap_or(before));
            if escaped.is_some() {
                text.push('"');
            } else if after.starts_with('"') {
                text.push('"');
                *at += 1;
            } else if self.lines == first_line || ends_cell(after) {
                return Ok(text);
            } else {
                return Err(self.malformed(
                    first_line,
                    "a quote is not closed before the next one opens; close it or remove it",
                ));
            }
        }
    }

    fn malformed(&self, line: usize, detail: &str) -> Error {
        Error::Malformed {
            place: self.place.to_owned(),
            line,
            detail: detail.to_owned(),
        }
    }
}
