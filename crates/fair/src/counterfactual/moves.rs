//! Counterfactuals of a fit on embeddings: `e′ = f⁻¹(f(e) + α ĥ)`, along one variable's direction.

use ndarray::{Array2, ArrayView2, Axis, s};
use unbraid_core::{Context, Result, Stage};
use unbraid_data::RowSet;
use unbraid_learn::Samples;

use super::direction::Direction;
use super::{Change, Counterfactuals, Request, row_id, usual_steps};
use crate::model::NewRows;
use crate::{Model, Move};

/// Rows that are moved at once.
const BATCH: usize = 1024;

/// If a flip of the target leaves the decision as it was, the row goes on by these distances in turn.
const FURTHER: [f64; 10] = [0.25, 0.25, 0.5, 0.5, 0.5, 1.0, 1.0, 2.0, 2.0, 4.0];

/// One row after one move.
#[derive(Clone, Default)]
struct Moved {
    /// Its standardised embedding.
    row: Vec<f32>,
    alpha: f32,
    decision: usize,
    changes: Vec<Change>,
}

struct Mover<'a> {
    model: &'a Model,
    request: &'a Request<'a>,
    direction: &'a Direction<'a>,
    starts: ArrayView2<'a, f32>,
    /// The real rows and their columns, if a table's model encoded them.
    table: Option<(&'a RowSet, Vec<unbraid_table::Column>)>,
}

impl Model {
    /// Makes every move of every row.
    pub(super) fn move_rows(
        &self,
        input: &NewRows,
        request: &Request,
        context: &Context,
    ) -> Result<Counterfactuals> {
        let direction = self.direction_for(request)?;
        let steps = if request.steps.is_empty() {
            usual_steps()
        } else {
            request.steps.into()
        };
        let count = request.count(input.rows.nrows());
        let starts = input.rows.slice(s![..count, ..]);
        let table = input.data.as_deref().and_then(|data| data.table());
        let table = table.map(|table| (table, table.columns()));
        let mover = Mover {
            model: self,
            request,
            direction: &direction,
            starts,
            table,
        };
        let before = request.fitted.predict(starts);
        let mut all = vec![Moved::default(); count * steps.len()];
        context.stage(Stage::Scoring, 0, count as u64, || {
            Vec::from_iter(0..count).chunks(BATCH).try_for_each(|rows| {
                for (k, &step) in steps.iter().enumerate() {
                    let moved = match step == Move::Flip && request.place == 0 {
                        true => mover.reverse(rows, &before),
                        false => {
                            let from = starts.select(Axis(0), rows);
                            mover.outcomes(rows, direction.in_latent(from.view(), step))
                        }
                    };
                    (rows.iter().zip(moved))
                        .for_each(|(row, moved)| all[row * steps.len() + k] = moved);
                }
                context.advance(rows[rows.len() - 1] as u64 + 1)
            })
        })?;

        let moved = Array2::from_shape_fn((all.len(), starts.ncols()), |(at, k)| all[at].row[k]);
        let judged = Vec::from_iter((0..count).step_by(count.div_ceil(self.judged_rows())));
        let of_step = |k: usize| {
            moved
                .slice(s![k..;steps.len(), ..])
                .select(Axis(0), &judged)
        };
        let flips = self.judge(
            &direction,
            starts.select(Axis(0), &judged).view(),
            &steps,
            of_step,
        );
        let (embeddings, precise_embeddings) = self.standard.restore(moved, true);
        let pairs = || (0..count).flat_map(|row| steps.iter().map(move |step| (row, step)));
        let id = |(row, step)| format!("{}@{step}", row_id(input.embedded.ids.as_deref(), row));
        let decisions = [
            pairs().map(|(row, _)| before[row]).collect(),
            all.iter().map(|moved| moved.decision).collect(),
        ];
        Ok(Counterfactuals {
            embeddings,
            precise_embeddings,
            alphas: all.iter().map(|moved| moved.alpha).collect(),
            ids: pairs().map(id).collect(),
            flips,
            ..self.summarise(
                request,
                steps,
                decisions,
                all.into_iter().map(|moved| moved.changes).collect(),
            )
        })
    }
}

impl Mover<'_> {
    /// Flips the target of the `rows`, and goes on until each one's decision differs from `before`.
    /// A row whose decision never changes keeps its first flip.
    fn reverse(&self, rows: &[usize], before: &[usize]) -> Vec<Moved> {
        let (classes, mut all) = (
            self.model.classes().len(),
            vec![Moved::default(); rows.len()],
        );
        for class in 0..classes {
            let wanted =
                |&at: &usize| self.request.to.unwrap_or((before[rows[at]] + 1) % classes) == class;
            let mut open = Vec::from_iter((0..rows.len()).filter(wanted));
            let direction = Direction {
                to: Some(class),
                ..*self.direction
            };
            let own = |open: &[usize]| Vec::from_iter(open.iter().map(|&at| rows[at]));
            let (mut places, mut gone) = (
                self.starts.select(Axis(0), &own(&open)),
                vec![0.0; rows.len()],
            );
            for step in [Move::Flip].into_iter().chain(FURTHER.map(Move::By)) {
                if open.is_empty() {
                    break;
                }
                let (next, alphas) = direction.in_latent(places.view(), step);
                let mut left = Vec::new();
                for (k, mut moved) in self
                    .outcomes(&own(&open), (next.clone(), alphas))
                    .into_iter()
                    .enumerate()
                {
                    let at = open[k];
                    gone[at] += moved.alpha;
                    moved.alpha = gone[at];
                    let is_done = self.request.is_wanted(before[rows[at]], moved.decision);
                    left.extend((!is_done).then_some(k));
                    if is_done || step == Move::Flip {
                        all[at] = moved;
                    }
                }
                places = next.select(Axis(0), &left);
                open = left.into_iter().map(|k| open[k]).collect();
            }
        }
        all
    }

    /// The decisions on the `rows` at their `moved` places, with the held columns put back.
    fn outcomes(&self, rows: &[usize], (mut moved, alphas): (Array2<f32>, Vec<f32>)) -> Vec<Moved> {
        let (model, starts) = (self.model, self.starts.select(Axis(0), rows));
        let (held, mut changes) = (&self.request.held, vec![Vec::new(); rows.len()]);
        let decisions = match self.table.as_ref().zip(model.encoder.as_ref()) {
            // The decision is that on the edited real row, which the run encodes anew.
            Some(((table, columns), run)) => {
                let edited;
                (edited, changes) =
                    model.edit_rows((table, columns), rows, [starts.view(), moved.view()], held);
                let codes = run
                    .model
                    .method
                    .encode(&Samples::from_rows(edited.view()))
                    .mean;
                self.request
                    .fitted
                    .predict(model.standard.standardised(codes).view())
            }
            None => {
                held.iter()
                    .for_each(|&at| moved.column_mut(at).assign(&starts.column(at)));
                self.request.fitted.predict(moved.view())
            }
        };
        let one = |(at, changes)| Moved {
            row: moved.row(at).to_vec(),
            alpha: alphas[at],
            decision: decisions[at],
            changes,
        };
        changes.into_iter().enumerate().map(one).collect()
    }
}
