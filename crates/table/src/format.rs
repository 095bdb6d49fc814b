//! What a file can be: a [`Format`] that has a reader, or a kind that is recognised to be refused.

use crate::sheet::{Request, Sheet};
use crate::store::Store;
use crate::{Error, Result};

/// Enough to see past a block of 512 to 2,048 bytes that HDF5 allows in front.
pub const SNIFF_BYTES: u64 = 4096;

/// A format that can be read. Each is declared in its reader's file, and listed in `formats/mod.rs`.
#[derive(Clone, Copy)]
pub struct Format {
    /// A short name for code to compare, such as `hdf5`.
    pub name: &'static str,
    /// What messages call such a file.
    pub(crate) description: &'static str,
    /// A file has this format if it shows any of these signs.
    pub(crate) signs: &'static [Sign],
    pub(crate) open: Opener,
}

/// One way to recognise a format.
pub(crate) enum Sign {
    /// These bytes at this offset. ASCII counts only in a file that also has control characters.
    Bytes(usize, &'static [u8]),
    /// A zip archive has a member whose name passes this test.
    ZipMember(fn(&str) -> bool),
    /// The path passes this test, which may read it. For folders, and for formats of plain text.
    Path(fn(&str) -> bool),
}

/// The function that describes a file's contents without loading them.
#[derive(Clone, Copy)]
pub(crate) enum Opener {
    /// The file is one table. The vector takes notes for the user.
    Table(fn(Request, &mut Vec<String>) -> Result<Sheet>),
    /// The file holds named arrays, which can be read as a table or as images.
    Arrays(fn(Request) -> Result<Store>),
}

impl Format {
    /// Whether [`ArrayFile`](crate::ArrayFile) opens it.
    pub fn holds_arrays(&self) -> bool {
        matches!(self.open, Opener::Arrays(_))
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// What a path holds, judged by its contents and not by its name.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs, reason = "`description` says what each is")]
pub enum FileKind {
    Readable(&'static Format),
    Text,
    Gzip,
    Zip,
    Folder,
    Stream,
    Empty,
    WebPage,
    LfsPointer,
    Pickle,
    Torch,
    OldSpreadsheet,
    Arrow,
    Json,
    MatrixMarket,
    Packed,
    Picture,
    Unknown,
}

const SIGNATURES: &[(usize, &[u8], FileKind)] = &[
    (0, b"PK\x03\x04", FileKind::Zip),
    (0, b"PK\x05\x06", FileKind::Zip),
    (0, b"ARROW1", FileKind::Arrow),
    (0, b"\xd0\xcf\x11\xe0", FileKind::OldSpreadsheet),
    (0, b"\x1f\x8b", FileKind::Gzip),
    (0, b"BZh", FileKind::Packed),
    (0, b"\xfd7zXZ", FileKind::Packed),
    (0, b"\x28\xb5\x2f\xfd", FileKind::Packed),
    (0, b"7z\xbc\xaf", FileKind::Packed),
    (257, b"ustar", FileKind::Packed),
    (0, b"\x89PNG", FileKind::Picture),
    (0, b"\xff\xd8\xff", FileKind::Picture),
    (0, b"GIF8", FileKind::Picture),
    (0, b"II*\0", FileKind::Picture),
    (0, b"MM\0*", FileKind::Picture),
    (8, b"WEBP", FileKind::Picture),
];

/// Whether a file that begins with `start` has the `signature` at `offset`.
pub(crate) fn has_signature(start: &[u8], offset: usize, signature: &[u8]) -> bool {
    // A text table may start with the gene PAR1, so letters alone do not make a signature.
    start.get(offset..offset + signature.len()) == Some(signature)
        && (!signature.is_ascii() || count_controls(start) > 0)
}

fn count_controls(start: &[u8]) -> usize {
    let is_control = |byte: &&u8| byte.is_ascii_control() && !b"\t\n\r\x0c\x1b".contains(byte);
    start.iter().filter(is_control).count()
}

impl FileKind {
    /// The kind of a file that begins with `start`, without regard to the readable formats.
    pub(crate) fn sniff(start: &[u8]) -> Self {
        let mut signatures = SIGNATURES.iter();
        if let Some(found) = signatures.find(|(at, bytes, _)| has_signature(start, *at, bytes)) {
            return found.2;
        }
        let text = String::from_utf8_lossy(start).to_lowercase();
        let text = text.trim_start_matches('\u{feff}').trim_start();
        let tags = ["<!doctype", "<html", "<head", "<body", "<?xml", "<!--"];
        match start {
            [] => Self::Empty,
            [b'B', b'M', _, _, _, _, 0, 0, 0, 0, ..] => Self::Picture,
            [0x80, 2..=5, ..] => Self::Pickle,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Self::Text,
            _ if tags.iter().any(|tag| text.starts_with(tag)) => Self::WebPage,
            _ if text.starts_with("version https://git-lfs") => Self::LfsPointer,
            _ if text.starts_with("%%matrixmarket") => Self::MatrixMarket,
            _ if is_json(text) => Self::Json,
            // Text from fixed-width exports may hold a few NUL bytes.
            _ if 50 * count_controls(start) <= start.len() => Self::Text,
            _ => Self::Unknown,
        }
    }

    /// Whether it is the readable format of this [name](Format::name).
    pub fn is(self, name: &str) -> bool {
        matches!(self, Self::Readable(format) if format.name == name)
    }

    /// What messages call a file of this kind.
    pub fn description(self) -> &'static str {
        match self {
            Self::Readable(format) => format.description,
            Self::Zip => "a zip archive without .npy members",
            Self::Folder => "a folder",
            Self::Stream => "a pipe or device",
            Self::Empty => "an empty file",
            Self::WebPage => "a web page",
            Self::LfsPointer => "a Git LFS pointer",
            Self::Pickle => "a Python pickle",
            Self::Torch => "a PyTorch file",
            Self::OldSpreadsheet => "an .xls workbook, or one with a password",
            Self::Arrow => "an Arrow or Feather file",
            Self::Json => "JSON",
            Self::MatrixMarket => "a Matrix Market file",
            Self::Gzip | Self::Packed => "a compressed file or tar archive",
            Self::Picture => "a single picture",
            Self::Text => "a text file",
            Self::Unknown => "a file of unknown type",
        }
    }

    /// What to do with a file that cannot be read as it is.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Stream => "write the data to a file first",
            Self::Empty => "the download or save that made it failed, so repeat it",
            Self::WebPage => {
                "the server sent it in place of the data, so fetch the file in a browser"
            }
            Self::LfsPointer => "run `git lfs pull` to fetch the real file",
            Self::Pickle | Self::Torch => {
                "loading it could run code, so open it in Python and write it with numpy.save"
            }
            Self::Gzip | Self::Packed => "unpack it first",
            _ => "load the data in Python and write it with numpy.save",
        }
    }

    /// The error for a file of this kind that was given as a table.
    pub fn refusal(self, place: &str) -> Error {
        let advice = match self {
            Self::Unknown => "save the table as CSV, Parquet or .npy, or name its --encoding",
            Self::Folder => "name a file in it, or a folder that holds only Parquet files",
            Self::Zip => "unpack it, and name one of its files",
            Self::OldSpreadsheet => "save it as .xlsx with no password, or as CSV",
            Self::Arrow | Self::Json | Self::Picture => "save the table as CSV, Parquet or .npy",
            _ => self.advice(),
        };
        let found = self.description();
        Error::Unfit(format!("'{place}' is {found}, not a table; {advice}"))
    }
}

fn is_json(text: &str) -> bool {
    let inside = text.strip_prefix(['{', '[']).map(str::trim_start);
    inside.is_some_and(|inside| {
        inside.starts_with(['{', '[', '"', '-']) || inside.starts_with(|c: char| c.is_ascii_digit())
    })
}
