//! A loss and its parts.

use burn::prelude::*;

use crate::methods::Terms;

/// A value to minimise, with the unweighted parts that the log shows.
pub(crate) struct Loss {
    pub total: Tensor<1>,
    pub parts: Vec<(&'static str, Tensor<1>)>,
}

impl Loss {
    pub fn terms(&self) -> Terms {
        let parts = self.parts.iter().cloned();
        parts
            .map(|(name, value)| (name, value.into_scalar()))
            .collect()
    }
}
