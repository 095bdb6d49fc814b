//! Why a problem cannot be solved.

use ndarray::ArrayView2;

use crate::Real;

/// The result of anything here that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What is wrong with a problem. Rows and columns count from 0.
#[derive(Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    /// A matrix has no rows or no columns.
    #[error("the {what} have the shape {shape:?}; give at least one row and one column")]
    Empty {
        what: &'static str,
        shape: (usize, usize),
    },

    /// A matrix holds NaN or an infinity.
    #[error("the {what} hold {value} in row {row}, column {column}; every value must be finite")]
    NotFinite {
        what: &'static str,
        value: f64,
        row: usize,
        column: usize,
    },

    /// Two sizes that must agree do not.
    #[error("there are {} {} but {} {}; they must be as many", left.0, left.1, right.0, right.1)]
    Unequal {
        left: (usize, &'static str),
        right: (usize, &'static str),
    },

    /// The costs within one space differ by direction.
    #[error(
        "the cost from point {row} to point {column} differs from the cost back; \
         average the matrix with its transpose"
    )]
    Asymmetric { row: usize, column: usize },

    /// Weights are negative, not finite, or all zero.
    #[error("weights must be finite and not negative, and one at least must be above 0")]
    Weights,

    /// A balanced problem has more mass on one side.
    #[error("the weights sum to {0} and {1}; scale them to one sum, or solve it as unbalanced")]
    UnequalMass(f64, f64),

    /// A setting is out of its range.
    #[error("{name} must be {range}, not {value}")]
    Setting {
        name: &'static str,
        range: &'static str,
        value: f64,
    },

    /// The squares of the values do not fit the number type.
    #[error("values of about {size:.0e} cannot be squared in {precision}; scale them nearer to 1")]
    Magnitude { size: f64, precision: &'static str },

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

/// Refuses a matrix that is empty or not finite.
pub(crate) fn check_matrix<T: Real>(what: &'static str, matrix: ArrayView2<T>) -> Result<()> {
    if matrix.is_empty() {
        let shape = matrix.dim();
        return Err(Error::Empty { what, shape });
    }
    if matrix.fold(true, |finite, x| finite & x.is_finite()) {
        return Ok(());
    }
    let mut entries = matrix.indexed_iter();
    let ((row, column), value) = entries.find(|(_, x)| !x.is_finite()).expect("seen above");
    Err(Error::NotFinite {
        what,
        value: value.wide(),
        row,
        column,
    })
}

pub(crate) fn check_equal(left: (usize, &'static str), right: (usize, &'static str)) -> Result<()> {
    match left.0 == right.0 {
        true => Ok(()),
        false => Err(Error::Unequal { left, right }),
    }
}

pub(crate) fn check_positive(name: &'static str, value: f64) -> Result<()> {
    let range = "a finite number above 0";
    match value.is_finite() && value > 0.0 {
        true => Ok(()),
        false => Err(Error::Setting { name, range, value }),
    }
}

/// Checks the weights of `points` points, and returns their sum.
pub(crate) fn check_weights(weights: &[f64], points: usize) -> Result<f64> {
    check_equal((weights.len(), "weights"), (points, "points"))?;
    let mass: f64 = weights.iter().sum();
    match mass.is_finite() && mass > 0.0 && weights.iter().all(|&weight| weight >= 0.0) {
        true => Ok(mass),
        false => Err(Error::Weights),
    }
}

/// Checks the marginals of a plan of this shape.
pub(crate) fn check_marginals(
    [a, b]: [&[f64]; 2],
    (rows, columns): (usize, usize),
    balanced: bool,
) -> Result<()> {
    let (left, right) = (check_weights(a, rows)?, check_weights(b, columns)?);
    match balanced && (left - right).abs() > 1e-6 * left {
        true => Err(Error::UnequalMass(left, right)),
        false => Ok(()),
    }
}
