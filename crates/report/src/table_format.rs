//! The forms in which tables of results are written.

use std::str::FromStr;

use unbraid_core::suggest::unknown;
use unbraid_core::{Error, Result};

use crate::{Document, Markup, document_text};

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
        let formats = [
            ("text", Self::Text),
            ("markdown", Self::Markdown),
            ("csv", Self::Csv),
            ("latex", Self::Latex),
        ];
        let found = formats
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name));
        let names = formats.iter().map(|&(known, _)| known);
        found
            .map(|&(_, format)| format)
            .ok_or_else(|| Error::Setting(unknown("format", name, names)))
    }
}

impl TableFormat {
    /// `None` for CSV, which each result lays out in its own way.
    #[doc(hidden)]
    pub fn render(self, document: &Document) -> Option<String> {
        let markup = match self {
            Self::Text => Markup::Plain,
            Self::Markdown => Markup::Markdown,
            Self::Latex => Markup::Latex,
            Self::Csv => return None,
        };
        Some(document_text(document, markup))
    }
}
