//! The still figure of a table's model: a row for each column, and a column for each latent.

use image::{Rgb, RgbImage, imageops};
use unbraid_core::{Error, number};

use super::canvas::{MARGIN, blank};
use super::text::Pen;
use crate::{ColumnTraversals, picture};

const CELL: (u32, u32) = (56, 28);
const GAP: u32 = 2;
const HEADING: u32 = 58;
const WIDEST_LABEL: u32 = 260;
const TITLE: &str = "Share of each column's variance that a latent moves";

/// The colours of a share of 0 and of 1. The second is light enough for dark text.
const SHADES: [[f64; 3]; 2] = [[245.0, 246.0, 248.0], [84.0, 150.0, 232.0]];

/// Draws a PNG of the share of each column's variance that each latent moves.
///
/// # Errors
///
/// If there are no latents, or their shares do not line up with the columns.
pub fn column_map_png(traversals: &ColumnTraversals) -> Result<Vec<u8>, Error> {
    let (shown, latents) = (traversals.shown()?, &traversals.latents);
    let (pen, quiet) = (Pen::strong(16.0, true), Pen::quiet(15.0));
    let widths = shown.iter().map(|&k| pen.width(&traversals.columns[k]));
    let label_width = widths.max().unwrap_or(0).min(WIDEST_LABEL);
    let (left, top) = (2 * MARGIN + label_width, MARGIN + HEADING);
    let (across, down) = (CELL.0 + GAP, CELL.1 + GAP);
    let right = (left + latents.len() as u32 * across).max(MARGIN + quiet.width(TITLE));
    let mut canvas = blank(right + MARGIN, top + shown.len() as u32 * down + MARGIN);

    quiet.write(&mut canvas, TITLE, MARGIN, MARGIN + 14, right);
    for (i, &k) in (0..).zip(&shown) {
        let baseline = top + i * down + 19;
        pen.write(
            &mut canvas,
            &traversals.columns[k],
            MARGIN,
            baseline,
            label_width,
        );
    }
    for (j, row) in (0..).zip(latents) {
        let (x, name) = (left + j * across, row.latent.name());
        Pen::strong(16.0, row.latent.active).centre(&mut canvas, &name, x, top - 8, CELL.0);
        for (i, &k) in (0..).zip(&shown) {
            let (y, share) = (top + i * down, row.shares[k].clamp(0.0, 1.0));
            let mix = |c: usize| (SHADES[0][c] + share * (SHADES[1][c] - SHADES[0][c])) as u8;
            let cell = RgbImage::from_pixel(CELL.0, CELL.1, Rgb([0, 1, 2].map(mix)));
            imageops::replace(&mut canvas, &cell, x.into(), y.into());
            let text = number::fixed(row.shares[k], 2);
            Pen::strong(14.0, share >= 0.05).centre(&mut canvas, &text, x, y + 19, CELL.0);
        }
    }
    picture::png(&canvas)
}
