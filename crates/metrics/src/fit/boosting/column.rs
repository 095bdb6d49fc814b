//! A latent, sorted once and cut into buckets of consecutive rows.

use std::ops::Range;

use ndarray::ArrayView1;

use crate::fit::units::Narrowing;
use crate::fit::{can_cut, sort_rows};

pub(super) const MAX_BUCKETS: usize = 256;

pub(super) struct Column {
    /// The row at each position of the sorted order.
    pub order: Vec<u32>,
    /// The value at each position.
    pub values: Vec<f32>,
    /// A tree may always cut between two buckets.
    pub buckets: Vec<Bucket>,
    pub bucket_of_row: Vec<u8>,
    /// The transform from the latent's original values to `values`.
    pub narrowing: Narrowing,
}

pub(super) struct Bucket {
    pub positions: Range<usize>,
    /// Whether its values differ enough for a cut inside it.
    pub divisible: bool,
}

impl Column {
    pub fn new(latent: ArrayView1<f64>) -> Self {
        let narrowing = Narrowing::of(latent);
        let unsorted: Vec<f32> = latent.iter().map(|&z| narrowing.apply(z)).collect();
        let order = sort_rows(&unsorted);
        let values: Vec<f32> = order.iter().map(|&row| unsorted[row as usize]).collect();

        // The square root balances the buckets to bound against the rows to scan. Any two
        // neighbours together exceed `capacity`, which keeps their number within a byte.
        let rows = values.len();
        let capacity = rows.div_ceil(rows.isqrt().clamp(1, MAX_BUCKETS / 2 - 1));
        let mut spans: Vec<Range<usize>> = Vec::new();
        let mut end = 0;
        for run in values.chunk_by(|&previous, &next| !can_cut(previous, next)) {
            end += run.len();
            match spans.last_mut() {
                Some(span) if end - span.start <= capacity => span.end = end,
                _ => spans.push(end - run.len()..end),
            }
        }

        let mut bucket_of_row = vec![0; rows];
        for (bucket, span) in spans.iter().enumerate() {
            for &row in &order[span.clone()] {
                bucket_of_row[row as usize] = bucket as u8;
            }
        }
        let buckets = spans.into_iter().map(|positions| Bucket {
            divisible: can_cut(values[positions.start], values[positions.end - 1]),
            positions,
        });
        Self {
            buckets: buckets.collect(),
            order,
            values,
            bucket_of_row,
            narrowing,
        }
    }
}
