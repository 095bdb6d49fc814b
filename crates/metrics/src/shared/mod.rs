//! Costly results that several metrics read.

pub(crate) mod adjusted;
pub(crate) mod boosted;
pub(crate) mod correlation;
pub(crate) mod design;
pub(crate) mod importance;
pub(crate) mod information;
pub(crate) mod sampler;

use ndarray::{Array2, ArrayView2};

use crate::context::Defined;
use crate::stats::{gap, mean};

/// By how much each column's largest entry leads its second largest, on average.
pub(crate) fn mean_gap(matrix: ArrayView2<f64>) -> f64 {
    let columns = matrix.columns().into_iter();
    mean(columns.map(|column| gap(column.iter().copied())))
}

/// The latents that are marked as varying, of which there must be one.
pub(crate) fn varying(varies: impl Iterator<Item = bool>) -> Defined<Vec<usize>> {
    let latents: Vec<usize> = varies
        .enumerate()
        .filter(|mark| mark.1)
        .map(|mark| mark.0)
        .collect();
    if latents.is_empty() {
        return Err("every latent is constant".into());
    }
    Ok(latents)
}

/// Stacks equally long rows.
pub(crate) fn from_rows(rows: &[Vec<f64>]) -> Array2<f64> {
    let width = rows.first().map_or(0, Vec::len);
    Array2::from_shape_fn((rows.len(), width), |(i, j)| rows[i][j])
}

/// Sets equally long columns side by side.
pub(crate) fn from_columns(columns: &[Vec<f64>]) -> Array2<f64> {
    from_rows(columns).reversed_axes()
}
