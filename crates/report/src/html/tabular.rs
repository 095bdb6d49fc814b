//! Prepares the traversals of a model of a table.

use minijinja::{Value, context};
use unbraid_core::Error;
use unbraid_core::number::{self, percent};

use super::gallery::label;
use super::heat_map::heat_map;
use crate::{Change, ColumnTraversal, ColumnTraversals, HeatMap};

/// The width and height of the small chart of one column's change.
const CHART: [f64; 2] = [120.0, 30.0];

/// A heat map of the active latents against the columns, and the changes that each latent causes.
pub(super) fn traversals(traversals: &ColumnTraversals) -> Result<Value, Error> {
    let shown = traversals.shown()?;
    let active = Vec::from_iter(traversals.latents.iter().filter(|row| row.latent.active));
    let shares = |&k: &usize| Vec::from_iter(active.iter().map(|row| row.shares[k]));
    let rows = shown
        .iter()
        .map(|k| (traversals.columns[*k].clone(), shares(k)));
    let names = Vec::from_iter(active.iter().map(|row| row.latent.name()));
    let map = HeatMap {
        marks_largest: true,
        ..HeatMap::new(names, rows)
    };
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
        map => (!active.is_empty()).then(|| heat_map(&map)).transpose()?,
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
