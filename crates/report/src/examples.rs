//! Real samples that show what a latent stands for.

use crate::{Latent, Picture};

/// The samples at the two ends of a latent.
#[derive(Clone, Debug)]
pub struct Extremes {
    /// The latent.
    pub latent: Latent,
    /// The columns of [`Shown::Cells`].
    pub columns: Vec<String>,
    /// The lowest and the highest, each in rising order.
    pub ends: [Vec<Example>; 2],
}

/// One real sample.
#[derive(Clone, Debug)]
pub struct Example {
    /// What its source calls it, unless that is withheld.
    pub id: Option<String>,
    /// The latent's value for it.
    pub value: f64,
    /// What it looks like.
    pub shown: Shown,
}

/// A sample on the page.
#[derive(Clone, Debug)]
pub enum Shown {
    /// An image.
    Picture(Picture),
    /// Some of a row.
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
