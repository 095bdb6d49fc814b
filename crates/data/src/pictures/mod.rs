//! Converts the picture files of a folder or archive.

mod alpha;
mod bands;
mod decode;
mod findings;
mod labels;
mod levels;
mod samples;
mod survey;

use unbraid_core::text::quote;

use crate::cache::Spool;
use crate::files::Tree;
use crate::images::{BYTE, Manifest, Preparer, clipped_note};
use crate::{Alpha, Error, OpenOptions, Preparation, Skipped};
use decode::is_picture;
use findings::Findings;
pub(crate) use labels::folder_factors;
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
        |_, file| decode::facts(file, options.alpha),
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
    let Some(first) = survey.decide(options, &Findings::default()) else {
        return Err(no_pictures(tree, skipped));
    };
    failed.sort_unstable();
    entries.retain(|entry| failed.binary_search(entry).is_err());

    // Masks and alpha that matters are rare, and show only in decoding. So the pictures are
    // converted as if there were none, and once more if there are.
    let mut pass = write(tree, &entries, &first, options, spool)?;
    let mut manifest = (survey.decide(options, &pass.findings)).expect("there were pictures");
    if pass.findings.are_masks(options) || pass.findings.needed_alpha(options).is_some() {
        pass = write(tree, &entries, &manifest, options, spool)?;
    }
    let Pass {
        mut written,
        findings,
        turned,
        failed,
    } = pass;
    skipped.extend(failed);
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
    if turned > 0 {
        let all = written.len();
        manifest.notes.push(format!(
            "{turned} of {all} pictures are turned upright, as their EXIF data asks"
        ));
    }
    let range = manifest.preparation.range.unwrap_or(BYTE);
    manifest.notes.extend(clipped_note(findings.clipped, range));
    manifest.clipped = findings.clipped as f64 / findings.values as f64;
    skipped.sort();
    manifest.skipped = skipped;
    Ok(manifest)
}

/// What came of converting the entries once.
#[derive(Default)]
struct Pass {
    /// The entry of each record.
    written: Vec<usize>,
    findings: Findings,
    /// The number of pictures that were turned upright.
    turned: usize,
    failed: Vec<Skipped>,
}

/// Fills `spool` with the `entries`, in the shape and with the preparation of `manifest`.
fn write(
    tree: &Tree,
    entries: &[usize],
    manifest: &Manifest,
    options: &OpenOptions,
    spool: &mut Spool,
) -> Result<Pass, Error> {
    let (shape, preparation) = (manifest.shape, manifest.preparation);
    let prepare = |_, file| {
        let mut picture = decode::picture(file, options.alpha)?;
        let (stored, turned, _turn) = (picture.shape, picture.turned, picture.turn.take());
        let (levels, finding) = levels::levels(picture, preparation);
        // A trained model has fixed channels, so there each new picture gets what suits it.
        let alpha = match (preparation.alpha, options.convention) {
            (Alpha::Auto, Some(_)) => finding.alpha.unwrap_or(Alpha::White),
            (Alpha::Auto, None) => Alpha::White,
            (alpha, _) => alpha,
        };
        let preparer = Preparer::new(
            stored,
            shape,
            Preparation {
                alpha,
                ..preparation
            },
        );
        Ok::<_, String>((preparer.prepare(&levels).into_owned(), turned, finding))
    };
    spool.start(entries.len(), shape.values())?;
    let mut pass = Pass::default();
    tree.map(entries, options, is_picture, prepare, |entry, prepared| {
        match prepared {
            Ok((levels, turned, finding)) => {
                spool.write(&levels)?;
                pass.written.push(entry);
                pass.turned += usize::from(turned);
                pass.findings.add(finding);
            }
            Err(reason) => (pass.failed).push(Skipped::new(&tree.entries[entry].name, reason)),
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
    Error::images(&tree.place, format!("{found}; {advice}"))
}
