//! The layers, and the code between the encoder and the decoder.

use unbraid_learn::{Array, LOG_VARIANCE_RANGE, Linear, Plan, PlannedLayer};

use super::graph::{Graph, Type, Value};
use super::proto::Attribute;

const CHANNELS_FIRST: [i64; 4] = [0, 3, 1, 2];
pub(super) const CHANNELS_LAST: [i64; 4] = [0, 2, 3, 1];

/// The means, and the log variances if there are any.
pub(super) fn encode<'g>(
    plan: &Plan,
    inputs: Value<'g>,
    latents: usize,
) -> (Value<'g>, Option<Value<'g>>) {
    let outputs = forward(&plan.encoder, inputs);
    if plan.codebook.is_some() {
        return (admit(plan, outputs), None);
    }
    if plan.is_bounded {
        return (outputs, None);
    }
    let [low, high] = LOG_VARIANCE_RANGE.map(f64::from);
    let log_variance = outputs.narrow(1, latents, latents).clamp(low, high);
    (outputs.narrow(1, 0, latents), Some(log_variance))
}

pub(super) fn decode<'g>(plan: &Plan, codes: Value<'g>) -> Value<'g> {
    let codes = if plan.is_bounded {
        codes.clamp(-1.0, 1.0)
    } else {
        admit(plan, codes)
    };
    forward(&plan.decoder, codes)
}

/// Rounds each latent to the nearest value in its row of the codebook.
fn admit<'g>(plan: &Plan, z: Value<'g>) -> Value<'g> {
    let Some(codebook) = &plan.codebook else {
        return z;
    };
    let (graph, book) = (z.graph, constant(z.graph, codebook));
    let distances = (z.reshape(&[0, 0, 1]) - book).op("Abs", &[]);
    let starts = graph.indices((0..codebook.shape[0]).map(|j| (j * codebook.shape[1]) as i64));
    let nearest = distances.best("ArgMin", 2).reshape(&[0, 0]) + starts;
    book.reshape(&[-1]).along("Gather", &[nearest], 0)
}

/// Images come in and go out channels first, as ONNX's convolutions want them. Between the
/// convolutions and the dense layers they are turned, since ours were trained channels last.
fn forward<'g>(layers: &[PlannedLayer], mut x: Value<'g>) -> Value<'g> {
    let mut previous = None;
    for layer in layers {
        x = match (previous, layer.linear) {
            (Some(Linear::Conv(_)), Linear::Dense(dense)) => x
                .transpose(&CHANNELS_LAST)
                .reshape(&[0, dense.inputs as i64]),
            (Some(Linear::Dense(_)), Linear::ConvTranspose(conv)) => {
                let shape = [0, conv.height / 2, conv.width / 2, conv.small_channels];
                x.reshape(&shape.map(|len| len as i64))
                    .transpose(&CHANNELS_FIRST)
            }
            _ => x,
        };
        let bias = constant(x.graph, &layer.bias);
        x = match layer.linear {
            Linear::Dense(_) => x.op("Gemm", &[constant(x.graph, &layer.weights), bias]),
            Linear::Conv(_) => convolve("Conv", x, &layer.weights, bias),
            Linear::ConvTranspose(_) => convolve("ConvTranspose", x, &layer.weights, bias),
        };
        x = match layer.slope {
            0.0 => x.op("Relu", &[]),
            1.0 => x,
            slope => x.op("Max", &[x * f64::from(slope)]),
        };
        if let Some(affine) = &layer.affine {
            let shape: &[i64] = if let Linear::Dense(_) = layer.linear {
                &[-1]
            } else {
                &[-1, 1, 1]
            };
            let [a, b] = affine
                .each_ref()
                .map(|array| constant(x.graph, array).reshape(shape));
            x = x * a + b;
        }
        previous = Some(layer.linear);
    }
    x
}

/// Both operators take `[small, large, 4, 4]`, where ours are `[4, 4, large, small]`.
fn convolve<'g>(operator: &str, x: Value<'g>, weights: &Array, bias: Value<'g>) -> Value<'g> {
    let ours = ndarray::ArrayView::from_shape(&*weights.shape, &weights.values);
    let theirs = ours
        .expect("an array has its shape")
        .permuted_axes(&[3, 2, 0, 1][..]);
    let kernel = x
        .graph
        .numbers(Type::F32, theirs.shape(), theirs.iter().map(|&w| w.into()));
    let attributes = vec![
        Attribute::ints("kernel_shape", &[4, 4]),
        Attribute::ints("strides", &[2, 2]),
        Attribute::ints("pads", &[1; 4]),
    ];
    x.apply(operator, &[kernel, bias], attributes, Type::F32)
}

pub(super) fn constant<'g>(graph: &'g Graph, array: &Array) -> Value<'g> {
    graph.numbers(
        Type::F32,
        &array.shape,
        array.values.iter().map(|&value| value.into()),
    )
}

pub(super) fn channels_first(images: Value) -> Value {
    images.transpose(&CHANNELS_FIRST)
}
