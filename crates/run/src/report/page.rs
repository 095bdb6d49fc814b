//! Gathers what a run's page shows.

use unbraid_core::Result;
use unbraid_core::files::without_folder;
use unbraid_core::number::count;
use unbraid_core::schedule::Progress;
use unbraid_core::settings::{Key, Kind, stored_toml};
use unbraid_core::text::listed;
use unbraid_data::{Dataset, Form};
use unbraid_learn::{Loader, Trainer};
use unbraid_metrics::{Maps, Scores, document};
use unbraid_report::{Block, Document, Latent, Section, Traversal};

use super::columns;
use super::extremes::extremes;
use super::traverse::{MAX_TRAVERSALS, Traversals};
use crate::Reconstruction;
use crate::config::Config;
use crate::config::keys::{DATA, FACTORS, NETWORK};
use crate::evaluation::reconstruction::Groups;
use crate::evaluation::sample::EncodedSample;
use crate::folder::log::{self, Line, curves};
use crate::model::Run;

const NO_FACTORS: &str = "The data has no known factors, so nothing here can say that a latent is the \
    right one. Judge that from what each latent changes and from the samples at its ends. The scores \
    only say how independent the latents are.";
const COLUMNS_LEAD: &str = "Each latent is moved through its own values while the others stay fixed. A \
    cell is the variance of a column’s prediction along the way, as a share of that column’s variance \
    in the data. Columns that move together are ones the model found to be related; that is no proof \
    of a cause.";
const EXTREMES_LEAD: &str = "The real samples with the lowest and the highest value of each latent. \
    What each group has in common is what the latent stands for.";
const RECONSTRUCTION_LEAD: &str = "The reconstruction loss of a sample from its code, with no noise \
    added. If it is clearly higher on samples that training never saw, the model fits details of its \
    training data that new samples do not share.";
const TRAINING_LEAD: &str = "Each logged value by step, with its mean over the last 100 steps. Terms \
    are unweighted, and “loss” is what training lowers. On long runs the line averages neighbouring \
    steps, and the band spans their lowest and highest values.";
const SETTINGS_LEAD: &str = "Files are named without their folders. To repeat this run, save these settings as \
    config.toml beside the data, and run: unbraid train --config config.toml";

/// Remarks on how to read a logged term, by the suffix of its name.
const TERM_REMARKS: [(&str, &str); 7] = [
    (
        "correction",
        "The term “correction” is the latents’ mean squared distance from their linear values.",
    ),
    (
        "dependence",
        "The term “dependence” falls as the sources become independent, but chance keeps it above 0 in a batch.",
    ),
    (
        "edges",
        "The loss “edges” is that of the images’ edges, which the model predicts beside their colours.",
    ),
    (
        "hfs",
        "The term “hfs” falls as the latents’ values come to occur in every combination. It leaps when collapsed latents are revived, and it also falls with the variance of the latents’ means.",
    ),
    (
        "_ratio",
        "A gradient ratio is the norm of a regulariser’s gradient over that of the reconstruction’s: far below 1 it does little.",
    ),
    (
        "plan_blur",
        "A plan’s blur runs from 1, a one-to-one pairing, to 2, a uniform plan, at which the gap measures only a covariance.",
    ),
    (
        "loss",
        "Only changes of the loss matter, since it may include a constant.",
    ),
];

/// Everything that a run's page shows. Fields that need the training data are `None` if it is gone.
pub(crate) struct PageContent<'a> {
    pub show_rows: bool,
    pub sections: Vec<Section>,
    pub config: &'a Config,
    pub data: Option<&'a dyn Dataset>,
    pub supervision: Vec<String>,
    pub groups: Option<&'a Groups>,
    pub encoded: &'a EncodedSample,
    pub latents: &'a [Latent],
    pub scores: Option<&'a Scores>,
    pub reconstruction: Option<&'a Reconstruction>,
    pub traversals: &'a Traversals,
    pub warnings: &'a [String],
}

impl Run {
    pub(crate) fn page(&self, mut results: PageContent) -> Result<Document> {
        let PageContent {
            config,
            data,
            latents,
            scores,
            ..
        } = results;
        let mut sections = std::mem::take(&mut results.sections);
        let mut warnings = [results.warnings, &results.supervision].concat();
        let mut traversed = &latents[..latents.len().min(MAX_TRAVERSALS)];
        if let Traversals::Flows(films) = results.traversals {
            // A model with flows need not align factors with its axes, so no latent is traversed.
            traversed = &[];
            if sections.is_empty() {
                sections.push(Section::new("Flows", "", [Block::Films(films.clone())]));
            }
        } else if latents.len() > MAX_TRAVERSALS {
            warnings.push(format!(
                "Only the {MAX_TRAVERSALS} latents that are used most are traversed."
            ));
        }
        let title = if sections.is_empty() {
            "Summary"
        } else {
            "The codes’ axes"
        };
        let directions = scores.map(document::directions).unwrap_or_default();
        let summary = Section::new(title, "", summary(latents, scores));
        let (leading, later) = match scores.is_some_and(|scores| scores.axes_look_arbitrary) {
            true => (vec![directions, summary], None),
            false => (vec![summary], Some(directions)),
        };
        sections.extend(leading);

        let mut by_column = None;
        match results.traversals {
            Traversals::Pictures(rows) => sections.push(picture_traversals(rows)),
            Traversals::Columns(schema, paths) => {
                let all = by_column.insert(columns::traversals(schema, paths)).clone();
                sections.push(Section::new(
                    "What each latent moves",
                    COLUMNS_LEAD,
                    [Block::ColumnTraversals(all)],
                ));
            }
            Traversals::Flows(_) => {}
        }
        let data_and_groups = data.zip(results.groups);
        if let Some((data, _)) = data_and_groups {
            let ends = extremes(
                data,
                results.encoded,
                traversed,
                by_column.as_ref(),
                results.show_rows,
            );
            let ends = (!ends.is_empty()).then_some(Block::Extremes(ends));
            sections.push(Section::new("Samples at each end", EXTREMES_LEAD, ends));
        }
        if let (Some(data), Some(scores), [first, second, ..]) = (data, scores, latents) {
            let leading = Some([first.index, second.index]);
            let maps = Maps::new(&results.encoded.table(data), scores, leading);
            sections.push(maps.section("that the model uses most"));
        }
        if let Some(scores) = scores {
            sections.push(document::table(scores));
            sections.extend(later);
            sections.push(document::matrices(scores, latents));
        }
        if let Some(((data, groups), losses)) = data_and_groups.zip(results.reconstruction) {
            let section = Section::new("Reconstructions", RECONSTRUCTION_LEAD, [losses.table()]);
            let section = section.with(losses.variance_explained.map(|found| found.claim()));
            sections.push(section.with(self.reconstructed(data, groups)));
        }
        sections.push(training(&log::read(&self.path, self.step())?));
        let file = Block::Folded("config.toml".into(), vec![Block::Code(settings(config))]);
        sections.push(Section::new("Settings", SETTINGS_LEAD, [file]));
        Ok(Document {
            on: config.data_name().into(),
            facts: facts(self, config, data),
            warnings,
            notes: scores.map(document::notes).unwrap_or_default(),
            ..Document::new("training report", config.title(), sections)
        })
    }

    /// Some images beside their reconstructions, or how well each column of a table is reconstructed.
    fn reconstructed(&self, data: &dyn Dataset, groups: &Groups) -> Vec<Block> {
        let shape = match self.form() {
            Form::Row(schema) => return self.column_table(schema, data, groups),
            Form::Image(shape) => *shape,
        };
        let (rows, unseen) = match groups.held_out.is_empty() {
            true => (&groups.training, ""),
            false => (&groups.held_out, " Training never saw these."),
        };
        let lead = format!(
            "Each input, above what the model makes of it after encoding and decoding.{unseen}"
        );
        vec![
            Block::Lead(lead),
            Block::Pairs(self.pairs(shape, data, rows)),
        ]
    }
}

/// How many latents the model uses, and how they hold the factors.
fn summary(latents: &[Latent], scores: Option<&Scores>) -> Vec<Block> {
    let idle = Vec::from_iter(latents.iter().filter(|l| !l.active).map(Latent::name));
    let total = latents.len();
    let claim = match (total - idle.len(), total) {
        (0, _) => "No latent is active.".into(),
        (_, 1) => "The only latent is active.".into(),
        (1, _) => format!("1 of {total} latents is active."),
        (active, _) if active == total => format!("All {total} latents are active."),
        (active, _) => format!("{active} of {total} latents are active."),
    };
    let unused = match idle.len() {
        0 => String::new(),
        1..=8 => format!("The model makes little or no use of {}.", listed(idle)),
        many => format!("The model makes little or no use of {many} latents."),
    };
    let findings = match scores.map(document::findings) {
        None => vec![Block::Caption(
            "There are no scores: they need the data.".into(),
        )],
        Some(findings) if findings.is_empty() => vec![Block::Caption(NO_FACTORS.into())],
        Some(findings) => findings,
    };
    [vec![Block::Claim(claim, unused)], findings].concat()
}

fn picture_traversals(rows: &[Traversal]) -> Section {
    let mut lead =
        "What the decoder draws as one latent moves and the others stay fixed. If the code is \
                    disentangled, each latent changes one thing."
            .to_owned();
    if rows.iter().any(|row| row.latent.kl.is_some()) {
        lead += " A latent whose KL (in nats) is near zero matches the prior, and is unused.";
    }
    Section::new("Traversals", lead, [Block::Traversals(rows.to_vec())])
}

/// Each logged term by step.
fn training(log: &[Line]) -> Section {
    let (mut curves, last) = (curves(log), log::final_means(log.iter().rev()));
    // The usual estimate of the total correlation is off by a constant, which makes it negative.
    curves.retain(|curve| curve.name != "tc" || last.get("tc").is_some_and(|&tc| tc >= 0.0));
    for curve in &mut curves {
        curve.last = last.get(&curve.name).copied();
    }
    let remarks = TERM_REMARKS
        .iter()
        .filter(|(end, _)| curves.iter().any(|curve| curve.name.ends_with(end)));
    let lead = remarks.fold(TRAINING_LEAD.to_owned(), |lead, (_, remark)| {
        lead + " " + remark
    });
    Section::new(
        "Training",
        lead,
        (!curves.is_empty()).then_some(Block::Curves(curves)),
    )
}

/// The settings as TOML, with the data and the factors named without their folders.
fn settings(config: &Config) -> String {
    let mut values = config.settings.table().clone();
    for key in [DATA, FACTORS] {
        if let Some(source) = config.settings.text(key) {
            values.insert(key.name.into(), without_folder(source).into());
        }
    }
    stored_toml(values, config.fingerprint.as_deref())
}

fn facts(run: &Run, config: &Config, data: Option<&dyn Dataset>) -> Vec<(String, String)> {
    let samples = match data {
        Some(data) => format!("{} of {}", count(data.len() as u64), run.form()),
        None => run.form().to_string(),
    };
    let mut facts = vec![
        (run.form().noun(), samples),
        ("steps", count(run.step())),
        ("parameters", count(run.model.size.parameters as u64)),
    ];
    let weights = Vec::from_iter(config.regularisers().map(|info| info.keys[0]));
    let shared = [
        Loader::CORRELATE,
        Loader::HOLD_OUT,
        Trainer::LR,
        Trainer::SEED,
    ];
    let is_other_network = |key: &Key| key.name == NETWORK && config.settings.is_changed(*key);
    let network = config.keys().into_iter().find(is_other_network);
    let keys = [
        network.as_slice(),
        config.method.variant_key.as_slice(),
        config.method.loss_keys,
        &weights,
        &shared,
    ]
    .concat();
    // A run that takes no steps has no use for a weight or a rate.
    let has_effect = |key: &Key| config.steps() > 0 || !matches!(key.kind, Kind::Weight { .. });
    for key in keys
        .into_iter()
        .filter(|key| config.settings.applies(*key) && has_effect(key))
    {
        let Some(value) = config.settings.table().get(key.name) else {
            continue;
        };
        let text = match (value.as_str(), key.kind) {
            (Some(_), Kind::Weight { .. }) if !config.settings.is_auto(key) => {
                let (schedule, steps) = (config.settings.schedule(key), config.steps());
                let [first, last] = [0, steps].map(|step| schedule.at(Progress { step, steps }));
                let rounded = |value: f64| format!("{value:.2e}").parse().unwrap_or(value);
                match first == last {
                    true => format!("up to {}", rounded(schedule.peak())),
                    false => format!("from {} to {}", rounded(first), rounded(last)),
                }
            }
            (Some(text), _) => text.to_owned(),
            (None, _) => value.to_string(),
        };
        facts.push((key.name, text));
    }
    facts
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}
