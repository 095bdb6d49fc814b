//! The files of a folder, a zip archive or a tar archive, read where they lie.

mod content;
mod embedded;
mod folder;
mod stamp;
mod tar;

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use unbraid_core::text::printable;
use unbraid_table::{EmbeddedFiles, SNIFF_BYTES, name_from_bytes, open_archive, zip_error};
use zip::ZipArchive;
use zip::result::ZipError;

use crate::limits::MAX_PICTURE_BYTES;
use crate::{Error, OpenOptions, Skipped};
pub(crate) use content::{Content, FEW_FILES, lone_download, unpacked, zip_format};
pub(crate) use stamp::stamp;

/// Files that each thread is given at a time, unless they reach [`BATCH_BYTES`] first.
const BATCH_FILES: usize = 32;
const BATCH_BYTES: usize = 1 << 23;

/// Takes a file's position among those wanted, and its contents.
type Visitor<'a> = &'a mut dyn FnMut(usize, io::Result<&mut dyn Read>) -> Result<(), Error>;

pub(crate) struct Entry {
    /// Its path in the tree, with `/` after each folder.
    pub name: String,
    /// Its position in its container.
    index: usize,
}

impl Entry {
    /// Its folder with the final `/`, and its name in that folder.
    pub fn split_name(&self) -> (&str, &str) {
        self.name
            .split_at(self.name.rfind('/').map_or(0, |slash| slash + 1))
    }
}

enum Container {
    Loose(Vec<PathBuf>),
    Zip(Mutex<ZipArchive<BufReader<File>>>),
    Tar { gzip: bool },
    Embedded(EmbeddedFiles),
}

pub(crate) struct Tree {
    pub place: String,
    /// In byte order of their names. Those of a tar archive are known only after [`Self::list`].
    pub entries: Vec<Entry>,
    /// What is not an entry: hidden files, broken links and the like.
    pub skipped: Vec<Skipped>,
    /// Changes when any file does.
    pub stamp: u64,
    container: Container,
}

/// Why a file of this name is never data.
fn unwanted(name: &str) -> Option<&'static str> {
    match is_hidden(name) {
        true if name.contains(MAC_FOLDER) => Some("macOS metadata"),
        true => Some("hidden"),
        false => name.ends_with(".part").then_some("an unfinished download"),
    }
}

const MAC_FOLDER: &str = "__MACOSX";

pub(crate) fn is_hidden(name: &str) -> bool {
    name.split('/')
        .any(|part| part == MAC_FOLDER || (part.starts_with('.') && part != ".."))
}

impl Tree {
    fn new(place: &str, container: Container, stamp: u64) -> Self {
        Self {
            place: place.to_owned(),
            entries: Vec::new(),
            skipped: Vec::new(),
            stamp,
            container,
        }
    }

    pub fn zip(path: &str) -> Result<Self, Error> {
        let failed = |cause| Error::reading(path, cause);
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

    fn add_member(&mut self, name: &str, index: usize) {
        let parts = name
            .split(['/', '\\'])
            .filter(|part| !matches!(*part, "" | "."));
        let name = parts.collect::<Vec<_>>().join("/");
        match unwanted(&name) {
            Some(reason) => self.skipped.push(Skipped::new(&name, reason)),
            None => self.entries.push(Entry { name, index }),
        }
    }

    /// Of an archive's members with one name the last counts, as it would on unpacking.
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

    /// The entries whose names pass a test.
    pub fn matching(&self, fits: impl Fn(&Entry) -> bool) -> Vec<usize> {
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
    pub fn visit(&self, wanted: &[usize], take: Visitor) -> Result<(), Error> {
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
                    ) => Err(Error::images(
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
            Container::Embedded(files) => embedded::visit(
                files,
                indices.map(|(at, index)| (index, at)).collect(),
                take,
            ),
            Container::Tar { gzip } => {
                let positions = indices.map(|(at, index)| (index, at)).collect();
                tar::visit(&self.place, *gzip, positions, take)
            }
        }
    }

    /// The whole of one entry.
    pub fn read(&self, entry: usize) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        self.visit(&[entry], &mut |_, reader| {
            let read = reader.and_then(|reader| read_if(reader, |_| true));
            bytes = read.map_err(|cause| Error::reading(&self.place_of(entry), cause))?;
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
        mut take: impl FnMut(usize, T) -> Result<(), Error>,
    ) -> Result<(), Error> {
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
            options.report(done, wanted.len())
        })
    }
}

/// All of `reader` if its start passes the test, or else that start.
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
