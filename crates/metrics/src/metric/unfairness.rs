//! Unfairness (Locatello et al.): how much a prediction of one factor depends on another.

use ndarray::{Array2, Axis};

use crate::definition::{Computation, Extremes, Metric, Scope};
use crate::input::Defined;
use crate::random::Purpose;
use crate::shared::boosted::{BOOSTING, Boosted, Predictions};
use crate::shared::design::Design;
use crate::shared::sampler::FactorGrid;
use crate::stats::mean;
use crate::workspace::Workspace;

/// Factor vectors drawn for each sensitive factor.
const DRAWS: usize = 100;

pub(super) const OBSERVATIONAL: Metric = Metric::new(
    "unfairness_observational",
    "Unfairness (observed)",
    "How much the predictions of one factor differ between the observed classes of another.",
    &BOOSTING,
    observational,
)
.in_family("unfairness")
.lower_is_better()
.needing_two_factors();

pub(super) const INTERVENTIONAL: Metric = Metric::new(
    "unfairness_interventional",
    "Unfairness",
    "How much the predictions of one factor change when another is changed.",
    &INTERVENING,
    interventional,
)
.in_family("unfairness")
.lower_is_better()
.only_if(|input| input.interventions)
.needing_two_factors();

static INTERVENING: Computation = Computation {
    name: "unfairness",
    scope: Scope::Model,
    extremes: Extremes::None,
    cost: |size| 500.0 * DRAWS as f64 * size.classes * size.classes,
};

fn observational(cx: &Workspace) -> Defined<f64> {
    let (design, predictions) = (cx.shared::<Design>()?, cx.shared::<Predictions>()?);
    let mut by_pair = Vec::new();
    for (t, (rows, predicted)) in predictions.by_factor.iter().enumerate() {
        for (s, sensitive) in design
            .factors
            .iter()
            .enumerate()
            .filter(|factor| factor.0 != t)
        {
            let mut counts = Array2::zeros((sensitive.count, design.factors[t].count));
            for (&row, &prediction) in rows.iter().zip(predicted) {
                if let Some(class) = sensitive.classes[row] {
                    counts[[class as usize, prediction]] += 1.0;
                }
            }
            by_pair.push(disparity(&counts).ok_or_else(|| {
                let (a, b) = (&design.factors[t].name, &design.factors[s].name);
                format!("no test row has both factor '{a}' and factor '{b}'")
            })?);
        }
    }
    Ok(mean(by_pair))
}

fn interventional(cx: &Workspace) -> Defined<f64> {
    let grid = FactorGrid::new(cx)?;
    let (factors, boosted) = (&cx.table.factors, cx.shared::<Boosted>()?);
    let mut by_pair = Vec::new();
    for (s, sensitive) in factors.iter().enumerate() {
        let values = grid.sizes[sensitive.source];
        let mut classes = grid.classes(DRAWS, &mut cx.settings.seed.stream(Purpose::Unfairness, s));
        let targets = (0..factors.len()).filter(|&t| t != s);
        let mut tallies: Vec<_> = targets
            .map(|t| (t, Array2::zeros((values, factors[t].count))))
            .collect();
        for value in 0..values {
            classes.column_mut(sensitive.source).fill(value);
            let codes = grid.encode(classes.view())?;
            for (t, counts) in &mut tallies {
                for prediction in boosted.models[*t].predict(codes.view()) {
                    counts[[value, prediction]] += 1.0;
                }
            }
        }
        by_pair.extend(tallies.iter().filter_map(|(_, counts)| disparity(counts)));
    }
    Ok(mean(by_pair))
}

/// The mean total variation between each sensitive value's predictions and the pooled ones, from
/// counts of (sensitive values, predictions).
fn disparity(counts: &Array2<f64>) -> Option<f64> {
    let total = counts.sum();
    let pooled = counts.sum_axis(Axis(0)) / total;
    let values = counts.rows().into_iter();
    let misplaced = values.map(|own| (&own - &pooled * own.sum()).abs().sum() / 2.0);
    (total > 0.0).then(|| misplaced.sum::<f64>() / total)
}
