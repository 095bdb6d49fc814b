//! A Sinkhorn sweep in the log domain, which is slower but cannot overflow.

use super::dual::{Gibbs, Potentials};
use crate::Real;
use crate::linalg::{larger, narrow, reduce, rows};
use crate::real::vectorize;

/// `g_j ← (1 − ω)·g_j + ω·(ln b_j − τ·LSE_i(f_i + gain_ij))`, and then `f` likewise.
pub(super) fn sweep<T: Real>(gibbs: &Gibbs<T>, Potentials([f, g]): &mut Potentials, omega: f64) {
    let update = |potentials: &mut [f64], weights: &[f64], sums: Vec<f64>| {
        for ((potential, &weight), sum) in potentials.iter_mut().zip(weights).zip(sums) {
            if weight > 0.0 {
                *potential = (1.0 - omega) * *potential + omega * (weight.ln() - gibbs.tau * sum);
            }
        }
    };
    let [a, b] = gibbs.weights;
    update(g, b, log_column_sums(gibbs, &narrow(f)));
    update(f, a, log_row_sums(gibbs, &narrow(g)));
}

fn log_column_sums<T: Real>(gibbs: &Gibbs<T>, f: &[T]) -> Vec<f64> {
    let width = gibbs.gain.ncols();
    let (mut tops, mut sums) = (vec![T::neg_infinity(); width], vec![T::zero(); width]);
    vectorize(
        #[inline(always)]
        || {
            for (row, &f) in rows(gibbs.gain).zip(f) {
                for (top, &gain) in tops.iter_mut().zip(row) {
                    *top = larger(*top, f + gain);
                }
            }
            for (row, &f) in rows(gibbs.gain).zip(f) {
                for ((sum, &top), &gain) in sums.iter_mut().zip(&tops).zip(row) {
                    *sum += (f + gain - top).exp_or_zero();
                }
            }
        },
    );
    let both = tops.iter().zip(sums);
    both.map(|(top, sum)| top.wide() + sum.wide().ln())
        .collect()
}

fn log_row_sums<T: Real>(gibbs: &Gibbs<T>, g: &[T]) -> Vec<f64> {
    let mut terms = vec![T::zero(); g.len()];
    let log_sum = |row: &[T]| {
        vectorize(
            #[inline(always)]
            || {
                let top = reduce([row, g], T::neg_infinity(), |gain, g| gain + g, larger);
                for ((term, &gain), &g) in terms.iter_mut().zip(row).zip(g) {
                    *term = (gain + g - top).exp_or_zero();
                }
                let sum = reduce([&terms; 2], T::zero(), |term, _| term, |s, t| s + t);
                top.wide() + sum.wide().ln()
            },
        )
    };
    rows(gibbs.gain).map(log_sum).collect()
}
