//! What an encoder sees of the rows of a table.

use burn::prelude::*;
use unbraid_data::Schema;

use crate::ops::indices;

/// The slots of the numbers that may be missing. The encoder has a flag for each.
pub(super) fn flagged(schema: &Schema) -> Vec<usize> {
    let numbers = schema.numbers().enumerate();
    numbers
        .filter_map(|(slot, (_, number))| number.has_missing.then_some(slot))
        .collect()
}

/// The rows with each gap as 0, which is a number's mean and no label at all; then the flags.
pub(super) fn inputs(rows: &Tensor<2>, flagged: &[usize]) -> Tensor<2> {
    let gaps = rows.clone().is_nan();
    let filled = rows.clone().mask_fill(gaps.clone(), 0);
    if flagged.is_empty() {
        return filled;
    }
    let slots = indices(flagged.iter().copied(), [flagged.len()], &rows.device());
    Tensor::cat(vec![filled, gaps.float().select(1, slots)], 1)
}
