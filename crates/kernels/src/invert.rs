//! Inverses and determinants of many small matrices.

use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::isa::Isa;
use crate::tasks::CHUNK;

/// The inverse of each `side × side` matrix, and `ln|det|` of each.
///
/// A singular matrix gives values that are not finite.
pub fn invert(isa: Isa, matrices: &[f32], side: usize) -> (Buffer, Vec<f32>) {
    let mut inverses = Buffer::scratch(matrices.len());
    let pairs = (inverses.par_chunks_mut(side * side)).zip(matrices.par_chunks(side * side));
    let one = |(inverse, matrix): (&mut [f32], &[f32])| {
        inverse.copy_from_slice(matrix);
        isa.vectorize(
            #[inline(always)]
            || gauss_jordan(inverse, side),
        )
    };
    let pairs = pairs.with_min_len(CHUNK.div_ceil(side * side));
    let log_dets = pairs.map(one).collect();
    (inverses, log_dets)
}

/// Inverts one matrix in place, by Gauss-Jordan elimination with partial pivoting.
#[inline(always)]
fn gauss_jordan(matrix: &mut [f32], side: usize) -> f32 {
    let (mut pivot_row, mut swaps, mut log_det) = (vec![0.0; side], Vec::new(), 0.0);
    for k in 0..side {
        let size = |row: usize| matrix[row * side + k].abs();
        let best = (k..side).fold(k, |best, row| match size(row) > size(best) {
            true => row,
            false => best,
        });
        if best != k {
            let (above, below) = matrix.split_at_mut(best * side);
            above[k * side..][..side].swap_with_slice(&mut below[..side]);
            swaps.push((k, best));
        }
        let pivot = std::mem::replace(&mut matrix[k * side + k], 1.0);
        log_det += pivot.abs().ln();
        let pairs = pivot_row.iter_mut().zip(&matrix[k * side..]);
        pairs.for_each(|(to, from)| *to = from / pivot);
        for row in matrix.chunks_exact_mut(side) {
            let factor = row[k];
            let pairs = row.iter_mut().zip(&pivot_row);
            pairs.for_each(|(x, p)| *x -= factor * p);
            // Column k of the identity takes the place of the one that was eliminated.
            row[k] = -factor * pivot_row[k];
        }
        matrix[k * side..][..side].copy_from_slice(&pivot_row);
    }
    for (a, b) in swaps.into_iter().rev() {
        (matrix.chunks_exact_mut(side)).for_each(|row| row.swap(a, b));
    }
    log_det
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matrix_that_needs_pivots_is_inverted() {
        let matrix = [0.0, 2.0, 1.0, 1.0, 0.0, 3.0, 4.0, -3.0, 0.0];
        let adjugate = [9.0, -3.0, 6.0, 12.0, -4.0, 1.0, -3.0, 8.0, -2.0];
        for isa in Isa::all() {
            let (inverses, log_dets) = invert(isa, &matrix.repeat(2), 3);
            assert!(log_dets.iter().all(|x| (x - 21_f32.ln()).abs() < 1e-6));
            for (found, expected) in inverses.iter().zip(adjugate.repeat(2)) {
                assert!((found - expected / 21.0).abs() < 1e-6, "{found}");
            }
        }
    }
}
