//! The gap as a measure, and the regularisers as losses.

use numpy::PyArray2;
use pyo3::prelude::*;
use unbraid::loss::{self, Loss};
use unbraid::{Embedding, GapOptions, Table};

use crate::arrays::{Floats, Rows, to_array};
use crate::call::Call;
use crate::record::Record;
use crate::score::TableOptions;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Solving {
    cost: String,
    epsilon0: f64,
    stat: Option<String>,
    rho: Option<f64>,
    tolerance: Option<f64>,
}

impl Solving {
    fn options(self) -> unbraid::Result<GapOptions> {
        let mut options = GapOptions::default();
        options.cost = self.cost.parse()?;
        options.stat = self.stat.map(|name| name.parse()).transpose()?;
        (options.epsilon0, options.rho, options.tolerance) =
            (self.epsilon0, self.rho, self.tolerance);
        Ok(options)
    }
}

/// `batching` is the size of a batch, their number, and the seed.
#[pyfunction]
pub fn gap(
    py: Python,
    call: Call,
    x: Rows,
    y: Rows,
    reading: TableOptions,
    solving: Solving,
    batching: (Option<usize>, Option<usize>, u64),
) -> PyResult<Record> {
    let (x, y, reading) = (x.codes()?, y.codes()?, reading.options());
    call.run(py, |context| {
        let mut options = solving.options()?;
        let alone = |source| Table::read(source, None, &reading, context).map(|table| table.codes);
        let map = match (x, y) {
            (Err(x), Err(y)) => Embedding::read(x, y, &reading, context)?,
            (x, y) => Embedding::new(x.or_else(alone)?, y.or_else(alone)?),
        };
        (options.batch_size, options.batches, options.seed) = batching;
        let gap = unbraid::gap(&map, &options, context)?;
        Ok(Record::new(&gap, &gap.document()))
    })
}

type Found<'py> = PyResult<(f64, Vec<Bound<'py, PyArray2<f64>>>)>;

fn found(py: Python<'_>, loss: Loss) -> Found<'_> {
    let gradients = loss.gradients.into_iter().map(|each| to_array(py, each));
    Ok((loss.value, gradients.collect::<PyResult<_>>()?))
}

#[pyfunction]
pub fn gap_loss<'py>(
    py: Python<'py>,
    call: Call,
    x: Floats,
    y: Floats,
    solving: Solving,
) -> Found<'py> {
    let map = Embedding::new(x.codes()?, y.codes()?);
    found(
        py,
        call.run(py, |context| loss::gap(&map, &solving.options()?, context))?,
    )
}

#[pyfunction]
pub fn distortion_loss<'py>(
    py: Python<'py>,
    call: Call,
    x: Floats,
    y: Floats,
    cost: &str,
) -> Found<'py> {
    let map = Embedding::new(x.codes()?, y.codes()?);
    found(
        py,
        call.run(py, |context| loss::distortion(&map, cost.parse()?, context))?,
    )
}

#[pyfunction]
pub fn hfs_loss<'py>(
    py: Python<'py>,
    call: Call,
    codes: Floats,
    pairs: Option<Vec<[usize; 2]>>,
) -> Found<'py> {
    let codes = codes.codes()?;
    found(
        py,
        call.run(py, |context| loss::hfs(&codes, pairs.as_deref(), context))?,
    )
}
