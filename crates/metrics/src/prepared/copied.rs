//! Finds duplicated rows among the codes, without mistaking a good code's natural repeats for them.

use rayon::prelude::*;

use super::labels::number;
use crate::Factor;
use crate::copies::{RowKey, copies, distinct, first_equal};
use crate::input::CodesView;

/// A latent with more distinct values than this is not quantised.
const MOST_LEVELS: usize = 256;

/// For each row, the first row that it is a copy of, or else itself. `None` if there are no copies.
pub(super) fn copied_rows(codes: CodesView, factors: &[Factor]) -> Option<Vec<usize>> {
    let (rows, latents) = codes.dim();
    let key = |row| RowKey::of((0..latents).map(|j| codes.get(row, j)));
    let keys: Vec<RowKey> = (0..rows).into_par_iter().map(key).collect();
    let by_code = copies(&keys)?;

    let labels = |row| RowKey::of(factors.iter().map(|v| v.values[row])).digest();
    let labels = first_equal((0..rows).map(labels));
    let by_both = first_equal(by_code.iter().zip(&labels));
    // A code without noise repeats whenever the factors do, and a small grid of factors must repeat.
    let grid = factors.iter().map(|v| number(&v.values).1);
    let is_grid = 2 * distinct(&labels) >= grid.fold(1, usize::saturating_mul);
    if factors.len() > 1 && is_grid && distinct(&by_both) == distinct(&labels) {
        return None;
    }
    // Different samples may share a quantised code, so its copies must share their factors too.
    let most = MOST_LEVELS.min(distinct(&by_code) / 2);
    let levels = |j| number(&Vec::from_iter((0..rows).map(|row| codes.get(row, j)))).1;
    let is_quantised = (0..latents).all(|j| levels(j) <= most);
    Some(if is_quantised { by_both } else { by_code }).filter(|first| distinct(first) < rows)
}
