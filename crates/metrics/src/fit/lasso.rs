//! Lasso regression by coordinate descent on the covariances.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

const MAX_SWEEPS: usize = 1000;
const TOLERANCE: f64 = 1e-7;

/// Inputs, ready to be regressed on with any target and penalty.
pub(crate) struct Lasso {
    means: Array1<f64>,
    centred: Array2<f64>,
    covariance: Array2<f64>,
}

pub(crate) struct Linear {
    pub weights: Array1<f64>,
    intercept: f64,
}

impl Lasso {
    /// Takes at least one row.
    pub fn new(inputs: ArrayView2<f64>) -> Self {
        let rows = inputs.nrows() as f64;
        let means = inputs.sum_axis(Axis(0)) / rows;
        let centred = &inputs - &means;
        Self {
            means,
            covariance: centred.t().dot(&centred) / rows,
            centred,
        }
    }

    /// Minimises ‖y − Xw − b‖²/(2N) + α‖w‖₁, for a positive α.
    pub fn fit(&self, target: ArrayView1<f64>, alpha: f64) -> Linear {
        let rows = target.len() as f64;
        let mean = target.sum() / rows;
        // The covariance of each input with the residual.
        let mut unexplained = (&target - mean).dot(&self.centred) / rows;
        let mut weights = Array1::<f64>::zeros(self.means.len());
        for _ in 0..MAX_SWEEPS {
            let mut largest_change = 0.0_f64;
            for (j, covariance) in self.covariance.rows().into_iter().enumerate() {
                let pull = unexplained[j] + covariance[j] * weights[j];
                let shrunk = (pull.abs() - alpha).max(0.0).copysign(pull);
                let change = crate::stats::ratio(shrunk, covariance[j]) - weights[j];
                if change != 0.0 {
                    weights[j] += change;
                    unexplained.scaled_add(-change, &covariance);
                    largest_change = largest_change.max(change.abs());
                }
            }
            if largest_change < TOLERANCE {
                break;
            }
        }
        Linear {
            intercept: mean - weights.dot(&self.means),
            weights,
        }
    }
}

impl Linear {
    pub fn predict(&self, inputs: ArrayView2<f64>) -> Array1<f64> {
        inputs.dot(&self.weights) + self.intercept
    }
}
