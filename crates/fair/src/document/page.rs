//! `report.html` of a fit.

use ndarray::s;
use unbraid_core::Result;
use unbraid_report::Align::{Left, Right};
use unbraid_report::{Block, Document, Dot, Scatter, Section, Series, Strip, TextTable};
use unbraid_run::folder::log::{self, curves};

use super::fit::flips;
use super::{cells, number};
use crate::counterfactual::usual_steps;
use crate::measure::Criterion;
use crate::model::{Latent, METHODS};
use crate::subset::Subset;
use crate::{Fit, MethodResult, Model};

/// The numbers of test rows that are drawn as dots, drawn as pictures, and used to count changed
/// columns.
const DOTS: usize = 600;
const PICTURED: usize = 8;
const COUNTED: usize = 1000;

/// The scatter plot has this many colours, and is left out if there are more cells.
const COLOURS: usize = 8;

const CAVEATS: [&str; 5] = [
    "Small gaps do not establish that a decision is fair or lawful. They say nothing of whether the \
     labels are themselves biased, of groups that were not named, or of any one person.",
    "Equalized odds and demographic parity cannot both be 0 for a useful classifier where the groups' \
     base rates differ. A constant answer makes both 0.",
    "The intervals cover the sample of test rows, not another seed or other data. A gap that is truly \
     0 still measures above 0.",
    "A leak at chance means that these two probes failed, not that the attribute is gone. The whole \
     latent vector is invertible, and hides nothing.",
    "A counterfactual shows what the model responds to. It is not what would have happened.",
];

pub(crate) fn page(fit: &Fit, model: &Model, test: &Subset) -> Result<String> {
    let lead = "Each method's accuracy on the test rows of one class in one group.";
    let mut sections = vec![
        Section::new("Verdict", &fit.verdict, trade_off(fit)),
        Section::new(
            "Gaps",
            "On the test rows, with 95% intervals.",
            estimates(fit),
        ),
        fit.results(true),
        Section::new(
            "Classes and groups",
            lead,
            [Block::Table(cells(&fit.classifiers()))],
        ),
    ];
    let latent = model.fitted.iter().find_map(|(_, fitted)| fitted.latent());
    if let Some((latent, space)) = latent.zip(fit.latent.as_ref()) {
        let blocks = [Block::Lead(space.summary())]
            .into_iter()
            .chain(scatter(latent, model, test));
        sections.push(Section::new("The latent space", "", blocks));
    }
    sections.extend(counterfactuals(fit, model, test));
    sections.push(choices(fit));
    if latent.is_some() {
        let lead = "The chosen flow's terms, unweighted and summed over the blocks: likelihood (g), \
                    heads (cls), covariances (dg), low variances (eq) and distances (di).";
        let curves = curves(&log::read(&model.path, u64::MAX)?);
        sections.push(Section::new("Training", lead, [Block::Curves(curves)]));
    }
    let mut document = Document::new("fairness", fit.title(), sections);
    document.facts.push(("Winner".into(), fit.winner.into()));
    let features = fit.features.as_ref().map(|all| all.join(", "));
    document
        .facts
        .extend(features.map(|all| ("Features".into(), all)));
    document.notes = CAVEATS.map(String::from).into();
    let counts = [
        ("Dimensions", fit.width),
        ("Training rows", fit.rows.train),
        ("Validation rows", fit.rows.validation),
        ("Test rows", fit.rows.test),
    ];
    document
        .counting(counts)
        .warning_of(&fit.warnings)
        .to_html()
}

/// Plots each method's accuracy against its gap on the test rows.
fn trade_off(fit: &Fit) -> Option<Block> {
    let key = Criterion::named(fit.criterion)?.measure().key();
    let series = |name: String, is_meant: &dyn Fn(&str) -> bool| {
        let dot = |method: &MethodResult| {
            let at = [method.test.value(key)?, method.test.value("accuracy")?];
            Some(Dot {
                name: method.name.into(),
                at,
            })
        };
        let meant = fit.methods.iter().filter(|method| is_meant(method.name));
        let dots = Vec::from_iter(meant.filter_map(dot));
        (!dots.is_empty()).then_some(Series { name, dots })
    };
    let plain = fit
        .plain
        .filter(|plain| *plain != fit.winner)
        .unwrap_or_default();
    let all = [
        series(format!("the winner: {}", fit.winner), &|name| {
            name == fit.winner
        }),
        series(format!("no care: {plain}"), &|name| name == plain),
        series("the other methods".into(), &|name| {
            name != fit.winner && name != plain
        }),
    ];
    let series = Vec::from_iter(all.into_iter().flatten());
    (!series.is_empty()).then(|| {
        Block::Scatters(vec![Scatter {
            axes: [format!("{key} on the test rows"), "accuracy".into()],
            is_by_setting: false,
            series,
        }])
    })
}

fn estimates(fit: &Fit) -> Vec<Block> {
    let figure = |(key, caption): (&str, &str)| {
        let strip = |method: &MethodResult| {
            Some(Strip {
                name: method.name.into(),
                values: Vec::new(),
                mean: method.test.value(key)?,
                interval: method.test.interval(key),
            })
        };
        let strips = fit.methods.iter().map(strip).collect::<Option<_>>()?;
        Some(Block::Strips(caption.into(), strips))
    };
    let shown = [
        ("wga", "Worst-group accuracy: higher is better"),
        ("eo_mean", "Equalized odds: lower is better"),
    ];
    shown.into_iter().filter_map(figure).collect()
}

/// Plots each row's logit from the label's head against that from the first sensitive head.
fn scatter(latent: &Latent, model: &Model, test: &Subset) -> Option<Block> {
    let (design, sample) = (&model.record.design, test.sample(DOTS));
    let (z, groups) = (latent.forward(sample.rows.view()), design.group_names());
    let is_of_groups = latent.blocks.len() == 2;
    let variables = [
        (design.target.name.clone(), &design.target.labels),
        if is_of_groups {
            (design.sensitive().join("|"), &groups)
        } else {
            (
                design.attributes[0].name.clone(),
                &design.attributes[0].labels,
            )
        },
    ];
    let [across, up] = [0, 1].map(|k| {
        let block = &latent.blocks[k];
        let logits = block
            .head
            .logits(z.slice(s![.., block.coordinates.clone()]));
        &logits.column(logits.ncols() - 1) - &logits.column(0)
    });
    let series = |(cell, rows): (usize, Vec<usize>)| {
        let name = design.cell_name(cell);
        let dot = |&row: &usize| Dot {
            name: name.clone(),
            at: [across[row].into(), up[row].into()],
        };
        let dots = rows.iter().map(dot).collect();
        Series { name, dots }
    };
    let members = sample.cells.members();
    let is_drawable = members.len() <= COLOURS && across.iter().chain(&up).all(|x| x.is_finite());
    is_drawable.then(|| {
        Block::Scatters(vec![Scatter {
            axes: variables.map(|(name, all)| {
                format!(
                    "log-odds of {name}={} against {}",
                    all[all.len() - 1],
                    all[0]
                )
            }),
            is_by_setting: false,
            series: members.into_iter().enumerate().map(series).collect(),
        }])
    })
}

fn counterfactuals(fit: &Fit, model: &Model, test: &Subset) -> Option<Section> {
    let mut section = flips(&fit.counterfactuals)?;
    let [pictured, counted] = [PICTURED, COUNTED].map(|count| test.sample(count).rows);
    let mut changes = TextTable::new([("decoded column", Left)], []);
    let mut pictures = Vec::new();
    for direction in (0..).map_while(|place| model.direction(place, None)) {
        let moved = direction.all_steps(pictured.view(), &usual_steps());
        let grid = model.pictures(&direction, moved.view(), &usual_steps(), None);
        pictures.extend(grid.map(Block::Pictures));
        let Some(shares) = model.changed_shares(&direction, counted.view()) else {
            continue;
        };
        let heading = format!("changes with {}", direction.variable.name);
        changes.columns.push((heading, Right));
        if changes.rows.is_empty() {
            changes.rows = shares
                .iter()
                .map(|(name, _)| vec![name.to_string()])
                .collect();
        }
        let rows = changes.rows.iter_mut().zip(shares);
        rows.for_each(|(row, (_, share))| row.push(number(Some(share))));
    }
    // The shares all have the same number of digits, so sorting them as text sorts them by value.
    changes
        .rows
        .sort_by(|a, b| b[1..].iter().max().cmp(&a[1..].iter().max()));
    changes.rows.truncate(20);
    section.blocks.splice(..0, pictures);
    Some(section.with((!changes.rows.is_empty()).then_some(Block::Table(changes))))
}

fn choices(fit: &Fit) -> Section {
    let row = |method: &MethodResult| {
        let summary = METHODS.iter().find(|known| known.name == method.name);
        let tries = method.tries.iter().map(|trial| {
            let score = trial
                .validation_accuracy
                .map_or("diverged".into(), |accuracy| {
                    format!("{accuracy:.3}, {}", number(trial.validation_gap))
                });
            format!("{}: {score}", trial.value)
        });
        vec![
            method.name.into(),
            summary.map_or("", |known| known.summary).into(),
            format!("{}={}", method.setting, method.chosen),
            Vec::from_iter(tries).join("\n"),
        ]
    };
    let headings = [
        ("method", Left),
        ("is", Left),
        ("chosen", Right),
        ("value: accuracy, gap", Right),
    ];
    let table = TextTable::new(headings, fit.methods.iter().map(row));
    let lead = "Each method tried some values of one setting, and kept one by the rule that chose the \
                winner; probe and boosting kept the most accurate. The figures are from the validation rows, \
                and the gaps leave out sampling error. The contrastive heads are adaptations: \
                the originals train a whole image encoder.";
    Section::new("Choices", lead, [Block::Table(table)])
}
