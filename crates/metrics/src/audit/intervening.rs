//! True interventions on uniform factors. Batches from a table could only hold a factor within a bin.

use std::cell::RefCell;

use ndarray::{Array2, ArrayView2};

use super::codes::Code;
use super::factors::Base;
use crate::Interventions;
use crate::random::Stream;

/// Enough levels for a factor to be practically continuous.
const LEVELS: usize = 1 << 24;

pub(super) struct Intervening {
    pub code: Code,
    pub factors: usize,
    /// A random code is drawn anew for each observation.
    pub rng: RefCell<Stream>,
}

impl Interventions for Intervening {
    fn factor_sizes(&self) -> Vec<usize> {
        vec![LEVELS; self.factors]
    }

    fn encode(&self, classes: ArrayView2<usize>) -> unbraid_core::Result<Array2<f32>> {
        let base = Base::measured(classes.mapv(|class| class as f64 / LEVELS as f64));
        Ok(self
            .code
            .of(&base, &mut self.rng.borrow_mut())
            .mapv(|z| z as f32))
    }
}
