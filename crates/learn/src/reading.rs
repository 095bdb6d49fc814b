//! Loss terms that a GPU may still be working on, so that a step need not wait for them.

use std::ops::{Add, Div, Mul};

use burn::prelude::*;

use crate::methods::Terms;
use crate::ops::{Values, is_on_cpu};

/// A number that a step gives.
#[derive(Clone)]
pub struct Reading(State);

#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "there are only a few")]
enum State {
    Known(f64),
    Pending(Tensor<1>),
}

/// [`Terms`] before they are read.
pub type Readings = Vec<(&'static str, Reading)>;

impl Reading {
    pub(crate) fn of(value: &Tensor<1>) -> Self {
        Self(match is_on_cpu(value) {
            true => State::Known(value.clone().into_scalar()),
            false => State::Pending(value.clone().without_autodiff()),
        })
    }

    /// Waits for it.
    pub(crate) fn read(self) -> f64 {
        match self.0 {
            State::Known(value) => value,
            State::Pending(value) => Values::of(&value)[0].into(),
        }
    }

    pub(crate) fn sqrt(self) -> Self {
        self.map(f64::sqrt, Tensor::sqrt)
    }

    fn map(self, known: impl Fn(f64) -> f64, pending: impl Fn(Tensor<1>) -> Tensor<1>) -> Self {
        Self(match self.0 {
            State::Known(value) => State::Known(known(value)),
            State::Pending(value) => State::Pending(pending(value)),
        })
    }
}

/// The terms of some steps, for which a GPU is waited for once.
pub(crate) fn read_all(steps: Vec<Readings>) -> Vec<Terms> {
    let pending = steps.iter().flatten().filter_map(|term| match &term.1.0 {
        State::Known(_) => None,
        State::Pending(value) => Some(value.clone()),
    });
    let pending = Vec::from_iter(pending);
    let values = (!pending.is_empty()).then(|| Values::of(&Tensor::cat(pending, 0)));
    let mut values = values.iter().flat_map(|values| values.iter());
    let mut term = |(name, Reading(state))| match state {
        State::Known(value) => (name, value),
        State::Pending(_) => (name, f64::from(*values.next().expect("one for each"))),
    };
    let step = |terms: Readings| terms.into_iter().map(&mut term).collect();
    steps.into_iter().map(step).collect()
}

pub(crate) fn read(step: Readings) -> Terms {
    read_all(vec![step]).remove(0)
}

impl From<f64> for Reading {
    fn from(value: f64) -> Self {
        Self(State::Known(value))
    }
}

impl Add for Reading {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self.0, other.0) {
            (State::Pending(a), State::Pending(b)) => Self(State::Pending(a + b)),
            (State::Known(a), b) | (b, State::Known(a)) => Self(b).map(|b| a + b, |b| b + a),
        }
    }
}

impl Mul<f64> for Reading {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self.map(|x| x * factor, |x| x * factor)
    }
}

impl Div<f64> for Reading {
    type Output = Self;

    fn div(self, divisor: f64) -> Self {
        self.map(|x| x / divisor, |x| x / divisor)
    }
}
