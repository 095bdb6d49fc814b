//! Tells what a folder, an archive or a gzipped file holds.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use unbraid_core::Result;
use unbraid_core::text::quoted;
use unbraid_table::spelling::names::{PICTURE_EXTENSIONS, has_extension};
use unbraid_table::{
    FileKind, SNIFF_BYTES, gunzipped, identify_bytes, identify_file, identify_zip,
};

use super::matrix::Header;
use super::tree::{Container, Tree, TreeEntry};
use crate::error::bad_images;

/// Only a folder with at most this many files is searched for a downloaded data file.
pub(crate) const FEW_FILES: usize = 32;

/// What a path holds. For a gzipped file, this looks at the decompressed bytes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    Tar,
    /// One of the files of MNIST or SmallNORB.
    Matrix,
    PackedText,
    Other(FileKind),
}

impl Content {
    pub fn of(path: &Path) -> io::Result<Self> {
        let format = identify_file(path)?;
        if matches!(format, FileKind::Folder | FileKind::Stream) {
            return Ok(Self::Other(format));
        }
        let (mut start, gzip) = (Vec::new(), format == FileKind::Gzip);
        let read = gunzipped(File::open(path)?)?
            .take(SNIFF_BYTES)
            .read_to_end(&mut start);
        let inside = identify_bytes(&start);
        Ok(match inside {
            _ if inside != FileKind::Text
                && start.get(257..262) == Some(b"ustar")
                && !(inside == FileKind::Zip || inside.is("numpy")) =>
            {
                Self::Tar
            }
            _ if Header::read(&mut &start[..]).is_some() => Self::Matrix,
            _ if read.is_err() => return read.map(|_| Self::Other(format)),
            FileKind::Text if gzip => Self::PackedText,
            FileKind::WebPage => Self::Other(inside),
            _ => Self::Other(format),
        })
    }
}

/// What a zip archive is: a readable format, `Text` for compressed tables, or `Zip` for any other
/// files, such as pictures.
pub(crate) fn zip_format(tree: &Tree) -> FileKind {
    let names: Vec<String> = tree
        .entries
        .iter()
        .map(|entry| entry.name.clone())
        .collect();
    let has_pictures = (names.iter()).any(|name| has_extension(name, PICTURE_EXTENSIONS));
    let is_text = |entry| {
        let mut start = Vec::new();
        let visited = tree.visit(&[entry], &mut |_, reader| {
            // What cannot be read is not text, and is reported with the pictures.
            reader
                .and_then(|reader| reader.take(SNIFF_BYTES).read_to_end(&mut start))
                .ok();
            Ok(())
        });
        visited.is_ok() && identify_bytes(&start) == FileKind::Text
    };
    match identify_zip(&names) {
        kind if has_pictures && (kind == FileKind::Zip || kind.is("numpy")) => FileKind::Zip,
        FileKind::Zip
            if (1..=FEW_FILES).contains(&names.len()) && (0..names.len()).all(is_text) =>
        {
            FileKind::Text
        }
        format => format,
    }
}

/// The only archive or array file in a folder without pictures, as a download leaves it.
pub(crate) fn lone_download(tree: &Tree) -> Result<Option<String>> {
    let (Container::Loose(paths), ..=FEW_FILES) = (&tree.container, tree.entries.len()) else {
        return Ok(None);
    };
    let (mut data, mut failed) = (Vec::new(), Vec::new());
    for (at, TreeEntry { name, index }) in tree.entries.iter().enumerate() {
        use FileKind::{LfsPointer, Picture, Readable, WebPage, Zip};
        match Content::of(&paths[*index]) {
            Ok(Content::Matrix | Content::Other(Picture)) => return Ok(None),
            Ok(Content::Other(kind)) if kind.is("matlab") && name.ends_with("_mesh.mat") => {
                return Ok(None);
            }
            Ok(Content::Tar | Content::Other(Zip)) => data.push(at),
            Ok(Content::Other(Readable(format))) if format.holds_arrays() => data.push(at),
            Ok(Content::Other(WebPage | LfsPointer)) | Err(_) => failed.push(at),
            Ok(_) => {}
        }
    }
    // dSprites is published twice, as .hdf5 and as .npz.
    let stem = |entry: &mut usize| Some(tree.name(*entry).rsplit_once('.')?.0);
    data.dedup_by(|a, b| {
        stem(a) == stem(b) && stem(a).is_some_and(|stem| stem.starts_with("dsprites_"))
    });
    match (&data[..], &failed[..]) {
        (&[entry], _) | ([], &[entry]) => Ok(Some(tree.place_of(entry))),
        ([], _) => Ok(None),
        _ => {
            let names = quoted(data.iter().map(|&entry| tree.name(entry)));
            let detail = format!("it has no pictures, but several data files; name one of {names}");
            Err(bad_images(&tree.place, detail))
        }
    }
}
