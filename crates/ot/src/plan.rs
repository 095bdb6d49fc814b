//! A transport plan: how much mass goes from each row to each column.

use ndarray::Array2;

use crate::Real;
use crate::linalg::{flat, rows, rows_mut, sum};

/// Equal weights that sum to 1.
pub fn uniform(points: usize) -> Vec<f64> {
    vec![1.0 / points as f64; points]
}

/// A row-major matrix of masses.
#[derive(Clone, Debug)]
pub struct TransportPlan<T>(pub(crate) Array2<T>);

impl<T: Real> TransportPlan<T> {
    /// `abᵀ`, which pairs the points at random.
    pub(crate) fn independent(a: &[f64], b: &[f64]) -> Self {
        let mut plan = Array2::zeros((a.len(), b.len()));
        for (row, a) in rows_mut(&mut plan).zip(a) {
            row.iter_mut().zip(b).for_each(|(p, b)| *p = T::of(a * b));
        }
        Self(plan)
    }

    /// The masses.
    pub fn matrix(&self) -> &Array2<T> {
        &self.0
    }

    /// `ΣP`
    pub fn mass(&self) -> f64 {
        sum([flat(&self.0); 2], |p, _| p)
    }

    /// The sums of the rows, and of the columns.
    pub fn marginals(&self) -> [Vec<f64>; 2] {
        let mut columns = vec![0.0; self.0.ncols()];
        let add = |row: &[T]| {
            let cells = columns.iter_mut().zip(row);
            cells.for_each(|(sum, p)| *sum += p.wide());
            sum([row; 2], |p, _| p)
        };
        [rows(&self.0).map(add).collect(), columns]
    }

    /// `H(P) = −Σ P ln P`, in nats.
    pub fn entropy(&self) -> f64 {
        let masses = flat(&self.0).iter().map(|p| p.wide());
        masses.filter(|&p| p > 0.0).fold(0.0, |h, p| h - p * p.ln())
    }

    /// `⟨C, P⟩`, for a cost of the plan's shape.
    pub fn cost(&self, cost: &Array2<T>) -> f64 {
        assert_eq!(cost.dim(), self.0.dim());
        let cost = cost.as_standard_layout();
        let cost = cost.as_slice().expect("just made so");
        sum([cost, flat(&self.0)], |c, p| c * p)
    }

    /// `Σ P ln(P / abᵀ)`
    pub fn relative_entropy(&self, a: &[f64], b: &[f64]) -> f64 {
        let [p, q] = self.marginals();
        let cross = |p: &[f64], a: &[f64]| -> f64 {
            let used = p.iter().zip(a).filter(|&(&p, _)| p > 0.0);
            used.map(|(p, a)| p * a.ln()).sum()
        };
        -self.entropy() - cross(&p, a) - cross(&q, b)
    }

    /// `Σ |P − Q|`
    pub(crate) fn distance(&self, other: &Self) -> f64 {
        sum([flat(&self.0), flat(&other.0)], |p, q| (p - q).abs())
    }

    /// Moves to a nearby plan whose marginals are exactly `a` and `b` (Altschuler et al., 2017).
    pub(crate) fn round(&mut self, a: &[f64], b: &[f64]) {
        let shrink = |have: f64, want: f64| T::of(if have > want { want / have } else { 1.0 });
        let [p, _] = self.marginals();
        for (row, (&p, &a)) in rows_mut(&mut self.0).zip(p.iter().zip(a)) {
            row.iter_mut().for_each(|mass| *mass *= shrink(p, a));
        }
        let [_, q] = self.marginals();
        for row in rows_mut(&mut self.0) {
            for (mass, (&q, &b)) in row.iter_mut().zip(q.iter().zip(b)) {
                *mass *= shrink(q, b);
            }
        }
        let lacking = |want: &[f64], have: Vec<f64>| -> Vec<f64> {
            let both = want.iter().zip(have);
            both.map(|(want, have)| (want - have).max(0.0)).collect()
        };
        let [p, q] = self.marginals();
        let (p, q) = (lacking(a, p), lacking(b, q));
        let total: f64 = q.iter().sum();
        if total > 0.0 {
            let shares: Vec<f64> = q.iter().map(|q| q / total).collect();
            self.0 += &Self::independent(&p, &shares).0;
        }
    }
}
