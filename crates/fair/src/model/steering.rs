//! Moves rows along a linear classifier's direction: `x′ = x + α ĥ`.

use std::fmt;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut1, s};
use serde::{Serialize, Serializer};
use unbraid_metrics::linear::Probe;

/// How far a row is moved.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Move {
    /// By `α`, in units of the latent space, whose coordinates have a deviation of about 1.
    By(f64),
    /// Until the head's logit for the wanted class, less that of its nearest rival, is this.
    ToLogit(f64),
    /// As far along the direction as the wanted class's mean.
    Flip,
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::By(0.0) => f.write_str("0"),
            Self::By(alpha) => write!(f, "{alpha:+}"),
            Self::ToLogit(logit) => write!(f, "logit {logit}"),
            Self::Flip => f.write_str("flip"),
        }
    }
}

/// Serialises as its text.
impl Serialize for Move {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// With more than two classes, a move is repeated this many times against the leading rival class,
/// so that the wanted class ends up ahead of all.
const ROUNDS: usize = 50;

/// The direction of one variable, given by a linear head that reads the coordinates from `start`
/// on.
pub(crate) struct Steering {
    pub start: usize,
    pub head: Probe,
    /// The mean coordinates of each of the head's classes.
    pub centres: Array2<f32>,
    /// The variable's class for each of the head's classes, which may be combinations of several
    /// attributes.
    pub classes: Vec<usize>,
}

impl Steering {
    /// The moved rows, and each one's `α`.
    pub fn apply(
        &self,
        rows: ArrayView2<f32>,
        step: Move,
        to: Option<usize>,
    ) -> (Array2<f32>, Vec<f32>) {
        let (mut moved, mut alphas) = (rows.to_owned(), Vec::new());
        let mut read = moved.slice_mut(s![.., self.start..self.start + self.centres.ncols()]);
        for mut x in read.rows_mut() {
            let start = x.to_owned();
            let wanted = to.unwrap_or_else(|| self.default_class(x.view(), step));
            let mut alpha = self.advance(&mut x, step, wanted, f32::MIN);
            // Overtaking one rival class can leave a third one in the lead.
            let has_rivals = self.classes.len() > 2 && !matches!(step, Move::By(_));
            if has_rivals && alpha > 0.0 {
                for _ in 0..ROUNDS {
                    self.advance(&mut x, step, wanted, 0.0);
                }
                alpha = (&x - &start).pow2().sum().sqrt();
            }
            alphas.push(alpha);
        }
        (moved, alphas)
    }

    fn logits(&self, x: ArrayView1<f32>) -> Array1<f32> {
        x.dot(&self.head.weights) + &self.head.bias
    }

    /// Moves from the likeliest rival towards the `wanted` class, by `least` or more. Returns `α`.
    fn advance(&self, x: &mut ArrayViewMut1<f32>, step: Move, wanted: usize, least: f32) -> f32 {
        let logits = self.logits(x.view());
        let from = self.likeliest(&logits, |class| class != wanted);
        let to = self.likeliest(&logits, |class| class == wanted);
        let h = &self.head.weights.column(to) - &self.head.weights.column(from);
        let norm = h.dot(&h).sqrt();
        let alpha = match step {
            _ if !norm.is_normal() => return 0.0,
            Move::By(alpha) => alpha as f32,
            Move::ToLogit(m) => (m as f32 - (logits[to] - logits[from])) / norm,
            Move::Flip => h.dot(&(&self.centres.row(to) - &*x)) / norm,
        };
        x.scaled_add(alpha.max(least) / norm, &h);
        alpha
    }

    /// The head's likeliest class among those whose class in the variable satisfies `is_allowed`.
    fn likeliest(&self, logits: &Array1<f32>, is_allowed: impl Fn(usize) -> bool) -> usize {
        let allowed = (0..logits.len()).filter(|&k| is_allowed(self.classes[k]));
        allowed
            .max_by(|&a, &b| logits[a].total_cmp(&logits[b]))
            .unwrap_or(0)
    }

    fn default_class(&self, x: ArrayView1<f32>, step: Move) -> usize {
        let count = self.classes.iter().max().map_or(1, |last| last + 1);
        match (step, count) {
            (Move::By(_) | Move::ToLogit(_), 2) => 1,
            _ => (self.classes[self.likeliest(&self.logits(x), |_| true)] + 1) % count,
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn each_move_goes_as_far_as_it_says_and_only_in_its_block() {
        let steering = Steering {
            start: 1,
            head: Probe {
                weights: array![[0.0, 3.0], [0.0, 4.0]],
                bias: array![0.0, 1.0],
            },
            centres: array![[-0.6, -0.8], [1.2, 1.6]],
            classes: vec![0, 1],
        };
        let rows = array![[7.0, 0.6, 0.8], [7.0, -1.2, -1.6]];
        let alphas = |step, to| steering.apply(rows.view(), step, to).1;
        let close = |found: Vec<f32>, expected: [f32; 2]| {
            assert!(
                (0..2).all(|k| (found[k] - expected[k]).abs() < 1e-5),
                "{found:?}"
            );
        };
        // The logits are 6 and −9, and the centres lie at −1 and 2 along the direction.
        close(alphas(Move::ToLogit(1.0), None), [-1.0, 2.0]);
        close(alphas(Move::Flip, None), [2.0, 4.0]);
        close(alphas(Move::Flip, Some(1)), [1.0, 4.0]);
        let (moved, _) = steering.apply(rows.view(), Move::By(1.0), Some(0));
        assert!(
            (&moved.row(0) - array![7.0, 0.0, 0.0])
                .iter()
                .all(|x| x.abs() < 1e-5)
        );
    }

    #[test]
    fn a_move_passes_a_class_that_lies_between() {
        let steering = Steering {
            start: 0,
            head: Probe {
                weights: array![[-1.0, 0.0, 1.0], [0.0, 1.0, 0.0]],
                bias: array![0.0, 0.0, 0.0],
            },
            centres: array![[-4.0, 0.0], [0.0, 4.0], [4.0, 0.0]],
            classes: vec![0, 1, 2],
        };
        for step in [Move::ToLogit(2.0), Move::Flip] {
            let (moved, _) = steering.apply(array![[-9.0, 6.0]].view(), step, Some(2));
            let logits = steering.logits(moved.row(0));
            assert!(logits[2] > logits[0].max(logits[1]) + 1.99, "{logits}");
        }
    }
}
