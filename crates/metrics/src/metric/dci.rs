//! Disentanglement, completeness and informativeness (Eastwood and Williams), from boosted trees.

use crate::definition::{Definition, Metric};
use crate::input::Defined;
use crate::shared::boosted::{BOOSTING, Boosted, Predictions};
use crate::shared::importance;
use crate::stats::mean;
use crate::workspace::Workspace;

pub(crate) const DISENTANGLEMENT: Metric = Metric::new(
    "dci_disentanglement",
    "DCI disentanglement",
    "How nearly each latent helps to predict one factor alone.",
    &BOOSTING,
    |cx| {
        Ok(importance::disentanglement(
            cx.shared::<Boosted>()?.importance.view(),
        ))
    },
)
.in_family("dci")
.by_default()
.needing_two_factors()
.measuring(Definition::Modular);

pub(super) const COMPLETENESS: Metric = Metric::new(
    "dci_completeness",
    "DCI completeness",
    "How nearly each factor is predicted from one latent alone.",
    &BOOSTING,
    |cx| {
        Ok(importance::completeness(
            cx.shared::<Boosted>()?.importance.view(),
        ))
    },
)
.in_family("dci")
.by_default()
.needing_two_latents()
.measuring(Definition::Compact);

pub(super) const INFORMATIVENESS_TEST: Metric = Metric::new(
    "dci_informativeness_test",
    "DCI informativeness",
    "How accurately boosted trees predict the factors on rows that they have not seen.",
    &BOOSTING,
    |cx| Ok(cx.shared::<Predictions>()?.mean_accuracy),
)
.in_family("dci")
.by_default();

pub(super) const INFORMATIVENESS_TRAIN: Metric = Metric::new(
    "dci_informativeness_train",
    "DCI informativeness (training)",
    "How accurately boosted trees predict the factors on their own training rows.",
    &BOOSTING,
    training_accuracy,
)
.in_family("dci")
.memorised();

fn training_accuracy(cx: &Workspace) -> Defined<f64> {
    let boosted = cx.shared::<Boosted>()?;
    Ok(mean(
        boosted.models.iter().map(|model| model.training_accuracy),
    ))
}
