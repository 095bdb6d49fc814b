//! Adam (Kingma and Ba, 2015) in one pass over memory.

use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::isa::Isa;
use crate::tasks::CHUNK;

/// The moments of a dead unit decay for ever, and would become subnormal and slow. Below this
/// value, where they are negligible beside `epsilon`, they are set to zero.
const NEGLIGIBLE: f32 = 1e-30;

/// The settings of one Adam update.
#[derive(Clone, Copy, Debug)]
pub struct AdamStep {
    /// The learning rate.
    pub lr: f64,
    /// Decay of the first moment.
    pub beta1: f64,
    /// Decay of the second moment.
    pub beta2: f64,
    /// Added to the root of the second moment.
    pub epsilon: f64,
    /// AdamW's decay: each update also shrinks the weights by `lr` times this fraction.
    pub weight_decay: f64,
    /// Each value of the gradient is first limited to this magnitude, which may be infinite.
    pub clip: f32,
    /// Which update this is, from 1.
    pub count: u64,
}

impl AdamStep {
    /// The `rate`, `ε` and `keep` of `w ← keep·w − rate·m / (√v + ε)`, for the raw moments.
    pub fn factors(self) -> [f32; 3] {
        let correction = |beta: f64| 1.0 - beta.powf(self.count as f64);
        let root = correction(self.beta2).sqrt();
        [
            self.lr * root / correction(self.beta1),
            self.epsilon * root,
            1.0 - self.lr * self.weight_decay,
        ]
        .map(|factor| factor as f32)
    }

    /// Updates both moments in place and returns the new weights.
    pub fn apply(
        self,
        isa: Isa,
        weights: &[f32],
        gradient: &[f32],
        first: &mut [f32],
        second: &mut [f32],
    ) -> Buffer {
        assert_eq!(
            [gradient.len(), first.len(), second.len()],
            [weights.len(); 3]
        );
        let [rate, epsilon, keep] = self.factors();
        let (gain1, gain2) = ((1.0 - self.beta1) as f32, (1.0 - self.beta2) as f32);
        let clip = self.clip;
        let flush = |x: f32| if x.abs() < NEGLIGIBLE { 0.0 } else { x };

        let mut updated = Buffer::scratch(weights.len());
        (
            updated.par_chunks_mut(CHUNK),
            weights.par_chunks(CHUNK),
            gradient.par_chunks(CHUNK),
            first.par_chunks_mut(CHUNK),
            second.par_chunks_mut(CHUNK),
        )
            .into_par_iter()
            // A small array stays with the core that has it in its cache.
            .with_min_len(8)
            .for_each(|(updated, weights, gradient, first, second)| {
                isa.vectorize(
                    #[inline(always)]
                    move || {
                        let old = weights.iter().zip(gradient);
                        let moments = first.iter_mut().zip(second);
                        for ((new, (w, g)), (m, v)) in updated.iter_mut().zip(old).zip(moments) {
                            let g = if g.abs() > clip {
                                clip.copysign(*g)
                            } else {
                                *g
                            };
                            let mean = flush(*m + gain1 * (g - *m));
                            let square = flush(*v + gain2 * (g * g - *v));
                            *new = keep * w - rate * mean / (square.sqrt() + epsilon);
                            (*m, *v) = (mean, square);
                        }
                    },
                );
            });
        updated
    }
}
