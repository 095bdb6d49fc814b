//! Tables that are in memory already.

use std::sync::Arc;

use crate::sheet::{Cell, Field, Kind, Request, Role, Sheet, Sink};
use crate::{Column, Declared, Error, Frame, Result, Values, Width};

pub(crate) fn open(request: Request, frame: Arc<Frame>) -> Result<Sheet> {
    let (rows, width) = (frame.rows(), frame.columns.len());
    let all = || frame.columns.iter().chain(&frame.index);
    if rows == 0 {
        return Err(Error::empty(request.path, &[rows, width]));
    } else if let Some(odd) = all().find(|column| column.len() != rows) {
        let detail = format!("has {} rows, and the first has {rows}", odd.len());
        return Err(Error::column(request.path, &odd.name, &detail));
    }
    let field = |(position, column): (usize, &Column)| {
        let name = Some(column.name.clone()).filter(|name| !name.is_empty());
        let mut field = Field::new(name, position, kind(column));
        (field.declared, field.aside) = (column.declared, position >= width);
        match (field.aside, field.named) {
            (true, true) => field.role = Role::Level,
            (true, false) => (field.role, field.name) = (Role::Index, "index".into()),
            (false, _) => {}
        }
        field
    };
    let (fields, source) = (all().enumerate().map(field).collect(), frame.clone());
    let load_cells = Box::new(move |sink: &mut Sink| {
        for (at, column) in source.columns.iter().chain(&source.index).enumerate() {
            if let Some(kept) = sink.apart(at) {
                kept.column.values = column.values.clone();
            } else if sink.is_for_matrix(at).is_some() {
                let numbers = column.clear_numbers().filter(|n| n.dates.is_none());
                let numbers = numbers.map_or_else(|| vec![f64::NAN; rows], |n| n.values);
                (0..)
                    .zip(numbers)
                    .for_each(|(row, x)| sink.put(row, at, Cell::Number(x)));
            }
        }
        Ok(())
    });
    let mut sheet = Sheet::new(request, rows, fields, load_cells);
    (sheet.title, sheet.frame) = ("factor".into(), Some(frame));
    Ok(sheet)
}

fn kind(column: &Column) -> Kind {
    match &column.values {
        Values::Floats(_, width) => Kind::float(*width),
        Values::Integers(_) => Kind::integer(8),
        Values::Dates(_) => Kind::Date,
        Values::Text(_) if column.declared != Declared::Nothing => Kind::Text,
        // pandas leaves amounts such as `3,139.33` as text.
        Values::Text(_) => match column.numbers() {
            Ok(Some(numbers)) if numbers.is_decorated && numbers.stray.is_none() => {
                Kind::float(Width::F64)
            }
            _ => Kind::Text,
        },
    }
}
