//! Sums up the contents of a set's decoded pictures, to decide on masks, scaling and alpha.

use super::levels::PictureContent;
use crate::{Alpha, Convention, OpenOptions, RangeRule};

/// Alpha is ignored if it matters in fewer than one of this many pictures, such as in one logo.
const RARE: usize = 100;

#[derive(Default)]
pub(super) struct SetContent {
    pub pictures: usize,
    /// The greatest level of the 8-bit pictures, if there are any.
    pub peak: Option<u8>,
    /// Whether an 8-bit picture holds just the levels 0 and 1, and both of them.
    has_mask: bool,
    has_greys: bool,
    /// Pictures whose alpha is a band of its own.
    bands: usize,
    /// Pictures whose alpha draws shapes that white would hide.
    light_shapes: usize,
    pub values: u64,
    pub clipped: u64,
}

impl SetContent {
    pub fn add(&mut self, content: PictureContent) {
        self.pictures += 1;
        self.peak = self.peak.max(content.bytes.map(|[_, max]| max));
        self.has_mask |= content.bytes == Some([0, 1]);
        self.has_greys |= content.has_greys;
        self.bands += usize::from(content.alpha == Some(Alpha::Channel));
        self.light_shapes += usize::from(content.alpha == Some(Alpha::Grey));
        self.values += content.values;
        self.clipped += content.clipped;
    }

    /// Whether the 8-bit pictures are masks, in which 1 stands for white.
    pub fn are_masks(&self, options: &OpenOptions) -> bool {
        let infers = options.convention.is_none() && options.range_rule == RangeRule::Robust;
        infers && self.has_mask && self.peak == Some(1)
    }

    /// How 8-bit pictures are scaled, now and in new data.
    pub fn convention(&self, options: &OpenOptions) -> Convention {
        let is_black_and_white = self.pictures > 0 && !self.has_greys;
        let inferred = match is_black_and_white || self.are_masks(options) {
            true => Convention::Unit,
            false => Convention::Byte,
        };
        options.convention.unwrap_or(inferred)
    }

    /// The treatment of alpha for the whole set, if no model fixes it and white would hide content.
    pub fn needed_alpha(&self, options: &OpenOptions) -> Option<Alpha> {
        let harmed = self.bands + self.light_shapes;
        let matters = options.convention.is_none() && harmed > 0 && harmed * RARE >= self.pictures;
        // If the number of channels is fixed, a grey background keeps light shapes visible.
        let wants_grey = options.channels.is_some() && self.light_shapes > self.bands;
        matters.then_some(if wants_grey {
            Alpha::Grey
        } else {
            Alpha::Channel
        })
    }
}
