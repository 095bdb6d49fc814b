//! From a method's representation to a score and a probability for each class.

use ndarray::{Array2, ArrayView2, Axis};
use unbraid_learn::Arrays;
use unbraid_learn::onnx::Value;
use unbraid_metrics::linear::Probe;

use super::arrays::{Loaded, constant, entry, export_probe, matrix, probe, store_probe};
use super::{Kind, Representation, Trees};
use crate::labels::Variables;

/// The names of the stored arrays.
const LINEAR: &str = "classifier";
const CUT: &str = "cut";
const CALIBRATION: &str = "calibration";

/// Added to a probability, so that its logarithm is finite.
const TINY: f32 = 1e-12;

/// A model that gives logits.
pub(crate) enum Scorer {
    Linear(Probe),
    Trees(Trees),
}

impl Scorer {
    pub fn logits(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        match self {
            Self::Linear(probe) => probe.logits(rows),
            Self::Trees(trees) => trees.logits(rows),
        }
    }

    pub fn store(&self) -> Arrays {
        match self {
            Self::Linear(probe) => store_probe(LINEAR, probe),
            Self::Trees(trees) => trees.store(),
        }
    }
}

pub(crate) struct Classifier {
    scorer: Scorer,
    /// `[cells, classes]`. If there is a cut, the scorer's logits are those of the cells, and a
    /// class's score is the logarithm of this weighted sum of their probabilities.
    cut: Option<Array2<f32>>,
    /// From the scores to the logits of calibrated probabilities. Older fits have none.
    calibration: Option<Probe>,
}

impl Classifier {
    pub fn load(
        kind: Kind,
        representation: &Representation,
        arrays: &Arrays,
        width: usize,
        design: &Variables,
    ) -> Loaded<Self> {
        let (classes, has_cut) = (design.target.labels.len(), matches!(kind, Kind::Cut { .. }));
        let outputs = classes * if has_cut { design.groups.len() } else { 1 };
        let linear = |width| probe(arrays, LINEAR, Some(width), outputs).map(Scorer::Linear);
        let scorer = match representation {
            Representation::Latent(latent) => Scorer::Linear(latent.blocks[0].head.clone()),
            Representation::Head(head) => linear(head.shape()[1])?,
            _ if kind.has_trees() => Scorer::Trees(Trees::load(arrays, width, outputs)?),
            _ => linear(width)?,
        };
        let cut = has_cut.then(|| matrix(arrays, CUT, [Some(outputs), Some(classes)]));
        let calibration = (arrays.contains_key(&format!("{CALIBRATION}.bias")))
            .then(|| probe(arrays, CALIBRATION, Some(classes), classes));
        Ok(Self {
            scorer,
            cut: cut.transpose()?,
            calibration: calibration.transpose()?,
        })
    }

    pub fn store_cut(cut: &Array2<f32>) -> Arrays {
        [entry(CUT, cut.view())].into()
    }

    /// Fits a logistic regression from `scores` to the true `classes`, and returns its arrays.
    pub fn calibrate(scores: &Array2<f32>, classes: &[usize]) -> Arrays {
        // The scores are standardised first, since a strong penalty may have made them tiny.
        let mean = scores.mean_axis(Axis(0)).expect("at least one row");
        let centred = scores - &mean;
        let scale = centred.std(0.0).max(TINY);
        let (targets, weights) = ((classes, mean.len()), vec![1.0; classes.len()]);
        let mut probe = Probe::fit((centred / scale).view(), targets, &weights, 1.0);
        probe.weights /= scale;
        probe.bias -= &mean.dot(&probe.weights);
        store_probe(CALIBRATION, &probe)
    }

    pub fn is_calibrated(&self) -> bool {
        self.calibration.is_some()
    }

    /// `[rows, classes]`. The class with the largest score is the decision.
    pub fn scores(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        let logits = self.scorer.logits(rows);
        match &self.cut {
            Some(cut) => (softmax(logits).dot(cut) + TINY).ln(),
            None => logits,
        }
    }

    /// How often each class is the true one among rows with these `scores`.
    pub fn probabilities(&self, scores: Array2<f32>) -> Array2<f32> {
        match &self.calibration {
            Some(calibration) => softmax(calibration.logits(scores.view())),
            None => softmax(scores),
        }
    }

    /// The scores and the probabilities in an ONNX graph.
    pub fn export<'g>(&self, rows: Value<'g>) -> [Value<'g>; 2] {
        let softmax = |logits: Value<'g>| logits.along("Softmax", &[], 1);
        let logits = match &self.scorer {
            Scorer::Linear(probe) => export_probe(probe, rows),
            Scorer::Trees(trees) => trees.export(rows),
        };
        let scores = self.cut.as_ref().map_or(logits, |cut| {
            let sums = softmax(logits).op("MatMul", &[constant(rows.graph, cut.view())]);
            (sums + f64::from(TINY)).op("Log", &[])
        });
        let calibrated = (self.calibration.as_ref()).map(|probe| export_probe(probe, scores));
        [scores, softmax(calibrated.unwrap_or(scores))]
    }
}

pub(crate) fn softmax(mut logits: Array2<f32>) -> Array2<f32> {
    if !logits.is_standard_layout() {
        logits = logits.as_standard_layout().into_owned();
    }
    let classes = logits.ncols().max(1);
    for row in (logits.as_slice_mut().expect("a standard layout")).chunks_mut(classes) {
        let top = row.iter().fold(f32::MIN, |top, &logit| top.max(logit));
        row.iter_mut()
            .for_each(|logit| *logit = (*logit - top).exp());
        let total: f32 = row.iter().sum();
        row.iter_mut().for_each(|share| *share /= total);
    }
    logits
}
