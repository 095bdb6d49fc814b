//! Counterfactuals: changed rows that show what a decision responds to.

mod decoded;
mod direction;
mod judge;
mod moves;
mod search;
mod table;
mod write;

use std::fmt;
use std::path::PathBuf;

use ndarray::Array2;
use serde::Serialize;
use unbraid_core::text::quoted;
use unbraid_core::{Context, Error, FORMAT, Matrix, Result};
use unbraid_metrics::stats::quantile;
use unbraid_table::spelling::find_label;

use super::columns::spellings;
use super::model::{Fitted, NewRows};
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
    /// classes, it is the one after each row's own. On a table, any other class will do.
    pub to: Option<String>,
    /// The moves; by default `α` from −3 to 3, in steps of 1. A fit on a raw table only flips.
    pub steps: Vec<Move>,
    /// Use only this many rows from the start of the input.
    pub rows: Option<usize>,
    /// The columns that must not change.
    pub hold: Vec<String>,
    /// The method whose decisions are explained; by default the winner.
    pub method: Option<String>,
}

/// Every move of every row. The moves of one row are adjacent.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Counterfactuals {
    format: u64,
    /// The variable that was to change.
    pub along: String,
    /// The method whose decisions are explained.
    pub method: &'static str,
    /// The number of input rows.
    pub rows: usize,
    /// The moves.
    pub steps: Vec<Move>,
    /// If the target was flipped, how often the decision changed.
    pub reversals: Option<Reversals>,
    /// The decision on the real row, for each move.
    #[serde(skip)]
    pub before: Vec<String>,
    /// The decision after each move.
    #[serde(skip)]
    pub after: Vec<String>,
    /// Whether each move is a flip of the target that found no way to change the decision.
    #[serde(skip)]
    pub failed: Vec<bool>,
    /// The cells that each move changes, if the input is a table of records.
    #[serde(skip)]
    pub changes: Vec<Vec<Change>>,
    /// The moved embeddings, in the input's own units so that its decoder can take them. A raw
    /// table's are in the columns of [`Model::columns`].
    #[serde(skip)]
    pub embeddings: Matrix,
    /// The embeddings in double precision, if some column needs it.
    #[serde(skip)]
    pub precise_embeddings: Option<Matrix<f64>>,
    /// The distance `α` of each move. Empty for a raw table.
    #[serde(skip)]
    pub alphas: Vec<f32>,
    /// An id for each moved row: the original row's id or number, an `@` and the move. A raw
    /// table's rows keep their own.
    #[serde(skip)]
    pub ids: Vec<String>,
    /// How often the moves change the judges' predictions, on up to 1,000 of the rows.
    pub flips: Vec<Flips>,
    /// The files that were written.
    #[serde(serialize_with = "unbraid_core::files::all_lossy")]
    pub files: Vec<PathBuf>,
}

/// How the flips of the target ended.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reversals {
    /// The rows whose decision was to change, which leaves out those of the wanted class.
    pub sought: usize,
    /// Those whose decision did change.
    pub found: usize,
    /// The median number of cells that changed in those, if the input is a table of records.
    pub median_changes: Option<f64>,
}

/// One changed cell of a table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The column's name.
    pub column: String,
    /// The cell's text in the real row.
    pub from: String,
    /// Its new text.
    pub to: String,
    /// The new value, unless it is a label or a date.
    pub number: Option<f64>,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} -> {}", self.column, self.from, self.to)
    }
}

/// [`CounterfactualOptions`] that have been checked against a model.
struct Request<'a> {
    /// The index of the variable to change. The target's is 0.
    place: usize,
    to: Option<usize>,
    steps: &'a [Move],
    rows: Option<usize>,
    /// The indices of the held columns, in the input's table or else in its embeddings.
    held: Vec<usize>,
    method: &'static str,
    fitted: &'a Fitted,
}

impl Request<'_> {
    fn count(&self, given: usize) -> usize {
        self.rows.map_or(given, |most| most.min(given))
    }

    /// Whether a flip of the target may end with `class`, for a row whose decision was `before`.
    fn is_wanted(&self, before: usize, class: usize) -> bool {
        self.to.map_or(class != before, |to| class == to)
    }
}

fn row_id(ids: Option<&[String]>, row: usize) -> String {
    ids.map_or(row.to_string(), |ids| ids[row].clone())
}

pub(super) fn usual_steps() -> Vec<Move> {
    (-3..=3).map(|alpha| Move::By(alpha.into())).collect()
}

impl Model {
    /// Changes every row of `input`. A raw table's rows get a few new cells that change their
    /// decision, and embeddings are moved in the fair latent space.
    pub fn counterfactuals(
        &self,
        input: &Input,
        options: &CounterfactualOptions,
        context: &Context,
    ) -> Result<Counterfactuals> {
        let request = self.request(input, options)?;
        unbraid_run::pool::install(context, || {
            self.explain(&self.read(input, context)?, &request, context)
        })
    }

    fn explain(
        &self,
        input: &NewRows,
        request: &Request,
        context: &Context,
    ) -> Result<Counterfactuals> {
        let Some(form) = &self.record.table else {
            return self.move_rows(input, request, context);
        };
        let table = input
            .data
            .as_deref()
            .and_then(|data| data.table())
            .ok_or_else(|| {
                Error::Setting("this fit was made on a table, so give rows of such a table".into())
            })?;
        self.change_cells(form, table, request, context)
    }

    /// The result without its embeddings, from the decisions before and after each move.
    fn summarise(
        &self,
        request: &Request,
        steps: Vec<Move>,
        [before, after]: [Vec<usize>; 2],
        changes: Vec<Vec<Change>>,
    ) -> Counterfactuals {
        let is_sought = |at: usize| {
            let is_flip = request.place == 0 && steps[at % steps.len()] == Move::Flip;
            is_flip && !request.is_wanted(before[at], before[at])
        };
        let moves = || 0..before.len();
        let failed = Vec::from_iter(
            moves().map(|at| is_sought(at) && !request.is_wanted(before[at], after[at])),
        );
        let found = moves().filter(|&at| is_sought(at) && !failed[at]);
        let mut sizes = Vec::from_iter(found.map(|at| changes[at].len() as f64));
        let reversals = (request.place == 0 && steps.contains(&Move::Flip)).then(|| Reversals {
            sought: moves().filter(|&at| is_sought(at)).count(),
            found: sizes.len(),
            median_changes: sizes
                .iter()
                .any(|&size| size > 0.0)
                .then(|| quantile(&mut sizes, 0.5)),
        });
        let labels = |all: &[usize]| {
            all.iter()
                .map(|&class| self.classes()[class].clone())
                .collect()
        };
        let variable = self.record.design.variables().nth(request.place);
        Counterfactuals {
            format: FORMAT,
            along: variable.expect("checked").name.clone(),
            method: request.method,
            rows: before.len() / steps.len(),
            steps,
            reversals,
            before: labels(&before),
            after: labels(&after),
            failed,
            changes,
            embeddings: Matrix::from_array(Array2::zeros((0, 0))),
            precise_embeddings: None,
            alphas: Vec::new(),
            ids: Vec::new(),
            flips: Vec::new(),
            files: Vec::new(),
        }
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

    fn request<'a>(
        &'a self,
        input: &Input,
        options: &'a CounterfactualOptions,
    ) -> Result<Request<'a>> {
        options.check()?;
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
        let (method, fitted) = self.method(options.method.as_deref().unwrap_or("best"))?;
        Ok(Request {
            place,
            to: to.transpose()?,
            steps: &options.steps,
            rows: options.rows,
            held: self.held(input, &options.hold)?,
            method: method.name,
            fitted,
        })
    }

    /// The indices of the columns to `hold`. An attribute that is a feature of a raw table is always
    /// held, and one that is no feature may be named.
    fn held(&self, input: &Input, hold: &[String]) -> Result<Vec<usize>> {
        let own = self.record.table.as_ref().map(|table| &table.schema);
        let schema = own.or(self.schema().filter(|_| matches!(input, Input::Source(_))));
        let columns = match schema {
            Some(schema) => schema
                .columns
                .iter()
                .map(|column| column.name.clone())
                .collect(),
            None => self.record.columns.clone().unwrap_or_default(),
        };
        let attributes = self.record.design.attributes.iter();
        let attributes =
            Vec::from_iter(attributes.flat_map(|attribute| spellings(&attribute.name)));
        let is_known = |name: &&String| {
            find_label(&columns, name)
                .or(find_label(&attributes, name))
                .is_some()
        };
        if let Some(name) = hold.iter().find(|name| !is_known(name)) {
            return Err(Error::Setting(match columns.is_empty() {
                true => {
                    format!("'{name}' cannot be held, since this fit's input has no named columns")
                }
                false => format!(
                    "this fit has no column '{name}' to hold; it has {}",
                    quoted(&columns)
                ),
            }));
        }
        let names = hold
            .iter()
            .chain(attributes.iter().filter(|_| own.is_some()));
        Ok(names
            .filter_map(|name| find_label(&columns, name))
            .collect())
    }

    fn direction_for(&self, request: &Request) -> Result<Direction<'_>> {
        self.direction(request.place, request.to).ok_or_else(|| {
            Error::Setting(format!(
                "counterfactuals need fair-latent, and the fit in '{}' has only {}",
                self.path.display(),
                quoted(self.methods())
            ))
        })
    }
}

impl CounterfactualOptions {
    fn check(&self) -> Result<()> {
        let steps = &self.steps;
        let is_wild = |step: &Move| matches!(step, Move::By(x) | Move::ToLogit(x) if !(-FARTHEST..=FARTHEST).contains(x));
        let repeats = (1..steps.len()).any(|at| steps[..at].contains(&steps[at]));
        Err(Error::Setting(match () {
            () if self.rows == Some(0) => "--rows must be 1 or more".into(),
            () if steps.len() > MAX_STEPS || repeats => {
                format!("give at most {MAX_STEPS} moves, and none twice")
            }
            () if steps.iter().any(is_wild) => {
                format!("a move must lie between -{FARTHEST} and {FARTHEST}; most are within 3")
            }
            () => return Ok(()),
        }))
    }
}
