//! `x + decode(z′) − decode(z)` for each kind of value. Edits and fair counterfactuals share it.

use std::ops::Range;

use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2, Zip, s};
use rand::RngExt;
use unbraid_data::{Coding, Counts, Number, RowSet, Schema};
use unbraid_learn::random::{Purpose, stream};

/// Turns the decodings `after` a move into the `real` images with the same change. A single
/// row of `real` and `before` serves all the rows of `after`.
pub fn edit_pixels(real: ArrayView2<f32>, before: ArrayView2<f32>, after: ArrayViewMut2<f32>) {
    // The difference comes first, so that it is exactly 0 where nothing moved.
    let edit = |after: &mut f32, &x: &f32, &before: &f32| {
        *after = (x + (*after - before)).clamp(0.0, 1.0);
    };
    Zip::from(after)
        .and_broadcast(real)
        .and_broadcast(before)
        .for_each(edit);
}

/// Changes the rows of a table as their decodings change, and keeps every cell valid.
pub struct RowEditor<'a> {
    table: &'a RowSet,
    slots: Vec<Range<usize>>,
    places: Vec<usize>,
    is_embedding: bool,
}

/// For each column, its place among a row's [cells](RowSet::cells), which has the numbers first.
pub fn cell_places(schema: &Schema) -> Vec<usize> {
    let mut next = [0, schema.numbers().count()];
    Vec::from_iter(schema.columns.iter().map(|column| {
        let next = &mut next[usize::from(matches!(column.coding, Coding::Category(_)))];
        *next += 1;
        *next - 1
    }))
}

impl<'a> RowEditor<'a> {
    /// An editor for the rows of `table`.
    pub fn new(table: &'a RowSet) -> Self {
        let schema = table.schema();
        // The columns of an embedding are only numbered, as 0, 1, 2 or as z0, z1, z2.
        let stem = |name: &'a str| name.trim_end_matches(|c: char| c.is_ascii_digit());
        let first = stem(&schema.columns[0].name);
        Self {
            slots: schema.slots(),
            places: cell_places(schema),
            is_embedding: schema
                .columns
                .iter()
                .all(|column| stem(&column.name) == first),
            table,
        }
    }

    /// The new [cells](RowSet::cells) of `row`, whose decoding went from `before` to `after`.
    /// Missing cells and codes for "missing" stay as they are.
    pub fn edit(
        &self,
        row: usize,
        cells: &[f64],
        before: ArrayView1<f32>,
        after: ArrayView1<f32>,
    ) -> Vec<f64> {
        let (mut new, columns) = (cells.to_vec(), &self.table.schema().columns);
        if let Some(counts) = self.table.counts() {
            edit_counts(counts, row, &mut new[..counts.columns()], before, after);
        }
        for ((column, slots), &place) in columns.iter().zip(&self.slots).zip(&self.places) {
            let cell = &mut new[place];
            match &column.coding {
                _ if cell.is_nan() => {}
                Coding::Number(number) if number.count_share.is_some() => {}
                Coding::Number(number) => {
                    *cell = self.number(number, *cell, after[slots.start] - before[slots.start]);
                }
                // The change of the probabilities is added to the label's one-hot code.
                Coding::Category(_) => {
                    let mut moved =
                        &after.slice(s![slots.clone()]) - &before.slice(s![slots.clone()]);
                    moved[*cell as usize] += 1.0;
                    *cell = likeliest(moved.view()) as f64;
                }
            }
        }
        new
    }

    /// A number goes no further outside the training range than it was, except in an embedding,
    /// where any value is valid.
    fn number(&self, number: &Number, real: f64, change: f32) -> f64 {
        if change == 0.0 || !change.is_finite() || number.is_sentinel(real) {
            return real;
        }
        let moved = real + number.scale * f64::from(change);
        let [low, high] = number.bounds();
        let within = moved.clamp(low.min(real), high.max(real));
        // Earlier models do not record fractions, but a small scale and range betray them.
        let is_coarse = number.scale >= 0.1 || (low.fract() == 0.0 && high.fract() == 0.0);
        match !number.has_fractions && is_coarse && real.fract() == 0.0 {
            true => within.round() + 0.0,
            false if self.is_embedding => moved,
            false => within,
        }
    }
}

fn likeliest(probabilities: ArrayView1<f32>) -> usize {
    let better = |best: usize, k| {
        if probabilities[k] > probabilities[best] {
            k
        } else {
            best
        }
    };
    (0..probabilities.len()).fold(0, better)
}

/// Each count changes, on average, by as much as its decoded mean in a row of this total.
///
/// A rise is added. A fall is taken in proportion to the count, since a zero cannot give its part.
/// Most changes are far below 1, so they are rounded up or down at random, by the row's number.
fn edit_counts(
    counts: &Counts,
    row: usize,
    cells: &mut [f64],
    before: ArrayView1<f32>,
    after: ArrayView1<f32>,
) {
    let total: f64 = cells.iter().filter(|count| !count.is_nan()).sum();
    let rng = &mut stream(0, Purpose::Editing, row as u64);
    for (j, count) in cells.iter_mut().enumerate() {
        let (old, new) = (counts.share(j, before[j]), counts.share(j, after[j]));
        let chance: f64 = rng.random();
        let moved = match new - old {
            rise if rise > 0.0 => *count + total * rise,
            fall if fall < 0.0 => *count * new / old,
            _ => continue,
        };
        *count = match count.fract() == 0.0 {
            true => (moved + chance).floor(),
            false => moved,
        };
    }
}
