//! Reorders images of any axis order to channels-last.

use rayon::prelude::*;
use unbraid_core::Result;
use unbraid_table::limits::{reserve, zeroed};

use crate::ImageShape;

/// The images that one thread gathers at a time. Interleaved images share cache lines.
const GROUP: usize = 32;

/// Puts images in channels-last order.
pub(crate) struct Gather<'a> {
    place: &'a str,
    /// Where each value of the first image is stored.
    positions: Vec<usize>,
    per_image: usize,
}

impl<'a> Gather<'a> {
    /// `strides` are the elements from one image, row, column and channel to the next.
    pub fn new(place: &'a str, shape: ImageShape, strides: [usize; 4]) -> Result<Self> {
        let [per_image, per_row, per_column, per_channel] = strides;
        let mut positions = reserve(place, shape.values())?;
        positions.extend((0..shape.values()).map(|index| {
            let (pixel, channel) = (index / shape.channels, index % shape.channels);
            pixel / shape.width * per_row + pixel % shape.width * per_column + channel * per_channel
        }));
        Ok(Self {
            place,
            positions,
            per_image,
        })
    }

    /// Whether each image's values are already in channels-last order.
    pub fn is_needless(&self) -> bool {
        self.positions.iter().copied().eq(0..self.positions.len())
    }

    /// The `count` images of `stored` from the `first` on.
    pub fn images(&self, stored: &[u8], first: usize, count: usize) -> Result<Vec<u8>> {
        let len = self.positions.len();
        let mut images = zeroed(self.place, count * len)?;
        let groups = images.par_chunks_mut(GROUP * len).enumerate();
        groups.for_each(|(group, images)| {
            for (row, image) in (first + group * GROUP..).zip(images.chunks_mut(len)) {
                let stored = &stored[row * self.per_image..];
                (image.iter_mut().zip(&self.positions))
                    .for_each(|(level, &at)| *level = stored[at]);
            }
        });
        Ok(images)
    }
}
