//! Writes decoded rows to a file.

use std::io::{self, Seek, Write};

use rayon::prelude::*;
use unbraid_data::{Coding, DecodedCell, Schema};
use unbraid_table::spelling::date;
use unbraid_table::write::npy::{Element, NpzWriter, npy_header, text_to_npy};
use unbraid_table::write::{RowFormat, csv};

use super::DecodedColumn;

/// The number of cells that are converted side by side before they are written.
const CELLS_AT_ONCE: usize = 1 << 18;

impl DecodedColumn {
    fn entry(&self, row: usize) -> DecodedCell<'_> {
        match self {
            Self::Numbers(values) => DecodedCell::Number(values[row]),
            Self::Labels(labels) => DecodedCell::Label(&labels[row]),
            Self::Dates(_) => unreachable!("files are written from days"),
        }
    }
}

/// Formats a decoded cell for CSV. A number gets only the digits that the network's precision
/// supports.
pub fn text(entry: DecodedCell, coding: &Coding) -> String {
    match (entry, coding) {
        (DecodedCell::Number(value), Coding::Number(number)) => {
            if let Some(instant) = number.instant(value) {
                return date::format(instant);
            }
            // Beyond 22 decimals, or 15 digits, the power of ten or the rounding would not be exact.
            let decimals = (6.0 - number.scale.log10().floor()).max(0.0) as i32;
            let unit = 10_f64.powi(decimals);
            match decimals <= 22 && (value * unit).abs() < 1e15 {
                true => ((value * unit).round() / unit).to_string(),
                false => value.to_string(),
            }
        }
        (DecodedCell::Label(label), _) => label.to_owned(),
        _ => String::new(),
    }
}

pub(crate) fn write_table(
    format: RowFormat,
    schema: &Schema,
    columns: &[DecodedColumn],
    ids: Option<&[String]>,
    rows: usize,
    file: &mut (impl Write + Seek),
) -> io::Result<()> {
    let size = CELLS_AT_ONCE.div_ceil(columns.len());
    let blocks = (0..rows)
        .step_by(size)
        .map(|first| first..rows.min(first + size));
    if format == RowFormat::Csv {
        csv::write_line(
            file,
            ids.map(|_| "id"),
            schema.columns.iter().map(|c| &c.name),
        )?;
        let line = |row: usize| {
            let cells = columns.iter().zip(&schema.columns);
            let cells = cells.map(|(cells, column)| text(cells.entry(row), &column.coding));
            let mut line = Vec::new();
            csv::write_line(&mut line, ids.map(|ids| &*ids[row]), cells).map(|()| line)
        };
        return blocks.into_iter().try_for_each(|block| {
            let lines: io::Result<Vec<_>> = block.into_par_iter().map(line).collect();
            file.write_all(&lines?.concat())
        });
    }
    let (mut numbers, mut labels) = (Vec::new(), Vec::new());
    for column in columns {
        match column {
            DecodedColumn::Numbers(values) => numbers.push(values),
            DecodedColumn::Labels(all) => labels.push(all),
            DecodedColumn::Dates(_) => unreachable!("files are written from days"),
        }
    }
    let labels = Vec::from_iter((0..rows).flat_map(|row| labels.iter().map(move |all| &all[row])));
    let write_numbers = |out: &mut dyn Write| {
        out.write_all(&npy_header(f64::DESCR, &[rows, numbers.len()]))?;
        let mut cells = Vec::new();
        blocks.clone().try_for_each(|block| {
            cells.resize(block.len() * numbers.len(), [0; 8]);
            let lines = cells.par_chunks_mut(numbers.len().max(1)).zip(block);
            lines.for_each(|(line, row)| {
                (line.iter_mut().zip(&numbers))
                    .for_each(|(cell, all)| *cell = all[row].to_le_bytes());
            });
            out.write_all(cells.as_flattened())
        })
    };
    if format == RowFormat::Npy {
        return write_numbers(file);
    }
    let mut archive = NpzWriter::new(file);
    write_numbers(archive.start("numbers", 8 * rows * numbers.len())?)?;
    let names = |names: Vec<&str>| text_to_npy(&names, &[names.len()]);
    let mut members = vec![(
        "number_names",
        names(schema.numbers().map(|(name, _)| name).collect()),
    )];
    if !labels.is_empty() {
        members.extend([
            ("labels", text_to_npy(&labels, &[rows, labels.len() / rows])),
            (
                "label_names",
                names(schema.categories().map(|(name, _)| name).collect()),
            ),
        ]);
    }
    members.extend(ids.map(|ids| ("ids", text_to_npy(ids, &[ids.len()]))));
    archive.finish(&members).map(drop)
}
