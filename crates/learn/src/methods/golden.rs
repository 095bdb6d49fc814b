//! The losses and their gradients against PyTorch's autograd in f64 (`tests/golden`).

use std::collections::BTreeMap;

use burn::prelude::*;
use burn::tensor::DType;
use serde_json::Value;
use unbraid_kernels::Isa;

use super::beta_tcvae::BetaTcvae;
use super::beta_vae::BetaVae;
use super::vae::Penalty;
use crate::losses::{Decomposition, Estimator, Posterior};
use crate::ops::{bernoulli_loss, device};

fn flatten(matrix: &Value) -> Vec<f64> {
    let rows = matrix.as_array().unwrap().iter();
    rows.flat_map(|row| row.as_array().unwrap())
        .map(|x| x.as_f64().unwrap())
        .collect()
}

struct Case<'a> {
    case: &'a Value,
    inputs: BTreeMap<&'static str, Tensor<2>>,
}

impl<'a> Case<'a> {
    fn new(golden: &Value, case: &'a Value, dtype: DType) -> Self {
        let set = &golden["input_sets"][case["inputs"].as_str().unwrap()];
        let input = |name| {
            let (values, rows) = (flatten(&set[name]), set[name].as_array().unwrap().len());
            let shape = [rows, values.len() / rows];
            let data = TensorData::new(values, shape);
            (
                name,
                Tensor::from_data(data, (&device().autodiff(), dtype)).require_grad(),
            )
        };
        let inputs = ["mu", "logvar", "noise", "z", "logits", "x"]
            .map(input)
            .into();
        Self { case, inputs }
    }

    fn term(&self) -> &str {
        self.case["name"]
            .as_str()
            .unwrap()
            .split_once('/')
            .unwrap()
            .1
    }

    fn value(&self) -> Tensor<1> {
        let input = |name| self.inputs[name].clone();
        let params = &self.case["params"];
        let beta = || params["beta"].as_f64().unwrap();
        let estimator = || Estimator::named(params["estimator"].as_str().unwrap()).unwrap();
        let rows = || params["dataset_size"].as_u64().unwrap() as usize;
        let q = Posterior {
            mean: input("mu"),
            log_variance: input("logvar"),
        };
        let parts = || Decomposition::new(&q, input("z"), estimator(), rows());
        let reconstruction = || bernoulli_loss(Isa::all()[0], input("logits"), input("x"));
        let z = q.sample(input("noise"));
        match self.term().split('_').next().unwrap() {
            "recon" => reconstruction(),
            "kl" => q.kl(),
            "beta" => reconstruction() + BetaVae { beta: beta() }.penalty(&q, z).total,
            "mi" => parts().mi,
            "tc" => parts().tc,
            "dwkl" => parts().dwkl,
            "tcvae" => {
                let method = BetaTcvae {
                    beta: beta(),
                    estimator: estimator(),
                    rows: rows(),
                };
                method.penalty(&q, z).total
            }
            other => panic!("no such term: {other}"),
        }
    }

    fn check(&self, tolerance: f64) {
        let name = &self.case["name"];
        let close = |what: &str, got: f64, expected: f64| {
            let allowed = tolerance * (1.0 + expected.abs());
            assert!(
                (got - expected).abs() <= allowed,
                "{name} {what}: {got}, not {expected}"
            );
        };
        let value = self.value();
        let gradients = value.backward();
        close(
            "value",
            value.into_scalar(),
            self.case["value"].as_f64().unwrap(),
        );
        for (input, expected) in self.case["grad"].as_object().unwrap() {
            let got = self.inputs[input.as_str()].grad(&gradients).unwrap();
            let (got, expected) = (got.try_into_vec_as::<f64>().unwrap(), flatten(expected));
            assert_eq!(got.len(), expected.len());
            got.into_iter()
                .zip(expected)
                .for_each(|(a, b)| close(input, a, b));
        }
    }
}

fn golden() -> Value {
    serde_json::from_str(include_str!("../../tests/golden/vae-losses.json")).unwrap()
}

#[test]
fn losses_and_gradients_match_pytorch() {
    let golden = golden();
    let cases = golden["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 49);
    for case in cases {
        let single = Case::new(&golden, case, DType::F32);
        // The pixel loss is an f32 kernel, and is held to the f32 tolerance on every set.
        let uses_kernel = case["grad"].get("logits").is_some();
        if uses_kernel || case["inputs"] != "extreme" {
            single.check(1e-3);
        }
        if !uses_kernel {
            Case::new(&golden, case, DType::F64).check(1e-9);
        }
    }
}

#[test]
fn the_parts_add_up_to_the_sampled_kl_for_every_estimator() {
    let golden = golden();
    let inputs = Case::new(&golden, &golden["cases"][0], DType::F64).inputs;
    let [mean, log_variance, noise] = ["mu", "logvar", "noise"].map(|name| inputs[name].clone());
    let q = Posterior { mean, log_variance };
    let z = q.sample(noise.clone());
    // ln q(z|x) − ln p(z) = ½ Σ (z² − noise² − v)
    let terms = z.clone().square() - noise.square() - q.log_variance.clone();
    let expected = terms.sum_dim(1).mean().into_scalar::<f64>() / 2.0;
    for name in Estimator::NAMES {
        let parts = Decomposition::new(&q, z.clone(), Estimator::named(name).unwrap(), 100);
        let sum = (parts.mi + parts.tc + parts.dwkl).into_scalar::<f64>();
        assert!((sum - expected).abs() < 1e-10, "{name}");
    }
}
