//! What a run's page is made from.

use crate::{ColumnTraversals, Latent, Picture, ScoreSheet, Section, Traversal};

/// A loss term over the course of training.
#[derive(Clone, Debug)]
pub struct Curve {
    /// The term's name, as in [`RunReport::losses`].
    pub name: String,
    /// Steps and values.
    pub points: Vec<(u64, f64)>,
}

/// The reconstruction loss of a group of samples.
#[derive(Clone, Debug)]
pub struct Fit {
    /// What the group is.
    pub name: &'static str,
    /// How many of it were measured.
    pub samples: usize,
    /// Their mean loss.
    pub loss: f64,
    /// That mean's standard error, or NaN.
    pub standard_error: f64,
}

/// How well one column is reconstructed: a number's R², or a category's accuracy.
#[derive(Clone, Debug)]
pub struct ColumnFit {
    /// The column.
    pub name: String,
    /// On rows that training saw.
    pub training: f64,
    /// On rows that it did not.
    pub held_out: Option<f64>,
    /// For a category, the share of its commonest label.
    pub commonest: Option<f64>,
}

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
    /// Nothing.
    Gap,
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

/// Everything on a run's page. A part that is empty is left off it.
#[derive(Clone, Debug, Default)]
pub struct RunReport {
    /// The method's name, such as `beta-tcvae`.
    pub method: String,
    /// The name of the data set or its file.
    pub data: String,
    /// Short facts for the header, as label and value.
    pub facts: Vec<(String, String)>,
    /// What a reader should know before trusting the results.
    pub warnings: Vec<String>,
    /// What comes before all else, such as the flows of a run on sequences.
    pub sections: Vec<Section>,
    /// Every latent, in the order to show them.
    pub latents: Vec<Latent>,
    /// `None` when the data is gone.
    pub sheet: Option<ScoreSheet>,
    /// Each term's mean over the last 100 steps.
    pub losses: Vec<(String, f64)>,
    /// Each term by step.
    pub curves: Vec<Curve>,
    /// The loss on samples that training saw, and on those that it did not.
    pub fits: Vec<Fit>,
    /// The same for each column of a table.
    pub column_fits: Vec<ColumnFit>,
    /// Pairs of input and output.
    pub reconstructions: Vec<(Picture, Picture)>,
    /// Whether training never saw those inputs.
    pub reconstructions_are_held_out: bool,
    /// For each latent, in the order to show them.
    pub extremes: Vec<Extremes>,
    /// What a table's model has in place of [`Self::traversals`].
    pub column_traversals: Option<ColumnTraversals>,
    /// One for each latent, in the order to show them.
    pub traversals: Vec<Traversal>,
    /// The text of the run's `config.toml`.
    pub config: String,
    /// The program's version.
    pub version: String,
}
