//! Factors from columns that are already in memory, judged as those of a file are.

use ndarray::Array2;

use super::infer::Candidates;
use super::sheet::{Field, Kind, Sheet};
use super::sink::Loaded;
use super::{FactorColumn, Matrix, TableOptions, Values};
use crate::Error;

/// One column of a caller's table.
#[derive(Clone, Debug)]
pub struct MemoryColumn {
    /// Its name, if it has one.
    pub name: Option<String>,
    /// Its cells.
    pub values: Values,
    /// Whether they are declared to be classes.
    pub categorical: bool,
}

/// Of the options, `discrete` and `continuous` apply.
pub fn infer_factors(
    columns: Vec<MemoryColumn>,
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<FactorColumn>, Error> {
    let field = |(position, column): (usize, &MemoryColumn)| {
        let kind = match &column.values {
            Values::Text(_) => Kind::Text,
            Values::Numbers(values) => Kind::Number {
                single: false,
                whole: values.iter().all(|value| value.fract() == 0.0),
            },
        };
        Field {
            categorical: column.categorical,
            ..Field::new(column.name.clone(), position, kind)
        }
    };
    let fields = columns.iter().enumerate().map(field).collect();
    let sheet = Sheet::new(
        "factors".into(),
        "factor",
        0,
        fields,
        0,
        Box::new(|_| Ok(())),
    );
    let candidates = Candidates::new(&sheet, &sheet.listed()?, &[], options, notes)?;
    let loaded = Loaded {
        matrix: Matrix::F32(Array2::default((0, 0))),
        columns: (0..)
            .zip(columns.into_iter().map(|column| column.values))
            .collect(),
    };
    candidates.infer(&sheet, loaded, notes)
}
