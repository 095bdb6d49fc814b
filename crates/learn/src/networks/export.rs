//! Adds the layers of a stack to an ONNX graph.

use unbraid_kernels::Linear;

use crate::engine::Array;
use crate::onnx::{Attribute, Type, Value};

/// One layer as plain arrays.
pub(crate) struct ExportedLayer {
    /// Its shape, for a batch of one.
    pub linear: Linear,
    /// The weights, laid out as [`Linear`] describes.
    pub weights: Array,
    pub bias: Array,
    /// The activation's slope below zero: 0 for a ReLU, and 1 for no activation.
    pub slope: f32,
    /// A scale and a shift for each channel, which follow the activation.
    pub affine: Option<[Array; 2]>,
}

/// The input and the output are flattened and channels-last. Between consecutive convolutions,
/// images stay channels-first, as ONNX needs them.
pub(crate) fn export_layers<'g>(layers: &[ExportedLayer], mut x: Value<'g>) -> Value<'g> {
    let (graph, is_dense) = (x.graph, |layer: &ExportedLayer| {
        matches!(layer.linear, Linear::Dense(_))
    });
    for run in layers.chunk_by(|a, b| is_dense(a) == is_dense(b)) {
        let image = match run[0].linear {
            Linear::Dense(_) => None,
            Linear::Conv(c) => Some([c.height, c.width, c.large_channels]),
            Linear::ConvTranspose(c) => Some([c.height / 2, c.width / 2, c.small_channels]),
        };
        x = image.map_or(x, |axes| x.per_sample(&axes).channels_first());
        for layer in run {
            x = match layer.linear {
                Linear::Dense(_) => x.op(
                    "Gemm",
                    &[&layer.weights, &layer.bias].map(|a| graph.array(a)),
                ),
                Linear::Conv(_) => convolve("Conv", x, layer),
                Linear::ConvTranspose(_) => convolve("ConvTranspose", x, layer),
            };
            x = x.leaky_relu(layer.slope);
            if let Some([scale, shift]) = &layer.affine {
                let shape: &[i64] = if is_dense(layer) { &[-1] } else { &[-1, 1, 1] };
                x = x * graph.array(scale).reshape(shape) + graph.array(shift).reshape(shape);
            }
        }
        x = image.map_or(x, |_| x.channels_last().flatten());
    }
    x
}

/// Both ONNX operators take weights as `[small, large, 4, 4]`, and ours are `[4, 4, large, small]`.
fn convolve<'g>(operator: &str, x: Value<'g>, layer: &ExportedLayer) -> Value<'g> {
    let (graph, Array { shape, values }) = (x.graph, &layer.weights);
    let ours = ndarray::ArrayView::from_shape(&**shape, values).expect("an array has its shape");
    let theirs = ours.permuted_axes(&[3, 2, 0, 1][..]);
    let kernel = graph.numbers(Type::F32, theirs.shape(), theirs.iter().map(|&w| w.into()));
    let attributes = vec![
        Attribute::ints("kernel_shape", &[4, 4]),
        Attribute::ints("strides", &[2, 2]),
        Attribute::ints("pads", &[1; 4]),
    ];
    x.apply(
        operator,
        &[kernel, graph.array(&layer.bias)],
        attributes,
        Type::F32,
    )
}
