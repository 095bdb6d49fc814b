//! The problem and its solution as the sweeps see them, in units of ε.

use ndarray::Array2;

/// A checked problem, with everything in units of ε.
pub(crate) struct Gibbs<'a, T> {
    /// `−C/ε`
    pub gain: &'a Array2<T>,
    pub weights: [&'a [f64]; 2],
    /// `ρ/(ρ + ε)`, which is 1 for a balanced problem.
    pub tau: f64,
}

/// `f/ε` and `g/ε`, where `P_ij = exp((f_i + g_j − C_ij)/ε)`.
#[derive(Clone, Debug)]
pub struct Potentials(pub(super) [Vec<f64>; 2]);

impl Potentials {
    /// The potentials of the independent plan `abᵀ` under zero cost.
    pub(crate) fn independent(weights: [&[f64]; 2]) -> Self {
        Self(weights.map(|side| side.iter().map(|weight| weight.ln()).collect()))
    }

    /// Zero potentials, with −∞ for points of no weight so that they are left out.
    pub(super) fn zero(weights: [&[f64]; 2]) -> Self {
        let zero = |&weight: &f64| if weight > 0.0 { 0.0 } else { f64::NEG_INFINITY };
        Self(weights.map(|side| side.iter().map(zero).collect()))
    }
}
