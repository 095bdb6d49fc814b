//! Counterfactuals: `e′ = f⁻¹(f(e) + α ĥ)`, along the direction of the label or of an attribute.

mod decoded;
mod direction;
mod judge;
mod write;

use std::path::PathBuf;

use ndarray::{Array2, Axis};
use serde::Serialize;
use unbraid_core::text::quoted;
use unbraid_core::{Context, Error, FORMAT, Matrix, Result};
use unbraid_table::spelling::find_label;

use super::columns::spellings;
use super::model::Embedded;
use super::{Input, Model};
use crate::Move;
use direction::Direction;
pub use judge::Flips;

const MAX_STEPS: usize = 64;
const FARTHEST: f64 = 1000.0;

/// Which way [`Model::counterfactuals`] moves.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CounterfactualOptions {
    /// The target or an attribute; by default the target.
    pub along: Option<String>,
    /// The class to move towards. By default it is the second of two; for a flip, or among more
    /// classes, it is the one after each row's own.
    pub to: Option<String>,
    /// The moves; by default `α` from −3 to 3, in steps of 1.
    pub steps: Vec<Move>,
    /// Use only this many rows from the start of the input.
    pub rows: Option<usize>,
}

/// Every move of every row. The moves of one row are adjacent.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Counterfactuals {
    format: u64,
    /// The variable that was to change.
    pub along: String,
    /// The number of input rows.
    pub rows: usize,
    /// The moves.
    pub steps: Vec<Move>,
    /// The moved embeddings, in the input's own units so that its decoder can take them.
    #[serde(skip)]
    pub embeddings: Matrix,
    /// The embeddings in double precision, if some column needs it.
    #[serde(skip)]
    pub precise_embeddings: Option<Matrix<f64>>,
    /// The distance `α` of each move.
    #[serde(skip)]
    pub alphas: Vec<f32>,
    /// An id for each moved row: the original row's id or number, an `@` and the move.
    #[serde(skip)]
    pub ids: Vec<String>,
    /// How often the moves change the judges' predictions, on up to 1,000 of the rows.
    pub flips: Vec<Flips>,
    /// The files that were written.
    #[serde(serialize_with = "unbraid_core::files::all_lossy")]
    pub files: Vec<PathBuf>,
}

pub(super) fn usual_steps() -> Vec<Move> {
    (-3..=3).map(|alpha| Move::By(alpha.into())).collect()
}

impl Model {
    /// Moves every row of `input`, and has the result judged.
    pub fn counterfactuals(
        &self,
        input: &Input,
        options: &CounterfactualOptions,
        context: &Context,
    ) -> Result<Counterfactuals> {
        unbraid_run::pool::install(context, || Ok(self.move_rows(input, options, context)?.0))
    }

    /// Returns the counterfactuals, the direction and the standardised input rows.
    fn move_rows(
        &self,
        input: &Input,
        options: &CounterfactualOptions,
        context: &Context,
    ) -> Result<(Counterfactuals, Direction<'_>, Array2<f32>)> {
        let (direction, steps) = (self.direction_for(options)?, options.checked_steps()?);
        let (mut rows, Embedded { ids, .. }) = self.read(input, context)?;
        let count = options
            .rows
            .map_or(rows.nrows(), |most| most.min(rows.nrows()));
        rows.slice_axis_inplace(Axis(0), (..count).into());
        let (moved, alphas) = direction.all_steps(rows.view(), &steps);
        let judged = Vec::from_iter((0..count).step_by(count.div_ceil(self.judged_rows())));
        let id = |row: usize| ids.as_ref().map_or(row.to_string(), |ids| ids[row].clone());
        let ids = (0..count).flat_map(|row| steps.iter().map(move |step| (row, step)));
        let (embeddings, precise_embeddings) = self.standard.restore(moved, true);
        let found = Counterfactuals {
            format: FORMAT,
            along: direction.variable.name.clone(),
            rows: count,
            embeddings,
            precise_embeddings,
            alphas,
            ids: ids
                .map(|(row, step)| format!("{}@{step}", id(row)))
                .collect(),
            flips: self.judge(&direction, rows.select(Axis(0), &judged).view(), &steps),
            steps,
            files: Vec::new(),
        };
        Ok((found, direction, rows))
    }

    /// The direction of the variable with the index `place`. `None` if `fair-latent` was not
    /// fitted.
    pub(super) fn direction(&self, place: usize, to: Option<usize>) -> Option<Direction<'_>> {
        Some(Direction {
            latent: self.fitted.iter().find_map(|(_, fitted)| fitted.latent())?,
            guide: self.guide.as_ref()?,
            variable: self.record.design.variables().nth(place)?,
            place,
            to,
        })
    }

    fn direction_for(&self, options: &CounterfactualOptions) -> Result<Direction<'_>> {
        let variables = Vec::from_iter(self.record.design.variables());
        let names = Vec::from_iter(variables.iter().map(|variable| &variable.name));
        let along = options.along.as_ref().unwrap_or(names[0]);
        let place = spellings(along)
            .iter()
            .find_map(|name| find_label(&names, name));
        let place = place.ok_or_else(|| {
            let names = quoted(&names);
            Error::Setting(format!(
                "this fit has no '{along}' to move along; it has {names}"
            ))
        })?;
        let labels = &variables[place].labels;
        let to = options.to.as_ref().map(|to| {
            find_label(labels, to).ok_or_else(|| {
                let labels = quoted(labels);
                Error::Setting(format!("'{along}' has no class '{to}'; it has {labels}"))
            })
        });
        self.direction(place, to.transpose()?).ok_or_else(|| {
            Error::Setting(format!(
                "counterfactuals need fair-latent, and the fit in '{}' has only {}",
                self.path.display(),
                quoted(self.methods())
            ))
        })
    }
}

impl CounterfactualOptions {
    fn checked_steps(&self) -> Result<Vec<Move>> {
        let steps = &self.steps;
        let is_wild = |step: &Move| matches!(step, Move::By(x) | Move::ToLogit(x) if !(-FARTHEST..=FARTHEST).contains(x));
        let repeats = (1..steps.len()).any(|at| steps[..at].contains(&steps[at]));
        Err(Error::Setting(match () {
            () if self.rows == Some(0) => "--rows must be 1 or more".into(),
            () if steps.is_empty() => return Ok(usual_steps()),
            () if steps.len() > MAX_STEPS || repeats => {
                format!("give at most {MAX_STEPS} moves, and none twice")
            }
            () if steps.iter().any(is_wild) => {
                format!("a move must lie between -{FARTHEST} and {FARTHEST}; most are within 3")
            }
            () => return Ok(steps.clone()),
        }))
    }
}
