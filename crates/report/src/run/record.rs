//! What a run's page is made from.

use crate::{Picture, ScoreSheet, Traversal};

/// A loss term over the course of training.
#[derive(Clone, Debug)]
pub struct Curve {
    /// The term's name, as in [`RunReport::losses`].
    pub name: String,
    /// Steps and values.
    pub points: Vec<(u64, f64)>,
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
    /// `None` when the data has no factors.
    pub sheet: Option<ScoreSheet>,
    /// Each term's mean over the last 100 steps.
    pub losses: Vec<(String, f64)>,
    /// Each term by step.
    pub curves: Vec<Curve>,
    /// Pairs of input and output.
    pub reconstructions: Vec<(Picture, Picture)>,
    /// One for each latent, in the order to show them.
    pub traversals: Vec<Traversal>,
    /// The text of the run's `config.toml`.
    pub config: String,
    /// The program's version.
    pub version: String,
}
