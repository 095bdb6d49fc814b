//! The penalty against PyTorch's nested autograd (`tests/golden`), and each turn against finite
//! differences.

use ndarray::{ArrayD, Axis};
use serde_json::Value;
use toml::{Table, toml};
use unbraid_core::settings::Settings;
use unbraid_data::{Form, ImageShape};
use unbraid_kernels::{Activation, ConvShape, Isa, Linear};

use super::did::{self, Did, critic_loss};
use super::infogan_cr::{self, InfoGanCr};
use super::*;
use crate::MethodInfo;
use crate::networks::{Init, Stack, Style, chain};
use crate::ops::from_array;
use crate::parameter::Array;

fn array(value: &Value) -> ArrayD<f32> {
    let shape: Vec<usize> = serde_json::from_value(value["shape"].clone()).unwrap();
    ArrayD::from_shape_vec(
        shape,
        serde_json::from_value(value["data"].clone()).unwrap(),
    )
    .unwrap()
}

fn images(value: &Value) -> Tensor<2> {
    let images = array(value);
    let order: &[usize] = if images.ndim() == 4 {
        &[0, 2, 3, 1]
    } else {
        &[0, 1]
    };
    let rows = images.shape()[0] as i64;
    let values = Vec::from_iter(images.permuted_axes(order).iter().copied());
    Tensor::<1>::from_data(&values[..], &cpu()).reshape([rows, -1])
}

/// One of PyTorch's parameters in our layout.
fn ours(all: &Value, parameter: &Parameter, follows_convolution: bool) -> Vec<f32> {
    let words = Vec::from_iter(parameter.name.split('.'));
    let (letter, index) = (
        if words[2] == "bias" { 'b' } else { 'W' },
        words[1].parse::<usize>().unwrap(),
    );
    let theirs = array(&all[format!("{letter}{}", index + 1)]);
    let turned = match theirs.ndim() {
        4 => theirs.permuted_axes(&[2, 3, 1, 0][..]),
        2 if follows_convolution => theirs
            .into_shape_with_order(vec![4, 4])
            .unwrap()
            .reversed_axes(),
        _ => theirs.reversed_axes(),
    };
    turned.iter().copied().collect()
}

#[test]
fn the_penalty_and_the_critics_gradients_match_nested_autograd() {
    let golden: Value =
        serde_json::from_str(include_str!("../../../tests/golden/gradient-penalty.json")).unwrap();
    let convolution = |side, large_channels| {
        Linear::Conv(ConvShape {
            batch: 1,
            height: side,
            width: side,
            large_channels,
            small_channels: large_channels + 1,
        })
    };
    let convolutional = [vec![convolution(8, 2), convolution(4, 3)], chain(&[16, 1])].concat();
    let cases = [
        ("mlp_leaky", chain(&[5, 6, 4, 1])),
        ("mlp_relu", chain(&[5, 6, 4, 1])),
        ("conv_leaky", convolutional),
    ];
    for (isa, (name, linears)) in Isa::all()
        .into_iter()
        .flat_map(|isa| cases.iter().map(move |case| (isa, case)))
    {
        let (case, is_conv) = (&golden[name], name.starts_with("conv"));
        let (expected, lambda) = (&case["expected"], case["gp_weight"].as_f64().unwrap());
        let between = Activation::LeakyRelu(case["negative_slope"].as_f64().unwrap() as f32);
        let style = Style {
            init: Init::He,
            between,
            isa,
        };
        let mut critic = Stack::new(
            "critic",
            linears,
            style,
            &mut stream(0, Purpose::Weights, 0),
        );
        for parameter in critic.parameters_mut() {
            let stored = parameter.array(&ours(&case["params"], parameter, is_conv));
            parameter
                .load(&[(parameter.name.clone(), stored)].into())
                .unwrap();
        }
        let assert_gradients = |loss: Tensor<1>, key: &str| {
            let gradients = loss.backward();
            for parameter in critic.parameters() {
                let found = parameter.tensor(true).grad(&gradients);
                let found = found.map_or(vec![0.0; parameter.values().len()], |g| {
                    g.try_into_vec_as().unwrap()
                });
                for (found, expected) in found.iter().zip(ours(&expected[key], parameter, is_conv))
                {
                    let message =
                        format!("{name} {key} {}: {found}, not {expected}", parameter.name);
                    assert!(
                        (found - expected).abs() < 1e-5 + 1e-4 * expected.abs(),
                        "{message}"
                    );
                }
            }
        };

        let shares = Vec::from_iter(array(&case["eps"]));
        let (penalty, pull) = critic.gradient_penalty(images(&expected["x_hat"]), lambda);
        assert!((lambda * penalty.read() - expected["penalty"].as_f64().unwrap()).abs() < 1e-5);
        assert_gradients(pull, "penalty_grads");

        let [fake, real] = ["fake", "real"].map(|key| images(&case[key]));
        let (gap, penalty, loss) = critic_loss(&critic, [fake, real], &shares, lambda);
        assert!(
            (gap.read() + lambda * penalty.read() - expected["critic_loss"].as_f64().unwrap())
                .abs()
                < 1e-5
        );
        assert_gradients(loss, "critic_loss_grads");
    }
}

const IMAGE: ImageShape = ImageShape {
    height: 8,
    width: 8,
    channels: 3,
};

fn game<G: Game>(info: &MethodInfo, mut given: Table, new: fn(&ModelConfig) -> G) -> G {
    given.extend(toml! { latents = 3 hidden = 12 width = 0.1 difference_hidden = 8 critic_steps = 1 init = "he" output_bias = 0 });
    let blueprint = ModelConfig {
        settings: &Settings::new(&[info.network_keys, info.loss_keys].concat(), &given).unwrap(),
        form: Form::Image(IMAGE),
        data: None,
        rows: 100,
        flow_spec: None,
        seed: 0,
        isa: Isa::all()[0],
    };
    let game = new(&blueprint);
    let in_model = game.parameters().filter(|each| Gan::<G>::in_model(each));
    assert_eq!(
        in_model.map(|each| each.values().len()).sum::<usize>(),
        (info.size)(&blueprint).parameters
    );
    game
}

fn terms<G: Game>(game: &G, turn: G::Turn) -> Terms {
    read(play(game, turn).terms)
}

fn play<G: Game>(game: &G, turn: G::Turn) -> Move {
    let rng = &mut stream(1, Purpose::Batch, 0);
    let real = uniform(12, IMAGE.values(), rng).abs();
    let step = Step {
        progress: Progress { step: 0, steps: 1 },
        lr: 0.0,
        lr_decay: 1.0,
        samples: from_array(real.view(), &cpu()),
        transformations: Vec::new(),
        labelled: None,
    };
    game.play(turn, &step.samples, &step, rng)
}

/// The turn must give the gradient of `term`, in the networks that are `moved` and no others.
fn check_turn<G: Game>(mut game: G, turn: fn() -> G::Turn, term: &str, moved: &[&str]) {
    let played = play(&game, turn());
    let gradient = |parameter: &Parameter| {
        let found = played
            .gradients
            .iter()
            .find_map(|all| parameter.tensor(true).grad(all))?;
        Some((
            parameter.name.clone(),
            parameter.array(&found.try_into_vec_as::<f32>().unwrap()),
        ))
    };
    let (gradients, start) = (
        Arrays::from_iter(game.parameters().filter_map(gradient)),
        snapshot(game.parameters()),
    );
    let mut networks = Vec::from_iter(gradients.keys().map(|name| name.split('.').next().unwrap()));
    networks.dedup();
    assert_eq!(networks, moved);
    for (
        name,
        Array {
            values: gradient, ..
        },
    ) in &gradients
    {
        let norm = gradient.iter().map(|g| g * g).sum::<f32>().sqrt();
        let mut loss_at = |distance: f32| {
            let mut moved = start.clone();
            let values = moved.get_mut(name).unwrap().values.iter_mut();
            values
                .zip(gradient)
                .for_each(|(value, g)| *value += distance * g / norm.max(1e-20));
            game.parameters_mut()
                .for_each(|each| each.load(&moved).unwrap());
            terms(&game, turn())
                .iter()
                .find(|each| each.0 == term)
                .unwrap()
                .1
        };
        // The loss has kinks, and the nearest may lie within some of these steps.
        let slopes = [3e-3, 1e-3, 2e-4].map(|h| (loss_at(h) - loss_at(-h)) as f32 / (2.0 * h));
        let agrees = slopes
            .iter()
            .any(|slope| (slope - norm).abs() < 0.03 * norm + 3e-4);
        assert!(agrees, "{name}: {slopes:?}, not {norm}");
    }
}

#[test]
fn each_mode_descends_its_loss_and_leaves_the_critic_alone() {
    for mode in ["none", "published", "contrastive", "repaired"] {
        for network in ["conv", "mlp"] {
            let did = game(
                &did::keys::INFO,
                toml! { mode = mode network = network compared = 3 },
                Did::new,
            );
            let moved = &["difference", "encoder", "generator"][usize::from(mode == "none")..];
            check_turn(did, || did::Turn::Generator, "loss", moved);
        }
    }
}

#[test]
fn the_loss_is_the_weighted_sum_of_its_terms() {
    let weights = toml! { mode = "repaired" lambda_h = 0.5 lambda_e = 2 lambda_orth = 7 };
    let of_generator = |given| {
        terms(
            &game(&did::keys::INFO, given, Did::new),
            did::Turn::Generator,
        )
    };
    let terms = of_generator(weights);
    let of = |terms: &Terms, name: &str| terms.iter().find(|term| term.0 == name).unwrap().1;
    let parts = [
        ("adversarial", 1.0),
        ("difference", 0.5),
        ("encoding", 2.0),
        ("orthogonality", 7.0),
        ("loss", -1.0),
    ];
    assert!(
        parts
            .map(|(name, weight)| weight * of(&terms, name))
            .iter()
            .sum::<f64>()
            .abs()
            < 1e-4
    );

    let terms = of_generator(toml! { mode = "published" });
    assert!(of(&terms, "difference_distance") > 0.0 && of(&terms, "difference_pull") > 0.0);
    assert_eq!(of(&terms, "difference"), -of(&terms, "difference_distance"));
}

fn infogan(given: Table) -> InfoGanCr {
    game(&infogan_cr::INFO, given, InfoGanCr::new)
}

#[test]
fn infogan_cr_descends_through_both_normalisations() {
    use infogan_cr::Turn;
    check_turn(
        infogan(toml! { alpha_from = 0 }),
        || Turn::Generator(0),
        "loss",
        &["generator"],
    );
    check_turn(
        infogan(toml! { info_weight = 0 }),
        || Turn::Discriminator,
        "discriminator",
        &["judge", "q", "trunk"],
    );
}

#[test]
fn a_pair_shares_its_noise_and_exactly_one_code() {
    let (inputs, shared) = infogan(Table::new()).pairs(30, &mut stream(0, Purpose::Prior, 0));
    let (first, second) = inputs.view().split_at(Axis(0), 30);
    for ((row, column), value) in first.indexed_iter() {
        assert_eq!(
            *value == second[[row, column]],
            column >= 3 || column == shared[row]
        );
    }
    assert!((0..3).all(|index| shared.contains(&index)));
}

#[test]
fn power_iteration_brings_the_largest_singular_value_to_one() {
    let style = Style {
        init: Init::He,
        between: Activation::Relu,
        isa: Isa::all()[0],
    };
    let mut layer = spectral::Spectral::new(
        "",
        &chain(&[9, 4]),
        style,
        &mut stream(0, Purpose::Weights, 0),
    );
    for _ in 0..100 {
        let (_, direction) = layer.iterated().remove(0);
        layer.parameters_mut().last().unwrap().assign(direction);
    }
    let weights = nalgebra::DMatrix::from_row_slice(9, 4, &layer.plan()[0].weights.values);
    assert!((weights.singular_values().max() - 1.0).abs() < 1e-4);
}
