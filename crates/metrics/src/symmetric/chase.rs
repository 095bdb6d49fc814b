//! The second stage of finding eigenvalues: from a band to three diagonals.
//!
//! The reflection that clears one column leaves a bulge below the band. Another reflection clears
//! the bulge's first column and leaves a bulge further down, and so on to the end of the matrix.

use std::ops::Range;

use ndarray::Array2;

use super::band::WIDTH;
use super::reflector::{add_scaled, dot, eliminate, reflect};
use crate::fit::vectorised;
use crate::input::Defined;

/// The entries kept of each column, from the diagonal down: the band, and room for a bulge.
const HEIGHT: usize = 2 * WIDTH;

/// The main diagonal and the one below it, of a matrix with the eigenvalues of this band matrix.
/// Both have an entry for each column, so the second ends in a zero.
pub(super) fn tridiagonalise(
    matrix: Array2<f64>,
    poll: &dyn Fn() -> Defined<()>,
) -> Defined<[Vec<f64>; 2]> {
    let n = matrix.nrows();
    let mut band = Band(vec![[0.0; HEIGHT]; n]);
    for (j, column) in band.0.iter_mut().enumerate() {
        (j..n.min(j + WIDTH + 1)).for_each(|i| column[i - j] = matrix[[i, j]]);
    }
    drop(matrix);
    for first in 0..n {
        poll()?;
        vectorised(
            #[inline(always)]
            || {
                let mut column = first;
                for start in (first + 1..n - 1).step_by(WIDTH) {
                    band.clear(column, start..n.min(start + WIDTH));
                    column = start;
                }
            },
        );
    }
    Ok([0, 1].map(|offset| band.0.iter().map(|column| column[offset]).collect()))
}

struct Band(Vec<[f64; HEIGHT]>);

impl Band {
    #[inline(always)]
    fn part(&mut self, rows: Range<usize>, column: usize) -> &mut [f64] {
        &mut self.0[column][rows.start - column..rows.end - column]
    }

    /// Zeroes `column` in all of `rows` but the first, by reflecting those rows and the columns of
    /// the same numbers.
    #[inline(always)]
    fn clear(&mut self, column: usize, rows: Range<usize>) {
        let (mut v, mut w, mut y) = ([0.0; WIDTH], [0.0; WIDTH], [0.0; WIDTH]);
        let (v, w) = (&mut v[..rows.len()], &mut w[..rows.len()]);
        let tau = eliminate(self.part(rows.clone(), column), v);
        for left in column + 1..rows.start {
            reflect(self.part(rows.clone(), left), tau, v);
        }

        // The block on the diagonal becomes A − vwᵀ − wvᵀ, and the one below it B − τ·yvᵀ.
        let below = rows.end..self.0.len().min(rows.end + WIDTH);
        for (k, j) in rows.clone().enumerate() {
            let own = self.part(j..rows.end, j);
            w[k] += dot(own, &v[k..]);
            add_scaled(&mut w[k + 1..], v[k], &own[1..]);
            add_scaled(&mut y, v[k], self.part(below.clone(), j));
        }
        w.iter_mut().for_each(|w| *w *= tau);
        add_scaled(w, -tau / 2.0 * dot(w, v), v);
        for (k, j) in rows.clone().enumerate() {
            let own = self.part(j..rows.end, j);
            for (entry, (v_i, w_i)) in own.iter_mut().zip(v[k..].iter().zip(&w[k..])) {
                *entry -= v_i * w[k] + w_i * v[k];
            }
            add_scaled(self.part(below.clone(), j), -tau * v[k], &y);
        }
    }
}
