//! From a source to a sheet: tells the format, and hands the file to its reader.

use std::fs;
use std::path::Path;

use super::sheet::Sheet;
use super::{adult, excel, store, text};
use crate::source::FileSource;
use crate::{Error, Format};

/// What a table is wanted for, which decides the part to take when the source names none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Codes,
    Factors,
    /// The points that a map takes. These and the next may be arrays of images.
    Inputs,
    /// The points that it gives.
    Embedding,
    /// Rows to train on or to encode.
    Samples,
    Any,
}

impl Purpose {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Codes => "codes",
            Self::Factors => "factors",
            Self::Inputs => "inputs",
            Self::Embedding => "embeddings",
            Self::Samples => "data",
            Self::Any => "table",
        }
    }

    /// Whether each row is a point, whatever the shape in which it is stored.
    pub fn is_points(self) -> bool {
        matches!(self, Self::Inputs | Self::Embedding)
    }

    /// Whether a member or worksheet of this name usually serves the purpose, and how well: 0 is
    /// best. All names for codes rank alike, since `z` and `mean` are different codes.
    pub fn rank(self, name: &str) -> Option<usize> {
        const CODES: &str =
            "codes latents latent z mean means mu embeddings embedding features representations";
        const FACTORS: &str = "latents_classes classes factors labels obs label y targets";
        const INPUTS: &str = "x inputs input images imgs";
        let name = name.rsplit('/').next().unwrap_or(name).to_lowercase();
        let name = name.strip_prefix("x_").unwrap_or(&name);
        match self {
            Self::Codes => CODES.split(' ').any(|usual| usual == name).then_some(0),
            Self::Inputs => INPUTS.split(' ').any(|usual| usual == name).then_some(0),
            Self::Embedding => Self::Codes.rank(name).or((name == "y").then_some(1)),
            Self::Samples => {
                let as_input = Self::Inputs.rank(name).or((name == "data").then_some(0));
                as_input.or(Self::Codes.rank(name))
            }
            Self::Factors | Self::Any => FACTORS.split(' ').position(|usual| usual == name),
        }
    }

    /// The one of `names` that ranks best, if no other ranks as well.
    pub fn usual<'a, T: Copy>(self, names: impl Iterator<Item = (T, &'a str)>) -> Option<T> {
        let mut ranked: Vec<(usize, T)> = names
            .filter_map(|(item, name)| Some((self.rank(name)?, item)))
            .collect();
        ranked.sort_by_key(|&(rank, _)| rank);
        match ranked[..] {
            [(best, _), (next, _), ..] if best == next => None,
            [(_, item), ..] => Some(item),
            [] => None,
        }
    }
}

/// A file to open, and what is known about the table wanted from it.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub path: &'a str,
    pub part: Option<&'a str>,
    pub file_len: u64,
    pub purpose: Purpose,
    /// The rows of the table's partner, which settle whether a doubtful line is data.
    pub expected_rows: Option<usize>,
}

impl Request<'_> {
    /// The file's name up to its first dot.
    pub fn stem(&self) -> String {
        let stem = Path::new(self.path).file_prefix().unwrap_or_default();
        stem.to_string_lossy().into_owned()
    }
}

pub(super) fn open(
    source: FileSource,
    purpose: Purpose,
    expected_rows: Option<usize>,
    notes: &mut Vec<String>,
) -> Result<Sheet, Error> {
    if let Some(sheet) = adult::open(source, notes)? {
        return Ok(sheet);
    }
    let FileSource { path, part } = source;
    let failed = |cause| Error::reading(path, cause);
    let format = Format::of_path(path).map_err(failed)?;
    let file_len = fs::metadata(path).map_err(failed)?.len();
    let request = Request {
        path,
        part,
        file_len,
        purpose,
        expected_rows,
    };
    let not_a_table = |found| Error::NotATable {
        place: path.to_owned(),
        found,
    };
    match format {
        Format::Text => text::open(request, text::Packing::Plain, notes),
        Format::Gzip => text::open(request, text::Packing::Gzip, notes),
        Format::Npy | Format::Zip => match store::numpy::open(request) {
            Ok(store) => store.sheet(request, notes),
            Err(Error::WrongFormat { found, .. }) => match found {
                Format::Spreadsheet => excel::open(request, notes),
                Format::Zip => text::open(request, text::Packing::Zip, notes),
                _ => Err(not_a_table(found)),
            },
            Err(error) => Err(error),
        },
        Format::Safetensors => store::safetensors::open(request)?.sheet(request, notes),
        Format::Parquet => store::parquet::open(request)?.sheet(request, notes),
        Format::Hdf5 => store::hdf5::open(request)?.sheet(request, notes),
        Format::Matlab => store::matlab::open(request)?.sheet(request, notes),
        found => Err(not_a_table(found)),
    }
}
