use ndarray::ArrayView2;
use proptest::prelude::*;
use unbraid_gpu::{Chain, gram};
use unbraid_kernels::{Activation, ConvShape, DenseShape, Layer, Linear, Wanted};

use crate::{assert_close, cases, draws, isa, on_card};

const ALL: Wanted = Wanted {
    input: true,
    weights: true,
};

/// Checks the outputs and all gradients of the `linears`, each with a leaky ReLU.
fn check(linears: &[Linear], runs: usize) {
    let layers = Vec::from_iter(linears.iter().map(|&linear| Layer {
        linear,
        activation: Activation::LeakyRelu(0.2),
        isa: isa(),
    }));
    let arrays = |part: usize| {
        Vec::from_iter(
            (0..)
                .zip(linears)
                .map(|(at, linear)| draws(4 * at + part as u64, runs, linear.lengths()[part])),
        )
    };
    let (input, weights, biases, gradient) = (
        &arrays(0)[0],
        arrays(1),
        arrays(2),
        &arrays(3)[linears.len() - 1],
    );
    on_card(|card| {
        let layer = |at: usize| {
            let layer = unbraid_gpu::Layer {
                linear: linears[at],
                is_transposed: false,
                slope: 0.2,
            };
            (
                layer,
                card.upload(weights[at].concat()),
                Some(card.upload(biases[at].concat())),
            )
        };
        let chain = Chain {
            layers: (0..linears.len()).map(layer).collect(),
            runs,
        };
        let x = card.upload(input.concat());
        let outputs = chain.forward(&x);
        let found = chain.backward(&x, &outputs, &card.upload(gradient.concat()), ALL);
        for run in 0..runs {
            let mut values = vec![input[run].clone()];
            for (at, layer) in layers.iter().enumerate() {
                let expected = layer.forward(&values[at], &weights[at][run], &biases[at][run]);
                assert_close(
                    &format!("output of {layer:?}"),
                    &outputs[at],
                    run,
                    &expected,
                    1e-5,
                );
                // Its own outputs, since rounding may put one on the other side of the kink.
                values.push(
                    outputs[at].read().unwrap()[run * expected.len()..][..expected.len()].to_vec(),
                );
            }
            let mut carried = gradient[run].clone();
            for (at, layer) in layers.iter().enumerate().rev() {
                let expected = layer.backward(
                    &values[at],
                    &weights[at][run],
                    &values[at + 1],
                    &carried,
                    ALL,
                );
                assert_close(
                    &format!("weights of {layer:?}"),
                    &found.parameters[2 * at],
                    run,
                    &expected.weights.unwrap(),
                    2e-5,
                );
                assert_close(
                    &format!("bias of {layer:?}"),
                    &found.parameters[2 * at + 1],
                    run,
                    &expected.bias,
                    1e-4,
                );
                carried = expected.input.unwrap().to_vec();
            }
            assert_close(
                &format!("input of {linears:?}"),
                found.input.as_ref().unwrap(),
                run,
                &carried,
                2e-5,
            );
        }
    });
}

fn convolution(
    batch: usize,
    [height, width]: [usize; 2],
    [large_channels, small_channels]: [usize; 2],
) -> ConvShape {
    ConvShape {
        batch,
        height,
        width,
        large_channels,
        small_channels,
    }
}

fn dense(batch: usize, inputs: usize, outputs: usize) -> Linear {
    Linear::Dense(DenseShape {
        batch,
        inputs,
        outputs,
    })
}

proptest! {
    #![proptest_config(cases(6))]

    #[test]
    #[ignore = "needs an adapter"]
    fn a_convolution_and_its_transpose_match_the_cpu(
        batch in 1..6_usize, sides in [1..6_usize, 1..6_usize],
        channels in [prop::sample::select(&[1, 3, 4, 5, 8][..]), prop::sample::select(&[1, 2, 4, 7, 20, 33][..])], runs in 1..4_usize,
    ) {
        let shape = convolution(batch, sides.map(|side| 2 * side), channels);
        check(&[Linear::Conv(shape), Linear::ConvTranspose(shape)], runs);
    }

    #[test]
    #[ignore = "needs an adapter"]
    fn a_dense_layer_matches_the_cpu(batch in 1..70_usize, inputs in 1..300_usize, outputs in 1..300_usize, runs in 1..4_usize) {
        check(&[dense(batch, inputs, outputs)], runs);
    }
}

/// Larger products take other tiles, and sum their weights' gradients in parts.
#[test]
#[ignore = "needs an adapter"]
fn large_layers_match_the_cpu() {
    let outer = convolution(33, [64, 62], [3, 20]);
    check(&[Linear::Conv(outer), Linear::ConvTranspose(outer)], 1);
    check(&[Linear::Conv(convolution(16, [32, 32], [16, 64]))], 2);
    check(&[dense(600, 512, 260), dense(600, 260, 8)], 2);
}

#[test]
#[ignore = "needs an adapter"]
fn a_gram_matrix_is_summed_in_parts() {
    for (count, size) in [(5, 3), (19, 1501)] {
        let rows = draws(0, 2, count * size);
        on_card(|card| {
            let found = gram(&card.upload(rows.concat()), count, 2);
            let y = ArrayView2::from_shape((count, size), &rows[1]).unwrap();
            assert_close("gram", &found, 1, y.dot(&y.t()).as_slice().unwrap(), 1e-5);
        });
    }
}
