//! The losses against PyTorch (`fair/tests/golden/fairness.json`), and the flow against itself.

use burn::prelude::*;
use burn::tensor::DType;
use nalgebra::DMatrix;
use ndarray::Array2;
use serde_json::Value;
use toml::{Table, toml};
use unbraid_core::settings::Settings;

use super::batches::{Classes, Examples};
use super::contrastive::{Contrast, TEMPERATURE, VIEW_NOISE};
use super::flow::Flow;
use super::latent::LATENT_KEYS;
use super::learner::FairLearner;
use super::losses::{class_rows, covariance, distance, low_variance, off_diagonal, on_sphere};
use crate::engine::{Module, cpu, from_array};
use crate::learner::{Learner, step_on_cpu};
use crate::losses::{contrastive_loss, contrastive_sets};
use crate::random::{Purpose, normals};
use crate::testing::{
    FIRST, assert_close, assert_gradients, first_gradients, golden_array, golden_matrix, isa, leaf,
    perturb, term,
};
use crate::trainer::TRAINER_KEYS;

const TOLERANCE: [f64; 2] = [1e-9, 0.0];

#[test]
fn the_losses_and_their_gradients_match_pytorch() {
    let golden = include_str!("../../../fair/tests/golden/fairness.json");
    let golden: Value = serde_json::from_str(golden).unwrap();
    for (name, case) in golden["losses"].as_object().unwrap() {
        let [y, s] =
            ["y", "s"].map(|key| Vec::from_iter(golden_array(&case[key]).mapv(|k| k as usize)));
        let (z, expected) = (
            || leaf(&golden_matrix(&case["z"]), DType::F64),
            &case["expected"],
        );
        assert_close(name, covariance(z()), &expected["covariance"], TOLERANCE);
        let check = |key: &str, loss: &dyn Fn(Tensor<2>) -> Tensor<1>| {
            let (z, expected, what) = (z(), &expected[key], format!("{key} of {name}"));
            let value = loss(z.clone());
            assert_close(&what, value.clone(), &expected["value"], TOLERANCE);
            let gradient = z.grad(&value.backward()).unwrap();
            assert_close(&what, gradient, &expected["grad_z"], TOLERANCE);
        };
        check("l_dg", &|z| off_diagonal(covariance(z)));
        check("l_eq", &|z| low_variance(covariance(z)));
        let distance =
            |z, kept, removed| distance(z, from_array(class_rows([kept, removed]).view(), &cpu()));
        check("l_di", &|z| distance(z, &y, &s));
        check("l_di_roles_swapped", &|z| distance(z, &s, &y));
        check("l_di_normalised", &|z| distance(on_sphere(z), &y, &s));
    }
}

#[test]
fn the_contrastive_loss_is_its_formula_and_skips_anchors_with_an_empty_set() {
    let angles = [0.0_f64, 0.4, 1.5, 2.0, 3.0];
    // Row 4 has no other of its class, and row 1 no negative in its group.
    let (y, s) = ([0, 0, 1, 1, 2], [0, 1, 0, 0, 0]);
    let v = ndarray::arr2(&angles.map(|angle| [angle.cos(), angle.sin()]));
    let is_negative = |i: usize, j: usize| y[i] != y[j] && s[i] == s[j];
    let sets =
        contrastive_sets(5, |i, j| y[i] == y[j], is_negative).map(|set| leaf(&set, DType::F64));
    let found = contrastive_loss(leaf(&v, DType::F64), 0.1, sets);
    let t = |i: usize, j: usize| (angles[i] - angles[j]).cos() / 0.1;
    let anchor = |i, positive, negatives: [usize; 3], count| {
        let sum: f64 = negatives[..count].iter().map(|&a| t(i, a).exp()).sum();
        sum.ln() - t(i, positive)
    };
    let sum = anchor(0, 1, [2, 3, 4], 3) + anchor(2, 3, [0, 4, 0], 2) + anchor(3, 2, [0, 4, 0], 2);
    assert_close("fscl", found, &(sum / 3.0).into(), TOLERANCE);
}

struct Data {
    inputs: Array2<f32>,
    columns: [Vec<usize>; 2],
}

impl Data {
    fn new(width: usize) -> Self {
        let values = normals(3, Purpose::Noise, 0).take(40 * width).collect();
        Self {
            inputs: Array2::from_shape_vec((40, width), values).unwrap(),
            columns: [2, 3].map(|count| (0..40).map(|row| row % count).collect()),
        }
    }

    fn examples(&self) -> Examples<'_> {
        let [target, groups] = [0, 1].map(|k| Classes {
            values: &self.columns[k],
            count: k + 2,
        });
        Examples {
            inputs: self.inputs.view(),
            target,
            groups,
        }
    }

    fn fair_latent(&self, given: Table) -> FairLearner<'_> {
        let examples = self.examples();
        let learner =
            FairLearner::fair_latent(examples, &[examples.groups], &settings(given), isa());
        perturbed(learner)
    }
}

fn settings(mut given: Table) -> Settings {
    given.extend(toml! { blocks = 2 hidden = 8 label_dims = 2 sensitive_dims = 2 batch_size = 12 });
    let keys = [TRAINER_KEYS, LATENT_KEYS, &[TEMPERATURE, VIEW_NOISE]].concat();
    Settings::new(&keys, &given).unwrap()
}

/// A new flow only rotates, which would test little.
fn perturbed(mut learner: FairLearner) -> FairLearner {
    perturb(&mut learner, 1.0, 0.2, 2);
    learner
}

#[test]
fn the_inverse_returns_the_input_at_even_and_odd_widths() {
    for width in [4, 7, 33] {
        let data = Data::new(width);
        let flow = Flow::load(&data.fair_latent(Table::new()).weights(), isa()).unwrap();
        let z = flow.apply(data.inputs.view());
        assert!((&z - &data.inputs).abs().mean().unwrap() > 0.5);
        let errors = flow.invert(z.view()) - &data.inputs;
        assert!(errors.iter().all(|error| error.abs() < 1e-4), "{width}");
    }
}

#[test]
fn the_log_determinant_is_that_of_the_jacobian() {
    const NUDGE: f32 = 1e-3;
    let data = Data::new(5);
    let flow = Flow::load(&data.fair_latent(Table::new()).weights(), isa()).unwrap();
    let e = data.inputs.slice(ndarray::s![..1, ..]);
    let moved = |sign: f32| flow.apply((Array2::eye(5) * sign * NUDGE + e).view());
    let jacobian = (moved(1.0) - moved(-1.0)) / (2.0 * NUDGE);
    let determinant = DMatrix::from_fn(5, 5, |i, j| f64::from(jacobian[(i, j)])).determinant();
    let found: f64 = flow.forward(from_array(e, &cpu())).1.into_scalar();
    assert!(found.abs() > 0.05);
    assert!((found - determinant.abs().ln()).abs() < 5e-3, "{found}");
}

/// Along the gradient of each array, the loss falls as fast as that gradient says.
fn check_gradients(mut learner: FairLearner) {
    let step = step_on_cpu(&learner, FIRST);
    learner.step(&step);
    let gradients = first_gradients(&learner);
    for (name, gradient) in &gradients {
        assert!(
            gradient.values.iter().any(|&g| g != 0.0),
            "{name} gets no gradient"
        );
    }
    assert_gradients(&mut learner, &gradients, &[1e-3], 5e-3, |learner| {
        term(&learner.loss(&step), "loss")
    });
}

#[test]
fn every_network_moves_down_the_loss_that_it_reports() {
    let data = Data::new(5);
    check_gradients(data.fair_latent(Table::new()));
    check_gradients(data.fair_latent(toml! { distance = "normalised" sampling = "balanced" }));
    for contrast in [Contrast::SupCon, Contrast::Fscl, Contrast::SimClr] {
        let learner =
            FairLearner::contrastive(contrast, data.examples(), &settings(Table::new()), isa());
        check_gradients(perturbed(learner));
    }
}
