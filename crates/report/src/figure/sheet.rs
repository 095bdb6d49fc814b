//! The still figure: a row for each latent.

use unbraid_core::Error;

use super::canvas::{MARGIN, Stamp, blank};
use super::text::Pen;
use crate::traversal::Extent;
use crate::{Reel, picture};

const TILE_GAP: u32 = 2;
const ROW_GAP: u32 = 6;
const LABEL_GAP: u32 = 14;
const LABEL_HEIGHT: u32 = 40;
const WIDEST_LABEL: u32 = 220;

/// Draws a PNG with a row for each latent or film, in the order given: its label, then evenly picked
/// steps of the first base sample.
///
/// Small pictures are enlarged by a whole factor, and those over 128 pixels are reduced to that.
///
/// # Errors
///
/// If there are no rows, or their pictures are malformed or do not line up.
pub fn traversals_png<R: Reel>(rows: &[R]) -> Result<Vec<u8>, Error> {
    let extent = Extent::of(rows)?;
    let stamp = Stamp::new(extent);
    let labels: Vec<_> = rows.iter().map(label).collect();
    let widths = labels.iter().flatten().map(|(pen, text)| pen.width(text));
    let label_width = widths.max().unwrap_or(0).min(WIDEST_LABEL);

    let tiles_left = MARGIN + label_width + LABEL_GAP;
    let row_height = stamp.height.max(LABEL_HEIGHT);
    let (across, down) = (stamp.width + TILE_GAP, row_height + ROW_GAP);
    let mut canvas = blank(
        tiles_left + extent.still_steps::<R>().len() as u32 * across - TILE_GAP + MARGIN,
        2 * MARGIN + rows.len() as u32 * down - ROW_GAP,
    );
    for (i, (row, label)) in (0..).zip(rows.iter().zip(&labels)) {
        let middle = MARGIN + i * down + row_height / 2;
        for ((pen, text), baseline) in label.iter().zip([middle - 3, middle + 15]) {
            pen.write(&mut canvas, text, MARGIN, baseline, label_width);
        }
        for (j, tile) in (0..).zip(extent.stills(row)?) {
            let at = (tiles_left + j * across, middle - stamp.height / 2);
            stamp.draw(&mut canvas, &tile, at, row.is_active());
        }
    }
    picture::png(&canvas)
}

fn label(row: &impl Reel) -> [(Pen, String); 2] {
    let [title, detail] = row.caption();
    [
        (Pen::strong(18.0, row.is_active()), title),
        (Pen::quiet(14.0), detail),
    ]
}
