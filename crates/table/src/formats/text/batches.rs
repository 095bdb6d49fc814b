//! Splits a text into rows on several threads.
//!
//! The text is read a batch at a time, and each batch is cut into pieces at line ends. Only the
//! first piece is known to start where a row does, since a line may also end inside a quoted cell.
//! The others are split on the guess that they do, and count only if every piece before them ended
//! with a whole row. The next batch starts after the last row that counts. An error is reported only
//! from a first piece, so rows and errors are those of one pass over the whole text.

use std::io::{self, Read};
use std::ops::Range;

use super::file::TextFile;
use super::split::{Progress, Splitter};
use crate::grid::{Row, Rows, VisitBatch};
use crate::limits::MAX_PIECE_BYTES;
use crate::{Error, Result, threads};

/// The text that one thread splits at a time.
const PIECE_BYTES: usize = 1 << 16;
/// Each thread gets several pieces of a batch, so that a slow thread does not hold up the others.
const PIECES_PER_THREAD: usize = 4;
/// The most pieces in a batch, which bounds the memory on a machine with many threads.
const MAX_PIECES: usize = 128;
/// The usual length of a cell, by which bytes are converted to an amount of work.
const CELL_BYTES: usize = 8;

/// Visits the rows of the `text` of `file`. The next batch is split during each visit.
pub(super) fn scan(file: &TextFile, text: &mut dyn Read, visit: VisitBatch) -> Result<()> {
    let mut reader = Reader {
        file,
        text,
        pending: Vec::new(),
        end: None,
        progress: Progress::default(),
        piece_bytes: PIECE_BYTES,
    };
    let (mut batch, mut next) = (Vec::new(), Vec::new());
    let mut has_more = reader.next_batch(&mut batch);
    loop {
        let mut visit_batch = || {
            let mut rows = Vec::new();
            (batch.iter()).for_each(|piece| rows.extend(piece.rows.views(piece.lines_above)));
            visit(rows)
        };
        if !matches!(has_more, Ok(true)) {
            // An error comes after the rows above it, and does not count if the visits end there.
            return if visit_batch()? {
                has_more.map(drop)
            } else {
                Ok(())
            };
        }
        let goes_on;
        (has_more, goes_on) =
            threads::join(usize::MAX, || reader.next_batch(&mut next), visit_batch);
        if !goes_on? {
            return Ok(());
        }
        std::mem::swap(&mut batch, &mut next);
    }
}

/// The rows of one piece of text.
#[derive(Default)]
struct Piece {
    rows: Rows,
    /// What to add to the rows' line numbers.
    lines_above: usize,
}

/// How the splitting of a piece ended.
struct Outcome {
    /// The progress and the number of bytes up to the end of the last whole row.
    progress: Progress,
    bytes: usize,
    error: Option<Error>,
    /// Whether the end of the piece was reached. With an error, it lies inside a quoted cell.
    has_ended: bool,
}

impl Piece {
    fn split(&mut self, file: &TextFile, text: &[u8], mut progress: Progress) -> Outcome {
        let (mut splitter, mut row) = (Splitter::new(file, text, progress), Row::default());
        let mut bytes = 0;
        let error = loop {
            match splitter.next_row(&mut row) {
                Ok(true) => self.rows.push(&row),
                stop => break stop.err(),
            }
            (progress, bytes) = (splitter.progress, text.len() - splitter.unread());
        };
        Outcome {
            progress,
            bytes,
            error,
            has_ended: splitter.has_ended,
        }
    }
}

struct Reader<'a> {
    file: &'a TextFile,
    text: &'a mut dyn Read,
    /// The text that has been read but not yet passed on. It starts where a row does.
    pending: Vec<u8>,
    /// Set once `text` has ended or failed.
    end: Option<io::Result<()>>,
    /// The progress up to the start of `pending`.
    progress: Progress,
    piece_bytes: usize,
}

impl Reader<'_> {
    /// Puts the next rows in `batch`, even if an error follows them. Returns whether there are more.
    fn next_batch(&mut self, batch: &mut Vec<Piece>) -> Result<bool> {
        let count = (PIECES_PER_THREAD * threads::count()).min(MAX_PIECES);
        self.fill((count * PIECE_BYTES).max(2 * self.piece_bytes));
        let len = self.whole_lines();
        let ranges = cut(&self.pending[..len], self.piece_bytes);
        let is_last = self.end.is_some() && ranges.len() <= 1;
        batch.resize_with(ranges.len(), Piece::default);
        batch.iter_mut().for_each(|piece| piece.rows.clear());

        let guess = Progress {
            has_begun: true,
            ..Progress::default()
        };
        let (file, text, known) = (self.file, &self.pending, self.progress);
        let jobs = batch.iter_mut().zip(&ranges);
        let outcomes = threads::map(len / CELL_BYTES, jobs, |(piece, range)| {
            let progress = if range.start == 0 { known } else { guess };
            piece.split(file, &text[range.clone()], progress)
        });

        let (mut kept, mut used, mut failure, mut unclosed) = (0, 0, None, None);
        for (piece, outcome) in batch.iter_mut().zip(outcomes) {
            let is_first = kept == 0;
            let before = if is_first {
                Progress::default()
            } else {
                self.progress
            };
            let after = Progress {
                lines: before.lines + outcome.progress.lines,
                blank: [0, 1].map(|at| before.blank[at] + outcome.progress.blank[at]),
                has_begun: outcome.progress.has_begun,
            };
            if !is_first && (!before.has_begun || after.has_too_many_blanks()) {
                break;
            }
            (piece.lines_above, self.progress) = (before.lines, after);
            (kept, used) = (kept + 1, used + outcome.bytes);
            match outcome.error {
                None => continue,
                error if is_first && outcome.has_ended => unclosed = error,
                error if is_first => failure = error,
                Some(_) => {}
            }
            break;
        }
        batch.truncate(kept);
        failure.map_or(Ok(()), Err)?;
        self.pending.drain(..used);
        // A row that is longer than a piece is tried again in a longer one.
        self.piece_bytes = if used == 0 {
            2 * self.piece_bytes
        } else {
            PIECE_BYTES
        };
        match self.end.take_if(|_| is_last || used == len) {
            None => Ok(true),
            // A failed read is the cause of any quoted cell that is cut off.
            Some(Err(cause)) => Err(Error::reading(&file.path)(cause)),
            Some(Ok(())) => unclosed.map_or(Ok(false), Err),
        }
    }

    /// Reads until `len` bytes are pending, or the text ends.
    fn fill(&mut self, len: usize) {
        let wanted = len.saturating_sub(self.pending.len());
        if self.end.is_none() {
            self.pending.reserve(wanted);
            match self.text.take(wanted as u64).read_to_end(&mut self.pending) {
                Ok(read) if read == wanted => {}
                read => self.end = Some(read.map(drop)),
            }
        }
    }

    /// The length of the pending text without a last line that is still incomplete.
    fn whole_lines(&self) -> usize {
        let text = match self.end {
            Some(Ok(())) => return self.pending.len(),
            Some(Err(_)) => &self.pending,
            // A final CR may be the first half of CRLF.
            None => self.pending.strip_suffix(b"\r").unwrap_or(&self.pending),
        };
        let len = memchr::memrchr2(b'\n', b'\r', text).map_or(0, |end| end + 1);
        // The splitter refuses a line of this length, so the rest of it is not needed.
        if text.len() - len > MAX_PIECE_BYTES {
            text.len()
        } else {
            len
        }
    }
}

/// Cuts `text` at line ends into pieces of at least `least` bytes, apart from the last.
///
/// A piece with an odd number of quotes probably ends inside a cell, so it takes more lines, up to
/// twice its length. This only makes the guess at where rows start a better one.
fn cut(text: &[u8], least: usize) -> Vec<Range<usize>> {
    let line_end = |from: usize| {
        let rest = text.get(from..).unwrap_or_default();
        memchr::memchr2(b'\n', b'\r', rest).map_or(text.len(), |at| {
            from + at + 1 + usize::from(rest[at..].starts_with(b"\r\n"))
        })
    };
    let is_odd = |range: Range<usize>| memchr::memchr_iter(b'"', &text[range]).count() % 2 == 1;
    let (mut pieces, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let mut end = line_end(start + least);
        let mut is_inside = is_odd(start..end);
        while is_inside && end < text.len().min(start + 2 * least) {
            let next = line_end(end);
            (is_inside, end) = (!is_odd(end..next), next);
        }
        pieces.push(start..end);
        start = end;
    }
    pieces
}
