//! Scales one decoded picture to 256 levels.

use tiff::decoder::DecodingResult;

use super::alpha::treatment;
use super::decode::Picture;
use crate::images::{BYTE, Peak, SampleType, Scale, UNIT};
use crate::{Alpha, Convention, ImageShape, Preparation};

/// What was found in one picture while it was scaled.
#[derive(Clone, Copy, Default)]
pub(super) struct PictureContent {
    /// The least and the greatest level of its colours, if it has 8 bits.
    pub bytes: Option<[u8; 2]>,
    /// Whether it has any level between black and white.
    pub has_greys: bool,
    /// The treatment that its alpha needs. `None` if it is opaque, or a treatment was already
    /// chosen.
    pub alpha: Option<Alpha>,
    pub values: u64,
    pub clipped: u64,
}

/// The levels of `picture`, in the channels that it has.
///
/// Where `preparation` has no range that applies, its convention decides the range.
pub(super) fn levels(picture: Picture, preparation: Preparation) -> (Vec<u8>, PictureContent) {
    let Picture { shape, is_tiff, .. } = picture;
    let has_band = shape.has_band();
    let mut content = PictureContent {
        values: shape.values() as u64,
        ..PictureContent::default()
    };
    let (levels, is_opaque) = match picture.samples.0 {
        DecodingResult::U8(mut levels) => {
            let [min, max] = colour_bounds(&levels, shape);
            content.bytes = Some([min, max]);
            if max == 1 && preparation.convention == Some(Convention::Unit) {
                let pixels = levels.chunks_exact_mut(shape.channels);
                let colours = pixels.flat_map(|pixel| &mut pixel[..shape.colours()]);
                colours.for_each(|level| *level *= 255);
            }
            let mut band = levels.iter().skip(shape.colours()).step_by(shape.channels);
            let is_opaque = !has_band || band.all(|&level| level == 255);
            (levels, is_opaque)
        }
        _ => deep_levels(&picture, preparation, &mut content.clipped),
    };
    content.has_greys = levels.iter().any(|level| !matches!(level, 0 | 255));
    if !is_opaque && preparation.alpha == Alpha::Auto {
        // In a TIFF file, the mark of alpha often stands on a band such as near-infrared.
        content.alpha = Some(match is_tiff {
            true => Alpha::Channel,
            false => treatment(&levels, shape),
        });
    }
    (levels, content)
}

fn colour_bounds(levels: &[u8], shape: ImageShape) -> [u8; 2] {
    if shape.colours() == shape.channels {
        // The compiler vectorises these two folds, but not one that finds both bounds.
        let levels = || levels.iter().copied();
        return [levels().fold(255, u8::min), levels().fold(0, u8::max)];
    }
    let widen = |[min, max]: [u8; 2], &level: &u8| [min.min(level), max.max(level)];
    let pixels = levels.chunks_exact(shape.channels);
    pixels.fold([255, 0], |bounds, pixel| {
        pixel[..shape.colours()].iter().fold(bounds, widen)
    })
}

/// The levels of a picture with more than 8 bits, and whether it is opaque.
fn deep_levels(picture: &Picture, preparation: Preparation, clipped: &mut u64) -> (Vec<u8>, bool) {
    let (samples, channels) = (&picture.samples, picture.shape.channels);
    let sample_type = samples.sample_type();
    let range = preparation.range.unwrap_or_else(|| {
        let mut peak = Peak::default();
        samples.each(channels, |value, is_band| {
            if !is_band {
                peak.add(&[value]);
            }
        });
        let convention = preparation.convention.unwrap_or(Convention::Byte);
        convention.range(sample_type, peak)
    });
    let alpha_range = match sample_type {
        SampleType::Float => UNIT,
        SampleType::Byte => BYTE,
        SampleType::Picture16 | SampleType::Integer => [0.0, 65_535.0],
    };
    let band_range = match preparation.alpha {
        Alpha::Channel => preparation.band_range.unwrap_or(range),
        _ => alpha_range,
    };
    let scales = [range, band_range].map(Scale::new);
    let (mut levels, mut is_opaque) = (Vec::with_capacity(samples.len()), true);
    samples.each(channels, |value, is_band| {
        let scale = scales[usize::from(is_band)];
        is_opaque &= !is_band || value == alpha_range[1];
        *clipped += u64::from(!scale.holds(value));
        levels.push(scale.level(value));
    });
    (levels, is_opaque)
}
