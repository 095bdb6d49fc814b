//! The sizes and initial weights of the networks.

use burn::prelude::*;

use super::conv::{INFO, convolutions};
use super::network::Network;
use super::padding::Padding;
use crate::engine::{cpu, to_array};
use crate::methods::METHODS;
use crate::model_config::ModelConfig;
use crate::random::{Purpose, stream};
use crate::testing::{image_form, isa, settings_of};

fn standard(given: toml::Table) -> Box<dyn Network> {
    let settings = settings_of(&METHODS[0], &given);
    let config = ModelConfig::new(&settings, image_form([64, 64, 1]), isa());
    (INFO.build)(&config, 20, &mut stream(0, Purpose::Weights, 0))
}

#[test]
fn the_standard_network_has_the_published_size() {
    let network = standard(toml::Table::new());
    let count: usize = network.parameters().iter().map(|p| p.len()).sum();
    assert_eq!(count, 764_245);
}

#[test]
fn weights_start_uniform_within_the_bound_of_their_fan() {
    for (init, name, fan) in [
        ("glorot", "encoder.2.weight", 16 * 96),
        ("glorot", "encoder.4.weight", 1280),
        ("glorot", "decoder.5.weight", 16 * 33),
        ("he", "encoder.2.weight", 16 * 32),
        ("he", "encoder.4.weight", 1024),
        ("he", "decoder.2.weight", 16 * 64),
    ] {
        let weights = standard(toml::toml! { init = init }).weights();
        let values = |name: &str| &weights[name].values;
        let largest = values(name).iter().fold(0.0, |most, w| w.abs().max(most));
        assert!(
            (0.97..=1.0).contains(&(largest / (6.0 / fan as f32).sqrt())),
            "{name}"
        );
        assert!(values("decoder.0.bias").iter().all(|&bias| bias == 0.0));
    }
}

#[test]
fn depth_follows_the_image_size() {
    let layers = |height, width| {
        let image = image_form([height, width, 3]).image().unwrap();
        let layers = convolutions(image, 1.0).into_iter();
        layers
            .map(|c| (c.height, c.small_channels))
            .collect::<Vec<_>>()
    };
    assert_eq!(layers(32, 32), [(32, 32), (16, 64), (8, 64)]);
    assert_eq!(layers(28, 28), layers(32, 32));
    assert_eq!(
        layers(128, 128),
        [(128, 32), (64, 32), (32, 32), (16, 64), (8, 64)]
    );
    assert_eq!(layers(1, 3), [(2, 64)]);
}

#[test]
fn cropping_undoes_padding() {
    let padding = Padding::new(image_form([13, 10, 3]).image().unwrap());
    let pixels: Vec<f32> = (1..=2 * 390).map(|x| x as f32).collect();
    let images = Tensor::from_data(TensorData::new(pixels.clone(), [2, 390]), &cpu());
    let padded = padding.pad(images);
    assert_eq!(padded.dims(), [2, 16 * 12 * 3]);
    assert_eq!(Vec::from_iter(to_array(padding.crop(padded))), pixels);
}

#[test]
fn a_residual_network_takes_any_image_and_has_the_size_that_it_declares() {
    let info = &super::resnet::INFO;
    for (shape, layers) in [
        ([1, 1, 1], 1),
        ([1, 9, 2], 0),
        ([13, 22, 3], 2),
        ([40, 7, 5], 1),
    ] {
        let given = toml::toml! { width = 0.05 hidden = 5 latents = 3 layers = layers };
        let settings = settings_of(&METHODS[0], &given);
        let config = ModelConfig::new(&settings, image_form(shape), isa());
        let network = (info.build)(&config, 6, &mut stream(0, Purpose::Weights, 0));
        let count: usize = network.parameters().iter().map(|p| p.len()).sum();
        assert_eq!(count, (info.size)(&config, 6).parameters);
        let values = config.form.values();
        assert_eq!(
            network.encode(Tensor::ones([2, values], &cpu())).dims(),
            [2, 6]
        );
        assert_eq!(
            network.decode(Tensor::ones([2, 3], &cpu())).dims(),
            [2, values]
        );
    }
}
