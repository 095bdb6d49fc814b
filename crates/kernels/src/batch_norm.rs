//! Batch normalisation (Ioffe and Szegedy, 2015) of channels-last values.

use crate::activation::add_rows;
use crate::buffer::Buffer;
use crate::isa::Isa;

/// `y = scale · (x − mean) / √(variance + ε) + shift`, for each channel.
#[derive(Clone, Debug)]
pub struct BatchNorm {
    /// Each channel's mean.
    pub mean: Vec<f32>,
    /// Each channel's variance, with divisor n.
    pub variance: Vec<f32>,
    /// The instruction set.
    pub isa: Isa,
}

impl BatchNorm {
    /// `ε`
    pub const EPSILON: f32 = 1e-5;

    /// The normalisation by the mean and variance of the batch `x`.
    pub fn of(isa: Isa, x: &[f32], channels: usize) -> Self {
        let rows = (x.len() / channels) as f32;
        let (mut mean, mut variance) = (vec![0.0; channels], vec![0.0; channels]);
        add_rows(isa, x, &mut mean);
        mean.iter_mut().for_each(|sum| *sum /= rows);
        isa.vectorize(
            #[inline(always)]
            || {
                for row in x.chunks_exact(channels) {
                    for ((sum, x), mean) in variance.iter_mut().zip(row).zip(&mean) {
                        *sum += (x - mean) * (x - mean);
                    }
                }
            },
        );
        variance.iter_mut().for_each(|sum| *sum /= rows);
        Self {
            mean,
            variance,
            isa,
        }
    }

    /// The `a` and `b` of `y = a·x + b`.
    pub fn affine(&self, scale: &[f32], shift: &[f32]) -> [Vec<f32>; 2] {
        let a = self.by_channel(|c| scale[c] * self.precision(c));
        let b = self.by_channel(|c| shift[c] - a[c] * self.mean[c]);
        [a, b]
    }

    /// The normalised output `y`.
    pub fn forward(&self, x: &[f32], scale: &[f32], shift: &[f32]) -> Buffer {
        let ([a, b], mut y) = (self.affine(scale, shift), Buffer::scratch(x.len()));
        self.isa.vectorize(
            #[inline(always)]
            || {
                for (y, x) in y.chunks_exact_mut(a.len()).zip(x.chunks_exact(a.len())) {
                    for ((y, x), (a, b)) in y.iter_mut().zip(x).zip(a.iter().zip(&b)) {
                        *y = a * x + b;
                    }
                }
            },
        );
        y
    }

    /// The gradients at `x`, the scale and the shift, if the statistics are [`Self::of`] that `x`.
    pub fn backward(&self, x: &[f32], scale: &[f32], gradient: &[f32]) -> [Buffer; 3] {
        let channels = self.mean.len();
        let pairs = || {
            gradient
                .chunks_exact(channels)
                .zip(x.chunks_exact(channels))
        };
        let [mut at_scale, mut at_shift] = [channels; 2].map(Buffer::zeros);
        add_rows(self.isa, gradient, &mut at_shift);
        self.isa.vectorize(
            #[inline(always)]
            || {
                for (g, x) in pairs() {
                    let terms = g.iter().zip(x).zip(&self.mean);
                    for (sum, ((g, x), mean)) in at_scale.iter_mut().zip(terms) {
                        *sum += g * (x - mean);
                    }
                }
            },
        );
        (0..channels).for_each(|c| at_scale[c] *= self.precision(c));

        // ∂x = a·g + b·x + d, since the statistics move with x.
        let rows = (x.len() / channels) as f32;
        let a = self.by_channel(|c| scale[c] * self.precision(c));
        let b = self.by_channel(|c| -a[c] * self.precision(c) * at_scale[c] / rows);
        let d = self.by_channel(|c| -a[c] * at_shift[c] / rows - b[c] * self.mean[c]);
        let mut at_x = Buffer::scratch(x.len());
        self.isa.vectorize(
            #[inline(always)]
            || {
                let (a, b, d) = (&a[..channels], &b[..channels], &d[..channels]);
                for (out, (g, x)) in at_x.chunks_exact_mut(channels).zip(pairs()) {
                    for c in 0..channels {
                        out[c] = a[c] * g[c] + b[c] * x[c] + d[c];
                    }
                }
            },
        );
        [at_x, at_scale, at_shift]
    }

    fn precision(&self, channel: usize) -> f32 {
        (self.variance[channel] + Self::EPSILON).sqrt().recip()
    }

    fn by_channel(&self, value: impl Fn(usize) -> f32) -> Vec<f32> {
        (0..self.mean.len()).map(value).collect()
    }
}
