//! The one reader for tables: codes, factors and labels, from any supported file.
//!
//! A format's reader first describes a table as a `Sheet` of typed columns. The columns are chosen
//! from that description, and only then does the reader feed their cells to a `Sink`. Text and
//! workbooks share `grid`, which finds headers and types; files of named arrays share `store`.

mod adult;
mod by_file;
mod by_name;
mod columns;
mod excel;
mod grid;
mod guard;
mod infer;
mod join;
mod locate;
mod mapped;
mod memory;
mod pair;
mod pattern;
mod samples;
mod select;
mod sheet;
mod sink;
mod spelling;
mod store;
mod text;
mod types;

use std::collections::HashSet;

use ndarray::Array2;

pub(crate) use adult::is_adult;
pub(crate) use by_name::read_factors_by_name;
pub(crate) use guard::guarded;
pub(crate) use infer::{describe, levels};
pub use memory::{MemoryColumn, infer_factors};
pub(crate) use samples::{Cells, Samples, read_samples};
pub(crate) use spelling::{Written, decode, folded};
pub(crate) use store::raw::{ArrayFile, ArrayInfo, matlab_array_in};
pub use types::{
    Codes, Column, ColumnKind, FactorColumn, Labelled, Mapped, Matrix, Table, TableOptions, Values,
};

use crate::Error;
use crate::error::quote;
use crate::source::FileSource;
use infer::Candidates;
use join::Ids;
use locate::{Purpose, open};
use sheet::{Kind, Sheet};
use sink::Want;

/// Reads codes and their factors, joined on their ids or else paired by position.
///
/// Each inference adds a line to `notes`, meant for standard error, even if reading then fails.
pub fn read_labelled(
    codes: &str,
    factors: &str,
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<Labelled, Error> {
    let labelled = pair::read(codes, factors, options, notes);
    drop_repeats(notes);
    labelled
}

/// Reads points and their images under a map, with rows paired as by [`read_labelled`].
///
/// An array of more than two axes gives a row for each entry of its first. Of the options, `id` and
/// `transpose` apply.
pub fn read_mapped(
    x: &str,
    y: &str,
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<Mapped, Error> {
    let mapped = mapped::read([x, y], options, notes);
    drop_repeats(notes);
    mapped
}

/// Reads the columns of [`TableOptions::only`], each from the first source that has it.
///
/// Rows are paired as by [`read_labelled`], and the flag is [`Labelled::order_in_doubt`].
pub fn read_columns(
    first: &str,
    second: Option<&str>,
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<(Vec<FactorColumn>, bool), Error> {
    let columns = columns::read(first, second, options, notes);
    drop_repeats(notes);
    columns
}

/// A file that holds both tables is opened twice.
fn drop_repeats(notes: &mut Vec<String>) {
    let mut seen = HashSet::new();
    notes.retain(|note| seen.insert(note.clone()));
}

/// Reads codes alone. Of the options, `id`, `group` and `transpose` apply.
pub fn read_codes(
    source: &str,
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<Codes, Error> {
    let mut sheet = open(FileSource::locate(source)?, Purpose::Codes, None, notes)?;
    if options.transpose {
        sheet.transpose(notes)?;
    }
    let find = |name: Option<&str>| {
        name.map(|name| sheet.find(name).ok_or_else(|| sheet.unknown_column(name)))
            .transpose()
    };
    let id = find(options.id.as_deref().filter(|&id| id != "none"))?;
    let reserved = Vec::from_iter(id.into_iter().chain(find(options.group.as_deref())?));
    let latents = select::latents(&sheet, None, &reserved, notes)?;
    if latents.len() > sheet.rows && !options.transpose {
        notes.push(format!(
            "'{}' has more columns than rows; rows are read as samples",
            sheet.place
        ));
    }
    let keys = id.map_or_else(|| join::candidates(&sheet, None, &latents), |id| vec![id]);
    let loaded = sheet.load(&latents, &as_text(&keys))?;
    let mut all = keys.iter().map(|&column| Ids::new(&sheet, &loaded, column));
    let ids = all.find(|ids| id.is_some() || ids.names_rows());
    if let Some(ids) = ids.as_ref().filter(|ids| !ids.distinct) {
        ids.rows()?;
    }
    let ids = ids.map(|ids| ids.written.to_vec());
    finish_codes(&sheet, &latents, loaded.matrix, ids)
}

/// The numbers of [`read_codes`] in double precision, for callers that want nothing else.
pub fn read_matrix(source: &str) -> Result<Array2<f64>, Error> {
    let codes = read_codes(source, &TableOptions::default(), &mut Vec::new())?;
    Ok(codes.values.into_f64())
}

/// Reads a table of named, typed columns.
///
/// Whole numbers under a name such as `id` or `image_id` come as text, which keeps long ones exact.
pub fn read_table(source: &str, notes: &mut Vec<String>) -> Result<Table, Error> {
    let sheet = open(FileSource::locate(source)?, Purpose::Any, None, notes)?;
    load_table(sheet, notes)
}

/// The cells of the table that [`read_samples`] reads, as they are stored.
pub(crate) fn read_cells(source: FileSource) -> Result<Table, Error> {
    let notes = &mut Vec::new();
    load_table(open(source, Purpose::Samples, None, notes)?, notes)
}

fn load_table(mut sheet: Sheet, notes: &mut Vec<String>) -> Result<Table, Error> {
    let (listed, index) = (sheet.listed()?, sheet.index());
    let mut wants = Vec::new();
    for named in listed {
        let field = &sheet.fields[named.column];
        if named.exactly || field.kind.is_readable() {
            wants.push((named.column, field.want()));
        } else {
            notes.push(field.skipped());
        }
        if field.kind == Kind::Mixed {
            notes.push(format!(
                "{} holds words among numbers, so it is read as text",
                quote(&field.name)
            ));
        }
    }
    let mut loaded = sheet.load(&[], &[as_text(&index), wants.clone()].concat())?;
    let ids = index.map(|column| Ids::new(&sheet, &loaded, column));
    let ids = ids
        .filter(|ids| !ids.counter)
        .map(|ids| ids.written.to_vec());
    let column = |(column, _): (usize, Want)| Column {
        name: sheet.fields[column].name.clone(),
        values: loaded
            .columns
            .remove(&column)
            .expect("every column was loaded"),
    };
    Ok(Table {
        rows: sheet.rows,
        columns: wants.into_iter().map(column).collect(),
        ids,
    })
}

/// Reads the factors of `images` images, which have no ids and so are paired by position.
pub(crate) fn read_factors(
    source: FileSource,
    images: usize,
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<FactorColumn>, Error> {
    let mut sheet = open(source, Purpose::Factors, Some(images), notes)?;
    if sheet.rows != images {
        return Err(Error::RowCount {
            shape: sheet.shape().to_vec(),
            place: sheet.place,
            images,
        });
    }
    let candidates = Candidates::new(&sheet, &sheet.listed()?, &[], options, notes)?;
    let keys = join::candidates(&sheet, None, &[]);
    let loaded = sheet.load(&[], &[as_text(&keys), candidates.wants(&sheet)].concat())?;
    let ids: Vec<Ids> = keys
        .iter()
        .map(|&column| Ids::new(&sheet, &loaded, column))
        .collect();
    if ids.iter().any(|ids| ids.distinct && !ids.counter) {
        join::note_position(ids.iter(), notes);
    }
    candidates.infer(&sheet, loaded, notes)
}

/// Reads factors alone. Of the options, `discrete` and `continuous` apply.
pub fn read_lone_factors(
    source: &str,
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<FactorColumn>, Error> {
    let mut sheet = open(FileSource::locate(source)?, Purpose::Factors, None, notes)?;
    let candidates = Candidates::new(&sheet, &sheet.listed()?, &[], options, notes)?;
    let loaded = sheet.load(&[], &candidates.wants(&sheet))?;
    candidates.infer(&sheet, loaded, notes)
}

fn as_text<'a>(columns: impl IntoIterator<Item = &'a usize>) -> Vec<(usize, Want)> {
    columns
        .into_iter()
        .map(|&column| (column, Want::Text))
        .collect()
}

/// Names the latents, and refuses a value that is not finite.
fn finish_codes(
    sheet: &Sheet,
    latents: &[usize],
    values: Matrix,
    ids: Option<Vec<String>>,
) -> Result<Codes, Error> {
    fn first_flaw<T: Copy + Into<f64>>(values: &Array2<T>) -> Option<(usize, f64)> {
        values
            .iter()
            .map(|&value| value.into())
            .enumerate()
            .find(|(_, value)| !value.is_finite())
    }
    let flaw = match &values {
        Matrix::F32(values) => first_flaw(values),
        Matrix::F64(values) => first_flaw(values),
    };
    if let Some((at, value)) = flaw {
        return Err(Error::BadCode {
            place: sheet.place.clone(),
            row: at / latents.len(),
            line: None,
            column: sheet.fields[latents[at % latents.len()]].name.clone(),
            found: value.to_string(),
        });
    }
    let named = latents.iter().any(|&column| sheet.fields[column].named);
    Ok(Codes {
        values,
        names: named.then(|| sheet.names(latents)),
        ids,
    })
}
