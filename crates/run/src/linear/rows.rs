//! A table's training rows as a centred matrix, which is read in blocks if it is too large to hold.

use ndarray::{Array1, Array2, ArrayView2, Axis, CowArray, Ix2, concatenate, s};
use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;
use unbraid_data::Dataset;
use unbraid_learn::Loader;
use unbraid_learn::random::{Purpose, stream};

/// The most values that are held in memory.
const HELD_VALUES: usize = 16 << 20;

/// A longer table is sampled down to as many rows as can be held, but within this range.
const ROWS: [usize; 2] = [10_000, 200_000];

/// Centred samples. A missing value counts as 0, as it does in the encoder.
pub(crate) struct Rows<'a> {
    data: &'a dyn Dataset,
    rows: Vec<usize>,
    /// The mean sample.
    pub mean: Array1<f32>,
    held: Option<Array2<f32>>,
}

impl<'a> Rows<'a> {
    /// The rows that `loader` trains on, or a sample of them that does not depend on the run's seed.
    pub fn of(data: &'a dyn Dataset, loader: &Loader) -> Self {
        let (sampler, rng) = (loader.sampler(), &mut stream(0, Purpose::Linear, 0));
        let seen = Vec::from_iter((0..data.len()).filter(|&row| sampler.weight(row) > 0.0));
        let count = Self::most(data).min(seen.len());
        let mut rows = match sampler.effective_rows() {
            Some(_) => Vec::from_iter((0..count).map(|_| sampler.draw(rng))),
            None => Vec::from_iter(seen.sample(rng, count).copied()),
        };
        // Any first part of the rows must be a fair sample too.
        rows.shuffle(rng);
        Self::new(data, rows)
    }

    /// The most rows of `data` that a linear model is fitted to.
    pub fn most(data: &dyn Dataset) -> usize {
        (HELD_VALUES / data.form().values()).clamp(ROWS[0], ROWS[1])
    }

    /// These `rows`, less their own mean.
    pub fn new(data: &'a dyn Dataset, rows: Vec<usize>) -> Self {
        let mut all = Self::around(data, rows, Array1::zeros(data.form().values()));
        let sum = all.sum((1, all.width()), |_, block| {
            block.sum_axis(Axis(0)).insert_axis(Axis(0))
        });
        all.mean = sum.row(0).mapv(|sum| (sum / all.len() as f64) as f32);
        if let Some(held) = &mut all.held {
            *held -= &all.mean;
        }
        all
    }

    /// These `rows`, less the `mean` of others.
    pub fn around(data: &'a dyn Dataset, rows: Vec<usize>, mean: Array1<f32>) -> Self {
        let mut all = Self {
            data,
            rows,
            mean,
            held: None,
        };
        all.held = (all.len() * all.width() <= HELD_VALUES).then(|| all.read(&all.rows));
        all
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn width(&self) -> usize {
        self.mean.len()
    }

    /// The whole matrix.
    pub fn matrix(&self) -> CowArray<'_, f32, Ix2> {
        self.block(0, self.len())
    }

    fn read(&self, rows: &[usize]) -> Array2<f32> {
        let mut values = vec![0.0; rows.len() * self.width()];
        let samples = values.par_chunks_mut(self.width()).zip(rows);
        samples.with_min_len(16).for_each(|(sample, &row)| {
            self.data.write_sample(row, sample);
            for (x, mean) in sample.iter_mut().zip(&self.mean) {
                *x = if x.is_nan() { 0.0 } else { *x } - mean;
            }
        });
        Array2::from_shape_vec((rows.len(), self.width()), values).expect("whole samples")
    }

    fn block(&self, start: usize, len: usize) -> CowArray<'_, f32, Ix2> {
        let range = start..self.len().min(start + len);
        match &self.held {
            Some(held) => held.slice(s![range, ..]).into(),
            None => self.read(&self.rows[range]).into(),
        }
    }

    /// The length of a block, and where each starts.
    fn blocks(&self) -> (usize, Vec<usize>) {
        let len = ((1 << 20) / self.width()).clamp(128, 1024);
        (len, (0..self.len()).step_by(len).collect())
    }

    /// The sum of `term` over the blocks, each given with the index of its first row.
    pub fn sum(
        &self,
        shape: (usize, usize),
        term: impl Fn(usize, ArrayView2<f32>) -> Array2<f32> + Sync,
    ) -> Array2<f64> {
        // The number of partial sums follows from the shape, so the result ignores the threads.
        let (parts, (len, starts)) = (
            ((1 << 20) / (shape.0 * shape.1).max(1)).clamp(2, 16),
            self.blocks(),
        );
        let part = |starts: &[usize]| {
            let mut sum = Array2::zeros(shape);
            for &start in starts {
                let term = term(start, self.block(start, len).view());
                sum.zip_mut_with(&term, |sum, &x| *sum += f64::from(x));
            }
            sum
        };
        let sums: Vec<_> = starts
            .par_chunks(starts.len().div_ceil(parts))
            .map(part)
            .collect();
        (sums.into_iter().reduce(|total, sum| total + sum)).expect("at least one row")
    }

    /// The mean squared length of a row.
    pub fn variance(&self) -> f64 {
        let squares = |_, block: ArrayView2<f32>| {
            Array2::from_elem(
                (1, 1),
                block.rows().into_iter().map(|row| row.dot(&row)).sum(),
            )
        };
        self.sum((1, 1), squares).sum() / self.len() as f64
    }

    /// The product with `weights`, which is `[rows, columns of weights]`.
    pub fn times(&self, weights: &Array2<f64>) -> Array2<f32> {
        let (weights, (len, starts)) = (weights.mapv(|w| w as f32), self.blocks());
        let product = |&start: &usize| self.block(start, len).dot(&weights);
        let blocks: Vec<_> = starts.par_iter().map(product).collect();
        let blocks = Vec::from_iter(blocks.iter().map(|block| block.view()));
        concatenate(Axis(0), &blocks).expect("blocks of one width")
    }

    /// The covariance of each of the `scores`, `[rows, scores]`, with each value: `[scores, values]`.
    pub fn covariance_with(&self, scores: &Array2<f32>) -> Array2<f64> {
        let term = |start, block: ArrayView2<f32>| {
            scores
                .slice(s![start..start + block.nrows(), ..])
                .t()
                .dot(&block)
        };
        self.sum((scores.ncols(), self.width()), term) / self.len() as f64
    }
}

/// The training rows in several parts, each of which can be kept back to test a choice on.
pub(crate) struct Folds(pub Vec<Vec<usize>>);

impl Folds {
    /// Five parts, or parts of 2,000 rows if those are smaller. Each is in random order, and copies
    /// of a row stay together. There are none if the rows are too few.
    pub fn new(data: &dyn Dataset, loader: &Loader) -> Self {
        let mut originals = Vec::from_iter(0..data.len());
        originals.shuffle(&mut stream(0, Purpose::Linear, 1));
        let mut copies = vec![Vec::new(); data.len()];
        for row in (0..data.len()).filter(|&row| loader.sampler().weight(row) > 0.0) {
            copies[loader.original(row)].push(row);
        }
        originals.retain(|&row| !copies[row].is_empty());
        let count = (originals.len() / 2000).max(5);
        let fold = |first| {
            let own = originals.iter().skip(first).step_by(count);
            Vec::from_iter(own.flat_map(|&row| &copies[row]).copied())
        };
        Self(
            (0..count)
                .filter(|_| originals.len() >= 2 * count)
                .map(fold)
                .collect(),
        )
    }
}
