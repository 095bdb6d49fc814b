//! The files of a folder, a zip archive or a tar archive, read where they lie.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use unbraid_core::Result;
use unbraid_core::text::{printable, quote};
use unbraid_table::spelling::names::split_path;
use unbraid_table::{EmbeddedFiles, SNIFF_BYTES, name_from_bytes, open_archive, zip_error};
use zip::ZipArchive;
use zip::result::ZipError;

use super::stamp::stamp;
use super::tar;
use crate::error::{bad_images, read_failure};
use crate::limits::MAX_PICTURE_BYTES;
use crate::publisher::Publisher;
use crate::skipped::unwanted;
use crate::{OpenOptions, Skipped};

/// The files that each thread is given at a time, unless they reach [`BATCH_BYTES`] first.
const BATCH_FILES: usize = 32;
const BATCH_BYTES: usize = 1 << 23;

/// A callback that takes a file's position in the list of wanted entries, and its contents.
type Visitor<'a> = &'a mut dyn FnMut(usize, io::Result<&mut dyn Read>) -> Result<()>;

pub(crate) struct TreeEntry {
    /// Its path in the tree, with `/` after each folder.
    pub name: String,
    /// Its position in its container.
    pub(super) index: usize,
}

impl TreeEntry {
    /// Its folder with the final `/`, and its name in that folder.
    pub fn split_name(&self) -> (&str, &str) {
        split_path(&self.name)
    }
}

pub(super) enum Container {
    Loose(Vec<PathBuf>),
    Zip(Mutex<ZipArchive<BufReader<File>>>),
    Tar,
    Embedded(EmbeddedFiles),
}

pub(crate) struct Tree {
    pub place: String,
    /// The files, in byte order of their names. A tar archive has none until [`Self::list`].
    pub entries: Vec<TreeEntry>,
    /// The files that were left out: hidden files, broken links and the like.
    pub skipped: Vec<Skipped>,
    /// A hash that changes when any file does.
    pub stamp: u64,
    pub(super) container: Container,
}

/// A tree that is to be converted, and how.
#[derive(Clone, Copy)]
pub(crate) struct TreeSource<'a> {
    pub tree: &'a Tree,
    /// What follows the colon in the source: a sub-folder, or a split.
    pub part: Option<&'a str>,
    pub options: &'a OpenOptions,
}

impl TreeSource<'_> {
    /// Fails if a part is named, for a published data set that has no parts.
    pub fn refuse_part(self, publisher: Publisher) -> Result<()> {
        self.part.map_or(Ok(()), |part| {
            let (title, part) = (publisher.title(), quote(part));
            let detail = format!("{title} has no part {part}; leave it out");
            Err(bad_images(&self.tree.place, detail))
        })
    }
}

/// The last part of a path.
pub(crate) fn base_name(path: &str) -> &str {
    split_path(path).1
}

impl Tree {
    pub(super) fn new(place: &str, container: Container, stamp: u64) -> Self {
        Self {
            place: place.to_owned(),
            entries: Vec::new(),
            skipped: Vec::new(),
            stamp,
            container,
        }
    }

    pub fn zip(path: &str) -> Result<Self> {
        let failed = read_failure(path);
        let archive = open_archive(path)?;
        let names: Vec<String> = archive.file_names_raw().map(name_from_bytes).collect();
        let container = Container::Zip(Mutex::new(archive));
        let mut tree = Self::new(path, container, stamp(path.as_ref()).map_err(failed)?);
        for (index, name) in names.iter().enumerate() {
            if !name.ends_with(['/', '\\']) {
                tree.add_member(name, index);
            }
        }
        tree.sort();
        Ok(tree)
    }

    /// A tar archive, which has no entries until it is [listed](Self::list).
    pub fn tar(path: &str) -> Result<Self> {
        let stamp = stamp(path.as_ref()).map_err(read_failure(path))?;
        Ok(Self::new(path, Container::Tar, stamp))
    }

    /// The pictures in a column of a Parquet table of this many `rows`, named after their rows.
    pub fn embedded(place: &str, files: EmbeddedFiles, rows: usize) -> Result<Self> {
        let mut all = 0_u64;
        for path in &files.paths {
            all = all.rotate_left(7) ^ stamp(path.as_ref()).map_err(read_failure(path))?;
        }
        let mut tree = Self::new(place, Container::Embedded(files), all);
        // Padded to one length, the names are in byte order.
        let digits = rows.to_string().len();
        (0..rows).for_each(|row| tree.add_member(&format!("{row:0digits$}"), row));
        Ok(tree)
    }

    /// Finds the entries of a tar archive, and checks that it is whole. Others are listed already.
    pub fn list(&mut self, options: &OpenOptions) -> Result<()> {
        let Container::Tar = self.container else {
            return Ok(());
        };
        (self.entries, self.skipped) = (Vec::new(), Vec::new());
        tar::each_member(&self.place.clone(), |index, member| {
            let (kind, name) = (member.header().entry_type(), member.path_bytes());
            let name = name_from_bytes(&name);
            if kind.is_file() || kind.is_gnu_sparse() {
                self.add_member(&name, index);
            } else if !kind.is_dir() && !kind.is_pax_global_extensions() {
                self.skipped.push(Skipped::new(&name, "a link or device"));
            }
            options.progress.report(0, 0).map(|()| true)
        })?;
        self.sort();
        Ok(())
    }

    fn add_member(&mut self, name: &str, index: usize) {
        let parts = name
            .split(['/', '\\'])
            .filter(|part| !matches!(*part, "" | "."));
        let name = parts.collect::<Vec<_>>().join("/");
        match unwanted(&name) {
            Some(reason) => self.skipped.push(Skipped::new(&name, reason)),
            None => self.entries.push(TreeEntry { name, index }),
        }
    }

    /// Sorts the entries. Of members with the same name the last is kept, as it is on unpacking.
    fn sort(&mut self) {
        self.entries
            .sort_by(|a, b| a.name.cmp(&b.name).then(b.index.cmp(&a.index)));
        self.entries.dedup_by(|later, kept| {
            let repeats = later.name == kept.name;
            if repeats {
                self.skipped
                    .push(Skipped::new(&later.name, "a later file has the same name"));
            }
            repeats
        });
        self.skipped.sort();
    }

    /// The entry of this name.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.entries
            .binary_search_by(|entry| entry.name.as_str().cmp(name))
            .ok()
    }

    /// The `part` of this tree, or else all of it, as a source to convert.
    pub fn source<'a>(&'a self, part: Option<&'a str>, options: &'a OpenOptions) -> TreeSource<'a> {
        TreeSource {
            tree: self,
            part,
            options,
        }
    }

    /// The path of an entry in the tree.
    pub fn name(&self, entry: usize) -> &str {
        &self.entries[entry].name
    }

    /// The entries that have this file name, in any folder.
    pub fn named(&self, name: &str) -> Vec<usize> {
        self.matching(|entry| entry.split_name().1 == name)
    }

    /// The entries whose names pass a test.
    pub fn matching(&self, fits: impl Fn(&TreeEntry) -> bool) -> Vec<usize> {
        (0..self.entries.len())
            .filter(|&entry| fits(&self.entries[entry]))
            .collect()
    }

    /// What to call an entry in a message.
    pub fn place_of(&self, entry: usize) -> String {
        let entry = &self.entries[entry];
        match &self.container {
            Container::Loose(paths) => paths[entry.index].display().to_string(),
            _ => format!("{}:{}", self.place, printable(&entry.name)),
        }
    }

    /// Passes on the `wanted` entries, in whatever order is cheapest.
    pub fn visit(&self, wanted: &[usize], take: Visitor) -> Result<()> {
        let mut indices = wanted
            .iter()
            .map(|&entry| self.entries[entry].index)
            .enumerate();
        match &self.container {
            Container::Loose(paths) => {
                indices.try_for_each(|(at, index)| match File::open(&paths[index]) {
                    Ok(mut file) => take(at, Ok(&mut file)),
                    Err(cause) => take(at, Err(cause)),
                })
            }
            Container::Zip(archive) => {
                let mut archive = archive.lock().unwrap_or_else(PoisonError::into_inner);
                indices.try_for_each(|(at, index)| match archive.by_index(index) {
                    Ok(mut member) => take(at, Ok(&mut member)),
                    Err(
                        cause @ (ZipError::UnsupportedArchive(_)
                        | ZipError::CompressionMethodNotSupported(_)),
                    ) => Err(bad_images(
                        &self.place,
                        format!("{cause}; unpack it, and name the folder"),
                    )),
                    Err(cause) => match zip_error(&self.place, cause) {
                        unbraid_table::Error::Damaged { detail, .. } => {
                            take(at, Err(io::Error::other(detail)))
                        }
                        error => Err(error.into()),
                    },
                })
            }
            Container::Embedded(files) => {
                let mut visit = in_sequence(indices, take);
                let (mut rows, mut outcome) = (0.., Ok(true));
                files.each(&mut |mut bytes| {
                    outcome = visit(rows.next().unwrap_or_default(), &mut bytes);
                    matches!(outcome, Ok(true))
                })?;
                outcome.map(drop)
            }
            Container::Tar if wanted.is_empty() => Ok(()),
            Container::Tar => {
                let mut visit = in_sequence(indices, take);
                match tar::each_member(&self.place, |index, member| visit(index, member))? {
                    true => Err(read_failure(&self.place)(
                        io::ErrorKind::UnexpectedEof.into(),
                    )),
                    false => Ok(()),
                }
            }
        }
    }

    /// The whole of one entry.
    pub fn read(&self, entry: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.visit(&[entry], &mut |_, reader| {
            let read = reader.and_then(|reader| read_if(reader, |_| true));
            bytes = read.map_err(read_failure(&self.place_of(entry)))?;
            Ok(())
        })?;
        Ok(bytes)
    }

    /// Runs `work` on the `wanted` entries in parallel, in batches, and passes on each result.
    ///
    /// Both closures get the entry. A file whose start fails `is_wanted` is read no further.
    pub fn map<T: Send>(
        &self,
        wanted: &[usize],
        options: &OpenOptions,
        is_wanted: fn(&[u8]) -> bool,
        work: impl Fn(usize, io::Result<Vec<u8>>) -> T + Sync,
        mut take: impl FnMut(usize, T) -> Result<()>,
    ) -> Result<()> {
        let threads = rayon::current_num_threads();
        let (mut batch, mut held, mut done) = (Vec::new(), 0, 0);
        self.visit(wanted, &mut |at, reader| {
            let bytes = reader.and_then(|reader| read_if(reader, is_wanted));
            held += bytes.as_ref().map_or(0, Vec::len);
            batch.push((wanted[at], bytes));
            done += 1;
            if batch.len() < threads * BATCH_FILES
                && held < threads * BATCH_BYTES
                && done < wanted.len()
            {
                return Ok(());
            }
            held = 0;
            let results = batch
                .par_drain(..)
                .map(|(entry, bytes)| (entry, work(entry, bytes)));
            for (entry, result) in results.collect::<Vec<_>>() {
                take(entry, result)?;
            }
            options.progress.report(done, wanted.len())
        })
    }
}

/// For a container that is read from its start: takes each member with its index, passes on the
/// wanted ones, and returns whether any are left. `indices` pairs their positions with their indices.
fn in_sequence(
    indices: impl Iterator<Item = (usize, usize)>,
    take: Visitor,
) -> impl FnMut(usize, &mut dyn Read) -> Result<bool> {
    let mut positions = HashMap::<_, _>::from_iter(indices.map(|(at, index)| (index, at)));
    move |index, member| {
        if let Some(at) = positions.remove(&index) {
            take(at, Ok(member))?;
        }
        Ok(!positions.is_empty())
    }
}

/// Reads the start of `reader`, and the rest only if that start passes the test.
fn read_if(reader: &mut dyn Read, is_wanted: fn(&[u8]) -> bool) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(SNIFF_BYTES as usize);
    reader.take(SNIFF_BYTES).read_to_end(&mut bytes)?;
    if is_wanted(&bytes) {
        reader.take(MAX_PICTURE_BYTES).read_to_end(&mut bytes)?;
    }
    match bytes.len() as u64 > MAX_PICTURE_BYTES {
        true => Err(io::Error::other("it is above the limit of 512 MiB")),
        false => Ok(bytes),
    }
}
