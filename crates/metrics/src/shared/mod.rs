//! Costly results that several metrics read.

pub(crate) mod adjusted;
pub(crate) mod boosted;
pub(crate) mod correlation;
pub(crate) mod design;
pub(crate) mod importance;
pub(crate) mod information;
pub(crate) mod sampler;

use ndarray::{Array2, ArrayView2};

use crate::input::{Defined, Limits};
use crate::stats::{gap, mean};

/// By how much each column's largest entry leads its second largest, on average.
pub(crate) fn mean_gap(matrix: ArrayView2<f64>) -> f64 {
    let columns = matrix.columns().into_iter();
    mean(columns.map(|column| gap(column.iter().copied())))
}

/// The indices of the latents that vary. Fails if there are none.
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

/// The most latents for which a matrix of all their pairs is made, without and with `--exact`. Such
/// a matrix takes 128 MB and 2 GB, and a metric holds a few.
const MOST_PAIRED: [usize; 2] = [4096, 16_384];

/// Fails if the pairs of so many `latents` would take too long, or fill the memory.
pub(crate) fn check_pairs(latents: usize, limits: Limits) -> Defined<()> {
    let [usual, most] = MOST_PAIRED;
    let remedy = if latents > most || !has_room_for_pairs(latents) {
        "choose some of them, as in FILE:z1*"
    } else if latents > usual && limits != Limits::EXACT {
        "choose some of them, or pass --exact and wait"
    } else {
        return Ok(());
    };
    Err(format!(
        "it compares every pair of latents, and {latents} latents are too many; {remedy}"
    ))
}

/// Whether a few matrices over all pairs of latents can be allocated. A failed allocation would
/// abort.
fn has_room_for_pairs(latents: usize) -> bool {
    let mut trial = Vec::<f64>::new();
    let reserved = trial.try_reserve_exact(4 * latents * latents);
    // Without this, the compiler would remove the unused allocation.
    std::hint::black_box(&trial);
    reserved.is_ok()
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
