//! Reads tables as the context of a call asks.

use unbraid_core::{Context, Result};

use crate::{Codes, Factor, ReadOptions, Rows, read_codes, read_factors};

impl Factor {
    /// The factors of the table at `source`. Of the options, `discrete` and `continuous` apply.
    pub fn read_all(source: &str, options: &ReadOptions, context: &Context) -> Result<Vec<Self>> {
        let options = options.in_context(context)?;
        let read = |notes: &mut _| read_factors(source, Rows::None, &options, notes);
        Ok(context
            .install(|| read_noting(context, &mut Vec::new(), read))?
            .factors)
    }
}

/// Runs a `reader` of tables, and sends the notes that it adds to the monitor, even if it fails.
pub fn read_noting<T>(
    context: &Context,
    notes: &mut Vec<String>,
    reader: impl FnOnce(&mut Vec<String>) -> crate::Result<T>,
) -> Result<T> {
    let earlier = notes.len();
    let read = reader(notes);
    context.notes(&notes[earlier..]);
    Ok(read?)
}

/// Reads codes for a model to decode. The model knows their width, so a table with few rows is not
/// suspected of being transposed.
pub fn read_model_codes(source: &str, context: &Context) -> Result<Codes> {
    let options = ReadOptions::of(context)?;
    read_noting(context, &mut Vec::new(), |notes| {
        let read = read_codes(source, &options, notes);
        notes.retain(|note| !note.contains("more columns than rows"));
        read
    })
}
