//! Chooses the range of pixels with more than 8 bits, so that outliers do not compress the rest.
//!
//! The quantiles are those of the pictures' own extremes, not those of all pixels. A small bright
//! object is a tiny share of the pixels, but it is the brightest part of most pictures.

use unbraid_table::min_max;

use super::extremes::{Bounds, Extremes, SATURATED};
use super::range::{BYTE, UNIT};
use crate::RangeRule;

/// The core range holds all pictures but one in this many at each end.
const TAIL: usize = 20;
/// A value is an outlier if it lies more than this many widths of the core range beyond it.
const FENCE: f64 = 2.0;
/// A range is too wide for pictures that use less than this share of it.
const CRUSHED: f64 = 0.25;
/// The margin added on a side that has outliers, so that clipping keeps them apart from the data.
const MARGIN: f64 = 1.0 / 16.0;
/// In pure noise, neighbouring pixels differ on average by more than this share of the range.
const NOISY: f64 = 0.08;
/// A background counts as black below this value.
const BLACK: f64 = SATURATED / 16.0;

/// The range of the `colours`, and that of their extra `band` if it cannot share the first.
///
/// `usual` gives the conventional range for some bounds. It is used unless it is too wide.
pub(crate) fn choose_ranges(
    rule: RangeRule,
    colours: &[Extremes],
    band: &[Extremes],
    usual: impl Fn(Bounds) -> [f64; 2],
) -> ([f64; 2], Option<[f64; 2]>) {
    let shared = usual(Bounds::of(colours.iter().chain(band)));
    let is_crushed = |part| uncrushed(shared, part).is_some();
    if rule == RangeRule::Extremes || !(is_crushed(colours) || is_crushed(band)) {
        return (shared, None);
    }
    let own = |part: &[Extremes]| {
        let usual = usual(Bounds::of(part));
        uncrushed(usual, part).unwrap_or(usual)
    };
    if band.is_empty() {
        return (own(colours), None);
    }
    // Bands in like units share a range, which keeps their proportions.
    let (first, second) = (own(colours), own(band));
    let both = [first[0].min(second[0]), first[1].max(second[1])];
    match span(first).min(span(second)) < 2.0 * CRUSHED * span(both) {
        true => (first, Some(second)),
        false => (both, None),
    }
}

/// A narrower range, if `usual` is too wide for the `pictures`.
fn uncrushed(usual: [f64; 2], pictures: &[Extremes]) -> Option<[f64; 2]> {
    let all = Bounds::of(pictures);
    // 8-bit levels in a wider type lose nothing, and must stay as they would be in a PNG file.
    let are_bytes = usual == BYTE && all.whole && all.max > 1.0;
    let are_scaled_bytes = usual == UNIT && all.in_255ths && 255.0 * all.max > 0.5;
    if are_bytes || are_scaled_bytes {
        return None;
    }
    let [low, high] = without_strays(pictures)?;
    if are_white_on_noise(pictures, [low, high]) {
        return None;
    }
    let used = high - low;
    let has_no_data = [-999.0, -9999.0].contains(&all.min) && low - all.min > CRUSHED * used;
    let margin = |has_strays: bool| if has_strays { MARGIN * used } else { 0.0 };
    (used < CRUSHED * span(usual) || has_no_data)
        .then(|| [low - margin(all.min < low), high + margin(all.max > high)])
}

/// Whether the saturated pixels form objects, and the `rest` is only noise on a black background.
fn are_white_on_noise(pictures: &[Extremes], rest: [f64; 2]) -> bool {
    let total = |part: fn(&Extremes) -> f64| pictures.iter().map(part).sum::<f64>();
    let pairs = total(|picture| picture.saturated.1 as f64);
    let are_patches = 2.0 * pairs > total(|picture| picture.saturated.0 as f64);
    let step = total(|picture| picture.steps.0) / total(|picture| picture.steps.1 as f64);
    are_patches && rest[1] < BLACK && step > NOISY * span(rest)
}

/// The least and the greatest value that are not outliers. `None` if they are equal.
fn without_strays(pictures: &[Extremes]) -> Option<[f64; 2]> {
    let [low, high] = match core_beside_fill(pictures).or_else(|| core(pictures, None)) {
        Some(core) => fences(core),
        // The pictures are flat apart from isolated pixels, so those pixels are not outliers.
        None => [f64::MIN, f64::MAX],
    };
    let values = pictures.iter().flat_map(|picture| {
        let ends = [picture.lows.0, picture.highs.0.map(|value| -value)];
        (ends.into_iter().flatten().chain(picture.dark.0)).chain([picture.bright])
    });
    let inside = values.filter(|value| (low..=high).contains(value));
    let ends = min_max(inside);
    (ends[0] < ends[1]).then_some(ends)
}

/// The core range without the lowest value, if that value is a no-data fill.
///
/// A value that most pixels have is not a fill but the background, such as black behind an object.
fn core_beside_fill(pictures: &[Extremes]) -> Option<[f64; 2]> {
    let lowest = |picture: &Extremes| picture.lows.0[0];
    let fill = pictures.iter().map(lowest).reduce(f64::min)?;
    let filled = pictures.iter().filter(|picture| lowest(picture) == fill);
    let filled: u64 = filled.map(|picture| picture.at_lowest).sum();
    let all: u64 = pictures.iter().map(|picture| picture.len).sum();
    core(pictures, Some(fill)).filter(|&core| 2 * filled < all && fill < fences(core)[0])
}

/// The core range, which holds most pictures. It ignores isolated pixels and any `fill`.
fn core(pictures: &[Extremes], fill: Option<f64>) -> Option<[f64; 2]> {
    let counts = |value: &f64| value.is_finite() && Some(*value) != fill;
    let dark = |picture: &Extremes| picture.dark.0.into_iter().find(counts);
    let bright = pictures.iter().map(|picture| picture.bright).filter(counts);
    let low = low_quantile(pictures.iter().filter_map(dark).collect())?;
    let high = -low_quantile(bright.map(|value| -value).collect())?;
    (low < high).then_some([low, high])
}

fn low_quantile(mut values: Vec<f64>) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    values.get(values.len() / TAIL).copied()
}

fn fences(core: [f64; 2]) -> [f64; 2] {
    [core[0] - FENCE * span(core), core[1] + FENCE * span(core)]
}

fn span([low, high]: [f64; 2]) -> f64 {
    high - low
}
