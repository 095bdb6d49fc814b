//! What a caller may choose about the reading of tables.

use unbraid_core::Context;

use crate::{Encoding, FileSource, Frames, Result};

/// Choices that overrule what a reader of tables would infer. Each is named after its flag.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The columns that identify rows, or `none` to pair rows by position.
    pub id: Option<String>,
    /// Whether to accept ids that only one table has. Such samples are unlabelled, and such labels
    /// are dropped.
    pub allow_unmatched: bool,
    /// Whether tables that share no ids pair by position even if one has ids that are out of order.
    #[doc(hidden)]
    pub trusts_order: bool,
    /// The column, in either table, whose equal values mark rows that belong together, such as
    /// those of one patient.
    pub group: Option<String>,
    /// Factors to read as classes. A `*` stands for any text.
    pub discrete: Vec<String>,
    /// Factors to read as measurements. A `*` stands for any text.
    pub continuous: Vec<String>,
    /// Whether the codes, the factors or both have their samples in columns.
    pub transpose: bool,
    /// The encoding of text files.
    #[doc(hidden)]
    pub encoding: Encoding,
    /// Tables in memory, which a source may name in place of a file.
    #[doc(hidden)]
    pub frames: Frames,
}

#[doc(hidden)]
impl ReadOptions {
    /// These choices, with the encoding and the frames of `context`.
    pub fn in_context(&self, context: &Context) -> unbraid_core::Result<Self> {
        Ok(Self {
            encoding: Encoding::named(context.encoding.as_deref())?,
            frames: Frames::of(context),
            ..self.clone()
        })
    }

    /// How tables are read in `context` if the call makes no other choice.
    pub fn of(context: &Context) -> unbraid_core::Result<Self> {
        Self::default().in_context(context)
    }

    /// The frame or array in memory, or else the file, that `source` names.
    pub fn locate<'a>(&self, source: &'a str) -> Result<FileSource<'a>> {
        (self.frames.locate(source)).map_or_else(|| FileSource::locate(source), Ok)
    }

    /// Whether the user has said that rows pair by position.
    pub fn is_by_position(&self) -> bool {
        self.id.as_deref() == Some("none")
    }
}
