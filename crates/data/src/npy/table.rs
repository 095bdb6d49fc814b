//! Arrays of one or two axes, read whole.

use ndarray::{Array2, ShapeBuilder};

use super::{Array, Dtype, NumpyFile};
use crate::Error;
use crate::factors::Column;
use crate::limits::reserve;

/// Elements decoded at a time, so that the file's bytes are never all in memory.
const RECORD_LEN: usize = 1 << 13;

impl Array {
    /// Whether this is rows of numbers or text.
    pub fn is_table(&self) -> bool {
        self.dtype.size().is_some() && matches!(self.shape.len(), 1 | 2)
    }

    /// Rows and columns, with one axis read as one column.
    pub fn table_size(&self) -> Result<(usize, usize), Error> {
        self.checked_len()?;
        match self.shape[..] {
            [rows] => Ok((rows, 1)),
            [rows, columns] => Ok((rows, columns)),
            _ => Err(Error::Shape {
                place: self.place.clone(),
                shape: self.shape.clone(),
                advice: "but a table has one or two axes; save it as x.reshape(len(x), -1)",
            }),
        }
    }
}

/// The array in row-major order, whichever order the file has.
pub(crate) fn read_numbers(file: &mut NumpyFile, array: &Array) -> Result<Array2<f64>, Error> {
    let number = array.number()?;
    let stored = read_cells(file, array, RECORD_LEN, |bytes, cells| {
        number.decode(bytes, cells)
    })?;
    if stored.is_standard_layout() {
        return Ok(stored);
    }
    let mut cells = reserve(&array.place, stored.len())?;
    cells.extend(&stored);
    Ok(Array2::from_shape_vec(stored.dim(), cells).expect("every cell was copied"))
}

pub(crate) fn read_columns(file: &mut NumpyFile, array: &Array) -> Result<Vec<Column>, Error> {
    fn split<T: Clone>(cells: Array2<T>, wrap: fn(Vec<T>) -> Column) -> Vec<Column> {
        let columns = cells.columns().into_iter();
        columns.map(|column| wrap(column.to_vec())).collect()
    }
    Ok(match array.dtype {
        Dtype::Text(text) => {
            let cells = read_cells(file, array, 1, |bytes, cells| {
                cells.push(text.decode(bytes))
            })?;
            split(cells, Column::Text)
        }
        _ => split(read_numbers(file, array)?, Column::Numbers),
    })
}

fn read_cells<T>(
    file: &mut NumpyFile,
    array: &Array,
    record_len: usize,
    decode: impl Fn(&[u8], &mut Vec<T>),
) -> Result<Array2<T>, Error> {
    let (rows, columns) = array.table_size()?;
    let mut cells = reserve(&array.place, rows * columns)?;
    let mut records = file.records(array, record_len)?;
    while let Some(bytes) = records.next()? {
        decode(bytes, &mut cells);
    }
    let shape = (rows, columns).set_f(array.fortran_order);
    Ok(Array2::from_shape_vec(shape, cells).expect("the length was checked against the shape"))
}
