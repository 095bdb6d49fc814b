//! Against PyTorch's nested autograd (`tests/golden`), and the whole loss against finite
//! differences.

use burn::prelude::*;
use burn::tensor::DType;
use ndarray::Array2;
use rand::RngExt;
use serde_json::Value;
use toml::toml;

use super::INFO;
use super::path::{Mixture, Path};
use super::potential::PotentialWeights;
use super::weights::Flow;
use crate::engine::{Module, SAMPLES, Step, cpu, from_array, log_det_one_plus, sum, to_array};
use crate::flows::FlowSpec;
use crate::method::Method;
use crate::model_config::ModelConfig;
use crate::random::{Purpose, stream};
use crate::testing::{
    FIRST, assert_gradients, drawn, first_gradients, golden_array, golden_matrix, image_form, isa,
    leaf, perturb, set_values, settings_of, term,
};

fn cases() -> [Value; 2] {
    let golden: Value =
        serde_json::from_str(include_str!("../../../tests/golden/potential.json")).unwrap();
    ["tanh_output", "linear_output"].map(|name| golden[name].clone())
}

#[track_caller]
fn assert_close<const D: usize>(name: &str, found: Tensor<D>, expected: &Value) {
    crate::testing::assert_close(name, found, expected, [1e-5, 1e-4]);
}

struct Golden {
    networks: [PotentialWeights; 2],
    z_0: Tensor<2>,
    bounded: bool,
}

impl Golden {
    fn new(case: &Value) -> Self {
        let network = |name: &str| {
            let mut weights =
                PotentialWeights::new(name, 4, 6, &mut stream(0, Purpose::Weights, 0));
            for parameter in weights.parameters_mut() {
                set_values(parameter, &golden_array(&case[name][&parameter.name[2..]]));
            }
            weights
        };
        Self {
            networks: ["u", "n"].map(network),
            z_0: leaf(&golden_matrix(&case["z0"]), DType::F32),
            bounded: case["output_tanh"] == true,
        }
    }

    fn flow(&self) -> Flow {
        let device = cpu().autodiff();
        let network =
            |weights: &PotentialWeights| weights.network(&[0, 1, 2, 3], self.bounded, &device);
        Flow {
            potential: network(&self.networks[0]),
            force: Some(network(&self.networks[1])),
            prior: Tensor::ones([3, 1], &device),
        }
    }
}

fn log_dets(path: &Path) -> Tensor<2> {
    crate::engine::log_det_one_plus(isa(), path.hessians(isa()))
}

#[test]
fn the_derivatives_match_nested_autograd() {
    for case in cases() {
        let (golden, isa) = (Golden::new(&case), isa());
        let flow = golden.flow();
        let point = flow.potential.at(golden.z_0.clone(), 2..3);
        let force = flow.force.as_ref().unwrap().at(golden.z_0.clone(), 2..3);
        let (u, slope) = (point.value(), point.slope());
        let found = [
            ("u", u),
            ("n", force.value()),
            ("grad_z", slope.gradient()),
            ("du_dt", slope.rate()),
            ("hessian", slope.hessian(isa)),
            ("hessian_row_sums", slope.hessian_row_sums()),
            ("logdet", log_det_one_plus(isa, slope.hessian(isa))),
        ];
        for (name, found) in found {
            assert_close(name, found, &case["expected_at_z0_t2"][name]);
        }
    }
}

#[test]
fn a_path_and_its_gradients_match_nested_autograd() {
    type Formula = fn(&Path) -> Tensor<1>;
    let terms: [(&str, Formula); 5] = [
        ("hj", |path| path.hamilton_jacobi() / 3),
        ("hj_code", |path| path.reference_hamilton_jacobi() / 3),
        ("mean_logdet_sum", |path| sum(log_dets(path)) / 3),
        ("mean_logdet_rowsum_sum", |path| {
            sum(path.log_row_sums()) / 3
        }),
        ("half_sq_z_T", |path| sum(path.z[3].clone().square()) / 2),
    ];
    for (case, (name, term)) in cases()
        .iter()
        .flat_map(|case| terms.map(|term| (case, term)))
    {
        let (golden, expected) = (Golden::new(case), &case["expected_rollout"]);
        let flows = [golden.flow()];
        let mixture = Mixture {
            flows: &flows,
            weights: None,
        };
        let path = Path::new(mixture, golden.z_0.clone(), 3);
        let by_code = |steps: Tensor<2>| steps.sum_dim(1).reshape([3, 3]).sum_dim(0);
        assert_close("z_T", path.z[3].clone(), &expected["z_T"]);
        assert_close(
            "log dets",
            by_code(log_dets(&path)),
            &expected["logdet_sum"],
        );
        assert_close(
            "row sums",
            by_code(path.log_row_sums()),
            &expected["logdet_rowsum_sum"],
        );
        let value = term(&path);
        if name.starts_with("hj") {
            assert_close(name, value.clone(), &expected[name]);
        }
        let gradients = value.backward();
        for (part, expected) in expected[format!("{name}_grads")].as_object().unwrap() {
            let mut parameters = golden.networks.parameters().into_iter();
            let found = match parameters.find(|each| each.name == *part) {
                Some(each) => (each.tensor(true).grad(&gradients))
                    .unwrap_or_else(|| each.tensor(false).zeros_like()),
                None => golden.z_0.grad(&gradients).unwrap().flatten(0, 1),
            };
            assert_close(&format!("{name} by {part}"), found, expected);
        }
    }
}

/// Both forms of `Σ_t KL_t`, from the definitions, one code and one step at a time.
#[test]
fn the_later_divergences_follow_their_definitions() {
    let ln_normal =
        |z: f32, variance: f32| -(z * z / variance + (std::f32::consts::TAU * variance).ln()) / 2.0;
    let softmax = |logs: &ndarray::Array1<f32>| logs.exp().exp() / logs.exp().exp().sum();
    for case in cases() {
        let (golden, isa, device) = (Golden::new(&case), isa(), cpu().autodiff());
        let prior = ndarray::array![[1.2], [1.4], [1.6]];
        let flows = [Flow {
            prior: from_array(prior.view(), &device),
            ..golden.flow()
        }];
        let mixture = Mixture {
            flows: &flows,
            weights: None,
        };
        let path = Path::new(mixture, golden.z_0.clone(), 3);
        let log_q = Array2::from_shape_fn((3, 4), |(code, j)| 0.3 * code as f32 - 0.4 * j as f32);
        let z = Vec::from_iter(path.z.iter().cloned().map(to_array));
        let (log_dets, row_sums) = (to_array(log_dets(&path)), to_array(path.log_row_sums()));
        let (mut exact, mut reference) = (0.0, 0.0);
        for code in 0..3 {
            let (mut whole, mut q) = (log_q.row(code).sum(), log_q.row(code).to_owned());
            let mut p = z[0].row(code).mapv(|z| ln_normal(z, 1.0));
            for t in 0..3 {
                whole -= log_dets[(3 * t + code, 0)];
                exact += whole
                    - z[t + 1]
                        .row(code)
                        .mapv(|z| ln_normal(z, prior[(t, 0)]))
                        .sum();
                (q, p) = (q - row_sums.row(3 * t + code), p - prior[(t, 0)]);
                reference += (softmax(&p) * (softmax(&p) / softmax(&q)).ln()).sum();
            }
        }
        let log_q = from_array(log_q.view(), &device);
        assert_close(
            "exact",
            path.kl(log_q.clone(), path.hessians(isa), isa),
            &exact.into(),
        );
        assert_close("reference", path.reference_kl(log_q), &reference.into());
    }
}

fn method(objective: &str, is_inferred: bool) -> Box<dyn Method> {
    let given =
        toml! { latents = 3 hidden = 8 potential_width = 6 init = "glorot" objective = objective };
    let settings = settings_of(&INFO, &given);
    let config = ModelConfig {
        flow_spec: Some(FlowSpec {
            names: vec!["a".into(), "b".into()],
            steps: 2,
            is_inferred,
        }),
        ..ModelConfig::new(&settings, image_form([8, 8, 1]), isa())
    };
    let mut method = (INFO.build)(&config);
    let count: usize = method.weights().values().map(|a| a.values.len()).sum();
    assert_eq!((INFO.size)(&config).parameters, count);
    perturb(&mut *method, 1.5, 0.05, 1);
    method
}

fn step(method: &dyn Method, transformations: Vec<Option<usize>>) -> Step {
    let rng = &mut stream(1, Purpose::Batch, 0);
    let frames = Array2::from_shape_simple_fn((3 * transformations.len(), 64), || rng.random());
    drawn(|inputs| {
        inputs.matrix(SAMPLES, frames);
        inputs.transformations = transformations;
        method.draw(FIRST, inputs);
    })
}

#[test]
fn every_gradient_matches_finite_differences() {
    let labelled = vec![Some(0), Some(0), Some(1), Some(1)];
    let mixed = vec![None, None, None, Some(1)];
    for (objective, labels) in [
        ("exact", labelled.clone()),
        ("reference", labelled),
        ("exact", mixed.clone()),
        ("reference", mixed),
    ] {
        let mut method = method(objective, labels[0].is_none());
        let step = step(&*method, labels);
        method.step(&step);
        let (mut gradients, weights) = (first_gradients(&*method), method.weights());
        // The classifier's draws are one-hot, so its straight-through gradient is not that of the loss.
        gradients.retain(|name, _| weights.contains_key(name) && !name.starts_with("classifier"));
        assert_gradients(&mut *method, &gradients, &[2e-3], 0.02, |method| {
            term(&method.loss(&step), "loss")
        });
    }
}

#[test]
fn an_unlabelled_sequence_teaches_the_classifier_through_its_flows() {
    let mut method = method("exact", true);
    let step = step(&*method, vec![None; 4]);
    let mut bias_gradient = |scale: f32| {
        let (mut weights, mut state) = (method.weights(), method.state());
        let output = weights.get_mut("flow.0.potential.w3").unwrap();
        output.values.iter_mut().for_each(|x| *x *= scale);
        let moments = state
            .iter_mut()
            .filter(|(name, _)| name.starts_with("adam"));
        moments.for_each(|(_, array)| array.values.fill(0.0));
        method.load_weights(&weights).unwrap();
        method.load_state(&state).unwrap();
        method.step(&step);
        method.state()["adam.first.classifier.1.bias"].values[0]
    };
    // A flow that throws the code far away is to be chosen less.
    assert!(bias_gradient(1.0) + 0.1 < bias_gradient(30.0));
}

#[test]
fn one_hot_weights_give_the_path_of_that_flow_alone() {
    let (isa, device) = (isa(), cpu().autodiff());
    let [first, second] = cases().map(|case| Golden::new(&case));
    let flows = [first.flow(), second.flow()];
    let terms = |flows, weights| {
        let path = Path::new(Mixture { flows, weights }, first.z_0.clone(), 3);
        let log_q = || first.z_0.clone() * 0.3;
        let exact = [
            path.kl(log_q(), path.hessians(isa), isa),
            path.hamilton_jacobi(),
        ];
        let reference = [path.reference_kl(log_q()), path.reference_hamilton_jacobi()];
        let terms = exact.into_iter().chain(reference);
        ndarray::Array1::from_iter(terms.map(|term| term.into_scalar::<f64>()))
    };
    let chosen = from_array(ndarray::arr2(&[[0.0, 1.0]; 3]).view(), &device);
    let mixed = terms(&flows, Some(chosen));
    assert!((&mixed - terms(&flows[1..], None)).abs().sum() < 1e-4);
    assert!((&mixed - terms(&flows[..1], None)).abs().sum() > 1e-2);
}

#[test]
fn the_priors_spread_as_defined() {
    let prior = |objective: &str, learned: f32| {
        let mut method = method(objective, false);
        let mut weights = method.weights();
        (weights.get_mut("flow.1.prior").unwrap().values).fill(learned);
        method.load_weights(&weights).unwrap();
        method.flows().unwrap().prior(1, 2)
    };
    let diffusion = 1.5_f64.exp().ln_1p();
    assert!((prior("exact", 1.5).variance - (1.0 + 2.0 * diffusion * 2.0)).abs() < 1e-4);
    assert!((prior("reference", 0.5).log_density_drop - (2_f64.ln() + 5_f64.ln())).abs() < 1e-3);
}

/// The Jacobian of a step is taken from differences of its displacements.
#[test]
fn a_steep_potential_folds_where_its_step_turns_back() {
    let mut method = method("exact", false);
    let rng = &mut stream(2, Purpose::Batch, 0);
    let z = Array2::from_shape_simple_fn((40, 3), || rng.random_range(-1.0..1.0));
    let mut folds = |scale: f32| {
        let mut weights = method.weights();
        let output = weights.get_mut("flow.0.potential.w3").unwrap();
        output.values.iter_mut().for_each(|x| *x *= scale);
        method.load_weights(&weights).unwrap();
        let flows = method.flows().unwrap();
        let moved = |j: usize, by: f32| {
            let mut z = z.clone();
            z.column_mut(j).mapv_inplace(|x| x + by);
            flows.displacement(0, z.view(), 1) + z
        };
        let columns = [0, 1, 2].map(|j| (moved(j, 1e-2) - moved(j, -1e-2)) / 2e-2);
        let changes = flows.volume_change(0, z.view(), 1);
        for (row, change) in changes.iter().enumerate() {
            let jacobian = nalgebra::Matrix3::from_fn(|i, j| columns[j][(row, i)]);
            let least = jacobian.symmetric_eigenvalues().min();
            assert!(least.abs() < 0.05 || change.folds == (least < 0.0));
        }
        changes.iter().filter(|change| change.folds).count()
    };
    assert_eq!(folds(0.1), 0);
    assert!(folds(300.0) > 10);
}
