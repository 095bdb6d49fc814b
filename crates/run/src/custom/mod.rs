//! A regulariser that the library's user defines as a function.

mod check;

use std::fmt;
use std::sync::{Arc, Mutex};

use unbraid_core::panics::lock;
use unbraid_core::{Error, Failure};
use unbraid_learn::CustomTerm;
pub use unbraid_learn::{CustomBatch as Batch, Gradients};

use check::{Formula, Schedule};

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
pub struct CustomRegulariser {
    formula: Arc<Formula>,
    /// When the gradients are to be compared with finite differences, if at all.
    checks: Option<Arc<Schedule>>,
}

impl CustomRegulariser {
    /// `formula` returns the term's value and its [`Gradients`], or a matrix if the means alone have
    /// a gradient. If it fails, the run saves a checkpoint of the earlier steps and ends.
    ///
    /// Its first gradients are compared with finite differences, and a mismatch is such a failure.
    pub fn new<G: Into<Gradients>>(
        formula: impl Fn(&Batch) -> Result<(f64, G), Failure> + Send + Sync + 'static,
    ) -> Self {
        let formula = move |batch: &Batch| formula(batch).map(|(value, g)| (value, g.into()));
        Self {
            formula: Arc::new(formula),
            checks: Some(Arc::default()),
        }
    }

    /// Skips the comparison with finite differences. This is for a term that draws random numbers,
    /// or whose gradient differs on purpose, as with a stopped gradient.
    #[must_use]
    pub fn unchecked(self) -> Self {
        Self {
            checks: None,
            ..self
        }
    }

    fn evaluate(&self, batch: &Batch) -> Result<(f64, Gradients), Failure> {
        let (value, gradients) = (self.formula)(batch)?;
        check::shapes(batch, &gradients)?;
        let is_due = |checks: &Arc<Schedule>| checks.is_due(&gradients);
        if value.is_finite() && self.checks.as_ref().is_some_and(is_due) {
            check::against_differences(&*self.formula, batch, value, &gradients)?;
            self.checks
                .iter()
                .for_each(|checks| checks.passed(&gradients));
        }
        Ok((value, gradients))
    }

    /// Returns the term for the trainer, and a function that gives the error if the term failed.
    pub(crate) fn term(&self) -> (CustomTerm, impl Fn() -> Option<Error> + use<>) {
        let (regulariser, failure) = (self.clone(), Arc::new(Mutex::new(None)));
        let noted = failure.clone();
        let term = move |batch: &Batch| {
            regulariser.evaluate(batch).unwrap_or_else(|cause| {
                let what = format!("the regulariser at step {}", batch.step);
                *lock(&noted) = Some(Error::Callback { what, cause });
                (f64::NAN, Gradients::default())
            })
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
