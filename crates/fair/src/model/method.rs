//! The methods that a fit compares. Each is a representation and a classifier on it.

use ndarray::{Array2, ArrayView2, CowArray, Ix2};
use unbraid_learn::fair::{Contrast, Mlp};
use unbraid_learn::onnx::Value;
use unbraid_learn::{Arrays, Isa, MismatchedArray};
use unbraid_metrics::linear::Probe;

use super::arrays::{Loaded, constant, entry, in_batches, matrix, vector};
use super::{Classifier, Latent};
use crate::labels::Variables;
use crate::measure::Eraser;

pub(crate) struct Method {
    pub name: &'static str,
    pub summary: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Latent,
    /// Logistic regression. If `balanced`, each cell has the same total weight.
    Probe {
        balanced: bool,
    },
    /// LEACE before the probe. If `balanced`, the eraser's moments weight each cell equally.
    Leace {
        balanced: bool,
    },
    Head(Contrast),
    /// Boosted trees.
    Boosting,
    /// A model of each row's class and group, and a [cut](crate::fit::cut) in its probabilities.
    Cut {
        has_trees: bool,
    },
}

impl Kind {
    /// Whether it ignores the groups.
    pub fn is_plain(self) -> bool {
        matches!(self, Self::Probe { balanced: false } | Self::Boosting)
    }

    /// Whether it learns an embedding of its own, as opposed to classifying the input as it is.
    pub fn embeds(self) -> bool {
        matches!(self, Self::Latent | Self::Leace { .. } | Self::Head(_))
    }

    pub fn has_trees(self) -> bool {
        matches!(self, Self::Boosting | Self::Cut { has_trees: true })
    }
}

const fn method(name: &'static str, kind: Kind, summary: &'static str) -> Method {
    Method {
        name,
        summary,
        kind,
    }
}

pub(crate) const METHODS: &[Method] = &[
    method(
        "fair-latent",
        Kind::Latent,
        "an invertible network that separates the label from the attribute",
    ),
    method(
        "probe",
        Kind::Probe { balanced: false },
        "logistic regression, with no regard to fairness",
    ),
    method(
        "reweighting",
        Kind::Probe { balanced: true },
        "the probe, with the same total weight on each class in each group",
    ),
    method(
        "leace",
        Kind::Leace { balanced: false },
        "the probe, after the groups' means are made to coincide",
    ),
    method(
        "balanced-leace",
        Kind::Leace { balanced: true },
        "leace, with each class in each group weighted equally in the means",
    ),
    method(
        "supcon",
        Kind::Head(Contrast::SupCon),
        "the probe, on a head trained with a supervised contrastive loss",
    ),
    method(
        "fscl",
        Kind::Head(Contrast::Fscl),
        "supcon, contrasting classes only within a group",
    ),
    method(
        "simclr",
        Kind::Head(Contrast::SimClr),
        "the probe, on a head that matches two noisy views of a row",
    ),
    method(
        "fair-probe",
        Kind::Cut { has_trees: false },
        "logistic regression for class and group, with the most accurate cut within the bound",
    ),
    method(
        "boosting",
        Kind::Boosting,
        "boosted trees, with no regard to fairness",
    ),
    method(
        "fair-boosting",
        Kind::Cut { has_trees: true },
        "boosted trees for class and group, with the most accurate cut within the bound",
    ),
];

/// How a method transforms a standardised embedding for its classifier.
pub(crate) enum Representation {
    Unchanged,
    Erased(Eraser),
    Head(Mlp),
    Latent(Box<Latent>),
}

impl Representation {
    pub fn store_eraser(eraser: &Eraser) -> Arrays {
        let narrow = |x: f64| x as f32;
        Arrays::from([
            entry("mean", eraser.mean.mapv(narrow).view()),
            entry("detect", eraser.detect.mapv(narrow).view()),
            entry("restore", eraser.restore.mapv(narrow).view()),
        ])
    }

    pub fn load(
        kind: Kind,
        arrays: &Arrays,
        width: usize,
        design: &Variables,
        isa: Isa,
    ) -> Loaded<Self> {
        Ok(match kind {
            Kind::Probe { .. } | Kind::Boosting | Kind::Cut { .. } => Self::Unchanged,
            Kind::Latent => Self::Latent(Latent::load(arrays, width, design, isa)?.into()),
            Kind::Head(_) => match Mlp::load(arrays, isa)? {
                head if head.shape()[0] == width => Self::Head(head),
                _ => return Err(MismatchedArray::named("network")),
            },
            Kind::Leace { .. } => {
                let detect = matrix(arrays, "detect", [Some(width), None])?;
                let restore = matrix(arrays, "restore", [Some(detect.ncols()), Some(width)])?;
                Self::Erased(Eraser {
                    mean: vector(arrays, "mean", Some(width))?.mapv(f64::from),
                    detect: detect.mapv(f64::from),
                    restore: restore.mapv(f64::from),
                })
            }
        })
    }

    pub fn of<'a>(&self, rows: ArrayView2<'a, f32>) -> CowArray<'a, f32, Ix2> {
        let erase = |eraser: &Eraser, rows: ArrayView2<f32>| {
            eraser.apply(rows.mapv(f64::from).view()).mapv(|x| x as f32)
        };
        match self {
            Self::Unchanged => rows.into(),
            Self::Erased(eraser) => in_batches(rows, |rows| erase(eraser, rows)).into(),
            Self::Head(head) => in_batches(rows, |rows| head.directions(rows)).into(),
            Self::Latent(latent) => latent.label_part(rows).into(),
        }
    }

    /// [`Self::of`] in an ONNX graph.
    pub fn export<'g>(&self, rows: Value<'g>) -> Value<'g> {
        match self {
            Self::Unchanged => rows,
            Self::Erased(eraser) => {
                let [detect, restore] = [&eraser.detect, &eraser.restore]
                    .map(|all| constant(rows.graph, all.mapv(|x| x as f32).view()));
                let centred = rows - constant(rows.graph, eraser.mean.mapv(|x| x as f32).view());
                rows - centred.op("MatMul", &[detect]).op("MatMul", &[restore])
            }
            Self::Head(head) => head.export_directions(rows),
            Self::Latent(latent) => latent.export_label_part(rows),
        }
    }
}

pub(crate) struct Fitted {
    pub representation: Representation,
    pub classifier: Classifier,
}

impl Fitted {
    pub fn load(
        method: &Method,
        arrays: &Arrays,
        width: usize,
        design: &Variables,
        isa: Isa,
    ) -> Loaded<Self> {
        let representation = Representation::load(method.kind, arrays, width, design, isa)?;
        let classifier = Classifier::load(method.kind, &representation, arrays, width, design)?;
        Ok(Self {
            representation,
            classifier,
        })
    }

    pub fn latent(&self) -> Option<&Latent> {
        match &self.representation {
            Representation::Latent(latent) => Some(latent),
            _ => None,
        }
    }

    /// A score for each class of each standardised row. The largest is the decision.
    pub fn scores(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        self.classifier.scores(self.representation.of(rows).view())
    }

    pub fn predict(&self, rows: ArrayView2<f32>) -> Vec<usize> {
        Probe::choose(self.scores(rows).view())
    }
}
