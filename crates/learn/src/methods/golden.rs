//! The losses and their gradients against PyTorch's autograd in f64 (`tests/golden`).

use std::collections::BTreeMap;

use burn::prelude::*;
use burn::tensor::DType;
use ndarray::Array2;
use serde_json::Value;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_kernels::PixelLoss;

use super::ada_gvae::AdaGvae;
use super::annealed_vae::AnnealedVae;
use super::beta_tcvae::BetaTcvae;
use super::beta_vae::BetaVae;
use super::dip_vae::DipVae;
use super::vae::Penalty;
use super::{factor_vae, qlae};
use crate::engine::{Loss, Runs, Values, Weight, attach, cpu, linearised, read};
use crate::losses::{Decomposition, Estimator, Posterior};
use crate::regularisers::{hfs, label_loss};
use crate::testing::{START, assert_close, drawn, golden_matrix, isa, leaf};

const ONE: Runs = Runs::ONE;

/// `method`'s penalty after `progress`.
fn penalty(method: &impl Penalty, q: &Posterior, z: Tensor<2>, progress: Progress) -> Loss {
    let step = drawn(|inputs| method.draw(progress, z.dims(), inputs));
    method.penalty(q, z, &step)
}

struct Case<'a> {
    case: &'a Value,
    set: &'a Value,
    inputs: BTreeMap<&'a str, Tensor<2>>,
}

impl<'a> Case<'a> {
    fn new(golden: &'a Value, case: &'a Value, dtype: DType) -> Self {
        let set = &golden["input_sets"][case["inputs"].as_str().unwrap()];
        let (all, params) = (
            set.as_object().unwrap(),
            case["params"].as_object().unwrap(),
        );
        let matrices = all
            .iter()
            .chain(params)
            .filter(|(_, value)| value[0].is_array());
        let inputs = matrices.map(|(name, value)| (&**name, leaf(&golden_matrix(value), dtype)));
        Self {
            case,
            set,
            inputs: inputs.collect(),
        }
    }

    fn input(&self, name: &str) -> Tensor<2> {
        self.inputs[name].clone()
    }

    fn number(&self, name: &str) -> f64 {
        self.case["params"][name].as_f64().unwrap()
    }

    fn weight(&self, name: &str) -> Schedule {
        Schedule::constant(self.number(name))
    }

    fn term(&self) -> &str {
        self.case["name"]
            .as_str()
            .unwrap()
            .split_once('/')
            .unwrap()
            .1
    }

    fn posterior(&self) -> Posterior {
        Posterior {
            mean: self.input("mu"),
            log_variance: self.input("logvar"),
        }
    }

    fn ada(&self) -> (AdaGvae, Posterior) {
        let method = AdaGvae {
            vae: BetaVae {
                beta: self.weight("beta"),
            },
            symmetric: self.case["params"]["symmetric"] == true,
        };
        let merged = method.posterior(
            Posterior {
                mean: self.both_views("mu"),
                log_variance: self.both_views("logvar"),
            },
            ONE,
        );
        (method, merged)
    }

    fn both_views(&self, name: &str) -> Tensor<2> {
        Tensor::cat(vec![self.input(name), self.input(&format!("{name}2"))], 0)
    }

    /// A term whose gradient at the means was found outside burn.
    fn of_means(&self, (value, gradient): (f64, Array2<f64>)) -> Tensor<1> {
        linearised(&self.input("mu"), value, |at| gradient[at])
    }

    fn value(&self) -> Tensor<1> {
        let estimator =
            || Estimator::named(self.case["params"]["estimator"].as_str().unwrap()).unwrap();
        let rows = || self.number("dataset_size") as usize;
        let q = self.posterior();
        let parts = || Decomposition::new(&q, self.input("z"), estimator(), rows(), ONE, isa());
        let fit = |likelihood| reconstruction(likelihood, self.input("logits"), self.input("x"));
        let z = q.sample(self.input("noise"));
        match Vec::from_iter(self.term().split('_'))[..] {
            ["recon", "bernoulli"] => fit(PixelLoss::Bernoulli),
            ["recon", "l2", _] => fit(PixelLoss::SquaredError),
            ["recon", "gaussian"] => fit(PixelLoss::Gaussian(self.number("sigma") as f32)),
            ["kl"] => q.kl(ONE),
            ["beta", _] => {
                let beta = self.weight("beta");
                fit(PixelLoss::Bernoulli) + penalty(&BetaVae { beta }, &q, z, START).total
            }
            ["annealed", _] => {
                let method = AnnealedVae {
                    gamma: self.weight("gamma"),
                    c_max: self.number("c_max"),
                    anneal_steps: self.number("threshold") as u64,
                };
                let step = self.number("step") as u64;
                penalty(&method, &q, z, Progress { step, ..START }).total
            }
            ["factor", "tc"] => factor_vae::total_correlation(self.input("disc_logits"), ONE),
            ["factor", _] => factor_vae::discriminator_loss(
                self.input("disc_logits"),
                self.input("disc_logits_permuted"),
                ONE,
            ),
            ["mi", ..] => parts().mi,
            ["tc", ..] => parts().tc,
            ["dwkl", ..] => parts().dwkl,
            ["tcvae", ..] => {
                let method = BetaTcvae {
                    beta: self.weight("beta"),
                    kl_weight: Schedule::constant(1.0),
                    estimator: estimator(),
                    rows: rows(),
                    isa: isa(),
                };
                penalty(&method, &q, z, START).total
            }
            ["dip", kind] => {
                let method = DipVae {
                    lambda_od: self.weight("lambda_od"),
                    lambda_d_factor: Schedule::constant(
                        self.number("lambda_d") / self.number("lambda_od"),
                    ),
                    of_samples: kind == "ii",
                };
                penalty(&method, &q, z, START).total - q.kl(ONE)
            }
            ["hfs", ..] => {
                let pairs: Vec<[usize; 2]> =
                    serde_json::from_value(self.case["params"]["pairs"].clone()).unwrap();
                self.of_means(hfs(isa(), &golden_matrix(&self.set["mu"]), &pairs))
            }
            ["supervised", _] => {
                let targets = golden_matrix(&self.set["labels"])
                    / golden_matrix(&self.set["factor_sizes"]).t();
                let mean = self.input("mu").narrow(1, 0, targets.ncols());
                let plain = |x: Tensor<2>| x.without_autodiff();
                let (value, gradient) = label_loss(
                    plain(mean.clone()),
                    plain(leaf(&targets, mean.dtype())),
                    ONE,
                );
                let gradient = Vec::from_iter(gradient.into_data().iter::<f64>());
                linearised(&mean, value.into_scalar(), |(row, k)| {
                    gradient[row * targets.ncols() + k]
                })
            }
            ["ada", ..] => {
                let (method, q) = self.ada();
                let z = q.sample(self.both_views("noise"));
                let logits = z.clone().matmul(self.input("decoder_weight"));
                let fit = reconstruction(PixelLoss::Bernoulli, logits, self.both_views("x"));
                fit + penalty(&method, &q, z, START).total
            }
            ["qlae"] => {
                let z_q =
                    qlae::quantise(&self.input("z"), self.input("codebook").flatten(0, 1), ONE);
                let weights = ["quantise", "commit"].map(|name| Weight::known(self.number(name)));
                qlae::rounding_loss(self.input("z"), z_q, weights.each_ref(), ONE).total
            }
            _ => panic!("no such term: {}", self.term()),
        }
    }

    fn check(&self, tolerance: f64) {
        let (value, name) = (self.value(), &self.case["name"]);
        let gradients = value.backward();
        for (input, expected) in self.case["grad"].as_object().unwrap() {
            let found = self.input(input).grad(&gradients).unwrap();
            assert_close(&format!("{name} {input}"), found, expected, [tolerance; 2]);
        }
        assert_close(
            &name.to_string(),
            value,
            &self.case["value"],
            [tolerance; 2],
        );
    }
}

fn reconstruction(likelihood: PixelLoss, outputs: Tensor<2>, targets: Tensor<2>) -> Tensor<1> {
    let batch = outputs.dims()[0] as f64;
    let (values, targets) = (Values::of(&outputs), Values::of(&targets));
    let fit = likelihood.evaluate(isa(), &values, &targets, (1.0 / batch) as f32);
    attach(outputs, fit.gradient) + fit.loss / batch
}

fn golden() -> Value {
    serde_json::from_str(include_str!("../../tests/golden/vae-losses.json")).unwrap()
}

#[test]
fn losses_and_gradients_match_pytorch() {
    let golden = golden();
    let cases = golden["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 85);
    for case in cases {
        let (single, double) = (
            Case::new(&golden, case, DType::F32),
            Case::new(&golden, case, DType::F64),
        );
        // The pixel loss is an f32 kernel, and is held to the f32 tolerance on every set.
        let is_paired = single.term().starts_with("ada");
        let uses_kernel = is_paired || case["grad"].get("logits").is_some();
        if uses_kernel || case["inputs"] != "extreme" {
            single.check(1e-3);
        }
        if !uses_kernel {
            double.check(1e-9);
        }
        if is_paired {
            let (_, q) = double.ada();
            let first = |views: Tensor<2>| views.chunk(2, 0).swap_remove(0);
            for (name, found) in [("merged_mu", q.mean), ("merged_logvar", q.log_variance)] {
                assert_close(name, first(found), &case[name], [1e-9; 2]);
            }
        }
    }
}

#[test]
fn the_parts_add_up_to_the_sampled_kl_for_every_estimator() {
    let golden = golden();
    let case = Case::new(&golden, &golden["cases"][0], DType::F64);
    let (q, noise) = (case.posterior(), case.input("noise"));
    let z = q.sample(noise.clone());
    // ln q(z|x) − ln p(z) = ½ Σ (z² − noise² − v)
    let terms = z.clone().square() - noise.square() - q.log_variance.clone();
    let expected = terms.sum_dim(1).mean().into_scalar::<f64>() / 2.0;
    for name in Estimator::NAMES {
        let estimator = Estimator::named(name).unwrap();
        let parts = Decomposition::new(&q, z.clone(), estimator, 100, ONE, isa());
        let tc = parts.tc.clone().into_scalar::<f64>();
        let sum = (parts.mi + parts.tc + parts.dwkl).into_scalar::<f64>();
        assert!((sum - expected).abs() < 1e-10, "{name}");

        // β weighs the total correlation and nothing else, also where that is negative.
        let [low, high] = [1.0, 2.0].map(|beta| {
            let (beta, rows) = (Schedule::constant(beta), 100);
            let method = BetaTcvae {
                isa: isa(),
                beta,
                kl_weight: Schedule::constant(1.0),
                estimator,
                rows,
            };
            penalty(&method, &q, z.clone(), START)
                .total
                .into_scalar::<f64>()
        });
        assert!((high - low - tc).abs() < 1e-10 && tc.abs() > 0.1, "{name}");
        assert!(tc < 0.0 || estimator != Estimator::Plain);
    }
}

#[test]
fn extreme_encoders_give_finite_and_exact_penalties() {
    let outputs = Tensor::<2>::from_data([[0.0, 500.0], [1.0, -500.0]], &cpu());
    let variances = Posterior::new(outputs)
        .log_variance
        .try_into_vec_as::<f32>()
        .unwrap();
    assert_eq!(variances, [20.0, -30.0]);

    // Without centring first, f32 would lose this covariance in the squares of the offset.
    let q = Posterior::new(Tensor::from_data(
        [
            [1e4 - 1.0, 1e4 + 1.0, 0.0, 0.0],
            [1e4 + 1.0, 1e4 - 1.0, 0.0, 0.0],
        ],
        &cpu(),
    ));
    let method = DipVae {
        lambda_od: Schedule::constant(1.0),
        lambda_d_factor: Schedule::constant(1.0),
        of_samples: false,
    };
    let terms = penalty(&method, &q, q.mean.clone(), START).terms();
    assert_eq!(
        read(terms)[1..],
        [("dip_off_diagonal", 2.0), ("dip_diagonal", 0.0)]
    );
}
