//! Whole files in a column of a Parquet table, as Hugging Face stores pictures.

use unbraid_core::text::quoted;

use super::column::kind;
use super::file::ParquetFile;
use super::folder;
use crate::sheet::{Cell, Kind};
use crate::{Error, FileKind, FileSource, Result};

/// The column of a table that holds a picture in each row.
pub struct EmbeddedFiles {
    /// The Parquet files of the table, in order.
    pub paths: Vec<String>,
    /// The column's name, such as `image.bytes`.
    pub column: String,
    /// The source of the table itself, without any column that was named.
    pub table: String,
}

impl EmbeddedFiles {
    /// The column of pictures that `source` names, or else its only one. `None` if there is none.
    pub fn find(source: FileSource) -> Result<Option<Self>> {
        let (paths, part) = folder::files(source.path, source.part)?;
        let (file, mut columns) = (ParquetFile::open(&paths[0])?, Vec::new());
        for (leaf, name) in file.names.iter().enumerate() {
            let is_meant =
                part.is_none_or(|part| part == name || Some(part) == name.strip_suffix(".bytes"));
            let descriptor = file.descriptor(leaf);
            if is_meant
                && descriptor.max_rep_level() == 0
                && matches!(kind(&descriptor), Kind::Other(_))
            {
                file.each(leaf, 1, &mut |entry| {
                    let Some(Cell::Bytes(bytes)) = entry.cell else {
                        return true;
                    };
                    let is_picture =
                        FileKind::sniff(&bytes[..bytes.len().min(64)]) == FileKind::Picture;
                    columns.extend((is_picture && !columns.contains(name)).then(|| name.clone()));
                    false
                })?;
            }
        }
        if columns.len() > 1 {
            return Err(Error::which_member(
                source.path,
                "images",
                &quoted(&columns),
            ));
        }
        let split = source.part.filter(|_| source.part != part);
        let split = split.and_then(|part| part.split(':').next());
        let table = Vec::from_iter([source.path].into_iter().chain(split)).join(":");
        Ok(columns.pop().map(|column| Self {
            paths,
            column,
            table,
        }))
    }

    /// The number of rows.
    pub fn rows(&self) -> Result<usize> {
        let mut rows = 0;
        for path in &self.paths {
            let file = ParquetFile::open(path)?;
            crate::limits::check_table(path, [file.rows, 1], file.len)?;
            rows += file.rows;
        }
        Ok(rows)
    }

    /// Passes on each row's bytes, which are empty if it has none, until `take` returns false.
    pub fn each(&self, take: &mut dyn FnMut(&[u8]) -> bool) -> Result<()> {
        let (mut paths, mut goes_on) = (self.paths.iter(), true);
        while goes_on && let Some(path) = paths.next() {
            let file = ParquetFile::open(path)?;
            file.each(file.leaf(&self.column), 16, &mut |entry| {
                goes_on &= match entry.cell {
                    Some(Cell::Bytes(bytes)) => take(bytes),
                    _ => take(&[]),
                };
                goes_on
            })?;
        }
        Ok(())
    }
}
