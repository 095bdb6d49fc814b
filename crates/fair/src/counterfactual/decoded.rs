//! Counterfactuals as a run's decoder shows them: pictures, or the columns that change.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};
use unbraid_data::{Coding, RowSet, Schema};
use unbraid_report::PictureGrid;
use unbraid_run::data::images::picture;
use unbraid_run::edit::samples::{RowEditor, cell_places, edit_pixels};
use unbraid_table::Column;

use super::Change;
use super::direction::Direction;
use crate::{Model, Move};

/// A number counts as changed if it moves by more than this, in standardised units.
const NOTICEABLE: f32 = 0.25;

impl Model {
    /// A row of pictures for each row that the `steps` have `moved`. `None` without an image model.
    ///
    /// With the `real` pictures and their embeddings, each is `x + decode(z′) − decode(z)`, which
    /// keeps the details that the model did not capture. Otherwise it is `decode(z′)`.
    pub(crate) fn pictures(
        &self,
        direction: &Direction,
        moved: ArrayView2<f32>,
        steps: &[Move],
        real: Option<[ArrayView2<f32>; 2]>,
    ) -> Option<PictureGrid> {
        let shape = self.encoder.as_ref()?.form().image()?;
        let mut decoded = self.decode(moved)?;
        if let Some([pictures, starts]) = real {
            let before = self.decode(starts)?;
            for (at, after) in decoded
                .axis_chunks_iter_mut(Axis(0), steps.len())
                .enumerate()
            {
                let row = s![at..=at, ..];
                edit_pixels(pictures.slice(row), before.slice(row), after);
            }
        }
        let (name, labels) = (&direction.variable.name, &direction.variable.labels);
        let towards = match (direction.to, labels.len()) {
            (Some(class), _) => &labels[class],
            (None, 2) if !steps.contains(&Move::Flip) => &labels[1],
            _ => "another class",
        };
        let images = decoded.rows().into_iter();
        Some(PictureGrid {
            title: format!("{name}, towards {towards}"),
            captions: steps.iter().map(Move::to_string).collect(),
            pictures: images
                .map(|image| picture(shape, &image.to_vec()))
                .collect(),
        })
    }

    /// The share of the `rows` in which a flip changes each column. `None` without a table model.
    pub(crate) fn changed_shares(
        &self,
        direction: &Direction,
        rows: ArrayView2<f32>,
    ) -> Option<Vec<(&str, f64)>> {
        let schema = self.schema()?;
        let before = self.decode(rows)?;
        let after = self.decode(direction.in_latent(rows, Move::Flip).0.view())?;
        let mut shares = Vec::from_iter(schema.columns.iter().map(|column| (&*column.name, 0.0)));
        for (before, after) in before.rows().into_iter().zip(after.rows()) {
            for column in changed(schema, before, after) {
                shares[column].1 += 1.0 / rows.nrows() as f64;
            }
        }
        Some(shares)
    }

    /// The real `rows` of a table as samples, with the cells changed in which the decodings of two
    /// `embeddings` differ. A number changes by the same amount as its decoding. Missing cells and
    /// the `held` columns stay.
    pub(super) fn edit_rows(
        &self,
        (table, columns): (&RowSet, &[Column]),
        rows: &[usize],
        embeddings: [ArrayView2<f32>; 2],
        held: &[usize],
    ) -> (Array2<f32>, Vec<Vec<Change>>) {
        let [before, after] = embeddings.map(|rows| self.decode(rows).expect("a table's model"));
        let (schema, editor) = (table.schema(), RowEditor::new(table));
        let mut samples = Array2::zeros((rows.len(), schema.values()));
        let (places, mut changes) = (cell_places(schema), vec![Vec::new(); rows.len()]);
        for (at, mut sample) in samples.rows_mut().into_iter().enumerate() {
            let (mut cells, before, after) = (table.cells(rows[at]), before.row(at), after.row(at));
            let edited = editor.edit(rows[at], &cells, before, after);
            for k in changed(schema, before, after) {
                let (feature, cell, new) =
                    (&schema.columns[k], &mut cells[places[k]], edited[places[k]]);
                let unit = match &feature.coding {
                    Coding::Number(number) => number.scale,
                    Coding::Category(_) => 1.0,
                };
                if !held.contains(&k) && (new - *cell).abs() > 1e-4 * unit {
                    *cell = new;
                    changes[at].push(Change::new(feature, &columns[k], rows[at], new));
                }
            }
            table.write_cells(&cells, sample.as_slice_mut().expect("a row of a new array"));
        }
        (samples, changes)
    }

    pub(crate) fn schema(&self) -> Option<&Schema> {
        match self.encoder.as_ref()?.form() {
            unbraid_data::Form::Row(schema) => Some(schema),
            unbraid_data::Form::Image(_) => None,
        }
    }
}

/// The columns in which two decoded rows differ.
pub(super) fn changed(
    schema: &Schema,
    before: ArrayView1<f32>,
    after: ArrayView1<f32>,
) -> Vec<usize> {
    let (before, after, slots) = (before.to_vec(), after.to_vec(), schema.slots());
    let differs = |&k: &usize| {
        let (coding, [old, new]) = (
            &schema.columns[k].coding,
            [&before, &after].map(|row| &row[slots[k].clone()]),
        );
        let is_slight =
            matches!(coding, Coding::Number(_)) && (old[0] - new[0]).abs() <= NOTICEABLE;
        !is_slight && coding.entry(old) != coding.entry(new)
    };
    (0..schema.columns.len()).filter(differs).collect()
}
