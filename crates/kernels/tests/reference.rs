//! Every kernel, on every instruction set of this machine, against plain loops in f64.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use unbraid_kernels::{
    Activation, AdamStep, Chain, ConvShape, DenseShape, Edges, Isa, Layer, Linear, Link, PixelLoss,
    Rows, Wanted, farthest_corner,
};

const BOTH: Wanted = Wanted {
    input: true,
    weights: true,
};

fn sigmoid(l: f64) -> f64 {
    1.0 / (1.0 + (-l).exp())
}

fn random(rng: &mut ChaCha8Rng, len: usize, scale: f32) -> Vec<f32> {
    (0..len).map(|_| rng.random_range(-scale..scale)).collect()
}

/// Calls `term(input, weight, output)` with the indices of each multiplication in the layer.
fn for_each_term(linear: Linear, mut term: impl FnMut(usize, usize, usize)) {
    let c = match linear {
        Linear::Conv(c) | Linear::ConvTranspose(c) => c,
        Linear::Dense(d) => {
            for (row, i, o) in ndarray::indices((d.batch, d.inputs, d.outputs)) {
                term(row * d.inputs + i, i * d.outputs + o, row * d.outputs + o);
            }
            return;
        }
    };
    for (n, y, x, ky, kx) in ndarray::indices((c.batch, c.height / 2, c.width / 2, 4, 4)) {
        let (ly, lx) = ((2 * y + ky).wrapping_sub(1), (2 * x + kx).wrapping_sub(1));
        if ly >= c.height || lx >= c.width {
            continue;
        }
        for (l, s) in ndarray::indices((c.large_channels, c.small_channels)) {
            let large = ((n * c.height + ly) * c.width + lx) * c.large_channels + l;
            let small = ((n * c.height / 2 + y) * (c.width / 2) + x) * c.small_channels + s;
            let weight = ((ky * 4 + kx) * c.large_channels + l) * c.small_channels + s;
            match linear {
                Linear::Conv(_) => term(large, weight, small),
                _ => term(small, weight, large),
            }
        }
    }
}

/// An exact sum, with the size of its terms, which bounds the rounding error of any f32 order.
#[derive(Clone, Copy, Default)]
struct Sum {
    value: f64,
    magnitude: f64,
}

impl Sum {
    fn add(&mut self, a: f32, b: f32) {
        let term = f64::from(a) * f64::from(b);
        self.value += term;
        self.magnitude += term.abs();
    }
}

fn assert_close(what: &str, layer: Layer, got: &[f32], expected: &[Sum]) {
    assert_eq!(got.len(), expected.len());
    // A transformed tile mixes the terms of neighbouring sums.
    let magnitude = expected
        .iter()
        .fold(0.0, |most, sum| sum.magnitude.max(most));
    for (at, (&got, sum)) in got.iter().zip(expected).enumerate() {
        let error = (f64::from(got) - sum.value).abs();
        assert!(
            error <= 2e-6 * magnitude,
            "{what}[{at}] is {got}, not {}, in {layer:?}",
            sum.value
        );
    }
}

fn check_layer(linear: Linear, activation: Activation, seed: u64) {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let operands = linear.lengths().map(|len| random(rng, len, 1.0));
    // bf16 holds small whole numbers exactly, so no error can hide behind its rounding.
    let whole = (operands.each_ref()).map(|all| all.iter().map(|x| (4.0 * x).round()).collect());
    check_operands(linear, activation, operands, Isa::all());
    check_operands(linear, activation, whole, Isa::all_bf16());
}

fn check_operands(linear: Linear, activation: Activation, operands: [Vec<f32>; 4], on: Vec<Isa>) {
    let [x, w, b, g] = operands;
    let slope = activation.slope();

    let mut y = vec![Sum::default(); g.len()];
    for (at, y) in y.iter_mut().enumerate() {
        y.add(b[at % b.len()], 1.0);
    }
    for_each_term(linear, |i, k, o| y[o].add(x[i], w[k]));
    for y in y.iter_mut().filter(|y| y.value < 0.0) {
        y.value *= f64::from(slope);
    }
    let output: Vec<f32> = y.iter().map(|y| y.value as f32).collect();

    let before = |o: usize| if output[o] > 0.0 { g[o] } else { slope * g[o] };
    let [mut dx, mut dw, mut db] = [&x, &w, &b].map(|v| vec![Sum::default(); v.len()]);
    for_each_term(linear, |i, k, o| {
        dx[i].add(before(o), w[k]);
        dw[k].add(before(o), x[i]);
    });
    (0..g.len()).for_each(|o| db[o % b.len()].add(before(o), 1.0));

    for isa in on {
        let layer = Layer {
            linear,
            activation,
            isa,
        };
        assert_close("output", layer, &layer.forward(&x, &w, &b), &y);
        let gradients = layer.backward(&x, &w, &output, &g, BOTH);
        assert_close("dx", layer, &gradients.input.unwrap(), &dx);
        assert_close("dw", layer, gradients.weights.as_ref().unwrap(), &dw);
        assert_close("db", layer, &gradients.bias, &db);
    }
}

fn conv(batch: usize, size: [usize; 2], channels: [usize; 2]) -> ConvShape {
    ConvShape {
        batch,
        height: size[0],
        width: size[1],
        large_channels: channels[0],
        small_channels: channels[1],
    }
}

fn activations() -> impl Strategy<Value = Activation> {
    let all = [
        Activation::Identity,
        Activation::Relu,
        Activation::LeakyRelu(0.25),
    ];
    prop::sample::select(all.to_vec())
}

/// Thin layers, any count, and the counts around each vector and tile width.
fn channels() -> impl Strategy<Value = usize> {
    let edges = vec![7, 8, 9, 15, 16, 17, 31, 32, 33, 48];
    prop_oneof![1..=5usize, 1..40usize, prop::sample::select(edges)]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn convolutions_match(
        batch in 1..8usize,
        half in [1..8usize, 1..10usize],
        channels in [channels(), channels()],
        activation in activations(),
        seed: u64,
    ) {
        let shape = conv(batch, half.map(|half| 2 * half), channels);
        check_layer(Linear::Conv(shape), activation, seed);
        check_layer(Linear::ConvTranspose(shape), activation, seed);
    }

    #[test]
    fn convolutions_of_whole_vectors_match(
        batch in 1..5usize,
        half in [1..13usize, 1..13usize],
        vectors in [1..4usize, 1..4usize],
        is_transposed: bool,
        activation in activations(),
        seed: u64,
    ) {
        let shape = conv(batch, half.map(|half| 2 * half), vectors.map(|count| 16 * count));
        let linear = if is_transposed { Linear::ConvTranspose(shape) } else { Linear::Conv(shape) };
        check_layer(linear, activation, seed);
    }

    #[test]
    fn dense_layers_match(
        batch in 1..70usize,
        inputs in prop_oneof![channels(), 1..600usize],
        outputs in prop_oneof![channels(), 1..300usize],
        activation in activations(),
        seed: u64,
    ) {
        check_layer(Linear::Dense(DenseShape { batch, inputs, outputs }), activation, seed);
    }

    #[test]
    fn the_pixel_loss_matches(
        len in prop_oneof![1..70usize, 8000..20_000usize],
        spread in prop::sample::select(vec![0.01f32, 3.0, 30.0, 500.0]),
        seed: u64,
    ) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let logits = random(rng, len, spread);
        let targets: Vec<f32> = random(rng, len, 1.5).iter().map(|x| x.clamp(0.0, 1.0)).collect();
        let pairs = || logits.iter().zip(&targets).map(|(&l, &x)| (f64::from(l), f64::from(x)));
        let rounding = 1e-7 * pairs().map(|(l, _)| 4.0 + l.abs()).sum::<f64>();
        for likelihood in [PixelLoss::Bernoulli, PixelLoss::SquaredError, PixelLoss::Gaussian(0.5)] {
            let term = |(l, x): (f64, f64)| match (likelihood, sigmoid(l)) {
                (PixelLoss::Bernoulli, y) => (l.max(0.0) - x * l + (-l.abs()).exp().ln_1p(), y - x),
                (PixelLoss::SquaredError, y) => ((y - x).powi(2), 2.0 * (y - x) * y * (1.0 - y)),
                (PixelLoss::Gaussian(_), _) => (2.0 * (l - x).powi(2), 4.0 * (l - x)),
            };
            let (losses, slopes): (Vec<f64>, Vec<f64>) = pairs().map(term).unzip();
            let (loss, norm) = (losses.iter().sum::<f64>(), slopes.iter().map(|s| s * s).sum::<f64>().sqrt());
            for isa in Isa::all() {
                let found = likelihood.evaluate(isa, &logits, &targets, 0.5);
                prop_assert!((found.loss - loss).abs() < rounding + 3e-7 * loss);
                prop_assert!((found.gradient_norm - 0.5 * norm).abs() < 1e-5 * (1.0 + norm));
                for (&got, slope) in found.gradient.iter().zip(&slopes) {
                    prop_assert!((f64::from(got) - 0.5 * slope).abs() < 2e-7 * slope.abs().max(1.0));
                }
            }
        }
    }

    #[test]
    fn inner_products_and_their_gradient_match(
        count in 1..15usize,
        width in prop_oneof![1..40usize, 760..800usize, Just(13_000)],
        link in prop::sample::select(vec![Link::Identity, Link::Sigmoid]),
        seed: u64,
    ) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let (values, before) = (random(rng, count * width, 3.0), random(rng, count * width, 1.0));
        let wide = |values: &[f32]| {
            ndarray::ArrayView2::from_shape((count, values.len() / count), values).unwrap().mapv(f64::from)
        };
        let mixing = wide(&random(rng, count * count, 1.0));
        let y = wide(&values).mapv(|l| if link == Link::Sigmoid { sigmoid(l) } else { l });
        let added = mixing.dot(&y) * y.mapv(|y| if link == Link::Sigmoid { y * (1.0 - y) } else { 1.0 });
        for isa in Isa::all() {
            let rows = Rows { values: &values, count, link, isa };
            for (relative, y) in [(false, y.clone()), (true, &y - &y.row(0))] {
                let errors = rows.gram(relative) - y.dot(&y.t());
                prop_assert!(errors.iter().all(|error| error.abs() < 2e-5 * width as f64));
            }
            let mut gradient = before.clone();
            let norm = rows.add_mixed(mixing.view(), &mut gradient);
            prop_assert!((norm - added.pow2().sum().sqrt()).abs() < 1e-4 * (1.0 + norm));
            prop_assert!((wide(&gradient) - wide(&before) - &added).iter().all(|error| error.abs() < 1e-4));
        }
    }

    #[test]
    fn the_farthest_corner_is_that_of_a_plain_search(count in 1..70usize, seed: u64) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let (x, y) = (random(rng, count, 2.0), random(rng, count, 2.0));
        let distance = |[i, j, m]: [usize; 3]| (x[i] - x[m]).powi(2) + (y[j] - y[m]).powi(2);
        let nearest = |at: usize| (0..count).map(|m| distance([at / count, at % count, m])).fold(f32::MAX, f32::min);
        let farthest = (0..count * count).map(nearest).fold(0.0, f32::max);
        for isa in Isa::all() {
            prop_assert_eq!(distance(farthest_corner(isa, &x, &y)), farthest);
        }
    }

    #[test]
    fn adam_matches(len in prop_oneof![1..70usize, 8190..8200usize], seed: u64) {
        for isa in Isa::all() {
            let rng = &mut ChaCha8Rng::seed_from_u64(seed);
            let mut weights = random(rng, len, 1.0);
            let (mut first, mut second) = (vec![0.0; len], vec![0.0; len]);
            let mut exact: Vec<_> = weights.iter().map(|&w| (f64::from(w), 0.0, 0.0)).collect();
            for count in 1..=4 {
                let gradient = random(rng, len, 1e-3);
                let step = AdamStep { lr: 0.1, beta1: 0.9, beta2: 0.999, epsilon: 1e-4, weight_decay: 0.2, clip: 8e-4, count };
                weights = step.apply(isa, &weights, &gradient, &mut first, &mut second).to_vec();
                for (((w, m, v), &g), &got) in exact.iter_mut().zip(&gradient).zip(&weights) {
                    let g = g.clamp(-8e-4, 8e-4);
                    *m = 0.9 * *m + 0.1 * f64::from(g);
                    *v = 0.999 * *v + 0.001 * f64::from(g).powi(2);
                    let m_hat = *m / (1.0 - 0.9f64.powi(count as i32));
                    let v_hat = *v / (1.0 - 0.999f64.powi(count as i32));
                    *w -= 0.1 * (0.2 * *w + m_hat / (v_hat.sqrt() + 1e-4));
                    prop_assert!((f64::from(got) - *w).abs() < 1e-6);
                }
            }
        }
    }
}

/// Shapes large enough to be cut into several tasks, blocks and groups, with ragged ends.
fn large_layers() -> Vec<Linear> {
    let shapes = [
        conv(67, [8, 6], [24, 40]),
        conv(35, [18, 34], [3, 16]),
        conv(3, [2, 300], [6, 5]),
        conv(5, [8, 8], [136, 128]),
        conv(35, [18, 16], [16, 32]),
        conv(2, [56, 48], [16, 32]),
        conv(9, [18, 34], [3, 32]),
    ];
    let dense = Linear::Dense(DenseShape {
        batch: 67,
        inputs: 1030,
        outputs: 75,
    });
    let convs = shapes.map(|shape| [Linear::Conv(shape), Linear::ConvTranspose(shape)]);
    [convs.as_flattened(), &[dense]].concat()
}

#[test]
fn large_layers_match() {
    for linear in large_layers() {
        check_layer(linear, Activation::Relu, 0);
    }
}

fn every_path() -> Vec<Isa> {
    [Isa::all(), Isa::all_bf16()].concat()
}

#[test]
fn bf16_rounds_to_the_nearest_and_sums_in_f32() {
    let linear = Linear::Dense(DenseShape {
        batch: 1,
        inputs: 64,
        outputs: 32,
    });
    let unit = 2f32.powi(-7);
    for isa in Isa::all_bf16() {
        let layer = Layer {
            linear,
            activation: Activation::Identity,
            isa,
        };
        for (share, rounded) in [(0.49, 1.0), (0.51, 1.0 + unit)] {
            let output = layer.forward(&[1.0 + share * unit; 64], &[-1.0; 64 * 32], &[0.001; 32]);
            assert_eq!(output[..], [0.001 - 64.0 * rounded; 32], "{isa:?}");
        }
    }
}

#[test]
fn a_chain_equals_its_layers_in_turn() {
    let (outer, inner) = (conv(7, [32, 32], [3, 32]), conv(7, [16, 16], [32, 16]));
    let pairs = [
        [Linear::Conv(outer), Linear::Conv(inner)],
        [Linear::ConvTranspose(inner), Linear::ConvTranspose(outer)],
    ];
    for (linears, isa) in pairs
        .into_iter()
        .flat_map(|pair| every_path().into_iter().map(move |isa| (pair, isa)))
    {
        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        let [[x, w0, b0, _], [_, w1, b1, g]] =
            linears.map(|linear| linear.lengths().map(|len| random(rng, len, 1.0)));
        let layers = linears.map(|linear| Layer {
            linear,
            activation: Activation::Relu,
            isa,
        });
        let hidden = layers[0].forward(&x, &w0, &b0);
        let y = layers[1].forward(&hidden, &w1, &b1);
        let upper = layers[1].backward(&hidden, &w1, &y, &g, BOTH);
        let lower = layers[0].backward(&x, &w0, &hidden, &upper.input.unwrap(), BOTH);

        let (w, b) = ([w0, w1].concat(), [b0, b1].concat());
        let outputs = Chain(&layers).forward(&x, &w, &b);
        assert!(outputs[0][..] == hidden[..] && outputs[1][..] == y[..]);
        let found = Chain(&layers).backward(&x, &w, &[&hidden, &y], &g, BOTH);
        assert!(found.input.unwrap()[..] == lower.input.unwrap()[..]);
        // Sums over the batch are grouped differently.
        let expected = [
            &lower.weights.unwrap()[..],
            &upper.weights.unwrap(),
            &lower.bias,
            &upper.bias,
        ]
        .concat();
        let found = [&found.weights.unwrap()[..], &found.bias].concat();
        let largest = expected.iter().fold(0.0, |most, x| x.abs().max(most));
        assert_eq!(found.len(), expected.len());
        assert!(
            found
                .iter()
                .zip(&expected)
                .all(|(a, b)| (a - b).abs() < 1e-5 * largest),
            "{layers:?}"
        );
    }
}

#[test]
fn results_do_not_depend_on_the_thread_count() {
    for (linear, isa) in large_layers()
        .into_iter()
        .flat_map(|linear| every_path().into_iter().map(move |isa| (linear, isa)))
    {
        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        let [x, w, b, g] = linear.lengths().map(|len| random(rng, len, 1.0));
        let layer = Layer {
            linear,
            activation: Activation::LeakyRelu(0.1),
            isa,
        };
        let bits_on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
            pool.build().unwrap().install(|| {
                let y = layer.forward(&x, &w, &b);
                let d = layer.backward(&x, &w, &y, &g, BOTH);
                let loss = PixelLoss::Bernoulli
                    .evaluate(isa, &y, &g, 1.0)
                    .loss
                    .to_bits();
                let all = [&y[..], &d.input.unwrap(), &d.weights.unwrap(), &d.bias].concat();
                (all.iter().map(|x| x.to_bits()).collect::<Vec<_>>(), loss)
            })
        };
        let one = bits_on(1);
        for threads in [2, 3, 32] {
            assert!(one == bits_on(threads), "{threads} threads, {layer:?}");
        }
    }
}

#[test]
fn inner_products_do_not_depend_on_the_thread_count() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let (values, mixing) = (random(rng, 7 * 30_000, 3.0), random(rng, 49, 1.0));
    let mixing = ndarray::Array2::from_shape_vec((7, 7), mixing)
        .unwrap()
        .mapv(f64::from);
    let rows = Rows {
        values: &values,
        count: 7,
        link: Link::Sigmoid,
        isa: Isa::all()[0],
    };
    let [one, several] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        let mut gradient = values.clone();
        let found = pool.build().unwrap().install(|| {
            (
                rows.gram(false),
                rows.add_mixed(mixing.view(), &mut gradient),
            )
        });
        (found, gradient)
    });
    assert!(one == several);
}

#[test]
fn nan_is_not_swallowed() {
    for isa in every_path() {
        assert!(
            PixelLoss::Bernoulli
                .evaluate(isa, &[0.0, f32::NAN], &[1.0, 0.0], 1.0)
                .loss
                .is_nan()
        );
        for outputs in [3, 32] {
            let layer = Layer {
                linear: Linear::Dense(DenseShape {
                    batch: 1,
                    inputs: 32,
                    outputs,
                }),
                activation: Activation::Relu,
                isa,
            };
            let (mut input, ones) = ([1.0; 32], vec![1.0; 32 * outputs]);
            input[5] = f32::NAN;
            let output = layer.forward(&input, &ones, &ones[..outputs]);
            assert!(output.iter().all(|y| y.is_nan()), "{layer:?}");
        }
    }
}

#[test]
#[should_panic(expected = "operands of")]
fn a_short_operand_is_refused() {
    let layer = Layer {
        linear: Linear::Conv(conv(1, [2, 2], [1, 1])),
        activation: Activation::Relu,
        isa: Isa::all()[0],
    };
    layer.forward(&[0.0; 3], &[0.0; 16], &[0.0]);
}

#[test]
fn edges_match_their_formula_and_pass_through_a_channel() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    for shape in [
        [1, 1, 1],
        [1, 9, 3],
        [7, 1, 2],
        [5, 19, 3],
        [33, 40, 1],
        [6, 6, 4],
    ] {
        let [height, width, channels] = shape;
        let images = random(rng, 9 * height * width * channels, 0.5);
        let x = ndarray::ArrayView4::from_shape((9, height, width, channels), &images).unwrap();
        let contrast = |(n, y, z): (usize, usize, usize)| {
            let square = |c| {
                let down = x[(n, (y + 1).min(height - 1), z, c)] - x[(n, y.max(1) - 1, z, c)];
                let across = x[(n, y, (z + 1).min(width - 1), c)] - x[(n, y, z.max(1) - 1, c)];
                f64::from(down).powi(2) + f64::from(across).powi(2)
            };
            (0..channels).map(square).sum::<f64>().sqrt()
        };
        for isa in every_path() {
            let edges = Edges { shape, isa };
            let (found, strength) = (edges.contrast(&images), edges.strength(&images, 0.3));
            for (at, pixel) in ndarray::indices((9, height, width)).into_iter().enumerate() {
                let expected = (2.0 * (contrast(pixel) - 0.3).max(0.0)).tanh();
                assert!(
                    (f64::from(found[at]) - contrast(pixel)).abs() < 1e-5,
                    "{shape:?}"
                );
                assert!(
                    (f64::from(strength[at]) - expected).abs() < 1e-5,
                    "{shape:?}"
                );
            }
            let joined = edges.join(&images, &strength, 2.0);
            let [colours, doubled] = edges.split(&joined);
            assert_eq!(joined[channels], 2.0 * strength[0]);
            assert_eq!(*colours, *images);
            assert!(doubled.iter().zip(&*strength).all(|(&a, &b)| a == 2.0 * b));
        }
    }
}
