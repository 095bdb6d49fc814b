//! The mutual information gap (Chen et al.), and its converse over latents (Li et al.).

use ndarray::Axis;

use crate::definition::{Definition, Metric};
use crate::input::Defined;
use crate::shared::information::{COUNTING, Information};
use crate::shared::mean_gap;
use crate::stats::ratio;
use crate::workspace::Workspace;

pub(super) const MIG: Metric = Metric::new(
    "mig",
    "MIG",
    "How much more each factor's best latent tells of it than the second best.",
    &COUNTING,
    mig,
)
.by_default()
.needing_two_latents()
.measuring(Definition::Compact);

pub(super) const MIG_SUP: Metric = Metric::new(
    "mig_sup",
    "MIG-sup",
    "How much more each latent tells of its main factor than of the next.",
    &COUNTING,
    mig_sup,
)
.needing_two_factors()
.measuring(Definition::Modular);

pub(super) const MIG_SUP_LATENT_ENTROPY: Metric = Metric::new(
    "mig_sup_latent_entropy",
    "MIG-sup (by latent entropy)",
    "MIG-sup as Carbonneau et al. compute it, dividing by the latent's entropy.",
    &COUNTING,
    mig_sup_by_latent_entropy,
)
.needing_two_factors()
.measuring(Definition::Modular);

fn mig(cx: &Workspace) -> Defined<f64> {
    Ok(mean_gap(cx.shared::<Information>()?.normalised().view()))
}

fn mig_sup(cx: &Workspace) -> Defined<f64> {
    Ok(mean_gap(cx.shared::<Information>()?.normalised().t()))
}

fn mig_sup_by_latent_entropy(cx: &Workspace) -> Defined<f64> {
    let information = cx.shared::<Information>()?;
    let shares = information
        .pairs
        .mapv(|pair| ratio(pair.mutual, pair.first_entropy));
    Ok(mean_gap(
        shares.select(Axis(0), &information.varying_latents()?).t(),
    ))
}
