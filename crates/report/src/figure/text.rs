//! Anti-aliased labels, in Ubuntu Light (Ubuntu Font Licence 1.0): Latin, Greek and Cyrillic.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, Glyph, ScaleFont, point};
use image::RgbImage;

static FONT: LazyLock<FontRef<'static>> = LazyLock::new(|| {
    FontRef::try_from_slice(epaint_default_fonts::UBUNTU_LIGHT).expect("the built-in font is valid")
});

/// Labels are truncated to this many characters, which bounds the work of fitting one.
const MOST_CHARACTERS: usize = 80;

/// How a label looks.
#[derive(Clone, Copy)]
pub(super) struct Pen {
    /// The height of a line in pixels.
    size: f32,
    /// Ink is grey, so that a figure of grey pictures needs only one channel.
    grey: u8,
    /// Text is drawn twice, this many pixels apart, because the font's only weight is too thin.
    spread: f32,
}

impl Pen {
    /// The style of a latent's name and factor.
    pub fn strong(size: f32, active: bool) -> Self {
        let (grey, spread) = if active { (20, 0.4) } else { (120, 0.2) };
        Self { size, grey, spread }
    }

    /// The style of the numbers beside a name.
    pub fn quiet(size: f32) -> Self {
        let (grey, spread) = (105, 0.15);
        Self { size, grey, spread }
    }

    pub fn width(&self, text: &str) -> u32 {
        self.lay_out(text).1.ceil() as u32
    }

    /// Writes from `left` along `baseline`, ending in an ellipsis if `room` pixels are too few.
    pub fn write(&self, canvas: &mut RgbImage, text: &str, left: u32, baseline: u32, room: u32) {
        let (glyphs, _) = self.lay_out(&self.shorten(text, room));
        for glyph in glyphs {
            for shift in [0.0, self.spread] {
                let mut glyph = glyph.clone();
                glyph.position = point(left as f32 + glyph.position.x + shift, baseline as f32);
                self.print(canvas, glyph);
            }
        }
    }

    /// Like [`Self::write`], in the middle of `room`.
    pub fn centre(&self, canvas: &mut RgbImage, text: &str, left: u32, baseline: u32, room: u32) {
        let text = self.shorten(text, room);
        let indent = room.saturating_sub(self.width(&text)) / 2;
        self.write(canvas, &text, left + indent, baseline, room);
    }

    fn shorten(&self, text: &str, room: u32) -> String {
        if self.width(text) <= room {
            return text.into();
        }
        let mut kept: String = text.chars().take(MOST_CHARACTERS).collect();
        while kept.pop().is_some() && self.width(&format!("{kept}…")) > room {}
        kept + "…"
    }

    /// The glyphs, placed from zero, and their total advance.
    fn lay_out(&self, text: &str) -> (Vec<Glyph>, f32) {
        let font = FONT.as_scaled(self.size);
        let mut pen = 0.0;
        let place = |character: char| {
            let is_known = font.glyph_id(character).0 != 0 && !character.is_control();
            let mut glyph = font.scaled_glyph(if is_known { character } else { '?' });
            glyph.position.x = pen;
            pen += font.h_advance(glyph.id) + self.spread / 2.0;
            glyph
        };
        let glyphs = text.chars().take(MOST_CHARACTERS).map(place).collect();
        (glyphs, pen)
    }

    fn print(&self, canvas: &mut RgbImage, glyph: Glyph) {
        let Some(outline) = FONT.outline_glyph(glyph) else {
            return;
        };
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, coverage| {
            let x = x.wrapping_add_signed(corner.x as i32);
            let y = y.wrapping_add_signed(corner.y as i32);
            if let Some(pixel) = canvas.get_pixel_mut_checked(x, y) {
                let (ink, share) = (f32::from(self.grey), coverage.min(1.0));
                let blend = |old: f32| (old + (ink - old) * share).round() as u8;
                pixel.0 = pixel.0.map(|old| blend(old.into()));
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::figure::canvas::blank;

    #[test]
    fn text_stays_in_its_room() {
        for text in ["W".repeat(500), "形状\n🙂 размер ".repeat(9)] {
            let mut canvas = blank(200, 30);
            Pen::strong(15.0, true).write(&mut canvas, &text, 20, 20, 60);
            let inked = canvas.enumerate_pixels().filter(|(_, _, p)| p[0] < 250);
            let columns: Vec<u32> = inked.map(|(x, _, _)| x).collect();
            assert!(!columns.is_empty());
            assert!(columns.iter().all(|x| (19..=80).contains(x)), "{text}");
        }
    }
}
