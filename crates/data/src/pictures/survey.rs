//! Chooses one shape and one range for pictures that may all differ.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::decode::Facts;
use crate::images::{Manifest, WHITE_BACKGROUND, fitting_range};
use crate::limits::{MAX_SIDE, MIN_SIDE};
use crate::{Fit, ImageShape, OpenOptions};

/// A size that the pictures share is kept up to this side.
const KEPT_SIDE: usize = 256;
/// The shorter side for pictures of mixed sizes.
const MODEST_SIDE: usize = 64;

#[derive(Default)]
pub(super) struct Survey {
    /// The height and width of each picture.
    sizes: Vec<(usize, usize)>,
    grey: usize,
    alpha: bool,
    extremes: Option<[f64; 2]>,
    float: bool,
    bytes: bool,
    paged: usize,
}

impl Survey {
    pub fn add(&mut self, facts: Facts) {
        self.sizes.push((facts.shape.height, facts.shape.width));
        self.grey += usize::from(facts.shape.channels < 3);
        self.alpha |= facts.shape.channels.is_multiple_of(2);
        self.bytes |= facts.extremes.is_none();
        self.float |= facts.float;
        self.paged += usize::from(facts.paged);
        if let Some([low, high]) = facts.extremes {
            let [min, max] = self.extremes.unwrap_or([low, high]);
            self.extremes = Some([min.min(low), max.max(high)]);
        }
    }

    /// What to convert to, with a note for each choice. `None` if there were no pictures.
    pub fn decide(mut self, options: &OpenOptions) -> Option<Manifest> {
        let mut counts = HashMap::new();
        (self.sizes.iter()).for_each(|&size| *counts.entry(size).or_insert(0) += 1);
        let (&commonest, &count) = counts
            .iter()
            .max_by_key(|&(&size, &count)| (count, Reverse(size)))?;
        let all = self.sizes.len();
        // A few odd ones, such as a logo, do not make the sizes mixed.
        let (height, width) =
            options
                .size
                .unwrap_or_else(|| match (10 * count >= 9 * all, options.as_stored) {
                    (true, true) => within(commonest, MAX_SIDE),
                    (true, _) => within(commonest, KEPT_SIDE),
                    (false, _) => self.modest(),
                });
        let channels = options
            .channels
            .unwrap_or(if self.grey == all { 1 } else { 3 });
        let mut manifest = Manifest::new(
            ImageShape {
                height,
                width,
                channels,
            },
            options.preparation(),
        );
        let (notes, preparation) = (&mut manifest.notes, &mut manifest.preparation);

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
                Fit::Crop => "cropped to their centre; --set fit=stretch keeps all",
                Fit::Stretch => "stretched",
            };
            notes.push(format!("pictures of another aspect ratio are {how}"));
        }
        let (changed, new) = match channels {
            1 => (all - self.grey, "grey"),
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
            notes.push(WHITE_BACKGROUND.to_owned());
        }
        match (self.extremes, options.range) {
            (Some(_), Some(range)) => preparation.range = Some(range),
            (Some([min, max]), None) => {
                let (range, note) = fitting_range(min, max, !self.float);
                notes.push(format!("in pictures of more than 8 bits, {note}"));
                preparation.range = Some(range);
            }
            (None, Some(_)) => {
                notes.push("the pixel range does not apply to 8-bit data".to_owned())
            }
            (None, None) => {}
        }
        preparation.has_bytes = self.bytes && preparation.range.is_some();
        Some(manifest)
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
