//! Finds how the data at a path is stored, without reading the data.

use unbraid_core::{Error, Result};
use unbraid_table::{FileKind, identify_path, is_parquet_folder};

use crate::error::read_failure;
use crate::files::{self, Content, Tree};
use crate::{OpenOptions, publishers};

pub(crate) enum Storage {
    /// A folder or an archive of files that hold images.
    Files(Tree),
    Picture,
    /// A file of arrays, which are images or a table.
    Arrays,
    /// A Parquet table, whose rows may hold pictures.
    Parquet,
    /// A format that holds only tables.
    Rows,
}

/// The path of the data, and how it is stored. A folder with one data file stands for that file.
pub(crate) fn find_storage(path: &str, options: &OpenOptions) -> Result<(String, Storage)> {
    if options.labelling.frames.array(path).is_some() {
        return Ok((path.to_owned(), Storage::Arrays));
    }
    let storage = match Content::of(path.as_ref()).map_err(read_failure(path))? {
        Content::Tar => Storage::Files(Tree::tar(path)?),
        Content::Matrix => Storage::Files(Tree::among_siblings(path, publishers::same_split)?),
        Content::PackedText => Storage::Rows,
        Content::Other(FileKind::Folder) if is_parquet_folder(path) => Storage::Parquet,
        Content::Other(FileKind::Folder) => {
            let tree = Tree::folder(path, options)?;
            if let Some(path) = files::lone_download(&tree)? {
                return find_storage(&path, options);
            }
            Storage::Files(tree)
        }
        Content::Other(FileKind::Zip) => {
            let tree = Tree::zip(path)?;
            match files::zip_format(&tree) {
                FileKind::Zip => Storage::Files(tree),
                kind => of_file(path, kind, options)?,
            }
        }
        Content::Other(kind) => of_file(path, kind, options)?,
    };
    Ok((path.to_owned(), storage))
}

/// The storage of a file that is not an archive of other files.
fn of_file(path: &str, kind: FileKind, options: &OpenOptions) -> Result<Storage> {
    match kind {
        FileKind::Picture => Ok(Storage::Picture),
        FileKind::Readable(format) if format.holds_arrays() => Ok(Storage::Arrays),
        _ if kind.is("parquet") => Ok(Storage::Parquet),
        FileKind::Readable(_) | FileKind::Text => Ok(Storage::Rows),
        _ if identify_path(path).is_some() => Ok(Storage::Rows),
        FileKind::Unknown if options.labelling.encoding.is_named() => Ok(Storage::Rows),
        _ => Err(Error::Data(format!(
            "'{path}' is {}, not images that can be read; {}",
            kind.description(),
            kind.advice()
        ))),
    }
}
