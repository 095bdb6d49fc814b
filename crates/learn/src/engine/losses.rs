//! Loss terms that a GPU may still be working on, so that a step need not wait for them.

use std::ops::{Add, Div, Mul};

use burn::prelude::*;

use super::tensors::{Values, is_on_cpu};

/// A number that a GPU may still be computing. On the CPU it is known at once.
#[derive(Clone)]
pub struct LazyScalar(State);

#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "there are only a few")]
enum State {
    Known(f64),
    Pending(Tensor<1>),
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

    /// Its value, for which a GPU is waited for.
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

/// Reads the losses of several steps, waiting for a GPU only once.
pub(crate) fn read_all(steps: Vec<Losses>) -> Vec<Terms> {
    let pending = steps.iter().flatten().filter_map(|term| match &term.1.0 {
        State::Known(_) => None,
        State::Pending(value) => Some(value.clone()),
    });
    let pending = Vec::from_iter(pending);
    let values = (!pending.is_empty()).then(|| Values::of(&Tensor::cat(pending, 0)));
    let mut values = values.iter().flat_map(|values| values.iter());
    let mut term = |(name, LazyScalar(state))| match state {
        State::Known(value) => (name, value),
        State::Pending(_) => (name, f64::from(*values.next().expect("one for each"))),
    };
    let step = |terms: Losses| terms.into_iter().map(&mut term).collect();
    steps.into_iter().map(step).collect()
}

pub(crate) fn read(step: Losses) -> Terms {
    read_all(vec![step]).remove(0)
}

impl From<f64> for LazyScalar {
    fn from(value: f64) -> Self {
        Self(State::Known(value))
    }
}

impl Add for LazyScalar {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self.0, other.0) {
            (State::Pending(a), State::Pending(b)) => Self(State::Pending(a + b)),
            (State::Known(a), b) | (b, State::Known(a)) => Self(b).map(|b| a + b, |b| b + a),
        }
    }
}

impl Mul<f64> for LazyScalar {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self.map(|x| x * factor, |x| x * factor)
    }
}

impl Div<f64> for LazyScalar {
    type Output = Self;

    fn div(self, divisor: f64) -> Self {
        self.map(|x| x / divisor, |x| x / divisor)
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
