//! Correlations between latents and the factors' raw values.

use ndarray::{Array2, aview1};

use super::from_rows;
use crate::definition::{Computation, Extremes, Scope};
use crate::input::Defined;
use crate::stats::{pick, ranks, standardised, variance};
use crate::workspace::{Part, Workspace};

pub(crate) static CORRELATING: Computation = Computation {
    name: "correlation scores",
    scope: Scope::EveryRow,
    extremes: Extremes::None,
    cost: |size| size.rows * (size.latents + size.factors) * (9.0 + 0.3 * size.factors),
};

pub(crate) struct Correlation<const RANKED: bool> {
    /// (latents, factors); 0 for a constant column.
    pub matrix: Array2<f64>,
    /// The variance of each latent.
    pub variance: Vec<f64>,
}

pub(crate) type Pearson = Correlation<false>;

impl<const RANKED: bool> Part for Correlation<RANKED> {
    fn compute(cx: &Workspace) -> Defined<Self> {
        let table = cx.table;
        let prepare = |values: &[f64]| match RANKED {
            true => standardised(&ranks(values)),
            false => standardised(values),
        };
        let factors = table.factors.iter().map(|factor| {
            let rows = factor.labelled_rows();
            let values = prepare(&pick(&factor.values, &rows));
            (values, (rows.len() < table.rows()).then_some(rows))
        });
        let factors: Vec<_> = factors.collect();
        let by_latent = table.map_columns(&cx.progress, |_, z| {
            let whole = prepare(z);
            let with_factors = factors.iter().map(|(v, labelled)| match labelled {
                None => correlation(&whole, v),
                Some(rows) => correlation(&prepare(&pick(z, rows)), v),
            });
            (with_factors.collect(), variance(z))
        })?;
        let (rows, variance): (Vec<_>, _) = by_latent.into_iter().unzip();
        Ok(Self {
            matrix: from_rows(&rows),
            variance,
        })
    }
}

/// The correlation of two standardised columns.
fn correlation(a: &[f64], b: &[f64]) -> f64 {
    (aview1(a).dot(&aview1(b)) / a.len().max(1) as f64).clamp(-1.0, 1.0)
}
