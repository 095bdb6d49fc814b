//! Chooses one shape and one range for pictures that may all differ.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::content::SetContent;
use super::decode::Facts;
use crate::cache::Manifest;
use crate::images::{
    Bounds, Extremes, band_note, choose_ranges, dark_note, fitting_range, range_notes,
};
use crate::limits::{MAX_SIDE, MIN_SIDE};
use crate::{Alpha, AspectFit, ImageShape, OpenOptions};

/// If the pictures share a size, it is kept as long as no side is longer than this.
const KEPT_SIDE: usize = 256;
/// The shorter side for pictures of mixed sizes.
const MODEST_SIDE: usize = 64;

#[derive(Default)]
pub(super) struct PictureStats {
    /// The height and width of each picture.
    sizes: Vec<(usize, usize)>,
    grey: usize,
    alpha: bool,
    /// The extremes of the colours of each picture that has more than 8 bits.
    colours: Vec<Extremes>,
    /// The extremes of the extra bands of those pictures.
    band: Vec<Extremes>,
    float: bool,
    bytes: bool,
    paged: usize,
}

impl PictureStats {
    pub fn add(&mut self, facts: Facts) {
        self.sizes.push((facts.shape.height, facts.shape.width));
        self.grey += usize::from(facts.shape.channels < 3);
        self.alpha |= facts.shape.has_band();
        self.bytes |= facts.extremes.is_none();
        self.float |= facts.float;
        self.paged += usize::from(facts.paged);
        if let Some([colours, band]) = facts.extremes {
            // A picture that is all NaN says nothing about the range.
            let has_values = |part: &Extremes| Bounds::of([part]).min.is_finite();
            self.colours.extend(Some(colours).filter(has_values));
            self.band.extend(Some(band).filter(has_values));
        }
    }

    /// Chooses the shape and the preparation, with notes on both. `None` if there are no pictures.
    pub fn decide(&mut self, options: &OpenOptions, content: &SetContent) -> Option<Manifest> {
        let mut counts = HashMap::new();
        (self.sizes.iter()).for_each(|&size| *counts.entry(size).or_insert(0) += 1);
        let (&commonest, &count) = counts
            .iter()
            .max_by_key(|&(&size, &count)| (count, Reverse(size)))?;
        let all = self.sizes.len();
        // A few odd pictures, such as a logo, do not make the sizes count as mixed.
        let (height, width) =
            options
                .size
                .unwrap_or_else(|| match (10 * count >= 9 * all, options.as_stored) {
                    (true, true) => within(commonest, MAX_SIDE),
                    (true, _) => within(commonest, KEPT_SIDE),
                    (false, _) => self.modest(),
                });
        let alpha = self.alpha(options, content);
        let colours = if self.grey == all { 1 } else { 3 };
        let band = usize::from(self.alpha && alpha == Alpha::Channel);
        let channels = options.channels.unwrap_or(colours + band);
        let mut manifest = Manifest::new(
            ImageShape::new(height, width, channels),
            options.preparation(),
        );
        manifest.preparation.alpha = alpha;
        let (notes, preparation) = (&mut manifest.notes, manifest.preparation);

        let (h, w) = commonest;
        let mut note = match counts.len() {
            1 => format!("the pictures are {h}×{w}"),
            sizes if count == 1 => format!("the pictures have {sizes} sizes"),
            sizes => format!("the pictures have {sizes} sizes, most often {h}×{w}"),
        };
        if counts.len() > 1 || commonest != (height, width) {
            note += &format!(
                "; they are resized to {height}×{width} {}",
                preparation.filter.description()
            );
        }
        if options.size.is_none() {
            note += "; --image-size chooses another size";
        }
        notes.push(note);
        // Rounding the new size to whole pixels is not worth a note.
        let is_other = |&(h, w): &(usize, usize)| 50 * (h * width).abs_diff(w * height) > h * width;
        if counts.keys().any(is_other) {
            let how = match preparation.fit {
                AspectFit::Crop => "cropped to their centre; --set fit=stretch keeps all",
                AspectFit::Stretch => "stretched",
            };
            notes.push(format!("pictures of another aspect ratio are {how}"));
        }
        let (changed, new) = match channels {
            1 | 2 => (all - self.grey, "grey"),
            _ => (self.grey, "colour"),
        };
        if changed > 0 {
            notes.push(format!(
                "{changed} of {all} pictures are converted to {new}"
            ));
        }
        if self.paged > 0 {
            let paged = self.paged;
            notes.push(format!(
                "{paged} of {all} files have several pages, of which only the first is read"
            ));
        }
        if self.alpha {
            notes.push(band_note(alpha, manifest.shape).to_owned());
        }
        self.choose_scaling(&mut manifest, options, content);
        Some(manifest)
    }

    /// The treatment of alpha. It stays `Auto` before the pictures are decoded, or if none has
    /// alpha.
    fn alpha(&self, options: &OpenOptions, content: &SetContent) -> Alpha {
        let is_judged = self.alpha && content.pictures > 0 && options.convention.is_none();
        match options.alpha {
            _ if matches!(options.channels, Some(2 | 4)) => Alpha::Channel,
            Alpha::Auto if is_judged => content.needed_alpha(options).unwrap_or(Alpha::White),
            alpha => alpha,
        }
    }

    fn choose_scaling(&self, manifest: &mut Manifest, options: &OpenOptions, content: &SetContent) {
        let (notes, preparation) = (&mut manifest.notes, &mut manifest.preparation);
        preparation.convention = Some(content.convention(options));
        if content.are_masks(options) {
            notes.push("pixels are all 0 or 1, read as black and white".to_owned());
        } else if self.colours.is_empty() && content.peak.is_some_and(|peak| peak != 1) {
            notes.extend(content.peak.and_then(dark_note));
        }
        if self.colours.is_empty() {
            let unused = "the pixel range does not apply to 8-bit data";
            notes.extend(options.range.map(|_| unused.to_owned()));
        } else if options.range.is_some() || options.convention.is_some() {
            (preparation.range, preparation.band_range) = (options.range, options.band_range);
        } else {
            let band = match manifest.shape.channels {
                2 | 4 => &self.band[..],
                _ => &[],
            };
            let usual = |bounds: Bounds| fitting_range(bounds.min, bounds.max, !self.float);
            let (range, band_range) = choose_ranges(options.range_rule, &self.colours, band, usual);
            let mut chosen = range_notes(Bounds::of(&self.colours), range, band_range);
            chosen[0].insert_str(0, "in pictures of more than 8 bits, ");
            notes.append(&mut chosen);
            (preparation.range, preparation.band_range) = (Some(range), band_range);
        }
        preparation.has_bytes = self.bytes && preparation.range.is_some();
    }

    /// The median aspect ratio, at a size that trains quickly and enlarges few pictures.
    fn modest(&mut self) -> (usize, usize) {
        let middle = self.sizes.len() / 2;
        self.sizes.sort_by_key(|&(h, w)| h.min(w));
        let side = MODEST_SIDE
            .min(self.sizes[middle].0)
            .min(self.sizes[middle].1);
        self.sizes.sort_by(|a, b| (a.0 * b.1).cmp(&(b.0 * a.1)));
        let (h, w) = self.sizes[middle];
        within(scaled((h, w), side, h.min(w)), KEPT_SIDE)
    }
}

/// A size times `new / old`, to the nearest pixel.
fn scaled((height, width): (usize, usize), new: usize, old: usize) -> (usize, usize) {
    let scale = |side: usize| (2 * side * new + old) / (2 * old);
    (scale(height), scale(width))
}

/// A size that can be served, shrunk to `longest` if it is larger.
fn within(size: (usize, usize), longest: usize) -> (usize, usize) {
    let long = size.0.max(size.1);
    let (height, width) = scaled(size, long.min(longest), long);
    (height.max(MIN_SIDE), width.max(MIN_SIDE))
}
