//! An edited table in memory, column by column.

use unbraid_core::Result;
use unbraid_data::{Coding, Dataset, Feature, RowSet};
use unbraid_table::{Cells, Column, Declared, FileColumn, Frame, Values, Width};

use super::samples::cell_places;
use super::{Edit, EditedRow};
use crate::DecodedColumn;

/// One of the model's columns, after an edit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EditedColumn {
    /// Its position among the columns of the data.
    pub position: usize,
    /// Every cell, changed or not.
    pub values: DecodedColumn,
    /// Which cells have changed.
    pub changed: Vec<bool>,
    /// Which cells are missing. Their values are NaN, the empty label, or the start of 1970.
    pub missing: Vec<bool>,
}

impl Edit<'_> {
    /// The model's columns, with dates as dates.
    pub(super) fn columns(&self, table: &RowSet) -> Result<Vec<EditedColumn>> {
        let columns = self.undated_columns(table)?.into_iter();
        let dated = |(column, feature): (EditedColumn, &Feature)| EditedColumn {
            values: column.values.dated(&feature.coding),
            ..column
        };
        Ok(columns.zip(&table.schema().columns).map(dated).collect())
    }

    /// The model's columns, with dates as their days since 1970.
    pub(super) fn undated_columns(&self, table: &RowSet) -> Result<Vec<EditedColumn>> {
        let (features, source) = (&table.schema().columns, table.source());
        let mut columns = Vec::from_iter(features.iter().map(|feature| EditedColumn {
            position: 0,
            values: DecodedColumn::empty(&feature.coding),
            changed: Vec::new(),
            missing: Vec::new(),
        }));
        for own in source
            .file_columns
            .iter()
            .filter(|own| own.cells < features.len())
        {
            columns[own.cells].position = own.position;
        }
        let (places, labels) = (cell_places(table.schema()), table.spellings());
        let part = |k: usize, rows: &[EditedRow]| {
            let changes = || rows.iter().map(|edited| edited.change(places[k]));
            let (values, missing) = match (&features[k].coding, &source.columns[k].1) {
                (Coding::Category(_), Cells::Column(own)) => {
                    let label = |(edited, change): (&EditedRow, Option<f64>)| {
                        let new = change.map(|class| labels[k][class as usize].clone());
                        let label = new.or_else(|| own.cell(edited.row));
                        let is_missing = label.is_none();
                        (label.unwrap_or_default(), is_missing)
                    };
                    let (all, missing) = rows.iter().zip(changes()).map(label).unzip();
                    (DecodedColumn::Labels(all), missing)
                }
                _ => {
                    let all = Vec::from_iter(rows.iter().map(|edited| edited.new[places[k]]));
                    let missing = Vec::from_iter(all.iter().map(|x| x.is_nan()));
                    (DecodedColumn::Numbers(all), missing)
                }
            };
            (
                values,
                Vec::from_iter(changes().map(|change| change.is_some())),
                missing,
            )
        };
        let parts =
            |rows: Vec<EditedRow>| Vec::from_iter((0..features.len()).map(|k| part(k, &rows)));
        self.edit_rows(table, parts, |parts| {
            for (column, (values, changed, missing)) in columns.iter_mut().zip(parts) {
                column.values.append(values);
                column.changed.extend(changed);
                column.missing.extend(missing);
            }
            Ok(())
        })?;
        Ok(columns)
    }

    /// Every column of the data, in its own type wherever that can hold the new values.
    pub(super) fn frame(&self, table: &RowSet) -> Result<Frame> {
        let (edited, mut frame) = (self.columns(table)?, Frame::default());
        for own in &table.source().file_columns {
            let mut column = typed(original(table, own));
            if let Some(edited) = edited
                .get(own.cells)
                .filter(|it| it.changed.contains(&true))
            {
                column.values = edited.laid_over(&column);
            }
            match own.is_index {
                true => frame.index.push(Column {
                    name: String::new(),
                    ..column
                }),
                false => frame.columns.push(column),
            }
        }
        Ok(frame)
    }
}

/// A column as it was read.
fn original(table: &RowSet, own: &FileColumn) -> Column {
    let source = table.source();
    let (name, at) = match &source.columns[own.cells] {
        (_, Cells::Column(column)) => return column.clone(),
        (name, Cells::Matrix(at)) => (name, *at),
    };
    let values = (0..table.len()).map(|row| source.matrix.get(row, at));
    let values = match own.is_whole {
        true => Values::Integers(values.map(|x| x.is_finite().then_some(x as i128)).collect()),
        false => Values::Floats(values.collect(), own.width.unwrap_or(Width::F64)),
    };
    Column::new(name, values)
}

/// Gives a column from a text file the type of its numbers. Codes such as `007` stay text.
fn typed(column: Column) -> Column {
    match &column.values {
        Values::Text(text) if !text.is_typed() && column.declared == Declared::Nothing => Column {
            values: numbers_in(&column.cells()).unwrap_or(column.values),
            ..column
        },
        _ => column,
    }
}

/// The `cells` as numbers, if all that are filled are plainly spelt ones.
fn numbers_in(cells: &[String]) -> Option<Values> {
    let whole = |cell: &String| match cell.is_empty() {
        true => Some(None),
        false => (cell.parse::<i128>().ok().filter(|n| n.to_string() == *cell)).map(Some),
    };
    let float = |cell: &String| match cell.is_empty() {
        true => Some(f64::NAN),
        false if matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..]) => None,
        false => cell.parse().ok(),
    };
    let floats = || {
        let values = cells.iter().map(float).collect::<Option<_>>()?;
        (cells.iter().any(|cell| cell.contains('.'))).then_some(Values::Floats(values, Width::F64))
    };
    let integers = cells.iter().map(whole).collect::<Option<_>>();
    integers.map(Values::Integers).or_else(floats)
}

impl EditedColumn {
    /// Its values in the type of the `original` column, whose unchanged cells keep all their digits.
    fn laid_over(&self, original: &Column) -> Values {
        let rows = 0..self.changed.len();
        match (&self.values, &original.values) {
            (DecodedColumn::Numbers(new), Values::Integers(old))
                if new.iter().all(|x| x.is_nan() || x.fract() == 0.0) =>
            {
                let cell = |row: usize| {
                    if self.changed[row] {
                        Some(new[row] as i128)
                    } else {
                        old[row]
                    }
                };
                Values::Integers(rows.map(cell).collect())
            }
            (DecodedColumn::Numbers(new), &Values::Floats(_, width)) => {
                Values::Floats(new.clone(), width)
            }
            (DecodedColumn::Numbers(new), _) => Values::Floats(new.clone(), Width::F64),
            (DecodedColumn::Dates(new), old) => {
                Values::Dates(Vec::from_iter(rows.map(|row| match old {
                    Values::Dates(old) if !self.changed[row] => old[row],
                    _ => (!self.missing[row]).then_some(new[row]),
                })))
            }
            (DecodedColumn::Labels(new), old) => {
                let numbers = numbers_in(new).filter(|_| !matches!(old, Values::Text(_)));
                numbers.unwrap_or_else(|| Values::Text(new.iter().collect()))
            }
        }
    }
}
