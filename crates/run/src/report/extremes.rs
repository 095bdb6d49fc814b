//! The real samples at the two ends of each latent.

use unbraid_data::{Coding, Counts, Dataset, DecodedCell, Form, Schema};
use unbraid_report::{Cell, ColumnTraversals, Example, Extremes, Latent, Shown};
use unbraid_table::spelling::date;

use crate::data::images::picture;
use crate::evaluation::sample::EncodedSample;

/// The number of pictures, or of table rows, shown at each end.
const PICTURES: usize = 5;
const ROWS: usize = 3;

/// The number of columns shown for a row. They are those that the latent moves most.
const COLUMNS: usize = 5;

/// The samples at both ends of each latent. For a table, `traversals` must be those of the same
/// `latents`. Without `show_rows`, pictures have no names and no rows of a table are shown.
pub(crate) fn extremes(
    data: &dyn Dataset,
    encoded: &EncodedSample,
    latents: &[Latent],
    traversals: Option<&ColumnTraversals>,
    show_rows: bool,
) -> Vec<Extremes> {
    let (form, codes) = (data.form(), encoded.mean.view());
    let wanted = match form {
        Form::Image(_) => PICTURES,
        Form::Row(_) if show_rows => ROWS,
        Form::Row(_) => 0,
    };
    let count = wanted.min(encoded.rows.len() / 2);
    let ends = |(place, latent): (usize, &Latent)| {
        let z = codes.column(latent.index);
        let mut order = Vec::from_iter(0..z.len());
        order.sort_by(|&a, &b| z[a].total_cmp(&z[b]));
        let shares = traversals.map_or(&[][..], |all| &all.latents[place].shares);
        let mut columns = Vec::from_iter(0..shares.len());
        columns.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
        columns.truncate(COLUMNS);

        let example = |&at: &usize| {
            let (row, mut sample) = (encoded.rows[at], vec![0.0; form.values()]);
            data.write_sample(row, &mut sample);
            Example {
                id: show_rows.then(|| {
                    (data.ids()).map_or_else(|| format!("row {row}"), |ids| ids[row].clone())
                }),
                value: z[at].into(),
                shown: match &form {
                    Form::Image(shape) => Shown::Picture(picture(*shape, &sample)),
                    Form::Row(schema) => Shown::Cells(cells(schema, &sample, &columns)),
                },
            }
        };
        let names = traversals
            .iter()
            .flat_map(|all| columns.iter().map(|&k| &all.columns[k]));
        Extremes {
            latent: latent.clone(),
            columns: names.cloned().collect(),
            ends: [&order[..count], &order[order.len() - count..]]
                .map(|end| end.iter().map(example).collect()),
        }
    };
    latents
        .iter()
        .filter(|_| count > 0)
        .enumerate()
        .map(ends)
        .collect()
}

fn cells(schema: &Schema, sample: &[f32], columns: &[usize]) -> Vec<Cell> {
    let (slots, counts) = (schema.slots(), Counts::of(schema));
    let cell = |&k: &usize| {
        let coding = &schema.columns[k].coding;
        match (coding.entry(&sample[slots[k].clone()]), coding) {
            (DecodedCell::Number(_), Coding::Number(number)) => {
                // A real row may lie beyond the range to which predictions are clamped.
                let value = match &counts {
                    Some(counts) => counts.count(slots[k].start, sample),
                    None => number.value(sample[slots[k].start].into()),
                };
                let spread = if number.deviation > 0.0 {
                    number.deviation
                } else {
                    1.0
                };
                match number.instant(value) {
                    Some(instant) => Cell::Label(date::format(instant)),
                    None => Cell::Number { value, spread },
                }
            }
            (DecodedCell::Label(label), _) => Cell::Label(label.to_owned()),
            _ => Cell::Missing,
        }
    };
    columns.iter().map(cell).collect()
}
