//! A loss and its parts.

use burn::prelude::*;

use crate::reading::{Reading, Readings};

/// A value to minimise, with the unweighted parts that the log shows.
pub(crate) struct Loss {
    pub total: Tensor<1>,
    pub parts: Vec<(&'static str, Tensor<1>)>,
}

impl Loss {
    pub fn terms(&self) -> Readings {
        (self.parts.iter())
            .map(|(name, value)| (*name, Reading::of(value)))
            .collect()
    }
}
