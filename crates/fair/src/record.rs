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
    /// The method with the best worst-group accuracy on the validation rows. A tie goes to the
    /// simplest.
    pub winner: &'static str,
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
    /// The worst-group accuracy on the validation rows; `None` if training diverged.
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

/// Says who won, and which others the test rows cannot tell from it.
pub(crate) fn verdict(winner: &MethodResult, methods: &[MethodResult]) -> String {
    const CLEARLY_LESS: f64 = 0.05;
    let (name, won_with) = (winner.name, winner.validation_wga);
    let is_tied = |other: &&MethodResult| other.name != name && other.validation_wga == won_with;
    let tied = Vec::from_iter(methods.iter().filter(is_tied).map(|other| other.name)).join(", ");
    let mut text = match methods.len() {
        1 => format!("Only {name} was fitted."),
        _ if tied.is_empty() => format!(
            "{name} won: it has the best worst-group accuracy on the validation rows, {won_with:.3}."
        ),
        _ => format!(
            "{name} ties with {tied} for the best worst-group accuracy on the validation rows, \
             {won_with:.3}, and counts as the winner only for being the simplest."
        ),
    };
    let Some((wga, [low, high])) = winner.test.value("wga").zip(winner.test.interval("wga")) else {
        return text + " On the test rows its worst-group accuracy is undefined.";
    };
    text += &format!(" Its worst-group accuracy on the test rows is {wga:.3}.");
    let others = |relation: &dyn Fn([f64; 2]) -> bool| {
        let is_meant = |other: &&MethodResult| {
            other.name != name && other.test.interval("wga").is_some_and(relation)
        };
        let names = Vec::from_iter(methods.iter().filter(is_meant).map(|other| other.name));
        (!names.is_empty()).then(|| names.join(", "))
    };
    if let Some(names) = others(&|[least, _]| least > high) {
        text += &format!(" Clearly better there: {names}; so the validation rows misled.");
    }
    if let Some(names) = others(&|[least, most]| least <= high && most >= low) {
        text += &format!(" Its interval overlaps with: {names}.");
    }
    let leak = |method: &MethodResult| method.leakage.linear.max(method.leakage.mlp);
    let tightest = methods.iter().min_by(|a, b| leak(a).total_cmp(&leak(b)));
    if let Some(other) = tightest.filter(|other| leak(other) + CLEARLY_LESS < leak(winner)) {
        text += &format!(
            " For embeddings that hide the group, {} does best: it leaks {:.2}, and {name} {:.2}.",
            other.name,
            leak(other),
            leak(winner)
        );
    }
    text
}
