//! The preprocessing and postprocessing in an image model's ONNX graph: cropping, resizing and
//! scaling.

use std::f64::consts::PI;

use unbraid_data::{AspectFit, Filter, ImageShape, Preparation};
use unbraid_learn::onnx::{BATCH, Graph, Type, Value};

/// Pillow rounds its Lanczos weights to multiples of `1 / UNIT`.
const UNIT: f64 = (1 << 22) as f64;
const LOBES: f64 = 3.0;

/// Declares the input `images`, and returns them prepared and flattened for the encoder.
pub(super) fn input(
    graph: &Graph,
    shape: ImageShape,
    preparation: Preparation,
    fixed_size: bool,
) -> Value<'_> {
    let axes = match fixed_size {
        true => [BATCH, Ok(shape.height), Ok(shape.width), Ok(shape.channels)],
        false => [BATCH, Err("height"), Err("width"), Ok(shape.channels)],
    };
    // Doubles hold every sum of the resizing exactly, so the graph rounds as our own resizing does.
    let wide = if fixed_size { Type::F32 } else { Type::F64 };
    let levels = match preparation.common_ranges(shape.channels) {
        None => graph.input("images", Type::U8, &axes).cast(wide),
        Some(ranges) => {
            let values = graph.input("images", Type::F32, &axes).cast(Type::F64);
            let lows = ranges.iter().map(|[low, _]| *low);
            let gains = ranges.iter().map(|[low, high]| 255.0 / (high - low));
            let lows = graph.numbers(Type::F64, &[shape.channels], lows);
            let gains = graph.numbers(Type::F64, &[shape.channels], gains);
            let raised = (values - lows) * gains + 0.5;
            raised.floor().clamp(0.0, 255.0).cast(wide)
        }
    };
    let mut levels = levels.channels_first();
    if !fixed_size {
        levels = resize(levels, shape, preparation).cast(Type::F32);
    }
    if preparation.red {
        levels = redden(levels);
    }
    (levels / 255.0).channels_last().flatten()
}

/// Turns a grey image red by zeroing its other channels. A coloured image is unchanged.
fn redden(levels: Value) -> Value {
    let (graph, differences) = (levels.graph, levels - levels.narrow(1, 0, 1));
    let colour = (differences.op("Abs", &[])).op("ReduceSum", &[graph.indices([1, 2, 3])]);
    let red = graph.numbers(Type::F32, &[1, 3, 1, 1], [1.0, 0.0, 0.0]);
    levels * (colour + red).clamp(0.0, 1.0)
}

/// Declares the output `reconstruction`, from flattened `pixels` between 0 and 1.
pub(super) fn output(pixels: Value, shape: ImageShape, preparation: Preparation) {
    let graph = pixels.graph;
    let mut pixels = pixels.per_sample(&[shape.height, shape.width, shape.channels]);
    if let Some(ranges) = preparation.common_ranges(shape.channels) {
        let sides = [shape.channels];
        let spans = graph.numbers(
            Type::F32,
            &sides,
            ranges.iter().map(|[low, high]| high - low),
        );
        let lows = graph.numbers(Type::F32, &sides, ranges.iter().map(|[low, _]| *low));
        pixels = pixels * spans + lows;
    }
    let axes = [BATCH, Ok(shape.height), Ok(shape.width), Ok(shape.channels)];
    graph.output("reconstruction", pixels, &axes);
}

/// Resizes by one matrix product for the rows and one for the columns. The graph computes both
/// matrices from the size of its input.
fn resize(levels: Value, to: ImageShape, preparation: Preparation) -> Value {
    let sizes = levels
        .apply("Shape", &[], Vec::new(), Type::I64)
        .cast(Type::F64);
    let [h, w] = [2, 3].map(|axis| sizes.narrow(0, axis, 1).op("Squeeze", &[]));
    let (height, width) = (to.height as f64, to.width as f64);
    // The size of the crop. Each side is the length that the target's aspect ratio needs, capped at
    // the image's own.
    let kept = match preparation.fit {
        AspectFit::Stretch => [h, w],
        AspectFit::Crop => {
            [(h, w * height, width), (w, h * width, height)].map(|(side, length, per)| {
                let nearest = ((length * 2.0 + per) / (2.0 * per)).floor();
                nearest.op("Max", &[side.scalar(1.0)]).op("Min", &[side])
            })
        }
    };
    let rows = weights(preparation.filter, h, kept[0], to.height);
    let columns = weights(preparation.filter, w, kept[1], to.width).transpose(&[1, 0]);
    let across = levels.op("MatMul", &[columns]);
    match preparation.filter {
        Filter::Area => {
            let (sums, area) = (rows.op("MatMul", &[across]), kept[0] * kept[1]);
            ((sums * 2.0 + area) / (area * 2.0)).floor()
        }
        Filter::Lanczos => level(rows.op("MatMul", &[level(across)])),
    }
}

fn level(sums: Value) -> Value {
    (sums / UNIT + 0.5).floor().clamp(0.0, 255.0)
}

/// The weight of each input pixel in each output pixel, as `[new, side]`. Only the central `old` of
/// the `side` input pixels are used.
fn weights<'g>(filter: Filter, side: Value<'g>, old: Value<'g>, new: usize) -> Value<'g> {
    let (zero, one) = (side.scalar(0.0), side.scalar(1.0));
    let j = zero.op("Range", &[side, one]) - ((side - old) / 2.0).floor();
    let i = side
        .graph
        .numbers(Type::F64, &[new, 1], (0..new).map(|i| i as f64));
    let new = new as f64;
    match filter {
        Filter::Area => {
            let end = ((j + 1.0) * new).op("Min", &[(i + 1.0) * old]);
            (end - (j * new).op("Max", &[i * old])).op("Max", &[zero])
        }
        Filter::Lanczos => {
            let scale = old / new;
            let x = ((j - (i + 0.5) * scale + 0.5) / scale.op("Max", &[one])).op("Abs", &[]);
            let below = |a: Value<'g>, b| a.test("Less", &[b]).cast(Type::F64);
            let inside = below(x, side.scalar(LOBES)) * below(zero - 1.0, j) * below(j, old);
            // A tiny floor avoids the division by zero in sinc(0).
            let angle = x.op("Max", &[side.scalar(1e-12)]) * PI;
            let sinc = |angle: Value<'g>| angle.op("Sin", &[]) / angle;
            let kernel = sinc(angle) * sinc(angle / LOBES) * inside;
            let total = kernel.op("ReduceSum", &[side.graph.indices([1])]);
            (kernel / total * UNIT + 0.5).floor()
        }
    }
}
