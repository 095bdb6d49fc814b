//! What is known of a column before its cells are loaded.

use unbraid_core::text::quote;

use crate::spelling::names;
use crate::spelling::number::Mark;
use crate::{Declared, Error, Result, Width};

/// What a column holds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// Numbers. `width` is the narrowest float that holds them exactly, or else `f64`.
    Number {
        width: Width,
        whole: bool,
    },
    /// Numbers as text that is ambiguous, such as `1,234`. The string explains the ambiguity.
    Doubtful(String),
    /// Text that is mostly numbers, with some words among them.
    Mixed,
    Date,
    Text,
    /// Pickled Python objects.
    Pickled,
    /// Anything else, described for an error message.
    Other(String),
}

impl Kind {
    pub fn float(width: Width) -> Self {
        let whole = false;
        Self::Number { width, whole }
    }

    /// Integers of this many bytes.
    pub fn integer(size: usize) -> Self {
        let (width, whole) = (if size <= 2 { Width::F32 } else { Width::F64 }, true);
        Self::Number { width, whole }
    }

    /// Whether the column is meant to hold numbers, even if some of its cells do not parse.
    pub fn is_numeric(&self) -> bool {
        matches!(self, Self::Number { .. } | Self::Doubtful(_) | Self::Mixed)
    }

    pub fn is_whole(&self) -> bool {
        matches!(self, Self::Number { whole: true, .. })
    }

    pub fn is_readable(&self) -> bool {
        !matches!(self, Self::Pickled | Self::Other(_))
    }

    /// Refuses what can be read neither as numbers nor as text.
    pub fn check(&self, place: impl FnOnce() -> String) -> Result<()> {
        let (found, advice) = match self {
            Self::Pickled => (
                "pickled Python objects, which are never loaded because they can run code",
                "save plain numbers instead, such as numpy.array(x.tolist(), dtype='float32')",
            ),
            Self::Other(found) => (
                &**found,
                "save it as a plain array of real numbers or of text",
            ),
            _ => return Ok(()),
        };
        Err(Error::holds(&place(), found, advice))
    }
}

/// What a column is for, as far as its file shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Data,
    /// A first column of whole numbers that all differ, and so seem to be ids.
    LikelyId,
    /// A named level of a pandas index.
    Level,
    /// Row names, which are never data.
    Index,
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    /// Its name, or else its position.
    pub name: String,
    /// Whether a person chose the name, so that it means the same column in another table.
    pub named: bool,
    pub kind: Kind,
    pub role: Role,
    pub declared: Declared,
    /// Whether the column is outside the requested part, and can serve only as an id or a group.
    pub aside: bool,
    /// The decimal mark, if its cells are untyped text.
    pub mark: Option<Mark>,
    /// Whether any cell is an integer with a leading zero, which a matrix of numbers would lose.
    pub has_leading_zeros: bool,
}

impl Field {
    pub fn new(name: Option<String>, position: usize, kind: Kind) -> Self {
        Self {
            // pandas numbers the columns that have no names, and those numbers mean nothing.
            named: name
                .as_ref()
                .is_some_and(|name| !name.bytes().all(|byte| byte.is_ascii_digit())),
            name: name.unwrap_or_else(|| position.to_string()),
            kind,
            role: Role::Data,
            declared: Declared::Nothing,
            aside: false,
            mark: None,
            has_leading_zeros: false,
        }
    }

    /// Whether it is the row names, or one of their levels.
    pub fn is_index(&self) -> bool {
        matches!(self.role, Role::Index | Role::Level)
    }

    /// Whether the column is part of the row names, or has a usual name for ids.
    pub fn is_declared_id(&self) -> bool {
        self.is_index() || (self.named && names::is_id(&self.name))
    }

    /// Whether it seems to identify rows, before its values are seen.
    pub fn is_id(&self) -> bool {
        self.role == Role::LikelyId || self.is_declared_id()
    }

    /// Whether it may be a latent or a factor.
    pub fn is_data(&self) -> bool {
        !self.aside && self.role != Role::Index
    }

    /// The note for a column that cannot be read and was not asked for by name.
    pub fn skipped(&self) -> String {
        format!(
            "skipped {}, which holds neither plain numbers nor text",
            quote(&self.name)
        )
    }
}
