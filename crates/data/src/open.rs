//! Opens a source: finds out what kind it is, and hands it to its reader.

use std::mem::take;
use std::path::Path;

use unbraid_core::text::quote;
use unbraid_core::{Error, Result};
use unbraid_table::spelling::names::has_extension;
use unbraid_table::{
    EmbeddedFiles, Features, FileSource, is_adult, is_parquet_folder, read_samples,
};

use crate::cache::{Converted, Key, converted, in_memory};
use crate::clips::{check_whole, clips_in_folders};
use crate::error::bad_images;
use crate::factors::{given_factors, known_columns};
use crate::files::{self, Tree};
use crate::images::{Alteration, check_band, with_channels};
use crate::lookalike::Lookalike;
use crate::rows::RowSet;
use crate::skipped::TABLES;
use crate::source::unknown_dataset;
use crate::storage::{Storage, find_storage};
use crate::{
    Convention, OpenOptions, Opened, RowOptions, Skipped, arrays, embedded, pictures, publishers,
    sequences,
};

/// Opens `PATH`, `PATH:PART`, or the name of a look-alike or of a downloaded data set.
///
/// A look-alike's name wins over a file of that name, so a config means the same in every folder.
pub fn open(source: &str, options: &OpenOptions) -> Result<Opened> {
    let opened = open_clean(source, options);
    options.progress.end();
    let mut opened = opened?;
    if options.noise > 0.0 && opened.dataset.form().image().is_some() {
        opened.dataset = Alteration::Gaussian(options.noise).apply(opened.dataset);
    }
    if options.red {
        opened.dataset = Alteration::Red.apply(opened.dataset);
    }
    match &options.sequences {
        Some(options) => sequences::apply(source, opened, options),
        None => Ok(opened),
    }
}

fn open_clean(source: &str, options: &OpenOptions) -> Result<Opened> {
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
    let is_table = |rows: &RowOptions| rows.like.is_some() || is_adult || is_in_memory;
    if !options.rows.as_ref().is_some_and(is_table)
        && let Some(images) = open_path(file, options)?
    {
        return Ok(images);
    }
    let rows = options
        .rows
        .as_ref()
        .expect("a source without images was refused above");
    let source = table_path(file.path)? + &source[file.path.len()..];
    let named = options
        .factors
        .as_deref()
        .filter(|_| is_adult)
        .and_then(crate::named_source);
    let factors = named.transpose()?.or(options.factors.clone());
    let mut notes = Vec::new();
    let (factors, reading) = (factors.as_deref(), &options.labelling);
    let reader = |features: &Features, notes: &mut _| {
        read_samples(&source, factors, features, reading, notes)
    };
    let rows = RowSet::read(reader, rows, &mut notes)?;
    let mut opened = Opened::new(Box::new(rows), notes);
    opened.title = is_adult.then_some("UCI Adult");
    Ok(opened)
}

/// Whether [`open`] would give the rows of a table. This reads only names and headers.
pub fn is_table(source: &str, options: &OpenOptions) -> Result<bool> {
    if Lookalike::named(source).is_some() {
        return Ok(false);
    }
    if let Some((entry, _)) = crate::download::named_set(source) {
        return Ok(entry.name == "adult");
    }
    let file = options.labelling.locate(source)?;
    if is_adult(file.path) || options.labelling.frames.find(source).is_some() {
        return Ok(true);
    }
    let (path, storage) = find_storage(file.path, options)?;
    let file = FileSource {
        path: &path,
        ..file
    };
    Ok(match storage {
        Storage::Files(_) | Storage::Picture => false,
        Storage::Arrays => !arrays::holds_images(file, options)?,
        Storage::Parquet => EmbeddedFiles::find(file)?.is_none(),
        Storage::Rows => true,
    })
}

/// A folder with one data file stands for that file.
fn table_path(path: &str) -> Result<String> {
    if !Path::new(path).is_dir() || is_adult(path) || is_parquet_folder(path) {
        return Ok(path.to_owned());
    }
    let tree = Tree::folder(path, &OpenOptions::default())?;
    Ok(files::lone_download(&tree)?.unwrap_or_else(|| path.to_owned()))
}

fn open_lookalike(lookalike: &Lookalike, options: &OpenOptions) -> Result<Opened> {
    let name = lookalike.name;
    if matches!(options.rows, Some(RowOptions { like: Some(_), .. })) {
        let advice = "the model takes a table";
        return Err(unbraid_table::Error::holds(name, "images", advice).into());
    }
    let sizes = options.factor_sizes.as_ref().map(|_| "factor_sizes".into());
    if let Some(place) = options.factors.clone().or(sizes) {
        return Err(Error::Data(format!(
            "'{name}' is rendered from its own factors; leave out the factors '{place}'"
        )));
    }
    check_band(name, false, options)?;
    let dataset = with_channels(lookalike.dataset(options.size), options.channels);
    let mut opened = Opened::new(dataset, Vec::new());
    opened.preparation.convention = Some(Convention::Unit);
    opened.preparation.alpha = options.alpha;
    Ok(opened)
}

/// Opens the images at a path. `None` if it has none, but may be read as a table.
fn open_path(source: FileSource, options: &OpenOptions) -> Result<Option<Opened>> {
    let (path, storage) = find_storage(source.path, options)?;
    let file = FileSource {
        path: &path,
        ..source
    };
    let mut opened = match storage {
        Storage::Files(tree) => open_tree(tree, file, options).map(Some),
        Storage::Picture => open_picture(file, options).map(Some),
        Storage::Arrays => arrays::open(file, options),
        Storage::Parquet => embedded::open(file, options),
        Storage::Rows => options.no_images(&path),
    }?;
    if let Some(Opened { notes, .. }) = opened.as_mut().filter(|_| path != source.path) {
        notes.insert(0, format!("read '{path}', the data file in that folder"));
    }
    Ok(opened)
}

/// Opens a single picture. It is never cached, since decoding it is faster than a cache lookup.
fn open_picture(source: FileSource, options: &OpenOptions) -> Result<Opened> {
    if let Some(part) = source.part {
        let detail = format!("it is one picture and has no parts; leave out ':{part}'");
        return Err(bad_images(source.path, detail));
    }
    let tree = Tree::file(source.path)?;
    let converted = in_memory(source.path, |spool| {
        pictures::convert_all(tree.source(None, options), spool)
    })?;
    assemble(converted, &tree, options, Vec::new())
}

/// Opens a folder or archive. Its layout is detected inside the cached conversion, since listing a
/// tar archive means reading all of it.
fn open_tree(mut tree: Tree, source: FileSource, options: &OpenOptions) -> Result<Opened> {
    // Check the path of the factors now, before the slow conversion. The join comes after it.
    if let Some(factors) = options.factor_table() {
        options.labelling.locate(factors)?;
    }
    let stamps = publishers::lists_beside(source.path).map(|list| files::stamp(&list).ok());
    let key = Key::of_pictures(source.path, source.part, (tree.stamp, stamps), options);
    let mut notes = Vec::new();
    let converted = converted(&key, options, &mut notes, |spool| {
        tree.list(options)?;
        let source = tree.source(source.part, options);
        publishers::convert(source, spool)?.map_or_else(|| pictures::convert_all(source, spool), Ok)
    })?;
    assemble(converted, &tree, options, notes)
}

/// Builds the data set from converted files, and finds their factors.
fn assemble(
    (mut manifest, pixels): Converted,
    tree: &Tree,
    options: &OpenOptions,
    mut notes: Vec<String>,
) -> Result<Opened> {
    let title = manifest.publisher.map(|publisher| publisher.title());
    notes.extend(title.map(|title| format!("the files have the layout of {title}")));
    notes.append(&mut manifest.notes);
    let table = (options.factor_table()).map(|table| options.labelling.locate(table));
    let table = table
        .transpose()?
        .and_then(|table| tree.relative_name(table.path));
    let skipped = &mut manifest.skipped;
    skipped.retain(|each| Some(&each.path) != table.as_ref());
    notes.extend(Skipped::note(skipped));
    let is_table = |file: &&Skipped| has_extension(&file.path, TABLES);
    let unlabelled = options.factors.is_none() && manifest.factors.is_empty();
    if let Some(file) = skipped.iter().find(is_table).filter(|_| unlabelled) {
        notes.push(format!(
            "if {} holds labels, give it with --factors",
            quote(&file.path)
        ));
    }
    let ids = &manifest.ids;
    let wanted = options.sequences.as_ref().filter(|_| title.is_none());
    let clips = wanted.and_then(|options| clips_in_folders(ids, options));
    // The factors of recordings are those of their folders.
    let (names, count) = match &clips {
        Some(clips) => (&clips.names, clips.names.len()),
        None => (ids, pixels.len()),
    };
    let mut factors = match given_factors(&tree.place, count, names, options, &mut notes)? {
        Some(factors) => factors,
        None if manifest.factors.is_empty() => pictures::folder_factors(names, &mut notes),
        None => known_columns(take(&mut manifest.factors), options.as_stored, &mut notes),
    };
    if let Some(clips) = &clips {
        check_whole(&tree.place, clips, skipped)?;
        factors = clips.spread(factors);
    }
    let mut opened = Opened::converted((manifest, pixels), factors, notes);
    opened.clips = clips;
    Ok(opened)
}
