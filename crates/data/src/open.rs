//! From a source to a data set: tells what kind it is, and hands it to its reader.

use std::path::Path;

use serde::{Deserialize, Serialize};
use unbraid_core::text::{list, quote};
use unbraid_table::{FileSource, Format, is_adult, is_parquet_folder};

use crate::cache::{converted, in_memory};
use crate::factors::{given_factors, known_columns};
use crate::files::{self, Content, Tree};
use crate::images::{Converted, ImageSet, Noisy, check_band, open_array, reddened, with_channels};
use crate::lookalike::Lookalike;
use crate::rows::RowSet;
use crate::sequences::{self, Clips, clips_in_folders};
use crate::source::unknown_dataset;
use crate::{Convention, Dataset, Error, OpenOptions, Preparation, embedded, pictures, publishers};

/// Skipped files that a note names.
const SKIPS_SHOWN: usize = 5;

/// Endings of skipped files that may hold labels.
const TABLES: [&str; 4] = [".csv", ".tsv", ".xlsx", ".parquet"];

/// Those of other files that are often kept beside pictures.
const DOCUMENTS: [&str; 7] = [".txt", ".md", ".json", ".xml", ".toml", ".html", ".db"];

/// A data set, and what was inferred in opening it.
pub struct Opened {
    /// The samples and their factors.
    pub dataset: Box<dyn Dataset>,
    /// One line for each inference, meant for standard error.
    pub notes: Vec<String>,
    /// The files of a folder or archive that gave no image, in order of path.
    pub skipped: Vec<Skipped>,
    /// What to repeat for new images.
    pub preparation: Preparation,
    /// The share of the images' values that lay outside their range.
    pub clipped: f64,
    /// The name of the published data set whose layout was recognised.
    pub title: Option<&'static str>,
    /// The rows that belong together, if they are stored as sequences.
    pub(crate) clips: Option<Clips>,
}

/// A file that was passed over.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Skipped {
    /// Its path in the folder or archive, with `/` after each folder.
    pub path: String,
    /// What it is, or what is wrong with it.
    pub reason: String,
}

impl Skipped {
    pub(crate) fn new(path: &str, reason: impl ToString) -> Self {
        Self {
            path: path.to_owned(),
            reason: reason.to_string(),
        }
    }

    /// Whether it may have been meant as a picture, unlike a document or a hidden file.
    pub fn may_be_picture(&self) -> bool {
        let path = self.path.to_lowercase();
        let mut endings = TABLES.iter().chain(&DOCUMENTS);
        !endings.any(|end| path.ends_with(end)) && !files::is_hidden(&self.path)
    }

    /// The note on `all`, if there are any.
    pub(crate) fn note(all: &[Self]) -> Option<String> {
        let (count, examples) = (all.len(), Self::examples(all));
        let files = if count == 1 { "file" } else { "files" };
        (count > 0).then(|| format!("skipped {count} {files}: {examples}"))
    }

    /// The first few of `all`, for a message.
    pub(crate) fn examples(all: &[Self]) -> String {
        let shown = all.iter().take(SKIPS_SHOWN);
        let shown = shown.map(|each| format!("{} ({})", quote(&each.path), each.reason));
        let shown = list(&shown.collect::<Vec<_>>());
        match all.len().saturating_sub(SKIPS_SHOWN) {
            0 => shown,
            rest => format!("{shown} and {rest} more"),
        }
    }
}

/// Opens `PATH`, `PATH:PART`, or the name of a look-alike or of a downloaded data set.
///
/// A look-alike's name wins over a file of that name, so a config means the same in every folder.
pub fn open(source: &str, options: &OpenOptions) -> Result<Opened, Error> {
    let mut opened = open_clean(source, options)?;
    if options.noise > 0.0 && opened.dataset.form().image().is_some() {
        let (inner, sigma) = (opened.dataset, options.noise);
        opened.dataset = Box::new(Noisy { inner, sigma });
    }
    if options.red {
        opened.dataset = reddened(opened.dataset);
    }
    match &options.sequences {
        Some(options) => sequences::apply(source, opened, options),
        None => Ok(opened),
    }
}

fn open_clean(source: &str, options: &OpenOptions) -> Result<Opened, Error> {
    let named = crate::named_source(source).transpose()?;
    let source = named.as_deref().unwrap_or(source);
    options.check(source)?;
    if let Some(lookalike) = Lookalike::named(source) {
        return open_lookalike(lookalike, options);
    }
    let located = options.labelling.locate(source);
    let file = located.map_err(|error| unknown_dataset(source).unwrap_or(error))?;
    let is_adult = is_adult(file.path);
    let is_in_memory = options.labelling.frames.find(source).is_some();
    let Some(rows) = &options.rows else {
        return open_path(file, options);
    };
    if rows.like.is_none() && !is_adult && !is_in_memory {
        match open_path(file, options) {
            Err(Error::NotImages { .. }) => {}
            images => return images,
        }
    }
    let source = table_path(file.path)? + &source[file.path.len()..];
    let named = options
        .factors
        .as_deref()
        .filter(|_| is_adult)
        .and_then(crate::named_source);
    let factors = named.transpose()?.or(options.factors.clone());
    let mut notes = Vec::new();
    let rows = RowSet::read(
        &source,
        factors.as_deref(),
        &options.labelling,
        rows,
        &mut notes,
    )?;
    Ok(Opened {
        dataset: Box::new(rows),
        notes,
        skipped: Vec::new(),
        preparation: Preparation::default(),
        clipped: 0.0,
        title: is_adult.then_some("UCI Adult"),
        clips: None,
    })
}

/// A folder with one data file stands for that file.
fn table_path(path: &str) -> Result<String, Error> {
    if !Path::new(path).is_dir() || is_adult(path) || is_parquet_folder(path) {
        return Ok(path.to_owned());
    }
    let tree = Tree::folder(path, &OpenOptions::default())?;
    Ok(files::lone_download(&tree)?.unwrap_or_else(|| path.to_owned()))
}

fn open_lookalike(lookalike: Lookalike, options: &OpenOptions) -> Result<Opened, Error> {
    if options
        .rows
        .as_ref()
        .is_some_and(|rows| rows.like.is_some())
    {
        let advice = "the model takes a table";
        return Err(unbraid_table::Error::holds(lookalike.name(), "images", advice).into());
    }
    let sizes = options.factor_sizes.as_ref().map(|_| "factor_sizes".into());
    if let Some(place) = options.factors.clone().or(sizes) {
        let name = lookalike.name();
        return Err(Error::OwnFactors { name, place });
    }
    check_band(lookalike.name(), false, options)?;
    Ok(Opened {
        dataset: with_channels(lookalike.dataset(options.size), options.channels),
        notes: Vec::new(),
        skipped: Vec::new(),
        preparation: Preparation {
            convention: Some(Convention::Unit),
            alpha: options.alpha,
            ..Preparation::default()
        },
        clipped: 0.0,
        title: None,
        clips: None,
    })
}

fn open_path(source: FileSource, options: &OpenOptions) -> Result<Opened, Error> {
    let (path, place) = (source.path, source.path.to_owned());
    let tree = match Content::of(path.as_ref()).map_err(|cause| Error::reading(path, cause))? {
        Content::Tar { gzip } => Tree::tar(path, gzip)?,
        Content::Matrix => Tree::among_siblings(path, publishers::same_split)?,
        Content::Other(Format::Parquet) => return embedded::open(source, options),
        Content::Other(Format::Folder) if is_parquet_folder(path) => {
            return embedded::open(source, options);
        }
        Content::Other(Format::Unknown) if options.labelling.encoding.is_named() => {
            return Err(Error::NotImages { place });
        }
        Content::PackedText | Content::Other(Format::Text) => {
            return Err(Error::NotImages { place });
        }
        Content::Other(Format::Folder) => {
            let tree = Tree::folder(path, options)?;
            if let Some(path) = &files::lone_download(&tree)? {
                let mut opened = open_path(FileSource { path, ..source }, options)?;
                let note = format!("read '{path}', the data file in that folder");
                opened.notes.insert(0, note);
                return Ok(opened);
            }
            tree
        }
        Content::Other(Format::Picture) => return open_picture(source, options),
        Content::Other(Format::Zip) => {
            let tree = Tree::zip(path)?;
            match files::zip_format(&tree) {
                Format::Zip => tree,
                Format::Npy => return open_array(source, Format::Zip, options),
                Format::Spreadsheet | Format::Text => return Err(Error::NotImages { place }),
                found => return Err(Error::WrongFormat { place, found }),
            }
        }
        Content::Other(
            format @ (Format::Npy | Format::Hdf5 | Format::Matlab | Format::Safetensors),
        ) => return open_array(source, format, options),
        Content::Other(found) => return Err(Error::WrongFormat { place, found }),
    };
    open_tree(tree, source, options)
}

/// One picture takes less time to decode than to look up, so it is never cached.
fn open_picture(source: FileSource, options: &OpenOptions) -> Result<Opened, Error> {
    if let Some(part) = source.part {
        let detail = format!("it is one picture and has no parts; leave out ':{part}'");
        return Err(Error::images(source.path, detail));
    }
    let tree = Tree::file(source.path)?;
    let converted = in_memory(source.path, |spool| {
        pictures::convert_all(&tree, None, options, spool)
    })?;
    assemble(converted, &tree, options, Vec::new())
}

/// Even the layout is told inside the conversion, since listing a tar archive means reading it.
fn open_tree(mut tree: Tree, source: FileSource, options: &OpenOptions) -> Result<Opened, Error> {
    // Joining has to wait for the conversion, but a mistyped path need not.
    if let Some(factors) = options.factor_table() {
        options.labelling.locate(factors)?;
    }
    let stamps = publishers::lists_beside(source.path).map(|list| files::stamp(&list).ok());
    let key = options.picture_key(source.path, source.part, (tree.stamp, stamps));
    let mut notes = Vec::new();
    let converted = converted(&key, options, &mut notes, |spool| {
        tree.list(options)?;
        match publishers::convert(&tree, source.part, options, spool)? {
            Some(manifest) => Ok(manifest),
            None => pictures::convert_all(&tree, source.part, options, spool),
        }
    })?;
    assemble(converted, &tree, options, notes)
}

/// Gives converted files their factors.
fn assemble(
    converted: Converted,
    tree: &Tree,
    options: &OpenOptions,
    mut notes: Vec<String>,
) -> Result<Opened, Error> {
    let Converted {
        mut manifest,
        pixels,
    } = converted;
    let title = manifest.publisher.map(|publisher| publisher.title());
    notes.extend(title.map(|title| format!("the files have the layout of {title}")));
    notes.append(&mut manifest.notes);
    let table = (options.factor_table()).map(|table| options.labelling.locate(table));
    let table = table
        .transpose()?
        .and_then(|table| tree.name_of(table.path));
    let mut skipped = manifest.skipped;
    skipped.retain(|each| Some(&each.path) != table.as_ref());
    notes.extend(Skipped::note(&skipped));
    let is_table = |file: &&Skipped| {
        TABLES
            .iter()
            .any(|end| file.path.to_lowercase().ends_with(end))
    };
    let unlabelled = options.factors.is_none() && manifest.factors.is_empty();
    if let Some(file) = skipped.iter().find(is_table).filter(|_| unlabelled) {
        notes.push(format!(
            "if {} holds labels, give it with --factors",
            quote(&file.path)
        ));
    }
    let ids = manifest.ids;
    let wanted = options.sequences.as_ref().filter(|_| title.is_none());
    let clips = wanted.and_then(|options| clips_in_folders(&ids, options));
    // The factors of recordings are those of their folders.
    let (names, count) = match &clips {
        Some(clips) => (&clips.names, clips.names.len()),
        None => (&ids, pixels.len()),
    };
    let mut factors = match given_factors(&tree.place, count, names, options, &mut notes)? {
        Some(factors) => factors,
        None if manifest.factors.is_empty() => pictures::folder_factors(names, &mut notes),
        None => known_columns(manifest.factors, options.as_stored, &mut notes),
    };
    if let Some(clips) = &clips {
        sequences::check_whole(&tree.place, clips, &skipped)?;
        factors = clips.spread(factors);
    }
    Ok(Opened {
        dataset: Box::new(ImageSet::new(manifest.shape, pixels, ids, factors)),
        notes,
        skipped,
        preparation: manifest.preparation,
        clipped: manifest.clipped,
        title,
        clips,
    })
}
