//! Writes counterfactuals to files.

use std::io::{self, Write};
use std::path::Path;

use ndarray::{ArrayView2, Axis, aview1, s};
use unbraid_core::{Context, Error, Result, files, outputs};
use unbraid_data::Schema;
use unbraid_run::Run;
use unbraid_run::model::cell_text;
use unbraid_table::write::npy::to_npy;
use unbraid_table::write::{CodeRows, RowFormat, csv};

use super::decoded::changed;
use super::{CounterfactualOptions, Counterfactuals};
use crate::{Input, Model};

/// Rows in the picture.
const PICTURED: usize = 12;

/// Rows that are decoded at once.
const BATCH: usize = 256;

impl Model {
    /// Like [`Self::counterfactuals`], and writes the embeddings to `out`.
    ///
    /// A `.csv` has `id` and `z0`, `z1` and so on. A `.npz` has `embeddings`, `alpha` and `ids`,
    /// and a `.npy` the embeddings. If the fit has a run, a `.png` of the first rows is written
    /// next to it, or for a table a `.decoded.csv` of all rows. `out` may also be that `.png`
    /// alone. An existing file next to `out` is never overwritten with other contents.
    pub fn counterfactuals_to(
        &self,
        input: &Input,
        out: impl AsRef<Path>,
        options: &CounterfactualOptions,
        context: &Context,
    ) -> Result<Counterfactuals> {
        let out = out.as_ref();
        let has_pictures = self.encoder.as_ref().and_then(Run::image_shape).is_some();
        let mut formats = Vec::from(RowFormat::ALL.map(|(name, format)| (name, Some(format))));
        formats.extend(has_pictures.then_some(("png", None)));
        let format = files::format_of(out, &formats)?;
        let beside = match format {
            None => out.to_owned(),
            Some(_) => out.with_extension(if has_pictures { "png" } else { "decoded.csv" }),
        };
        self.protect(input, out)?;
        unbraid_run::pool::install(context, || {
            let (mut found, direction, rows) = self.move_rows(input, options, context)?;
            let first = rows.slice(s![..rows.nrows().min(PICTURED), ..]);
            let mut shown = Vec::new();
            if let Some(grid) = self.pictures(&direction, first, &found.steps) {
                shown = grid.png()?;
            } else if let Some((run, schema)) = self.encoder.as_ref().zip(self.schema()) {
                let starts = self.standard.undo(rows);
                let written = found.write_rows(run, schema, starts.view(), &mut shown);
                written.map_err(Error::writing(&beside))?;
            }
            if !shown.is_empty() && format.is_some() {
                outputs::protect_side_file(&beside, &shown, out)?;
            }
            outputs::tell_of_replacing(out, context);
            if let Some(format) = format {
                let names = self.record.columns.as_deref();
                files::write_with(out, |file| found.write(format, names, file))?;
                found.files.push(out.to_owned());
            }
            if !shown.is_empty() {
                files::write(&beside, &shown)?;
                found.files.push(beside);
            }
            Ok(found)
        })
    }
}

impl Counterfactuals {
    fn write(
        &self,
        format: RowFormat,
        names: Option<&[String]>,
        file: &mut impl Write,
    ) -> io::Result<()> {
        let rows = CodeRows {
            name: "embeddings",
            values: &self.embeddings,
            precise: self.precise_embeddings.as_ref(),
            columns: names,
            ids: Some(&self.ids),
        };
        rows.write(format, vec![("alpha", to_npy(aview1(&self.alphas)))], file)
    }

    /// Each decoded row, and the columns in which it differs from its decoded start.
    fn write_rows(
        &self,
        run: &Run,
        schema: &Schema,
        starts: ArrayView2<f32>,
        file: &mut impl Write,
    ) -> io::Result<()> {
        let (columns, slots, steps) = (&schema.columns, schema.slots(), self.steps.len());
        let names = columns.iter().map(|column| &*column.name);
        csv::write_line(file, Some("id"), ["changed"].into_iter().chain(names))?;
        let (moved, mut ids) = (self.embeddings.view(), self.ids.iter());
        let batches = moved.axis_chunks_iter(Axis(0), BATCH * steps);
        for (starts, moved) in starts.axis_chunks_iter(Axis(0), BATCH).zip(batches) {
            let (before, after) = (run.predict(starts), run.predict(moved));
            for (at, row) in after.rows().into_iter().enumerate() {
                let changed = changed(schema, before.row(at / steps), row).into_iter();
                let changed = Vec::from_iter(changed.map(|k| &*columns[k].name)).join("; ");
                let row = row.to_vec();
                let cells = columns.iter().zip(&slots).map(|(column, at)| {
                    cell_text(column.coding.entry(&row[at.clone()]), &column.coding)
                });
                let id = ids.next().map(String::as_str);
                csv::write_line(file, id, [changed].into_iter().chain(cells))?;
            }
        }
        Ok(())
    }
}
