//! Parquet files. Each column is a member, and a column of lists is a matrix.

mod column;
mod footer;
mod pages;

use std::fs::File;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};

use super::out::Out;
use super::{Form, Member, Reader, SLASH, Store};
use crate::Error;
use crate::error::printable;
use crate::limits::check_table;
use crate::table::guard::guarded;
use crate::table::locate::Request;
use crate::table::sheet::{Kind, Role};
use crate::table::sink::Cell;
use column::{Chunk, Entry};

struct Columns {
    path: String,
    file_len: u64,
    file: SerializedFileReader<File>,
}

pub(in crate::table) fn open(request: Request) -> Result<Store, Error> {
    let Request { path, file_len, .. } = request;
    let mut file = File::open(path).map_err(|cause| Error::reading(path, cause))?;
    footer::check(path, &mut file, file_len)?;
    let file = guarded(path, || SerializedFileReader::new(file))?;
    let columns = Columns {
        path: path.to_owned(),
        file_len,
        file,
    };
    let metadata = columns.file.metadata();
    let rows = metadata
        .row_groups()
        .iter()
        .map(|group| usize::try_from(group.num_rows()).unwrap_or(usize::MAX));
    let rows = rows.fold(0, usize::saturating_add);
    let schema = metadata.file_metadata().schema_descr();
    let pandas = metadata
        .file_metadata()
        .key_value_metadata()
        .into_iter()
        .flatten()
        .find(|pair| pair.key == "pandas");
    let pandas: serde_json::Value = pandas
        .and_then(|pair| serde_json::from_str(pair.value.as_ref()?).ok())
        .unwrap_or_default();
    let mut members = Vec::new();
    for (leaf, descriptor) in schema.columns().iter().enumerate() {
        let name = name(schema, leaf, descriptor);
        let mut member = match (descriptor.max_rep_level(), column::kind(descriptor)) {
            (_, Kind::Other(found)) => Member::unreadable(name, found),
            (0, kind) => Member::new(name, vec![rows], kind),
            (1, kind) => Member::new(name, vec![rows, columns.list_length(leaf)?], kind),
            _ => Member::unreadable(name, "lists of lists"),
        };
        if member.name.starts_with("__index_level_") {
            member.role = Role::Index;
        } else if pandas["index_columns"]
            .as_array()
            .is_some_and(|index| index.iter().any(|name| *name == *member.name))
        {
            member.role = Role::Id;
        }
        let described = pandas["columns"]
            .get(leaf)
            .filter(|column| column["field_name"] == *member.name);
        member.categorical = described.is_some_and(|column| column["pandas_type"] == "categorical");
        members.push(member);
    }
    Ok(Store {
        form: Form::Columns,
        members,
        reader: Box::new(columns),
    })
}

/// A column's path, without the levels that only wrap a list.
fn name(schema: &SchemaDescriptor, leaf: usize, descriptor: &ColumnDescriptor) -> String {
    let wraps = |part: &str| {
        descriptor.max_rep_level() > 0
            && matches!(
                part,
                "list" | "element" | "item" | "array" | "bag" | "array_element"
            )
    };
    let inner = descriptor
        .path()
        .parts()
        .iter()
        .skip(1)
        .map(String::as_str)
        .filter(|part| !wraps(part));
    let parts: Vec<&str> = std::iter::once(schema.get_column_root(leaf).name())
        .chain(inner)
        .collect();
    printable(&parts.join(".").replace('/', SLASH))
}

impl Columns {
    /// Passes on a column's entries for as long as `take` returns true.
    fn each(
        &self,
        leaf: usize,
        batch: usize,
        take: &mut dyn FnMut(Entry) -> bool,
    ) -> Result<(), Error> {
        for index in 0..self.file.num_row_groups() {
            let (group, descriptor, values) = guarded(&self.path, || {
                let chunk = self.file.metadata().row_group(index).column(leaf);
                let values = usize::try_from(chunk.num_values()).unwrap_or(usize::MAX);
                self.file
                    .get_row_group(index)
                    .map(|group| (group, chunk.column_descr_ptr(), values))
            })?;
            check_table(&self.path, values, 1, self.file_len)?;
            if values == 0 {
                continue;
            }
            let pages = guarded(&self.path, || group.get_column_page_reader(leaf))?;
            let pages = Box::new(pages::Checked::new(pages, descriptor.clone(), values));
            if !(Chunk {
                place: &self.path,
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

    /// The length of the first list that has any values.
    fn list_length(&self, leaf: usize) -> Result<usize, Error> {
        let mut length = 0;
        self.each(leaf, 1, &mut |entry| {
            let ends = entry.starts_row && length > 0;
            length += usize::from(!ends && entry.cell.is_some());
            !ends
        })?;
        Ok(length)
    }
}

impl Reader for Columns {
    fn read(&mut self, member: usize, out: &mut Out) -> Result<(), Error> {
        let width = out.shape[1];
        let (mut rows, mut length) = (0, width);
        self.each(member, ((1 << 16) / width).clamp(1, 1024), &mut |entry| {
            if entry.starts_row {
                if length != width {
                    return false;
                }
                (rows, length) = (rows + 1, 0);
            }
            let (cell, count) = entry.cell.map_or((Cell::Gap, width), |cell| (cell, 1));
            (0..count).for_each(|_| out.push(cell));
            length += count;
            rows <= out.shape[0]
        })?;
        if length == width || rows == 0 || rows > out.shape[0] {
            return Ok(());
        }
        Err(Error::Unreadable {
            place: out.place.to_owned(),
            found: format!(
                "a list of {length} in row {} (counting from 0), below lists of {width}",
                rows - 1
            ),
            advice: "give every row the same number of values",
        })
    }
}
