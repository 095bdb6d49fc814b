//! Rotates principal components that are no mixture of independent sources.
//!
//! Forcing such components to be uncorrelated splits one cause among several. So they are rotated
//! as perpendicular directions among the table's values, and their latents may correlate.

use ndarray::{Array2, ArrayView2, Axis, concatenate};

use super::ica::{Ica, orthogonal};
use super::pca::Pca;

/// A leading component stays as it is if its variance is so many times that of the next.
const DISTINCT: f64 = 1.5;

/// How many of the first components are not rotated. Each is a factor that most values share, and
/// a rotation would split it.
pub(super) fn distinct(variances: &[f64]) -> usize {
    variances
        .windows(2)
        .take_while(|pair| pair[0] >= DISTINCT * pair[1])
        .count()
}

/// An orthogonal matrix that keeps the directions that `ica` found. It turns the other `axes`,
/// `[values, components]`, so that each involves few values.
pub(super) fn of_axes(axes: ArrayView2<f64>, ica: &Ica) -> Array2<f64> {
    let all = 0..ica.is_found.len();
    let (found, others): (Vec<_>, Vec<_>) = all.partition(|&k| ica.is_found[k]);
    let [found, others] = [found, others].map(|some| ica.rotation.select(Axis(1), &some));
    // Starting from the principal axes makes the result ignore where ICA left the others.
    let ranks = ndarray::Array1::from_iter((1..=others.nrows()).map(|k| 1.0 / k as f64));
    let others = others.dot(&Pca::of_covariance(&(&others.t() * &ranks).dot(&others)).axes);
    concatenate![Axis(1), found, others.dot(&varimax(&axes.dot(&others)))]
}

/// The rotation that maximises the variance of each column's squared `loadings` (Kaiser, 1958).
fn varimax(loadings: &Array2<f64>) -> Array2<f64> {
    let mut rotation = Array2::eye(loadings.ncols());
    for _ in 0..100 {
        let rotated = loadings.dot(&rotation);
        let means = rotated.pow2().mean_axis(Axis(0)).expect("a value");
        let gradient = loadings.t().dot(&(rotated.powi(3) - &rotated * &means));
        // Adding to the last rotation damps the step, which could otherwise swing between two.
        let damping = gradient.pow2().sum().sqrt() / loadings.ncols() as f64;
        let Some(next) = orthogonal(&(gradient + &rotation * damping)) else {
            break;
        };
        let change = (&next - &rotation).pow2().sum();
        rotation = next;
        if change < 1e-8 {
            break;
        }
    }
    rotation
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::varimax;

    #[test]
    fn varimax_recovers_loadings_on_separate_values() {
        let sparse = array![[0.8, 0.0], [0.6, 0.0], [0.0, 0.6], [0.0, 0.8], [0.0, 0.0]];
        let (sin, cos) = 0.5_f64.sin_cos();
        let mixed = sparse.dot(&array![[cos, sin], [-sin, cos]]);
        let error = (mixed.dot(&varimax(&mixed)) - sparse).abs().sum();
        assert!(error < 1e-3, "{error}");
    }
}
