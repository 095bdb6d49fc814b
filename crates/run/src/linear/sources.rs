//! Decides whether a table's leading components are a mixture of independent sources, and of how many.
//!
//! Sources are called bent here if they are mixed nonlinearly, so that the rows lie on a curved surface.

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};
use unbraid_core::Result;

use super::basis::Basis;
use super::ica::{Ica, IcaOptions, whitened};
use super::pca::covariance;

/// The rows and the starts with which a number of sources is tested.
const ROWS: usize = 5000;
const STARTS: usize = 4;

/// For each source, the dependence that a mild nonlinearity leaves among sources, and the most that a linear mixture does.
const MILD: f64 = 0.2;
const SLIGHT: f64 = 0.02;

/// A component that adds more than this to the summed dependence is a function of the others.
const REDUNDANT: f64 = 0.45;

/// Sources that hold this share of the variance may be all there is.
const MOST_VARIANCE: f64 = 0.9;

/// If the variances fall by this factor after some bent sources, the later components only describe
/// the surface's curvature.
const CLIFF: f64 = 5.0;

#[derive(Clone, Copy, Default)]
pub(super) struct Sources {
    /// How many there are; 0 if the components are no such mixture.
    pub count: usize,
    /// How many of them are stable and not Gaussian.
    found: usize,
    /// Their summed dependence.
    dependence: f64,
    /// Their share of the variance of all the components that were searched.
    share: f64,
    /// Whether the variances fall off a cliff after them.
    ends_clearly: bool,
}

impl Sources {
    /// The sources among the first `most` components.
    pub fn of(basis: &Basis, most: usize, options: IcaOptions) -> Result<Self> {
        let (mut best, variances) = (Self::default(), &basis.pca.variances);
        for count in candidates(variances, most) {
            let next = Self::test(basis, count, most, options)?;
            let allowed = best.dependence + REDUNDANT * (count - best.count) as f64;
            let is_needed = best.share < MOST_VARIANCE || next.dependence <= allowed;
            if next.holds() && next.found > best.found.max(1) && is_needed {
                best = next;
                if best.are_bent_and_all() && best.ends_clearly {
                    break;
                }
            }
        }
        Ok(best)
    }

    fn test(basis: &Basis, count: usize, most: usize, options: IcaOptions) -> Result<Self> {
        let some = basis
            .white
            .slice(s![..basis.white.nrows().min(ROWS), ..count]);
        let (white, _) = whitened(some.to_owned());
        let ica = Ica::of(
            white.view(),
            IcaOptions {
                starts: STARTS,
                seed: 0,
                ..options
            },
        )?;
        Ok(Self {
            count,
            ends_clearly: fall(&basis.pca.variances, count) >= CLIFF,
            share: share(&basis.pca.variances, count, most),
            found: ica.is_found.iter().filter(|&&is_found| is_found).count(),
            dependence: dependence(white.dot(&ica.rotation.mapv(|w| w as f32)).view()),
        })
    }

    /// The latents that bent sources need. Further ones would take their curvature, which the nonlinear
    /// part is for. Without a clear end one is spare, since a lost source costs more than an idle latent.
    pub fn latents(self) -> Option<usize> {
        (self.are_bent_and_all()).then_some(self.count + usize::from(!self.ends_clearly))
    }

    /// Whether they are mixed nonlinearly, and the other components are only their curvature.
    fn are_bent_and_all(self) -> bool {
        self.are_bent() && self.share >= MOST_VARIANCE
    }

    /// Whether they depend on each other more than in a linear mixture.
    fn are_bent(self) -> bool {
        self.dependence > SLIGHT * self.count as f64
    }

    /// ICA allows one Gaussian source. More are accepted only if all are clearly independent.
    fn holds(self) -> bool {
        match self.are_bent() {
            true => self.found + 1 >= self.count && self.dependence <= MILD * self.count as f64,
            false => 2 * self.found >= self.count,
        }
    }
}

/// The variance of the first `count` components, as a share of that of the first `most`.
fn share(variances: &Array1<f64>, count: usize, most: usize) -> f64 {
    let sum = |count| variances.iter().take(count).sum::<f64>();
    sum(count) / sum(most)
}

/// The variance of the last of `count` components over that of the next.
fn fall(variances: &Array1<f64>, count: usize) -> f64 {
    variances[count - 1] / variances.get(count).unwrap_or(&0.0)
}

/// The numbers worth testing, ascending: where the variances fall most, and the first few that
/// hold most of the variance.
fn candidates(variances: &Array1<f64>, most: usize) -> Vec<usize> {
    let most = most.min(variances.len());
    let share = |count| share(variances, count, most);
    let fall = |count| fall(variances, count);
    let mut steep =
        Vec::from_iter((2..=most).filter(|&count| fall(count) >= 2.0 && share(count) >= 0.5));
    steep.sort_by(|&a, &b| fall(b).total_cmp(&fall(a)));
    let ample = (2..=most).filter(|&count| share(count) >= 0.8);
    let mut all = Vec::from_iter(steep.into_iter().take(4).chain(ample.take(4)));
    all.sort_unstable();
    all.dedup();
    all
}

/// The squared correlations of each component's sine and cosine with those of the others, less
/// what chance gives. They are summed.
fn dependence(components: ArrayView2<f32>) -> f64 {
    let (rows, count) = components.dim();
    let all = covariance(concatenate![Axis(1), components.sin(), components.cos()].view());
    let excess = Array2::from_shape_fn(all.dim(), |(i, j)| match i % count == j % count {
        true => 0.0,
        false => all[[i, j]].powi(2) / (all[[i, i]] * all[[j, j]]).max(1e-12) - 1.0 / rows as f64,
    });
    excess.sum()
}
