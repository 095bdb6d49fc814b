//! What a caller may choose about the reading of tables.

use crate::{Encoding, FileSource, Frames, Result};

/// Choices that overrule what the reader would infer. Each is named after its flag.
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    /// The columns that identify rows, or `none` to pair rows by position.
    pub id: Option<String>,
    /// Whether a sample whose id the factors lack is unlabelled, and a label of no sample is dropped.
    pub allow_unmatched: bool,
    /// Whether tables that share no ids pair by position even if one has ids that are out of order.
    pub trusts_order: bool,
    /// The column, in either table, whose equal values mark rows that belong together.
    pub group: Option<String>,
    /// Factors to read as classes. A `*` stands for any text.
    pub discrete: Vec<String>,
    /// Factors to read as measurements. A `*` stands for any text.
    pub continuous: Vec<String>,
    /// Whether the codes, the factors or both have their samples in columns.
    pub transpose: bool,
    /// The encoding of text files.
    pub encoding: Encoding,
    /// Tables in memory, which a source may name in place of a file.
    pub frames: Frames,
}

impl TableOptions {
    /// The frame or else the file that `source` names.
    pub fn locate<'a>(&self, source: &'a str) -> Result<FileSource<'a>> {
        let frame = self.frames.find(source);
        frame.map_or_else(|| FileSource::locate(source), |(file, _)| Ok(file))
    }

    /// Whether the user has said that rows pair by position.
    pub fn is_by_position(&self) -> bool {
        self.id.as_deref() == Some("none")
    }
}
