//! Sweeps on `P = diag(u)·K·diag(v)`, where `K` is the plan of some earlier potentials.

use ndarray::Array2;

use super::dual::{Gibbs, Potentials};
use crate::Real;
use crate::linalg::{narrow, reduce, rows, rows_mut};
use crate::real::vectorize;

/// Rows that are summed together, and then added to the columns while they are still in cache.
const BLOCK: usize = 4;

/// The state of one side of the plan: its rows or its columns.
#[derive(Clone)]
struct Side<T> {
    /// `u` or `v`
    scales: Vec<T>,
    /// `Kv` or `Kᵀu`
    sums: Vec<T>,
}

pub(super) struct Scaling<'a, T> {
    gibbs: &'a Gibbs<'a, T>,
    kernel: &'a mut Array2<T>,
    /// The potentials that the kernel was made from.
    base: [Vec<f64>; 2],
    /// Whether some entries were too large to store.
    clipped: bool,
    sides: [Side<T>; 2],
    /// A sweep is written here, and kept only if it stayed in range.
    next: [Side<T>; 2],
}

impl<'a, T: Real> Scaling<'a, T> {
    pub fn new(gibbs: &'a Gibbs<T>, potentials: &Potentials, kernel: &'a mut Array2<T>) -> Self {
        let sides = gibbs.weights.map(|weights| Side {
            scales: vec![T::one(); weights.len()],
            sums: vec![T::zero(); weights.len()],
        });
        let mut scaling = Self {
            gibbs,
            kernel,
            base: potentials.0.clone(),
            clipped: false,
            next: sides.clone(),
            sides,
        };
        scaling.reset(potentials);
        scaling
    }

    /// `K = exp(f + g + gain)` and `u = v = 1`.
    pub fn reset(&mut self, potentials: &Potentials) {
        self.base.clone_from(&potentials.0);
        let [f, g] = potentials.0.each_ref().map(|side| narrow::<T>(side));
        let [across, down] = &mut self.sides;
        across.scales.fill(T::one());
        down.scales.fill(T::one());
        down.sums.fill(T::zero());
        let ceiling = T::of(T::REACH);
        let pairs = rows_mut(self.kernel).zip(rows(self.gibbs.gain));
        vectorize(
            #[inline(always)]
            || {
                for ((row, gains), (&f, sum)) in pairs.zip(f.iter().zip(&mut across.sums)) {
                    for (((k, &gain), &g), sum) in
                        row.iter_mut().zip(gains).zip(&g).zip(&mut down.sums)
                    {
                        let exponent = f + g + gain;
                        *k = (if exponent < ceiling {
                            exponent
                        } else {
                            ceiling
                        })
                        .exp_or_zero();
                        *sum += *k;
                    }
                    *sum = reduce([row; 2], T::zero(), |k, _| k, |s, t| s + t);
                }
            },
        );
        self.clipped = across.sums.iter().any(|&sum| sum >= ceiling.exp_or_zero());
    }

    /// Takes one sweep, or changes nothing and returns `false` if a scaling would leave its range.
    pub fn sweep(&mut self, omega: f64) -> bool {
        let update = [0, 1].map(|side| Update {
            side: &self.sides[side],
            weights: self.gibbs.weights[side],
            base: &self.base[side],
            tau: self.gibbs.tau,
        });
        let [across, down] = &mut self.next;
        for (j, v) in down.scales.iter_mut().enumerate() {
            *v = update[1].relaxed(j, self.sides[1].sums[j], omega);
        }
        if self.clipped || !in_range(&down.scales) {
            return false;
        }
        down.sums.fill(T::zero());
        let (kernel, width) = (self.kernel.as_slice().expect("row-major"), down.sums.len());
        vectorize(
            #[inline(always)]
            || {
                for (block, rows) in kernel.chunks(BLOCK * width).enumerate() {
                    // A short last block repeats its first row, with no weight.
                    let (mut k, mut u) = ([&rows[..width]; BLOCK], [T::zero(); BLOCK]);
                    for (r, row) in rows.chunks_exact(width).enumerate() {
                        let i = block * BLOCK + r;
                        let sum =
                            reduce([row, &down.scales], T::zero(), |k, v| k * v, |s, t| s + t);
                        (k[r], u[r]) = (row, update[0].relaxed(i, sum, omega));
                        (across.sums[i], across.scales[i]) = (sum, u[r]);
                    }
                    let columns = k[0].iter().zip(k[1]).zip(k[2].iter().zip(k[3]));
                    for (sum, ((&k0, &k1), (&k2, &k3))) in down.sums.iter_mut().zip(columns) {
                        *sum += (u[0] * k0 + u[1] * k1) + (u[2] * k2 + u[3] * k3);
                    }
                }
            },
        );
        let kept = in_range(&across.scales);
        if kept {
            std::mem::swap(&mut self.sides, &mut self.next);
        }
        kept
    }

    /// How much mass plain updates would move on both sides, as a share of the plan's. For a
    /// balanced problem that is the L1 error of the marginals.
    pub fn error(&self) -> f64 {
        let (mut moved, mut mass) = (0.0, 0.0);
        for (index, side) in self.sides.iter().enumerate() {
            let update = Update {
                side,
                weights: self.gibbs.weights[index],
                base: &self.base[index],
                tau: self.gibbs.tau,
            };
            for (i, (scale, sum)) in side.scales.iter().zip(&side.sums).enumerate() {
                moved += (update.marginal(i, sum.wide()) - scale.wide() * sum.wide()).abs();
                mass += scale.wide() * sum.wide() / 2.0;
            }
        }
        match (self.clipped, moved == 0.0) {
            (true, _) => f64::INFINITY,
            (_, true) => 0.0,
            _ => moved / mass,
        }
    }

    /// Writes the potentials of the present plan.
    pub fn absorb(&self, potentials: &mut Potentials) {
        for ((side, base), potentials) in self.sides.iter().zip(&self.base).zip(&mut potentials.0) {
            for ((potential, base), scale) in potentials.iter_mut().zip(base).zip(&side.scales) {
                *potential = base + scale.wide().ln();
            }
        }
    }

    /// Leaves `P` where the kernel was.
    pub fn into_plan(self) {
        let [across, down] = &self.sides;
        let floor = T::of(T::FLOOR.exp());
        vectorize(
            #[inline(always)]
            || {
                for (row, &u) in rows_mut(self.kernel).zip(&across.scales) {
                    for (k, &v) in row.iter_mut().zip(&down.scales) {
                        let mass = *k * (u * v);
                        *k = if mass < floor { T::zero() } else { mass };
                    }
                }
            },
        );
    }
}

/// Computes the new scalings of one side.
struct Update<'a, T> {
    side: &'a Side<T>,
    weights: &'a [f64],
    base: &'a [f64],
    tau: f64,
}

impl<T: Real> Update<'_, T> {
    /// The mass of point `i` after a plain update, given its `sum` through the kernel.
    #[inline(always)]
    fn marginal(&self, i: usize, sum: f64) -> f64 {
        match self.tau == 1.0 || self.weights[i] == 0.0 {
            true => self.weights[i],
            false => self.weights[i] * ((1.0 - self.tau) * (sum.ln() - self.base[i])).exp(),
        }
    }

    /// `u^(1 − ω)·(marginal / sum)^ω`
    #[inline(always)]
    fn relaxed(&self, i: usize, sum: T, omega: f64) -> T {
        if self.weights[i] == 0.0 {
            return T::one();
        }
        let plain = self.marginal(i, sum.wide()) / sum.wide();
        if omega == 1.0 {
            return T::of(plain);
        }
        let old = self.side.scales[i].wide();
        T::of(old * (plain / old).powf(omega))
    }
}

/// Whether all scalings are in range. NaN, from a kernel row of zeros, is not.
fn in_range<T: Real>(scales: &[T]) -> bool {
    let most = T::of(T::REACH.exp());
    let is_in = |all: bool, &scale: &T| all & (scale < most) & (scale * most > T::one());
    scales.iter().fold(true, is_in)
}
