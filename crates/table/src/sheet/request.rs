//! What a format's reader is asked for.

use std::path::Path;

use crate::Encoding;
use crate::spelling::names::is_among;

/// What a table is wanted for, which decides the part to take when the source names none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Codes,
    Factors,
    /// The input points of an embedding. These and `Embedding` may be arrays of images.
    Inputs,
    /// The embedded points.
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

    /// Ranks a member or worksheet by its name, from 0 for the best, or `None` for an unusual name.
    /// All names for codes rank alike, since `z` and `mean` are different codes.
    pub fn rank(self, name: &str) -> Option<usize> {
        const CODES: &str =
            "codes latents latent z mean means mu embeddings embedding features representations";
        const FACTORS: &str = "latents_classes classes factors labels obs label y targets";
        const INPUTS: &str = "x inputs input images imgs";
        let name = name.rsplit('/').next().unwrap_or(name).to_lowercase();
        let name = name.strip_prefix("x_").unwrap_or(&name);
        match self {
            Self::Codes => is_among(name, CODES).then_some(0),
            Self::Inputs => is_among(name, INPUTS).then_some(0),
            Self::Embedding => Self::Codes.rank(name).or((name == "y").then_some(1)),
            Self::Samples => {
                let as_input = Self::Inputs.rank(name).or((name == "data").then_some(0));
                as_input.or(Self::Codes.rank(name))
            }
            Self::Factors | Self::Any => FACTORS.split(' ').position(|usual| usual == name),
        }
    }

    /// The item whose name ranks best, or `None` if there is a tie.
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
pub(crate) struct Request<'a> {
    pub path: &'a str,
    pub part: Option<&'a str>,
    pub file_len: u64,
    pub purpose: Purpose,
    /// The row count of the table to join with, which decides whether a doubtful line is data.
    pub expected_rows: Option<usize>,
    pub encoding: Encoding,
}

impl<'a> Request<'a> {
    /// A request for a whole table, with no limit from the file's length.
    pub fn new(path: &'a str, purpose: Purpose) -> Self {
        Self {
            path,
            part: None,
            file_len: u64::MAX,
            purpose,
            expected_rows: None,
            encoding: Encoding::default(),
        }
    }

    /// The file's name up to its first dot.
    pub fn stem(&self) -> String {
        let stem = Path::new(self.path).file_prefix().unwrap_or_default();
        stem.to_string_lossy().into_owned()
    }
}
