//! Moves rows along a linear classifier's direction: `x′ = x + α ĥ`.

use ndarray::{Array2, ArrayView1, ArrayView2, s};
use unbraid_metrics::fairness::Probe;

use super::Move;

/// The direction of one variable, in a space whose coordinates from `start` on the head reads.
pub(super) struct Steering {
    pub start: usize,
    pub head: Probe,
    /// The mean coordinates of each of the head's classes.
    pub centres: Array2<f32>,
    /// The variable's class in each of the head's, which may be groups of several attributes.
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
            let logits = x.dot(&self.head.weights) + &self.head.bias;
            let [from, to] = self.ends(logits.view(), step, to);
            let h = &self.head.weights.column(to) - &self.head.weights.column(from);
            let norm = h.dot(&h).sqrt();
            let alpha = match step {
                _ if !norm.is_normal() => 0.0,
                Move::By(alpha) => alpha as f32,
                Move::ToLogit(m) => (m as f32 - (logits[to] - logits[from])) / norm,
                Move::Flip => h.dot(&(&self.centres.row(to) - &x)) / norm,
            };
            if alpha != 0.0 {
                x.scaled_add(alpha / norm, &h);
            }
            alphas.push(alpha);
        }
        (moved, alphas)
    }

    /// The head's likeliest class without the wanted value, and its likeliest with it.
    fn ends(&self, logits: ArrayView1<f32>, step: Move, to: Option<usize>) -> [usize; 2] {
        let likeliest = |is_allowed: &dyn Fn(usize) -> bool| {
            let allowed = (0..logits.len()).filter(|&k| is_allowed(self.classes[k]));
            allowed
                .max_by(|&a, &b| logits[a].total_cmp(&logits[b]))
                .unwrap_or(0)
        };
        let count = self
            .classes
            .iter()
            .fold(0, |count, class| count.max(class + 1));
        let wanted = to.unwrap_or_else(|| match (step, count) {
            (Move::By(_) | Move::ToLogit(_), 2) => 1,
            _ => (self.classes[likeliest(&|_| true)] + 1) % count,
        });
        [
            likeliest(&|class| class != wanted),
            likeliest(&|class| class == wanted),
        ]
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
}
