//! One Parquet file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::thread;

use parquet::column::page::Page;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::{ColumnDescPtr, Type};

use super::column::{Chunk, Entry};
use super::pages::{Checked, varint};
use crate::formats::store::member::SLASH;
use crate::limits::{MAX_COLUMNS, MAX_NESTING, MAX_PIECE_BYTES, check_table};
use crate::message::printable;
use crate::{Error, guarded};

pub(super) struct ParquetFile {
    pub path: String,
    pub len: u64,
    pub rows: usize,
    /// Each column's name, without the levels that only wrap a list.
    pub names: Vec<String>,
    reader: SerializedFileReader<File>,
}

impl ParquetFile {
    pub fn open(path: &str) -> Result<Self, Error> {
        let failed = |cause| Error::reading(path, cause);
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
        self.reader
            .metadata()
            .file_metadata()
            .schema_descr()
            .column(leaf)
    }

    /// What the file's writer noted under `key`.
    pub fn metadata(&self, key: &str) -> Option<&str> {
        let pairs = self
            .reader
            .metadata()
            .file_metadata()
            .key_value_metadata()?;
        pairs.iter().find(|pair| pair.key == key)?.value.as_deref()
    }

    /// Passes on a column's entries for as long as `take` returns true. `batch` rows are decoded at a time.
    pub fn each(
        &self,
        leaf: usize,
        batch: usize,
        take: &mut dyn FnMut(Entry) -> bool,
    ) -> Result<(), Error> {
        for index in 0..self.reader.num_row_groups() {
            let (values, pages) = guarded(&self.path, || {
                let values = self
                    .reader
                    .metadata()
                    .row_group(index)
                    .column(leaf)
                    .num_values();
                let pages = self
                    .reader
                    .get_row_group(index)?
                    .get_column_page_reader(leaf);
                pages.map(|pages| (usize::try_from(values).unwrap_or(usize::MAX), pages))
            })?;
            check_table(&self.path, [values, 1], self.len)?;
            let (place, descriptor) = (&*self.path, self.descriptor(leaf));
            let pages = Box::new(Checked::new(pages, descriptor.clone(), values));
            if values > 0
                && !(Chunk {
                    place,
                    descriptor,
                    batch,
                })
                .read(pages, take)?
            {
                break;
            }
        }
        Ok(())
    }

    /// The labels in a text column's first dictionary. Arrow writes categories there in their order.
    pub fn dictionary(&self, leaf: usize) -> Vec<String> {
        let first = || {
            self.reader
                .get_row_group(0)?
                .get_column_page_reader(leaf)?
                .get_next_page()
        };
        let Ok(Some(Page::DictionaryPage { buf, .. })) = guarded(&self.path, first) else {
            return Vec::new();
        };
        let mut rest = &buf[..];
        Vec::from_iter(std::iter::from_fn(|| {
            let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
            Some(
                str::from_utf8(rest.split_off(..length as usize)?)
                    .ok()?
                    .to_owned(),
            )
        }))
    }
}

/// The number of columns and groups of columns, with which the footer begins.
fn schema_entries(path: &str, file: &mut File, file_len: u64) -> Result<usize, Error> {
    let mut read_from_end = |back: u64| {
        let (mut bytes, start) = ([0; 8], SeekFrom::Start(file_len.saturating_sub(back)));
        let read = file.seek(start).and_then(|_| file.read_exact(&mut bytes));
        read.map(|()| bytes)
            .map_err(|cause| Error::reading(path, cause))
    };
    let [a, b, c, d, b'P', b'A', b'R', b'1'] = read_from_end(8)? else {
        return Err(Error::truncated(
            path,
            "it starts as a Parquet file but does not end as one",
        ));
    };
    let length = u64::from(u32::from_le_bytes([a, b, c, d]));
    if length > MAX_PIECE_BYTES as u64 || length + 12 > file_len {
        return Err(Error::damaged(
            path,
            "its footer claims to be longer than the file, or than 128 MiB",
        ));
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
    let children = if node.is_group() {
        node.get_fields()
    } else {
        &[]
    };
    1 + children.iter().map(|child| depth(child)).max().unwrap_or(0)
}

fn name(column: &ColumnDescPtr) -> String {
    const WRAPPERS: [&str; 6] = ["list", "element", "item", "array", "bag", "array_element"];
    let parts = column.path().parts().iter().enumerate();
    let kept = parts.filter(|(at, part)| {
        *at == 0 || column.max_rep_level() == 0 || !WRAPPERS.contains(&part.as_str())
    });
    printable(
        &Vec::from_iter(kept.map(|(_, part)| &**part))
            .join(".")
            .replace('/', SLASH),
    )
}
