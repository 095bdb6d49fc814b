//! Reports how stable each component of an ICA is.

use serde::Serialize;
use serde_json::json;
use unbraid_core::number::fixed;
use unbraid_core::run_files::ICA;
use unbraid_core::{Context, FORMAT, Result, files};
use unbraid_learn::STABILITY;
use unbraid_report::Align::{Left, Right};
use unbraid_report::{Block, Document, Section};

use super::family::{Evaluation, FamilyEvaluation, Subject};
use super::figures::{Figures, Measure};
use crate::linear::STABLE;

const LEAD: &str = "ICA was run several times, each from a random start and on a random half of the \
    rows. A component’s stability is its mean correlation with its match in each of those runs. One \
    that is unstable is an arbitrary direction, and should not be interpreted.";

#[rustfmt::skip]
const MEASURES: &[Measure] = &[
    ("mean_stability", "Mean stability", "The mean correlation of a component with its match in each of ICA's starts.", Some(true)),
];

pub(super) const EVALUATION: FamilyEvaluation = FamilyEvaluation {
    name: "ica",
    file: ICA,
    measures: MEASURES,
    usual: &["mean_stability"],
    evaluate,
};

/// The contents of `ica.json`.
#[derive(Serialize)]
struct Stability {
    format: u64,
    metrics: Figures,
    /// One for each latent.
    stability: Vec<f64>,
}

fn evaluate(Subject { run, .. }: Subject, _: &Context) -> Result<Option<Evaluation>> {
    let stored = run.model.method.array_named(STABILITY);
    let Some(stability) =
        stored.map(|array| Vec::from_iter(array.values.into_iter().map(f64::from)))
    else {
        return Ok(None);
    };
    let row = |(latent, &value): (usize, &f64)| {
        let verdict = if value >= STABLE {
            "stable"
        } else {
            "unstable"
        };
        vec![format!("z{latent}"), fixed(value, 2), verdict.into()]
    };
    let headings = [("Latent", Left), ("Stability", Right), ("Verdict", Left)];
    let table = Block::table(headings, stability.iter().enumerate().map(row));
    let stable = stability.iter().filter(|&&value| value >= STABLE).count();
    let values = Vec::from_iter(stability.iter().map(|&value| fixed(value, 2))).join(" ");
    let fact = Block::fact(
        "stability",
        format!("{values} ({stable} of {} stable)", stability.len()),
    );

    let mut metrics = Figures::new(MEASURES);
    metrics.set(
        "mean_stability",
        stability.iter().sum::<f64>() / stability.len() as f64,
    );
    let json = json!({"stability": stability});
    let record = Stability {
        format: FORMAT,
        metrics,
        stability,
    };
    files::write_json(&run.path.join(ICA), &record)?;
    Ok(Some(Evaluation {
        sections: vec![Section::new("Stability", LEAD, [table])],
        ..Evaluation::new(
            record,
            Document::brief("stability", run.path.display(), [fact]),
            json,
        )
    }))
}
