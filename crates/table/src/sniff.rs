//! Tells what a file is from its first bytes, whatever it is called.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

/// Enough to see past a block of 512 to 2,048 bytes that HDF5 allows in front.
pub const SNIFF_BYTES: u64 = 4096;
const HDF5: &[u8] = b"\x89HDF\r\n\x1a\n";

/// What a path turned out to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`description` says what each is")]
pub enum Format {
    Npy,
    Zip,
    Folder,
    Stream,
    Empty,
    WebPage,
    LfsPointer,
    Pickle,
    Torch,
    Spreadsheet,
    Hdf5,
    Matlab,
    Parquet,
    Safetensors,
    Gzip,
    OldSpreadsheet,
    Arrow,
    Json,
    MatrixMarket,
    Packed,
    Picture,
    Text,
    Unknown,
}

impl Format {
    /// What the file at `path` is.
    pub fn of_path(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let metadata = fs::metadata(path)?;
        if metadata.is_dir() {
            return Ok(Self::Folder);
        }
        // Opening a pipe that has no writer would block for ever.
        if !metadata.is_file() {
            return Ok(Self::Stream);
        }
        let mut start = Vec::new();
        File::open(path)?
            .take(SNIFF_BYTES)
            .read_to_end(&mut start)?;
        Ok(Self::of_bytes(&start))
    }

    /// What a file is that starts with these bytes.
    pub fn of_bytes(start: &[u8]) -> Self {
        const SIGNATURES: &[(usize, &[u8], Format)] = &[
            (0, b"\x93NUMPY", Format::Npy),
            (0, b"PK\x03\x04", Format::Zip),
            (0, b"PK\x05\x06", Format::Zip),
            (0, HDF5, Format::Hdf5),
            // A MAT-file of version 7.3 is HDF5 after its first 512 bytes.
            (512, HDF5, Format::Hdf5),
            (0, b"MATLAB ", Format::Matlab),
            (1024, HDF5, Format::Hdf5),
            (2048, HDF5, Format::Hdf5),
            (0, b"ARROW1", Format::Arrow),
            (0, b"\xd0\xcf\x11\xe0", Format::OldSpreadsheet),
            (0, b"PAR1", Format::Parquet),
            (0, b"\x1f\x8b", Format::Gzip),
            (0, b"BZh", Format::Packed),
            (0, b"\xfd7zXZ", Format::Packed),
            (0, b"\x28\xb5\x2f\xfd", Format::Packed),
            (0, b"7z\xbc\xaf", Format::Packed),
            (257, b"ustar", Format::Packed),
            (0, b"\x89PNG", Format::Picture),
            (0, b"\xff\xd8\xff", Format::Picture),
            (0, b"GIF8", Format::Picture),
            (0, b"II*\0", Format::Picture),
            (0, b"MM\0*", Format::Picture),
            (8, b"WEBP", Format::Picture),
            (4, b"\0\0\0\0{\"", Format::Safetensors),
        ];
        let signed = SIGNATURES.iter().find(|(offset, signature, _)| {
            start
                .get(*offset..)
                .is_some_and(|rest| rest.starts_with(signature))
        });
        // A table may well start with the gene PAR1, so letters alone do not make a signature.
        let controls = start
            .iter()
            .filter(|byte| byte.is_ascii_control() && !b"\t\n\r\x0c\x1b".contains(byte))
            .count();
        if let Some(&(_, signature, format)) = signed
            && (controls > 0 || !signature.is_ascii())
        {
            return format;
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
            // Exports of fixed width leave a NUL here and there.
            _ if 50 * controls <= start.len() => Self::Text,
            _ => Self::Unknown,
        }
    }

    /// What a zip archive is, judging by the names of its members. An `.npz` counts as [`Self::Npy`].
    pub fn of_zip_members(names: &[String]) -> Self {
        if names.iter().any(|name| name.ends_with(".npy")) {
            Self::Npy
        } else if names.iter().any(|name| name.ends_with("data.pkl")) {
            Self::Torch
        } else if names.iter().any(|name| name.starts_with("xl/")) {
            Self::Spreadsheet
        } else {
            Self::Zip
        }
    }

    /// What messages call it.
    pub fn description(self) -> &'static str {
        match self {
            Self::Npy => "a NumPy array",
            Self::Zip => "a zip archive without .npy members",
            Self::Folder => "a folder",
            Self::Stream => "a pipe or device",
            Self::Empty => "an empty file",
            Self::WebPage => "a web page",
            Self::LfsPointer => "a Git LFS pointer",
            Self::Pickle => "a Python pickle",
            Self::Torch => "a PyTorch file",
            Self::Spreadsheet => "an Excel workbook",
            Self::Hdf5 => "an HDF5 file",
            Self::Matlab => "a MATLAB file",
            Self::Parquet => "a Parquet table",
            Self::Safetensors => "a safetensors file",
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

    /// Refuses a file of this format as a table.
    pub fn refusal(self, place: &str) -> crate::Error {
        let advice = match self {
            Self::Unknown => "save the table as CSV, Parquet or .npy, or name its --encoding",
            Self::Folder => "name a file in it, or a folder that holds only Parquet files",
            Self::Zip => "unpack it, and name one of its files",
            Self::OldSpreadsheet => "save it as .xlsx with no password, or as CSV",
            Self::Arrow | Self::Json | Self::Picture => "save the table as CSV, Parquet or .npy",
            _ => self.advice(),
        };
        let found = self.description();
        crate::Error::Unfit(format!("'{place}' is {found}, not a table; {advice}"))
    }
}

fn is_json(text: &str) -> bool {
    let inside = text.strip_prefix(['{', '[']).map(str::trim_start);
    inside.is_some_and(|inside| {
        inside.starts_with(['{', '[', '"', '-']) || inside.starts_with(|c: char| c.is_ascii_digit())
    })
}
