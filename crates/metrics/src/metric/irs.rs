//! The interventional robustness score (Suter et al.), as disentanglement_lib computes it.

use crate::definition::{Computation, Definition, Extremes, Metric, Scope};
use crate::input::Defined;
use crate::prepared::{Extent, LATENT_BINS, Labels};
use crate::stats::{centre, max, mean, pick, quantile, weighted_mean};
use crate::workspace::Workspace;

const QUANTILE: f64 = 0.99;

pub(super) const IRS: Metric = Metric::new(
    "irs",
    "IRS",
    "How little each latent moves while its own factor is held fixed.",
    &DEVIATIONS,
    irs,
)
// Within one value of a factor, a latent can deviate by up to twice its overall deviation.
.between(-1.0, 1.0)
.measuring(Definition::Modular);

static DEVIATIONS: Computation = Computation {
    name: "robustness",
    scope: Scope::EveryRow,
    extremes: Extremes::All,
    cost: |size| size.rows * size.latents * (5.0 + 9.0 * size.factors),
};

fn irs(cx: &Workspace) -> Defined<f64> {
    let table = cx.table;
    let factors: Vec<_> = table.factors.iter().map(rows_by_value).collect();
    let latents = table.map_columns(&cx.progress, |j, z| {
        let (extent, middle) = (table.extent(j, z), centre(z));
        let reach = (extent.high - middle).max(middle - extent.low);
        let robustness = |values: &Vec<Vec<usize>>| {
            1.0 - mean(values.iter().map(|rows| deviation(pick(z, rows)))) / reach
        };
        extent
            .varies()
            .then(|| (max(factors.iter().map(robustness)), reach))
    })?;
    let varying: Vec<_> = latents.into_iter().flatten().collect();
    Ok(if varying.is_empty() {
        0.0
    } else {
        weighted_mean(varying)
    })
}

/// The reference bins a discrete factor's values as it bins latents, which merges close values.
/// A continuous factor is in bins already.
fn rows_by_value(factor: &Labels) -> Vec<Vec<usize>> {
    let mut rows = if factor.is_continuous() {
        factor.rows_by_class()
    } else {
        let mut rows = vec![Vec::new(); LATENT_BINS];
        let bins = Extent::of(&factor.values).bin::<LATENT_BINS>(&factor.values);
        for (row, _) in factor.labelled() {
            rows[usize::from(bins[row])].push(row);
        }
        rows
    };
    rows.retain(|rows| !rows.is_empty());
    rows
}

fn deviation(mut values: Vec<f64>) -> f64 {
    let middle = centre(&values);
    for value in &mut values {
        *value = (*value - middle).abs();
    }
    quantile(&mut values, QUANTILE)
}
