//! Reads a fit's embeddings and labels, splits them and standardises them.

use std::hash::Hasher;

use ndarray::parallel::prelude::*;
use ndarray::{ArrayView1, ArrayView2, Axis};
use unbraid_core::text::quoted;
use unbraid_core::{Context, Error, Result};
use unbraid_learn::Trainer;
use unbraid_metrics::{RowKey, copies};
use unbraid_run::Run;
use unbraid_run::config::reading::{CATEGORICAL, IGNORE};

use super::config::{
    ATTRIBUTE, CONVERSION, DATA, EMBEDDINGS, FitConfig, GROUP, LABELS, SEPARATION, TEST,
    TEST_LABELS,
};
use super::split::{Ties, split};
use super::{choices, read};
use crate::columns::{Column, same_label};
use crate::labels::{FEW_ROWS, Labels, Variables};
use crate::measure::Criterion;
use crate::model::table::{TableForm, cells};
use crate::model::{Conversions, Kind, Method, Standardiser};
use crate::subset::Subset;

/// The eigendecomposition of wider embeddings would take many minutes.
const MAX_WIDTH: usize = 4096;

/// By default, trees are fitted on at most this many numeric columns of a table, or dimensions of
/// an embedding. Columns of two values do not count.
const TREE_COLUMNS: usize = 512;
const TREE_DIMENSIONS: usize = 64;
/// By default, a cut is fitted on at most this many cells.
const CUT_CELLS: usize = 64;

pub(crate) struct Problem {
    pub design: Variables,
    pub standard: Standardiser,
    /// The embedding's columns, if they have names.
    pub columns: Option<Vec<String>>,
    pub run: Option<Run>,
    pub table: Option<TableForm>,
    /// The fold of each training row.
    pub folds: Vec<usize>,
    pub train: Subset,
    pub validation: Subset,
    pub test: Subset,
}

impl Problem {
    pub(super) fn read(
        config: &FitConfig,
        warnings: &mut Vec<String>,
        context: &Context,
    ) -> Result<Self> {
        let text = |key| config.settings.text(key);
        let source = text(EMBEDDINGS).expect("checked when resolved");
        let run = Run::is_named_by(source)
            .then(|| Run::open(source))
            .transpose()?;
        if run.is_none() && text(DATA).is_some() {
            let message = format!("--data is for a run folder, which '{source}' is not");
            return Err(Error::Setting(message));
        }
        let mut all = match &run {
            Some(run) => read::encode(run, text(DATA), text(LABELS), config, context)?,
            None if read::is_table(source, text(LABELS), config, context)? => {
                read::table([EMBEDDINGS, LABELS, GROUP].map(text), None, config, context)?
            }
            None => read::embeddings(source, text(LABELS), text(GROUP), config, context)?,
        };
        let unused = [ATTRIBUTE, IGNORE, CATEGORICAL]
            .into_iter()
            .find(|&key| config.settings.is_changed(key));
        if let Some(key) = unused.filter(|_| all.table.is_none()) {
            let message = format!("'{}' is for a raw table, which '{source}' is not", key.name);
            return Err(Error::Setting(message));
        }
        let test = text(TEST).map(|data| match (&run, &all.table) {
            (Some(run), _) => read::encode(run, Some(data), text(TEST_LABELS), config, context),
            (_, Some(table)) => {
                let sources = [Some(data), text(TEST_LABELS), None];
                read::table(sources, Some(table.schema()), config, context)
            }
            _ => read::embeddings(data, text(TEST_LABELS), None, config, context),
        });
        let (given, width) = all.embedded.values.dim();
        if width > MAX_WIDTH {
            return Err(Error::Data(format!(
                "'{source}' has {width} dimensions, counting each label of a text column, and {MAX_WIDTH} is the most; \
                 reduce them first, \
                 or train a model on it and fit on that run"
            )));
        }
        // Copies are sought among a table's cells, since its one-hot columns depend on each other
        // and would make chance repeats look like copies.
        let mut table_cells = all.table.as_ref().map(cells);
        if let Some((mut test, place)) = test.transpose()?.zip(text(TEST)) {
            if let Some((own, more)) = table_cells.as_mut().zip(test.table.as_ref()) {
                own.append(Axis(0), cells(more).view()).expect("one width");
            }
            let names = all.embedded.names.as_deref();
            if all.table.is_none() {
                warnings.extend(test.embedded.conform(width, names, &format!("'{place}'"))?);
            }
            let values = test.embedded.values.view();
            for (own, other) in all.columns.iter().zip(&test.columns) {
                check_spelling(own, other)?;
            }
            all.embedded
                .values
                .append(Axis(0), values)
                .expect("one width");
            all.seen.extend(test.seen.iter().map(|row| given + row));
            let pairs = all.columns.iter_mut().zip(test.columns);
            pairs.for_each(|(column, more)| column.extend(more));
        }

        let target = all.columns.remove(0);
        let labels = Labels::new(target, all.columns, warnings)?;
        let values = all.embedded.values.view();
        let is_strict = text(SEPARATION) == Some("strict");
        let ties = Ties {
            clusters: all.clusters,
            copies: is_strict
                .then(|| {
                    copied_rows(
                        table_cells.as_ref().map_or(values, |all| all.view()),
                        context,
                    )
                })
                .flatten(),
            seen: if is_strict { all.seen } else { Vec::new() },
        };
        let parts = split(&labels, given, &ties, config, warnings)?;
        let in_table = |part: &[usize]| Vec::from_iter(part.iter().map(|&row| labels.rows[row]));
        let training = in_table(&parts[0]);
        // A run's codes need no conversion: they are `f32` already, and have no sentinel values.
        let conversions =
            match (text(CONVERSION) == Some("auto") || all.table.is_some()) && run.is_none() {
                true => Conversions::fit(values, &training),
                false => Conversions::default(),
            };
        for (column, sentinel) in conversions.sentinels().filter(|_| all.table.is_none()) {
            let name = (all.embedded.names.as_ref()).map_or(format!("column {column}"), |names| {
                format!("'{}'", names[column])
            });
            context.monitor.note(&format!(
                "{sentinel} in {name} is taken to mean missing, and gets an indicator of its own"
            ));
        }
        let mut standard = Standardiser::fit(values, &training, conversions).ok_or_else(|| {
            Error::Data(format!(
                "every training row of '{source}' is the same, so nothing can be learned from it"
            ))
        })?;
        standard.fills_missing = all.table.is_some();
        let appended = text(TEST).map_or("", |_| ", with the test's rows after its own,");
        let values = standard.apply(values, &format!("'{source}'{appended}"))?;
        let table = all.table.map(|table| {
            let cells = labels.cells.select(&parts[0]);
            choices::table_form(&table, &training, &cells, &labels.design)
        });
        let [train, validation, test] = parts.map(|part| Subset {
            rows: values.select(Axis(0), &in_table(&part)),
            cells: labels.cells.select(&part),
        });
        warnings.extend(Standardiser::strays(test.rows.view(), "the test"));
        let problem = Self {
            design: labels.design,
            columns: all.embedded.names,
            standard,
            run,
            table,
            folds: ties.folds(&training),
            train,
            validation,
            test,
        };
        problem.check(config, warnings)?;
        Ok(problem)
    }

    fn check(&self, config: &FitConfig, warnings: &mut Vec<String>) -> Result<()> {
        let (design, cells) = (&self.design, &self.train.cells);
        let target = &design.target;
        let seen = self.run.as_ref().and_then(Run::columns);
        let seen = seen.or(self
            .columns
            .as_ref()
            .map(|all| all.iter().map(|s| &**s).collect()));
        if seen.is_some_and(|names| names.contains(&&*target.name)) {
            return Err(Error::Data(format!(
                "the target '{}' is one of the columns that the embeddings are made of, so it would \
                 predict itself; choose the others as FILE:A,B, or train the run with --factors {0}",
                target.name
            )));
        }
        let unseen = (0..target.labels.len()).filter(|class| !cells.classes.contains(class));
        let unseen = Vec::from_iter(unseen.map(|class| &target.labels[class]));
        if !unseen.is_empty() {
            return Err(Error::Data(format!(
                "no training row has {} {}; check that both tables spell the classes alike, \
                 or add rows",
                target.name,
                quoted(&unseen)
            )));
        }
        design.check_separable(cells, "the training rows")?;
        if config.criterion() == Criterion::EqualOpportunity && target.labels.len() > 2 {
            return Err(Error::Setting(format!(
                "equal opportunity needs two classes, and '{0}' has {1}; name the favourable ones, \
                 as in --target '{0}=A+B'",
                target.name,
                target.labels.len()
            )));
        }
        let batch = config.settings.count(Trainer::BATCH_SIZE);
        let is_rare = |size: usize| size > 0 && size * batch < 2 * cells.classes.len();
        warnings.extend(design.cells_of(cells, |size| size == 0).map(|names| {
            format!("there are no training rows of {names}, so no method can learn to treat them")
        }));
        let has_networks = (config.methods.iter())
            .any(|method| matches!(method.kind, Kind::Latent | Kind::Head(_)));
        warnings.extend(design.cells_of(cells, |size| has_networks && is_rare(size)).map(|names| {
            format!(
                "a batch averages under two rows of {names}, so the networks seldom compare them; \
                 try --set batch_size={}, or merge groups",
                (4 * batch).min(4096)
            )
        }));
        let few = design.cells_of(&self.validation.cells, |size| size < FEW_ROWS);
        warnings.extend(few.map(|names| {
            format!(
                "there are fewer than {FEW_ROWS} validation rows of {names}, so the choice of \
                 settings and of the winner is partly luck; add rows, or raise validation_share"
            )
        }));
        if self.run.is_some()
            && [TEST, DATA]
                .iter()
                .all(|&key| config.settings.text(key).is_none())
        {
            let warning = "the run was trained on the test rows too, which may flatter every \
                           method; give rows that it has not seen with --test";
            warnings.push(warning.into());
        }
        warnings.extend(design.doubts(&self.test.cells, "test rows"));
        Ok(())
    }

    /// Leaves out the methods that would take too long on these rows or cannot fit them, unless the user named them.
    pub(super) fn narrow_methods(&self, config: &mut FitConfig, context: &Context) {
        let is_graded = |column: &ArrayView1<f32>| {
            let second = column.iter().find(|&&x| x != column[0]);
            second.is_some_and(|second| column.iter().any(|x| x != second && *x != column[0]))
        };
        let graded = self
            .train
            .rows
            .columns()
            .into_iter()
            .filter(is_graded)
            .count();
        let is_wide = graded
            > if self.table.is_some() {
                TREE_COLUMNS
            } else {
                TREE_DIMENSIONS
            };
        let has_many_cells = self.train.cells.sizes().len() > CUT_CELLS;
        if self.train.rows.ncols() < 2 && !config.names_methods() {
            config.methods.retain(|method| method.kind != Kind::Latent);
            context
                .monitor
                .note("fair-latent is left out, since it needs two columns");
        }
        let is_slow = |method: &&Method| {
            (is_wide && method.kind.has_trees())
                || (has_many_cells && matches!(method.kind, Kind::Cut { .. }))
        };
        let slow = Vec::from_iter(
            config
                .methods
                .iter()
                .copied()
                .filter(is_slow)
                .map(|method| method.name),
        );
        if !slow.is_empty() && !config.names_methods() {
            config.methods.retain(|method| !is_slow(method));
            context.monitor.note(&format!(
                "{} would be slow on so many columns or groups; --methods all fits them too",
                quoted(slow)
            ));
        }
    }

    /// A checksum of the rows and their split.
    pub(super) fn fingerprint(&self) -> String {
        let mut hasher = crc32c::Crc32cHasher::default();
        for part in [&self.train, &self.validation, &self.test] {
            // A run's codes round differently on other kernels, so its weights are hashed instead,
            // below.
            if self.run.is_none() {
                let rows = part.rows.as_standard_layout();
                hasher.write(bytemuck::cast_slice(
                    rows.as_slice().expect("a standard layout"),
                ));
            }
            (part.cells.of_rows()).for_each(|cell| hasher.write(&(cell as u64).to_le_bytes()));
        }
        for array in self.run.iter().flat_map(|run| run.model.method.weights()) {
            hasher.write(bytemuck::cast_slice(&array.1.values));
        }
        let (rows, width) = self.train.rows.dim();
        format!("{rows}x{width}-{:08x}", hasher.finish())
    }
}

/// For each row, the first row that equals it. `None` if there are no copies.
fn copied_rows(values: ArrayView2<f64>, context: &Context) -> Option<Vec<usize>> {
    let key = |row: ArrayView1<f64>| RowKey::of(row.iter().copied());
    let keys: Vec<_> = values.outer_iter().into_par_iter().map(key).collect();
    let copies = copies(&keys)?;
    let count = (0..copies.len()).filter(|&row| copies[row] != row).count();
    context.monitor.detail(&format!(
        "{count} of the {} rows repeat another row, and copies stay on one side of the split",
        copies.len()
    ));
    Some(copies)
}

/// Refuses test data in which many rows have classes that training lacks, which suggests that it
/// spells them differently.
fn check_spelling(train: &Column, test: &Column) -> Result<()> {
    let (known, own) = (&train.variable.labels, &test.variable.labels);
    let are_new = Vec::from_iter(own.iter().map(|label| same_label(known, label).is_none()));
    let is_new = |class: &usize| are_new[*class];
    let count = test.values.iter().flatten().copied().filter(is_new).count();
    if 5 * count <= test.values.len() {
        return Ok(());
    }
    let new = Vec::from_iter((0..own.len()).filter(is_new).map(|class| &own[class]));
    Err(Error::Data(format!(
        "{count} test rows have {} {}, but the training rows have only {}; check that both tables \
         spell the classes alike",
        train.variable.name,
        quoted(&new),
        quoted(known)
    )))
}
