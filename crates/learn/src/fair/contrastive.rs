//! Contrastive heads on a frozen embedding. The published methods train a whole image encoder.

use burn::prelude::*;
use unbraid_core::settings::{Key, Settings};
use unbraid_kernels::Isa;

use super::batches::{Batch, Batches, Examples};
use super::learner::{FairLearner, Objective};
use super::mlp::NETWORK;
use crate::engine::{Inputs, Loss, Step, module};
use crate::losses::{contrastive, contrastive_sets, draw_contrastive, unit_rows};
use crate::networks::Stack;
use crate::random::{Purpose, stream};
use crate::trainer::Trainer;

const HIDDEN: usize = 64;
const OUTPUTS: usize = 16;

/// The temperature `τ`.
pub const TEMPERATURE: Key = Key::number(
    "temperature",
    0.1,
    [1e-2, 1e2],
    "temperature of the contrastive heads",
);
/// The noise that makes SimCLR's two views of a row.
pub const VIEW_NOISE: Key = Key::number(
    "view_noise",
    0.5,
    [0.0, 10.0],
    "noise on each of simclr's two views, in standard deviations",
);

/// Which pairs of rows are positives, and which are negatives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contrast {
    /// Positives share a class, and all other rows are negatives (Khosla et al., 2020).
    SupCon,
    /// Positives share a class, and negatives are other classes in the same group (Park et al.,
    /// 2022).
    Fscl,
    /// Positives are two noisy views of one row, and all other rows are negatives (Chen et al.,
    /// 2020).
    SimClr,
}

struct Head<'a> {
    network: Stack,
    contrast: Contrast,
    examples: Examples<'a>,
    temperature: f64,
}

module!(Head<'_> { network });

impl<'a> FairLearner<'a> {
    /// A head whose weights make an [`Mlp`](super::Mlp).
    pub fn contrastive(
        contrast: Contrast,
        examples: Examples<'a>,
        settings: &Settings,
        isa: Isa,
    ) -> Self {
        let seed = settings.integer(Trainer::SEED);
        let widths = [examples.inputs.ncols(), HIDDEN, OUTPUTS];
        let head = Head {
            network: Stack::mlp(
                NETWORK,
                &widths,
                isa,
                &mut stream(seed, Purpose::Weights, 0),
            ),
            contrast,
            examples,
            temperature: settings.number(TEMPERATURE),
        };
        let size = settings.count(Trainer::BATCH_SIZE);
        let batches = match contrast {
            // Half the rows in two views make a batch as large as the other heads'.
            Contrast::SimClr => Batches::new(examples, false, size.div_ceil(2), seed)
                .noisy(2, settings.number(VIEW_NOISE)),
            _ => Batches::new(examples, false, size, seed),
        };
        Self::new(head, batches, isa)
    }
}

impl Objective for Head<'_> {
    fn draw(&self, batch: &Batch, inputs: &mut Inputs) {
        let [y, s] = [self.examples.target, self.examples.groups].map(|column| batch.of(column));
        let (same_class, n) = (|i: usize, j: usize| y[i] == y[j], y.len());
        let sets = match self.contrast {
            Contrast::SupCon => contrastive_sets(n, same_class, |_, _| true),
            Contrast::Fscl => contrastive_sets(n, same_class, |i, j| y[i] != y[j] && s[i] == s[j]),
            Contrast::SimClr => contrastive_sets(n, |i, j| i.abs_diff(j) == n / 2, |_, _| true),
        };
        draw_contrastive(sets, inputs);
    }

    fn loss(&self, embeddings: Tensor<2>, step: &Step) -> Loss {
        let v = unit_rows(self.network.forward(embeddings));
        Loss::plain(contrastive(v, self.temperature, step))
    }
}
