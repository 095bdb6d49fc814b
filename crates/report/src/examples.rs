//! Real samples that show what a latent stands for.

use crate::{Latent, Picture};

/// The samples at the two ends of a latent.
#[derive(Clone, Debug)]
pub struct Extremes {
    /// The latent.
    pub latent: Latent,
    /// The names of the columns that [`Shown::Cells`] holds.
    pub columns: Vec<String>,
    /// The samples with the lowest and with the highest values, each list in ascending order.
    pub ends: [Vec<Example>; 2],
}

/// One real sample.
#[derive(Clone, Debug)]
pub struct Example {
    /// The sample's id or file name, unless the report hides those.
    pub id: Option<String>,
    /// The latent's value for it.
    pub value: f64,
    /// What it looks like.
    pub shown: Shown,
}

/// How a sample is shown on the page.
#[derive(Clone, Debug)]
pub enum Shown {
    /// An image.
    Picture(Picture),
    /// Selected cells of a table's row.
    Cells(Vec<Cell>),
}

/// One cell of a row.
#[derive(Clone, Debug)]
pub enum Cell {
    /// A missing value.
    Missing,
    /// A number.
    Number {
        /// In the column's unit.
        value: f64,
        /// How much the column varies, which decides the decimals.
        spread: f64,
    },
    /// A label.
    Label(String),
}
