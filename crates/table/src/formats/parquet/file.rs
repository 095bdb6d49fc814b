//! One Parquet file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;
use std::thread;

use parquet::column::page::PageReader;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::{ColumnDescPtr, Type};
use unbraid_core::text::printable;

use super::column::{Chunk, ColumnValue};
use super::pages::{Checked, varint};
use crate::limits::{MAX_COLUMNS, MAX_NESTING, MAX_PIECE_BYTES, check_table};
use crate::store::SLASH;
use crate::{Error, Result, guarded};

pub(super) struct ParquetFile {
    pub path: String,
    pub len: u64,
    pub rows: usize,
    /// Each column's name, without the levels that only wrap a list.
    pub names: Vec<String>,
    reader: SerializedFileReader<File>,
}

impl ParquetFile {
    pub fn open(path: &str) -> Result<Self> {
        let failed = Error::reading(path);
        let mut file = File::open(path).map_err(failed)?;
        let len = file.metadata().map_err(failed)?.len();
        let entries = schema_entries(path, &mut file, len)?;
        // The `parquet` crate builds the schema by recursion, and a stack overflow cannot be caught.
        // So the schema is built, and dropped if it is too deep, on a stack that fits any nesting.
        let parse = || {
            let reader = guarded(path, || SerializedFileReader::new(file))?;
            match depth(reader.metadata().file_metadata().schema()) {
                ..=MAX_NESTING => Ok(reader),
                _ => Err(Error::damaged(path, "it nests its columns too deeply")),
            }
        };
        let roomy = thread::Builder::new().stack_size((1 << 20) + 4096 * entries);
        let reader =
            thread::scope(|scope| roomy.spawn_scoped(scope, parse).map(|parser| parser.join()));
        let reader = reader.map_err(failed)?.expect("the parser is guarded")?;
        let groups = reader.metadata().row_groups().iter();
        let rows = groups.map(|group| usize::try_from(group.num_rows()).unwrap_or(usize::MAX));
        let columns = reader.metadata().file_metadata().schema_descr().columns();
        Ok(Self {
            path: path.to_owned(),
            len,
            rows: rows.fold(0, usize::saturating_add),
            names: columns.iter().map(name).collect(),
            reader,
        })
    }

    pub fn descriptor(&self, leaf: usize) -> ColumnDescPtr {
        let file = self.reader.metadata().file_metadata();
        file.schema_descr().column(leaf)
    }

    /// The index of a column. If there is none, the index is out of range and reading it fails.
    pub fn leaf(&self, name: &str) -> usize {
        let found = self.names.iter().position(|own| own == name);
        found.unwrap_or(usize::MAX)
    }

    /// The file's key-value metadata for `key`.
    pub fn metadata(&self, key: &str) -> Option<&str> {
        let file = self.reader.metadata().file_metadata();
        let mut pairs = file.key_value_metadata()?.iter();
        pairs.find(|pair| pair.key == key)?.value.as_deref()
    }

    /// The pages of a column in one row group, and the number of values that they claim to hold.
    fn pages(&self, group: usize, leaf: usize) -> Result<(Box<dyn PageReader>, usize)> {
        // The file is opened again, because threads that shared a handle would share its position.
        let file = Arc::new(File::open(&self.path).map_err(Error::reading(&self.path))?);
        guarded(&self.path, || {
            let group = self.reader.metadata().row_group(group);
            let (chunk, rows) = (group.column(leaf), usize::try_from(group.num_rows())?);
            let pages: Box<dyn PageReader> =
                Box::new(SerializedPageReader::new(file, chunk, rows, None)?);
            Ok::<_, ParquetError>((
                pages,
                usize::try_from(chunk.num_values()).unwrap_or(usize::MAX),
            ))
        })
    }

    /// Passes on a column's entries for as long as `take` returns true. `batch` rows are decoded at a time.
    pub fn each(
        &self,
        leaf: usize,
        batch: usize,
        take: &mut dyn FnMut(ColumnValue) -> bool,
    ) -> Result<()> {
        for group in 0..self.reader.num_row_groups() {
            let (pages, values) = self.pages(group, leaf)?;
            check_table(&self.path, [values, 1], self.len)?;
            let (place, descriptor) = (&*self.path, self.descriptor(leaf));
            let pages = Box::new(Checked {
                pages,
                descriptor: descriptor.clone(),
                values_left: values,
            });
            let chunk = Chunk {
                place,
                descriptor,
                batch,
            };
            if values > 0 && !chunk.read(pages, take)? {
                break;
            }
        }
        Ok(())
    }

    /// The labels in a text column's first dictionary. Arrow writes categories there in their order.
    pub fn dictionary(&self, leaf: usize) -> Option<Vec<String>> {
        let (mut pages, _) = self.pages(0, leaf).ok()?;
        let first = guarded(&self.path, || pages.get_next_page()).ok()??;
        let mut rest = &first.is_dictionary_page().then(|| first.buffer())?[..];
        Some(Vec::from_iter(std::iter::from_fn(|| {
            let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
            String::from_utf8(rest.split_off(..length as usize)?.to_vec()).ok()
        })))
    }
}

/// Reads the number of entries in the schema (columns and groups) from the start of the footer.
fn schema_entries(path: &str, file: &mut File, file_len: u64) -> Result<usize> {
    let mut read_from_end = |back: u64| {
        let (mut bytes, start) = ([0; 8], SeekFrom::Start(file_len.saturating_sub(back)));
        let read = file.seek(start).and_then(|_| file.read_exact(&mut bytes));
        read.map(|()| bytes).map_err(Error::reading(path))
    };
    let [a, b, c, d, b'P', b'A', b'R', b'1'] = read_from_end(8)? else {
        let detail = "it starts as a Parquet file but does not end as one";
        return Err(Error::truncated(path, detail));
    };
    let length = u64::from(u32::from_le_bytes([a, b, c, d]));
    if length > MAX_PIECE_BYTES as u64 || length + 12 > file_len {
        let detail = "its footer claims to be longer than the file, or than 128 MiB";
        return Err(Error::damaged(path, detail));
    }
    // In Thrift's compact protocol: the version, and then a list of structs.
    let entries = match read_from_end(8 + length)? {
        [0x15, _, 0x19, 0xfc, ref count @ ..] => varint(&mut &count[..]),
        [0x15, _, 0x19, head, ..] => Some(u64::from(head >> 4)),
        _ => None,
    };
    let entries = entries.filter(|&count| count <= length.min(MAX_COLUMNS as u64));
    entries
        .map(|count| count as usize)
        .ok_or_else(|| Error::damaged(path, "its footer is garbled"))
}

fn depth(node: &Type) -> usize {
    match node {
        Type::GroupType { fields, .. } => 1 + fields.iter().map(|f| depth(f)).max().unwrap_or(0),
        Type::PrimitiveType { .. } => 1,
    }
}

fn name(column: &ColumnDescPtr) -> String {
    const WRAPPERS: [&str; 6] = ["list", "element", "item", "array", "bag", "array_element"];
    let parts = column.path().parts().iter().enumerate();
    let kept = parts.filter(|(at, part)| {
        *at == 0 || column.max_rep_level() == 0 || !WRAPPERS.contains(&part.as_str())
    });
    let name = Vec::from_iter(kept.map(|(_, part)| &**part)).join(".");
    printable(&name.replace('/', SLASH))
}
