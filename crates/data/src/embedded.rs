//! Opens a Parquet table whose rows hold pictures, as Hugging Face publishes image sets.

use unbraid_core::Result;
use unbraid_table::{EmbeddedFiles, Factor, FileSource, Rows, read_factors, read_table};

use crate::cache::{Key, converted};
use crate::factors::levels;
use crate::files::Tree;
use crate::{OpenOptions, Opened, Skipped, pictures};

pub(crate) fn open(source: FileSource, options: &OpenOptions) -> Result<Option<Opened>> {
    let Some(files) = EmbeddedFiles::find(source)? else {
        return options.no_images(source.path);
    };
    let mut notes = vec![format!("the pictures are in the column '{}'", files.column)];
    let (table, rows) = (files.table.clone(), files.rows()?);
    let key_part = (files.column.clone(), source.part);
    let tree = Tree::embedded(source.path, files, rows)?;
    let reading = &options.labelling;
    let mut factors_of = |source: &str, rows| {
        read_factors(source, rows, reading, &mut notes).map(|labels| labels.factors)
    };
    let mut factors = match options.factors.as_deref() {
        Some(_) if options.factor_table().is_none() => Vec::new(),
        Some(other) if reading.locate(other).is_ok() => factors_of(other, Rows::Table(&table))?,
        Some(columns) => factors_of(&format!("{table}:{columns}"), Rows::None)?,
        // All other columns are factors, except the one with the pictures' original file names.
        None => {
            let frame = read_table(&table, reading, &mut Vec::new()).unwrap_or_default();
            let names = frame.columns.iter().map(|column| &*column.name);
            let names = Vec::from_iter(names.filter(|name| !name.ends_with(".path")));
            match names.is_empty() {
                true => Vec::new(),
                false => factors_of(&format!("{table}:{}", names.join(",")), Rows::None)?,
            }
        }
    };
    let key = Key::of_pictures(source.path, key_part, tree.stamp, options);
    let (mut manifest, pixels) = converted(&key, options, &mut notes, |spool| {
        pictures::convert_all(tree.source(None, options), spool)
    })?;
    notes.append(&mut manifest.notes);
    notes.extend(Skipped::note(&manifest.skipped));
    let kept = Vec::from_iter(manifest.ids.drain(..).filter_map(|row| row.parse().ok()));
    factors
        .iter_mut()
        .for_each(|factor| keep_rows(factor, &kept));
    Ok(Some(Opened::converted((manifest, pixels), factors, notes)))
}

/// Keeps only these `rows` of a factor, and drops the classes that none of them has.
fn keep_rows(factor: &mut Factor, rows: &[usize]) {
    let before = levels(&factor.values);
    factor.values = rows.iter().map(|&row| factor.values[row]).collect();
    let (after, mut levels) = (levels(&factor.values), before.iter());
    (factor.labels).retain(|_| {
        levels
            .next()
            .is_some_and(|level| after.binary_search_by(|own| own.total_cmp(level)).is_ok())
    });
}
