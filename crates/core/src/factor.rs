//! The kinds of factors of variation.

use serde::Serialize;

/// How a factor's values are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FactorKind {
    /// Each distinct value is a class. The classes have an order, as numbers and dates do.
    Discrete,
    /// Classes of text, whose order means nothing. They are scored as discrete ones, and results
    /// report them as `Discrete`.
    Nominal,
    /// Measurements, which are cut into ten bins of equal width wherever classes are needed.
    Continuous,
}
