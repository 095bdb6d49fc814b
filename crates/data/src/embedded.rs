//! Opens a Parquet table whose rows hold pictures, as Hugging Face publishes image sets.

use unbraid_table::{EmbeddedFiles, Factor, FileSource, Rows, read_factors, read_table};

use crate::cache::converted;
use crate::files::Tree;
use crate::images::{Converted, ImageSet};
use crate::{Error, OpenOptions, Opened, Skipped, pictures};

pub(crate) fn open(source: FileSource, options: &OpenOptions) -> Result<Opened, Error> {
    let Some(files) = EmbeddedFiles::find(source)? else {
        let place = source.path.to_owned();
        return Err(Error::NotImages { place });
    };
    let mut notes = vec![format!("the pictures are in the column '{}'", files.column)];
    let (table, rows) = (files.table.clone(), files.rows()?);
    let key_part = (files.column.clone(), source.part);
    let tree = Tree::embedded(source.path, files, rows)?;
    let (reading, own) = (&options.labelling, |columns| format!("{table}:{columns}"));
    let mut factors = match options.factors.as_deref() {
        Some(_) if options.factor_table().is_none() => Vec::new(),
        Some(other) if reading.locate(other).is_ok() => {
            read_factors(other, Rows::Table(&table), reading, &mut notes)?.factors
        }
        Some(columns) => read_factors(&own(columns), Rows::None, reading, &mut notes)?.factors,
        // The column beside the bytes has the pictures' former names.
        None => match read_table(&table, reading, &mut Vec::new()) {
            Ok(frame) => {
                let is_label = |name: &&str| !name.ends_with(".path");
                let names = Vec::from_iter(
                    frame
                        .columns
                        .iter()
                        .map(|column| &*column.name)
                        .filter(is_label),
                );
                match names.is_empty() {
                    true => Vec::new(),
                    false => {
                        read_factors(&own(&names.join(",")), Rows::None, reading, &mut notes)?
                            .factors
                    }
                }
            }
            Err(_) => Vec::new(),
        },
    };
    let key = options.picture_key(source.path, key_part, tree.stamp);
    let Converted {
        mut manifest,
        pixels,
    } = converted(&key, options, &mut notes, |spool| {
        pictures::convert_all(&tree, None, options, spool)
    })?;
    notes.append(&mut manifest.notes);
    notes.extend(Skipped::note(&manifest.skipped));
    let kept = Vec::from_iter(manifest.ids.iter().filter_map(|row| row.parse().ok()));
    factors
        .iter_mut()
        .for_each(|factor| keep_rows(factor, &kept));
    Ok(Opened {
        dataset: Box::new(ImageSet::new(manifest.shape, pixels, Vec::new(), factors)),
        notes,
        skipped: manifest.skipped,
        preparation: manifest.preparation,
        clipped: manifest.clipped,
        title: None,
        clips: None,
    })
}

/// Leaves out the other rows, and any class that only they had.
fn keep_rows(factor: &mut Factor, rows: &[usize]) {
    let before = crate::factors::levels(&factor.values);
    factor.values = rows.iter().map(|&row| factor.values[row]).collect();
    let (after, mut levels) = (crate::factors::levels(&factor.values), before.iter());
    (factor.labels).retain(|_| {
        levels
            .next()
            .is_some_and(|level| after.binary_search_by(|own| own.total_cmp(level)).is_ok())
    });
}
