//! From a target and its sensitive attributes to classes, groups and cells.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use unbraid_core::text::quoted;
use unbraid_core::{Error, Result};

use super::columns::{Column, Variable};
use crate::measure::Cells;

const MAX_GROUPS: usize = 256;

/// A rate over fewer rows than this is uncertain by more than about 0.18.
pub(super) const FEW_ROWS: usize = 30;

/// What is predicted, and across which groups.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Variables {
    pub target: Variable,
    pub attributes: Vec<Variable>,
    /// The combinations of the attributes' classes that occur.
    pub groups: Vec<Vec<usize>>,
}

/// The rows that have a target and every attribute.
pub(super) struct Labels {
    pub design: Variables,
    pub cells: Cells,
    /// Their indices in the table.
    pub rows: Vec<usize>,
}

impl Labels {
    pub fn new(
        target: Column,
        attributes: Vec<Column>,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let columns = Vec::from_iter([target].into_iter().chain(attributes));
        check_names(&columns)?;
        let rows = complete_rows(&columns, warnings)?;
        let compacted = columns.into_iter().map(|column| compact(column, &rows));
        let (mut variables, mut values): (Vec<_>, Vec<_>) = compacted.collect::<Result<_>>()?;
        let (target, classes) = (variables.remove(0), values.remove(0));

        // Each row's class in every attribute, one row after another.
        let by_row = (0..rows.len()).flat_map(|row| values.iter().map(move |column| column[row]));
        let by_row = Vec::from_iter(by_row);
        let combinations = || by_row.chunks(values.len());
        let groups = distinct(combinations());
        if groups.len() > MAX_GROUPS {
            return Err(Error::Data(format!(
                "the sensitive attributes make {} groups, and {MAX_GROUPS} is the most; \
                 name fewer, or merge classes as in 'race=White' or 'age>=35'",
                groups.len()
            )));
        }
        let group = |combination| groups.binary_search(&combination).expect("it occurs");
        let cells = Cells {
            shape: [target.labels.len(), groups.len()],
            groups: combinations().map(group).collect(),
            classes,
        };
        let design = Variables {
            target,
            attributes: variables,
            groups: groups.into_iter().map(Vec::from).collect(),
        };
        design.check_separable(&cells, "the rows")?;
        Ok(Self {
            design,
            cells,
            rows,
        })
    }
}

/// The distinct items, in rising order.
fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    // Collecting into a set would first sort all the items, of which only a few differ.
    let mut set = BTreeSet::new();
    set.extend(items);
    set.into_iter().collect()
}

fn check_names(columns: &[Column]) -> Result<()> {
    let names = Vec::from_iter(columns.iter().map(|column| &column.variable.name));
    let repeated = (1..names.len()).find(|&at| names[..at].contains(&names[at]));
    Err(Error::Setting(match repeated.map(|at| names[at]) {
        _ if names.len() < 2 => "name at least one column with --sensitive".into(),
        None => return Ok(()),
        Some(name) if name == names[0] => format!(
            "'{name}' is both the target and a sensitive attribute, and nothing can be predicted \
             while it is ignored; name two different columns"
        ),
        Some(name) => format!("--sensitive names '{name}' twice"),
    }))
}

fn complete_rows(columns: &[Column], warnings: &mut Vec<String>) -> Result<Vec<usize>> {
    let total = columns[0].values.len();
    let is_complete = |&row: &usize| columns.iter().all(|column| column.values[row].is_some());
    let rows = Vec::from_iter((0..total).filter(is_complete));
    let missing = columns.iter().filter_map(
        |Column {
             variable, values, ..
         }| {
            let count = values.iter().filter(|value| value.is_none()).count();
            (count > 0).then(|| format!("{count} lack '{}'", variable.name))
        },
    );
    let missing = Vec::from_iter(missing).join(", ");
    if rows.is_empty() {
        return Err(Error::Data(format!(
            "no row has the target and every sensitive attribute (of {total} rows, {missing}); \
             fill in the missing values, or name other columns"
        )));
    }
    if rows.len() < total {
        warnings.push(format!(
            "{} of {total} rows are left out for missing labels ({missing}); if labels are not \
             missing at random, the measures are biased",
            total - rows.len()
        ));
    }
    Ok(rows)
}

/// The column's classes on `rows`, renumbered without the classes that do not occur there.
fn compact(column: Column, rows: &[usize]) -> Result<(Variable, Vec<usize>)> {
    let values = Vec::from_iter(rows.iter().filter_map(|&row| column.values[row]));
    let present = distinct(values.iter().copied());
    let Variable { name, labels } = column.variable;
    let labels = Vec::from_iter(present.iter().map(|&class| labels[class].clone()));
    if let [only] = &labels[..] {
        return Err(Error::Data(format!(
            "'{name}' has only one class, '{only}', in all {} usable rows, so there is nothing \
             to compare; name another column or condition",
            rows.len()
        )));
    }
    let place = |value: &usize| present.partition_point(|class| class < value);
    Ok((
        Variable { name, labels },
        values.iter().map(place).collect(),
    ))
}

impl Variables {
    /// The target, and then each attribute.
    #[cfg(feature = "train")]
    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        [&self.target].into_iter().chain(&self.attributes)
    }

    /// Each row's class in one variable. `variable` is 0 for the target, and the attributes follow.
    pub fn classes(&self, variable: usize, cells: &Cells) -> Vec<usize> {
        match variable.checked_sub(1) {
            None => cells.classes.clone(),
            Some(k) => cells.groups.iter().map(|&g| self.groups[g][k]).collect(),
        }
    }

    pub fn sensitive(&self) -> Vec<String> {
        self.attributes.iter().map(|s| s.name.clone()).collect()
    }

    pub fn group_names(&self) -> Vec<String> {
        let name = |classes: &Vec<usize>| {
            let labels = self.attributes.iter().zip(classes);
            Vec::from_iter(labels.map(|(attribute, &class)| &*attribute.labels[class])).join("|")
        };
        self.groups.iter().map(name).collect()
    }

    /// The name of one class in one group, such as "hired=0 with sex=f".
    pub fn cell_name(&self, cell: usize) -> String {
        let (class, group) = (cell / self.groups.len(), cell % self.groups.len());
        let value = |(variable, &class): (&Variable, &usize)| {
            format!("{}={}", variable.name, variable.labels[class])
        };
        let group = Vec::from_iter(self.attributes.iter().zip(&self.groups[group]).map(value));
        format!(
            "{} with {}",
            value((&self.target, &class)),
            group.join(", ")
        )
    }

    /// Refuses rows in which the group determines the class, or the class determines the group.
    pub fn check_separable(&self, cells: &Cells, rows: &str) -> Result<()> {
        let pairs = distinct(cells.classes.iter().zip(&cells.groups));
        let [classes, groups] = [&cells.classes, &cells.groups].map(distinct);
        let (target, sensitive) = (&self.target.name, quoted(self.sensitive()));
        let finding = match pairs.len() {
            count if count == groups.len() => "each group has a single class",
            count if count == classes.len() => "each class lies in a single group",
            _ => return Ok(()),
        };
        Err(Error::Data(format!(
            "the target '{target}' cannot be told from the sensitive {sensitive}: in {rows}, \
             {finding}. Fairness compares one class across groups, so name other columns, \
             or add rows of the missing combinations"
        )))
    }

    /// The names of the cells whose size satisfies `is_meant`, for a message. `None` if there are
    /// none.
    pub fn cells_of(&self, cells: &Cells, is_meant: impl Fn(usize) -> bool) -> Option<String> {
        let sizes = cells.sizes().into_iter().enumerate();
        let meant = sizes.filter(|&(_, size)| is_meant(size));
        let names = Vec::from_iter(meant.map(|(cell, _)| self.cell_name(cell)));
        (!names.is_empty()).then(|| quoted(&names))
    }

    /// Warnings about empty or small cells. `rows` is what the messages call the rows.
    pub fn doubts(&self, cells: &Cells, rows: &str) -> Vec<String> {
        let empty = self.cells_of(cells, |size| size == 0).map(|names| {
            format!(
                "there are no {rows} of {names}, so equalized odds and worst-group accuracy are \
                 undefined; merge groups, as in --sensitive COLUMN=A+B"
            )
        });
        let few = self.cells_of(cells, |size| (1..FEW_ROWS).contains(&size));
        let few = few.map(|names| {
            format!(
                "there are fewer than {FEW_ROWS} {rows} of {names}, so gaps arise by chance; \
                 read the intervals, or merge groups"
            )
        });
        empty.into_iter().chain(few).collect()
    }
}
