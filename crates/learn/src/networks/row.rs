//! What an encoder sees of the rows of a table.

use unbraid_data::Schema;

use crate::samples::Samples;

/// The slots of the numbers that may be missing. The encoder has a flag for each.
pub(super) fn flagged(schema: &Schema) -> Vec<usize> {
    let numbers = schema.numbers().enumerate();
    numbers
        .filter_map(|(slot, (_, number))| number.has_gaps.then_some(slot))
        .collect()
}

/// The rows with each gap as 0, which is a number's mean and no label at all; then the flags.
pub(super) fn inputs(rows: &Samples, flagged: &[usize]) -> Samples {
    let rows = rows.view();
    Samples::fill(rows.nrows(), rows.ncols() + flagged.len(), |at, input| {
        let row = rows.row(at);
        let filled = row.iter().map(|&x| if x.is_nan() { 0.0 } else { x });
        let flags = flagged.iter().map(|&slot| f32::from(row[slot].is_nan()));
        let pairs = input.iter_mut().zip(filled.chain(flags));
        pairs.for_each(|(to, from)| *to = from);
    })
}
