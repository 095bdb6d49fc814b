//! Convolutions, transposed convolutions and dense layers, as products.

use cubecl::prelude::*;
use unbraid_kernels::Linear;

use crate::buffer::Buffer;
use crate::grid::{self, THREADS, index};
use crate::product::{Finish, Product, View};
use crate::sums::{Partial, add_parts, add_rows, row_parts};

/// A linear map, with the bias and the activation that may follow it. The weights are laid out as
/// on the CPU.
#[derive(Clone, Copy, Debug)]
pub struct Layer {
    /// The map of one run.
    pub linear: Linear,
    /// Whether the transpose of that map is applied in its place.
    pub is_transposed: bool,
    /// The slope of the leaky ReLU below zero. It must be 1 if there is no bias.
    pub slope: f32,
}

impl Layer {
    /// Whether it goes from a convolution's small images to its large ones, or from a dense
    /// matrix's columns to its rows.
    fn goes_up(self) -> bool {
        matches!(self.linear, Linear::ConvTranspose(_)) != self.is_transposed
    }

    /// The product that applies the map in this direction.
    fn product(self, goes_up: bool) -> Product {
        let [a, b, c] = match (self.linear, goes_up) {
            (Linear::Dense(d), _) => {
                let [a, c] = if goes_up {
                    [d.outputs, d.inputs]
                } else {
                    [d.inputs, d.outputs]
                };
                [
                    View::rows(d.batch, a),
                    View::rows(d.inputs, d.outputs),
                    View::rows(d.batch, c),
                ]
            }
            (Linear::Conv(c) | Linear::ConvTranspose(c), true) => [
                View::neighbours(c),
                View::corner_weights(c),
                View::corners(c),
            ],
            (Linear::Conv(c) | Linear::ConvTranspose(c), false) => {
                let patches = View::patches(c);
                [
                    patches,
                    View::rows(patches.columns, c.small_channels),
                    View::rows(patches.rows, c.small_channels),
                ]
            }
        };
        Product {
            a,
            b,
            c,
            transposes_a: false,
            transposes_b: goes_up,
            parts: 1,
        }
    }

    /// The product of the large side and the small side, which gives the weights' gradient.
    fn weight_product(self) -> Product {
        let Product { a, b, c, .. } = self.product(false);
        Product {
            a,
            b: c,
            c: b,
            transposes_a: true,
            transposes_b: false,
            parts: parts(a.rows, b.len),
        }
    }

    fn apply(
        self,
        goes_up: bool,
        input: &Buffer,
        weights: &Buffer,
        finish: Finish,
        runs: usize,
    ) -> Buffer {
        let product = self.product(goes_up);
        let output = input.sibling(runs * product.c.len);
        product.launch([input, weights, &output], finish, runs);
        output
    }
}

/// The number of parts in which to sum each of a product's `entries`, each of which has `terms` terms.
fn parts(terms: usize, entries: usize) -> usize {
    const MOST_VALUES: usize = 1 << 20;
    (terms / 256).min(MOST_VALUES / entries).clamp(1, 128)
}

/// Layers that each feed the next, with their weights and any biases.
pub struct Chain {
    /// Each layer, its weights and its bias.
    pub layers: Vec<(Layer, Buffer, Option<Buffer>)>,
    /// The number of runs, each of which has its own weights.
    pub runs: usize,
}

/// The gradients of a [`Chain`].
pub struct ChainGradients {
    /// At the input, if it was asked for.
    pub input: Option<Buffer>,
    /// At each layer's weights and then at its bias, if it has one. Empty unless they were asked for.
    pub parameters: Vec<Buffer>,
}

impl Chain {
    /// The most layers. The gradients of all their biases are summed in one launch.
    pub const MOST_LAYERS: usize = 8;

    /// Each layer's output.
    pub fn forward(&self, input: &Buffer) -> Vec<Buffer> {
        let mut outputs: Vec<Buffer> = Vec::new();
        for (layer, weights, bias) in &self.layers {
            assert!(bias.is_some() || layer.slope == 1.0);
            let finish = bias
                .as_ref()
                .map_or(Finish::Store, |bias| Finish::Activate {
                    bias,
                    slope: layer.slope,
                });
            let input = outputs.last().unwrap_or(input);
            outputs.push(layer.apply(layer.goes_up(), input, weights, finish, self.runs));
        }
        outputs
    }

    /// Back-propagates `gradient`, which is taken at the last of the `outputs`.
    pub fn backward(
        &self,
        input: &Buffer,
        outputs: &[Buffer],
        gradient: &Buffer,
        wanted: unbraid_kernels::Wanted,
    ) -> ChainGradients {
        let last = self.layers.len() - 1;
        // The gradient at each layer's linear map, from the last layer to the first.
        let mut deltas = vec![masked(gradient, &outputs[last], self.layers[last].0.slope)];
        let mut at_input = None;
        for (at, (layer, weights, _)) in self.layers.iter().enumerate().rev() {
            let back = |finish| {
                layer.apply(
                    !layer.goes_up(),
                    &deltas[last - at],
                    weights,
                    finish,
                    self.runs,
                )
            };
            match at.checked_sub(1) {
                Some(below) => {
                    let delta = back(Finish::Mask {
                        outputs: &outputs[below],
                        slope: self.layers[below].0.slope,
                    });
                    deltas.push(delta);
                }
                None => at_input = wanted.input.then(|| back(Finish::Store)),
            }
        }
        deltas.reverse();
        let inputs = Vec::from_iter([input].into_iter().chain(outputs));
        ChainGradients {
            input: at_input,
            parameters: if wanted.weights {
                self.parameter_gradients(&inputs, &deltas)
            } else {
                Vec::new()
            },
        }
    }

    fn parameter_gradients(&self, inputs: &[&Buffer], deltas: &[Buffer]) -> Vec<Buffer> {
        let runs = self.runs;
        // The length and the number of parts of each array.
        let mut shapes = Vec::new();
        for ((layer, _, bias), delta) in self.layers.iter().zip(deltas) {
            let product = layer.weight_product();
            shapes.push((product.c.len, product.parts));
            shapes.extend(bias.iter().map(|bias| {
                (
                    bias.share(runs),
                    row_parts(delta.share(runs), bias.share(runs)),
                )
            }));
        }
        let (sums, targets) = inputs[0].sibling_in_parts(shapes.iter().map(|(len, _)| runs * len));
        let (scratch, sources) =
            inputs[0].sibling_in_parts(shapes.iter().map(|(len, parts)| runs * parts * len));
        let arrays = Vec::from_iter((0..shapes.len()).map(|at| Partial {
            source: sources[at],
            parts: shapes[at].1,
            target: targets[at],
            len: shapes[at].0,
        }));

        let (mut next, mut biases, mut unfinished) =
            (arrays.iter().copied(), Vec::new(), Vec::new());
        for (((layer, _, bias), input), delta) in self.layers.iter().zip(inputs).zip(deltas) {
            let weights = next.next().expect("one for each array");
            let target = match weights.parts {
                1 => sums.view(weights.target, runs * weights.len),
                parts => {
                    unfinished.push(weights);
                    scratch.view(weights.source, runs * parts * weights.len)
                }
            };
            let [large, small] = if layer.goes_up() {
                [delta, *input]
            } else {
                [*input, delta]
            };
            layer
                .weight_product()
                .launch([large, small, &target], Finish::Store, runs);
            biases.extend(
                bias.iter()
                    .zip(&mut next)
                    .map(|(_, sums)| (delta.clone(), sums)),
            );
        }
        if !biases.is_empty() {
            add_rows(&biases, &scratch, runs);
        }
        unfinished.extend(biases.iter().map(|&(_, sums)| sums));
        if !unfinished.is_empty() {
            add_parts(&unfinished, &scratch, &sums, runs);
        }
        arrays
            .iter()
            .map(|array| sums.view(array.target, runs * array.len))
            .collect()
    }
}

/// The gradient before an activation, from the one at its `outputs`.
fn masked(gradient: &Buffer, outputs: &Buffer, slope: f32) -> Buffer {
    if slope == 1.0 {
        return gradient.clone();
    }
    let (len, masked) = (gradient.len(), gradient.sibling(gradient.len()));
    mask::launch(
        gradient.client(),
        grid::values(len, 1),
        grid::threads(THREADS),
        gradient.arg(),
        outputs.arg(),
        masked.arg(),
        slope,
        len,
    );
    masked
}

#[cube(launch)]
fn mask(gradient: &[f32], outputs: &[f32], masked: &mut [f32], slope: f32, len: usize) {
    let at = index();
    if at < len {
        masked[at] = select(outputs[at] > 0.0, gradient[at], slope * gradient[at]);
    }
}

/// `YYᵀ` for each run's `Y`, which has `count` rows.
pub fn gram(rows: &Buffer, count: usize, runs: usize) -> Buffer {
    let (y, c) = (
        View::rows(count, rows.share(runs * count)),
        View::rows(count, count),
    );
    let parts = parts(y.columns, c.len);
    let partial = rows.sibling(runs * parts * c.len);
    Product {
        a: y,
        b: y,
        c,
        transposes_a: false,
        transposes_b: true,
        parts,
    }
    .launch([rows, rows, &partial], Finish::Store, runs);
    if parts == 1 {
        return partial;
    }
    let sum = rows.sibling(runs * c.len);
    add_parts(
        &[Partial {
            source: 0,
            parts,
            target: 0,
            len: c.len,
        }],
        &partial,
        &sum,
        runs,
    );
    sum
}
