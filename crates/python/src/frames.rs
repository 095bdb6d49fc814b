//! Tables from Python, in the form that `python/unbraid/_frames.py` gives them.

use numpy::{Element, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use unbraid::{Column, Frame};

/// Which of a column's cells are missing.
type Missing<'py> = PyReadonlyArray1<'py, bool>;

/// A column's cells. Python passes a dict, and each variant is recognised by a key that no other
/// has.
#[derive(FromPyObject)]
enum Cells<'py> {
    #[pyo3(from_item_all)]
    Floats {
        floats: PyReadonlyArray1<'py, f64>,
        bits: usize,
    },
    #[pyo3(from_item_all)]
    Signed {
        signed: PyReadonlyArray1<'py, i64>,
        missing: Missing<'py>,
    },
    #[pyo3(from_item_all)]
    Unsigned {
        unsigned: PyReadonlyArray1<'py, u64>,
        missing: Missing<'py>,
    },
    #[pyo3(from_item_all)]
    Dates {
        ticks: PyReadonlyArray1<'py, i64>,
        nanoseconds: i64,
        missing: Missing<'py>,
    },
    #[pyo3(from_item_all)]
    Text { texts: Vec<String> },
    #[pyo3(from_item_all)]
    Categories {
        labels: Vec<String>,
        places: PyReadonlyArray1<'py, i64>,
        ordered: bool,
    },
}

/// Each value times `unit`, or `None` where it is missing.
fn exact<T: Element + Copy + Into<i128>>(
    values: &PyReadonlyArray1<T>,
    unit: i64,
    missing: &Missing,
) -> PyResult<Vec<Option<i128>>> {
    let cells = values.as_slice()?.iter().zip(missing.as_slice()?);
    Ok(cells
        .map(|(&value, &is_missing)| (!is_missing).then(|| value.into() * i128::from(unit)))
        .collect())
}

/// A column's name, if it has one, and its cells.
type GivenColumn<'py> = (Option<String>, Cells<'py>);

fn column((name, cells): GivenColumn) -> PyResult<Column> {
    let mut column = match cells {
        Cells::Floats { floats, bits } => Column::floats(floats.to_vec()?, bits),
        Cells::Signed { signed, missing } => Column::integers(exact(&signed, 1, &missing)?),
        Cells::Unsigned { unsigned, missing } => Column::integers(exact(&unsigned, 1, &missing)?),
        Cells::Dates {
            ticks,
            nanoseconds,
            missing,
        } => Column::dates(exact(&ticks, nanoseconds, &missing)?),
        Cells::Text { texts } => Column::text(texts),
        Cells::Categories {
            labels,
            places,
            ordered,
        } => {
            let rows = places
                .as_slice()?
                .iter()
                .map(|&place| place.try_into().ok());
            Column::categories(&labels, rows.collect(), ordered)
        }
    };
    column.name = name;
    Ok(column)
}

/// The parts of one table. Each has a name for messages, its columns and its index.
#[derive(FromPyObject)]
pub struct Parts<'py>(Vec<(String, Vec<GivenColumn<'py>>, Vec<GivenColumn<'py>>)>);

impl Parts<'_> {
    pub fn frames(self) -> PyResult<Vec<(String, Frame)>> {
        let columns =
            |given: Vec<GivenColumn>| given.into_iter().map(column).collect::<PyResult<_>>();
        let frame = |(name, own, index)| Ok((name, Frame::new(columns(own)?, columns(index)?)));
        self.0.into_iter().map(frame).collect()
    }
}
