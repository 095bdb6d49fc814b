//! How a table's columns become the numbers that a network sees, and back.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use unbraid_table::Sentinel;
use unbraid_table::spelling::date::{DAY, SECOND};

use crate::Counts;

/// The columns that a model was trained on.
///
/// A sample holds the standardised numbers first, then a one-hot block for each category, and then
/// one of two slots for each [sentinel](Number::sentinel). A missing value is NaN in every slot of
/// its column. If the numbers are [counts](crate::Counts), a last slot holds the row's total.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The columns, in the file's order.
    pub columns: Vec<Feature>,
    /// Whether the names are the file's own, and not positions.
    pub named: bool,
    /// The number of columns in the training file, used or not.
    pub stored_width: usize,
    /// Whether the schema follows `column_rule=robust`: it has sentinels, statistics of the
    /// training rows alone, and nothing that identifies one row. Models of format 1 do not.
    #[serde(default)]
    pub robust: bool,
    /// Set if the numbers are counts: the median total of a training row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub typical_total: Option<f64>,
}

/// One column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// Its name, or else its position in the file.
    pub name: String,
    /// How it is coded.
    pub coding: Coding,
}

/// What a column holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Coding {
    /// Measurements.
    Number(Number),
    /// Labels in no order.
    Category(Category),
}

/// A numeric column, which a network sees as `(x − mean) / scale`. For counts, `x` is the logarithm
/// that [`Counts`](crate::Counts) describes, and the mean and the deviation are those of `x`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Number {
    /// The mean.
    pub mean: f64,
    /// The divisor, which is above zero.
    pub scale: f64,
    /// The standard deviation.
    pub deviation: f64,
    /// The range of nearly all training values.
    pub range: [f64; 2],
    /// The range that decoded values are clamped to, if it is wider than that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<[f64; 2]>,
    /// Whether any training row lacks the value. If so, the encoder gets an input that marks those.
    #[serde(rename = "has_gaps")]
    pub has_missing: bool,
    /// A code for "missing", such as -9999. It counts as missing, and has an indicator of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sentinel: Option<Sentinel>,
    /// Set if the numbers are dates, as days since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dates: Option<Dates>,
    /// Whether any training value is not a whole number. Earlier models do not record it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_fractions: bool,
    /// Set if the numbers are counts: the column's share of all the training counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count_share: Option<f64>,
}

/// The resolution of a column of dates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dates {
    /// Whole days.
    Days,
    /// Days with the time of day.
    Times,
}

impl Number {
    /// The range that decoded values are clamped to.
    pub fn bounds(&self) -> [f64; 2] {
        self.limits.unwrap_or(self.range)
    }

    /// The value that a slot stands for. A count is that of a row with the typical total.
    pub fn value(&self, slot: f64) -> f64 {
        let value = self.mean + self.scale * slot;
        self.count_share.map_or(value, |_| value.exp_m1())
    }

    /// Whether `value` is the sentinel, in single or in double precision.
    pub fn is_sentinel(&self, value: f64) -> bool {
        self.sentinel.is_some_and(|code| code.contains(value))
    }

    /// `value`, or NaN if it is the sentinel.
    pub(crate) fn known(&self, value: f64) -> f64 {
        if self.is_sentinel(value) {
            f64::NAN
        } else {
            value
        }
    }

    /// The date that a decoded `value` stands for, in nanoseconds since 1970, if these are dates.
    pub fn instant(&self, value: f64) -> Option<i128> {
        let tick = match self.dates? {
            Dates::Days => DAY,
            Dates::Times => SECOND,
        };
        Some((value * (DAY / tick) as f64).round() as i128 * tick)
    }
}

/// A categorical column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Category {
    /// The labels, in their declared order or else sorted.
    pub labels: Vec<String>,
    /// Each label's share of the training rows. The shares add up to 1.
    pub shares: Vec<f64>,
}

/// One cell of a sample or a reconstruction, in the table's own units and labels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DecodedCell<'a> {
    /// A missing value.
    Missing,
    /// A number in the column's unit.
    Number(f64),
    /// A label.
    Label(&'a str),
}

impl Schema {
    /// The number of columns, if they are all the columns of an array in their order, and each is
    /// only standardised.
    pub fn plain_width(&self) -> Option<usize> {
        let is_plain = |(index, column): (usize, &Feature)| {
            let position = column
                .name
                .trim_start_matches(|c: char| !c.is_ascii_digit());
            matches!(
                column.coding,
                Coding::Number(Number {
                    dates: None,
                    sentinel: None,
                    ..
                })
            ) && position.parse() == Ok(index)
        };
        let is_whole = !self.named && self.stored_width == self.columns.len();
        (is_whole && self.typical_total.is_none() && self.columns.iter().enumerate().all(is_plain))
            .then_some(self.columns.len())
    }

    /// The numeric columns, in the order of their slots.
    pub fn numbers(&self) -> impl Iterator<Item = (&str, &Number)> {
        self.columns
            .iter()
            .filter_map(|column| match &column.coding {
                Coding::Number(number) => Some((&*column.name, number)),
                Coding::Category(_) => None,
            })
    }

    /// The categorical columns, in the order of their blocks.
    pub fn categories(&self) -> impl Iterator<Item = (&str, &Category)> {
        self.columns
            .iter()
            .filter_map(|column| match &column.coding {
                Coding::Category(category) => Some((&*column.name, category)),
                Coding::Number(_) => None,
            })
    }

    /// Each categorical column's name and labels.
    pub fn labels(&self) -> Vec<(&str, &[String])> {
        let named = self.categories();
        named.map(|(name, all)| (name, &all.labels[..])).collect()
    }

    /// Each column's slots in a sample.
    pub fn slots(&self) -> Vec<Range<usize>> {
        let mut next = [0, self.numbers().count()];
        let slots = |column: &Feature| {
            let (next, width) = match &column.coding {
                Coding::Number(_) => (&mut next[0], 1),
                Coding::Category(category) => (&mut next[1], category.labels.len()),
            };
            *next += width;
            *next - width..*next
        };
        self.columns.iter().map(slots).collect()
    }

    /// The one-hot blocks of a sample: those of the categories, and then those of the sentinels.
    pub fn blocks(&self) -> Vec<Range<usize>> {
        let labels = self.categories().map(|(_, category)| category.labels.len());
        let sentinels = self
            .numbers()
            .filter_map(|(_, number)| number.sentinel.map(|_| 2));
        let mut next = self.numbers().count();
        Vec::from_iter(labels.chain(sentinels).map(|width| {
            next += width;
            next - width..next
        }))
    }

    /// How many numbers a sample holds.
    pub fn values(&self) -> usize {
        let of_columns =
            (self.blocks().last()).map_or_else(|| self.numbers().count(), |block| block.end);
        of_columns + usize::from(self.typical_total.is_some())
    }

    /// Whether the schema is valid. One from a damaged model file may not be.
    pub fn is_supported(&self) -> bool {
        let is_sound = |column: &Feature| match &column.coding {
            Coding::Number(number) => {
                number.scale > 0.0
                    && [number.range, number.bounds()]
                        .iter()
                        .all(|[low, high]| low <= high)
            }
            Coding::Category(Category { labels, shares }) => {
                !labels.is_empty() && labels.len() == shares.len()
            }
        };
        let has_shares = |counts: Counts| counts.shares.iter().all(|&share| share > 0.0);
        let has_sound_counts = (self.typical_total)
            .is_none_or(|total| total > 0.0 && Counts::of(self).is_some_and(has_shares));
        !self.columns.is_empty() && self.columns.iter().all(is_sound) && has_sound_counts
    }
}

impl Coding {
    /// The cell that a sample's or a prediction's `slots` stand for: the likeliest label, or the
    /// number within its range.
    #[inline]
    pub fn entry(&self, slots: &[f32]) -> DecodedCell<'_> {
        match self {
            _ if slots[0].is_nan() => DecodedCell::Missing,
            Self::Number(number) => {
                let [low, high] = number.bounds();
                DecodedCell::Number(number.value(slots[0].into()).clamp(low, high))
            }
            Self::Category(category) => {
                let best = |best: usize, k: usize| if slots[k] > slots[best] { k } else { best };
                DecodedCell::Label(&category.labels[(0..slots.len()).fold(0, best)])
            }
        }
    }

    /// The variance of the column's slots over the training rows, summed.
    pub fn variance(&self) -> f64 {
        match self {
            Self::Number(number) => (number.deviation / number.scale).powi(2),
            Self::Category(category) => category.shares.iter().map(|p| p * (1.0 - p)).sum(),
        }
    }
}
