//! True interventions: on a full factor grid, any combination of factors has an image to encode.

use std::cell::RefCell;

use ndarray::{Array2, ArrayView2, Axis};
use unbraid_data::{Dataset, FactorKind};
use unbraid_metrics::Interventions;

use super::Run;
use crate::{Context, Error};

pub(super) struct Grid<'a> {
    run: &'a Run,
    data: &'a dyn Dataset,
    context: &'a Context,
    sizes: Vec<usize>,
    /// The row of each combination, with the last factor changing fastest.
    rows: Vec<usize>,
    /// The metrics draw more images than most grids hold, so each is encoded once.
    cache: RefCell<Cache>,
}

struct Cache {
    known: Vec<bool>,
    codes: Array2<f32>,
}

impl<'a> Grid<'a> {
    /// `None` unless every combination of the factors occurs exactly once.
    pub fn new(run: &'a Run, data: &'a dyn Dataset, context: &'a Context) -> Option<Self> {
        let sizes = data.factors().iter().map(|factor| match factor.kind {
            FactorKind::Discrete { classes } => Some(classes),
            FactorKind::Continuous => None,
        });
        let sizes: Vec<usize> = sizes.collect::<Option<_>>()?;
        if sizes
            .iter()
            .try_fold(1, |cells, &size| size.checked_mul(cells))?
            != data.len()
        {
            return None;
        }
        let mut rows = vec![None; data.len()];
        for row in 0..data.len() {
            let values = (0..sizes.len()).map(|k| data.factor_value(row, k));
            if !values.clone().any(f64::is_nan) {
                rows[cell(&sizes, values.map(|value| value as usize))] = Some(row);
            }
        }
        Some(Self {
            run,
            data,
            context,
            sizes,
            rows: rows.into_iter().collect::<Option<_>>()?,
            cache: RefCell::new(Cache {
                known: vec![false; data.len()],
                codes: Array2::zeros((data.len(), run.latents())),
            }),
        })
    }
}

fn cell(sizes: &[usize], classes: impl Iterator<Item = usize>) -> usize {
    classes
        .zip(sizes)
        .fold(0, |cell, (class, size)| cell * size + class)
}

impl Interventions for Grid<'_> {
    fn factor_sizes(&self) -> Vec<usize> {
        self.sizes.clone()
    }

    fn encode(
        &self,
        classes: ArrayView2<usize>,
    ) -> Result<Array2<f32>, Box<dyn std::error::Error + Send + Sync>> {
        let row = |classes: ndarray::ArrayView1<usize>| {
            self.rows[cell(&self.sizes, classes.iter().copied())]
        };
        let rows: Vec<usize> = classes.outer_iter().map(row).collect();
        let Cache { known, codes } = &mut *self.cache.borrow_mut();
        let new = rows
            .iter()
            .copied()
            .filter(|&row| !std::mem::replace(&mut known[row], true));
        let new: Vec<usize> = new.collect();
        let poll = |_| match self.context.monitor.interrupted() {
            true => Err(Error::Interrupted { saved: None }),
            false => Ok(()),
        };
        let encoded = self.run.encode_batches(self.data, &new, poll)?;
        for (&row, code) in new.iter().zip(encoded.mean.outer_iter()) {
            codes.row_mut(row).assign(&code);
        }
        Ok(codes.select(Axis(0), &rows))
    }
}
