//! The files of a folder or archive that gave no image.

use serde::{Deserialize, Serialize};
use unbraid_core::text::{list, quote};
use unbraid_table::spelling::names::has_extension;

/// The number of skipped files that a note names.
const SKIPS_SHOWN: usize = 5;

/// The extensions of files that may hold labels.
pub(crate) const TABLES: &str = "csv tsv xlsx parquet";
/// The extensions of other files that are often kept beside pictures.
const DOCUMENTS: &str = "txt md json xml toml html db";

/// A file that was skipped.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Skipped {
    /// Its path in the folder or archive, with `/` after each folder.
    pub path: String,
    /// What it is, or what is wrong with it.
    pub reason: String,
}

impl Skipped {
    pub(crate) fn new(path: &str, reason: impl ToString) -> Self {
        Self {
            path: path.to_owned(),
            reason: reason.to_string(),
        }
    }

    /// Whether it may have been meant as a picture, unlike a document or a hidden file.
    pub fn may_be_picture(&self) -> bool {
        let path = &self.path;
        !(has_extension(path, TABLES) || has_extension(path, DOCUMENTS) || is_hidden(path))
    }

    /// The note on `all`, if there are any.
    pub(crate) fn note(all: &[Self]) -> Option<String> {
        let (count, examples) = (all.len(), Self::examples(all));
        let files = if count == 1 { "file" } else { "files" };
        (count > 0).then(|| format!("skipped {count} {files}: {examples}"))
    }

    /// The first few of `all`, for a message.
    pub(crate) fn examples(all: &[Self]) -> String {
        let shown = all.iter().take(SKIPS_SHOWN);
        let shown = shown.map(|each| format!("{} ({})", quote(&each.path), each.reason));
        let shown = list(&shown.collect::<Vec<_>>());
        match all.len().saturating_sub(SKIPS_SHOWN) {
            0 => shown,
            rest => format!("{shown} and {rest} more"),
        }
    }
}

/// The reason to skip a file of this name, if there is one.
pub(crate) fn unwanted(name: &str) -> Option<&'static str> {
    match is_hidden(name) {
        true if name.contains(MAC_FOLDER) => Some("macOS metadata"),
        true => Some("hidden"),
        false => name.ends_with(".part").then_some("an unfinished download"),
    }
}

const MAC_FOLDER: &str = "__MACOSX";

fn is_hidden(name: &str) -> bool {
    name.split('/')
        .any(|part| part == MAC_FOLDER || (part.starts_with('.') && part != ".."))
}
