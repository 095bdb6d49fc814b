//! The first stage of finding eigenvalues: from a full matrix to a band with the same eigenvalues.

use ndarray::{Array2, ArrayViewMut2, Axis, concatenate, s};

use super::products::{add_to_lower, multiply};
use super::reflector::{eliminate, reflect};
use crate::fit::vectorised;
use crate::input::Defined;

/// The diagonals that are left below the main one. More make this stage faster and the next slower.
pub(super) const WIDTH: usize = 64;

/// Zeroes the lower triangle of `matrix` outside the band, [`WIDTH`] columns at a time.
pub(super) fn reduce(matrix: &mut Array2<f64>, poll: &dyn Fn() -> Defined<()>) -> Defined<()> {
    for start in (WIDTH..matrix.nrows() - 1).step_by(WIDTH) {
        poll()?;
        let (v, t) = triangulate(matrix.slice_mut(s![start.., start - WIDTH..start]));
        // With Q = I − VTVᵀ, the rest of the matrix becomes QᵀAQ = A − VWᵀ − WVᵀ.
        let rest = matrix.slice_mut(s![start.., start..]);
        let x = multiply(rest.view(), v.view()).dot(&t);
        let w = &x - &v.dot(&(t.t().dot(&v.t().dot(&x)) / 2.0));
        let [vw, wv] = [[v.view(), w.view()], [w.view(), v.view()]]
            .map(|pair| concatenate(Axis(1), &pair).expect("two matrices of one shape"));
        add_to_lower(-1.0, vw.view(), wv.view(), rest);
    }
    Ok(())
}

/// Replaces `panel` by the `R` of its QR factorisation. Returns `V` and `T`, where `Q = I − VTVᵀ`.
fn triangulate(mut panel: ArrayViewMut2<f64>) -> (Array2<f64>, Array2<f64>) {
    let (height, count) = (panel.nrows(), panel.nrows().min(WIDTH));
    // The transposes have each column in one piece.
    let mut columns = panel.t().as_standard_layout().into_owned();
    let (mut v, mut t) = (
        Array2::zeros((count, height)),
        Array2::zeros((count, count)),
    );
    let [all, vectors] = [&mut columns, &mut v].map(|x| x.as_slice_mut().expect("row-major"));
    vectorised(
        #[inline(always)]
        || {
            for (j, vector) in vectors.chunks_mut(height).enumerate() {
                let (own, later) = all[j * height..].split_at_mut(height);
                let tau = eliminate(&mut own[j..], &mut vector[j..]);
                for column in later.chunks_mut(height) {
                    reflect(&mut column[j..], tau, &vector[j..]);
                }
                t[[j, j]] = tau;
            }
        },
    );
    panel.assign(&columns.t());
    let overlaps = v.dot(&v.t());
    for j in 1..count {
        let column = t.slice(s![..j, ..j]).dot(&overlaps.slice(s![j, ..j])) * -t[[j, j]];
        t.slice_mut(s![..j, j]).assign(&column);
    }
    (v.reversed_axes(), t)
}
