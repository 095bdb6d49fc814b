//! Counterfactuals of a fit on a raw table: each real row, with a few cells changed.

use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;
use unbraid_core::{Context, Error, Matrix, Result, Stage};
use unbraid_data::{Coding, DecodedCell, Feature, RowSet};
use unbraid_metrics::linear::Probe;
use unbraid_run::model::cell_text;
use unbraid_table::Column;

use super::search::Search;
use super::{Change, Counterfactuals, Request};
use crate::model::table::{TableForm, cells, expand};
use crate::{Model, Move};

/// The rows that are searched between two reports of progress.
const BATCH: usize = 256;

impl Model {
    /// Searches a counterfactual for each row of `table` that is not of the wanted class yet.
    pub(super) fn change_cells(
        &self,
        form: &TableForm,
        table: &RowSet,
        request: &Request,
        context: &Context,
    ) -> Result<Counterfactuals> {
        if request.place != 0
            || request
                .steps
                .iter()
                .any(|step| ![Move::By(0.0), Move::Flip].contains(step))
        {
            let message = "--along, --alpha and --logit are for embeddings. On a table, a counterfactual \
                           changes cells until the decision changes, so leave them out";
            return Err(Error::Setting(message.into()));
        }
        let scores = |cells: ArrayView2<f64>| {
            let rows = self.standard.unchecked(expand(&form.schema, cells).view());
            request.fitted.scores(rows.view())
        };
        let mut cells = cells(table);
        cells.slice_axis_inplace(Axis(0), (..request.count(cells.nrows())).into());
        let (before, count) = (Probe::choose(scores(cells.view()).view()), cells.nrows());
        let search = Search::new(form, &scores, &request.held);
        let find = |row: usize| {
            let is_wanted = |class| request.is_wanted(before[row], class);
            (!is_wanted(before[row])).then(|| search.find(cells.row(row), &is_wanted))?
        };
        let mut found = Vec::new();
        context.stage(Stage::Scoring, 0, count as u64, || {
            (0..count).step_by(BATCH).try_for_each(|first| {
                found.par_extend((first..count.min(first + BATCH)).into_par_iter().map(find));
                context.advance(found.len() as u64)
            })
        })?;

        let (mut after, mut changes, texts) =
            (before.clone(), vec![Vec::new(); count], table.columns());
        for (row, found) in found.into_iter().enumerate() {
            let Some((new, class)) = found else { continue };
            let changed =
                (0..new.len()).filter(|&at| new[at] != cells[(row, at)] && !new[at].is_nan());
            let change =
                |at: usize| Change::new(&form.schema.columns[at], &texts[at], row, new[at]);
            (after[row], changes[row]) = (class, changed.map(change).collect());
            cells.row_mut(row).assign(&new);
        }
        let values = expand(&form.schema, cells.view());
        Ok(Counterfactuals {
            embeddings: Matrix::from_array(values.mapv(|x| x as f32)),
            precise_embeddings: Some(Matrix::from_array(values)),
            ids: (0..count)
                .map(|row| super::row_id(unbraid_data::Dataset::ids(table), row))
                .collect(),
            ..self.summarise(request, vec![Move::Flip], [before, after], changes)
        })
    }
}

impl Change {
    /// The change of `feature` to `cell`, a number or a label's index, in one row of its `column`.
    pub(super) fn new(feature: &Feature, column: &Column, row: usize, cell: f64) -> Self {
        let (entry, number) = match &feature.coding {
            Coding::Number(number) => (
                DecodedCell::Number(cell),
                number.dates.is_none().then_some(cell),
            ),
            Coding::Category(category) => {
                (DecodedCell::Label(&category.labels[cell as usize]), None)
            }
        };
        Self {
            column: feature.name.clone(),
            from: column.cell(row).unwrap_or_default(),
            to: cell_text(entry, &feature.coding),
            number,
        }
    }
}
