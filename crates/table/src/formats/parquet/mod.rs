//! Parquet files and folders of them. Each column is a member, and a column of lists is a matrix.

mod column;
mod embedded;
mod file;
mod folder;
mod metadata;
mod pages;

use std::collections::BTreeSet;

use unbraid_core::text::{quote, quoted};

use crate::format::{Format, Opener, Sign};
use crate::sheet::{Cell, Kind, Request, Role, Sheet};
use crate::spelling::names;
use crate::store::{Member, MemberReader, MemberSink, SharedReader, Store, StoreKind};
use crate::{Declared, Error, Result};
use file::ParquetFile;
use metadata::ColumnMeta;

pub use embedded::EmbeddedFiles;
pub use folder::is_parquet_folder;

pub(super) const FORMAT: Format = Format {
    name: "parquet",
    description: "a Parquet table",
    signs: &[Sign::Bytes(0, b"PAR1"), Sign::Path(is_parquet_folder)],
    open: Opener::Table(open),
};

/// Where the values of a member are.
enum Source {
    /// In the stored column of this name.
    Stored(String, ColumnMeta),
    /// In the folder names of the partition column of this name.
    Partition(String),
    /// In pandas' metadata, as a range index.
    Range,
}

struct Columns {
    root: String,
    paths: Vec<String>,
    /// The first [`MAX_OPEN_FILES`] files. Any others are opened again for each column.
    files: Vec<ParquetFile>,
    sources: Vec<Source>,
}

const MAX_OPEN_FILES: usize = 128;

fn open(mut request: Request, notes: &mut Vec<String>) -> Result<Sheet> {
    let (root, whole_part) = (request.path, request.part);
    let paths;
    (paths, request.part) = folder::files(root, request.part)?;
    let (mut files, mut rows, mut are_ranges) = (Vec::<ParquetFile>::new(), 0usize, true);
    request.file_len = 0;
    for path in &paths {
        let file = ParquetFile::open(path)?;
        if let Some(first) = files.first() {
            check_alike(root, first, &file)?;
        }
        (rows, request.file_len) = (rows.saturating_add(file.rows), request.file_len + file.len);
        // An unnamed range index starts again in each file, so it cannot identify rows.
        are_ranges &= metadata::range_index(&file)
            .is_some_and(|range| range.name.is_some() || paths.len() == 1);
        files.extend((files.len() < MAX_OPEN_FILES).then_some(file));
    }
    let (first, meta) = (&files[0], metadata::columns(&files[0]));
    let (mut members, mut sources) = (Vec::new(), Vec::new());
    for (leaf, name) in first.names.iter().enumerate() {
        let meta = meta.get(name).cloned().unwrap_or_default();
        members.push(member(&files, leaf, rows, &meta)?);
        sources.push(Source::Stored(name.clone(), meta));
    }
    let partitions = folder::partitions(root, &first.path);
    for (name, _) in &partitions {
        if !first.names.contains(name) {
            let mut member = Member::new(name, vec![rows], Kind::Text);
            member.role = meta.get(name).and_then(|n| n.role).unwrap_or(Role::Data);
            members.push(member);
            sources.push(Source::Partition(name.clone()));
        }
    }
    if let Some(range) = metadata::range_index(first).filter(|_| are_ranges) {
        let role = range.name.as_ref().map_or(Role::Index, |_| Role::Level);
        let name = range.name.unwrap_or("index".into());
        if !first.names.contains(&name) || role == Role::Index {
            members.push(Member {
                role,
                ..Member::new(name, vec![rows], Kind::integer(8))
            });
            sources.push(Source::Range);
        }
    }
    if paths[0] != root {
        let count = paths.len();
        notes.push(format!(
            "'{root}': {count} Parquet file(s) are read as one table"
        ));
    }
    let reader = Columns {
        root: root.to_owned(),
        paths,
        files,
        sources,
    };
    let mut sheet = Store::new(StoreKind::Columns, members, reader).sheet(request, notes)?;
    sheet.is_partitioned = !partitions.is_empty();
    if let Some(part) = whole_part.filter(|_| whole_part != request.part) {
        // Two splits of one folder are two tables.
        sheet.path = format!("{root}:{}", part.split(':').next().unwrap_or(part));
        sheet.place = sheet.place.replacen(root, &sheet.path, 1);
    }
    Ok(sheet)
}

/// Refuses two files that cannot be parts of one table.
fn check_alike(root: &str, first: &ParquetFile, other: &ParquetFile) -> Result<()> {
    let columns = |file: &ParquetFile| {
        let kind = |leaf| format!("{:?}", column::kind(&file.descriptor(leaf)));
        let stored = (0..)
            .zip(&file.names)
            .map(|(leaf, name)| (name.clone(), kind(leaf)));
        let in_folders = folder::partitions(root, &file.path).into_iter();
        BTreeSet::from_iter(stored.chain(in_folders.map(|(name, _)| (name, String::new()))))
    };
    let Some((name, _)) = (&columns(first) ^ &columns(other)).pop_first() else {
        return Ok(());
    };
    let (name, files) = (quote(&name), quoted([&first.path, &other.path]));
    let found = format!("files that differ in the column {name}: {files}");
    let advice = "name one file, or save them alike";
    Err(Error::holds(root, &found, advice))
}

fn member(files: &[ParquetFile], leaf: usize, rows: usize, meta: &ColumnMeta) -> Result<Member> {
    let (name, descriptor) = (&files[0].names[leaf], files[0].descriptor(leaf));
    let is_index = name.starts_with("__index_level_");
    let kind = match column::kind(&descriptor) {
        Kind::Other(_) if names::is_id(name) || is_index || meta.role.is_some() => Kind::Text,
        kind => kind,
    };
    let mut member = match (descriptor.max_rep_level(), kind) {
        (_, Kind::Other(found)) => Member::unreadable(name, found),
        (0, kind) => Member::new(name, vec![rows], kind),
        (1, kind) => Member::new(name, vec![rows, list_length(files, name)?], kind),
        _ => Member::unreadable(name, "lists of lists"),
    };
    let role = is_index.then_some(Role::Index).or(meta.role);
    member.role = role.unwrap_or(member.role);
    member.declared = meta.declared;
    Ok(member)
}

/// The length of the first list that has any values.
fn list_length(files: &[ParquetFile], name: &str) -> Result<usize> {
    let mut length = 0;
    for file in files {
        file.each(file.leaf(name), 1, &mut |entry| {
            let ends = entry.starts_row && length > 0;
            length += usize::from(!ends && entry.cell.is_some());
            !ends
        })?;
    }
    Ok(length)
}

impl MemberReader for Columns {
    fn read(&mut self, member: usize, out: &mut MemberSink) -> Result<()> {
        self.read_shared(member, out)
    }

    fn shared(&self) -> Option<&dyn SharedReader> {
        Some(self)
    }
}

impl SharedReader for Columns {
    fn read_shared(&self, member: usize, out: &mut MemberSink) -> Result<()> {
        for (at, path) in self.paths.iter().enumerate() {
            let reopened = (at >= self.files.len()).then(|| ParquetFile::open(path));
            let reopened = reopened.transpose()?;
            let file = reopened.as_ref().unwrap_or_else(|| &self.files[at]);
            match &self.sources[member] {
                Source::Stored(_, meta) if at == 0 => read_column(file, member, meta, out)?,
                Source::Stored(name, meta) => read_column(file, file.leaf(name), meta, out)?,
                Source::Partition(name) => {
                    let mut partitions = folder::partitions(&self.root, path).into_iter();
                    let (_, value) = partitions.find(|(own, _)| own == name).unwrap_or_default();
                    (0..file.rows).for_each(|_| out.push(Cell::Text(&value)));
                }
                Source::Range => {
                    for range in metadata::range_index(file).iter() {
                        (0..file.rows as i128)
                            .for_each(|row| out.push(Cell::Whole(range.start + row * range.step)));
                    }
                }
            }
        }
        Ok(())
    }
}

fn read_column(
    file: &ParquetFile,
    leaf: usize,
    meta: &ColumnMeta,
    out: &mut MemberSink,
) -> Result<()> {
    if meta.declared == Declared::Ordered {
        let labels = meta.labels.clone().or_else(|| file.dictionary(leaf));
        out.declare(&labels.unwrap_or_default());
    }
    let width = out.shape[1];
    let (mut rows, mut length) = (0, width);
    file.each(leaf, ((1 << 16) / width).clamp(1, 1024), &mut |entry| {
        if entry.starts_row {
            if length != width {
                return false;
            }
            (rows, length) = (rows + 1, 0);
        }
        length += entry.cell.map_or(width, |_| 1);
        match entry.cell {
            None => (0..width).for_each(|_| out.push(Cell::Missing)),
            Some(Cell::Whole(..0)) if meta.is_class_number => out.push(Cell::Missing),
            Some(Cell::Bytes(id)) => out.push(Cell::Text(&spell_id(id))),
            Some(cell) => out.push(cell),
        }
        rows <= file.rows
    })?;
    if length == width || rows == 0 || rows > file.rows {
        return Ok(());
    }
    let row = rows - 1;
    let found =
        format!("a list of {length} in row {row} (counting from 0), below lists of {width}");
    let advice = "give every row the same number of values";
    Err(Error::holds(&file.path, &found, advice))
}

/// An id that is stored as bytes: as it is if it is plain text, and else in hexadecimal like a UUID.
fn spell_id(bytes: &[u8]) -> String {
    if bytes.iter().all(u8::is_ascii_graphic) {
        return bytes.iter().copied().map(char::from).collect();
    }
    let mut id = String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
    if bytes.len() == 16 {
        [20, 16, 12, 8]
            .into_iter()
            .for_each(|at| id.insert(at, '-'));
    }
    id
}
