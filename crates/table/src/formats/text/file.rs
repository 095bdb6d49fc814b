//! A text file as a grid, unpacked anew for each pass.

use std::fs::File;
use std::io::{BufReader, Read};

use flate2::read::MultiGzDecoder;

use super::split::Splitter;
use crate::formats::grid::{Grid, Row, Separator, Visit};
use crate::formats::store::{member_names, open_archive, zip_error};
use crate::sheet::Request;
use crate::sniff::SNIFF_BYTES;
use crate::{Encoding, Error, Format};

pub(super) struct TextFile {
    pub path: String,
    pub separator: Separator,
    /// Excel reads a first line such as `sep=;` as naming the separator.
    pub named_separator: Option<u8>,
    packing: Format,
    encoding: Encoding,
}

impl TextFile {
    pub fn open(Request { path, encoding, .. }: Request) -> Result<Self, Error> {
        let failed = |cause| Error::reading(path, cause);
        let mut file = Self {
            path: path.to_owned(),
            separator: Separator::None,
            named_separator: None,
            packing: Format::of_path(path).map_err(failed)?,
            encoding,
        };
        let mut start = Vec::new();
        file.read(|text| (text.take(SNIFF_BYTES).read_to_end(&mut start)).map_err(failed))?;
        if let [b's', b'e', b'p', b'=', mark, b'\r' | b'\n', ..] = start[..] {
            file.named_separator = (mark.is_ascii() && !b"\" \r\n".contains(&mark)).then_some(mark);
        }
        match Format::of_bytes(&start) {
            Format::Text => Ok(file),
            Format::Npy | Format::Parquet | Format::Hdf5 | Format::Matlab | Format::Zip => {
                Err(Format::Packed.refusal(path))
            }
            found => Err(found.refusal(path)),
        }
    }

    /// Lends `read` the text from its start, unpacked and as UTF-8.
    fn read<T>(&self, read: impl FnOnce(&mut dyn Read) -> Result<T, Error>) -> Result<T, Error> {
        let (path, mut archive);
        path = &*self.path;
        let file = File::open(path).map_err(|cause| Error::reading(path, cause))?;
        let bytes: Box<dyn Read> = match self.packing {
            Format::Gzip => Box::new(MultiGzDecoder::new(file)),
            // pandas writes an archive of one file for `.csv.zip`.
            Format::Zip => {
                archive = open_archive(path)?;
                let names = member_names(&archive);
                let is_file =
                    |&at: &usize| !names[at].ends_with('/') && !names[at].starts_with("__MACOSX/");
                let [index] = Vec::from_iter((0..names.len()).filter(is_file))[..] else {
                    return Err(Format::Zip.refusal(path));
                };
                let member = archive.by_index(index);
                Box::new(member.map_err(|cause| zip_error(path, cause))?)
            }
            _ => Box::new(file),
        };
        read(&mut self.encoding.reader(bytes))
    }
}

impl Grid for TextFile {
    fn scan(&mut self, visit: Visit) -> Result<(), Error> {
        self.read(|text| {
            let (text, mut row) = (BufReader::with_capacity(1 << 16, text), Row::default());
            let mut splitter = Splitter::new(&self.path, text, self.separator, self.encoding);
            if self.named_separator.is_some() {
                splitter.next_line()?;
            }
            while splitter.next_row(&mut row)? && visit(&row)? {}
            Ok(())
        })
    }

    fn separator(&self) -> Option<Separator> {
        Some(self.separator)
    }
}
