//! The fair latent space (Joo et al., 2025): a flow whose first coordinates carry the label, and
//! whose next ones carry the sensitive attribute.
//!
//! `L = λ_g L_g + λ_cls Σ CE + Σ_blocks (λ_dg L_dg + λ_eq L_eq + λ_di L_di)`

use std::ops::Range;

use burn::prelude::*;
use unbraid_core::settings::{Key, Settings};
use unbraid_kernels::Isa;

use super::batches::{Batch, Batches, Classes, Examples, SAMPLING};
use super::flow::Flow;
use super::learner::{FairLearner, Objective};
use super::losses::{
    class_rows, covariance, distance, gaussian, low_variance, off_diagonal, on_sphere,
};
use crate::engine::{Inputs, Loss, Module, Step, module};
use crate::losses::{cross_entropy, one_hot};
use crate::networks::Stack;
use crate::random::{Purpose, stream};
use crate::trainer::Trainer;

const WEIGHT: [f64; 2] = [0.0, 1e6];

/// Names among a step's inputs, for each part: the one-hot classes that it keeps, and its [`class_rows`].
const KEPT: &str = "kept";
const CLASSES: &str = "classes";

/// `d_y`, the number of coordinates that carry the label.
pub const LABEL_DIMS: Key = Key::integer(
    "label_dims",
    None,
    [1, 1024],
    "coordinates that carry the label; by default one for each class, up to 4",
);
/// `d_s`, the number of coordinates that carry each sensitive variable.
pub const SENSITIVE_DIMS: Key = Key::integer(
    "sensitive_dims",
    None,
    [1, 1024],
    "coordinates that carry each block of sensitive attributes; by default one for each group, up to 4",
);
const BLOCKS: Key = Key::integer("blocks", Some(2), [1, 64], "the flow's invertible blocks");
const HIDDEN: Key = Key::integer(
    "hidden",
    Some(32),
    [1, 4096],
    "units in each hidden layer of a block",
);
const LAMBDA_G: Key = Key::number("lambda_g", 1.0, WEIGHT, "weight of the Gaussian likelihood");
const LAMBDA_CLS: Key = Key::number(
    "lambda_cls",
    0.1,
    WEIGHT,
    "weight of the heads' cross-entropy; a high one encourages leakage",
);
const LAMBDA_DG: Key = Key::number("lambda_dg", 1.0, WEIGHT, "weight of the covariances");
const LAMBDA_EQ: Key = Key::number(
    "lambda_eq",
    10.0,
    WEIGHT,
    "weight of the penalty on variances below 1",
);
/// `λ_di`, the weight of the distance loss.
pub const LAMBDA_DI: Key = Key::number("lambda_di", 3.0, WEIGHT, "weight of the distance loss");
const DISTANCE: Key = Key::choice(
    "distance",
    &["raw", "normalised"],
    "whether the distance loss sees rows scaled to one length",
);
const NOISE: Key = Key::number(
    "noise",
    0.3,
    [0.0, 10.0],
    "noise on the flow's inputs in training, which keeps the rows from collapsing",
);

/// The settings of the flow and its loss.
pub const LATENT_KEYS: &[Key] = &[
    LABEL_DIMS,
    SENSITIVE_DIMS,
    BLOCKS,
    HIDDEN,
    LAMBDA_G,
    LAMBDA_CLS,
    LAMBDA_DG,
    LAMBDA_EQ,
    LAMBDA_DI,
    DISTANCE,
    SAMPLING,
    NOISE,
];

struct FairLatent<'a> {
    flow: Flow,
    parts: Vec<Part<'a>>,
    /// The weights of `L_g`, `CE`, `L_dg`, `L_eq` and `L_di`.
    lambdas: [f64; 5],
    normalised: bool,
}

/// Coordinates that are to carry one variable and not another.
struct Part<'a> {
    coordinates: Range<usize>,
    kept: Classes<'a>,
    removed: Classes<'a>,
    head: Stack,
}

module!(FairLatent<'_> { flow, parts });
module!(Part<'_> { head });

impl<'a> FairLearner<'a> {
    /// The label gets the first coordinates and the head `head.0`. Each of the `sensitive`
    /// variables gets the next ones and the next head, and all must fit in the inputs' width.
    pub fn fair_latent(
        examples: Examples<'a>,
        sensitive: &[Classes<'a>],
        settings: &Settings,
        isa: Isa,
    ) -> Self {
        let seed = settings.integer(Trainer::SEED);
        let rng = &mut stream(seed, Purpose::Weights, 0);
        let [hidden, blocks] = [HIDDEN, BLOCKS].map(|key| settings.count(key));
        let flow = Flow::new([examples.inputs.ncols(), hidden, blocks], isa, rng);

        let label = (LABEL_DIMS, examples.target, examples.groups);
        let others = sensitive
            .iter()
            .map(|&s| (SENSITIVE_DIMS, s, examples.target));
        let mut end = 0;
        let part = |(index, (dims, kept, removed)): (usize, (Key, Classes<'a>, Classes<'a>))| {
            let dims = settings.count(dims);
            end += dims;
            // A head starts at zero. The other losses decide the block's layout, and a random head
            // would spend most of a short run on realigning with it.
            let mut head = Stack::mlp(&format!("head.{index}"), &[dims, kept.count], isa, rng);
            head.parameters_mut()
                .into_iter()
                .for_each(|each| each.fill(0.0));
            Part {
                coordinates: end - dims..end,
                head,
                kept,
                removed,
            }
        };
        let lambdas = [LAMBDA_G, LAMBDA_CLS, LAMBDA_DG, LAMBDA_EQ, LAMBDA_DI];
        let objective = FairLatent {
            flow,
            parts: [label]
                .into_iter()
                .chain(others)
                .enumerate()
                .map(part)
                .collect(),
            lambdas: lambdas.map(|key| settings.number(key)),
            normalised: settings.choice(DISTANCE) == "normalised",
        };
        let balanced = settings.choice(SAMPLING) == "balanced";
        let batches = Batches::new(
            examples,
            balanced,
            settings.count(Trainer::BATCH_SIZE),
            seed,
        );
        Self::new(objective, batches.noisy(1, settings.number(NOISE)), isa)
    }
}

impl Objective for FairLatent<'_> {
    fn draw(&self, batch: &Batch, inputs: &mut Inputs) {
        for (index, part) in self.parts.iter().enumerate() {
            let [kept, removed] = [part.kept, part.removed].map(|classes| batch.of(classes));
            inputs.matrix((KEPT, index), one_hot(&kept, part.kept.count));
            inputs.matrix((CLASSES, index), class_rows([&kept, &removed]));
        }
    }

    fn loss(&self, e: Tensor<2>, step: &Step) -> Loss {
        let (z, log_determinant) = self.flow.forward(e);
        let of_part = |(index, part): (usize, &Part)| {
            let (start, dims) = (part.coordinates.start, part.coordinates.len());
            let (z, kept) = (
                z.clone().narrow(1, start, dims),
                step.matrix_like((KEPT, index), &z),
            );
            let c = covariance(z.clone());
            let seen = match self.normalised {
                true => on_sphere(z.clone()),
                false => z.clone(),
            };
            [
                cross_entropy(part.head.forward(z), kept),
                off_diagonal(c.clone()),
                low_variance(c),
                distance(seen, step.matrix((CLASSES, index))),
            ]
        };
        let add = |a: [Tensor<1>; 4], b: [Tensor<1>; 4]| {
            std::array::from_fn(|k| a[k].clone() + b[k].clone())
        };
        let sums = self.parts.iter().enumerate().map(of_part).reduce(add);
        let [cls, dg, eq, di] = sums.expect("the label has a part");
        let g = gaussian(z, log_determinant);
        let parts = vec![("g", g), ("cls", cls), ("dg", dg), ("eq", eq), ("di", di)];
        let weighted = parts.iter().zip(self.lambdas);
        let weighted = weighted.map(|((_, term), lambda)| term.clone() * lambda);
        Loss {
            total: weighted.reduce(|sum, term| sum + term).expect("five terms"),
            parts,
        }
    }
}
