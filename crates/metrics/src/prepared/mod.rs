//! Codes and factors in the form that metrics read.

mod bins;
mod check;
mod copied;
mod labels;
mod partition;
mod shuffle;

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use unbraid_core::Error;

use crate::copies::{distinct, groups_with_copies};
use crate::input::{CodesView, Defined};
use crate::progress::Progress;
use crate::random::{Purpose, Seed};
use crate::stats::pick;
use crate::{Factor, Split};
pub(crate) use bins::{Edges, Extent, FACTOR_BINS, LATENT_BINS};
pub(crate) use check::{check_codes, check_length};
pub(crate) use labels::{Labels, number};
pub(crate) use partition::{Partition, folds, spread};

/// Some rows of the caller's codes, with the factors that vary.
#[derive(Clone)]
pub(crate) struct Prepared<'a> {
    pub codes: CodesView<'a>,
    /// The rows of `codes` that the table holds, in ascending order. All other row indices refer to
    /// this list.
    pub code_rows: Vec<usize>,
    pub factors: Vec<Labels>,
    pub partition: Partition,
    /// Extremes to use for each latent in place of those that its rows show.
    pub extents: Option<Vec<Extent>>,
    /// For each latent, optional bin edges that replace the equal-width ones. The list may be
    /// empty.
    pub edges: Vec<Option<Edges>>,
    /// How many of the caller's rows are copies of an earlier one.
    pub copies: usize,
}

/// How the rows are divided into training and test rows. The fields are those of `Options`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Splitting<'a> {
    pub split: Split,
    pub seed: u64,
    pub groups: Option<&'a [usize]>,
    pub finds_copies: bool,
}

impl<'a> Prepared<'a> {
    pub fn new(
        codes: CodesView<'a>,
        factors: &[Factor],
        splitting: Splitting,
    ) -> Result<Self, Error> {
        check_codes(codes)?;
        for factor in factors {
            check::check_factor(codes, factor)?;
        }
        if let Some(groups) = splitting.groups {
            check_length(codes, "the group column", groups.len())?;
        }
        let rows = codes.dim().0;
        let labels = factors.par_iter().enumerate();
        let labels = labels.map(|(source, factor)| Labels::new(factor, source));
        let finds_copies =
            splitting.finds_copies && splitting.split == Split::Shuffled && !factors.is_empty();
        let copies = finds_copies.then(|| copied::copied_rows(codes, factors));
        let copies = copies.flatten();
        let joined = (splitting.groups.zip(copies.as_deref()))
            .map(|(groups, copies)| groups_with_copies(groups, copies));
        let groups = joined.as_deref().or(splitting.groups).or(copies.as_deref());
        let rng = &mut Seed(splitting.seed).stream(Purpose::Split, 0);
        Ok(Self {
            codes,
            code_rows: (0..rows).collect(),
            factors: labels.filter(|labels| labels.count > 1).collect(),
            partition: Partition::new(rows, groups, splitting.split, rng),
            extents: None,
            edges: Vec::new(),
            copies: copies.map_or(0, |first| rows - distinct(&first)),
        })
    }

    pub fn rows(&self) -> usize {
        self.code_rows.len()
    }

    pub fn latents(&self) -> usize {
        self.codes.dim().1
    }

    pub fn select(&self, mut rows: Vec<usize>) -> Self {
        rows.sort_unstable();
        Self {
            codes: self.codes,
            code_rows: pick(&self.code_rows, &rows),
            factors: self.factors.iter().map(|v| v.select(&rows)).collect(),
            partition: self.partition.select(&rows),
            extents: self.extents.clone(),
            edges: self.edges.clone(),
            copies: self.copies,
        }
    }

    /// The extent of `latent`, whose values are `column`.
    pub fn extent(&self, latent: usize, column: &[f64]) -> Extent {
        match &self.extents {
            Some(extents) => extents[latent],
            None => Extent::of(column),
        }
    }

    /// The bin of each value in `column`, which is that of `latent`.
    pub fn bins(&self, latent: usize, column: &[f64]) -> Vec<u8> {
        match self.edges.get(latent) {
            Some(Some(edges)) => edges.bin(column),
            _ => self.extent(latent, column).bin::<LATENT_BINS>(column),
        }
    }

    pub fn column(&self, latent: usize) -> Vec<f64> {
        self.columns(&[latent]).concat()
    }

    /// `each(latent, values)` for every latent.
    pub fn map_columns<T: Send>(
        &self,
        progress: &Progress,
        each: impl Fn(usize, &[f64]) -> T + Sync,
    ) -> Defined<Vec<T>> {
        let latents: Vec<usize> = (0..self.latents()).collect();
        // Adjacent columns share cache lines, so wide codes are read several columns at a time.
        let blocks = latents.par_chunks((latents.len() / 64).clamp(1, 8));
        let blocks = blocks.map(|block| {
            progress.poll()?;
            let columns = block.iter().zip(self.columns(block));
            Ok(columns.map(|(&j, z)| each(j, &z)).collect())
        });
        let blocks: Vec<Vec<T>> = blocks.collect::<Defined<_>>()?;
        Ok(blocks.into_iter().flatten().collect())
    }

    fn columns(&self, latents: &[usize]) -> Vec<Vec<f64>> {
        fn read<T: Copy + Into<f64>>(
            codes: ArrayView2<T>,
            rows: &[usize],
            latents: &[usize],
        ) -> Vec<Vec<f64>> {
            let mut columns = vec![vec![0.0; rows.len()]; latents.len()];
            for (chunk, rows) in rows.chunks(64).enumerate() {
                for (column, &latent) in columns.iter_mut().zip(latents) {
                    let source = codes.column(latent);
                    for (z, &row) in column[chunk * 64..].iter_mut().zip(rows) {
                        *z = source[row].into();
                    }
                }
            }
            columns
        }
        match self.codes {
            CodesView::F32(codes) => read(codes, &self.code_rows, latents),
            CodesView::F64(codes) => read(codes, &self.code_rows, latents),
        }
    }

    /// A dense copy of some rows and latents.
    pub fn matrix(&self, rows: &[usize], latents: &[usize]) -> Array2<f64> {
        Array2::from_shape_fn((rows.len(), latents.len()), |(i, j)| {
            self.codes.get(self.code_rows[rows[i]], latents[j])
        })
    }
}
