//! Factors: made directly, read from a file, or inferred from columns in memory.

use std::collections::BTreeMap;

use unbraid_core::{Context, Result};
use unbraid_table::memory::{Column, Frame};
use unbraid_table::{ColumnKind, FactorColumn, Rows, read_factors};

use crate::FactorKind;
use crate::public::ReadOptions;

/// What messages call columns that were given without a table.
pub(super) const GIVEN: &str = "<factors>";

/// One factor of variation, with a value for each sample.
#[derive(Clone, Debug)]
pub struct Factor(pub(crate) crate::Factor);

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

    pub fn new(name: &str, kind: FactorKind, values: Vec<f64>) -> Self {
        let name = name.to_owned();
        Self(crate::Factor { name, kind, values })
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
        let options = options.table_options(context)?;
        let read = |notes: &mut _| read_factors(source, Rows::None, &options, notes);
        let labels =
            context.install(|| unbraid_table::read_noting(context, &mut Vec::new(), read))?;
        Ok(labels.factors.into_iter().map(Self::read).collect())
    }

    /// Like [`Self::read_all`], of columns in memory. Constant ones and ids are left out.
    pub fn infer_all(
        columns: Vec<Column>,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Vec<Self>> {
        Self::read_all(GIVEN, options, &with_columns(columns, context))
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

/// A context in which [`GIVEN`] names the `columns`.
pub(super) fn with_columns(columns: Vec<Column>, context: &Context) -> Context {
    let mut context = context.clone();
    context.add_table(GIVEN, Frame::new(columns, Vec::new()));
    context
}
