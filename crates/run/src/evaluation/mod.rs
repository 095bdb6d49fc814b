//! Measures a trained model: the scores of its codes, its reconstructions, what went wrong in
//! training, and whatever its family of methods adds.

pub(crate) mod baseline;
pub mod diagnosis;
mod family;
pub(crate) mod figures;
pub(crate) mod flows;
pub(crate) mod generator;
mod interventions;
pub mod outside;
pub(crate) mod reconstruction;
pub(crate) mod sample;
pub mod shared_rows;
mod stability;

use unbraid_core::{Context, Result};

pub use family::FamilyEvaluation;
pub(crate) use family::{Evaluation, Subject};
pub use figures::Measure;
pub use sample::ScoringWork;

/// The evaluation of each family that has one. To add one, write its file and name it here.
pub const EVALUATIONS: &[FamilyEvaluation] = &[
    flows::EVALUATION,
    generator::EVALUATION,
    stability::EVALUATION,
];

/// The evaluations that apply to a run.
pub(crate) fn evaluate(subject: Subject, context: &Context) -> Result<Vec<Evaluation>> {
    let found = EVALUATIONS
        .iter()
        .map(|family| (family.evaluate)(subject, context));
    found.filter_map(Result::transpose).collect()
}
