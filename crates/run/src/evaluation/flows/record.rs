//! The scores of a run's flows, as the library returns them and as `flows.json`.

use serde::{Serialize, Serializer};
use unbraid_core::{FORMAT, Matrix};

use crate::evaluation::figures::{Figures, Measure};

/// Every figure that [`FlowScores::value`] knows.
#[rustfmt::skip]
pub(super) const MEASURES: &[Measure] = &[
    ("equivariance_error", "Equivariance error", "The absolute error of a predicted sequence, summed over its later frames.", Some(false)),
    ("equivariance_ratio", "Error against the frozen code", "That error over the error of not moving the code at all.", Some(false)),
    ("likelihood_bound", "Likelihood bound", "A lower bound on a later frame's Bernoulli log-likelihood, in nats.", Some(true)),
    ("first_likelihood_bound", "Likelihood bound, first frame", "The same for the frame that is encoded.", Some(true)),
    ("fold_rate", "Fold rate", "The share of steps that are not invertible, which invalidates the bound.", Some(false)),
    ("reference_score", "Reference score", "What the authors' code prints as a later frame's log-likelihood. It is no bound.", None),
    ("first_reference_score", "Reference score, first frame", "The same for the frame that is encoded.", None),
    ("assignment_accuracy", "Assignment accuracy", "The share of sequences that the classifier assigns to the right flow.", Some(true)),
    ("switched_ratio", "Switching", "The error after one flow and then another, over the frozen code's.", Some(false)),
    ("superposed_ratio", "Superposition", "The same for two flows at once.", Some(false)),
    ("flow_mig", "MIG of flow coordinates", "MIG of the code's position along each flow's mean direction.", Some(true)),
    ("flow_dci_disentanglement", "DCI of flow coordinates", "DCI disentanglement of those positions.", Some(true)),
    ("flow_modularity", "Modularity of flow coordinates", "Modularity of those positions.", Some(true)),
    ("effect_gap", "Gap of effects", "How much more a factor is changed by one flow than by any other, as a share of its range.", Some(true)),
    ("effect_disentanglement", "DCI of effects", "How nearly each flow changes one factor alone in the decoded image.", Some(true)),
    ("effect_completeness", "Completeness of effects", "How nearly each factor is changed by one flow alone.", Some(true)),
    ("effect_modularity", "Modularity of effects", "The modularity formula on the same changes.", Some(true)),
    ("probe_accuracy", "Probe accuracy", "How well a linear probe reads from the code the classes that no flow changes.", Some(true)),
];

/// How well a run's flows predict sequences. It serialises as `flows.json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FlowScores {
    format: u64,
    /// `T`, the number of predicted frames in each sequence.
    pub steps: usize,
    /// Whether the flows were learned. Otherwise they are mean displacements.
    pub learned: bool,
    /// The prediction errors of each transformation.
    #[serde(serialize_with = "by_name")]
    pub equivariance: Vec<Equivariance>,
    pub(super) metrics: Figures,
    /// The errors of each pair of transformations whose composed image is known.
    pub composition: Vec<Composition>,
    /// What each flow changes in the decoded image.
    pub effects: Option<Effects>,
    /// Reasons to distrust the flows.
    pub warnings: Vec<String>,
}

/// Absolute errors of one transformation, summed over the pixels and over the frames `1…T`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Equivariance {
    /// The transformation.
    #[serde(skip)]
    pub name: String,
    /// The index of its flow.
    pub flow: usize,
    /// How many sequences were measured.
    pub sequences: usize,
    /// Whether the sequences were held out from training. On a factor grid, training sequences may
    /// still contain some of their frames.
    pub held_out: bool,
    /// The mean error along the flow, from a sample of the first frame's posterior.
    pub error: f64,
    /// That mean's standard error; NaN for a single sequence.
    pub standard_error: f64,
    /// The error if the code does not move.
    pub frozen: f64,
    /// The error if each frame is encoded and decoded directly.
    pub re_encoded: f64,
    /// The parts of [`Self::error`], for each `t`.
    pub by_step: Vec<f64>,
    /// The error along each of the model's flows, on a subset of the sequences.
    pub by_flow: Vec<f64>,
    /// The index of the flow with the lowest such error.
    pub best_flow: usize,
}

/// Absolute errors against the image that two transformations really give.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Composition {
    /// The names of the two transformations.
    pub transformations: [String; 2],
    /// The steps that each takes.
    pub steps: usize,
    /// The error after the first flow and then the second.
    pub switched: f64,
    /// The error after the second flow and then the first.
    pub reversed: f64,
    /// The error after both flows at once.
    pub superposed: f64,
    /// The error if the code does not move.
    pub frozen: f64,
    /// The distance between the images that the two orders give.
    pub order_difference: f64,
}

/// The change of each factor between a flow's first and last decoded image.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Effects {
    /// The factors' names, one for each column of the matrix.
    pub factors: Vec<String>,
    /// A row for each of [`FlowScores::equivariance`]. A change is a share of the factor's range,
    /// or for a class the share of images in which it changes.
    pub matrix: Matrix<f64>,
    /// The error on real images of the network that predicts the factors, in the same units.
    pub reader_error: Vec<f64>,
}

fn by_name<S: Serializer>(all: &[Equivariance], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(all.iter().map(|each| (&each.name, each)))
}

impl FlowScores {
    pub(super) fn new(steps: usize, learned: bool, equivariance: Vec<Equivariance>) -> Self {
        Self {
            format: FORMAT,
            steps,
            learned,
            equivariance,
            metrics: Figures::new(MEASURES),
            composition: Vec::new(),
            effects: None,
            warnings: Vec::new(),
        }
    }

    /// A summary figure such as `equivariance_ratio`, if it is defined and was measured.
    pub fn value(&self, key: &str) -> Option<f64> {
        self.metrics.get(key)
    }

    /// All of those figures, by key.
    pub fn values(&self) -> impl Iterator<Item = (&'static str, f64)> {
        self.metrics.iter()
    }

    /// The warnings about these scores, for a model with this many `flows`.
    pub(super) fn doubts(&self, flows: usize) -> Vec<String> {
        let which = |is: fn(&Equivariance) -> bool| {
            let found = self.equivariance.iter().filter(|each| is(each));
            let names = Vec::from_iter(found.map(|each| each.name.as_str()));
            (!names.is_empty()).then(|| names.join(", "))
        };
        let seen = which(|each| !each.held_out).map(|names| {
            format!(
                "no sequence of {names} was held out, so the errors are those of training \
                 sequences; raise 'validation'"
            )
        });
        let idle = which(|each| each.error > 0.9 * each.frozen).map(|names| {
            format!("moving the code hardly helps to predict {names}; train for longer")
        });
        let rivals = which(|each| each.best_flow != each.flow).map(|names| {
            format!(
                "another flow predicts {names} better than its own; train for longer, \
                 or without labels try another seed"
            )
        });
        let folds = self.value("fold_rate").filter(|&rate| rate > 0.01);
        let folds = folds.map(|rate| {
            let percent = 100.0 * rate;
            format!("{percent:.0}% of the steps fold the latent space, so the bound does not hold")
        });
        let accuracy = self
            .value("assignment_accuracy")
            .filter(|&share| share < 0.9);
        let confused = accuracy.map(|share| {
            format!(
                "only {:.0}% of the sequences are assigned to the right flow; \
                 try another seed, or label a few",
                100.0 * share
            )
        });
        let unused = (self.equivariance.len() < flows).then(|| {
            format!(
                "only {} of the {flows} flows have any sequence, and the others are left out; \
                 try fewer 'transformations', a higher 'balance' or another seed",
                self.equivariance.len()
            )
        });
        let of_learned =
            [idle, rivals, confused, unused].map(|doubt| doubt.filter(|_| self.learned));
        [seen, folds]
            .into_iter()
            .chain(of_learned)
            .flatten()
            .collect()
    }
}
