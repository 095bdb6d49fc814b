//! Explicitness (Ridgeway and Mozer): how linearly the code separates each factor's classes.

use ndarray::ArrayView1;

use crate::definition::{Computation, Extremes, Metric, Scope};
use crate::fit::logistic::{Problem, logistic_cost};
use crate::input::Defined;
use crate::shared::design::{Design, Examples, standardise_by};
use crate::stats::{mean, ranks};
use crate::workspace::{Part, Workspace};

pub(super) const TEST: Metric = Metric::new(
    "explicitness_test",
    "Explicitness",
    "The ROC AUC of a logistic regression on the whole code, on rows that it has not seen.",
    &REGRESSING,
    |cx| cx.shared::<Explicitness>()?.test.clone(),
)
.in_family("explicitness");

pub(super) const TRAIN: Metric = Metric::new(
    "explicitness_train",
    "Explicitness (training)",
    "The ROC AUC of a logistic regression on the whole code, on its own training rows.",
    &REGRESSING,
    |cx| cx.shared::<Explicitness>()?.train.clone(),
)
.in_family("explicitness")
.in_sample();

static REGRESSING: Computation = Computation {
    name: "explicitness",
    scope: Scope::Split,
    extremes: Extremes::Factors,
    cost: |size| {
        logistic_cost(size.train(), size.latents, size.classes) + 50.0 * size.rows * size.classes
    },
};

struct Explicitness {
    train: Defined<f64>,
    test: Defined<f64>,
}

impl Part for Explicitness {
    fn compute(cx: &Workspace) -> Defined<Self> {
        let design = cx.shared::<Design>()?;
        let (design, progress) = (&*design, &cx.progress);
        design.check_classes()?;
        let by_factor = design.per_factor(|k| {
            let train = design.training(k, usize::MAX)?;
            // A constant latent becomes a column of zeros, which is the same as dropping it.
            let scaled = |rows: &Examples| standardise_by(train.codes.view(), rows.codes.view());
            let model =
                Problem::new(scaled(&train).view(), &train.classes).fit(1.0, &[], progress)?;
            let mean_auc = |rows: &Examples| {
                let probabilities = model.log_probabilities(scaled(rows).view());
                let classes = model.classes.iter().zip(probabilities.columns());
                let areas: Vec<f64> = classes
                    .filter_map(|(&class, p)| auc(p, &rows.classes, class))
                    .collect();
                if areas.is_empty() {
                    let name = &design.factors[k].name;
                    return Err(format!(
                        "factor '{name}' has no class to tell from another on one side of the split"
                    ));
                }
                Ok(mean(areas))
            };
            Ok((
                mean_auc(&train),
                design.test(k).and_then(|test| mean_auc(&test)),
            ))
        })?;
        let (train, test): (Vec<_>, Vec<_>) = by_factor.into_iter().unzip();
        let average = |areas: Vec<_>| areas.into_iter().collect::<Defined<Vec<f64>>>().map(mean);
        Ok(Self {
            train: average(train),
            test: average(test),
        })
    }
}

/// The chance that a row of `class` outscores another row, if there are both.
fn auc(scores: ArrayView1<f64>, classes: &[usize], class: usize) -> Option<f64> {
    let ranks = ranks(&scores.to_vec());
    let own = ranks.iter().zip(classes).filter(|row| *row.1 == class);
    let positives = own.clone().count() as f64;
    let negatives = classes.len() as f64 - positives;
    let wins = own.map(|row| row.0).sum::<f64>() - positives * (positives + 1.0) / 2.0;
    (positives * negatives > 0.0).then(|| wins / (positives * negatives))
}
