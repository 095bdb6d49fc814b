//! Writes an edited table.

use std::io::{self, Write};
use std::path::Path;

use rayon::prelude::*;
use unbraid_core::text::quoted;
use unbraid_core::{Error, Result, files};
use unbraid_data::{Coding, Dataset, DecodedCell, Number, RowSet};
use unbraid_table::spelling::date;
use unbraid_table::write::csv::{self, Field};
use unbraid_table::write::npy::{append_float, float_descr, npy_header};
use unbraid_table::write::scipy::CompressedRows;
use unbraid_table::write::{RowFormat, parquet};
use unbraid_table::{Cells, Column, FileColumn, Matrix, Values, Width};

use super::samples::cell_places;
use super::{Edit, EditedRow};
use crate::model::table_file::{self, text};

#[derive(Clone, Copy)]
pub(super) enum Format {
    Csv,
    Parquet,
    Npy,
    Npz,
}

pub(super) fn format_of(out: &Path) -> Result<Format> {
    let formats = [
        ("csv", Format::Csv),
        ("parquet", Format::Parquet),
        ("npy", Format::Npy),
        ("npz", Format::Npz),
    ];
    files::format_of(out, &formats)
}

impl Edit<'_> {
    pub(super) fn write_table(&self, table: &RowSet, format: Format, out: &Path) -> Result<()> {
        let is_sparse = matches!(table.source().matrix, Matrix::Sparse(_));
        match format {
            Format::Csv => self.streaming(out, |file| self.write_csv(table, out, file)),
            Format::Parquet => {
                let frame = self.frame(table)?;
                files::write_with(out, |file| parquet::write(&frame, file))
            }
            Format::Npy => {
                let array = Array::new(self, table)?;
                self.streaming(out, |file| array.write_dense(out, file))
            }
            Format::Npz if is_sparse => Array::new(self, table)?.write_sparse(out),
            Format::Npz => {
                let (schema, ids) = (table.schema(), table.ids());
                // The archive keeps the ids.
                let is_id = |own: &FileColumn| {
                    let cells = &table.source().columns[own.cells].1;
                    matches!(cells, Cells::Column(column) if Some(&column.cells()[..]) == ids)
                };
                self.tell_of_lost(table, |own| own.cells < schema.columns.len() || is_id(own));
                let columns = self.undated_columns(table)?.into_iter();
                let columns = Vec::from_iter(columns.map(|column| column.values));
                files::write_with(out, |file| {
                    table_file::write_table(
                        RowFormat::Npz,
                        schema,
                        &columns,
                        ids,
                        table.len(),
                        file,
                    )
                })
            }
        }
    }

    /// Writes `out` while the rows are edited. An error of the edit, such as Ctrl-C, leaves no file.
    fn streaming(
        &self,
        out: &Path,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let mut outcome = Ok(());
        let written = files::write_with(out, |file| {
            outcome = write(file);
            outcome
                .as_ref()
                .map_err(|_| io::Error::other("the edit failed"))
                .copied()
        });
        outcome.and(written)
    }

    /// Notes the table's columns that a file leaves out. What only lies beside an array is no loss.
    fn tell_of_lost(&self, table: &RowSet, is_kept: impl Fn(&FileColumn) -> bool) {
        let source = table.source();
        let lost = source
            .file_columns
            .iter()
            .filter(|own| !own.is_aside && !is_kept(own));
        let lost = Vec::from_iter(lost.map(|own| &source.columns[own.cells].0));
        if !lost.is_empty() {
            self.context.monitor.note(&format!(
                "this kind of file has no room for {}; a .csv or .parquet keeps every column",
                quoted(lost)
            ));
        }
    }

    fn write_csv(&self, table: &RowSet, out: &Path, mut file: &mut dyn Write) -> Result<()> {
        let (source, features) = (table.source(), &table.schema().columns);
        let (mut columns, labels) = (source.file_columns.clone(), table.spellings());
        // Row names are known by coming first.
        columns.sort_by_key(|own| !own.is_index);
        if columns.iter().any(|own| own.is_named || own.is_index) {
            let heading = |own: &FileColumn| match own.is_index && !own.is_named {
                true => "",
                false => &source.columns[own.cells].0,
            };
            csv::write_line(&mut file, None, columns.iter().map(heading))
                .map_err(Error::writing(out))?;
        }
        // New cells are spelt plainly. A column with `1.234,5` or `01/02/2024` is then spelt anew
        // as a whole, since a mix could not be read.
        let (places, has_moved) = (
            cell_places(table.schema()),
            self.shift.iter().any(|&by| by != 0.0),
        );
        let is_respelt = |k: usize| {
            matches!((&features[k].coding, &source.columns[k].1),
                (Coding::Number(number), Cells::Column(column))
                    if has_moved && !is_plainly_spelt(column, number, |row| table.number(row, places[k])))
        };
        let is_respelt: Vec<_> = (0..features.len())
            .into_par_iter()
            .map(is_respelt)
            .collect();
        let write_line = |edited: EditedRow, lines: &mut Vec<u8>| {
            let mut numbers = vec![0.0; source.matrix.dim().1];
            source.matrix.write_row(edited.row, 0, &mut numbers);
            let new = |k: usize| {
                let (coding, place) = (&features.get(k)?.coding, places[k]);
                Some(match (coding, edited.change(place)) {
                    (Coding::Category(_), class) => labels[k][class? as usize].clone(),
                    (_, Some(value)) => text(DecodedCell::Number(value), coding),
                    (Coding::Number(number), None) => {
                        let value =
                            Some(edited.old[place]).filter(|x| is_respelt[k] && !x.is_nan())?;
                        number
                            .instant(value)
                            .map_or_else(|| value.to_string(), date::format)
                    }
                })
            };
            let field = |own: &FileColumn| match (new(own.cells), &source.columns[own.cells].1) {
                (Some(text), _) => Field::Text(text),
                (None, Cells::Column(column)) => Field::of(column, edited.row),
                (None, &Cells::Matrix(at)) if numbers[at].is_nan() => Field::Text(String::new()),
                (None, &Cells::Matrix(at)) => {
                    Field::Text(own.width.unwrap_or(Width::F64).spell(numbers[at]))
                }
            };
            let fields = Vec::from_iter(columns.iter().map(field));
            csv::write_fields(lines, &fields)
        };
        let lines = |rows: Vec<EditedRow>| {
            let mut lines = Vec::new();
            let written = rows
                .into_iter()
                .try_for_each(|row| write_line(row, &mut lines));
            written.map(|()| lines)
        };
        self.edit_rows(table, lines, |lines| {
            (lines.and_then(|lines| file.write_all(&lines))).map_err(Error::writing(out))
        })
    }
}

/// Whether the column's numbers or dates are spelt as new ones will be. `value` gives what a row's
/// cell was read as.
fn is_plainly_spelt(column: &Column, number: &Number, value: impl Fn(usize) -> f64) -> bool {
    match (&column.values, number.dates) {
        (Values::Dates(_), _) => true,
        (_, Some(_)) => false,
        (Values::Text(text), None) => (0..column.len()).all(|row| {
            let spelt = || text.spelling(row)?.parse().ok();
            value(row).is_nan() || spelt() == Some(value(row))
        }),
        _ => true,
    }
}

/// The columns of an edited table that go in an array of numbers.
struct Array<'a> {
    edit: &'a Edit<'a>,
    table: &'a RowSet,
    columns: Vec<ArrayColumn>,
    is_single: bool,
}

/// Where the values of one column of the array are.
enum ArrayColumn {
    /// At this place among the edited cells.
    Edited(usize),
    /// At this position in the table's matrix.
    Matrix(usize),
    Listed(Vec<f64>),
}

impl<'a> Array<'a> {
    /// Takes the model's columns, and the others too if all are numbers, so that an array keeps its shape.
    fn new(edit: &'a Edit<'a>, table: &'a RowSet) -> Result<Self> {
        let (source, schema) = (table.source(), table.schema());
        if let Some((name, _)) = schema.categories().next() {
            return Err(Error::Setting(format!(
                "this kind of file cannot hold the labels of '{name}'; write a .csv or .parquet"
            )));
        }
        let is_inside = |own: &FileColumn| !own.is_aside && !own.is_index;
        let is_numeric = source
            .file_columns
            .iter()
            .all(|own| !is_inside(own) || own.width.is_some());
        let is_kept =
            |own: &FileColumn| own.cells < schema.columns.len() || (is_numeric && is_inside(own));
        edit.tell_of_lost(table, is_kept);
        let kept = || source.file_columns.iter().filter(|own| is_kept(own));
        let column = |own: &FileColumn| match &source.columns[own.cells].1 {
            _ if own.cells < schema.columns.len() => ArrayColumn::Edited(own.cells),
            &Cells::Matrix(at) => ArrayColumn::Matrix(at),
            Cells::Column(column) => ArrayColumn::Listed(
                (column.clear_numbers())
                    .map_or_else(|| vec![f64::NAN; table.len()], |all| all.values),
            ),
        };
        Ok(Self {
            columns: kept().map(column).collect(),
            is_single: kept().all(|own| own.width.is_some_and(|width| width != Width::F64)),
            edit,
            table,
        })
    }

    fn each_row(&self, mut take: impl FnMut(&[f64]) -> Result<()>) -> Result<()> {
        let matrix = &self.table.source().matrix;
        let values = |EditedRow { row, new, .. }| {
            let mut numbers = vec![0.0; matrix.dim().1];
            matrix.write_row(row, 0, &mut numbers);
            Vec::from_iter(self.columns.iter().map(|column| match column {
                &ArrayColumn::Edited(place) => new[place],
                &ArrayColumn::Matrix(at) => numbers[at],
                ArrayColumn::Listed(values) => values[row],
            }))
        };
        let convert = |rows: Vec<EditedRow>| Vec::from_iter(rows.into_iter().map(values));
        (self.edit).edit_rows(self.table, convert, |rows| {
            rows.iter().try_for_each(|row| take(row))
        })
    }

    fn write_dense(&self, out: &Path, file: &mut dyn Write) -> Result<()> {
        let shape = [self.table.len(), self.columns.len()];
        let mut bytes = npy_header(float_descr(self.is_single), &shape);
        self.each_row(|row| {
            (row.iter()).for_each(|&value| append_float(value, self.is_single, &mut bytes));
            file.write_all(&std::mem::take(&mut bytes))
                .map_err(Error::writing(out))
        })
    }

    fn write_sparse(&self, out: &Path) -> Result<()> {
        let mut matrix = CompressedRows::new(self.columns.len(), self.is_single);
        self.each_row(|row| {
            matrix.push(row);
            Ok(())
        })?;
        files::write_with(out, |file| matrix.write(file))
    }
}
