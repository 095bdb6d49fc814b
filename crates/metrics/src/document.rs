//! Scores as a document. A run's report shows the same parts.

use std::path::Path;

use unbraid_core::number::count;
use unbraid_core::text::counted;
use unbraid_core::{Matrix, Result};
use unbraid_report::Align::{Left, Right};
use unbraid_report::{Align, Block, Document, Gauge, HeatMap, HeatRow, Latent, Section, TextTable};

pub use crate::directions::document::directions;
use crate::{Score, Scores, Verdict};

/// The most rows of a matrix. For a wider code, the most informative latents are shown.
const MAX_LATENTS: usize = 40;

impl Scores {
    /// The table of scores, and each factor's finding and direction. If the axes look arbitrary, the
    /// directions come first and replace the findings. A page also has the maps and the matrices.
    pub fn document(&self) -> Document {
        let sizes = [
            ("row", self.rows),
            ("latent", self.latents),
            ("factor", self.factors.len()),
        ];
        let mut sections = match self.axes_look_arbitrary {
            true => vec![directions(self), table(self)],
            false => {
                let summary = Section::new("Summary", "", findings(self));
                vec![table(self), summary.opening_page(), directions(self)]
            }
        };
        sections.extend([self.maps.section("that vary most"), matrices(self, &[])]);
        let document = Document {
            headline: sizes.map(|(noun, count)| counted(count, noun)).join(", "),
            notes: notes(self),
            is_brief: true,
            ..Document::new("scores", "Codes against their factors", sections)
        };
        let counts = ["rows", "latents", "factors"]
            .into_iter()
            .zip(sizes.map(|size| size.1));
        document.counting(counts).warning_of(&self.warnings)
    }

    /// One HTML page that works offline. `title` says what was scored.
    pub fn to_html(&self, title: &str) -> Result<String> {
        self.document().titled(title).to_html()
    }

    /// Writes [`Self::to_html`] to `path`, whole or not at all. Its name must end in `.html`.
    pub fn write_page(&self, path: &Path, title: &str) -> Result<()> {
        self.document().titled(title).write_page(path)
    }
}

/// The notes that a page may show. Those on reading the table are left out, since they may quote ids.
pub fn notes(scores: &Scores) -> Vec<String> {
    scores
        .notes
        .iter()
        .skip(scores.reading_notes)
        .cloned()
        .collect()
}

/// How the code holds each factor. Empty if there are no factors.
pub fn findings(scores: &Scores) -> Vec<Block> {
    let all = || scores.findings.iter();
    let label = |verdict| match verdict {
        Verdict::Isolated => "isolated",
        Verdict::Faint => "faint",
        Verdict::Spread => "spread",
        Verdict::Tangled => "tangled",
        Verdict::Missing => "missing",
        Verdict::Rotated => "rotated",
    };
    let lines = Vec::from_iter(all().map(|finding| (label(finding.verdict), finding.to_string())));
    let percentage = "A percentage is the share of the factor's information that a latent holds.";
    let accuracy = "An accuracy is that of boosted trees on all latents together.";
    let blocks = [
        (!lines.is_empty()).then_some(Block::Labelled(lines)),
        all()
            .any(|finding| !finding.carriers.is_empty())
            .then(|| Block::Note(percentage.into())),
        all()
            .any(|finding| finding.accuracy.is_some())
            .then(|| Block::Caption(accuracy.into())),
    ];
    blocks.into_iter().flatten().collect()
}

/// Each metric with its interval and its levels. A column that is empty throughout is left out.
pub fn table(scores: &Scores) -> Section {
    let headings = [
        ("metric", Left),
        ("score", Right),
        ("95% interval", Right),
        ("chance", Right),
        ("ideal", Right),
    ];
    let table = filled_table(headings, scores.metrics.iter().map(cells), 2);
    let is_filled = |k: usize| table.columns.iter().any(|(name, _)| name == headings[k].0);
    let keeps_undefined = crate::selection::are_chosen(&scores.metrics)
        || scores.metrics.iter().all(|score| score.value.is_none());
    let gauge = |score: &Score| Gauge {
        is_minor: score.value.is_none() && !keeps_undefined,
        meaning: score.metric.meaning.into(),
        remark: match &score.undefined {
            Some(reason) => format!("undefined: {reason}"),
            None if score.metric.higher_is_better => String::new(),
            None => "(lower is better)".into(),
        },
        value: score.value.filter(|_| score.metric.higher_is_better),
        interval: score.interval,
        floor: score.chance,
        ceiling: score.ideal,
    };
    let mut lead = format!("Measured on {} samples.", count(scores.rows as u64));
    if is_filled(3) || is_filled(4) {
        lead += " Read each score between its chance level, with the factors’ rows shuffled (the grey \
                 bar), and its ideal level, that of a code that copies these factors (the tick).";
    }
    if is_filled(2) {
        lead += " The interval shows how much another sample of this size would change a score, not \
                 how much another training run would.";
    }
    Section::new(
        "Scores",
        lead,
        [Block::Gauges(
            table,
            scores.metrics.iter().map(gauge).collect(),
        )],
    )
}

/// A table without the columns that are empty throughout, unless they are among the first `kept`.
pub(crate) fn filled_table<const N: usize>(
    headings: [(&str, Align); N],
    rows: impl Iterator<Item = [String; N]>,
    kept: usize,
) -> TextTable {
    let rows = Vec::from_iter(rows);
    let is_filled = |&k: &usize| k < kept || rows.iter().any(|row| !row[k].is_empty());
    let filled = Vec::from_iter((0..N).filter(is_filled));
    TextTable::new(
        filled.iter().map(|&k| headings[k]),
        rows.iter()
            .map(|row| filled.iter().map(|&k| row[k].clone()).collect()),
    )
}

fn cells(score: &Score) -> [String; 5] {
    let number = |value: f64| format!("{value:.3}");
    [
        score.metric.title.into(),
        score.value.map_or_else(|| "-".into(), number),
        (score.interval.map(|ends| ends.map(number).join(" to "))).unwrap_or_default(),
        score.chance.map(number).unwrap_or_default(),
        score.ideal.map(number).unwrap_or_default(),
    ]
}

/// The matrices of mutual information and importance. The section is empty if there are no factors.
///
/// `known` are a model's latents, in the order to show them. Any others follow by their number.
pub fn matrices(scores: &Scores, known: &[Latent]) -> Section {
    if scores.factors.is_empty() {
        return Section::default();
    }
    let place = |index: usize| known.iter().position(|latent| latent.index == index);
    let mut shown = strongest(&scores.information);
    shown.sort_by_key(|&index| (place(index).unwrap_or(usize::MAX), index));
    let map = |matrix: &Matrix<f64>| {
        let row = |&index: &usize| {
            let latent = place(index).map(|place| &known[place]);
            HeatRow {
                tag: scores.latent_names[index].clone(),
                label: latent.map_or("", Latent::role).into(),
                is_muted: latent.is_some_and(|latent| !latent.active),
                values: matrix.row(index).into(),
            }
        };
        Block::HeatMap(HeatMap {
            columns: scores
                .factors
                .iter()
                .map(|factor| factor.name.clone())
                .collect(),
            rows: shown.iter().map(row).collect(),
            marks_largest: true,
            is_compact: false,
        })
    };
    let mut lead = "Mutual information between each latent and each factor, as a share of the factor’s \
                    entropy: 0 is nothing and 1 is everything. A disentangled code has one strong cell in \
                    each column, and at most one in each row. On few samples every cell is inflated; the \
                    verdicts above discount that."
        .to_owned();
    if shown.len() < scores.latents {
        let (all, some) = (scores.latents, shown.len());
        lead += &format!(" Of {all} latents, these are the {some} that tell most of some factor.");
    }
    let importance = scores.importance.iter().map(|matrix| {
        let lead = "How much boosted trees rely on each latent to predict each factor. A factor’s \
                    importances add up to 1, even if it cannot be predicted.";
        Block::Folded(
            "Importances behind DCI".into(),
            vec![Block::Lead(lead.into()), map(matrix)],
        )
    });
    Section::new(
        "Latents and factors",
        lead,
        [map(&scores.information)].into_iter().chain(importance),
    )
}

/// The latents to show: each factor's best latent, then each one's second best, and so on up to
/// [`MAX_LATENTS`].
fn strongest(information: &Matrix<f64>) -> Vec<usize> {
    let mut latents = Vec::from_iter(0..information.rows());
    let mut best_rank = vec![usize::MAX; latents.len()];
    for factor in information.view().columns() {
        let mut ranked = latents.clone();
        ranked.sort_by(|&a, &b| factor[b].total_cmp(&factor[a]));
        for (rank, latent) in ranked.into_iter().enumerate() {
            best_rank[latent] = best_rank[latent].min(rank);
        }
    }
    latents.sort_by_key(|&latent| best_rank[latent]);
    latents.truncate(MAX_LATENTS);
    latents
}
