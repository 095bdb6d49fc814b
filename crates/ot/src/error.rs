//! Why a problem cannot be solved.

use ndarray::ArrayView2;

use crate::Real;

/// The result of anything here that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What is wrong with a problem. Rows and columns count from 0.
#[derive(Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    /// The points, costs or weights cannot be used. The text says why.
    #[error("{0}")]
    Input(String),

    /// A setting is out of its range.
    #[error("{0}")]
    Setting(String),

    /// Rounding errors in the costs would decide the plan.
    #[error(
        "epsilon is {ratio:.0e} times smaller than the costs, which is beyond the precision of \
         {precision}; raise it"
    )]
    TinyEpsilon { ratio: f64, precision: &'static str },

    /// An unbalanced plan is empty.
    #[error("the unbalanced plan discards all of the mass; raise rho")]
    NoMass,

    /// The caller asked to stop.
    #[error("interrupted")]
    Interrupted,
}

/// Refuses the input with the `problem`'s text unless it `is_sound`.
pub(crate) fn require(is_sound: bool, problem: impl FnOnce() -> String) -> Result<()> {
    is_sound
        .then_some(())
        .ok_or_else(|| Error::Input(problem()))
}

/// Refuses a matrix that is empty or not finite.
pub(crate) fn check_matrix<T: Real>(what: &'static str, matrix: ArrayView2<T>) -> Result<()> {
    if matrix.is_empty() {
        let shape = matrix.dim();
        return Err(Error::Input(format!(
            "the {what} have the shape {shape:?}; give at least one row and one column"
        )));
    }
    if matrix.fold(true, |finite, x| finite & x.is_finite()) {
        return Ok(());
    }
    let mut entries = matrix.indexed_iter();
    let ((row, column), value) = entries.find(|(_, x)| !x.is_finite()).expect("seen above");
    Err(Error::Input(format!(
        "the {what} hold {} in row {row}, column {column}; every value must be finite",
        value.wide()
    )))
}

pub(crate) fn check_equal(left: (usize, &str), right: (usize, &str)) -> Result<()> {
    let ((a, ours), (b, theirs)) = (left, right);
    require(a == b, || {
        format!("there are {a} {ours} but {b} {theirs}; they must be as many")
    })
}

pub(crate) fn check_positive(name: &'static str, value: f64) -> Result<()> {
    match value.is_finite() && value > 0.0 {
        true => Ok(()),
        false => Err(Error::Setting(format!(
            "{name} must be a finite number above 0, not {value}"
        ))),
    }
}

/// Checks the weights of `points` points, and returns their sum.
pub(crate) fn check_weights(weights: &[f64], points: usize) -> Result<f64> {
    check_equal((weights.len(), "weights"), (points, "points"))?;
    let mass: f64 = weights.iter().sum();
    match mass.is_finite() && mass > 0.0 && weights.iter().all(|&weight| weight >= 0.0) {
        true => Ok(mass),
        false => Err(Error::Input(
            "weights must be finite and not negative, and one at least must be above 0".into(),
        )),
    }
}

/// Checks the marginals of a plan of this shape.
pub(crate) fn check_marginals(
    [a, b]: [&[f64]; 2],
    (rows, columns): (usize, usize),
    balanced: bool,
) -> Result<()> {
    let (left, right) = (check_weights(a, rows)?, check_weights(b, columns)?);
    require(!balanced || (left - right).abs() <= 1e-6 * left, || {
        format!(
            "the weights sum to {left} and {right}; scale them to one sum, or solve it as unbalanced"
        )
    })
}
