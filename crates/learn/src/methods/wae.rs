//! Wasserstein autoencoder (Tolstikhin et al., 2018): `R + λ·D(codes, prior)`, with a deterministic
//! encoder and the prior `N(0, I)`. Our `D` is built from the Sinkhorn divergence.

use burn::prelude::*;
use ndarray::{Array2, Axis, concatenate};
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::settings::Key;
use unbraid_ot::Sinkhorn;

use super::autoencoding::Autoencoding;
use super::bottleneck::{Bottleneck, Code};
use super::info::MethodInfo;
use crate::autoencoder::Autoencoder;
use crate::engine::{Inputs, Loss, Runs, Step, linearised, module, to_f64};
#[cfg(feature = "gpu")]
use crate::engine::{constant, gpu, is_on_cpu};
use crate::method::Method;
use crate::model_config::ModelConfig;
use crate::random::{NOISE, draw_noise};

const WEIGHT: Key = Key::weight(
    "sinkhorn_weight",
    10.0,
    "weight of the Sinkhorn divergence between the codes and the prior",
);
const EPSILON: Key = Key::number(
    "sinkhorn_epsilon",
    0.2,
    [1e-2, 1e2],
    "entropic regularisation of the Sinkhorn divergence, per latent; larger is smoother and less exact",
);

pub(super) const INFO: MethodInfo = MethodInfo {
    loss_keys: &[WEIGHT, EPSILON],
    min_batch: 4,
    ..MethodInfo::new(
        "wae",
        "an autoencoder whose codes are matched to the prior by optimal transport (Tolstikhin et al., 2018)",
        |config| {
            let mut size = Autoencoder::size(config, Wae::HEADS);
            // The transport problems are between half batches, each with a few matrices in `f64`.
            size.per_pair = 10;
            size
        },
        build,
    )
};

fn build(config: &ModelConfig) -> Box<dyn Method> {
    let wae = Wae {
        weight: config.settings.schedule(WEIGHT),
        epsilon: config.settings.number(EPSILON),
    };
    Autoencoding::build(config, wae)
}

struct Wae {
    weight: Schedule,
    epsilon: f64,
}

module!(Wae {});

impl Bottleneck for Wae {
    /// The noise is the sample of the prior.
    fn draw(&self, progress: Progress, seed: u64, shape: [usize; 2], inputs: &mut Inputs) {
        draw_noise(seed, progress.step, shape, inputs);
        inputs.weight(WEIGHT.name, self.weight.at(progress));
        #[cfg(feature = "gpu")]
        {
            inputs.stacks &= fits_gpu(shape[0]);
        }
    }

    fn forward(&self, z: Tensor<2>, step: &Step) -> Code {
        // Squared distances grow with the number of latents, and so must ε.
        let [divergence, variance] = measure(
            &z,
            &step.matrix(NOISE),
            self.epsilon * z.dims()[1] as f64,
            step.runs,
        );
        let loss = Loss {
            total: divergence.clone() * step.weight(WEIGHT.name),
            parts: vec![("sinkhorn", divergence), ("code_variance", variance)],
        };
        Code::deterministic(z.clone(), z, loss)
    }
}

/// Each run's [`divergence`] of the codes `z` from the `prior`, and the mean variance of its latents.
fn measure(z: &Tensor<2>, prior: &Tensor<2>, epsilon: f64, runs: Runs) -> [Tensor<1>; 2] {
    let variance = runs.mean(runs.split(z.clone().without_autodiff()).var(1));
    #[cfg(feature = "gpu")]
    if !is_on_cpu(z) && fits_gpu(runs.rows(z)) {
        return [divergence_on_gpu(z, prior, epsilon as f32, runs), variance];
    }
    let divergence = match divergence(&to_f64(z), &to_f64(prior), epsilon) {
        Ok((value, gradient)) => linearised(z, value, |at| gradient[at]),
        // Codes that are not finite give NaN, and the trainer stops the run as diverged.
        Err(_) => linearised(z, f64::NAN, |_| 0.0),
    };
    [divergence, variance]
}

/// Whether a GPU's kernels take the halves of a batch of so many rows.
#[cfg(feature = "gpu")]
fn fits_gpu(rows: usize) -> bool {
    rows.div_ceil(2) <= unbraid_gpu::MOST_POINTS
}

/// [`divergence`] on a GPU. Each half's transport to itself cancels from the value and the gradient.
#[cfg(feature = "gpu")]
fn divergence_on_gpu(x: &Tensor<2>, y: &Tensor<2>, epsilon: f32, runs: Runs) -> Tensor<1> {
    let (rows, device) = (runs.rows(x), x.device());
    let [[x1, x2], [y1, y2]] = [x, y].map(|all| {
        [(0, rows / 2), (rows / 2, rows.div_ceil(2))]
            .map(|(start, len)| runs.narrow(all.clone().without_autodiff(), start, len))
    });
    let [first, second, forth, back, priors] =
        [[&x1, &y1], [&x2, &y2], [&x1, &x2], [&x2, &x1], [&y1, &y2]].map(|[a, b]| {
            let found = unbraid_gpu::transport(
                &gpu::buffer(a),
                &gpu::buffer(b),
                a.dims()[1],
                epsilon,
                runs.0,
            );
            (
                gpu::tensor(found.value, [runs.0], &device),
                gpu::tensor(found.carried, a.dims(), &device),
            )
        });
    let value = (first.0 + second.0 - forth.0 - priors.0) / 2;
    let gradient = runs.cat([forth.1 - first.1, back.1 - second.1]);
    let change = x.clone() - x.clone().detach();
    runs.sum(change * constant(&gradient, &device)) + constant(&value, &device)
}

/// `D = ½ [S(x₁, y₁) + S(x₂, y₂) − S(x₁, x₂) − S(y₁, y₂)]` and its gradient at `x`, where `S` is the
/// Sinkhorn divergence and the indices name the two halves of each batch.
///
/// `S(x, y)` alone is positive even between two samples of one distribution, and smaller for
/// narrower codes: it trains their variance to about 0.6. The last two terms remove that bias, as
/// in the minibatch energy distance of Salimans et al. (2018). `D` is therefore zero on average if
/// the codes follow the prior, and can be negative in one batch.
fn divergence(
    x: &Array2<f64>,
    y: &Array2<f64>,
    epsilon: f64,
) -> unbraid_ot::Result<(f64, Array2<f64>)> {
    let [(x1, x2), (y1, y2)] = [x, y].map(|all| all.view().split_at(Axis(0), all.nrows() / 2));
    let s = |a, b| Sinkhorn::default().divergence(a, b, epsilon);
    let (first, second, forth, back) = (s(x1, y1)?, s(x2, y2)?, s(x1, x2)?, s(x2, x1)?);
    let value = first.value + second.value - forth.value - s(y1, y2)?.value;
    let gradient = concatenate![
        Axis(0),
        first.gradient - forth.gradient,
        second.gradient - back.gradient
    ];
    Ok((value / 2.0, gradient / 2.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Purpose, normals};

    fn draws(rows: usize, step: u64) -> Array2<f64> {
        let mut values = normals(0, Purpose::Noise, step);
        Array2::from_shape_simple_fn((rows, 4), || values.next().unwrap().into())
    }

    /// Between single points, the Sinkhorn divergence is the squared distance.
    #[test]
    fn halves_of_one_point_give_the_closed_form() {
        let (x, y) = (
            ndarray::array![[0.0], [3.0]],
            ndarray::array![[1.0], [-1.0]],
        );
        let (value, gradient) = divergence(&x, &y, 1.0).unwrap();
        assert!((value - (1.0 + 16.0 - 9.0 - 4.0) / 2.0).abs() < 1e-9);
        assert!((gradient - ndarray::array![[2.0], [1.0]]).abs().sum() < 1e-9);
    }

    #[test]
    fn the_gradient_matches_finite_differences() {
        let (x, y) = (draws(11, 0) * 1.5 + 0.3, draws(11, 1));
        let (_, gradient) = divergence(&x, &y, 4.0).unwrap();
        for (at, expected) in gradient.indexed_iter() {
            let [below, above] = [-1e-4, 1e-4].map(|nudge| {
                let mut moved = x.clone();
                moved[at] += nudge;
                divergence(&moved, &y, 4.0).unwrap().0
            });
            assert!(((above - below) / 2e-4 - expected).abs() < 2e-3, "{at:?}");
        }
    }

    #[test]
    fn on_average_it_is_least_for_codes_of_the_priors_scale() {
        let mean = |scale: f64| {
            let one = |k: u64| divergence(&(draws(32, 2 * k) * scale), &draws(32, 2 * k + 1), 2.0);
            (0..200).map(|k| one(k).unwrap().0).sum::<f64>() / 200.0
        };
        let [narrow, right, wide] = [0.85, 1.0, 1.15].map(mean);
        assert!(
            right.abs() < 0.05 && right < narrow && right < wide,
            "{narrow} {right} {wide}"
        );
    }
}
