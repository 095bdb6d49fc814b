//! Works out which axes of an array are height, width and channels.

use crate::limits::MAX_STORED_SIDE;
use crate::npy::Array;
use crate::{Error, ImageShape};

/// An axis this short is taken for channels, never for a side.
const MAX_CHANNELS: usize = 4;

/// How an array holds its images.
pub(crate) struct Layout {
    pub count: usize,
    pub shape: ImageShape,
    pub channels_first: bool,
    fortran_order: bool,
}

impl Layout {
    pub fn of(array: &Array) -> Result<Self, Error> {
        array.number()?;
        array.checked_len()?;
        let refuse = |advice| {
            Err(Error::Shape {
                place: array.place.clone(),
                shape: array.shape.clone(),
                advice,
            })
        };
        let sides = |height, width| height > MAX_CHANNELS && width > MAX_CHANNELS;
        let (height, width, channels, channels_first) = match array.shape[..] {
            [_, h, w] if sides(h, w) => (h, w, 1, false),
            [_, h, w, c] if sides(h, w) && c <= MAX_CHANNELS => (h, w, c, false),
            [_, c, h, w] if sides(h, w) && c <= MAX_CHANNELS => (h, w, c, true),
            [h, w, 1 | 3 | 4] if sides(h, w) => {
                return refuse("which looks like one picture; stack all of them as N×H×W×C");
            }
            [_, _] => {
                return refuse(
                    "which is a table; if its rows are images, save x.reshape(-1, height, width)",
                );
            }
            [_, _, _, _] => {
                return refuse(
                    "but neither its second nor its last axis is 1 or 3 channels beside two sides; \
                     save it as N×H×W×C with 1 or 3 channels",
                );
            }
            _ => return refuse("but images are N×H×W, N×H×W×C or N×C×H×W; reshape it"),
        };
        match channels {
            2 => return refuse("which has 2 channels; keep one, or add a third of zeros"),
            4 => return refuse("which has 4 channels; drop the alpha channel to leave RGB"),
            _ if height.max(width) > MAX_STORED_SIDE => {
                return refuse("with a side over 8192 pixels; put the image axis first, or shrink");
            }
            _ => {}
        }
        Ok(Self {
            count: array.shape[0],
            shape: ImageShape {
                height,
                width,
                channels,
            },
            channels_first,
            fortran_order: array.fortran_order,
        })
    }

    pub fn served_shape(&self, size: Option<(usize, usize)>) -> ImageShape {
        size.map_or(self.shape, |(height, width)| ImageShape {
            height,
            width,
            ..self.shape
        })
    }

    /// For each value of a channels-last image, its rank among that image's values in the file.
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        let ImageShape {
            height,
            width,
            channels,
        } = self.shape;
        let [per_row, per_column, per_channel] = match (self.fortran_order, self.channels_first) {
            (false, false) => [width * channels, channels, 1],
            (false, true) => [width, 1, height * width],
            (true, false) => [1, height, height * width],
            (true, true) => [channels, channels * height, 1],
        };
        (0..self.shape.values()).map(move |index| {
            let (pixel, channel) = (index / channels, index % channels);
            pixel / width * per_row + pixel % width * per_column + channel * per_channel
        })
    }
}
