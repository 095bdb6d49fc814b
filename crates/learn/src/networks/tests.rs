use rand::RngExt;
use unbraid_kernels::{Buffer, Isa};

use super::*;
use crate::ops::{bernoulli_loss, device, to_vec};
use crate::settings::Settings;

fn autoencoder([height, width, channels]: [usize; 3], settings: toml::Table) -> Autoencoder {
    Autoencoder::new(&Blueprint {
        settings: &Settings::new(NETWORK_KEYS, &settings).unwrap(),
        image: ImageShape {
            height,
            width,
            channels,
        },
        rows: 100,
        seed: 0,
        isa: Isa::all()[0],
    })
}

#[test]
fn the_standard_network_has_the_published_size() {
    let network = autoencoder([64, 64, 1], toml::Table::new());
    let count: usize = network.parameters().map(|p| p.values().len()).sum();
    assert_eq!(count, 764_245);
}

#[test]
fn weights_start_glorot_uniform() {
    let network = autoencoder([64, 64, 1], toml::Table::new());
    let values = |name| {
        network
            .parameters()
            .find(|p| p.name == name)
            .unwrap()
            .values()
    };
    let fans = [
        ("encoder.2.weight", 16 * 96),
        ("encoder.4.weight", 1280),
        ("decoder.5.weight", 16 * 33),
    ];
    for (name, fans) in fans {
        let largest = values(name).iter().fold(0.0, |most, w| w.abs().max(most));
        assert!(
            (0.97..=1.0).contains(&(largest / (6.0 / fans as f32).sqrt())),
            "{name}"
        );
    }
    assert!(values("decoder.0.bias").iter().all(|&bias| bias == 0.0));
}

#[test]
fn depth_follows_the_image_size() {
    let layers = |height, width| {
        let image = ImageShape {
            height,
            width,
            channels: 3,
        };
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
    let network = autoencoder([13, 10, 3], toml::Table::new());
    let pixels: Vec<f32> = (1..=2 * 390).map(|x| x as f32).collect();
    let images = Tensor::from_data(TensorData::new(pixels.clone(), [2, 390]), &device());
    let padded = network.pad(images);
    assert_eq!(padded.dims(), [2, 16 * 12 * 3]);
    assert_eq!(to_vec(network.crop(padded)), pixels);
}

/// Checks the glue between burn and the kernels, through padding, both layer types and the loss.
#[test]
fn gradients_match_finite_differences() {
    let mut network = autoencoder(
        [13, 10, 3],
        toml::toml! { latents = 3 hidden = 12 width = 0.2 },
    );
    let rng = &mut stream(1, Purpose::Noise, 0);
    let pixels: Vec<f32> = (0..4 * 390).map(|_| rng.random()).collect();
    let images = Tensor::<2>::from_data(TensorData::new(pixels, [4, 390]), &device().autodiff());
    let loss = |network: &Autoencoder| {
        let posterior = network.encode(images.clone());
        let logits = network.decode(posterior.sample(Tensor::ones_like(&posterior.mean)));
        bernoulli_loss(Isa::all()[0], logits, images.clone()) + posterior.kl()
    };
    let shifted = |values: &[f32], direction: &[f32], distance: f32| {
        let mut shifted = Buffer::scratch(values.len());
        for ((shifted, value), direction) in shifted.iter_mut().zip(values).zip(direction) {
            *shifted = value + distance * direction;
        }
        shifted
    };
    // Zero biases would leave units exactly at the kink of their ReLU.
    for parameter in network.parameters_mut() {
        let noise = parameter
            .values()
            .iter()
            .map(|_| rng.random_range(-0.05..0.05));
        let noise: Vec<f32> = noise.collect();
        parameter.set(shifted(parameter.values(), &noise, 1.0));
    }

    let gradients = loss(&network).backward();
    let gradients: Vec<_> = network
        .parameters()
        .map(|p| to_vec(p.tensor(true).grad(&gradients).unwrap()))
        .collect();
    for (index, gradient) in gradients.iter().enumerate() {
        let start = network.parameters().nth(index).unwrap().values().to_vec();
        let norm = gradient.iter().map(|g| g * g).sum::<f32>().sqrt();
        let mut loss_at = |distance: f32| {
            let parameter = network.parameters_mut().nth(index).unwrap();
            parameter.set(shifted(&start, gradient, distance / norm));
            loss(&network).into_scalar::<f32>()
        };
        let slope = (loss_at(2e-3) - loss_at(-2e-3)) / 4e-3;
        // The loss is an f32, whose rounding the small step magnifies.
        let rounding = loss_at(0.0) * f32::EPSILON / 4e-3;
        assert!(
            (slope - norm).abs() < 0.02 * norm + rounding && rounding < 0.2 * norm,
            "{index}: {slope}, {norm}, {rounding}"
        );
    }
}
