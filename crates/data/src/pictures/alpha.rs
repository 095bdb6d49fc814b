//! Decides whether a picture loses content when its transparency is shown against white.

use crate::images::over;
use crate::{Alpha, ImageShape};

/// Levels of alpha from here on count as opaque.
const OPAQUE: u8 = 250;
/// Colours that differ by no more than this count as one.
const SAME_COLOUR: u8 = 16;
/// An outline is visible if its step in colour, times this, is at least its step in alpha.
const CONTRAST: u64 = 4;

/// The treatment of alpha that keeps a picture's content. The last channel must be alpha.
///
/// That is [`Alpha::Channel`] if the alpha is a band of its own, [`Alpha::Grey`] if it draws light
/// shapes, and else [`Alpha::White`].
pub(super) fn treatment(levels: &[u8], shape: ImageShape) -> Alpha {
    if is_band(levels, shape.channels) {
        Alpha::Channel
    } else if white_hides_outlines(levels, shape) {
        Alpha::Grey
    } else {
        Alpha::White
    }
}

/// Whether white would wash out colours that vary, since little of the picture is opaque.
fn is_band(levels: &[u8], channels: usize) -> bool {
    let pixels = || levels.chunks_exact(channels);
    let alpha = |pixel: &[u8]| pixel[channels - 1];
    let shown = pixels().filter(|pixel| alpha(pixel) > 0).count();
    let opaque = pixels().filter(|pixel| alpha(pixel) >= OPAQUE).count();
    // The colour of a clear pixel is arbitrary, unless the whole picture is clear.
    let mut counted = pixels().filter(|pixel| shown == 0 || alpha(pixel) > 0);
    let Some(first) = counted.next().filter(|_| 2 * opaque <= shown) else {
        return false;
    };
    let differs = |pixel: &[u8]| {
        let mut colours = pixel[..channels - 1].iter().zip(first);
        colours.any(|(a, b)| a.abs_diff(*b) > SAME_COLOUR)
    };
    counted.any(differs)
}

/// Whether over a quarter of the edges in the alpha would vanish against white.
fn white_hides_outlines(levels: &[u8], shape: ImageShape) -> bool {
    let (channels, last) = (shape.channels, shape.channels - 1);
    let (mut edges, mut visible) = (0, 0);
    for stride in [channels, shape.width * channels] {
        let later = levels[stride..].chunks_exact(channels);
        for (a, b) in levels.chunks_exact(channels).zip(later) {
            let edge = u64::from(a[last].abs_diff(b[last]));
            if edge > 0 {
                let change = |c: usize| over(255, a[c], a[last]).abs_diff(over(255, b[c], b[last]));
                let change = (0..last).map(change).max().unwrap_or(0);
                edges += edge;
                visible += edge.min(CONTRAST * u64::from(change));
            }
        }
    }
    4 * visible < 3 * edges
}
