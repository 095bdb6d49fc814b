//! What a fit found.

use std::path::PathBuf;

use serde::{Serialize, Serializer};

use crate::{Fairness, Flips};

/// The results of [`fit`](super::fit()), which are also its `scores.json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Fit {
    pub(crate) format: u64,
    /// The folder.
    #[serde(serialize_with = "unbraid_core::files::lossy")]
    pub out: PathBuf,
    /// The page in it.
    #[serde(serialize_with = "unbraid_core::files::lossy")]
    pub report: PathBuf,
    /// The target's name.
    pub target: String,
    /// The attributes' names.
    pub sensitive: Vec<String>,
    /// The size of each split.
    pub rows: Rows,
    /// The dimensions of an embedding.
    pub width: usize,
    /// The columns that the methods see, if the fit was made on a raw table.
    pub features: Option<Vec<String>>,
    /// The criterion of fairness, such as `equalized-odds`.
    pub criterion: &'static str,
    /// The bound on its gap.
    pub max_gap: f64,
    /// The most accurate method on the validation rows among those within the bound, or else the
    /// one with the least gap. Its decisions are the default.
    pub winner: &'static str,
    /// The most accurate method that ignores fairness, if one was fitted.
    pub plain: Option<&'static str>,
    /// The method whose embeddings are the default, if one that makes any was fitted.
    pub embedder: Option<&'static str>,
    /// A few sentences on the winner, and on whether the test rows confirm it.
    pub verdict: String,
    /// Each method that did not diverge.
    #[serde(serialize_with = "by_name")]
    pub methods: Vec<MethodResult>,
    /// If `fair-latent` is among them, its diagnostics.
    pub latent: Option<LatentSpace>,
    /// If `fair-latent` was fitted, what flipping the target or an attribute does to some test
    /// rows.
    pub counterfactuals: Vec<Flips>,
    /// Reasons to doubt the results.
    pub warnings: Vec<String>,
}

/// The number of rows in each split.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Rows {
    pub train: usize,
    pub validation: usize,
    pub test: usize,
}

/// One method, at the setting that the validation rows chose.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MethodResult {
    /// Its name.
    #[serde(skip)]
    pub name: &'static str,
    /// Its measures on the test rows.
    #[serde(flatten)]
    pub test: Fairness,
    /// How well the group can still be predicted from its representation.
    pub leakage: Leakage,
    /// The setting that was tuned.
    pub setting: &'static str,
    /// The value that was chosen.
    pub chosen: f64,
    /// Its accuracy on the validation rows.
    pub validation_accuracy: f64,
    /// Its gap on the validation rows, without the part that sampling error would explain. Under
    /// worst-group accuracy, this is the worst cell's error rate.
    pub validation_gap: f64,
    /// Its worst-group accuracy on the validation rows.
    pub validation_wga: f64,
    /// Every value that was tried.
    pub tries: Vec<Trial>,
}

/// One value of a tuned setting.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// The value.
    pub value: f64,
    /// The accuracy on the validation rows. This and the next two are `None` if training diverged.
    pub validation_accuracy: Option<f64>,
    /// The gap there, as in [`MethodResult::validation_gap`].
    pub validation_gap: Option<f64>,
    /// The worst-group accuracy there.
    pub validation_wga: Option<f64>,
}

/// The test accuracy of two probes for the group, with the same weight on each cell.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Leakage {
    /// Logistic regression.
    pub linear: f64,
    /// A network with one hidden layer.
    pub mlp: f64,
    /// One over the number of groups.
    pub chance: f64,
}

/// The fair latent space on the test rows.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LatentSpace {
    /// The number of coordinates that the flow changes.
    pub components: usize,
    /// The number of leading coordinates that form `z^Y`.
    pub label_dims: usize,
    /// The sizes of the sensitive blocks that follow.
    pub sensitive_dims: Vec<usize>,
    /// The standard deviation of `‖z^Y‖²` divided by its mean. The paper's theorem assumes that it
    /// is 0.
    pub norm_cv: f64,
    /// The same ratio for a standard Gaussian.
    pub gaussian_norm_cv: f64,
    /// The mean of `‖z^Y‖²` divided by its number of dimensions.
    pub mean_square: f64,
    /// The largest `|f⁻¹(f(e)) − e|`, in standard deviations.
    pub round_trip_error: f64,
}

fn by_name<S: Serializer>(methods: &[MethodResult], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(methods.iter().map(|method| (method.name, method)))
}

impl Fit {
    /// The results of the method `name`.
    pub fn method(&self, name: &str) -> Option<&MethodResult> {
        self.methods.iter().find(|method| method.name == name)
    }
}

impl Leakage {
    pub(crate) fn largest(&self) -> f64 {
        self.linear.max(self.mlp)
    }
}
