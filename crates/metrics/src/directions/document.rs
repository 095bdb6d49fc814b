//! Directions as a section of a document.

use unbraid_core::number::{fixed, percent};
use unbraid_report::Align::{Left, Right};
use unbraid_report::{Block, HeatMap, Section};

use super::{Direction, DirectionVerdict};
use crate::Scores;
use crate::document::filled_table;

const LEAD: &str = "How well probes on all the latents read each factor, on rows that they never saw. \
    Unlike the scores, this does not depend on how the code’s axes are turned. The gain is what a \
    nonlinear probe adds to a linear one.";
const ARBITRARY: &str = "The axes look arbitrary: the factors lie along directions that are not single \
    latents. Scores of disentanglement judge the axes, so they understate what this code holds.";
const ERASURE_LEAD: &str = "The share of each row’s factor that is lost when the column’s factor is \
    erased from the code. What two factors share in the data does not count.";

/// The table of directions, and the verdicts that the findings do not give already. The section is
/// empty if there are no directions.
pub fn directions(scores: &Scores) -> Section {
    let all = &scores.directions;
    if all.is_empty() {
        return Section::default();
    }
    let headings = [
        ("factor", Left),
        ("direction", Left),
        ("measure", Left),
        ("linear", Right),
        ("95% interval", Right),
        ("chance", Right),
        ("gain", Right),
        ("dimensions", Right),
        ("most lost", Right),
    ];
    let is_arbitrary = scores.axes_look_arbitrary;
    let told = all
        .iter()
        .filter(|each| is_arbitrary || each.latent.is_none());
    let lines = Vec::from_iter(told.map(|each| (label(each.verdict), each.text.clone())));
    let blocks = [
        is_arbitrary.then(|| Block::Sentences(vec![ARBITRARY.into()])),
        Some(Block::Table(filled_table(
            headings,
            all.iter().map(cells),
            0,
        ))),
        (!lines.is_empty()).then_some(Block::Labelled(lines)),
        losses(all),
    ];
    Section::new("Directions", LEAD, blocks.into_iter().flatten())
}

fn label(verdict: DirectionVerdict) -> &'static str {
    match verdict {
        DirectionVerdict::Axis => "axis",
        DirectionVerdict::Separable => "separable",
        DirectionVerdict::Mixed => "mixed",
        DirectionVerdict::Absent => "absent",
    }
}

fn cells(direction: &Direction) -> [String; 9] {
    let (number, linear) = (|value| fixed(value, 3), direction.linear);
    let losses = direction.lost.iter().map(|loss| loss.share.value);
    [
        direction.factor.clone(),
        label(direction.verdict).into(),
        direction.measure.title().into(),
        number(linear.value),
        (linear.interval.map(|ends| ends.map(number).join(" to "))).unwrap_or_default(),
        number(linear.chance),
        number(direction.gain.value),
        direction.dimensions.to_string(),
        losses.reduce(f64::max).map(percent).unwrap_or_default(),
    ]
}

/// The matrix of losses, if any was measured.
fn losses(all: &[Direction]) -> Option<Block> {
    let row = |direction: &Direction| {
        let share = |other: &Direction| {
            let loss = direction
                .lost
                .iter()
                .find(|loss| loss.erased == other.factor);
            loss.map_or(f64::NAN, |loss| loss.share.value)
        };
        (direction.factor.clone(), all.iter().map(share).collect())
    };
    let rows = Vec::from_iter(all.iter().filter(|each| !each.lost.is_empty()).map(row));
    let names = all.iter().map(|each| each.factor.clone()).collect();
    (!rows.is_empty()).then(|| {
        let map = Block::HeatMap(HeatMap::new(names, rows));
        let blocks = vec![Block::Lead(ERASURE_LEAD.into()), map];
        Block::Folded("What erasing each factor costs the others".into(), blocks)
    })
}
