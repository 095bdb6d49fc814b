//! Writes counterfactuals to files.

use std::io::{self, Write};
use std::path::Path;

use ndarray::{Array2, ArrayView2, Axis, aview1, s};
use unbraid_core::{Context, Error, Result, files, outputs};
use unbraid_data::Schema;
use unbraid_learn::Samples;
use unbraid_run::Run;
use unbraid_run::model::cell_text;
use unbraid_table::Column;
use unbraid_table::write::npy::{text_to_npy, to_npy};
use unbraid_table::write::{CodeRows, RowFormat, csv};

use super::decoded::changed;
use super::{Change, CounterfactualOptions, Counterfactuals, Request};
use crate::columns::spelling;
use crate::model::NewRows;
use crate::{Input, Model};

/// Rows in the picture.
const PICTURED: usize = 12;

/// Rows that are decoded at once.
const BATCH: usize = 256;

/// What a file says of a row whose decision could not be changed.
const NONE_FOUND: &str = "no counterfactual found";

/// The headings of the decisions in a file of a table's rows.
const DECISIONS: [&str; 2] = ["predicted_before", "predicted_after"];

impl Model {
    /// Like [`Self::counterfactuals`], and writes them to `out`.
    ///
    /// For a fit on a raw table, `out` is a `.csv` of the changed rows. Otherwise a `.csv` has `id`,
    /// `decision` and the embeddings; a `.npz` has `embeddings`, `alpha`, `before`, `after` and
    /// `ids`; and a `.npy` the embeddings. If the fit has a run, a `.png` of the first rows is written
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
        // A format of `None` means that `out` itself shows the rows or the pictures.
        let mut formats = Vec::from(RowFormat::ALL.map(|(name, format)| (name, Some(format))));
        formats.extend(has_pictures.then_some(("png", None)));
        if self.record.table.is_some() {
            formats = vec![("csv", None)];
        }
        let format = files::format_of(out, &formats)?;
        let beside = match format {
            None => out.to_owned(),
            Some(_) => out.with_extension(if has_pictures { "png" } else { "decoded.csv" }),
        };
        self.protect(Some(input), out)?;
        unbraid_run::pool::install(context, || {
            let request = self.request(input, options)?;
            let input = self.read(input, context)?;
            let mut found = self.explain(&input, &request, context)?;
            let shown = self.shown(&found, &input, &request, &beside)?;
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

    /// The bytes of the file at `path` that shows the pictures or the table's rows, if there are any.
    fn shown(
        &self,
        found: &Counterfactuals,
        input: &NewRows,
        request: &Request,
        path: &Path,
    ) -> Result<Vec<u8>> {
        let (data, mut bytes) = (input.data.as_deref(), Vec::new());
        if let Some(table) = data.and_then(|data| data.table()) {
            found
                .write_edited(&table.columns(), &mut bytes)
                .map_err(Error::writing(path))?;
        } else if let Some((run, schema)) = self.encoder.as_ref().zip(self.schema()) {
            let starts = self
                .standard
                .undo(input.rows.slice(s![..found.rows, ..]).to_owned());
            let written = found.write_decoded(run, schema, starts.view(), &mut bytes);
            written.map_err(Error::writing(path))?;
        } else if self.encoder.is_some() {
            let first = Vec::from_iter(0..found.rows.min(PICTURED));
            let moved: Array2<f32> = found
                .embeddings
                .view()
                .slice(s![..first.len() * found.steps.len(), ..])
                .to_owned();
            let (moved, starts) = (
                self.standard.standardised(moved),
                input.rows.select(Axis(0), &first),
            );
            let samples = data.map(|data| Samples::gather(data, &first));
            let real = samples
                .as_ref()
                .map(|samples| [samples.view(), starts.view()]);
            let grid = self.pictures(
                &self.direction_for(request)?,
                moved.view(),
                &found.steps,
                real,
            );
            bytes = grid.expect("a model of pictures").png()?;
        }
        Ok(bytes)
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
        if format == RowFormat::Csv {
            // One column of text, since a column of numeric classes would be read as an embedding's.
            let decision = |at: usize| match self.failed[at] {
                true => vec![format!("{}: {NONE_FOUND}", self.before[at])],
                false => vec![format!("{} -> {}", self.before[at], self.after[at])],
            };
            return rows.write_csv(vec!["decision".into()], decision, file);
        }
        let text = |cells: &[String]| text_to_npy(cells, &[cells.len()]);
        let members = vec![
            ("alpha", to_npy(aview1(&self.alphas))),
            ("before", text(&self.before)),
            ("after", text(&self.after)),
        ];
        rows.write(format, members, file)
    }

    /// Writes the header, and then for each counterfactual what `changed`, its cells and the decisions.
    fn write_table<'a>(
        &self,
        names: impl Iterator<Item = &'a str>,
        rows: impl Iterator<Item = (Vec<String>, Vec<String>)>,
        file: &mut impl Write,
    ) -> io::Result<()> {
        let names = Vec::from_iter(names);
        let id = Some("id").filter(|id| !names.contains(id));
        csv::write_line(
            file,
            id,
            ["changed"].into_iter().chain(names).chain(DECISIONS),
        )?;
        for (at, (changed, cells)) in rows.enumerate() {
            let changed = if self.failed[at] {
                NONE_FOUND.into()
            } else {
                changed.join("; ")
            };
            let decisions = [&self.before, &self.after].map(|all| all[at].clone());
            let line = [changed].into_iter().chain(cells).chain(decisions);
            csv::write_line(file, id.map(|_| &*self.ids[at]), line)?;
        }
        Ok(())
    }

    /// Each real row of the `columns`, with its changes.
    fn write_edited(&self, columns: &[Column], file: &mut impl Write) -> io::Result<()> {
        let row = |(at, changes): (usize, &Vec<Change>)| {
            let cell = |column: &Column| {
                let change = changes.iter().find(|change| change.column == column.name);
                let own = || {
                    let row = at / self.steps.len();
                    let text = spelling(column, row).map(String::from);
                    text.or_else(|| column.cell(row)).unwrap_or_default()
                };
                change.map_or_else(own, |change| change.to.clone())
            };
            (
                changes.iter().map(Change::to_string).collect(),
                columns.iter().map(cell).collect(),
            )
        };
        let names = columns.iter().map(|column| &*column.name);
        self.write_table(names, self.changes.iter().enumerate().map(row), file)
    }

    /// Each decoded row, and the columns in which it differs from its decoded start. This is for
    /// embeddings that come without their real rows.
    fn write_decoded(
        &self,
        run: &Run,
        schema: &Schema,
        starts: ArrayView2<f32>,
        file: &mut impl Write,
    ) -> io::Result<()> {
        let (columns, slots, steps) = (&schema.columns, schema.slots(), self.steps.len());
        let moved = self.embeddings.view();
        let batches = (starts.axis_chunks_iter(Axis(0), BATCH))
            .zip(moved.axis_chunks_iter(Axis(0), BATCH * steps));
        let rows = batches.flat_map(|(starts, moved)| {
            let (before, after) = (run.predict(starts), run.predict(moved));
            Vec::from_iter(after.rows().into_iter().enumerate().map(|(at, row)| {
                let changed = changed(schema, before.row(at / steps), row).into_iter();
                let row = row.to_vec();
                let cells = columns.iter().zip(&slots).map(|(column, at)| {
                    cell_text(column.coding.entry(&row[at.clone()]), &column.coding)
                });
                (
                    changed.map(|k| columns[k].name.clone()).collect(),
                    cells.collect(),
                )
            }))
        });
        self.write_table(columns.iter().map(|column| &*column.name), rows, file)
    }
}
