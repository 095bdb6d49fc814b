use ndarray::{Array2, Axis, concatenate, s};
use proptest::prelude::*;
use unbraid_gpu::{Decomposition, Posterior, hausdorff};
use unbraid_kernels::{aggregate, farthest_corner};

use crate::{assert_close, cases, draws, isa, mapped, on_card};

fn flat(array: Array2<f32>) -> Vec<f32> {
    array.iter().copied().collect()
}

proptest! {
    #![proptest_config(cases(8))]

    #[test]
    #[ignore = "needs an adapter"]
    fn the_posterior_and_its_kl_terms_match_the_cpu(batch in 2..70_usize, latents in 1..14_usize) {
        const RANGE: [f32; 2] = [-2.5, 2.0];
        let outputs = mapped(draws(0, 2, 2 * batch * latents), |x| 3.0 * x);
        let (noise, log_weights) = (draws(1, 2, batch * latents), draws(2, 1, batch * batch).remove(0));
        let matrix = |values: &Vec<f32>| Array2::from_shape_vec((batch, values.len() / batch), values.clone()).unwrap();
        let (all, epsilon, n) = (matrix(&outputs[1]), matrix(&noise[1]), batch as f32);
        let (mean, raw) = (all.slice(s![.., ..latents]).to_owned(), all.slice(s![.., latents..]));
        let v = raw.clamp(RANGE[0], RANGE[1]);
        let z = &mean + (&v / 2.0).exp() * &epsilon;
        on_card(|card| {
            let (outputs, noise, weight) = (card.upload(outputs.concat()), card.upload(noise.concat()), card.upload(vec![1.0, 3.0]));
            let q = Posterior::new(&outputs, latents, RANGE);
            let sample = q.sample(&noise);
            assert_close("z", &sample, 1, &flat(z.clone()), 1e-5);
            assert_close("its gradient", &q.sample_backward(&noise, &noise), 1, &flat((&z - &mean) * &epsilon / 2.0), 1e-5);
            let passed = &epsilon * raw.mapv(|x| f32::from((RANGE[0]..=RANGE[1]).contains(&x)));
            let zeros = Array2::zeros(mean.dim());
            for (half, expected) in [concatenate![Axis(1), epsilon, zeros], concatenate![Axis(1), zeros, passed]].into_iter().enumerate() {
                assert_close("outputs", &Posterior::new_backward(&outputs, latents, RANGE, half, &noise), 1, &flat(expected), 0.0);
            }
            assert_close("kl", &q.kl(2), 1, &[(mean.pow2() + v.exp() - &v - 1.0).sum() / (2.0 * n)], 1e-5);
            let [at_mean, at_v] = q.kl_backward(&weight);
            assert_close("kl by the mean", &at_mean, 1, &flat(&mean * 3.0 / n), 1e-5);
            assert_close("kl by the variance", &at_v, 1, &flat((v.exp() - 1.0) * 1.5 / n), 1e-5);

            let [joint, marginals] = aggregate(isa(), concatenate![Axis(1), z, mean, v].view(), matrix(&log_weights).view());
            let (standard, constant) = ((&z - &mean) * (-&v).exp(), latents as f32 * std::f32::consts::TAU.ln() / 2.0);
            let own = -(epsilon.pow2() + &v).sum() / (2.0 * n) - constant;
            let at_own = concatenate![Axis(1), -&standard, standard, (epsilon.pow2() - 1.0) / 2.0] / n;
            let (prior, at_prior) = (-z.pow2().sum() / (2.0 * n) - constant, concatenate![Axis(1), -&z, zeros, zeros] / n);
            let densities = [(own, at_own), (joint.value as f32, joint.gradient), (marginals.value as f32, marginals.gradient), (prior, at_prior)];
            let found = Decomposition::new(&q, &sample, &card.upload(log_weights), 2);
            for (part, pair) in densities.windows(2).enumerate() {
                let value = found.parts[part].read().unwrap()[1];
                assert!((value - (pair[0].0 - pair[1].0)).abs() < 2e-4, "part {part}");
                let expected = (&pair[0].1 - &pair[1].1) * 3.0;
                for (found, expected) in found.backward(part, &weight).iter().zip(expected.axis_chunks_iter(Axis(1), latents)) {
                    assert_close(&format!("gradient of part {part}"), found, 1, &flat(expected.to_owned()), 1e-3);
                }
            }
        });
    }

    #[test]
    #[ignore = "needs an adapter"]
    fn the_hausdorff_distance_matches_the_cpu(batch in 2..50_usize, latents in 2..9_usize) {
        // A batch may hold a row twice, and the same copy must then get the gradient.
        let mut means = draws(0, 2, batch * latents);
        means[1].copy_within(..batch / 3 * latents, batch.div_ceil(2) * latents);
        let mu = Array2::from_shape_vec((batch, latents), means[1].clone()).unwrap();
        let pairs = Vec::from_iter((1..latents).map(|l| [l / 2, l]));
        let (mut value, mut gradient) = (0.0, Array2::zeros(mu.dim()));
        for &[k, l] in &pairs {
            let [i, j, m] = farthest_corner(isa(), &mu.column(k).to_vec(), &mu.column(l).to_vec());
            for (corner, latent) in [(i, k), (j, l)] {
                let difference = mu[(corner, latent)] - mu[(m, latent)];
                value += difference * difference;
                gradient[(corner, latent)] += 2.0 * difference;
                gradient[(m, latent)] -= 2.0 * difference;
            }
        }
        on_card(|card| {
            let pairs = Vec::from_iter(pairs.concat().into_iter().map(|k| k as f32));
            let found = hausdorff(&card.upload(means.concat()), &card.upload(pairs.repeat(2)), latents, 2);
            assert_close("value", &found.value, 1, &[value], 1e-5);
            assert_close("variance", &found.variance, 1, &[mu.var_axis(Axis(0), 0.0).mean().unwrap()], 1e-5);
            assert_close("gradient", &found.gradient, 1, &flat(gradient), 1e-5);
        });
    }
}
