//! The results of training, of a report and of an export, as the command prints them.

use unbraid_core::number::brief;
use unbraid_core::text::counted;
use unbraid_report::{Block, Document};

use crate::{FlowScores, GeneratorScores, OnnxFile, OnnxValue, Report, Run, Summary};
use unbraid_metrics::Scores;

impl Summary {
    /// The run's length, speed and final losses, and whatever was measured of it.
    pub fn document(&self) -> Document {
        let speed = self.steps_per_second.map_or_else(String::new, |speed| {
            format!(
                ", {speed:.1} a second ({} kernels, {})",
                self.kernels,
                counted(self.threads, "thread")
            )
        });
        let method = [&[self.method], &self.regularisers[..]]
            .concat()
            .join(" + ");
        let mut blocks = vec![
            Block::fact("run", self.run.display()),
            Block::fact(
                "method",
                format!("{method}, {} parameters", self.parameters),
            ),
            Block::fact("steps", format!("{}{speed}", self.steps)),
            Block::fact("losses", "means of the last 100 steps at most"),
        ];
        blocks.extend(
            self.losses
                .iter()
                .map(|(name, value)| Block::fact(name, brief(value))),
        );
        blocks.extend(match &self.report {
            Some(report) => report.document().into_blocks(),
            None => measures(
                self.scores.as_ref(),
                self.flows.as_ref(),
                self.generator.as_ref(),
            ),
        });
        Document::brief("training", self.run.display(), blocks)
    }
}

impl Report {
    /// The main results, and where the page is.
    pub fn document(&self) -> Document {
        let mut blocks = vec![Block::fact("active latents", self.active_latents)];
        blocks.extend(self.reconstruction.iter().filter_map(|losses| {
            let [unseen, seen] = [losses.held_out?, losses.training].map(|group| brief(group.loss));
            Some(Block::fact(
                "held-out loss",
                format!("{unseen}, against {seen} on training samples"),
            ))
        }));
        blocks.extend(measures(
            self.scores.as_ref(),
            self.flows.as_ref(),
            self.generator.as_ref(),
        ));
        blocks.push(Block::fact("report", self.page.display()));
        Document::brief("training report", self.page.display(), blocks).warning_of(&self.warnings)
    }
}

fn measures(
    scores: Option<&Scores>,
    flows: Option<&FlowScores>,
    generator: Option<&GeneratorScores>,
) -> Vec<Block> {
    let documents = [
        scores.map(Scores::document),
        flows.map(FlowScores::document),
        generator.map(GeneratorScores::document),
    ];
    documents
        .into_iter()
        .flatten()
        .flat_map(Document::into_blocks)
        .collect()
}

impl Run {
    /// What each of the `files` of an [export](Self::export) takes and gives, and the labels in them.
    pub fn export_document(&self, files: &[OnnxFile]) -> Document {
        let value = |role: &str, value: &OnnxValue| {
            let axis = |len: &Option<usize>| len.map_or("any".into(), |len| len.to_string());
            let shape = Vec::from_iter(value.shape.iter().map(axis)).join(", ");
            Block::fact(role, format!("{}: {} [{shape}]", value.name, value.dtype))
        };
        let mut blocks = Vec::new();
        for file in files {
            blocks.push(Block::fact(file.part, file.path.display()));
            blocks.extend(file.inputs.iter().map(|input| value("  takes", input)));
            blocks.extend(file.outputs.iter().map(|output| value("  gives", output)));
        }
        for (column, held) in self.labels() {
            blocks.push(Block::fact(
                "holds labels",
                format!("{column}: {}", held.join(", ")),
            ));
        }
        Document::brief("export", self.path().display(), blocks)
    }
}
