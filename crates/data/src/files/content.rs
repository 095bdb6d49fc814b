//! Tells what a folder, an archive or a gzipped file holds.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use unbraid_core::text::{list, quote};
use unbraid_table::{Format, SNIFF_BYTES};

use super::{Container, Entry, Tree};
use crate::Error;
use crate::publishers::is_matrix;

/// A tree with more files than this is no bare download, so its files are not all sniffed.
pub(crate) const FEW_FILES: usize = 32;
const PICTURE_EXTENSIONS: [&str; 7] = ["png", "jpg", "jpeg", "webp", "tif", "tiff", "bmp"];

/// What a path holds, seen through gzip where that matters.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    Tar {
        gzip: bool,
    },
    /// One of the files of MNIST or SmallNORB.
    Matrix,
    PackedText,
    Other(Format),
}

impl Content {
    pub fn of(path: &Path) -> io::Result<Self> {
        let format = Format::of_path(path)?;
        if matches!(format, Format::Folder | Format::Stream) {
            return Ok(Self::Other(format));
        }
        let (mut start, gzip) = (Vec::new(), format == Format::Gzip);
        let read = unpacked(File::open(path)?)?
            .take(SNIFF_BYTES)
            .read_to_end(&mut start);
        let inside = Format::of_bytes(&start);
        Ok(match inside {
            _ if inside != Format::Text
                && start.get(257..262) == Some(b"ustar")
                && !matches!(inside, Format::Zip | Format::Npy) =>
            {
                Self::Tar { gzip }
            }
            _ if is_matrix(&start) => Self::Matrix,
            _ if read.is_err() => return read.map(|_| Self::Other(format)),
            Format::Text if gzip => Self::PackedText,
            Format::WebPage => Self::Other(inside),
            _ => Self::Other(format),
        })
    }
}

/// The contents of `reader`, inflated if they are gzip.
pub(crate) fn unpacked<'a>(reader: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut reader = BufReader::new(reader);
    Ok(match reader.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(reader)),
        _ => Box::new(reader),
    })
}

/// What a zip archive is: [`Format::Npy`] for arrays, [`Format::Text`] for one packed table, and
/// [`Format::Zip`] for files.
pub(crate) fn zip_format(tree: &Tree) -> Format {
    let names: Vec<String> = tree
        .entries
        .iter()
        .map(|entry| entry.name.clone())
        .collect();
    let has = |extensions: &[&str]| {
        let mut found = names
            .iter()
            .filter_map(|name| Some(name.rsplit_once('.')?.1));
        found.any(|found| extensions.iter().any(|one| one.eq_ignore_ascii_case(found)))
    };
    let is_text = |entry| {
        let mut start = Vec::new();
        let visited = tree.visit(&[entry], &mut |_, reader| {
            // What cannot be read is not text, and is reported with the pictures.
            reader
                .and_then(|reader| reader.take(SNIFF_BYTES).read_to_end(&mut start))
                .ok();
            Ok(())
        });
        visited.is_ok() && Format::of_bytes(&start) == Format::Text
    };
    match Format::of_zip_members(&names) {
        Format::Zip | Format::Npy if has(&PICTURE_EXTENSIONS) => Format::Zip,
        Format::Zip if (1..=FEW_FILES).contains(&names.len()) && (0..names.len()).all(is_text) => {
            Format::Text
        }
        format => format,
    }
}

/// The one archive or array file of a folder that has no images of its own, as after a download.
pub(crate) fn lone_download(tree: &Tree) -> Result<Option<String>, Error> {
    let (Container::Loose(paths), ..=FEW_FILES) = (&tree.container, tree.entries.len()) else {
        return Ok(None);
    };
    let (mut data, mut failed) = (Vec::new(), Vec::new());
    for (at, Entry { name, index }) in tree.entries.iter().enumerate() {
        use Format::{Hdf5, LfsPointer, Matlab, Npy, Picture, Safetensors, WebPage, Zip};
        match Content::of(&paths[*index]) {
            Ok(Content::Matrix | Content::Other(Picture)) => return Ok(None),
            Ok(Content::Other(Matlab)) if name.ends_with("_mesh.mat") => return Ok(None),
            Ok(Content::Tar { .. } | Content::Other(Zip | Npy | Hdf5 | Matlab | Safetensors)) => {
                data.push(at)
            }
            Ok(Content::Other(WebPage | LfsPointer)) | Err(_) => failed.push(at),
            Ok(_) => {}
        }
    }
    // dSprites is published twice, as .hdf5 and as .npz.
    let stem = |entry: &mut usize| {
        tree.entries[*entry]
            .name
            .rsplit_once('.')
            .map(|(stem, _)| stem)
    };
    data.dedup_by(|a, b| {
        stem(a) == stem(b) && stem(a).is_some_and(|stem| stem.starts_with("dsprites_"))
    });
    match (&data[..], &failed[..]) {
        (&[entry], _) | ([], &[entry]) => Ok(Some(tree.place_of(entry))),
        ([], _) => Ok(None),
        _ => {
            let names: Vec<String> = data
                .iter()
                .map(|&entry| quote(&tree.entries[entry].name))
                .collect();
            let detail = format!(
                "it has no pictures, but several data files; name one of {}",
                list(&names)
            );
            Err(Error::images(&tree.place, detail))
        }
    }
}
