//! How a table's columns become the numbers that a network sees, and back.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The columns that a model was trained on.
///
/// A sample holds the standardised numbers first, then a one-hot block for each category. A gap
/// is NaN in every slot of its column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// In the file's order.
    pub columns: Vec<Feature>,
    /// Whether the names are the file's own, and not positions.
    pub named: bool,
    /// The columns in that file, used or not.
    pub stored_width: usize,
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

/// A numeric column, which a network sees as `(x − mean) / scale`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Number {
    /// The mean.
    pub mean: f64,
    /// Above zero.
    pub scale: f64,
    /// The standard deviation.
    pub deviation: f64,
    /// The least and the greatest value.
    pub range: [f64; 2],
    /// Whether some training rows lack it, so that the encoder is told which do.
    pub has_gaps: bool,
}

/// A categorical column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Category {
    /// Sorted.
    pub labels: Vec<String>,
    /// How often each occurs. They add up to 1.
    pub shares: Vec<f64>,
}

/// One cell in the table's own terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry<'a> {
    /// Nothing.
    Gap,
    /// A number in the column's unit.
    Number(f64),
    /// A label.
    Label(&'a str),
}

impl Schema {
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

    /// How many numbers a sample holds.
    pub fn values(&self) -> usize {
        let labels = self.categories().map(|(_, category)| category.labels.len());
        self.numbers().count() + labels.sum::<usize>()
    }

    /// Whether a table could have given this schema.
    pub fn is_supported(&self) -> bool {
        let is_sound = |column: &Feature| match &column.coding {
            Coding::Number(number) => number.scale > 0.0 && number.range[0] <= number.range[1],
            Coding::Category(Category { labels, shares }) => {
                !labels.is_empty() && labels.len() == shares.len()
            }
        };
        !self.columns.is_empty() && self.columns.iter().all(is_sound)
    }
}

impl Coding {
    /// The cell that a sample's or a prediction's `slots` stand for: the likeliest label, or the
    /// number within the range that training saw.
    pub fn entry(&self, slots: &[f32]) -> Entry<'_> {
        match self {
            _ if slots[0].is_nan() => Entry::Gap,
            Self::Number(number) => {
                let [low, high] = number.range;
                Entry::Number((number.mean + number.scale * f64::from(slots[0])).clamp(low, high))
            }
            Self::Category(category) => {
                let best = |best: usize, k: usize| if slots[k] > slots[best] { k } else { best };
                Entry::Label(&category.labels[(0..slots.len()).fold(0, best)])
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
