//! The network of a potential or a force, and its derivatives written as forward operations,
//! since burn has no gradient of a gradient. Each row is one code.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use burn::prelude::*;
use ndarray::Array2;
use rand::Rng;
use unbraid_kernels::Isa;

use crate::engine::{Parameter, Runs, from_array, module, one_less_square, product, tanh};

/// The arrays of one network. Matrices are `[outputs, inputs]`.
pub(super) struct PotentialWeights {
    arrays: [Parameter; 10],
}

module!(PotentialWeights { arrays });

impl PotentialWeights {
    /// Each array's name, shape and fan-in.
    pub fn layout(d: usize, w: usize) -> [(&'static str, Vec<usize>, usize); 10] {
        [
            ("W1", vec![w, d], d),
            ("b1", vec![w], d),
            ("A1", vec![w, w], w),
            ("a1", vec![w], w),
            ("A2", vec![w, w], w),
            ("a2", vec![w], w),
            ("W2", vec![w, w], w),
            ("b2", vec![w], w),
            ("w3", vec![w], w),
            ("b3", vec![1], w),
        ]
    }

    pub fn new(name: &str, latents: usize, width: usize, rng: &mut impl Rng) -> Self {
        let arrays = Self::layout(latents, width).map(|(part, shape, fan_in)| {
            let bound = (fan_in as f32).sqrt().recip();
            Parameter::uniform(format!("{name}.{part}"), shape, bound, rng)
        });
        Self { arrays }
    }

    /// The network at each of some `times`. If `bounded`, its output goes through tanh.
    pub fn network(&self, times: &[usize], bounded: bool, device: &Device) -> Potential {
        let [w1, b1, a1, a1_bias, a2, a2_bias, w2, b2, w3, b3] =
            self.arrays.each_ref().map(|array| {
                let columns = array.shape[array.shape.len() - 1];
                let shape = [array.len() / columns, columns];
                array.tensor(device.is_autodiff()).reshape(shape)
            });
        let [e, e_dot] = embedding(times, b1.dims()[1]).map(|e| from_array(e.view(), device));
        let (a1, a2) = (a1.transpose(), a2.transpose());
        let a = e.matmul(a1.clone()) + a1_bias;
        let cdf = ((a.clone() * FRAC_1_SQRT_2).erf() + 1.0) * 0.5;
        let density = (a.clone().square() * -0.5).exp() * TAU.sqrt().recip();
        let tau = (a.clone() * cdf.clone()).matmul(a2.clone()) + a2_bias;
        let [w1_t, w2_t] = [&w1, &w2].map(|w| w.clone().transpose());
        Potential {
            timed_b2: tau.matmul(w2_t.clone()) + b2,
            w3_w2: w3.clone().transpose() * w2.clone(),
            w1_t,
            w2_t,
            tau_dot: ((cdf + a * density) * e_dot.matmul(a1)).matmul(a2),
            w1,
            b1,
            w2,
            w3,
            b3,
            bounded,
        }
    }
}

/// `e = [sin tω, cos tω]` and its derivative, with a row for each time.
fn embedding(times: &[usize], width: usize) -> [Array2<f32>; 2] {
    let half = width / 2;
    let entry = |(row, column): (usize, usize)| {
        let omega = 1e4_f64.powf(-((column % half) as f64) / (half - 1) as f64);
        let (sin, cos) = (times[row] as f64 * omega).sin_cos();
        match column < half {
            true => [sin, omega * cos],
            false => [cos, -omega * sin],
        }
    };
    [0, 1].map(|order| Array2::from_shape_fn((times.len(), width), |at| entry(at)[order] as f32))
}

/// `u(z, t) = w3·tanh(W2 (tanh(W1 z + b1) + τ(t)) + b2) + b3`
pub(super) struct Potential {
    w1: Tensor<2>,
    b1: Tensor<2>,
    w2: Tensor<2>,
    w3: Tensor<2>,
    b3: Tensor<2>,
    /// Cached, since every step of a path needs them: `W1ᵀ`, `W2ᵀ` and `diag(w3) W2`.
    w1_t: Tensor<2>,
    w2_t: Tensor<2>,
    w3_w2: Tensor<2>,
    /// `W2 τ + b2` and `τ̇`, with a row for each time.
    timed_b2: Tensor<2>,
    tau_dot: Tensor<2>,
    bounded: bool,
}

impl Potential {
    /// `z` holds an equal block of rows for each of the `times`, which are indices into the times
    /// that this network was made for.
    pub fn at(&self, z: Tensor<2>, times: std::ops::Range<usize>) -> Point<'_> {
        let h1 = tanh(z.matmul(self.w1_t.clone()) + self.b1.clone());
        let b2 = self.timed_b2.clone().narrow(0, times.start, times.len());
        let product = h1.clone().matmul(self.w2_t.clone());
        let h2 = tanh(match times.len() {
            1 => product + b2,
            _ => by_time(product, b2, |product, b2| product + b2),
        });
        Point {
            network: self,
            times,
            h1,
            h2,
        }
    }
}

/// Combines each block of the `rows` with its own row of `per_time`.
fn by_time(
    rows: Tensor<2>,
    per_time: Tensor<2>,
    join: impl Fn(Tensor<3>, Tensor<3>) -> Tensor<3>,
) -> Tensor<2> {
    let ([count, width], times) = (rows.dims(), per_time.dims()[0]);
    let blocks = rows.reshape([times, count / times, width]);
    join(blocks, per_time.reshape([times, 1, width])).reshape([count, width])
}

/// A network's hidden layers at some codes.
pub(super) struct Point<'a> {
    network: &'a Potential,
    times: std::ops::Range<usize>,
    h1: Tensor<2>,
    h2: Tensor<2>,
}

/// The intermediate results that all the derivatives at a [`Point`] share.
pub(super) struct Derivatives<'a> {
    point: Point<'a>,
    s1: Tensor<2>,
    s2: Tensor<2>,
    r: Tensor<2>,
    g: Tensor<2>,
    /// The first two derivatives of the output's tanh, if it has one.
    k: Option<[Tensor<2>; 2]>,
}

impl<'a> Point<'a> {
    /// `u`, as `[rows, 1]`.
    pub fn value(&self) -> Tensor<2> {
        let Potential { w3, b3, .. } = self.network;
        let o = self.h2.clone().matmul(w3.clone().transpose()) + b3.clone();
        if self.network.bounded { tanh(o) } else { o }
    }

    pub fn slope(self) -> Derivatives<'a> {
        let Potential { w1, w3_w2, .. } = self.network;
        let [s1, s2] = [&self.h1, &self.h2].map(|h| one_less_square(h.clone()));
        let r = s2.clone().matmul(w3_w2.clone());
        let k = self.network.bounded.then(|| {
            let u = self.value();
            let k1 = one_less_square(u.clone());
            [k1.clone(), u * k1 * -2.0]
        });
        Derivatives {
            g: (s1.clone() * r.clone()).matmul(w1.clone()),
            point: self,
            s1,
            s2,
            r,
            k,
        }
    }
}

impl Derivatives<'_> {
    /// `∇u = k1 g`
    pub fn gradient(&self) -> Tensor<2> {
        self.times_k1(self.g.clone())
    }

    /// `∂u/∂t = k1 (r·τ̇)`, as `[rows, 1]`.
    pub fn rate(&self) -> Tensor<2> {
        let Point { network, times, .. } = &self.point;
        let tau_dot = network.tau_dot.clone().narrow(0, times.start, times.len());
        self.times_k1(by_time(self.r.clone(), tau_dot, |r, tau_dot| r * tau_dot).sum_dim(1))
    }

    /// `H = k1 (W1ᵀ diag(c1) W1 + Jᵀ diag(c2) J) + k2 g gᵀ` with `J = W2 diag(s1) W1`, flattened.
    pub fn hessian(&self, isa: Isa) -> Tensor<2> {
        let Potential { w1, w2, .. } = self.point.network;
        let ([rows, d], w, [c1, c2]) = (self.g.dims(), w1.dims()[0], self.curvatures());
        // Both are linear in a row's `c1` or `s1`, so one product serves all the rows.
        let first = product(
            isa,
            c1,
            outer(w1.clone(), w1.clone()).flatten(0, 1),
            Runs::ONE,
        );
        let j = product(
            isa,
            self.s1.clone(),
            outer(w2.clone().transpose(), w1.clone()).flatten(0, 1),
            Runs::ONE,
        );
        let j = j.reshape([rows, w, d]);
        let second = (j.clone().swap_dims(1, 2)).matmul(j * c2.reshape([rows, w, 1]));
        let inner = self.times_k1(first + second.reshape([rows, d * d]));
        match &self.k {
            Some([_, k2]) => inner + outer(self.g.clone() * k2.clone(), self.g.clone()),
            None => inner,
        }
    }

    /// `H·1 = k1 W1ᵀ(c1 m + s1 W2ᵀ(c2 W2(s1 m))) + k2 g Σ_j g_j` with `m = W1·1`.
    pub fn hessian_row_sums(&self) -> Tensor<2> {
        let Potential { w1, w2, .. } = self.point.network;
        let ([c1, c2], m) = (self.curvatures(), w1.clone().sum_dim(1).transpose());
        let forth = (self.s1.clone() * m.clone()).matmul(w2.clone().transpose());
        let back = (c2 * forth).matmul(w2.clone()) * self.s1.clone();
        let inner = self.times_k1((c1 * m + back).matmul(w1.clone()));
        match &self.k {
            Some([_, k2]) => inner + self.g.clone() * (self.g.clone().sum_dim(1) * k2.clone()),
            None => inner,
        }
    }

    /// `c1 = −2 h1 s1 r` and `c2 = −2 h2 s2 w3`
    fn curvatures(&self) -> [Tensor<2>; 2] {
        let Point {
            network, h1, h2, ..
        } = &self.point;
        [
            h1.clone() * self.s1.clone() * self.r.clone() * -2.0,
            h2.clone() * self.s2.clone() * (network.w3.clone() * -2.0),
        ]
    }

    fn times_k1(&self, x: Tensor<2>) -> Tensor<2> {
        self.k.iter().fold(x, |x, [k1, _]| x * k1.clone())
    }
}

/// The outer product of each pair of rows, flattened.
fn outer(a: Tensor<2>, b: Tensor<2>) -> Tensor<2> {
    let ([rows, m], [_, n]) = (a.dims(), b.dims());
    (a.reshape([rows, m, 1]) * b.reshape([rows, 1, n])).reshape([rows, m * n])
}
