//! A small network that predicts factors from images, to measure what a decoder's images show.

use ndarray::{Array2, ArrayView2};
use unbraid_core::schedule::Progress;
use unbraid_data::Dataset;
use unbraid_kernels::Isa;

use crate::engine::{AdamConfig, Destination, Inputs, Step, cpu, from_array, to_array};
use crate::networks::Stack;
use crate::random::{Purpose, below, stream};
use crate::samples::Samples;

const HIDDEN: usize = 128;
const BATCH: usize = 64;
const STEPS: u64 = 2000;
const LR: f64 = 1e-3;

/// A regression from images to factors. It is a measuring tool, so its training has no settings and
/// no log.
pub struct FactorRegressor(Stack);

impl FactorRegressor {
    /// Fits `targets` by least squares. They have a row for each of the `rows`, and NaN for a
    /// missing value.
    ///
    /// `proceed` is called with the share of the work that is done, and stops it by returning an
    /// error.
    pub fn fit<E>(
        data: &dyn Dataset,
        rows: &[usize],
        targets: ArrayView2<f32>,
        isa: Isa,
        proceed: impl Fn(f64) -> Result<(), E>,
    ) -> Result<Self, E> {
        let widths = [data.form().values(), HIDDEN, HIDDEN, targets.ncols()];
        let rng = &mut stream(0, Purpose::FactorRegressor, 0);
        let mut stack = Stack::mlp("regressor", &widths, isa, rng);
        let device = cpu().autodiff();
        for step in 0..STEPS {
            let drawn = Vec::from_iter((0..BATCH).map(|_| below(rows.len(), rng)));
            let images = Samples::gather(data, &Vec::from_iter(drawn.iter().map(|&at| rows[at])));
            let wanted = targets.select(ndarray::Axis(0), &drawn);
            let [wanted, is_known] = [
                wanted.mapv(|y| if y.is_nan() { 0.0 } else { y }),
                wanted.mapv(|y| f32::from(!y.is_nan())),
            ]
            .map(|array| from_array(array.view(), &device));
            let errors = (stack.forward(images.tensor(&device)) - wanted) * is_known;
            let (done, progress) = (step as f64 / STEPS as f64, Progress { step, steps: STEPS });
            let gradients = &mut [errors.square().mean().backward()];
            let mut inputs = Inputs::new(Destination::Cpu);
            AdamConfig::DEFAULT.draw("adam", LR * (1.0 - done), progress, &mut inputs);
            AdamConfig::DEFAULT.update("adam", isa, &mut stack, gradients, &Step::on_cpu(&inputs));
            proceed(done)?;
        }
        Ok(Self(stack))
    }

    /// The predicted factors of each image.
    pub fn predict(&self, images: &Samples) -> Array2<f32> {
        to_array(self.0.forward(images.tensor(&cpu())))
    }
}
