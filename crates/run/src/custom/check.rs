//! Checks the gradients of a custom regulariser: their shapes, and their values against finite
//! differences.

use std::sync::atomic::{AtomicU8, Ordering};

use ndarray::Array2;
use unbraid_core::{Failure, Matrix};
use unbraid_learn::random::{Purpose, normals};
use unbraid_learn::{CustomBatch as Batch, Gradients};

pub(super) type Formula = dyn Fn(&Batch) -> Result<(f64, Gradients), Failure> + Send + Sync;

/// The lengths of the steps that are tried, relative to the values. A short one suits a term with
/// kinks, and a long one a term that is computed in `f32`. One match is enough.
const STEPS: [f64; 5] = [1e-5, 1e-3, 1e-2, 1e-1, 1e-7];
/// The largest relative error that counts as a match.
const TOLERANCE: f64 = 0.03;
/// The number of random directions in which each part of the batch is moved.
const DIRECTIONS: u64 = 3;

const ADVICE: &str = "If that is intended, turn this check off: check_gradient=False in Python, or \
                      unchecked() in Rust";

/// A part of a batch that may have a gradient.
#[derive(Clone, Copy)]
enum Part {
    Mean,
    LogVariance,
    Sample,
    Reconstructions,
}

impl Part {
    const ALL: [Self; 4] = [
        Self::Mean,
        Self::LogVariance,
        Self::Sample,
        Self::Reconstructions,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Mean => "means",
            Self::LogVariance => "log variances",
            Self::Sample => "samples",
            Self::Reconstructions => "reconstructions",
        }
    }

    fn shape(self, batch: &Batch) -> Option<(usize, usize)> {
        match self {
            Self::Mean | Self::Sample => Some(batch.mean.view().dim()),
            Self::LogVariance => Some(batch.log_variance.as_ref()?.view().dim()),
            Self::Reconstructions => Some(batch.reconstructions.view().dim()),
        }
    }

    fn values(self, batch: &Batch) -> Option<Array2<f64>> {
        match self {
            Self::Mean => Some(batch.mean.view().to_owned()),
            Self::LogVariance => Some(batch.log_variance.as_ref()?.view().to_owned()),
            Self::Sample => Some(batch.sample.view().to_owned()),
            Self::Reconstructions => Some(batch.reconstructions.view().mapv(f64::from)),
        }
    }

    /// A copy of the `batch` in which this part has other `values`.
    fn replaced(self, batch: &Batch, values: Array2<f64>) -> Batch {
        let mut batch = batch.clone();
        match self {
            Self::Mean => batch.mean = Matrix::from_array(values),
            Self::LogVariance => batch.log_variance = Some(Matrix::from_array(values)),
            Self::Sample => batch.sample = Matrix::from_array(values),
            Self::Reconstructions => {
                batch.reconstructions = Matrix::from_array(values.mapv(|x| x as f32));
            }
        }
        batch
    }

    fn code_gradient(self, gradients: &Gradients) -> Option<&Matrix<f64>> {
        match self {
            Self::Mean => gradients.mean.as_ref(),
            Self::LogVariance => gradients.log_variance.as_ref(),
            Self::Sample => gradients.sample.as_ref(),
            Self::Reconstructions => None,
        }
    }

    fn gradient_shape(self, gradients: &Gradients) -> Option<(usize, usize)> {
        match self {
            Self::Reconstructions => Some(gradients.reconstructions.as_ref()?.view().dim()),
            _ => Some(self.code_gradient(gradients)?.view().dim()),
        }
    }

    fn gradient(self, gradients: &Gradients) -> Option<Array2<f64>> {
        match self {
            Self::Reconstructions => {
                Some(gradients.reconstructions.as_ref()?.view().mapv(f64::from))
            }
            _ => Some(self.code_gradient(gradients)?.view().to_owned()),
        }
    }
}

/// Refuses a gradient whose shape is not that of its part of the `batch`.
pub(super) fn shapes(batch: &Batch, gradients: &Gradients) -> Result<(), Failure> {
    for part in Part::ALL {
        let name = part.name();
        let message = match (part.gradient_shape(gradients), part.shape(batch)) {
            (Some(_), None) => {
                format!("it has a gradient for the {name}, but this method has none")
            }
            (Some(found), Some(wanted)) if found != wanted => {
                format!("its gradient has the shape {found:?}, and the {name} {wanted:?}")
            }
            _ => continue,
        };
        return Err(message.into());
    }
    Ok(())
}

/// Decides which gradients are compared with finite differences: the first, and the first that is
/// not zero, since a term may be flat when training starts.
#[derive(Default)]
pub(super) struct Schedule(AtomicU8);

impl Schedule {
    const NONE_CHECKED: u8 = 0;
    const ZERO_CHECKED: u8 = 1;
    const DONE: u8 = 2;

    pub fn is_due(&self, gradients: &Gradients) -> bool {
        match self.0.load(Ordering::Relaxed) {
            Self::NONE_CHECKED => true,
            Self::ZERO_CHECKED => !is_zero(gradients),
            _ => false,
        }
    }

    pub fn passed(&self, gradients: &Gradients) {
        let state = if is_zero(gradients) {
            Self::ZERO_CHECKED
        } else {
            Self::DONE
        };
        self.0.store(state, Ordering::Relaxed);
    }
}

fn is_zero(gradients: &Gradients) -> bool {
    let mut all = Part::ALL.iter().filter_map(|part| part.gradient(gradients));
    all.all(|gradient| gradient.iter().all(|&g| g == 0.0))
}

/// Refuses `gradients` that do not predict how the term changes from its `value` at `batch`.
pub(super) fn against_differences(
    formula: &Formula,
    batch: &Batch,
    value: f64,
    gradients: &Gradients,
) -> Result<(), Failure> {
    for part in Part::ALL {
        let Some(values) = part.values(batch) else {
            continue;
        };
        let gradient = (part.gradient(gradients)).unwrap_or_else(|| Array2::zeros(values.dim()));
        let mut best = f64::INFINITY;
        for step in STEPS {
            best = best.min(mismatch(formula, batch, part, [&values, &gradient], step)?);
            if best <= TOLERANCE {
                break;
            }
        }
        if best <= TOLERANCE {
            continue;
        }
        let message = match formula(batch)?.0 == value {
            true => format!(
                "its gradient with respect to the {} differs from finite differences of its value by \
                 {:.0}%. Check the signs and factors, such as the division by the batch's size. {ADVICE}",
                part.name(),
                100.0 * best.min(2.0)
            ),
            false => format!(
                "it gives two values for the same batch, so its gradient cannot be checked. {ADVICE}"
            ),
        };
        return Err(message.into());
    }
    Ok(())
}

/// The relative error of the changes that `gradient` predicts, when the `values` of one part move
/// in random directions. It is infinite if the step is too short to tell.
fn mismatch(
    formula: &Formula,
    batch: &Batch,
    part: Part,
    [values, gradient]: [&Array2<f64>; 2],
    step: f64,
) -> Result<f64, Failure> {
    let (mut error, mut found, mut predicted) = (0.0, 0.0, 0.0);
    for direction in 0..DIRECTIONS {
        // A relative change keeps a value's sign, and so keeps it within the domain of a logarithm.
        let mut noise = normals(0, Purpose::Probe, direction);
        let change = values.mapv(|x| x * step * f64::from(noise.next().expect("endless").tanh()));
        let [up, down] =
            [values + &change, values - &change].map(|moved| part.replaced(batch, moved));
        // The change is read back, since storing it may have rounded it.
        let [above, below] = [&up, &down].map(|moved| part.values(moved).expect("the same part"));
        let expected = ((above - below) * gradient).sum();
        let actual = formula(&up)?.0 - formula(&down)?.0;
        error += (actual - expected).powi(2);
        found += actual.powi(2);
        predicted += expected.powi(2);
    }
    let size = f64::max(found, predicted);
    Ok(match error {
        // A value that rounding has kept from changing says nothing at the shortest steps.
        0.0 if step < 1e-3 && size == 0.0 => f64::INFINITY,
        0.0 => 0.0,
        _ if error.is_finite() => (error / size).sqrt(),
        _ => f64::INFINITY,
    })
}
