//! What every data set offers, whether it is read from a file or rendered.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The size of one image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageShape {
    /// Rows of pixels.
    pub height: usize,
    /// Columns of pixels.
    pub width: usize,
    /// 1 for grey, 3 for RGB.
    pub channels: usize,
}

impl ImageShape {
    /// How many numbers one image holds.
    pub fn values(&self) -> usize {
        self.height * self.width * self.channels
    }

    /// Whether a data set can have images of this shape.
    pub fn is_supported(&self) -> bool {
        let fits = crate::limits::check_size("", self.height, self.width).is_ok();
        fits && matches!(self.channels, 1 | 3)
    }
}

impl fmt::Display for ImageShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}×{}×{}", self.height, self.width, self.channels)
    }
}

/// A known factor of variation.
#[derive(Clone, Debug, PartialEq)]
pub struct Factor {
    /// The name shown in scores and reports.
    pub name: String,
    /// Whether its values are classes or numbers.
    pub kind: FactorKind,
    /// The file's own number for each class. Empty if the class indices are all there is.
    pub levels: Vec<f64>,
    /// The text of each class, if they stand for text, so that their order means nothing.
    pub labels: Vec<String>,
}

/// How a factor's values are to be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FactorKind {
    /// Class indices from 0.
    Discrete {
        /// The number of classes, each of which occurs in the data.
        classes: usize,
    },
    /// Real numbers.
    Continuous,
}

/// Images and, where they are known, their factors.
///
/// A row or factor out of range is a bug in the caller, and panics.
pub trait Dataset: Send + Sync {
    /// The number of images.
    fn len(&self) -> usize;

    /// Whether there are no images. [`open`](crate::open) never returns such a set.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The shape of every image.
    fn shape(&self) -> ImageShape;

    /// Overwrites `out`, of length [`ImageShape::values`], with channels-last pixels in [0, 1].
    ///
    /// The result depends on `row` alone, so any number of threads may call this in any order.
    fn write_image(&self, row: usize, out: &mut [f32]);

    /// Like [`Self::write_image`], for training. A set that is coloured or noised anew at every
    /// sampling takes its randomness from `draw`.
    fn write_drawn(&self, row: usize, draw: u64, out: &mut [f32]) {
        let _ = draw;
        self.write_image(row, out);
    }

    /// What each row is called in its source: a file's name, or a cell of an id column.
    fn ids(&self) -> Option<&[String]> {
        None
    }

    /// The factors, without constant or id columns. Empty when there are none.
    fn factors(&self) -> &[Factor];

    /// The class index of a discrete factor or the value of a continuous one; NaN if missing.
    fn factor_value(&self, row: usize, factor: usize) -> f64;

    /// Like [`Self::factor_value`], with a class as the number that its file gave it.
    fn factor_level(&self, row: usize, factor: usize) -> f64 {
        let value = self.factor_value(row, factor);
        let level = self.factors()[factor].levels.get(value as usize);
        level.copied().filter(|_| !value.is_nan()).unwrap_or(value)
    }

    /// Identifies the pixels served, whatever the machine, the file's place or the factors.
    fn fingerprint(&self) -> String;
}
