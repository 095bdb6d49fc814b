//! Traversals of a table's model: which columns each latent moves.

use unbraid_core::Error;

use crate::Latent;

/// A heat map with more columns than this is too large to read.
const MAX_COLUMNS: usize = 40;

/// What the decoder predicts as each latent moves over its range.
#[derive(Clone, Debug, Default)]
pub struct ColumnTraversals {
    /// The columns' names.
    pub columns: Vec<String>,
    /// One for each latent, in the order to show them.
    pub latents: Vec<ColumnTraversal>,
}

/// One latent's effect.
#[derive(Clone, Debug)]
pub struct ColumnTraversal {
    /// The latent that moves.
    pub latent: Latent,
    /// For each column, the variance of its prediction along the traversal, divided by its variance
    /// in the data.
    pub shares: Vec<f64>,
    /// The columns that change most, largest change first.
    pub changes: Vec<Change>,
}

/// How one column's mean prediction changes along a traversal.
#[derive(Clone, Debug)]
pub struct Change {
    /// The column's index.
    pub column: usize,
    /// For a category, the label whose probability changes most.
    pub label: Option<String>,
    /// That label's probability at each step or, for a numeric column, the predicted number.
    pub values: Vec<f64>,
    /// The values at the bottom and the top of its chart.
    pub span: [f64; 2],
    /// For a category, the most likely label along the traversal, without consecutive repeats.
    pub leaders: Vec<String>,
}

impl ColumnTraversals {
    /// The columns to show: those that some latent moves most, grouped by that latent.
    pub(crate) fn shown(&self) -> Result<Vec<usize>, Error> {
        let (count, latents) = (self.columns.len(), self.latents.len());
        let fits = |row: &ColumnTraversal| {
            row.shares.len() == count && row.changes.iter().all(|change| change.column < count)
        };
        if latents == 0 {
            return Err(crate::picture::nothing_to_draw());
        } else if !self.latents.iter().all(fits) {
            return Err(crate::picture::ragged_matrix());
        }
        let strongest = |column: usize| {
            let shares = self
                .latents
                .iter()
                .map(|row| row.shares[column])
                .enumerate();
            let (latent, share) = shares.max_by(|a, b| a.1.total_cmp(&b.1)).expect("a latent");
            (column, latent, share)
        };
        let mut all = Vec::from_iter((0..count).map(strongest));
        all.sort_by(|a, b| b.2.total_cmp(&a.2));
        all.truncate(MAX_COLUMNS);
        all.sort_by_key(|&(_, latent, _)| latent);
        Ok(all.into_iter().map(|(column, ..)| column).collect())
    }
}
