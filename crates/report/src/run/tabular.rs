//! The parts of a run's page that only a table's model has.

use minijinja::{Value, context};
use unbraid_core::number::{self, percent};

use super::gallery::label;
use super::record::ColumnFit;
use crate::html::heat_map::{Row, heat_map};
use crate::{Change, ColumnTraversal, ColumnTraversals, Error};

/// The size of a change's chart.
const CHART: [f64; 2] = [120.0, 30.0];

/// A latent's strongest column is marked if it reaches this.
const NOTABLE: f64 = 0.1;

/// Rows in the table of columns.
const MAX_FITS: usize = 40;

/// A map of all the active latents, and each one's changes.
pub(super) fn traversals(traversals: &ColumnTraversals) -> Result<Value, Error> {
    let shown = traversals.shown()?;
    let active = Vec::from_iter(traversals.latents.iter().filter(|row| row.latent.active));
    let shares = |&k: &usize| Vec::from_iter(active.iter().map(|row| row.shares[k]));
    let shares = Vec::from_iter(shown.iter().map(shares));
    let rows = shown.iter().zip(&shares).map(|(&k, values)| Row {
        name: String::new(),
        note: &traversals.columns[k],
        is_muted: false,
        values,
    });
    let names = Vec::from_iter(active.iter().map(|row| row.latent.name()));
    let latent = |row: &&ColumnTraversal| {
        let change = |found: &Change| {
            change(
                found,
                &traversals.columns[found.column],
                row.shares[found.column],
            )
        };
        context!(latent => label(&row.latent), changes => Vec::from_iter(row.changes.iter().map(change)))
    };
    Ok(context! {
        map => (!active.is_empty()).then(|| heat_map(&names, &Vec::from_iter(rows), NOTABLE)),
        latents => Vec::from_iter(active.iter().map(latent)),
        shown => shown.len(),
        columns => traversals.columns.len(),
    })
}

fn change(change: &Change, column: &str, share: f64) -> Value {
    let (Change { values, label, .. }, [bottom, top]) = (change, change.span);
    let point = |(step, value): (usize, &f64)| {
        let x = CHART[0] * step as f64 / (values.len() - 1).max(1) as f64;
        let y = CHART[1] * (1.0 - (value - bottom) / (top - bottom)).clamp(0.0, 1.0);
        format!("{x:.1},{y:.1}")
    };
    let points = Vec::from_iter(values.iter().enumerate().map(point));
    let text = |value: &f64| match label {
        Some(_) => percent(*value),
        None => number::short(*value, top - bottom),
    };
    context! {
        column,
        label => label.clone(),
        share => number::fixed(share, 2),
        points => points.join(" "),
        from => values.first().map(text),
        to => values.last().map(text),
        leaders => change.leaders.clone(),
    }
}

/// How well each column is reconstructed. Of a wide table, the best and the worst are shown.
pub(super) fn fits(fits: &[ColumnFit]) -> Value {
    let mut shown = Vec::from_iter(fits);
    if fits.len() > MAX_FITS {
        shown.sort_by(|a, b| b.training.total_cmp(&a.training));
        shown.drain(MAX_FITS / 2..fits.len() - MAX_FITS / 2);
    }
    let row = |fit: &&ColumnFit| {
        let text = |value: f64| match fit.commonest {
            Some(_) => percent(value),
            None => number::fixed(value, 2),
        };
        context! {
            name => fit.name.as_str(),
            measure => if fit.commonest.is_some() { "accuracy" } else { "R²" },
            training => text(fit.training),
            held_out => fit.held_out.map(text),
            guess => text(fit.commonest.unwrap_or(0.0)),
        }
    };
    context! {
        rows => Vec::from_iter(shown.iter().map(row)),
        has_held_out => fits.iter().any(|fit| fit.held_out.is_some()),
        columns => fits.len(),
    }
}
