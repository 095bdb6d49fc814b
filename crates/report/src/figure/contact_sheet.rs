//! Pictures side by side, at their own size.

use image::imageops;
use unbraid_core::Error;

use super::canvas::blank;
use crate::{Picture, picture};

const GAP: u32 = 2;

/// Draws pictures of one shape as a PNG, row after row in a nearly square grid. One picture
/// comes out as it is.
///
/// # Errors
///
/// If there are none, or one is malformed.
pub fn pictures_png(pictures: &[Picture]) -> Result<Vec<u8>, Error> {
    if let [picture] = pictures {
        return picture.png();
    }
    let (width, height) = pictures
        .first()
        .ok_or_else(crate::picture::nothing_to_draw)?
        .rgb()?
        .dimensions();
    let count = pictures.len() as u32;
    let columns = (count - 1).isqrt() + 1;
    let (across, down) = (width + GAP, height + GAP);
    let mut canvas = blank(columns * across - GAP, count.div_ceil(columns) * down - GAP);
    for (i, picture) in (0..).zip(pictures) {
        let (x, y) = (i % columns * across, i / columns * down);
        imageops::replace(&mut canvas, &picture.rgb()?, x.into(), y.into());
    }
    picture::png(&canvas)
}
