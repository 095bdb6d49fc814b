//! What is measured: inputs and their embeddings, from memory or from files.

use ndarray::{Array2, ArrayView2, Axis};
use unbraid_core::{Context, Error, Result};
use unbraid_table::read_mapped;

use crate::input::CodesView::{F32, F64};
use crate::{Codes, ReadOptions};

/// Inputs and their embeddings, row for row. The two may differ in width.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Embedding<'a> {
    /// The inputs, each flattened to a row.
    pub x: Codes<'a>,
    /// The embeddings.
    pub y: Codes<'a>,
}

impl<'a> Embedding<'a> {
    /// Row `i` of `y` is the embedding of row `i` of `x`.
    pub fn new(x: impl Into<Codes<'a>>, y: impl Into<Codes<'a>>) -> Self {
        Self {
            x: x.into(),
            y: y.into(),
        }
    }

    /// Reads sources as [`Table::read`](crate::Table::read) does, and flattens arrays of images.
    /// Of the options, `id` and `transpose` apply.
    pub fn read(x: &str, y: &str, options: &ReadOptions, context: &Context) -> Result<Self> {
        let options = options.in_context(context)?;
        let read = |notes: &mut _| read_mapped(x, y, &options, notes);
        let [x, y] =
            context.install(|| unbraid_table::read_noting(context, &mut Vec::new(), read))?;
        Ok(Self {
            x: Codes::read(x),
            y: Codes::read(y),
        })
    }

    /// Each side, with its name in messages.
    pub(super) fn sides(&self) -> [(&'static str, &Codes<'a>); 2] {
        [("X", &self.x), ("Y", &self.y)]
    }

    /// Validates the shapes and every row, so that finding a bad value does not depend on which
    /// batches are drawn.
    pub(crate) fn check(&self) -> Result<()> {
        let [x, y] = self.sides().map(|(_, side)| (side.rows(), side.latents()));
        if x.0 != y.0 {
            return Err(Error::Data(format!(
                "X has the shape {x:?} and Y the shape {y:?}; give both one row per sample"
            )));
        }
        if x.0 < 2 {
            return Err(Error::Data(format!(
                "X has the shape {x:?} and Y the shape {y:?}, but the gap compares pairs of rows; \
                 give two rows or more or, if the samples are in columns, pass --transpose"
            )));
        }
        for (name, side) in self.sides() {
            let flaw = match side.view() {
                F32(values) => first_flaw(values),
                F64(values) => first_flaw(values),
            };
            if let Some(((row, column), value)) = flaw {
                return Err(Error::Data(format!(
                    "{name} holds {value} in row {row}, column {column} (counting from 0), but \
                     every value must be finite; correct it, or drop the row from both tables"
                )));
            }
        }
        Ok(())
    }
}

/// Some of the rows, in double precision.
pub(super) fn select(codes: &Codes, rows: &[usize]) -> Array2<f64> {
    match codes.view() {
        F32(values) => values.select(Axis(0), rows).mapv(f64::from),
        F64(values) => values.select(Axis(0), rows),
    }
}

fn first_flaw<T: Copy + Into<f64>>(values: ArrayView2<T>) -> Option<((usize, usize), f64)> {
    let mut all = values.indexed_iter().map(|(at, &value)| (at, value.into()));
    all.find(|(_, value): &(_, f64)| !value.is_finite())
}
