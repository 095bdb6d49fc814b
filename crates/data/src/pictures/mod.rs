//! Converts the picture files of a folder or archive.

mod alpha;
mod bands;
mod content;
mod decode;
mod labels;
mod levels;
mod samples;
mod target;

use unbraid_core::text::quote;
use unbraid_core::{Error, Result};

use crate::cache::{Manifest, Spool};
use crate::error::bad_images;
use crate::files::{Tree, TreeSource};
use crate::images::{BYTE, Preparer, clipped_note};
use crate::{Alpha, OpenOptions, Skipped};
use content::SetContent;
use decode::is_picture;
use target::PictureStats;

pub(crate) use labels::folder_factors;

/// The number of pictures that are inspected in a set whose pictures are known to be alike.
const SAMPLE: usize = 64;

/// The entries to convert.
pub(crate) struct PictureChoice {
    /// The indices of the entries, in rising order.
    pub entries: Vec<usize>,
    /// Files to report as skipped, in addition to those that the tree skipped.
    pub skipped: Vec<Skipped>,
    /// Whether the first few pictures are typical of all, which saves reading the rest twice.
    pub alike: bool,
}

impl PictureChoice {
    /// The pictures of a published data set, which all have one size and type.
    pub fn alike(entries: Vec<usize>, skipped: Vec<Skipped>) -> Self {
        Self {
            entries,
            skipped,
            alike: true,
        }
    }
}

/// Converts every picture in the tree, or in its sub-folder `part`.
pub(crate) fn convert_all(source: TreeSource, spool: &mut Spool) -> Result<Manifest> {
    let (tree, part, options) = (source.tree, source.part, source.options);
    let prefix = part.map_or(String::new(), |part| format!("{}/", part.trim_matches('/')));
    let entries = tree.matching(|entry| entry.name.starts_with(&prefix));
    if let (Some(part), []) = (part, &entries[..]) {
        let detail = format!(
            "it has no sub-folder {}; correct it or leave it out",
            quote(part)
        );
        return Err(bad_images(&tree.place, detail));
    }
    let choice = PictureChoice {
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
    choice: PictureChoice,
    options: &OpenOptions,
    spool: &mut Spool,
) -> Result<Manifest> {
    let (mut entries, mut skipped) = (choice.entries, choice.skipped);
    skipped.extend_from_slice(&tree.skipped);
    let (mut stats, mut failed) = (PictureStats::default(), Vec::new());
    let limit = if choice.alike { SAMPLE } else { usize::MAX };
    let sampled = &entries[..entries.len().min(limit)];
    tree.map(
        sampled,
        options,
        is_picture,
        |_, file| decode::facts(file, options.alpha),
        |entry, facts| {
            match facts {
                Ok(facts) => stats.add(facts),
                Err(reason) => {
                    skipped.push(Skipped::new(tree.name(entry), reason));
                    failed.push(entry);
                }
            }
            Ok(())
        },
    )?;
    let Some(first) = stats.decide(options, &SetContent::default()) else {
        return Err(no_pictures(tree, skipped));
    };
    failed.sort_unstable();
    entries.retain(|entry| failed.binary_search(entry).is_err());

    // Masks and meaningful alpha are rare, and are found only by decoding. So the pictures are
    // converted as if there were none, and converted again if there are.
    let mut pass = write(tree, &entries, &first, options, spool)?;
    let mut manifest = (stats.decide(options, &pass.content)).expect("there were pictures");
    if pass.content.are_masks(options) || pass.content.needed_alpha(options).is_some() {
        pass = write(tree, &entries, &manifest, options, spool)?;
    }
    let (mut written, content, rotated) = (pass.written, pass.content, pass.rotated);
    skipped.extend(pass.failed);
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
    if rotated > 0 {
        let all = written.len();
        manifest.notes.push(format!(
            "{rotated} of {all} pictures are turned upright, as their EXIF data asks"
        ));
    }
    let range = manifest.preparation.range.unwrap_or(BYTE);
    manifest.notes.extend(clipped_note(content.clipped, range));
    manifest.clipped = content.clipped as f64 / content.values as f64;
    skipped.sort();
    manifest.skipped = skipped;
    Ok(manifest)
}

/// The result of one pass over the entries.
#[derive(Default)]
struct Pass {
    /// The entry of each record.
    written: Vec<usize>,
    content: SetContent,
    /// The number of pictures that were turned upright.
    rotated: usize,
    failed: Vec<Skipped>,
}

/// Fills `spool` with the `entries`, in the shape and with the preparation of `manifest`.
fn write(
    tree: &Tree,
    entries: &[usize],
    manifest: &Manifest,
    options: &OpenOptions,
    spool: &mut Spool,
) -> Result<Pass> {
    let (shape, preparation) = (manifest.shape, manifest.preparation);
    let prepare = |_, file| {
        let mut picture = decode::picture(file, options.alpha)?;
        let (stored, rotated, _lock) = (picture.shape, picture.rotated, picture.lock.take());
        let (levels, content) = levels::levels(picture, preparation);
        // A trained model has fixed channels, so each new picture gets its own treatment of alpha.
        let mut own = preparation;
        own.alpha = match (preparation.alpha, options.convention) {
            (Alpha::Auto, Some(_)) => content.alpha.unwrap_or(Alpha::White),
            (Alpha::Auto, None) => Alpha::White,
            (alpha, _) => alpha,
        };
        let preparer = Preparer::new(stored, shape, own);
        Ok::<_, String>((preparer.prepare(&levels).into_owned(), rotated, content))
    };
    spool.start(entries.len(), shape.values())?;
    let mut pass = Pass::default();
    tree.map(entries, options, is_picture, prepare, |entry, prepared| {
        match prepared {
            Ok((levels, rotated, content)) => {
                spool.write(&levels)?;
                pass.written.push(entry);
                pass.rotated += usize::from(rotated);
                pass.content.add(content);
            }
            Err(reason) => (pass.failed).push(Skipped::new(tree.name(entry), reason)),
        }
        Ok(())
    })?;
    Ok(pass)
}

fn no_pictures(tree: &Tree, mut skipped: Vec<Skipped>) -> Error {
    skipped.sort();
    let found = match skipped.is_empty() {
        true => "it has no files".to_owned(),
        false => format!("it has only {}", Skipped::examples(&skipped)),
    };
    let advice = "check the path, or save the pictures as PNG, JPEG, WebP, TIFF or BMP";
    bad_images(&tree.place, format!("{found}; {advice}"))
}
