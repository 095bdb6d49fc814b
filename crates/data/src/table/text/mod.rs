//! CSV, TSV and whitespace tables, in any usual encoding, plain or compressed.

mod dialect;
mod halves;
mod split;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use super::grid::{self, Grid, Row, Visit};
use super::locate::Request;
use super::sheet::Sheet;
use crate::sniff::{SNIFF_BYTES, utf16};
use crate::{Error, Format};
use split::{Separator, Splitter};

const BUFFER_BYTES: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Packing {
    Plain,
    Gzip,
    /// An archive of one file, as pandas writes for `.csv.zip`.
    Zip,
}

struct TextFile {
    path: String,
    packing: Packing,
    /// One of the two kinds of UTF-16. Other text is decoded line by line.
    encoding: Option<&'static Encoding>,
    separator: Separator,
}

pub(super) fn open(
    request: Request,
    packing: Packing,
    notes: &mut Vec<String>,
) -> Result<Sheet, Error> {
    let path = request.path;
    let mut file = TextFile {
        path: path.to_owned(),
        packing,
        encoding: None,
        separator: Separator::None,
    };
    let mut start = Vec::new();
    file.read(|reader| {
        reader
            .take(SNIFF_BYTES)
            .read_to_end(&mut start)
            .map_err(|cause| Error::reading(path, cause))
    })?;
    let found = match Format::of_bytes(&start) {
        Format::Text => None,
        found @ (Format::Empty
        | Format::Json
        | Format::MatrixMarket
        | Format::Pickle
        | Format::WebPage) => Some(found),
        _ => Some(Format::Packed),
    };
    if let Some(found) = found {
        return Err(Error::NotATable {
            place: path.to_owned(),
            found,
        });
    }
    file.encoding = utf16(&start);

    let (mut first_line, mut legacy) = (String::new(), false);
    file.read(|reader| {
        let (mut splitter, mut line) =
            (Splitter::new(path, reader, Separator::None), String::new());
        splitter.next_line(&mut first_line)?;
        for _ in 0..200 {
            splitter.next_line(&mut line)?;
        }
        legacy = splitter.legacy;
        Ok(())
    })?;
    // Excel reads a first line such as `sep=;` as naming the separator.
    file.separator = match first_line.strip_prefix("sep=").map(str::as_bytes) {
        Some(&[mark]) if mark != b'"' && mark != b' ' => Separator::Mark(mark),
        _ => dialect::detect(&mut file, notes)?,
    };
    let separator = match file.separator {
        Separator::Mark(b',') => None,
        Separator::Mark(b'\t') => Some("cells are separated by tabs".to_owned()),
        Separator::Mark(mark) => Some(format!("cells are separated by {:?}", char::from(mark))),
        Separator::Spaces => Some("cells are separated by spaces".to_owned()),
        Separator::None => Some("each line is one cell".to_owned()),
    };
    let encoding = file
        .encoding
        .map(Encoding::name)
        .or(legacy.then_some("Windows-1252"));
    let inferred = encoding
        .map(|name| format!("the text is read as {name}"))
        .into_iter()
        .chain(separator);
    notes.extend(inferred.map(|note| format!("'{path}': {note}")));

    let mut sheet = grid::open(file, path.to_owned(), &request.stem(), request, notes)?;
    sheet.pattern = request.part.map(str::to_owned);
    Ok(sheet)
}

impl TextFile {
    /// Lends `read` the unpacked text from its start.
    fn read<T>(&self, read: impl FnOnce(&mut dyn BufRead) -> Result<T, Error>) -> Result<T, Error> {
        let file = File::open(&self.path).map_err(|cause| Error::reading(&self.path, cause))?;
        let mut archive;
        let mut bytes: Box<dyn Read> = match self.packing {
            Packing::Plain => Box::new(file),
            Packing::Gzip => Box::new(MultiGzDecoder::new(file)),
            Packing::Zip => {
                let damaged = |cause| Error::damaged(&self.path, cause);
                archive = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
                let is_file =
                    |name: &[u8]| !name.ends_with(b"/") && !name.starts_with(b"__MACOSX/");
                let names = archive.file_names_raw().enumerate();
                let files: Vec<usize> = names
                    .filter(|(_, name)| is_file(name))
                    .map(|(index, _)| index)
                    .collect();
                let [index] = files[..] else {
                    return Err(Error::NotATable {
                        place: self.path.clone(),
                        found: Format::Zip,
                    });
                };
                Box::new(archive.by_index(index).map_err(damaged)?)
            }
        };
        if self.encoding.is_some() {
            bytes = Box::new(
                DecodeReaderBytesBuilder::new()
                    .encoding(self.encoding)
                    .build(bytes),
            );
        }
        read(&mut BufReader::with_capacity(BUFFER_BYTES, bytes))
    }
}

impl Grid for TextFile {
    fn scan(&mut self, visit: Visit) -> Result<(), Error> {
        self.read(|reader| {
            let mut splitter = Splitter::new(&self.path, reader, self.separator);
            let (mut line, mut row) = (String::new(), Row::default());
            while splitter.next_row(&mut line, &mut row)? {
                let names_separator = row.line == 1 && line.starts_with("sep=");
                if !names_separator && !visit(&row)? {
                    break;
                }
            }
            Ok(())
        })
    }

    fn trims_rows(&self) -> bool {
        false
    }

    fn splits_titles(&self) -> bool {
        self.separator == Separator::Spaces
    }

    fn expects_decimal_commas(&self) -> bool {
        self.separator == Separator::Mark(b';')
    }
}
