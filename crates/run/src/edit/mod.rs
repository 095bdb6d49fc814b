//! Edits real samples: moves their codes, and adds the change in the decoding to the samples.
//!
//! A sample `x` with the code `z` becomes `x + decode(z′) − decode(z)`. So all that the model did not
//! capture is kept, and a move of 0 changes nothing.

mod columns;
pub(crate) mod factors;
mod moves;
pub mod samples;
mod write;

use std::ops::Range;
use std::path::Path;

use ndarray::{Array1, Array2};
use serde::Serialize;
use unbraid_core::{Context, Matrix, Result, Stage, outputs};
use unbraid_data::{Convention, Dataset, Opened, RowOptions, RowSet};
use unbraid_learn::Samples;

use crate::data::images::{Images, Levels};
use crate::model::decode::into_values;
use crate::{EncodeOptions, Run};
pub use columns::EditedColumn;
pub use moves::LatentMove;
use samples::{RowEditor, edit_pixels};

/// What [`Run::edit`] is to change.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EditOptions {
    /// Each name with the amount to add. A name is a latent such as `z3`, or a factor that a latent
    /// follows, whose amount is in the factor's units.
    pub moves: Vec<(String, f64)>,
    /// How the data is read, as in [`EncodeOptions::settings`].
    pub settings: Vec<(String, String)>,
}

impl EditOptions {
    /// Adds a move.
    pub fn moving(mut self, name: &str, amount: f64) -> Self {
        self.moves.push((name.to_owned(), amount));
        self
    }
}

/// Edited samples, in the order of the data.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Edited {
    /// A channels-last image of the model's size in each row, with pixels from 0 to 1.
    Images(Matrix),
    /// The columns of [`Run::columns`].
    Table(Vec<EditedColumn>),
}

/// What [`Run::edit_to`] did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EditSummary {
    /// The number of samples written.
    pub rows: usize,
    /// The latent that each move changed.
    pub moves: Vec<LatentMove>,
}

/// A data set that is being edited.
struct Edit<'a> {
    run: &'a Run,
    opened: Opened,
    moves: Vec<LatentMove>,
    /// What is added to each code.
    shift: Array1<f32>,
    context: &'a Context,
}

/// One row's [cells](RowSet::cells), before and after the edit.
struct EditedRow {
    row: usize,
    old: Vec<f64>,
    new: Vec<f64>,
}

impl EditedRow {
    /// The new value of a cell, if it has changed.
    fn change(&self, cell: usize) -> Option<f64> {
        Some(self.new[cell]).filter(|&new| new != self.old[cell] && !new.is_nan())
    }
}

impl Run {
    /// Edits every sample of the source `data`, as `x + decode(z′) − decode(z)`.
    ///
    /// A table's cells stay valid: missing ones stay missing, whole numbers stay whole, and labels
    /// are ones that the model knows.
    pub fn edit(&self, data: &str, options: &EditOptions, context: &Context) -> Result<Edited> {
        crate::pool::install(context, || {
            let edit = Edit::new(self, data, options, context)?;
            if let Some(table) = edit.data().table() {
                return edit.columns(table).map(Edited::Table);
            }
            let mut pixels = Vec::new();
            let take = |mut more| {
                pixels.append(&mut more);
                Ok(())
            };
            edit.in_batches(|rows| edit.pixels(rows), take)?;
            Matrix::new(pixels, self.form().values()).map(Edited::Images)
        })
    }

    /// Edits like [`Self::edit`], and writes the result to `out`.
    ///
    /// Images go where [`Self::decode_to`] writes them. A table goes to a `.csv` or a `.parquet`,
    /// which keep all its other columns, or to an `.npy` or an `.npz`, which is sparse if the data is.
    pub fn edit_to(
        &self,
        data: &str,
        out: impl AsRef<Path>,
        options: &EditOptions,
        context: &Context,
    ) -> Result<EditSummary> {
        let out = out.as_ref();
        self.protect_samples(out, &[Some(data)])?;
        let format = self.columns().map(|_| write::format_of(out)).transpose()?;
        crate::pool::install(context, || {
            let edit = Edit::new(self, data, options, context)?;
            outputs::tell_of_replacing(out, context);
            match edit.data().table().zip(format) {
                Some((table, format)) => edit.write_table(table, format, out)?,
                None => edit.write_images(out)?,
            }
            Ok(EditSummary {
                rows: edit.data().len(),
                moves: edit.moves,
            })
        })
    }
}

impl<'a> Edit<'a> {
    fn new(run: &'a Run, data: &str, options: &EditOptions, context: &'a Context) -> Result<Self> {
        run.warn_if_unfinished(context);
        let moves = run.latent_moves(&options.moves, context)?;
        let mut shift = Array1::zeros(run.latents());
        (moves.iter()).for_each(|each| shift[each.latent] += each.by as f32);
        let reading = EncodeOptions {
            settings: options.settings.clone(),
            ..EncodeOptions::default()
        };
        let whole = run.columns_wanted().map(|rows| RowOptions {
            reads_whole: true,
            ..rows
        });
        Ok(Self {
            opened: run.new_data_with(data, &reading, whole, context)?,
            run,
            moves,
            shift,
            context,
        })
    }

    fn data(&self) -> &dyn Dataset {
        &*self.opened.dataset
    }

    /// Does `work` on each batch of rows and gives the results to `take` in order, as one stage of
    /// progress.
    fn in_batches<T: Send>(
        &self,
        work: impl Fn(Range<usize>) -> T + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let rows = self.data().len();
        self.context.stage(Stage::Decoding, 0, rows as u64, || {
            self.run.in_batches(rows, work, |batch, result| {
                take(result)?;
                self.context.advance(batch.end as u64)
            })
        })
    }

    /// The samples of `rows`, and their decodings before and after the move.
    fn decodings(&self, rows: Range<usize>) -> (Samples, [Array2<f32>; 2]) {
        let samples = Samples::gather(self.data(), &Vec::from_iter(rows));
        let codes = self.run.model.method.encode(&samples).mean;
        let moved = &codes + &self.shift;
        (
            samples,
            [codes, moved].map(|codes| self.run.predict(codes.view())),
        )
    }

    fn pixels(&self, rows: Range<usize>) -> Vec<f32> {
        let (samples, [before, mut after]) = self.decodings(rows);
        edit_pixels(samples.view(), before.view(), after.view_mut());
        into_values(after)
    }

    /// Edits the table. Each batch of edited rows goes to `convert` on some thread, and the results
    /// go to `take` in order.
    fn edit_rows<T: Send>(
        &self,
        table: &RowSet,
        convert: impl Fn(Vec<EditedRow>) -> T + Sync,
        take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let editor = RowEditor::new(table);
        let edit = |rows: Range<usize>| {
            let (_, [before, after]) = self.decodings(rows.clone());
            convert(Vec::from_iter(rows.enumerate().map(|(at, row)| {
                let old = table.cells(row);
                let new = editor.edit(row, &old, before.row(at), after.row(at));
                EditedRow { row, old, new }
            })))
        };
        self.in_batches(edit, take)
    }

    /// An array gets the range of the training images, and is of bytes if they were.
    fn write_images(&self, out: &Path) -> Result<()> {
        let shape = self.run.form().image().expect("a model of images");
        let preparation = self.run.model.input.preparation;
        let ranges = self.opened.preparation.common_ranges(shape.channels);
        let levels = match (&ranges, preparation.convention) {
            (Some(ranges), _) => Levels::Floats(ranges),
            (None, Some(Convention::Byte)) => Levels::Bytes,
            (None, Some(Convention::FloatByte)) => Levels::Floats(&[[0.0, 255.0]]),
            (None, _) => Levels::Floats(&[[0.0, 1.0]]),
        };
        let images = Images {
            shape,
            count: self.data().len(),
            ids: self.data().ids(),
            pixels: &|rows| self.pixels(rows),
        };
        images.write(out, levels, Vec::new(), self.context)
    }
}
