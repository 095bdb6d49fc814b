//! The entry point.

use ndarray::aview1;

use crate::information::Information;
use crate::table::classes;
use crate::{Codes, Error, Factor, FactorSummary, METRICS, Options, Score, Scores};

/// Scores `codes` (rows, latents) against `factors`.
pub fn score<'a>(
    codes: impl Into<Codes<'a>>,
    factors: &[Factor],
    options: &Options,
) -> Result<Scores, Error> {
    let codes = codes.into();
    let (rows, latents) = codes.dim();
    if rows < 2 || latents == 0 {
        return Err(Error::TooSmall { rows, latents });
    }
    let (mut summaries, mut labels) = (Vec::new(), Vec::new());
    for factor in factors {
        let (name, found) = (factor.name.clone(), factor.values.len());
        if found != rows {
            return Err(Error::RowCount {
                what: format!("factor '{name}'"),
                found,
                rows,
                latents,
            });
        }
        let of_row = classes(factor);
        let classes = of_row.iter().flatten().max().map_or(0, |last| last + 1);
        if classes > 1 {
            let missing = rows - of_row.iter().flatten().count();
            summaries.push(FactorSummary {
                name,
                kind: factor.kind,
                classes,
                missing,
            });
            labels.push(of_row);
        }
    }
    let information = Information::count(codes, &labels);
    let selected = METRICS
        .iter()
        .filter(|metric| options.metrics.includes(metric));
    let metrics = selected
        .map(|metric| Score {
            metric,
            value: (metric.compute)(&information),
            interval: None,
            chance: None,
            ideal: None,
        })
        .collect();
    Ok(Scores {
        rows,
        latents,
        factors: summaries,
        metrics,
        information: &information.mutual / &aview1(&information.entropy),
        importance: None,
        findings: Vec::new(),
        notes: Vec::new(),
        warnings: Vec::new(),
    })
}
