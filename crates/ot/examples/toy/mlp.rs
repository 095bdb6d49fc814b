//! A small ReLU network with Adam, written out so that the example needs no tensor library.

use ndarray::{Array2, Axis};
use rand::{Rng, RngExt};

struct Parameter {
    value: Array2<f64>,
    mean: Array2<f64>,
    square: Array2<f64>,
}

impl Parameter {
    fn update(&mut self, gradient: Array2<f64>, lr: f64, count: i32) {
        self.mean = 0.9 * &self.mean + 0.1 * &gradient;
        self.square = 0.999 * &self.square + 0.001 * gradient.pow2();
        let mean = &self.mean / (1.0 - 0.9_f64.powi(count));
        let square = &self.square / (1.0 - 0.999_f64.powi(count));
        self.value -= &(lr * mean / (square.sqrt() + 1e-8));
    }
}

pub struct Mlp {
    /// The weights and the bias of each layer.
    layers: Vec<[Parameter; 2]>,
    updates: i32,
}

impl Mlp {
    pub fn new(sizes: &[usize], rng: &mut impl Rng) -> Self {
        let layer = |sizes: &[usize]| {
            let bound = 1.0 / (sizes[0] as f64).sqrt();
            [(sizes[0], sizes[1]), (1, sizes[1])].map(|shape| Parameter {
                value: Array2::from_shape_simple_fn(shape, || rng.random_range(-bound..bound)),
                mean: Array2::zeros(shape),
                square: Array2::zeros(shape),
            })
        };
        let layers = sizes.windows(2).map(layer).collect();
        Self { layers, updates: 0 }
    }

    /// The input of each layer, and the output.
    pub fn forward(&self, x: &Array2<f64>) -> (Vec<Array2<f64>>, Array2<f64>) {
        let (mut inputs, mut output) = (Vec::new(), x.clone());
        for (index, [weights, bias]) in self.layers.iter().enumerate() {
            let input = if index == 0 {
                output
            } else {
                output.mapv(|x| x.max(0.0))
            };
            output = input.dot(&weights.value) + &bias.value;
            inputs.push(input);
        }
        (inputs, output)
    }

    /// One step of Adam, given what [`Self::forward`] returned and the gradient at the output.
    pub fn update(&mut self, inputs: &[Array2<f64>], mut gradient: Array2<f64>, lr: f64) {
        self.updates += 1;
        for ([weights, bias], input) in self.layers.iter_mut().zip(inputs).rev() {
            let below = gradient.dot(&weights.value.t()) * input.mapv(|x| f64::from(x > 0.0));
            weights.update(input.t().dot(&gradient), lr, self.updates);
            bias.update(
                gradient.sum_axis(Axis(0)).insert_axis(Axis(0)),
                lr,
                self.updates,
            );
            gradient = below;
        }
    }
}
