//! Joint entropy minus the mutual information gap (Do and Tran), normalised as by Carbonneau et al.

use crate::definition::{Definition, Metric};
use crate::input::Defined;
use crate::prepared::LATENT_BINS;
use crate::shared::information::{COUNTING, Information};
use crate::stats::{argmax, gap, mean};
use crate::workspace::Workspace;

pub(super) const JEMMIG: Metric = Metric::new(
    "jemmig",
    "JEMMIG",
    "Like MIG, but also marks down a best latent that holds anything besides its factor.",
    &COUNTING,
    jemmig,
)
.needing_two_latents()
.measuring(Definition::Compact);

fn jemmig(cx: &Workspace) -> Defined<f64> {
    let information = cx.shared::<Information>()?;
    let factors = information.factor_entropy.iter().enumerate();
    Ok(mean(factors.map(|(k, &entropy)| {
        let mutual = information.mutual.column(k);
        let best = information.pairs[[argmax(mutual.iter().copied()), k]];
        let joint_entropy = entropy + best.first_entropy - best.mutual;
        1.0 - (joint_entropy - gap(mutual.iter().copied())) / (entropy + (LATENT_BINS as f64).ln())
    })))
}
