use unbraid_core::settings::Settings;
use unbraid_data::ImageShape;
use unbraid_kernels::Isa;

use super::*;
use crate::ops::{cpu, to_array};

fn autoencoder(shape: [usize; 3]) -> Autoencoder {
    with_settings(shape, toml::Table::new())
}

fn with_settings([height, width, channels]: [usize; 3], given: toml::Table) -> Autoencoder {
    Autoencoder::new(
        &ModelConfig {
            settings: &Settings::new(NETWORK_KEYS, &given).unwrap(),
            form: Form::Image(ImageShape {
                height,
                width,
                channels,
            }),
            data: None,
            rows: 100,
            flow_spec: None,
            seed: 0,
            isa: Isa::all()[0],
        },
        2,
    )
}

#[test]
fn the_standard_network_has_the_published_size() {
    let network = autoencoder([64, 64, 1]);
    let count: usize = network.parameters().map(|p| p.values().len()).sum();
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
        let network = with_settings([64, 64, 1], toml::toml! { init = init });
        let values = |name| {
            network
                .parameters()
                .find(|p| p.name == name)
                .unwrap()
                .values()
        };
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
        let image = ImageShape {
            height,
            width,
            channels: 3,
        };
        let layers = image::convolutions(image, 1.0).into_iter();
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
    let Ends::Image(margin) = autoencoder([13, 10, 3]).ends else {
        panic!("an image has a margin")
    };
    let pixels: Vec<f32> = (1..=2 * 390).map(|x| x as f32).collect();
    let images = Tensor::from_data(TensorData::new(pixels.clone(), [2, 390]), &cpu());
    let padded = margin.pad(images);
    assert_eq!(padded.dims(), [2, 16 * 12 * 3]);
    assert_eq!(Vec::from_iter(to_array(margin.crop(padded))), pixels);
}
