//! Reports how stable each component of an ICA is, or how many sources a nonlinear ICA found.

use serde::Serialize;
use serde_json::json;
use unbraid_core::number::fixed;
use unbraid_core::run_files::ICA;
use unbraid_core::{Context, FORMAT, Result, files};
use unbraid_learn::{SOURCES, STABILITY};
use unbraid_report::Align::{Left, Right};
use unbraid_report::{Block, Document, Section};

use super::family::{Evaluation, FamilyEvaluation, Subject};
use super::figures::{Figures, Measure};
use crate::linear::STABLE;
use crate::model::Run;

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

/// For `nonlinear-ica`, says which latents the data identifies.
fn sources(run: &Run) -> Option<Evaluation> {
    let count = run.config().ok()?.settings.optional_integer(SOURCES)? as usize;
    let claim = match count {
        0 => "No independent sources were found".to_owned(),
        _ => format!(
            "{count} of the {} latents are independent sources",
            run.latents()
        ),
    };
    let meaning = "A latent that is neither a source nor labelled is one of many directions that describe \
        the table equally well, and need not stand for a cause.";
    let block = Block::Claim(
        format!("{claim}."),
        if count < run.latents() { meaning } else { "" }.into(),
    );
    let fact = Block::fact(
        "independent sources",
        format!("{count} of the {} latents", run.latents()),
    );
    Some(Evaluation {
        sections: vec![Section::new("Sources", "", [block])],
        document: Document::brief("sources", run.path.display(), [fact]),
        json: [("sources".to_owned(), count.into())].into_iter().collect(),
        ..Evaluation::default()
    })
}

fn evaluate(Subject { run, .. }: Subject, _: &Context) -> Result<Option<Evaluation>> {
    let stored = run.model.method.array_named(STABILITY);
    let Some(stability) =
        stored.map(|array| Vec::from_iter(array.values.into_iter().map(f64::from)))
    else {
        return Ok(sources(run));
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
