//! The penalty against PyTorch's nested autograd (`tests/golden`), and each turn against finite
//! differences.

use burn::prelude::*;
use ndarray::{ArrayD, Axis};
use serde_json::Value;
use toml::{Table, toml};
use unbraid_kernels::{Activation, ConvShape, Isa, Linear};

use super::did::{self, Did, critic_loss};
use super::game::{Game, Update};
use super::infogan_cr::{self, InfoGanCr};
use super::spectral::Spectral;
use crate::engine::{Arrays, Module, Parameter, SAMPLES, Terms, Weight, cpu, read};
use crate::methods::info::MethodInfo;
use crate::model_config::ModelConfig;
use crate::networks::{LayerStyle, Stack, dense_layers};
use crate::random::{Purpose, stream, uniform};
use crate::testing::{
    FIRST, START, assert_close, assert_gradients, drawn, golden_array, image_form, isa, set_values,
    settings_of, term,
};

fn images(value: &Value) -> Tensor<2> {
    let images = golden_array(value);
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
fn ours(all: &Value, parameter: &Parameter, follows_convolution: bool) -> ArrayD<f64> {
    let words = Vec::from_iter(parameter.name.split('.'));
    let (letter, index) = (
        if words[2] == "bias" { 'b' } else { 'W' },
        words[1].parse::<usize>().unwrap(),
    );
    let theirs = golden_array(&all[format!("{letter}{}", index + 1)]);
    match theirs.ndim() {
        4 => theirs.permuted_axes(&[2, 3, 1, 0][..]),
        2 if follows_convolution => theirs
            .into_shape_with_order(vec![4, 4])
            .unwrap()
            .reversed_axes(),
        _ => theirs.reversed_axes(),
    }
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
    let convolutional = [
        vec![convolution(8, 2), convolution(4, 3)],
        dense_layers(&[16, 1]),
    ]
    .concat();
    let cases = [
        ("mlp_leaky", dense_layers(&[5, 6, 4, 1])),
        ("mlp_relu", dense_layers(&[5, 6, 4, 1])),
        ("conv_leaky", convolutional),
    ];
    for (isa, (name, linears)) in Isa::all()
        .into_iter()
        .flat_map(|isa| cases.iter().map(move |case| (isa, case)))
    {
        let (case, is_conv) = (&golden[name], name.starts_with("conv"));
        let (expected, lambda) = (&case["expected"], case["gp_weight"].as_f64().unwrap());
        let between = Activation::LeakyRelu(case["negative_slope"].as_f64().unwrap() as f32);
        let style = LayerStyle::glorot(between, isa);
        let mut critic = Stack::new(
            "critic",
            linears,
            style,
            &mut stream(0, Purpose::Weights, 0),
        );
        for parameter in critic.parameters_mut() {
            set_values(parameter, &ours(&case["params"], parameter, is_conv));
        }
        let assert_matches = |loss: Tensor<1>, key: &str| {
            let gradients = loss.backward();
            for parameter in critic.parameters() {
                let found = parameter.tensor(true).grad(&gradients);
                let found = found.unwrap_or_else(|| parameter.tensor(false).zeros_like());
                let expected = Value::from_iter(ours(&expected[key], parameter, is_conv));
                assert_close(
                    &format!("{name} {key} {}", parameter.name),
                    found,
                    &expected,
                    [1e-5, 1e-4],
                );
            }
        };

        let (shares, weight) = (
            images(&Value::from_iter(
                golden_array(&case["eps"]).iter().map(|&share| [share]),
            )),
            Weight::known(lambda),
        );
        let (penalty, surrogate) = critic.gradient_penalty(images(&expected["x_hat"]), &weight);
        assert!(
            (lambda * penalty.known().unwrap() - expected["penalty"].as_f64().unwrap()).abs()
                < 1e-5
        );
        assert_matches(surrogate, "penalty_grads");

        let [fake, real] = ["fake", "real"].map(|key| images(&case[key]));
        let (difference, penalty, loss) = critic_loss(&critic, [fake, real], shares, &weight);
        assert!(
            (difference.known().unwrap() + lambda * penalty.known().unwrap()
                - expected["critic_loss"].as_f64().unwrap())
            .abs()
                < 1e-5
        );
        assert_matches(loss, "critic_loss_grads");
    }
}

fn game<G: Game>(info: &MethodInfo, mut given: Table, new: fn(&ModelConfig) -> G) -> G {
    given.extend(toml! { latents = 3 hidden = 12 width = 0.1 difference_hidden = 8 critic_steps = 1 init = "he" output_bias = 0 });
    let settings = settings_of(info, &given);
    let config = ModelConfig::new(&settings, image_form([8, 8, 3]), isa());
    let game = new(&config);
    let count: usize = game.weights().values().map(|a| a.values.len()).sum();
    assert_eq!(count, (info.size)(&config).parameters);
    game
}

fn terms<G: Game>(game: &G, turn: G::Turn) -> Terms {
    read(play(game, turn).terms)
}

fn play<G: Game>(game: &G, turn: G::Turn) -> Update {
    let rng = &mut stream(1, Purpose::Batch, 0);
    let step = drawn(|inputs| {
        inputs.matrix(SAMPLES, uniform(12, 8 * 8 * 3, rng).abs());
        inputs.structure = vec![game.phase(START)];
        game.draw_weights(START, inputs);
        game.draw(turn, FIRST, rng, inputs);
    });
    game.play(turn, &step.samples(), &step)
}

/// The turn must give the gradient of the term `name`, in the networks that are `moved` and no
/// others.
fn check_turn<G: Game>(mut game: G, turn: fn() -> G::Turn, name: &str, moved: &[&str]) {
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
    let gradients = Arrays::from_iter(game.parameters().into_iter().filter_map(gradient));
    let mut networks = Vec::from_iter(gradients.keys().map(|name| name.split('.').next().unwrap()));
    networks.dedup();
    assert_eq!(networks, moved);
    assert_gradients(&mut game, &gradients, &[3e-3, 1e-3, 2e-4], 3e-4, |game| {
        term(&terms(game, turn()), name)
    });
}

#[test]
fn each_mode_descends_its_loss_and_leaves_the_critic_alone() {
    for mode in ["none", "published", "contrastive", "repaired"] {
        for network in ["broadcast", "conv", "mlp"] {
            let did = game(
                &did::INFO,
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
    let of_generator = |given| terms(&game(&did::INFO, given, Did::new), did::Turn::Generator);
    let terms = of_generator(weights);
    let parts = [
        ("adversarial", 1.0),
        ("difference", 0.5),
        ("encoding", 2.0),
        ("orthogonality", 7.0),
        ("loss", -1.0),
    ];
    assert!(
        parts
            .map(|(name, weight)| weight * term(&terms, name))
            .iter()
            .sum::<f64>()
            .abs()
            < 1e-4
    );

    let terms = of_generator(toml! { mode = "published" });
    assert!(term(&terms, "difference_distance") > 0.0 && term(&terms, "difference_pull") > 0.0);
    assert_eq!(
        term(&terms, "difference"),
        -term(&terms, "difference_distance")
    );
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
    let style = LayerStyle::glorot(Activation::Relu, isa());
    let mut layer = Spectral::new(
        "",
        &dense_layers(&[9, 4]),
        style,
        &mut stream(0, Purpose::Weights, 0),
    );
    for _ in 0..100 {
        let (_, direction) = layer.iterated().remove(0);
        layer.parameters_mut().pop().unwrap().assign(direction);
    }
    let weights = nalgebra::DMatrix::from_row_slice(9, 4, &layer.exported()[0].weights.values);
    assert!((weights.singular_values().max() - 1.0).abs() < 1e-4);
}
