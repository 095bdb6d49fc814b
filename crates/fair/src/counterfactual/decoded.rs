//! Counterfactuals as a run's decoder shows them: pictures, or the columns that change.

use ndarray::{ArrayView1, ArrayView2};
use unbraid_data::{Coding, Schema};
use unbraid_report::PictureGrid;
use unbraid_run::data::images::picture;

use super::direction::Direction;
use crate::{Model, Move};

/// A number counts as changed if it moves by more than this, in standardised units.
const NOTICEABLE: f32 = 0.25;

impl Model {
    /// A row of pictures for each of the standardised `rows`. `None` without an image model.
    pub(crate) fn pictures(
        &self,
        direction: &Direction,
        rows: ArrayView2<f32>,
        steps: &[Move],
    ) -> Option<PictureGrid> {
        let shape = self.encoder.as_ref()?.form().image()?;
        let decoded = self.decode(direction.all_steps(rows, steps).0.view())?;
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

    pub(super) fn schema(&self) -> Option<&Schema> {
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
