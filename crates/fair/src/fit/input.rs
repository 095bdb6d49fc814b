//! Reads a fit's embeddings and labels, splits them and standardises them.

use std::hash::Hasher;

use ndarray::parallel::prelude::*;
use ndarray::{ArrayView1, ArrayView2, Axis};
use unbraid_core::text::quoted;
use unbraid_core::{Context, Error, Result};
use unbraid_data::factor_columns;
use unbraid_learn::Trainer;
use unbraid_metrics::{RowKey, copies};
use unbraid_run::Run;
use unbraid_run::config::reading::{UNMATCHED, joining};
use unbraid_table::read_codes_and_columns;

use super::config::{
    CONVERSION, DATA, EMBEDDINGS, FitConfig, GROUP, ID, LABELS, MISSING_GROUP, SEPARATION, TEST,
    TEST_LABELS,
};
use super::split::{Ties, split};
use crate::columns::{Column, MissingValues, same_label, spellings};
use crate::labels::{FEW_ROWS, Labels, Variables};
use crate::model::{Conversions, Embedded, Standardiser, embed};
use crate::subset::Subset;

/// The eigendecomposition of wider embeddings would take many minutes.
const MAX_WIDTH: usize = 4096;

pub(crate) struct Problem {
    pub design: Variables,
    pub standard: Standardiser,
    /// The embedding's columns, if they have names.
    pub columns: Option<Vec<String>>,
    pub run: Option<Run>,
    pub train: Subset,
    pub validation: Subset,
    pub test: Subset,
}

/// The embeddings and labels from one pair of sources.
struct Read {
    embedded: Embedded,
    columns: Vec<Column>,
    /// Each row's value of `--group`. Rows with the same value stay in one split.
    clusters: Option<Vec<usize>>,
    /// If a run encoded the rows, those whose labels it was trained on, in ascending order.
    seen: Vec<usize>,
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
        let read = |data, labels, group| match &run {
            Some(run) => encode(run, data, labels, config, context),
            None => read_tables(data.unwrap_or(source), labels, group, config, context),
        };
        if run.is_none() && text(DATA).is_some() {
            let message = format!("--data is for a run folder, which '{source}' is not");
            return Err(Error::Setting(message));
        }
        let mut all = read(text(DATA), text(LABELS), text(GROUP))?;
        let test = text(TEST).map(|data| read(Some(data), text(TEST_LABELS), None));
        let (given, width) = all.embedded.values.dim();
        if width > MAX_WIDTH {
            return Err(Error::Data(format!(
                "'{source}' has {width} dimensions, and {MAX_WIDTH} is the most; reduce them first, \
                 or train a model on it and fit on that run"
            )));
        }
        if let Some((mut test, place)) = test.transpose()?.zip(text(TEST)) {
            let names = all.embedded.names.as_deref();
            warnings.extend(test.embedded.conform(width, names, &format!("'{place}'"))?);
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
            copies: is_strict.then(|| copied_rows(values, context)).flatten(),
            seen: if is_strict { all.seen } else { Vec::new() },
        };
        let parts = split(&labels, given, &ties, config, warnings)?;
        let in_table = |part: &[usize]| Vec::from_iter(part.iter().map(|&row| labels.rows[row]));
        let training = in_table(&parts[0]);
        // A run's codes need no conversion: they are `f32` already, and have no sentinel values.
        let conversions = match text(CONVERSION) == Some("auto") && run.is_none() {
            true => Conversions::fit(values, &training),
            false => Conversions::default(),
        };
        for (column, sentinel) in conversions.sentinels() {
            let name = (all.embedded.names.as_ref()).map_or(format!("column {column}"), |names| {
                format!("'{}'", names[column])
            });
            context.monitor.note(&format!(
                "{sentinel} in {name} is taken to mean missing, and gets an indicator of its own"
            ));
        }
        let standard = Standardiser::fit(values, &training, conversions).ok_or_else(|| {
            Error::Data(format!(
                "every training row of '{source}' is the same, so nothing can be learned from it"
            ))
        })?;
        let appended = text(TEST).map_or("", |_| ", with the test's rows after its own,");
        let values = standard.apply(values, &format!("'{source}'{appended}"))?;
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
        let batch = config.settings.count(Trainer::BATCH_SIZE);
        let is_rare = |size: usize| size > 0 && size * batch < 2 * cells.classes.len();
        warnings.extend(design.cells_of(cells, |size| size == 0).map(|names| {
            format!("there are no training rows of {names}, so no method can learn to treat them")
        }));
        warnings.extend(design.cells_of(cells, is_rare).map(|names| {
            format!(
                "a batch averages under two rows of {names}, so the networks seldom compare them; \
                 try --set batch_size={} or sampling=balanced, or merge groups",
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
    context.monitor.note(&format!(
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

/// The column of the target, followed by that of each attribute.
fn classes(
    table: &[unbraid_table::Column],
    config: &FitConfig,
    context: &Context,
) -> Result<Vec<Column>> {
    let keeps = config.settings.text(MISSING_GROUP) == Some("keep");
    let column = |(place, text)| {
        let missing = if keeps && place > 0 {
            MissingValues::OwnClass
        } else {
            MissingValues::Unknown
        };
        Column::named(text, table, missing, context)
    };
    config
        .columns()
        .into_iter()
        .enumerate()
        .map(column)
        .collect()
}

fn encode(
    run: &Run,
    data: Option<&str>,
    labels: Option<&str>,
    config: &FitConfig,
    context: &Context,
) -> Result<Read> {
    if [ID, UNMATCHED, GROUP]
        .iter()
        .any(|&key| config.settings.is_changed(key))
    {
        return Err(Error::Setting(
            "--id, --unmatched and --group are for tables; first run: unbraid encode RUN --out codes.csv".into(),
        ));
    }
    let (embedded, data) = embed(run, data, labels, context)?;
    Ok(Read {
        embedded,
        columns: classes(&factor_columns(&*data), config, context)?,
        clusters: None,
        seen: run.seen_labels(&*data, context)?,
    })
}

fn read_tables(
    embeddings: &str,
    labels: Option<&str>,
    group: Option<&str>,
    config: &FitConfig,
    context: &Context,
) -> Result<Read> {
    let labels = labels.ok_or_else(|| {
        Error::Setting(format!(
            "'{embeddings}' is not a run folder, so its labels are needed after it. \
             If one file holds both, name it twice, as in: FILE:z* FILE"
        ))
    })?;
    let mut options = joining(&config.settings)?;
    options.group = group.map(String::from);
    options.frames = unbraid_table::Frames::of(context);
    let wanted = Vec::from_iter(config.columns().into_iter().map(spellings));
    let read = unbraid_table::read_noting(context, &mut Vec::new(), |notes| {
        read_codes_and_columns(embeddings, labels, &wanted, &options, notes)
    })?;
    Ok(Read {
        columns: classes(&read.factors, config, context)?,
        embedded: read.codes.into(),
        clusters: read.groups,
        seen: Vec::new(),
    })
}
