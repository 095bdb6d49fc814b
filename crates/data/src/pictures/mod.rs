//! Converts the picture files of a folder or archive.

mod decode;
mod labels;
mod survey;

pub(crate) use labels::folder_factors;

use crate::cache::Spool;
use crate::error::quote;
use crate::files::Tree;
use crate::images::{Manifest, Preparer, Scale, clipped_note};
use crate::{Error, OpenOptions, Skipped};
use decode::is_picture;
use survey::Survey;

/// Pictures that are surveyed, of a set whose pictures are known to be alike.
const SAMPLE: usize = 64;

/// The entries to convert.
pub(crate) struct Choice {
    /// In rising order.
    pub entries: Vec<usize>,
    /// What was left out beside the tree's own skipped files, and is worth reporting.
    pub skipped: Vec<Skipped>,
    /// Whether the first few show what all are like, which saves reading them twice.
    pub alike: bool,
}

/// Converts every picture in the tree, or in its sub-folder `part`.
pub(crate) fn convert_all(
    tree: &Tree,
    part: Option<&str>,
    options: &OpenOptions,
    spool: &mut Spool,
) -> Result<Manifest, Error> {
    let prefix = part.map_or(String::new(), |part| format!("{}/", part.trim_matches('/')));
    let entries = tree.matching(|entry| entry.name.starts_with(&prefix));
    if let (Some(part), []) = (part, &entries[..]) {
        let detail = format!(
            "it has no sub-folder {}; correct it or leave it out",
            quote(part)
        );
        return Err(Error::images(&tree.place, detail));
    }
    let choice = Choice {
        entries,
        skipped: Vec::new(),
        alike: false,
    };
    let mut manifest = convert(tree, choice, options, spool)?;
    manifest
        .skipped
        .retain(|skipped| skipped.path.starts_with(&prefix));
    Ok(manifest)
}

/// Converts the chosen entries, skipping those that are not sound pictures.
pub(crate) fn convert(
    tree: &Tree,
    choice: Choice,
    options: &OpenOptions,
    spool: &mut Spool,
) -> Result<Manifest, Error> {
    let Choice {
        mut entries,
        mut skipped,
        alike,
    } = choice;
    skipped.extend_from_slice(&tree.skipped);
    let (mut survey, mut failed) = (Survey::default(), Vec::new());
    let surveyed = &entries[..if alike {
        entries.len().min(SAMPLE)
    } else {
        entries.len()
    }];
    tree.map(
        surveyed,
        options,
        is_picture,
        |_, file| decode::facts(file),
        |entry, facts| {
            match facts {
                Ok(facts) => survey.add(facts),
                Err(reason) => {
                    skipped.push(Skipped::new(&tree.entries[entry].name, reason));
                    failed.push(entry);
                }
            }
            Ok(())
        },
    )?;
    let Some(mut manifest) = survey.decide(options) else {
        return Err(no_pictures(tree, skipped));
    };
    failed.sort_unstable();
    entries.retain(|entry| failed.binary_search(entry).is_err());

    let (shape, preparation) = (manifest.shape, manifest.preparation);
    let range = preparation.range.unwrap_or([0.0, 65_535.0]);
    let prepare = |_, file| {
        let picture = decode::picture(file, Scale::new(range))?;
        let levels = Preparer::new(picture.shape, shape, preparation).prepare(&picture.levels);
        Ok::<_, String>((levels.into_owned(), picture.turned, picture.clipped))
    };
    spool.start(entries.len(), shape.values())?;
    let (mut written, mut all_turned, mut all_clipped) = (Vec::new(), 0, 0);
    tree.map(&entries, options, is_picture, prepare, |entry, prepared| {
        match prepared {
            Ok((levels, turned, clipped)) => {
                spool.write(&levels)?;
                written.push(entry);
                all_turned += usize::from(turned);
                all_clipped += clipped;
            }
            Err(reason) => skipped.push(Skipped::new(&tree.entries[entry].name, reason)),
        }
        Ok(())
    })?;
    if written.is_empty() {
        return Err(no_pictures(tree, skipped));
    }
    // A tar archive gives its files in its own order.
    if !written.is_sorted() {
        manifest.order = (0..written.len()).collect();
        manifest.order.sort_by_key(|&record| written[record]);
        written.sort_unstable();
    }
    manifest.ids = written
        .iter()
        .map(|&entry| tree.entries[entry].name.clone())
        .collect();
    if all_turned > 0 {
        let all = written.len();
        manifest.notes.push(format!(
            "{all_turned} of {all} pictures are turned upright, as their EXIF data asks"
        ));
    }
    manifest.notes.extend(clipped_note(all_clipped, range));
    skipped.sort();
    manifest.skipped = skipped;
    Ok(manifest)
}

fn no_pictures(tree: &Tree, mut skipped: Vec<Skipped>) -> Error {
    skipped.sort();
    let found = match skipped.is_empty() {
        true => "it has no files".to_owned(),
        false => format!("it has only {}", Skipped::examples(&skipped)),
    };
    let advice = "check the path, or save the pictures as PNG, JPEG, WebP, TIFF or BMP";
    Error::images(&tree.place, format!("{found}; {advice}"))
}
