//! Reads tables as the context of a call asks.

use unbraid_core::{Context, Result};

use crate::memory::{Column, Frame};
use crate::{Codes, Encoding, Factor, Frames, Rows, TableOptions, read_codes, read_factors};

impl TableOptions {
    /// How tables are read in `context` if the call makes no other choice.
    pub fn of(context: &Context) -> Result<Self> {
        Ok(Self {
            encoding: Encoding::named(context.encoding.as_deref())?,
            frames: Frames::of(context),
            ..Self::default()
        })
    }
}

/// Choices that overrule what a reader of tables would infer.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The column to join the two tables on, or `none` to pair rows by position.
    pub id: Option<String>,
    /// Whether a code whose id the factors lack is unlabelled, and a label of no code is dropped.
    pub allow_unmatched: bool,
    /// The column whose equal values mark rows that belong together, such as a patient's.
    pub group: Option<String>,
    /// Factors to read as classes. A `*` stands for any text.
    pub discrete: Vec<String>,
    /// Factors to read as measurements. A `*` stands for any text.
    pub continuous: Vec<String>,
    /// Whether samples are in columns.
    pub transpose: bool,
}

impl ReadOptions {
    /// These choices, with the encoding and the frames of `context`.
    #[doc(hidden)]
    pub fn table_options(&self, context: &Context) -> Result<TableOptions> {
        Ok(TableOptions {
            id: self.id.clone(),
            allow_unmatched: self.allow_unmatched,
            group: self.group.clone(),
            discrete: self.discrete.clone(),
            continuous: self.continuous.clone(),
            transpose: self.transpose,
            ..TableOptions::of(context)?
        })
    }
}

impl Factor {
    /// The factors of the table at `source`. Of the options, `discrete` and `continuous` apply.
    pub fn read_all(source: &str, options: &ReadOptions, context: &Context) -> Result<Vec<Self>> {
        let options = options.table_options(context)?;
        let read = |notes: &mut _| read_factors(source, Rows::None, &options, notes);
        Ok(context
            .install(|| read_noting(context, &mut Vec::new(), read))?
            .factors)
    }

    /// Like [`Self::read_all`], for columns in memory. Constant columns and ids are left out.
    pub fn infer_all(
        columns: Vec<Column>,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Vec<Self>> {
        let (source, context) = as_source(columns, context);
        Self::read_all(source, options, &context)
    }
}

/// A source that names the `columns` of factors, and a context in which it can be read.
pub fn as_source(columns: Vec<Column>, context: &Context) -> (&'static str, Context) {
    let (source, mut context) = ("<factors>", context.clone());
    context.add_table(source, Frame::new(columns, Vec::new()));
    (source, context)
}

/// Runs a `reader` of tables. The monitor hears of the `notes` that it adds, even if it fails.
pub fn read_noting<T>(
    context: &Context,
    notes: &mut Vec<String>,
    reader: impl FnOnce(&mut Vec<String>) -> crate::Result<T>,
) -> Result<T> {
    let earlier = notes.len();
    let read = reader(notes);
    for note in &notes[earlier..] {
        context.monitor.note(note);
    }
    Ok(read?)
}

/// Reads codes for a model to decode. The model knows their width, so a table with few rows is not
/// suspected of being transposed.
pub fn read_model_codes(source: &str, context: &Context) -> Result<Codes> {
    let options = TableOptions::of(context)?;
    read_noting(context, &mut Vec::new(), |notes| {
        let read = read_codes(source, &options, notes);
        notes.retain(|note| !note.contains("more columns than rows"));
        read
    })
}
