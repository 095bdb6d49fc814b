//! The forms in which tables of results are written.

use std::str::FromStr;

use unbraid_core::suggest::choose;
use unbraid_core::{Error, Result};

use crate::Document;

/// How a comparison or an audit writes its tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableFormat {
    /// Aligned columns, without the warnings.
    #[default]
    Text,
    /// GitHub's Markdown.
    Markdown,
    /// One table of every number, at full precision.
    Csv,
    /// A part of a document that uses the packages `booktabs` and `graphicx`.
    Latex,
}

impl FromStr for TableFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose(
            "format",
            name,
            &[
                ("text", Self::Text),
                ("markdown", Self::Markdown),
                ("csv", Self::Csv),
                ("latex", Self::Latex),
            ],
        )
    }
}

impl TableFormat {
    /// `None` for CSV, which each result lays out in its own way.
    #[doc(hidden)]
    pub fn render(self, document: &Document) -> Option<String> {
        match self {
            Self::Text => Some(document.to_string()),
            Self::Markdown => Some(document.to_markdown()),
            Self::Latex => Some(document.to_latex()),
            Self::Csv => None,
        }
    }
}
