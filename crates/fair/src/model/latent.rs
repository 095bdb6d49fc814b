//! The fitted fair latent space: `z = [z^Y, z^S, rest]`, and the way back.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, s};
use unbraid_learn::fair::Flow;
use unbraid_learn::onnx::Value;
use unbraid_learn::{Arrays, Isa, MismatchedArray};
use unbraid_metrics::linear::{Moments, Principal, Probe};

use super::arrays::{Loaded, constant, entry, in_batches, matrix, probe, vector};
use crate::labels::Variables;

/// Rotates a wide embedding onto its principal axes. The flow takes the first few components at
/// unit variance, and the others bypass it, so that nothing is lost.
pub(crate) struct Rotation {
    axes: Array2<f32>,
    deviations: Array1<f32>,
}

impl Rotation {
    /// Keeps up to `components` axes that have any variance. `None` if there are fewer than
    /// `least`.
    pub fn fit(rows: ArrayView2<f32>, components: usize, least: usize) -> Option<Self> {
        let principal = Principal::of(&Moments::new(rows, &vec![1.0; rows.nrows()]).covariance);
        let kept = principal
            .variances
            .slice(s![..components.min(principal.rank)]);
        (kept.len() >= least).then(|| Self {
            deviations: kept.mapv(|variance| variance.sqrt() as f32),
            axes: principal.axes.mapv(|x| x as f32),
        })
    }

    pub fn store(&self) -> Arrays {
        let axes = entry("axes", self.axes.view());
        [axes, entry("deviations", self.deviations.view())].into()
    }

    /// The leading components at unit variance, which are the flow's input.
    pub fn components(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        let first = self.axes.slice(s![.., ..self.deviations.len()]);
        in_batches(rows, |rows| rows.dot(&first) / &self.deviations)
    }
}

/// Some coordinates of `z`, and the linear head that reads them.
pub(crate) struct Block {
    pub coordinates: Range<usize>,
    pub head: Probe,
}

pub(crate) struct Latent {
    rotation: Option<Rotation>,
    flow: Flow,
    /// The label's block, followed by one block for all the attributes or one for each.
    pub blocks: Vec<Block>,
}

impl Latent {
    pub fn load(arrays: &Arrays, width: usize, design: &Variables, isa: Isa) -> Loaded<Self> {
        let flow = Flow::load(arrays, isa)?;
        let rotation = match arrays.contains_key("axes") || flow.width() != width {
            false => None,
            true if flow.width() > width => return Err(MismatchedArray::named("axes")),
            true => Some(Rotation {
                axes: matrix(arrays, "axes", [Some(width); 2])?,
                deviations: vector(arrays, "deviations", Some(flow.width()))?,
            }),
        };
        let classes = match arrays.contains_key("head.2.0.weight") {
            true => design.variables().map(|each| each.labels.len()).collect(),
            false => vec![design.target.labels.len(), design.groups.len()],
        };
        let mut end = 0;
        let block = |(index, classes)| {
            let name = format!("head.{index}.0");
            let head = probe(arrays, &name, None, classes)?;
            let coordinates = end..end + head.weights.nrows();
            end = coordinates.end;
            match end <= flow.width() && !coordinates.is_empty() {
                true => Ok(Block { coordinates, head }),
                false => Err(MismatchedArray::named(&name)),
            }
        };
        let blocks = classes.into_iter().enumerate().map(block);
        Ok(Self {
            blocks: blocks.collect::<Loaded<_>>()?,
            rotation,
            flow,
        })
    }

    /// The dimensions of `z`, and how many of them the flow changes.
    pub fn widths(&self) -> [usize; 2] {
        let whole = self.rotation.as_ref().map(|rotation| rotation.axes.nrows());
        [whole.unwrap_or(self.flow.width()), self.flow.width()]
    }

    /// `z`, from standardised embeddings.
    pub fn forward(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        in_batches(rows, |rows| {
            let Some(Rotation { axes, deviations }) = &self.rotation else {
                return self.flow.apply(rows);
            };
            let mut z = rows.dot(axes);
            let mut first = z.slice_mut(s![.., ..deviations.len()]);
            let moved = self.flow.apply((&first / deviations).view());
            first.assign(&moved);
            z
        })
    }

    /// `z^Y` alone, which is quicker.
    pub fn label_part(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        let part = s![.., self.blocks[0].coordinates.clone()];
        let seen = self.rotation.as_ref().map(|turn| turn.components(rows));
        let seen = seen.as_ref().map_or(rows.view(), |rows| rows.view());
        in_batches(seen, |rows| self.flow.apply(rows).slice(part).to_owned())
    }

    /// [`Self::label_part`] in an ONNX graph.
    pub fn export_label_part<'g>(&self, rows: Value<'g>) -> Value<'g> {
        let seen = self.rotation.as_ref().map(|Rotation { axes, deviations }| {
            let first = constant(rows.graph, axes.slice(s![.., ..deviations.len()]));
            rows.op("MatMul", &[first]) / constant(rows.graph, deviations.view())
        });
        let z = self.flow.export(seen.unwrap_or(rows));
        z.narrow(1, 0, self.blocks[0].coordinates.len())
    }

    /// Standardised embeddings, from `z`.
    pub fn invert(&self, z: ArrayView2<f32>) -> Array2<f32> {
        in_batches(z, |z| {
            let Some(Rotation { axes, deviations }) = &self.rotation else {
                return self.flow.invert(z);
            };
            let mut turned = z.to_owned();
            let mut first = turned.slice_mut(s![.., ..deviations.len()]);
            let restored = self.flow.invert(first.view()) * deviations;
            first.assign(&restored);
            turned.dot(&axes.t())
        })
    }
}
