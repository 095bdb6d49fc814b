//! Converts between stored named arrays and `ndarray` matrices.

use ndarray::parallel::prelude::*;
use ndarray::{Array1, Array2, ArrayView, ArrayView2, Axis, Dimension};
use unbraid_learn::onnx::{Graph, Value};
use unbraid_learn::{Array, Arrays, MismatchedArray};
use unbraid_metrics::linear::Probe;

pub type Loaded<T> = Result<T, MismatchedArray>;

/// Rows that go through a network at once.
const BATCH: usize = 1024;

pub fn entry<D: Dimension>(name: &str, values: ArrayView<f32, D>) -> (String, Array) {
    let array = Array {
        shape: values.shape().to_vec(),
        values: values.iter().copied().collect(),
    };
    (name.into(), array)
}

/// `values` as a constant of an ONNX graph.
pub fn constant<'g, D: Dimension>(graph: &'g Graph, values: ArrayView<f32, D>) -> Value<'g> {
    graph.array(&entry("", values).1)
}

/// [`Probe::logits`] in an ONNX graph.
pub fn export_probe<'g>(probe: &Probe, rows: Value<'g>) -> Value<'g> {
    let weights = constant(rows.graph, probe.weights.view());
    rows.op("MatMul", &[weights]) + constant(rows.graph, probe.bias.view())
}

/// The same arrays, with `prefix` and a dot before each name.
pub fn prefixed(prefix: &str, arrays: Arrays) -> impl Iterator<Item = (String, Array)> {
    let named = move |(name, array)| (format!("{prefix}.{name}"), array);
    arrays.into_iter().map(named)
}

/// Undoes [`prefixed`].
pub fn below(arrays: &Arrays, prefix: &str) -> Arrays {
    let own = arrays.iter().filter_map(|(name, array)| {
        let name = name.strip_prefix(prefix)?.strip_prefix('.')?;
        Some((name.to_owned(), array.clone()))
    });
    own.collect()
}

/// The stored matrix `name`, if it has the shape `sides`. A side that is `None` may have any
/// length.
pub fn matrix(arrays: &Arrays, name: &str, sides: [Option<usize>; 2]) -> Loaded<Array2<f32>> {
    let found = arrays.get(name).and_then(|Array { shape, values }| {
        let shape: [usize; 2] = shape[..].try_into().ok()?;
        let fits = (0..2).all(|k| sides[k].is_none_or(|side| side == shape[k]));
        Array2::from_shape_vec(shape, values.clone())
            .ok()
            .filter(|_| fits)
    });
    found.ok_or_else(|| MismatchedArray::named(name))
}

pub fn vector(arrays: &Arrays, name: &str, len: Option<usize>) -> Loaded<Array1<f32>> {
    let fits =
        |array: &&Array| matches!(array.shape[..], [n @ (1..)] if len.is_none_or(|len| len == n));
    let found = arrays.get(name).filter(fits);
    let found = found.map(|array| Array1::from(array.values.clone()));
    found.ok_or_else(|| MismatchedArray::named(name))
}

pub fn store_probe(name: &str, probe: &Probe) -> Arrays {
    let weights = entry(&format!("{name}.weight"), probe.weights.view());
    [weights, entry(&format!("{name}.bias"), probe.bias.view())].into()
}

pub fn probe(arrays: &Arrays, name: &str, width: Option<usize>, classes: usize) -> Loaded<Probe> {
    Ok(Probe {
        weights: matrix(arrays, &format!("{name}.weight"), [width, Some(classes)])?,
        bias: vector(arrays, &format!("{name}.bias"), Some(classes))?,
    })
}

/// Applies `map` to batches of the rows in parallel. There must be at least one row.
pub fn in_batches(
    rows: ArrayView2<f32>,
    map: impl Fn(ArrayView2<f32>) -> Array2<f32> + Send + Sync,
) -> Array2<f32> {
    let batches = rows.axis_chunks_iter(Axis(0), BATCH).into_par_iter();
    let parts: Vec<_> = batches.map(map).collect();
    let views = Vec::from_iter(parts.iter().map(|rows| rows.view()));
    ndarray::concatenate(Axis(0), &views).expect("batches of one width")
}
