//! True interventions: on a full factor grid, any combination of factors has an image to encode.

use std::cell::RefCell;

use ndarray::{Array2, ArrayView2, Axis};
use unbraid_core::Context;
use unbraid_data::{Dataset, FullGrid};
use unbraid_metrics::Interventions;

use crate::model::Encoder;

pub(crate) struct GridInterventions<'a> {
    encoder: &'a dyn Encoder,
    data: &'a dyn Dataset,
    context: &'a Context,
    grid: FullGrid,
    /// The metrics draw more images than most grids hold, so each image's code is cached.
    cache: RefCell<Cache>,
}

struct Cache {
    known: Vec<bool>,
    codes: Array2<f32>,
}

impl<'a> GridInterventions<'a> {
    /// `None` unless every combination of the factors occurs exactly once.
    pub fn new(
        encoder: &'a dyn Encoder,
        latents: usize,
        data: &'a dyn Dataset,
        context: &'a Context,
    ) -> Option<Self> {
        Some(Self {
            encoder,
            data,
            context,
            grid: FullGrid::of(data)?,
            cache: RefCell::new(Cache {
                known: vec![false; data.len()],
                codes: Array2::zeros((data.len(), latents)),
            }),
        })
    }
}

impl Interventions for GridInterventions<'_> {
    fn factor_sizes(&self) -> Vec<usize> {
        self.grid.sizes().to_vec()
    }

    fn encode(&self, classes: ArrayView2<usize>) -> unbraid_core::Result<Array2<f32>> {
        let row = |classes: ndarray::ArrayView1<usize>| self.grid.row(classes.iter().copied());
        let rows: Vec<usize> = classes.outer_iter().map(row).collect();
        let Cache { known, codes } = &mut *self.cache.borrow_mut();
        let new = rows
            .iter()
            .copied()
            .filter(|&row| !std::mem::replace(&mut known[row], true));
        let new: Vec<usize> = new.collect();
        let poll = |_| self.context.check_interrupt();
        let encoded = self.encoder.encode_batches(self.data, &new, &poll)?;
        for (&row, code) in new.iter().zip(encoded.mean.outer_iter()) {
            codes.row_mut(row).assign(&code);
        }
        Ok(codes.select(Axis(0), &rows))
    }
}
