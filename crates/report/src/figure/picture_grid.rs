//! Pictures in rows, under a caption for each column.

use unbraid_core::Error;

use super::canvas::{MARGIN, Stamp, blank};
use super::text::Pen;
use crate::traversal::Extent;
use crate::{Picture, picture};

const GAP: u32 = 2;
const TITLE_HEIGHT: u32 = 26;
const CAPTION_HEIGHT: u32 = 20;

/// Pictures of one shape, with one for each caption in every row.
#[derive(Clone, Debug)]
pub struct PictureGrid {
    /// What changes from left to right.
    pub title: String,
    /// Short enough to stand over one picture.
    pub captions: Vec<String>,
    /// Row after row.
    pub pictures: Vec<Picture>,
}

impl PictureGrid {
    /// Draws it as a PNG. Small pictures are enlarged by a whole factor, and large ones reduced.
    ///
    /// # Errors
    ///
    /// If there is no picture, or one is malformed.
    pub fn png(&self) -> Result<Vec<u8>, Error> {
        let first = self
            .pictures
            .first()
            .ok_or_else(crate::picture::nothing_to_draw)?;
        let (width, height) = first.tile()?.dimensions();
        let steps = self.captions.len().max(1);
        let bases = self.pictures.len().div_ceil(steps);
        let stamp = Stamp::new(Extent {
            bases,
            steps,
            width,
            height,
        });
        let (across, down) = (stamp.width + GAP, stamp.height + GAP);
        let (pen, top) = (
            Pen::strong(18.0, true),
            MARGIN + TITLE_HEIGHT + CAPTION_HEIGHT,
        );
        let inner = (steps as u32 * across - GAP).max(pen.width(&self.title).min(800));
        let mut canvas = blank(inner + 2 * MARGIN, top + bases as u32 * down - GAP + MARGIN);
        pen.write(&mut canvas, &self.title, MARGIN, MARGIN + 14, inner);
        let pen = Pen::quiet(14.0);
        for (column, caption) in (0..).zip(&self.captions) {
            let left =
                MARGIN + column * across + stamp.width.saturating_sub(pen.width(caption)) / 2;
            pen.write(&mut canvas, caption, left, top - 6, stamp.width);
        }
        for (at, picture) in self.pictures.iter().enumerate() {
            let (column, row) = ((at % steps) as u32, (at / steps) as u32);
            let corner = (MARGIN + column * across, top + row * down);
            stamp.draw(&mut canvas, &picture.tile()?, corner, true);
        }
        picture::png(&canvas)
    }
}
