//! The samples at each end of every latent.

use minijinja::{Value, context};
use unbraid_core::{Error, number};

use super::gallery::label;
use super::inline;
use crate::{Cell, Example, Extremes, Shown};

/// The size budget of the pictures in bytes. Base64 adds a third.
const BUDGET: usize = 900_000;

/// The template's data, or its `none` if there are no latents.
pub(super) fn extremes(all: &[Extremes]) -> Result<Value, Error> {
    if all.is_empty() {
        return Ok(Value::from(()));
    }
    let examples = all.iter().flat_map(|row| row.ends.iter().flatten());
    let is_named = examples.clone().any(|example| example.id.is_some());
    let tiles = examples.filter_map(|example| match &example.shown {
        Shown::Picture(picture) => Some(picture.tile()),
        Shown::Cells(_) => None,
    });
    let tiles = tiles.collect::<Result<Vec<_>, _>>()?;
    let inlined = inline::pictures(&tiles, BUDGET)?;
    let mut addresses = inlined.addresses.into_iter();
    let mut example = |example: &Example| {
        let (address, cells) = match &example.shown {
            Shown::Picture(_) => (addresses.next(), Vec::new()),
            Shown::Cells(cells) => (None, cells.iter().map(cell).collect()),
        };
        context!(id => example.id.as_deref(), value => number::fixed(example.value, 1), address, cells)
    };
    let row = |row: &Extremes| {
        let ends = row
            .ends
            .each_ref()
            .map(|end| Vec::from_iter(end.iter().map(&mut example)));
        context!(latent => label(&row.latent), columns => row.columns.clone(), ends => ends.to_vec())
    };
    Ok(context! {
        rows => Vec::from_iter(all.iter().map(row)),
        size => tiles.first().map(|tile| vec![tile.width(), tile.height()]),
        is_named,
        is_lossy => inlined.is_lossy,
    })
}

fn cell(cell: &Cell) -> String {
    match cell {
        Cell::Missing => "–".into(),
        Cell::Number { value, spread } => number::short(*value, *spread),
        Cell::Label(label) => label.clone(),
    }
}
