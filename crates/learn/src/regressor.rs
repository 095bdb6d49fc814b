//! A small network that reads numbers from images, to judge what a decoder draws.

use ndarray::{Array2, ArrayView2};
use rand::RngExt;
use unbraid_core::schedule::Progress;
use unbraid_data::Dataset;
use unbraid_kernels::{Activation, Isa};

use crate::adam::{Adam, Recipe};
use crate::networks::{Init, Stack, Style, dense};
use crate::ops::{cpu, from_array, to_array};
use crate::random::{Purpose, stream};
use crate::samples::Samples;

const HIDDEN: usize = 128;
const BATCH: usize = 64;
const STEPS: u64 = 2000;
const LR: f64 = 1e-3;

/// It is a measuring tool, so its recipe is fixed and it leaves no log.
pub struct FactorRegressor(Stack);

impl FactorRegressor {
    /// Fits `targets` by least squares. They have a row for each of the `rows`, and NaN for a gap.
    ///
    /// `proceed` hears the share of the work that is done, and can stop it.
    pub fn fit<E>(
        data: &dyn Dataset,
        rows: &[usize],
        targets: ArrayView2<f32>,
        isa: Isa,
        proceed: impl Fn(f64) -> Result<(), E>,
    ) -> Result<Self, E> {
        let widths = [data.form().values(), HIDDEN, HIDDEN, targets.ncols()];
        let layers = Vec::from_iter(widths.windows(2).map(|pair| dense(pair[0], pair[1])));
        let style = Style {
            init: Init::Glorot,
            between: Activation::Relu,
            isa,
        };
        let rng = &mut stream(0, Purpose::FactorRegressor, 0);
        let mut stack = Stack::new("reader", &layers, style, rng);
        let (mut adam, device) = (
            Adam::new(isa, Recipe::ADAM, stack.parameters()),
            cpu().autodiff(),
        );
        for step in 0..STEPS {
            let draw = |_| rng.random_range(0..rows.len() as u64) as usize;
            let drawn = Vec::from_iter((0..BATCH).map(draw));
            let images = Samples::gather(data, &Vec::from_iter(drawn.iter().map(|&at| rows[at])));
            let wanted = targets.select(ndarray::Axis(0), &drawn);
            let [wanted, is_known] = [
                wanted.mapv(|y| if y.is_nan() { 0.0 } else { y }),
                wanted.mapv(|y| f32::from(!y.is_nan())),
            ]
            .map(|array| from_array(array.view(), &device));
            let errors = (stack.forward(images.tensor(&device)) - wanted) * is_known;
            let (done, progress) = (step as f64 / STEPS as f64, Progress { step, steps: STEPS });
            let gradients = &mut errors.square().mean().backward();
            adam.update(
                stack.parameters_mut(),
                gradients,
                LR * (1.0 - done),
                progress,
            );
            proceed(done)?;
        }
        Ok(Self(stack))
    }

    /// The numbers of each image.
    pub fn read(&self, images: &Samples) -> Array2<f32> {
        to_array(self.0.forward(images.tensor(&cpu())))
    }
}
