//! What a caller may choose about the images, and what has to be repeated for new ones.

use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use unbraid_core::{Error, Result};
use unbraid_table::{NO_FACTORS, ReadOptions};

use crate::error::bad_setting;
use crate::sequence_options::SequenceOptions;
use crate::{Progress, Schema, data_home, limits};

/// How to open a source.
#[derive(Clone, Default)]
pub struct OpenOptions {
    /// The height and width to serve. The default follows from the data.
    pub size: Option<(usize, usize)>,
    /// A table of factors, which replace any that the images come with.
    pub factors: Option<String>,
    /// How to read that table, and a table of samples.
    pub labelling: ReadOptions,
    /// 1 for grey (Rec. 601 luma) or 3 for colour, or one more to keep an extra band.
    pub channels: Option<usize>,
    /// How to fit images to another aspect ratio. The default is to crop.
    pub fit: Option<AspectFit>,
    /// How to resize. The default is by area, unless a data set's protocol says otherwise.
    pub filter: Option<Filter>,
    /// The values of black and white, for all but 8-bit data.
    pub range: Option<[f64; 2]>,
    /// The range of an extra band, if it differs from `range`.
    pub band_range: Option<[f64; 2]>,
    /// How to choose the range if none is given.
    pub range_rule: RangeRule,
    /// A trained model's convention for scaling pixels. If given, no range is inferred from the
    /// set.
    pub convention: Option<Convention>,
    /// What to do with alpha or another extra band.
    pub alpha: Alpha,
    /// The order of an array's axes, such as `HWCN`.
    pub axes: Option<String>,
    /// The classes of each factor, for images that form a full grid with the last factor fastest.
    pub factor_sizes: Option<Vec<usize>>,
    /// The standard deviation of noise to add to the pixels, which run from 0 to 1.
    pub noise: f32,
    /// Whether to serve grey images in the red channel of colour ones.
    pub red: bool,
    /// How to take sequences from the images. With `None`, they are single samples.
    pub sequences: Option<SequenceOptions>,
    /// Whether to keep the stored size and all of a publisher's factors, not prepare for training.
    pub as_stored: bool,
    /// Whether only the count, shape, ids and factors of images are wanted. Nothing is then cached,
    /// and the pixels and the fingerprint must not be asked for.
    pub without_pixels: bool,
    /// How to read a table. With `None`, only images are accepted.
    pub rows: Option<RowOptions>,
    /// The folder that holds `converted/`. The default is [`data_home`](crate::data_home).
    pub cache: Option<PathBuf>,
    /// Where to report the progress of a conversion.
    pub progress: Progress,
}

/// Choices about a table that is data to train on or to encode.
#[derive(Clone, Debug, Default)]
pub struct RowOptions {
    /// Columns to read as labels although they hold numbers, such as `zip,q*`.
    pub categorical: Option<String>,
    /// Columns to leave out.
    pub ignore: Option<String>,
    /// Whether all numeric columns are divided by one scale, and not each by its own.
    pub shared_scale: bool,
    /// Whether the numbers are counts.
    pub counts: CountRule,
    /// Whether the schema is not to be [robust](Schema::robust).
    pub is_plain: bool,
    /// Whether to keep labels that under five rows have, as `data info` does.
    pub keeps_rare_labels: bool,
    /// A trained model's schema, whose columns the table must have. It overrules the other options.
    pub like: Option<Arc<Schema>>,
    /// With `like`, whether to read the other columns too, so that the table can be written back.
    pub reads_whole: bool,
}

/// Whether the numbers of a table are coded as [counts](crate::Counts).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CountRule {
    /// They are measurements.
    #[default]
    No,
    /// They are counts.
    Yes,
    /// They are counts if the table is wide and sparse, and its values look like counts.
    Auto,
}

impl RowOptions {
    pub(crate) fn hides_single_rows(&self) -> bool {
        !self.is_plain && !self.keeps_rare_labels
    }
}

/// How an image is fitted to an aspect ratio other than its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AspectFit {
    /// Takes the largest centre box of the new ratio, in whole pixels.
    #[default]
    Crop,
    /// Scales each side on its own.
    Stretch,
}

/// The resampling filter for resizing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Filter {
    /// The exact mean over the area covered, rounded half up.
    #[default]
    Area,
    /// Pillow's Lanczos filter, level for level.
    Lanczos,
}

/// How the range of pixels with more than 8 bits is inferred from their values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RangeRule {
    /// The usual range, or one from quantiles if the usual one is too wide. Picture files that hold
    /// only 0 and 1 are masks.
    #[default]
    Robust,
    /// The usual range, which holds the least and the greatest value.
    Extremes,
}

/// What becomes of the last channel of an image that has 2 or 4.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Alpha {
    /// The band is kept as a channel, unless it is transparency and white hides nothing behind it.
    #[default]
    Auto,
    /// It is transparency, and the image is shown against white.
    White,
    /// It is transparency, and the image is shown against middle grey.
    Grey,
    /// It is a channel like the others. It is left out if 1 or 3 channels are served.
    Channel,
}

/// Which usual range the training images had, and so how new images are scaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Convention {
    /// Training images ran from 0 to 1, or were binary. New images of larger integers run to 255.
    Unit,
    /// Training images were integers up to 255. New images of floats that stay below 1 run to 1.
    Byte,
    /// Training images were floats up to 255. New images run to 255 too, however dark they are.
    FloatByte,
}

/// How images were prepared, beyond their shape. New images for the same model need the same.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Preparation {
    /// As in [`OpenOptions`].
    pub fit: AspectFit,
    /// As in [`OpenOptions`].
    pub filter: Filter,
    /// The values taken for black and white, unless they were the usual 0 to 1 or 0 to 255.
    pub range: Option<[f64; 2]>,
    /// The range of the extra band, if it has its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub band_range: Option<[f64; 2]>,
    /// How to scale the images that `range` does not apply to. Models of format 1 have none, and
    /// infer that from each new set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub convention: Option<Convention>,
    /// [`Alpha::Auto`] if the training images had no alpha or extra band.
    pub alpha: Alpha,
    /// Whether there were 8-bit pictures beside those that the range is for.
    pub has_bytes: bool,
    /// As in [`OpenOptions`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub red: bool,
}

impl Preparation {
    /// The range of each of a model's `channels`, if all the training data was in those ranges.
    pub fn common_ranges(&self, channels: usize) -> Option<Vec<[f64; 2]>> {
        let mut ranges = vec![self.range.filter(|_| !self.has_bytes)?; channels];
        if let Some(range) = self.band_range.filter(|_| channels.is_multiple_of(2)) {
            ranges[channels - 1] = range;
        }
        Some(ranges)
    }
}

impl Default for Preparation {
    /// The preparation of a stored model that records none.
    fn default() -> Self {
        Self {
            fit: AspectFit::Stretch,
            filter: Filter::Area,
            range: None,
            band_range: None,
            convention: None,
            alpha: Alpha::White,
            has_bytes: false,
            red: false,
        }
    }
}

impl OpenOptions {
    /// Refuses options that are invalid for any data.
    pub(crate) fn check(&self, source: &str) -> Result<()> {
        if let Some((height, width)) = self.size {
            limits::check_size(source, height, width)?;
        }
        if let Some(channels) = self.channels.filter(|count| !matches!(count, 1..=4)) {
            let setting = format!("channels={channels}");
            let advice = "use 1 for grey or 3 for colour, or one more to keep an extra band";
            return Err(bad_setting(setting, advice));
        }
        if let Some([low, high]) = self.range
            && !(low < high && (high - low).is_finite())
        {
            let advice = "give two finite numbers, the value of black and then that of white";
            return Err(bad_setting(format!("pixel_range={low},{high}"), advice));
        }
        let reading = &self.labelling;
        let names_columns = reading.discrete.len() + reading.continuous.len() > 0;
        if self.factor_table().is_none() && (reading.allow_unmatched || names_columns) {
            let advice = "they say how to read a table of factors; give one with --factors";
            return Err(bad_setting("discrete, continuous or unmatched", advice));
        }
        if self.factors.is_some() && self.factor_sizes.is_some() {
            let advice = "a table of factors is given too; leave out one of them";
            return Err(bad_setting("factor_sizes", advice));
        }
        Ok(())
    }

    /// The result for a sound file without images: `None` if it may be a table, or else an error.
    pub(crate) fn no_images<T>(&self, place: &str) -> Result<Option<T>> {
        match self.rows {
            Some(_) => Ok(None),
            None => Err(Error::Data(format!(
                "'{place}' holds no images; if its rows are images, save x.reshape(-1, height, width)"
            ))),
        }
    }

    /// The source of the factors, if they are to come from one.
    pub(crate) fn factor_table(&self) -> Option<&str> {
        self.factors.as_deref().filter(|&table| table != NO_FACTORS)
    }

    /// The choices that decide the levels of the pixels, for the cache's key.
    pub(crate) fn scaling(&self) -> impl Debug + use<> {
        (
            self.range,
            self.band_range,
            self.range_rule,
            self.convention,
        )
    }

    /// The preparation that these options give, assuming 8-bit data.
    pub(crate) fn preparation(&self) -> Preparation {
        Preparation {
            fit: self.fit.unwrap_or_default(),
            filter: self.filter.unwrap_or_default(),
            convention: Some(Convention::Byte),
            alpha: self.alpha,
            ..Preparation::default()
        }
    }

    /// These options, with a benchmark's usual image size and filter where none was chosen.
    pub(crate) fn with_protocol(&self, side: usize, filter: Filter) -> Self {
        Self {
            size: self.size.or((!self.as_stored).then_some((side, side))),
            filter: self.filter.or(Some(filter)),
            ..self.clone()
        }
    }

    /// The folder in which conversions are cached, if there is one.
    pub(crate) fn cache_folder(&self) -> Option<PathBuf> {
        Some(self.cache.clone().or_else(data_home)?.join("converted"))
    }
}
