//! Reads tables as the context of a call asks.

use unbraid_core::{Context, Error, Result};

use crate::{Codes, Encoding, Frames, TableOptions, read_codes};

impl Encoding {
    /// The encoding that a user has named, or else UTF-8.
    pub fn named(name: Option<&str>) -> Result<Self> {
        let named = name.map(str::parse::<Self>).transpose();
        Ok(named
            .map_err(|error| Error::Setting(error.to_string()))?
            .unwrap_or_default())
    }
}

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

/// Runs a `reader` of tables. The monitor hears of the `notes` that it adds, even if it fails.
pub fn read_noting<T>(
    context: &Context,
    notes: &mut Vec<String>,
    reader: impl FnOnce(&mut Vec<String>) -> std::result::Result<T, crate::Error>,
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
