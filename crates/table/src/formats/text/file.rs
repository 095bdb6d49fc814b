//! A text file as a grid, unpacked anew for each pass.

use std::fs::File;
use std::io::{BufReader, Read};

use super::batches;
use super::split::{Progress, Splitter};
use crate::archive::{gunzipped, member_names, open_archive, zip_error};
use crate::format::{FileKind, SNIFF_BYTES};
use crate::grid::{CellGrid, Row, Separator, Visit, VisitBatch};
use crate::sheet::Request;
use crate::{Encoding, Error, Result};

pub(crate) struct TextFile {
    pub path: String,
    pub separator: Separator,
    /// Excel reads a first line such as `sep=;` as naming the separator.
    pub named_separator: Option<u8>,
    is_zip: bool,
    pub encoding: Encoding,
}

impl TextFile {
    /// The file, and the first bytes of its text.
    pub fn open(Request { path, encoding, .. }: Request, is_zip: bool) -> Result<(Self, Vec<u8>)> {
        let failed = Error::reading(path);
        let mut file = Self {
            path: path.to_owned(),
            separator: Separator::None,
            named_separator: None,
            is_zip,
            encoding,
        };
        let mut start = Vec::new();
        file.read(|text| (text.take(SNIFF_BYTES).read_to_end(&mut start)).map_err(failed))?;
        if let [b's', b'e', b'p', b'=', mark, b'\r' | b'\n', ..] = start[..] {
            file.named_separator = (mark.is_ascii() && !b"\" \r\n".contains(&mark)).then_some(mark);
        }
        Ok((file, start))
    }

    /// Calls `read` with the text from its start, decompressed and converted to UTF-8.
    fn read<T>(&self, read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
        let (path, mut archive);
        path = &*self.path;

        let bytes: Box<dyn Read> = match self.is_zip {
            // pandas writes an archive of one file for `.csv.zip`.
            true => {
                archive = open_archive(path)?;
                let names = member_names(&archive);
                let is_file =
                    |&at: &usize| !names[at].ends_with('/') && !names[at].starts_with("__MACOSX/");
                let [index] = Vec::from_iter((0..names.len()).filter(is_file))[..] else {
                    return Err(FileKind::Zip.refusal(path));
                };
                let member = archive.by_index(index);
                Box::new(member.map_err(|cause| zip_error(path, cause))?)
            }
            false => File::open(path)
                .and_then(gunzipped)
                .map_err(Error::reading(path))?,
        };
        read(&mut self.encoding.reader(bytes))
    }
}

impl CellGrid for TextFile {
    fn scan(&mut self, visit: Visit) -> Result<()> {
        self.read(|text| {
            let (text, mut row) = (BufReader::with_capacity(1 << 16, text), Row::default());
            let mut splitter = Splitter::new(self, text, Progress::default());
            while splitter.next_row(&mut row)? && visit(&row)? {}
            Ok(())
        })
    }

    fn scan_batches(&mut self, visit: VisitBatch) -> Result<()> {
        self.read(|text| batches::scan(self, text, visit))
    }

    fn separator(&self) -> Option<Separator> {
        Some(self.separator)
    }
}
