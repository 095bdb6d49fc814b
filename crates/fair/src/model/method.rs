//! The methods that a fit compares. Each is a representation and a linear classifier on it.

use ndarray::{ArrayView2, CowArray, Ix2};
use unbraid_learn::fair::{Contrast, Mlp};
use unbraid_learn::{Arrays, Isa, MismatchedArray};
use unbraid_metrics::linear::Probe;

use super::Latent;
use super::arrays::{Loaded, entry, in_batches, matrix, probe, vector};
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
            Kind::Probe { .. } => Self::Unchanged,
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
}

pub(crate) struct Fitted {
    pub representation: Representation,
    pub classifier: Probe,
}

impl Fitted {
    /// The name of the classifier's arrays. `fair-latent` has none, since its label's head
    /// classifies.
    pub const CLASSIFIER: &str = "classifier";

    pub fn load(
        method: &Method,
        arrays: &Arrays,
        width: usize,
        design: &Variables,
        isa: Isa,
    ) -> Loaded<Self> {
        let representation = Representation::load(method.kind, arrays, width, design, isa)?;
        let classes = design.target.labels.len();
        let classifier = match &representation {
            Representation::Latent(latent) => latent.blocks[0].head.clone(),
            Representation::Head(head) => {
                probe(arrays, Self::CLASSIFIER, Some(head.shape()[1]), classes)?
            }
            _ => probe(arrays, Self::CLASSIFIER, Some(width), classes)?,
        };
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

    pub fn predict(&self, rows: ArrayView2<f32>) -> Vec<usize> {
        let seen = self.representation.of(rows);
        Probe::choose(self.classifier.logits(seen.view()).view())
    }
}
