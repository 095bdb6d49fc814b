//! Traversals and reconstructions, compressed so that the page is small enough to email.

use image::{RgbImage, imageops};
use minijinja::{Value, context};
use unbraid_core::{Error, number};

use super::inline;
use crate::traversal::Extent;
use crate::{Latent, Picture, Traversal};

// Size budgets in bytes. Base64 adds a third.
const STILLS_BUDGET: usize = 1_200_000;
const PLAYER_BUDGET: usize = 1_500_000;
const RECONSTRUCTIONS_BUDGET: usize = 700_000;

/// The player shows no more latents than this, and fewer base samples beyond this many pixels.
const PLAYER_LATENTS: usize = 12;
const PLAYER_PIXELS: usize = 5_000_000;

/// A row of stills for each latent, and the player. None if there are no traversals.
pub(super) fn traversals(rows: &[Traversal]) -> Result<Value, Error> {
    if rows.is_empty() {
        return Ok(Value::from(()));
    }
    let extent = Extent::of(rows)?;
    let mut tiles = Vec::new();
    for row in rows {
        tiles.extend(extent.stills(row)?);
    }
    let stills = inline::pictures(&tiles, STILLS_BUDGET)?;
    let steps = extent.still_steps::<Traversal>();
    let strip = |(row, addresses): (&Traversal, &[Value])| {
        let still = |(&step, address): (&usize, &Value)| {
            let along = step as f64 / (extent.steps - 1).max(1) as f64;
            let value = row.range.0 + along * (row.range.1 - row.range.0);
            context!(address => address.clone(), value => number::fixed(value, 1))
        };
        let stills: Vec<_> = steps.iter().zip(addresses).map(still).collect();
        context!(latent => label(&row.latent), stills)
    };
    let strips = rows.iter().zip(stills.addresses.chunks(steps.len()));
    Ok(context! {
        strips => strips.map(strip).collect::<Vec<_>>(),
        player => player(rows, extent)?,
        width => extent.width,
        height => extent.height,
        is_lossy => stills.is_lossy,
        is_reduced => rows[0].frames[0][0].is_large(),
    })
}

/// For each active latent and base sample, a film: all its steps side by side in one picture.
fn player(rows: &[Traversal], extent: Extent) -> Result<Value, Error> {
    let active: Vec<_> = rows.iter().filter(|row| row.latent.active).collect();
    let shown = &active[..active.len().min(PLAYER_LATENTS)];
    if shown.is_empty() || extent.steps < 2 {
        return Ok(Value::from(()));
    }
    let bases = extent.bases_within(PLAYER_PIXELS, shown.len());
    let mut films = Vec::new();
    for pictures in shown.iter().flat_map(|row| &row.frames[..bases]) {
        let mut film = RgbImage::new(extent.width * extent.steps as u32, extent.height);
        for (step, picture) in (0..).zip(pictures) {
            imageops::replace(&mut film, &picture.tile()?, (step * extent.width).into(), 0);
        }
        films.push(film);
    }
    let films = inline::pictures(&films, PLAYER_BUDGET)?;
    let columns = shown.iter().zip(films.addresses.chunks(bases));
    let columns =
        columns.map(|(row, films)| context!(latent => label(&row.latent), films => films.to_vec()));
    Ok(context! {
        columns => columns.collect::<Vec<_>>(),
        steps => extent.steps,
        active => active.len(),
        is_lossy => films.is_lossy,
    })
}

pub(super) fn label(latent: &Latent) -> Value {
    context! {
        name => latent.name(),
        role => latent.role(),
        kl => latent.kl_label(),
        active => latent.active,
    }
}

/// Inputs with their outputs. None if there are no pairs.
pub(super) fn reconstructions(pairs: &[(Picture, Picture)]) -> Result<Value, Error> {
    let Some((first, _)) = pairs.first() else {
        return Ok(Value::from(()));
    };
    let tiles = pairs.iter().flat_map(|(a, b)| [a.tile(), b.tile()]);
    let tiles = tiles.collect::<Result<Vec<_>, _>>()?;
    let inlined = inline::pictures(&tiles, RECONSTRUCTIONS_BUDGET)?;
    let pairs = inlined.addresses.chunks(2).map(|pair| pair.to_vec().into());
    Ok(context! {
        pairs => pairs.collect::<Vec<Value>>(),
        width => tiles[0].width(),
        height => tiles[0].height(),
        is_lossy => inlined.is_lossy,
        is_reduced => first.is_large(),
    })
}
