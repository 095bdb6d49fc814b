//! What the tests of several modules share.

use burn::prelude::*;
use burn::tensor::DType;
use ndarray::{Array2, ArrayD, Axis};
use rand::RngExt;
use serde_json::Value;
use unbraid_core::schedule::Progress;
use unbraid_core::settings::Settings;
use unbraid_data::{Form, ImageShape};
use unbraid_kernels::Isa;

use crate::engine::{Array, Arrays, Destination, Inputs, Module, Parameter, Step, Terms, cpu};
use crate::learner::StepInfo;
use crate::methods::MethodInfo;
use crate::random::{Purpose, stream};
use crate::regularisers::{REGULARISERS, RegulariserInfo};

pub fn isa() -> Isa {
    Isa::all()[0]
}

/// The settings of a method, and of the regularisers whose weights are `given`.
pub fn settings_of(method: &MethodInfo, given: &toml::Table) -> Settings {
    let is_on = |info: &&RegulariserInfo| given.contains_key(info.keys[0].name);
    let added = REGULARISERS.iter().filter(is_on).flat_map(|info| info.keys);
    let mut keys = method.network_keys();
    keys.extend(
        method
            .loss_keys
            .iter()
            .chain(added)
            .chain(crate::trainer::TRAINER_KEYS),
    );
    Settings::new(&keys, given).unwrap()
}

pub fn image_form([height, width, channels]: [usize; 3]) -> Form {
    Form::Image(ImageShape {
        height,
        width,
        channels,
    })
}

pub const START: Progress = Progress { step: 0, steps: 1 };

/// A first step. Its learning rate is 0, so it changes only Adam's moments.
pub const FIRST: StepInfo = StepInfo {
    progress: START,
    lr: 0.0,
    lr_decay: 1.0,
};

/// The step on the CPU whose inputs `draw` adds.
pub fn drawn(draw: impl FnOnce(&mut Inputs)) -> Step {
    let mut inputs = Inputs::new(Destination::Cpu);
    draw(&mut inputs);
    Step::on_cpu(&inputs)
}

pub fn term(terms: &Terms, name: &str) -> f64 {
    terms.iter().find(|term| term.0 == name).unwrap().1
}

/// Multiplies the weights by `gain` and adds noise, so that gradients are larger than at the start
/// and no ReLU is exactly at its kink. A fair flow's rotations stay orthogonal.
pub fn perturb(model: &mut (impl Module + ?Sized), gain: f32, noise: f32, seed: u64) {
    let (mut weights, rng) = (model.weights(), &mut stream(seed, Purpose::Weights, 0));
    for (name, array) in &mut weights {
        for value in &mut array.values {
            let moved = gain * *value + rng.random_range(-noise..noise);
            *value = if name.ends_with("rotation") {
                *value
            } else {
                moved
            };
        }
    }
    model.load_weights(&weights).unwrap();
}

/// The gradients of a model's first step, read back from Adam's first moments.
pub fn first_gradients(model: &(impl Module + ?Sized)) -> Arrays {
    let moments = model.state().into_iter().filter_map(|(name, mut array)| {
        let name = name.strip_prefix("adam.first.")?.to_owned();
        array.values.iter_mut().for_each(|mean| *mean *= 10.0);
        Some((name, array))
    });
    moments.collect()
}

/// Checks that along each array's gradient, the slope of `loss` is that gradient's norm to within
/// 3% and `tolerance`. One of the `distances` must agree, since the others may cross a kink.
#[track_caller]
pub fn assert_gradients<M: Module + ?Sized>(
    model: &mut M,
    gradients: &Arrays,
    distances: &[f32],
    tolerance: f32,
    loss: impl Fn(&M) -> f64,
) {
    let mut start = model.state();
    start.extend(model.weights());
    for (
        name,
        Array {
            values: gradient, ..
        },
    ) in gradients
    {
        let norm = gradient.iter().map(|g| g * g).sum::<f32>().sqrt();
        let mut loss_at = |distance: f32| {
            let mut moved = start.clone();
            let values = moved.get_mut(name).unwrap().values.iter_mut().zip(gradient);
            values.for_each(|(value, g)| *value += distance * g / norm.max(1e-20));
            model.load_weights(&moved).unwrap();
            model.load_state(&moved).unwrap();
            loss(model)
        };
        let slope = |&h: &f32| (loss_at(h) - loss_at(-h)) as f32 / (2.0 * h);
        let slopes = Vec::from_iter(distances.iter().map(slope));
        let agrees = |slope: &f32| (slope - norm).abs() < 0.03 * norm + tolerance;
        assert!(slopes.iter().any(agrees), "{name}: {slopes:?}, not {norm}");
    }
}

/// A number, nested lists, or a `shape` with its `data`, as the golden files hold them.
pub fn golden_array(value: &Value) -> ArrayD<f64> {
    match value {
        Value::Array(items) => {
            let items = Vec::from_iter(items.iter().map(golden_array));
            ndarray::stack(
                Axis(0),
                &Vec::from_iter(items.iter().map(|item| item.view())),
            )
            .unwrap()
        }
        Value::Object(_) => {
            let shape = Vec::from_iter(golden_array(&value["shape"]).mapv(|len| len as usize));
            golden_array(&value["data"])
                .into_shape_clone(shape)
                .unwrap()
        }
        _ => ndarray::arr0(value.as_f64().unwrap()).into_dyn(),
    }
}

pub fn golden_matrix(value: &Value) -> Array2<f64> {
    let array = golden_array(value);
    let rows = array.len_of(Axis(0));
    array
        .to_shape((rows, array.len() / rows))
        .unwrap()
        .into_owned()
}

/// A tensor of `dtype` with these values, for which gradients are taken.
pub fn leaf(values: &Array2<f64>, dtype: DType) -> Tensor<2> {
    let data = TensorData::new(values.iter().copied().collect(), values.shape().to_vec());
    Tensor::from_data(data, (&cpu().autodiff(), dtype)).require_grad()
}

/// Checks each value to within an absolute and a relative tolerance.
#[track_caller]
pub fn assert_close<const D: usize>(
    what: &str,
    found: Tensor<D>,
    expected: &Value,
    [absolute, relative]: [f64; 2],
) {
    let (found, expected) = (
        found.try_into_vec_as::<f64>().unwrap(),
        golden_array(expected),
    );
    assert_eq!(found.len(), expected.len(), "{what}");
    for (found, expected) in found.into_iter().zip(expected) {
        let is_close = (found - expected).abs() <= absolute + relative * expected.abs();
        assert!(is_close, "{what}: {found}, not {expected}");
    }
}

pub fn set_values(parameter: &mut Parameter, values: &ArrayD<f64>) {
    let values = Vec::from_iter(values.iter().map(|&x| x as f32));
    parameter.assign(Tensor::from_data(&values[..], &cpu()));
}
