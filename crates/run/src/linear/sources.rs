//! Decides whether a table's leading components are a mixture of independent sources, and of how many.

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};
use unbraid_core::Result;

use super::basis::Basis;
use super::ica::{Ica, IcaOptions};
use super::pca::{Pca, covariance};

/// The rows and the starts with which a number of sources is tested.
const ROWS: usize = 5000;
const STARTS: usize = 4;

/// The dependence that a mild nonlinearity leaves among sources, and the most that a linear mixture does.
const MILD: f64 = 0.2;
const SLIGHT: f64 = 0.02;

/// The number of sources among the first `most` components, or 0 if they are no such mixture.
pub(super) fn count(basis: &Basis, most: usize, options: IcaOptions) -> Result<usize> {
    let options = IcaOptions {
        starts: STARTS,
        seed: 0,
        ..options
    };
    let (mut best, mut most_found) = (0, 1);
    for count in candidates(&basis.pca.variances, most) {
        let mut some = basis.white.slice(s![..basis.white.nrows().min(ROWS), ..count]).to_owned();
        some -= &some.mean_axis(Axis(0)).expect("a row");
        let whitening = Pca::of_covariance(&covariance(some.view())).power(-0.5);
        let white = some.dot(&whitening.mapv(|w| w as f32));
        let ica = Ica::of(white.view(), options)?;
        let found = ica.is_found.iter().filter(|&&is_found| is_found).count();
        let dependence = dependence(white.dot(&ica.rotation.mapv(|w| w as f32)).view());
        // ICA allows one Gaussian source. More are accepted only if all are clearly independent.
        let holds = found + 1 >= count && dependence <= MILD || 2 * found >= count && dependence <= SLIGHT;
        if holds && found > most_found {
            (best, most_found) = (count, found);
        }
    }
    Ok(best)
}

/// The numbers worth testing, ascending: where the variances fall most, and the first few that
/// hold most of the variance.
fn candidates(variances: &Array1<f64>, most: usize) -> Vec<usize> {
    let most = most.min(variances.len());
    let share = |count: usize| variances.slice(s![..count]).sum() / variances.slice(s![..most]).sum();
    let fall = |count: usize| variances[count - 1] / variances.get(count).unwrap_or(&0.0);
    let mut steep = Vec::from_iter((2..=most).filter(|&count| fall(count) >= 2.0 && share(count) >= 0.5));
    steep.sort_by(|&a, &b| fall(b).total_cmp(&fall(a)));
    let ample = (2..=most).filter(|&count| share(count) >= 0.8);
    let mut all = Vec::from_iter(steep.into_iter().take(4).chain(ample.take(4)));
    all.sort_unstable();
    all.dedup();
    all
}

/// The squared correlations of each component's sine and cosine with those of the others, less
/// what chance gives. They are summed, and divided by the number of components.
fn dependence(components: ArrayView2<f32>) -> f64 {
    let (rows, count) = components.dim();
    let all = covariance(concatenate![Axis(1), components.sin(), components.cos()].view());
    let excess = Array2::from_shape_fn(all.dim(), |(i, j)| match i % count == j % count {
        true => 0.0,
        false => all[[i, j]].powi(2) / (all[[i, i]] * all[[j, j]]).max(1e-12) - 1.0 / rows as f64,
    });
    excess.sum() / count as f64
}
