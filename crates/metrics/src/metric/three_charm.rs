//! 3CharM (Sepliarskaia et al.), also known as DCIMIG.

use crate::definition::{Definition, Metric};
use crate::input::Defined;
use crate::shared::information::{COUNTING, Information};
use crate::stats::{argmax, gap};
use crate::workspace::Workspace;

pub(super) const THREE_CHARM: Metric = Metric::new(
    "3charm",
    "3CharM",
    "How much of the factors' information sits in latents that each carry one factor.",
    &COUNTING,
    three_charm,
)
.by_default()
.needing_two_factors()
.measuring(Definition::Informative);

fn three_charm(cx: &Workspace) -> Defined<f64> {
    let information = cx.shared::<Information>()?;
    let mut best_gap = vec![0.0_f64; information.mutual.ncols()];
    for latent in information.mutual.rows() {
        let factor = argmax(latent.iter().copied());
        best_gap[factor] = best_gap[factor].max(gap(latent.iter().copied()));
    }
    Ok(best_gap.iter().sum::<f64>() / information.factor_entropy.sum())
}
