//! What a fit stores for counterfactuals: each variable's directions, and independent classifiers
//! that judge the moves.

use ndarray::{Array1, ArrayView2};
use unbraid_learn::fair::Mlp;
use unbraid_learn::{Arrays, Isa, MismatchedArray};
use unbraid_metrics::linear::Probe;
use unbraid_run::Run;

use super::arrays::{Loaded, below, matrix, probe, vector};
use super::steering::Steering;
use super::{Block, Latent};
use crate::labels::Variables;

/// The target's guide, followed by that of each attribute.
pub(crate) struct Guide(pub(crate) Vec<VariableGuide>);

pub(crate) struct VariableGuide {
    /// The direction in the fair latent space `z`.
    pub latent: Steering,
    /// The direction of a plain probe in the embedding.
    pub plain: Steering,
    pub embedding_judge: Judge,
    pub decoded_judge: Option<Judge>,
}

/// A classifier of one variable, trained with all cells weighted equally.
pub(crate) struct Judge {
    pub mean: Array1<f32>,
    pub scale: f32,
    pub network: Mlp,
    /// Its accuracy on the validation rows, with all cells weighted equally.
    pub accuracy: f64,
}

impl Guide {
    pub fn load(
        arrays: &Arrays,
        latent: &Latent,
        design: &Variables,
        run: Option<&Run>,
        isa: Isa,
    ) -> Loaded<Self> {
        let [width, _] = latent.widths();
        let variable = |(k, count): (usize, usize)| {
            let arrays = below(arrays, &format!("guide.{k}"));
            let (block, is_of_groups) = block_of(latent, k);
            let (dims, outputs) = block.head.weights.dim();
            let judge = |name, inputs| Judge::load(&below(&arrays, name), [inputs, count], isa);
            let decoded_judge = run.map(|run| judge("decoded_judge", run.form().values()));
            Ok(VariableGuide {
                latent: Steering {
                    start: block.coordinates.start,
                    head: block.head.clone(),
                    centres: matrix(&arrays, "centres", [Some(outputs), Some(dims)])?,
                    classes: match is_of_groups {
                        true => design.groups.iter().map(|group| group[k - 1]).collect(),
                        false => (0..count).collect(),
                    },
                },
                plain: Steering {
                    start: 0,
                    head: probe(&arrays, "plain", Some(width), count)?,
                    centres: matrix(&arrays, "plain_centres", [Some(count), Some(width)])?,
                    classes: (0..count).collect(),
                },
                embedding_judge: judge("embedding_judge", width)?,
                decoded_judge: decoded_judge.transpose()?,
            })
        };
        let counts = design.variables().map(|variable| variable.labels.len());
        counts
            .enumerate()
            .map(variable)
            .collect::<Loaded<_>>()
            .map(Self)
    }
}

/// The block that carries a variable, and whether its head's classes are the groups.
pub(crate) fn block_of(latent: &Latent, variable: usize) -> (&Block, bool) {
    let is_of_groups = variable > 0 && latent.blocks.len() == 2;
    (
        &latent.blocks[if is_of_groups { 1 } else { variable }],
        is_of_groups,
    )
}

impl Judge {
    fn load(arrays: &Arrays, shape: [usize; 2], isa: Isa) -> Loaded<Self> {
        let network = Mlp::load(arrays, isa)?;
        if network.shape() != shape {
            return Err(MismatchedArray::named("network"));
        }
        Ok(Self {
            mean: vector(arrays, "mean", Some(shape[0]))?,
            scale: vector(arrays, "scale", Some(1))?[0],
            accuracy: vector(arrays, "accuracy", Some(1))?[0].into(),
            network,
        })
    }

    pub fn classify(&self, rows: ArrayView2<f32>) -> Vec<usize> {
        let inputs = (&rows - &self.mean) * self.scale;
        Probe::choose(self.network.forward(inputs.view()).view())
    }
}
