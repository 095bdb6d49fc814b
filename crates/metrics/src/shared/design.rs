//! The dense matrix that models are fitted on.

use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::information::Information;
use crate::input::{Defined, Limits};
use crate::prepared::{Labels, spread};
use crate::stats::{Scale, pick, sorted};
use crate::workspace::{Part, Workspace};

/// A classifier's work grows with the classes, so more are refused unless the limits are lifted.
pub(crate) const MAX_CLASSES: usize = 1000;
/// Classifiers hold a score for each row and class; this many take 16 GB.
const MAX_CLASS_SCORES: usize = 1 << 30;

/// The table's training rows, then its test rows, with wide codes screened.
pub(crate) struct Design {
    /// (rows, kept latents).
    pub codes: Array2<f64>,
    /// The latent in each column of `codes`.
    pub latents: Vec<usize>,
    pub factors: Vec<Labels>,
    pub group: Vec<usize>,
    pub train: usize,
    all_latents: usize,
    exact: bool,
}

/// Rows that have a value for one factor.
pub(crate) struct Examples {
    pub codes: Array2<f64>,
    pub classes: Vec<usize>,
    pub values: Vec<f64>,
    pub group: Vec<usize>,
    /// Their row indices in the design matrix.
    pub rows: Vec<usize>,
}

impl Part for Design {
    fn compute(cx: &Workspace) -> Defined<Self> {
        let (table, limits) = (cx.table, cx.settings.limits);
        let latents = if table.latents() > limits.latents {
            // Screening on test rows would flatter the test accuracy.
            let training = table.select(table.partition.sides()[0].to_vec());
            screen(
                &Information::count(&training, &cx.progress)?,
                limits.latents,
            )
        } else {
            (0..table.latents()).collect()
        };
        let order = &table.partition.order;
        Ok(Self {
            codes: table.matrix(order, &latents),
            latents,
            factors: table.factors.iter().map(|v| v.select(order)).collect(),
            group: pick(&table.partition.group, order),
            train: table.partition.train,
            all_latents: table.latents(),
            exact: limits == Limits::EXACT,
        })
    }
}

/// Lets the factors take turns to claim their most informative latent, until `count` are claimed.
fn screen(information: &Information, count: usize) -> Vec<usize> {
    let by_factor = information.mutual.columns().into_iter();
    let rankings: Vec<_> = by_factor.map(|m| sorted(m.iter().map(|m| -m))).collect();
    let turns = (0..information.mutual.nrows())
        .flat_map(|rank| rankings.iter().map(move |ranking| ranking[rank].1));
    let mut kept = std::collections::BTreeSet::new();
    for latent in turns {
        kept.insert(latent);
        if kept.len() >= count {
            break;
        }
    }
    kept.into_iter().collect()
}

impl Design {
    /// `each(k)` for every factor, in parallel. The first factor to fail gives the reason.
    pub fn per_factor<T: Send>(
        &self,
        each: impl Fn(usize) -> Defined<T> + Sync + Send,
    ) -> Defined<Vec<T>> {
        let factors = (0..self.factors.len()).into_par_iter().with_max_len(1);
        let results: Vec<_> = factors.map(each).collect();
        results.into_iter().collect()
    }

    /// Fails if a factor has too many classes to fit a classifier.
    pub fn check_classes(&self) -> Defined<()> {
        for Labels { name, count, .. } in &self.factors {
            let remedy = if count.saturating_mul(self.codes.nrows()) > MAX_CLASS_SCORES {
                "leave it out, or score fewer rows"
            } else if *count > MAX_CLASSES && !self.exact {
                "leave it out, or pass --exact and wait"
            } else {
                continue;
            };
            return Err(format!(
                "factor '{name}' has {count} classes, too many for a classifier; {remedy}"
            ));
        }
        Ok(())
    }

    /// The rows that have the factor, among `limit` training rows that are spread over the groups.
    pub fn training(&self, factor: usize, limit: usize) -> Defined<Examples> {
        let rows = spread(&self.group[..self.train], limit);
        self.examples(factor, rows, "training rows")
    }

    pub fn test(&self, factor: usize) -> Defined<Examples> {
        if self.train == self.codes.nrows() {
            return Err("no rows are left to test on; it needs at least two groups of rows".into());
        }
        self.examples(factor, self.train..self.codes.nrows(), "test rows")
    }

    pub fn every_row(&self, factor: usize) -> Defined<Examples> {
        self.examples(factor, 0..self.codes.nrows(), "sampled rows")
    }

    /// The `rows` that have a value for the factor. They must be in ascending order.
    fn examples(
        &self,
        factor: usize,
        rows: impl IntoIterator<Item = usize>,
        what: &str,
    ) -> Defined<Examples> {
        let factor = &self.factors[factor];
        let labelled = |row: usize| Some((row, factor.classes[row]? as usize));
        let (rows, classes): (Vec<_>, _) = rows.into_iter().filter_map(labelled).unzip();
        let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else {
            return Err(format!(
                "factor '{}' has no value in the {what}",
                factor.name
            ));
        };
        Ok(Examples {
            codes: match rows.len() == last + 1 - first {
                true => self.codes.slice(s![first..=last, ..]).to_owned(),
                false => self.codes.select(Axis(0), &rows),
            },
            classes,
            values: pick(&factor.values, &rows),
            group: pick(&self.group, &rows),
            rows,
        })
    }

    /// Gives a (kept latents, factors) matrix a row of zeros for each latent that was screened out.
    pub fn widen(&self, matrix: ArrayView2<f64>) -> Array2<f64> {
        let mut wide = Array2::zeros((self.all_latents, matrix.ncols()));
        for (&latent, row) in self.latents.iter().zip(matrix.rows()) {
            wide.row_mut(latent).assign(&row);
        }
        wide
    }
}

/// `codes`, standardised by the columns of `reference`. A constant column becomes 0.
pub(crate) fn standardise_by(reference: ArrayView2<f64>, codes: ArrayView2<f64>) -> Array2<f64> {
    let columns = reference.columns().into_iter();
    let scales: Vec<Scale> = columns.map(|z| Scale::of(&z.to_vec())).collect();
    Array2::from_shape_fn(codes.dim(), |(i, j)| scales[j].standardise(codes[[i, j]]))
}
