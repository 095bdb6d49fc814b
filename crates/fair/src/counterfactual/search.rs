//! Searches for a few changes to a table's row that change its decision.
//!
//! The search asks the classifier only for its scores, so it explains every method alike. It adds
//! one changed column at a time until the decision changes, and then takes back as much of each
//! change as the new decision allows.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, stack};
use unbraid_data::Coding;
use unbraid_metrics::linear::Probe;

use crate::model::table::{TableForm, rounded};

/// The most columns that are chosen for a change. Those that follow them come on top.
const MOST_COLUMNS: usize = 6;
/// A change of label counts as far as a number that moves by this many standard deviations.
const LABEL_DISTANCE: f64 = 1.5;
/// A change of a number is taken back in steps of this fraction. It is even, so that half is tried.
const RUNGS: usize = 16;

/// A row's [cells](crate::model::table::cells).
type Row = Array1<f64>;

pub(super) struct Search<'a> {
    form: &'a TableForm,
    /// The score of each class for some rows of cells.
    scores: &'a (dyn Fn(ArrayView2<f64>) -> Array2<f32> + Sync),
    /// The columns that may be chosen for a change.
    free: Vec<usize>,
}

/// Which classes would do.
pub(super) type IsWanted<'a> = &'a dyn Fn(usize) -> bool;

impl<'a> Search<'a> {
    pub fn new(
        form: &'a TableForm,
        scores: &'a (dyn Fn(ArrayView2<f64>) -> Array2<f32> + Sync),
        held: &[usize],
    ) -> Self {
        let leader = |column: usize| form.choices[column].follows.as_ref().map(|link| link.0);
        let is_free = |&column: &usize| {
            leader(column).is_none()
                && held
                    .iter()
                    .all(|&own| own != column && leader(own) != Some(column))
        };
        let free = (0..form.choices.len()).filter(is_free).collect();
        Self { form, scores, free }
    }

    /// A row near `start` that gets a wanted class, and that class. `None` if none was found.
    pub fn find(&self, start: ArrayView1<f64>, is_wanted: IsWanted) -> Option<(Row, usize)> {
        let mut row = start.to_owned();
        for _ in 0..MOST_COLUMNS {
            // A missing value stays missing, and a column changes once.
            let is_open = |&&column: &&usize| match &self.form.schema.columns[column].coding {
                Coding::Number(number) if number.is_sentinel(start[column]) => false,
                _ => row[column] == start[column],
            };
            let open = self.free.iter().filter(is_open);
            let changes = open.flat_map(|&column| {
                let values = self.form.choices[column].values.iter();
                values
                    .filter(move |&&value| value != start[column])
                    .map(move |&value| (column, value))
            });
            let (changes, from) = (Vec::from_iter(changes), &row);
            let mut rows =
                Vec::from_iter(changes.iter().map(|&change| self.with(from, change, start)));
            let judged = self.judge(&rows, is_wanted);
            // Prefer the nearest change that is enough, or else the one that helps most.
            let merit = |at: usize| match judged[at] {
                (class, _) if is_wanted(class) => (true, -self.distance(changes[at], start)),
                (_, margin) => (false, margin.into()),
            };
            let best = (0..rows.len()).reduce(|a, b| if merit(b) > merit(a) { b } else { a })?;
            row = rows.swap_remove(best);
            if is_wanted(judged[best].0) {
                return Some(self.take_back((row, judged[best].0), start, is_wanted));
            }
        }
        None
    }

    /// Moves each changed column towards `start`, until none can move without losing the class.
    fn take_back(
        &self,
        mut found: (Row, usize),
        start: ArrayView1<f64>,
        is_wanted: IsWanted,
    ) -> (Row, usize) {
        loop {
            let row = &found.0;
            let changed = self
                .free
                .iter()
                .filter(|&&at| row[at] != start[at] && !start[at].is_nan());
            let ladders = changed.flat_map(|&column| {
                let values = self.ladder(column, start[column], row[column]);
                values.into_iter().map(move |value| (column, value))
            });
            let mut changes = Vec::from_iter(ladders);
            changes.sort_by(|a, b| {
                let share =
                    |&(at, value): &(usize, f64)| (value - start[at]) / (row[at] - start[at]);
                share(a).total_cmp(&share(b))
            });
            let rows = Vec::from_iter(
                changes
                    .into_iter()
                    .map(|change| self.with(row, change, start)),
            );
            let classes = self
                .judge(&rows, is_wanted)
                .into_iter()
                .map(|(class, _)| class);
            match rows
                .into_iter()
                .zip(classes)
                .find(|&(_, class)| is_wanted(class))
            {
                Some(nearer) => found = nearer,
                None => return found,
            }
        }
    }

    /// The value `from`, and valid numbers strictly between it and `to`.
    fn ladder(&self, column: usize, from: f64, to: f64) -> Vec<f64> {
        let (choices, mut values) = (&self.form.choices[column], Vec::new());
        if let Coding::Number(_) = self.form.schema.columns[column].coding {
            let rungs = (1..RUNGS).map(|rung| from + (to - from) * rung as f64 / RUNGS as f64);
            // The middle is rounded both ways.
            let nudge = 0.25 * 10_f64.powi(-choices.decimals);
            let middles = [-nudge, nudge].map(|nudge| from.midpoint(to) + nudge);
            values.extend(
                rungs
                    .chain(middles)
                    .map(|value| rounded(value, choices.decimals)),
            );
            let valid = choices.values[0]..=choices.values[choices.values.len() - 1];
            values.retain(|value| valid.contains(value) && (value - from) * (to - value) > 0.0);
            values.dedup();
        }
        values.push(from);
        values
    }

    /// `row` with one column changed, and the columns that follow it.
    fn with(&self, row: &Row, (column, value): (usize, f64), start: ArrayView1<f64>) -> Row {
        let mut row = row.clone();
        row[column] = value;
        for (at, choices) in self.form.choices.iter().enumerate() {
            if let Some((_, values)) = choices.follows.as_ref().filter(|link| link.0 == column) {
                let follows = value != start[column] && !start[at].is_nan();
                row[at] = values[value as usize]
                    .filter(|_| follows)
                    .unwrap_or(start[at]);
            }
        }
        row
    }

    fn distance(&self, (column, value): (usize, f64), start: ArrayView1<f64>) -> f64 {
        match &self.form.schema.columns[column].coding {
            Coding::Number(number) => (value - start[column]).abs() / number.scale,
            Coding::Category(_) => LABEL_DISTANCE,
        }
    }

    /// Each row's class, and by how much its best wanted class leads the best other one.
    fn judge(&self, rows: &[Row], is_wanted: IsWanted) -> Vec<(usize, f32)> {
        let Ok(rows) = stack(Axis(0), &Vec::from_iter(rows.iter().map(|row| row.view()))) else {
            return Vec::new();
        };
        let scores = (self.scores)(rows.view());
        let margin = |scores: ArrayView1<f32>| {
            let best = |wanted: bool| {
                let own = scores
                    .indexed_iter()
                    .filter(|(class, _)| is_wanted(*class) == wanted);
                own.fold(f32::MIN, |best, (_, &score)| best.max(score))
            };
            best(true) - best(false)
        };
        let margins = scores.rows().into_iter().map(margin);
        Probe::choose(scores.view())
            .into_iter()
            .zip(margins)
            .collect()
    }
}
