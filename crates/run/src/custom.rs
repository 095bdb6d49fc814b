//! A regulariser that the library's user defines as a function.

use std::fmt;
use std::sync::{Arc, Mutex};

use ndarray::Array2;
use unbraid_core::panics::lock;
use unbraid_core::{Error, Failure, Matrix};
use unbraid_learn::CustomTerm;

/// What a [`CustomRegulariser`] receives at each training step.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Batch {
    /// The number of steps taken so far.
    pub step: u64,
    /// The posterior means, a row for each sample.
    pub mean: Matrix<f64>,
}

type Formula = dyn Fn(&Batch) -> Result<(f64, Matrix<f64>), Failure> + Send + Sync;

/// A term to add to any autoencoder's loss. It is logged as `custom`, and weighted by the setting
/// `custom.weight`. A run does not store it, so give it again to resume.
///
/// ```
/// use unbraid::{Context, CustomRegulariser, Matrix, TrainOptions, train};
///
/// // The mean over samples of ‖μ‖₁.
/// let sparsity = CustomRegulariser::new(|batch| {
///     let (mean, rows) = (batch.mean.as_slice(), batch.mean.rows() as f64);
///     let value = mean.iter().map(|mu| mu.abs()).sum::<f64>() / rows;
///     let gradient = mean.iter().map(|mu| mu.signum() / rows).collect();
///     Ok((value, Matrix::new(gradient, batch.mean.columns())?))
/// });
/// # let folder = tempfile::tempdir()?;
/// let mut options = TrainOptions::new("soft-discs")
///     .custom(sparsity)
///     .set("custom.weight", 0.5)
///     .set("steps", 20)
///     .out(folder.path().join("run"));
/// options.report = false;
/// assert!(train(&options, &Context::default())?.losses.get("custom").unwrap() > 0.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct CustomRegulariser(Arc<Formula>);

impl CustomRegulariser {
    /// `formula` returns the term's value, and its gradient with respect to the means. If it fails,
    /// the run saves a checkpoint of the earlier steps and ends.
    pub fn new(
        formula: impl Fn(&Batch) -> Result<(f64, Matrix<f64>), Failure> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(formula))
    }

    /// Returns the term for the trainer, and a function that gives the error if the term failed.
    pub(crate) fn term(&self) -> (CustomTerm, impl Fn() -> Option<Error> + use<>) {
        let (formula, failure) = (self.0.clone(), Arc::new(Mutex::new(None)));
        let noted = failure.clone();
        let term = move |step, mean: &Array2<f64>| {
            let batch = Batch {
                step,
                mean: Matrix::from_array(mean.clone()),
            };
            let cause = match formula(&batch) {
                Ok((value, gradient)) if gradient.view().dim() == mean.dim() => {
                    return (value, gradient.view().to_owned());
                }
                Ok((_, gradient)) => {
                    let (found, wanted) = (gradient.view().dim(), mean.dim());
                    format!("its gradient has the shape {found:?}, and the means {wanted:?}").into()
                }
                Err(cause) => cause,
            };
            let what = format!("the regulariser at step {step}");
            *lock(&noted) = Some(Error::Callback { what, cause });
            (f64::NAN, Array2::zeros(mean.dim()))
        };
        let ask = move || lock(&failure).take();
        (Arc::new(term), ask)
    }
}

impl fmt::Debug for CustomRegulariser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CustomRegulariser")
    }
}
