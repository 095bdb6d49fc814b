//! Loss terms that a GPU may still be working on, so that a step need not wait for them.

use std::ops::{Add, Div, Mul};

use burn::prelude::*;

use super::tensors::is_on_cpu;

/// A number that a GPU may still be computing. On the CPU it is known at once.
#[derive(Clone)]
pub struct LazyScalar(State);

#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "there are only a few")]
#[cfg_attr(not(feature = "gpu"), expect(dead_code))]
enum State {
    Known(f64),
    /// The number at this place of the step's inputs.
    Input(usize),
    /// A tensor with a value for each run.
    Pending(Tensor<1>),
    /// The value at this place among those that are read from the GPU.
    #[cfg(feature = "gpu")]
    Read(usize),
    /// The host combines the two once it has read them, which saves a launch.
    Combined(fn(f64, f64) -> f64, Box<[LazyScalar; 2]>),
}

/// Loss terms by name. The parts come before the total, `loss`, so that after a divergence the
/// first term that is not finite is the cause.
pub type Terms = Vec<(&'static str, f64)>;

/// [`Terms`] that a GPU may still be computing.
pub type Losses = Vec<(&'static str, LazyScalar)>;

impl LazyScalar {
    pub(crate) fn of(value: &Tensor<1>) -> Self {
        Self(match is_on_cpu(value) {
            true => State::Known(value.clone().into_scalar()),
            false => State::Pending(value.clone().without_autodiff()),
        })
    }

    pub(super) fn input(place: usize) -> Self {
        Self(State::Input(place))
    }

    /// Its value, unless a GPU computes it.
    pub(crate) fn known(&self) -> Option<f64> {
        match self.0 {
            State::Known(value) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn sqrt(self) -> Self {
        self.combine(0.0.into(), |x, _| x.sqrt())
    }

    pub(crate) fn combine(self, other: Self, combine: fn(f64, f64) -> f64) -> Self {
        Self(match self.known().zip(other.known()) {
            Some((a, b)) => State::Known(combine(a, b)),
            None => State::Combined(combine, Box::new([self, other])),
        })
    }
}

/// The terms of a step on the CPU.
pub(crate) fn read(losses: Losses) -> Terms {
    let term = |(name, value): (_, LazyScalar)| (name, value.known().expect("a step on the CPU"));
    losses.into_iter().map(term).collect()
}

/// How the [`Terms`] of a step on a GPU follow from its inputs and from some values that it computes.
#[cfg(feature = "gpu")]
#[derive(Clone)]
pub(crate) struct Formulas(Losses);

#[cfg(feature = "gpu")]
impl Formulas {
    /// The formulas of `losses`, and the tensors whose values they need.
    pub fn new(mut losses: Losses) -> (Self, Vec<Tensor<1>>) {
        fn take(LazyScalar(state): &mut LazyScalar, tensors: &mut Vec<Tensor<1>>) {
            match state {
                State::Pending(tensor) => {
                    tensors.push(tensor.clone());
                    *state = State::Read(tensors.len() - 1);
                }
                State::Combined(_, parts) => parts.iter_mut().for_each(|part| take(part, tensors)),
                _ => {}
            }
        }
        let mut tensors = Vec::new();
        (losses.iter_mut()).for_each(|(_, value)| take(value, &mut tensors));
        (Self(losses), tensors)
    }

    /// One run's terms. `input` gives its numbers, and `read` its value in each tensor.
    pub fn evaluate(&self, input: impl Fn(usize) -> f64, read: impl Fn(usize) -> f64) -> Terms {
        fn value(LazyScalar(state): &LazyScalar, sources: [&dyn Fn(usize) -> f64; 2]) -> f64 {
            match state {
                State::Known(value) => *value,
                State::Input(place) => sources[0](*place),
                State::Read(place) => sources[1](*place),
                State::Combined(combine, parts) => {
                    combine(value(&parts[0], sources), value(&parts[1], sources))
                }
                State::Pending(_) => unreachable!("`new` has taken the tensors"),
            }
        }
        (self.0.iter())
            .map(|(name, formula)| (*name, value(formula, [&input, &read])))
            .collect()
    }
}

impl From<f64> for LazyScalar {
    fn from(value: f64) -> Self {
        Self(State::Known(value))
    }
}

impl Add for LazyScalar {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, f64::add)
    }
}

impl<T: Into<Self>> Mul<T> for LazyScalar {
    type Output = Self;

    fn mul(self, factor: T) -> Self {
        self.combine(factor.into(), f64::mul)
    }
}

impl Div<f64> for LazyScalar {
    type Output = Self;

    fn div(self, divisor: f64) -> Self {
        self.combine(divisor.into(), f64::div)
    }
}

/// A value to minimise, with its unweighted parts for the log.
pub(crate) struct Loss {
    pub total: Tensor<1>,
    pub parts: Vec<(&'static str, Tensor<1>)>,
}

impl Loss {
    /// A loss with no parts to log.
    pub fn plain(total: Tensor<1>) -> Self {
        let parts = Vec::new();
        Self { total, parts }
    }

    pub fn terms(&self) -> Losses {
        (self.parts.iter())
            .map(|(name, value)| (*name, LazyScalar::of(value)))
            .collect()
    }
}
