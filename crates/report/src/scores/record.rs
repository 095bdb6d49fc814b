//! What the sections about scores are made from.

/// One metric's result.
#[derive(Clone, Debug)]
pub struct Score {
    /// Its name, such as `MIG`.
    pub name: String,
    /// One sentence on what it measures.
    pub meaning: String,
    /// Whether a better code scores higher.
    pub higher_is_better: bool,
    /// Its value, or why it is undefined.
    pub value: Result<f64, String>,
    /// Its 95% interval.
    pub interval: Option<[f64; 2]>,
    /// The score with the factors' rows shuffled.
    pub chance: Option<f64>,
    /// The score of a code that copies the factors.
    pub ideal: Option<f64>,
}

/// How the code holds one factor.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The gist: `isolated`, `spread`, `tangled` or `missing`.
    pub verdict: &'static str,
    /// All of it, in a sentence.
    pub text: String,
}

/// All that scoring found.
#[derive(Clone, Debug, Default)]
pub struct ScoreSheet {
    /// The rows that were scored.
    pub rows: usize,
    /// The latents' names.
    pub latents: Vec<String>,
    /// The factors' names.
    pub factors: Vec<String>,
    /// The metrics, in the order to show them.
    pub scores: Vec<Score>,
    /// One for each factor.
    pub findings: Vec<Finding>,
    /// Mutual information over the factor's entropy, 0 to 1, by `[latent][factor]`.
    pub information: Vec<Vec<f64>>,
    /// The boosted trees' importances, likewise; empty if DCI was not computed.
    pub importance: Vec<Vec<f64>>,
    /// What was inferred, sampled or left out.
    pub notes: Vec<String>,
}

/// Everything on the page of `unbraid score`.
#[derive(Clone, Debug, Default)]
pub struct ScoreReport {
    /// What was scored, such as a file's name.
    pub title: String,
    /// Short facts for the header, as label and value.
    pub facts: Vec<(String, String)>,
    /// What a reader should know before trusting the results.
    pub warnings: Vec<String>,
    /// The results.
    pub sheet: ScoreSheet,
    /// The program's version.
    pub version: String,
}
