//! The animated figure: a column for each latent.

use gif::{DisposalMethod, Encoder, Frame, Repeat};
use image::RgbImage;
use unbraid_core::Error;

use super::canvas::{MARGIN, Stamp, blank};
use super::palette::{Palette, TRANSPARENT};
use super::text::Pen;
use crate::Reel;
use crate::traversal::Extent;

const TILE_GAP: u32 = 2;
const COLUMN_GAP: u32 = 8;
const BAND_GAP: u32 = 16;
const LABEL_HEIGHT: u32 = 54;
/// A long factor name widens a column up to this, and is then cut short.
const WIDEST_LABEL: u32 = 88;
/// More latents than this continue in a band below.
const MOST_COLUMNS: usize = 16;
/// Base samples are left out beyond this many pixels in all frames together.
const MOST_PIXELS: usize = 20_000_000;

/// How long the first and the last frame are shown, in hundredths of a second.
const END_DELAY: u16 = 35;
/// A pixel is repainted only if that cuts its squared error by more than this. Otherwise colours
/// that lie between two palette entries would shimmer, and every frame would store them again.
const REPAINT_GAIN: i32 = 48;

/// Draws a GIF that loops back and forth, with a labelled column for each latent, in the order
/// given, and a row for each base sample.
///
/// Pictures are sized as in [`traversals_png`](crate::traversals_png). More than 16 latents wrap
/// into bands, and a very large figure shows fewer base samples.
///
/// # Errors
///
/// If there are no rows, or their pictures are malformed or do not line up.
pub fn traversals_gif<R: Reel>(rows: &[R]) -> Result<Vec<u8>, Error> {
    encode(&draw(rows)?, R::DELAY)
}

fn draw(rows: &[impl Reel]) -> Result<Vec<RgbImage>, Error> {
    let extent = Extent::of(rows)?;
    let stamp = Stamp::new(extent);
    let bases = extent.bases_within(MOST_PIXELS, rows.len());
    let labels: Vec<_> = rows.iter().map(label).collect();
    let widths = labels.iter().flatten().map(|(pen, text)| pen.width(text));
    let column_width = widths.max().unwrap_or(0).min(WIDEST_LABEL).max(stamp.width);

    let bands = rows.len().div_ceil(MOST_COLUMNS);
    let columns = rows.len().div_ceil(bands) as u32;
    let across = column_width + COLUMN_GAP;
    let down = LABEL_HEIGHT + bases as u32 * (stamp.height + TILE_GAP) - TILE_GAP + BAND_GAP;
    let corner = |i: u32| (MARGIN + i % columns * across, MARGIN + i / columns * down);

    let mut ground = blank(
        2 * MARGIN + columns * across - COLUMN_GAP,
        2 * MARGIN + bands as u32 * down - BAND_GAP,
    );
    for (i, label) in (0..).zip(&labels) {
        let (left, top) = corner(i);
        for ((pen, text), baseline) in label.iter().zip([12, 29, 45]) {
            pen.centre(&mut ground, text, left, top + baseline, column_width);
        }
    }

    let mut frames = vec![ground; extent.steps];
    for (i, row) in (0..).zip(rows) {
        let (left, top) = corner(i);
        let x = left + (column_width - stamp.width) / 2;
        for (j, film) in (0..).zip(&row.frames()[..bases]) {
            let y = top + LABEL_HEIGHT + j * (stamp.height + TILE_GAP);
            for (frame, picture) in frames.iter_mut().zip(film) {
                stamp.draw(frame, &picture.tile()?, (x, y), row.is_active());
            }
        }
    }
    Ok(frames)
}

fn label(row: &impl Reel) -> [(Pen, String); 3] {
    let [name, role, detail] = row.heading();
    [
        (Pen::strong(17.0, row.is_active()), name),
        (Pen::strong(14.0, row.is_active()), role),
        (Pen::quiet(13.0), detail),
    ]
}

fn encode(frames: &[RgbImage], delay: u16) -> Result<Vec<u8>, Error> {
    let failed = |reason| crate::picture::cannot_encode("GIF", reason);
    let side = |pixels| {
        u16::try_from(pixels).map_err(|_| {
            crate::picture::cannot_encode("GIF", format!("a side of {pixels} pixels is too long"))
        })
    };
    let (width, height) = (side(frames[0].width())?, side(frames[0].height())?);
    let mut palette = Palette::fit(frames)?;
    let table = palette.table();
    let nearest: Vec<_> = frames.iter().map(|frame| palette.indices(frame)).collect();

    let mut encoder =
        Encoder::new(Vec::new(), width, height, table.as_flattened()).map_err(failed)?;
    encoder.set_repeat(Repeat::Infinite).map_err(failed)?;
    let last = frames.len() - 1;
    let mut shown = nearest[0].clone();
    for step in (0..=last).chain((1..last).rev()) {
        let buffer = match step {
            0 => shown.clone(),
            _ => repaint(&mut shown, &nearest[step], &frames[step], &table),
        };
        let is_end = step == 0 || step == last;
        let frame = Frame {
            width,
            height,
            delay: if is_end { END_DELAY } else { delay },
            dispose: DisposalMethod::Keep,
            transparent: Some(TRANSPARENT),
            buffer: buffer.into(),
            ..Frame::default()
        };
        encoder.write_frame(&frame).map_err(failed)?;
    }
    encoder.into_inner().map_err(failed)
}

/// Brings `shown` up to date with `target`, and returns a frame of only the pixels that changed.
fn repaint(shown: &mut [u8], nearest: &[u8], target: &RgbImage, table: &[[u8; 3]; 256]) -> Vec<u8> {
    let mut changes = vec![TRANSPARENT; shown.len()];
    for (i, wanted) in target.pixels().enumerate() {
        let error = |index: u8| {
            let colour = table[usize::from(index)];
            let squared = |c: usize| (i32::from(colour[c]) - i32::from(wanted[c])).pow(2);
            squared(0) + squared(1) + squared(2)
        };
        if shown[i] != nearest[i] && error(shown[i]) > error(nearest[i]) + REPAINT_GAIN {
            (shown[i], changes[i]) = (nearest[i], nearest[i]);
        }
    }
    changes
}
