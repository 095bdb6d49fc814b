//! The results of training and of an export, as the command prints them.

use unbraid_core::number::brief;
use unbraid_core::text::counted;
use unbraid_report::{Block, Document};

use crate::{OnnxFile, OnnxValue, Summary};

/// The loss terms that can be read without knowing the method.
const MAIN_TERMS: [&str; 3] = ["reconstruction", "kl", "custom"];

impl Summary {
    /// The run's length, speed and main losses, and whatever was measured of it.
    pub fn document(&self) -> Document {
        let is_main = |name: &str| MAIN_TERMS.contains(&name);
        let has_main = self.losses.iter().any(|(name, _)| is_main(name));
        self.document_of(|name| is_main(name) || !has_main && name == "loss")
    }

    /// Like [`Self::document`], with every term that training logs.
    pub fn detailed_document(&self) -> Document {
        self.document_of(|_| true)
    }

    fn document_of(&self, shows_term: impl Fn(&str) -> bool) -> Document {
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
        ];
        // A model that stays linear is solved directly, and takes no steps.
        blocks.extend(
            (self.steps > 0).then(|| Block::fact("steps", format!("{}{speed}", self.steps))),
        );
        blocks.extend(
            self.losses
                .iter()
                .filter(|(name, _)| shows_term(name))
                .map(|(name, value)| Block::fact(name, brief(value))),
        );
        blocks.extend(self.findings.blocks());
        Document::brief("training", self.run.display(), blocks)
    }
}

impl OnnxFile {
    /// The inputs and outputs of the `files` of an export, and the `labels` that they contain.
    #[doc(hidden)]
    pub fn document(files: &[Self], labels: &[(&str, &[String])]) -> Document {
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
        for (column, held) in labels {
            blocks.push(Block::fact(
                "holds labels",
                format!("{column}: {}", held.join(", ")),
            ));
        }
        Document::brief("export", files[0].path.display(), blocks)
    }
}
