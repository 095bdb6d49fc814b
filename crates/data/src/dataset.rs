//! What every data set offers, whether it is read from a file or rendered.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use unbraid_core::FactorKind;

use crate::Schema;

/// What one sample is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Form {
    /// Channels-last pixels in [0, 1].
    #[serde(rename = "image")]
    Image(ImageShape),
    /// A row of a table, coded as its schema says.
    #[serde(rename = "table")]
    Row(Arc<Schema>),
}

impl Form {
    /// How many numbers one sample holds.
    pub fn values(&self) -> usize {
        match self {
            Self::Image(shape) => shape.values(),
            Self::Row(schema) => schema.values(),
        }
    }

    /// The shape, if samples are images.
    pub fn image(&self) -> Option<ImageShape> {
        match self {
            Self::Image(shape) => Some(*shape),
            Self::Row(_) => None,
        }
    }

    /// What messages call the samples.
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Image(_) => "images",
            Self::Row(_) => "rows",
        }
    }

    /// Whether a data set can have samples of this form.
    pub fn is_supported(&self) -> bool {
        match self {
            Self::Image(shape) => shape.is_supported(),
            Self::Row(schema) => schema.is_supported(),
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Image(shape) => shape.fmt(f),
            Self::Row(schema) if schema.columns.len() == 1 => f.write_str("1 column"),
            Self::Row(schema) => write!(f, "{} columns", schema.columns.len()),
        }
    }
}

/// The size of one image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageShape {
    /// Rows of pixels.
    pub height: usize,
    /// Columns of pixels.
    pub width: usize,
    /// 1 for grey, 3 for RGB. With 2 or 4, an extra band such as alpha follows those.
    pub channels: usize,
}

impl ImageShape {
    /// The shape with these sizes.
    pub const fn new(height: usize, width: usize, channels: usize) -> Self {
        Self {
            height,
            width,
            channels,
        }
    }

    /// Whether the last channel is an extra band, such as alpha.
    pub(crate) fn has_band(&self) -> bool {
        self.channels.is_multiple_of(2)
    }

    /// How many numbers one image holds.
    pub fn values(&self) -> usize {
        self.height * self.width * self.channels
    }

    /// The channels before any extra band: 1 or 3.
    pub(crate) fn colours(&self) -> usize {
        if self.channels < 3 { 1 } else { 3 }
    }

    /// Whether a data set can have images of this shape.
    pub fn is_supported(&self) -> bool {
        let fits = crate::limits::check_size("", self.height, self.width).is_ok();
        fits && matches!(self.channels, 1..=4)
    }
}

impl fmt::Display for ImageShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}×{}×{}", self.height, self.width, self.channels)
    }
}

/// A factor of a data set. [`Dataset::factor_value`] gives its values.
#[derive(Clone, Debug, PartialEq)]
pub struct FactorInfo {
    /// The name shown in scores and reports.
    pub name: String,
    /// Whether it holds measurements or classes, and whether the classes have an order.
    pub kind: FactorKind,
    /// The number of classes, each of which occurs in the data. `None` for measurements.
    pub classes: Option<usize>,
    /// The file's own number for each class. Empty if the class indices are all there is.
    pub levels: Vec<f64>,
    /// The text of each class, if the classes stand for text or for dates.
    pub labels: Vec<String>,
}

impl FactorInfo {
    /// Ordered classes that are only their indices, or with `None` measurements.
    pub fn new(name: &str, classes: Option<usize>) -> Self {
        Self {
            name: name.to_owned(),
            kind: classes.map_or(FactorKind::Continuous, |_| FactorKind::Discrete),
            classes,
            levels: Vec::new(),
            labels: Vec::new(),
        }
    }
}

/// Samples and, where they are known, their factors.
///
/// A row or factor out of range is a bug in the caller, and panics.
pub trait Dataset: Send + Sync {
    /// The number of samples.
    fn len(&self) -> usize;

    /// Whether there are no samples. [`open`](crate::open) never returns such a set.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What every sample is.
    fn form(&self) -> Form;

    /// Overwrites `out`, of length [`Form::values`], with one sample.
    ///
    /// The result depends on `row` alone, so any number of threads may call this in any order.
    fn write_sample(&self, row: usize, out: &mut [f32]);

    /// Like [`Self::write_sample`], for training. A set that is coloured or noised anew at every
    /// sampling takes its randomness from `draw`.
    fn write_drawn(&self, row: usize, draw: u64, out: &mut [f32]) {
        let _ = draw;
        self.write_sample(row, out);
    }

    /// Whether [`Self::write_drawn`] may depend on its `draw`.
    fn varies(&self) -> bool {
        false
    }

    /// A hint that `rows` will soon be needed, so that a set on disk can start to read them.
    fn prefetch(&self, rows: &[usize]) {
        let _ = rows;
    }

    /// What each row is called in its source: a file's name, or a cell of an id column.
    fn ids(&self) -> Option<&[String]> {
        None
    }

    /// The factors, without constant or id columns. Empty when there are none.
    fn factors(&self) -> &[FactorInfo];

    /// The class index of a discrete factor or the value of a continuous one; NaN if missing.
    fn factor_value(&self, row: usize, factor: usize) -> f64;

    /// Like [`Self::factor_value`], with a class as the number that its file gave it.
    fn factor_level(&self, row: usize, factor: usize) -> f64 {
        let value = self.factor_value(row, factor);
        let level = self.factors()[factor].levels.get(value as usize);
        level.copied().filter(|_| !value.is_nan()).unwrap_or(value)
    }

    /// Identifies the samples. It does not depend on the machine, the file's path or the factors.
    fn fingerprint(&self) -> String;

    /// The set itself, if it offers more than this trait. `table` and `sequences` downcast it.
    fn as_any(&self) -> Option<&dyn Any> {
        None
    }
}

/// One of the independent random streams of a seed. Stored runs rely on these numbers.
pub(crate) fn stream(seed: u64, number: u64) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(number);
    rng
}
