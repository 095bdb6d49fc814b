//! Modularity (Ridgeway and Mozer).

use ndarray::ArrayView2;

use crate::definition::{Definition, Metric};
use crate::input::Defined;
use crate::shared::information::{COUNTING, Information};
use crate::stats::{max, mean};
use crate::workspace::Workspace;

pub(super) const MODULARITY: Metric = Metric::new(
    "modularity",
    "Modularity",
    "How nearly each latent tells of one factor alone, however little it tells.",
    &COUNTING,
    modularity,
)
.by_default()
.needing_two_factors()
.measuring(Definition::Modular);

fn modularity(cx: &Workspace) -> Defined<f64> {
    Ok(of_strengths(cx.shared::<Information>()?.mutual.view()))
}

/// The modularity of a (latents, factors) matrix.
pub(crate) fn of_strengths(strengths: ArrayView2<f64>) -> f64 {
    let squares = strengths.pow2();
    let others = (squares.ncols() - 1) as f64;
    mean(squares.rows().into_iter().map(|latent| {
        let top = max(latent.iter().copied());
        if top == 0.0 {
            0.0
        } else {
            1.0 - (latent.sum() - top) / (top * others)
        }
    }))
}
