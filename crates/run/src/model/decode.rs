//! From codes to images or rows.

use std::ops::Range;
use std::path::Path;

use ndarray::{Array2, ArrayView2, Axis, s};
use unbraid_core::{Context, Error, Matrix, Result, Stage, files, outputs};
use unbraid_data::{Coding, DecodedCell, Form, ImageShape, Schema};
use unbraid_metrics::Codes;
use unbraid_report::Picture;
use unbraid_table::write::RowFormat;

use crate::data::images::{Images, Levels, picture};
use crate::model::Run;
use crate::model::table_file::write_table;

/// The decoder's output for some codes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Decoded {
    /// A channels-last image in each row, with pixels from 0 to 1.
    Images(Matrix),
    /// The columns of [`Run::columns`].
    Table(Vec<DecodedColumn>),
}

/// One column of a decoded table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum DecodedColumn {
    /// In the column's own unit, and within the range that training saw. Counts are the means in a
    /// row with the median total of the training rows.
    Numbers(Vec<f64>),
    /// Nanoseconds since 1970, in UTC.
    Dates(Vec<i128>),
    /// The likeliest label of each row.
    Labels(Vec<String>),
}

impl Run {
    /// Decodes each row of `codes`.
    pub fn decode(&self, codes: &Codes, context: &Context) -> Result<Decoded> {
        let codes = self.check_codes(codes, "the codes")?;
        crate::pool::install(context, || match self.form() {
            Form::Row(schema) => {
                let columns = self
                    .decode_table(schema, &codes, context)?
                    .into_iter()
                    .zip(&schema.columns);
                Ok(Decoded::Table(
                    columns
                        .map(|(cells, column)| cells.dated(&column.coding))
                        .collect(),
                ))
            }
            Form::Image(_) => Ok(Decoded::Images(Matrix::from_array(
                self.predict(codes.view()),
            ))),
        })
    }

    /// Decodes the table of codes at the source `codes` into `out`. Returns the number of rows.
    ///
    /// Images go to an `.npy` or `.npz` of floats, to one `.png`, or to a new folder with a PNG file
    /// named after each id. Rows go to a `.csv` or an `.npz`, or to an `.npy` if all are numbers.
    pub fn decode_to(
        &self,
        codes: &str,
        out: impl AsRef<Path>,
        context: &Context,
    ) -> Result<usize> {
        let out = out.as_ref();
        self.protect_samples(out, &[Some(codes)])?;
        self.warn_if_unfinished(context);
        outputs::tell_of_replacing(out, context);
        crate::pool::install(context, || {
            let read = unbraid_table::read_model_codes(codes, context)?;
            let values = self.check_codes(&Codes::read(read.values), &format!("'{codes}'"))?;
            let (count, ids) = (values.nrows(), read.ids.as_deref());
            let ids = ids.filter(|ids| ids.len() == count);
            match self.form() {
                Form::Row(schema) => {
                    // `.npy` is the last of the formats, and is left out if there are labels, which
                    // it cannot hold.
                    let has_labels = schema.categories().next().is_some();
                    let format =
                        files::format_of(out, &RowFormat::ALL[..3 - usize::from(has_labels)])?;
                    let columns = self.decode_table(schema, &values, context)?;
                    files::write_with(out, |file| {
                        write_table(format, schema, &columns, ids, count, file)
                    })?;
                }
                &Form::Image(shape) => {
                    let pixels =
                        |rows: Range<usize>| into_values(self.predict(values.slice(s![rows, ..])));
                    let images = Images {
                        shape,
                        count,
                        ids,
                        pixels: &pixels,
                    };
                    let ranges = self.model.input.preparation.common_ranges(shape.channels);
                    let ranges = ranges.unwrap_or_else(|| vec![[0.0, 1.0]]);
                    images.write(out, Levels::Floats(&ranges), Vec::new(), context)?;
                }
            }
            Ok(count)
        })
    }

    /// What the decoder predicts for any number of codes.
    #[doc(hidden)]
    pub fn predict(&self, codes: ArrayView2<f32>) -> Array2<f32> {
        if (1..=self.batch_size()).contains(&codes.nrows()) {
            return self.model.method.decode(codes);
        }
        let mut all = Array2::zeros((codes.nrows(), self.form().values()));
        let batches = codes.axis_chunks_iter(Axis(0), self.batch_size());
        for (codes, mut part) in batches.zip(all.axis_chunks_iter_mut(Axis(0), self.batch_size())) {
            part.assign(&self.model.method.decode(codes));
        }
        all
    }

    /// The decoded images as pictures.
    pub(crate) fn draw(&self, shape: ImageShape, codes: ArrayView2<f32>) -> Vec<Picture> {
        let pixels = into_values(self.predict(codes));
        let images = pixels.chunks(shape.values());
        images.map(|image| picture(shape, image)).collect()
    }

    fn check_codes(&self, codes: &Codes, place: &str) -> Result<Array2<f32>> {
        // The largest accepted code. It is far beyond any real one, and small enough that the
        // layers cannot overflow.
        const LARGEST: f32 = 1e9;
        let (rows, found, latents) = (codes.rows(), codes.latents(), self.latents());
        if (rows, found) == (latents, 1) && latents > 1 {
            // A single code that was saved as a vector is read as a column, so transpose it.
            let code = Vec::from_iter(codes.to_f32());
            return self.check_codes(&Codes::from_f32(&code, latents)?, place);
        } else if found != latents {
            return Err(Error::Data(format!(
                "the model has {latents} latents, but {place} has {rows} rows of {found} columns; \
                 give a row for each code, and choose its columns as in FILE:z*"
            )));
        }
        let codes = codes.to_f32();
        let is_wild = |z: &f32| z.is_nan() || z.abs() > LARGEST;
        match codes.indexed_iter().find(|(_, z)| is_wild(z)) {
            Some(((row, column), z)) => Err(Error::Data(format!(
                "{place} has {z:e} in row {row}, column {column} (counting from 0); \
                 codes mostly lie between -3 and 3"
            ))),
            None => Ok(codes),
        }
    }

    fn decode_table(
        &self,
        schema: &Schema,
        codes: &Array2<f32>,
        context: &Context,
    ) -> Result<Vec<DecodedColumn>> {
        let empty = |column: &unbraid_data::Feature| DecodedColumn::empty(&column.coding);
        let mut columns = Vec::from_iter(schema.columns.iter().map(empty));
        let (slots, width) = (schema.slots(), schema.values());
        let decode = |rows: Range<usize>| {
            let predictions = into_values(self.predict(codes.slice(s![rows, ..])));
            Vec::from_iter((schema.columns.iter().zip(&slots)).map(|(column, at)| {
                let rows = predictions.chunks(width);
                DecodedColumn::of(&column.coding, rows.map(|row| &row[at.clone()]))
            }))
        };
        context.stage(Stage::Decoding, 0, codes.nrows() as u64, || {
            self.in_batches(codes.nrows(), decode, |rows, parts| {
                (columns.iter_mut().zip(parts)).for_each(|(column, part)| column.append(part));
                context.advance(rows.end as u64)
            })
        })?;
        Ok(columns)
    }
}

/// The values of a matrix that a network has made, row by row.
pub(crate) fn into_values(matrix: Array2<f32>) -> Vec<f32> {
    Matrix::from_array(matrix).into_vec()
}

impl DecodedColumn {
    /// A column with no cells yet.
    pub(crate) fn empty(coding: &Coding) -> Self {
        match coding {
            Coding::Number(_) => Self::Numbers(Vec::new()),
            Coding::Category(_) => Self::Labels(Vec::new()),
        }
    }

    /// Turns days into dates, if the column was one of dates.
    pub(crate) fn dated(self, coding: &Coding) -> Self {
        match (self, coding) {
            (Self::Numbers(days), Coding::Number(number)) if number.dates.is_some() => Self::Dates(
                days.into_iter()
                    .filter_map(|day| number.instant(day))
                    .collect(),
            ),
            (cells, _) => cells,
        }
    }

    /// The cells that some predicted `slots` stand for.
    fn of<'a>(coding: &Coding, slots: impl Iterator<Item = &'a [f32]>) -> Self {
        let entries = slots.map(|slots| coding.entry(slots));
        match coding {
            Coding::Number(_) => Self::Numbers(Vec::from_iter(entries.map(|entry| match entry {
                DecodedCell::Number(value) => value,
                _ => f64::NAN,
            }))),
            Coding::Category(_) => Self::Labels(Vec::from_iter(entries.map(|entry| match entry {
                DecodedCell::Label(label) => label.to_owned(),
                _ => String::new(),
            }))),
        }
    }

    /// Adds further cells of the same column.
    pub(crate) fn append(&mut self, more: Self) {
        match (self, more) {
            (Self::Numbers(values), Self::Numbers(more)) => values.extend(more),
            (Self::Labels(labels), Self::Labels(more)) => labels.extend(more),
            _ => unreachable!("a column has one kind, and dates are made of finished columns"),
        }
    }
}
