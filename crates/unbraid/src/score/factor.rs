//! Factors: made directly, read from a file, or inferred from columns in memory.

use std::collections::BTreeMap;

use unbraid_data::{
    ColumnKind, FactorColumn, MemoryColumn, TableOptions, Values, infer_factors, read_lone_factors,
};
use unbraid_metrics::FactorKind;

use crate::{Context, Error, ReadOptions, Result};

/// One factor of variation, with a value for each sample.
#[derive(Clone, Debug)]
pub struct Factor(pub(crate) unbraid_metrics::Factor);

impl Factor {
    /// Each distinct number is a class. NaN drops its row, for this factor alone.
    pub fn discrete(name: &str, values: impl IntoIterator<Item = impl Into<f64>>) -> Self {
        Self::new(
            name,
            FactorKind::Discrete,
            values.into_iter().map(Into::into).collect(),
        )
    }

    /// Measurements, which are cut into ten bins wherever classes are needed. NaN marks a gap.
    pub fn continuous(name: &str, values: impl IntoIterator<Item = impl Into<f64>>) -> Self {
        Self::new(
            name,
            FactorKind::Continuous,
            values.into_iter().map(Into::into).collect(),
        )
    }

    /// Classes in no order. An empty label marks a gap.
    pub fn labels(name: &str, labels: &[impl AsRef<str>]) -> Self {
        let labels = || labels.iter().map(AsRef::as_ref);
        let mut classes: BTreeMap<&str, f64> = labels().map(|label| (label, f64::NAN)).collect();
        let named = classes.iter_mut().filter(|(label, _)| !label.is_empty());
        named
            .zip(0_u32..)
            .for_each(|((_, class), number)| *class = number.into());
        Self::new(
            name,
            FactorKind::Nominal,
            labels().map(|label| classes[label]).collect(),
        )
    }

    pub(crate) fn new(name: &str, kind: FactorKind, values: Vec<f64>) -> Self {
        let name = name.to_owned();
        Self(unbraid_metrics::Factor { name, kind, values })
    }

    pub(super) fn read(column: FactorColumn) -> Self {
        let kind = match column.kind {
            ColumnKind::Discrete => FactorKind::Discrete,
            ColumnKind::Nominal => FactorKind::Nominal,
            ColumnKind::Continuous => FactorKind::Continuous,
        };
        Self::new(&column.name, kind, column.values)
    }

    /// The factors of the table at `source`. Of the options, `discrete` and `continuous` apply.
    pub fn read_all(source: &str, options: &ReadOptions, context: &Context) -> Result<Vec<Self>> {
        let read = |options: &_, notes: &mut _| read_lone_factors(source, options, notes);
        Ok(noted(options, context, read)?.0)
    }

    /// Like [`Self::read_all`], of columns in memory. Constant ones and ids are left out.
    pub fn infer_all(
        columns: Vec<Column>,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Vec<Self>> {
        Ok(infer(columns, options, context)?.0)
    }

    /// Whether its values are measurements, and not classes.
    pub fn is_continuous(&self) -> bool {
        self.0.kind == FactorKind::Continuous
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its numbers, or for labels each one's place among the sorted labels.
    pub fn values(&self) -> &[f64] {
        &self.0.values
    }
}

/// Cells whose meaning is to be inferred, as that of a file's column is.
#[derive(Clone, Debug)]
pub struct Column {
    /// Its name; by default `factor_` and its position.
    pub name: Option<String>,
    /// Whether the cells are classes, whatever they look like.
    pub categorical: bool,
    values: Values,
}

impl Column {
    /// NaN marks a gap.
    pub fn numbers(values: Vec<f64>) -> Self {
        Self::new(Values::Numbers(values))
    }

    /// The empty string marks a gap.
    pub fn text(cells: Vec<String>) -> Self {
        Self::new(Values::Text(cells))
    }

    fn new(values: Values) -> Self {
        Self {
            name: None,
            categorical: false,
            values,
        }
    }
}

/// The factors among `columns`, and the notes on them.
pub(super) fn infer(
    columns: Vec<Column>,
    options: &ReadOptions,
    context: &Context,
) -> Result<(Vec<Factor>, Vec<String>)> {
    let given = |Column {
                     name,
                     categorical,
                     values,
                 }| MemoryColumn {
        name,
        values,
        categorical,
    };
    let columns = columns.into_iter().map(given).collect();
    noted(options, context, |options, notes| {
        infer_factors(columns, options, notes)
    })
}

fn noted(
    options: &ReadOptions,
    context: &Context,
    read: impl FnOnce(
        &TableOptions,
        &mut Vec<String>,
    ) -> std::result::Result<Vec<FactorColumn>, unbraid_data::Error>
    + Send,
) -> Result<(Vec<Factor>, Vec<String>)> {
    let options = TableOptions {
        discrete: options.discrete.clone(),
        continuous: options.continuous.clone(),
        ..TableOptions::default()
    };
    let mut notes = Vec::new();
    let read = context.install(|| read(&options, &mut notes).map_err(Error::data));
    notes.iter().for_each(|note| context.monitor.note(note));
    Ok((read?.into_iter().map(Factor::read).collect(), notes))
}
