//! Decides which columns are factors, and whether each is discrete or continuous.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use super::pattern::Named;
use super::sheet::{Field, Kind, Sheet};
use super::sink::{Loaded, Want};
use super::spelling::{Written, folded};
use super::{ColumnKind, FactorColumn, TableOptions, Values};
use crate::Error;
use crate::error::{list, printable, quote};

/// A numeric column with more distinct values than this is continuous.
const MAX_CLASSES: usize = 256;

/// Numbers with more classes than this are often measurements, and seldom-repeated words are prose.
const MANY_CLASSES: usize = 20;

/// The columns that may be factors, and the kinds that the user gave to some.
pub(super) struct Candidates {
    pub columns: Vec<usize>,
    forced: HashMap<usize, ColumnKind>,
    /// Whether the user named them all, so that no decision needs reporting.
    are_named: bool,
}

enum Reading {
    Factor(ColumnKind, Vec<f64>, Vec<String>),
    Dropped(&'static str),
}

const NO_VALUES: Reading = Reading::Dropped("no values");
const CONSTANT: Reading = Reading::Dropped("constant");
const PROSE: Reading = Reading::Dropped("text that seldom repeats; --discrete keeps it");
const ID: Reading = Reading::Dropped("an id: different in every row");

impl Candidates {
    /// Those in `reserved` serve as the id or the group, and are factors only on request.
    pub fn new(
        sheet: &Sheet,
        listed: &[Named],
        reserved: &[usize],
        options: &TableOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self, Error> {
        if !options.only.is_empty() {
            return Self::named(sheet, &options.only);
        }
        let mut forced = HashMap::new();
        let flags = [
            (&options.discrete, ColumnKind::Discrete),
            (&options.continuous, ColumnKind::Continuous),
        ];
        for (patterns, kind) in flags {
            for pattern in patterns {
                for Named { column, exactly } in sheet.resolve(pattern)? {
                    let unusable = |detail: &str| {
                        Error::unusable(&sheet.place, &sheet.fields[column].name, detail)
                    };
                    if exactly && !listed.iter().any(|named| named.column == column) {
                        return Err(unusable(
                            "is not among the factors; add it to the columns of the source",
                        ));
                    }
                    if (exactly || !reserved.contains(&column))
                        && forced
                            .insert(column, kind)
                            .is_some_and(|other| other != kind)
                    {
                        return Err(unusable(
                            "is named by both --discrete and --continuous; leave out one",
                        ));
                    }
                }
            }
        }
        let mut columns = Vec::new();
        for &Named { column, exactly } in listed {
            let field = &sheet.fields[column];
            if !exactly && !field.kind.is_readable() {
                notes.push(field.skipped());
            } else if forced.contains_key(&column) || !reserved.contains(&column) {
                columns.push(column);
            }
        }
        Ok(Self {
            columns,
            forced,
            are_named: false,
        })
    }

    /// As in [`TableOptions::only`].
    pub fn named(sheet: &Sheet, wanted: &[Vec<String>]) -> Result<Self, Error> {
        let (mut columns, mut forced) = (Vec::new(), HashMap::new());
        for names in wanted {
            let column = names.iter().find_map(|name| sheet.find(name));
            let last = names.last().map_or("", String::as_str);
            let column = column.ok_or_else(|| sheet.unknown_column(last))?;
            if forced.insert(column, ColumnKind::Discrete).is_none() {
                columns.push(column);
            }
        }
        Ok(Self {
            columns,
            forced,
            are_named: true,
        })
    }

    pub fn wants(&self, sheet: &Sheet) -> Vec<(usize, Want)> {
        let want = |column: usize| match sheet.fields[column].kind {
            Kind::Doubtful(_) if self.forced.get(&column) == Some(&ColumnKind::Discrete) => {
                Want::Text
            }
            _ => sheet.fields[column].want(),
        };
        self.columns
            .iter()
            .map(|&column| (column, want(column)))
            .collect()
    }

    /// Like [`Self::infer`], with a value for each row of `order`, and a gap where it has none.
    pub fn infer_in_order(
        &self,
        sheet: &Sheet,
        mut loaded: Loaded,
        order: &[Option<usize>],
        notes: &mut Vec<String>,
    ) -> Result<Vec<FactorColumn>, Error> {
        let mut used = Vec::from_iter(order.iter().flatten().copied());
        used.sort_unstable();
        // Every class has to occur among the samples, so other rows go before classes are counted.
        for values in loaded.columns.values_mut() {
            let mut is_used = (0..).map(|row| used.binary_search(&row).is_ok());
            match values {
                _ if used.len() == sheet.rows => {}
                Values::Numbers(cells) => cells.retain(|_| is_used.next() == Some(true)),
                Values::Text(cells) => cells.retain(|_| is_used.next() == Some(true)),
            }
        }
        let place = |row: &Option<usize>| used.binary_search(row.as_ref()?).ok();
        let places = Vec::from_iter(order.iter().map(place));
        let mut factors = self.infer_rows(sheet, loaded, &|at| used[at], notes)?;
        for factor in &mut factors {
            let value = |place: &Option<usize>| place.map_or(f64::NAN, |at| factor.values[at]);
            factor.values = places.iter().map(value).collect();
        }
        Ok(factors)
    }

    /// Reads each column, and reports the decisions in `notes`.
    pub fn infer(
        &self,
        sheet: &Sheet,
        loaded: Loaded,
        notes: &mut Vec<String>,
    ) -> Result<Vec<FactorColumn>, Error> {
        self.infer_rows(sheet, loaded, &|row| row, notes)
    }

    fn infer_rows(
        &self,
        sheet: &Sheet,
        mut loaded: Loaded,
        row_of: &dyn Fn(usize) -> usize,
        notes: &mut Vec<String>,
    ) -> Result<Vec<FactorColumn>, Error> {
        let (mut factors, mut dropped, mut doubtful) = (Vec::new(), Vec::new(), Vec::new());
        let lone = sheet.shape()[1] == 1;
        for column in &self.columns {
            let field = &sheet.fields[*column];
            let name = match field.named {
                true => field.name.clone(),
                false if lone => sheet.title.clone(),
                false => format!("factor_{}", field.name),
            };
            let judge = Judge {
                place: &sheet.place,
                name: &name,
                field,
                row_of,
                forced: self.forced.get(column).copied(),
            };
            let reading = match loaded
                .columns
                .remove(column)
                .expect("every candidate was loaded")
            {
                Values::Numbers(values) => judge.numbers(values)?,
                Values::Text(cells) => judge.text(&cells, notes)?,
            };
            if let Reading::Factor(ColumnKind::Discrete, _, labels) = &reading
                && labels.len() > MANY_CLASSES
                && field.named
                && !field.categorical
                && judge.forced.is_none()
            {
                doubtful.push(quote(&name));
            }
            match reading {
                Reading::Factor(kind, values, labels) => factors.push(FactorColumn {
                    name,
                    kind,
                    values,
                    labels,
                }),
                Reading::Dropped(reason) if self.are_named => {
                    let detail = format!("has {reason}; name another column");
                    return Err(Error::unusable(&sheet.place, &name, detail));
                }
                Reading::Dropped(reason) => {
                    dropped.push(format!("{} ({reason})", printable(&name)))
                }
            }
        }
        if !factors.is_empty() && !self.are_named {
            notes.push(format!(
                "factors: {}",
                list(&factors.iter().map(describe).collect::<Vec<_>>())
            ));
        }
        if !doubtful.is_empty() {
            notes.push(format!(
                "read as many classes: {}; name any that is a measurement with --continuous",
                list(&doubtful)
            ));
        }
        if !dropped.is_empty() {
            notes.push(format!("not used as factors: {}", list(&dropped)));
        }
        Ok(factors)
    }
}

/// One column under judgement.
struct Judge<'a> {
    place: &'a str,
    name: &'a str,
    field: &'a Field,
    /// The sheet's row for each cell, since unused rows may be gone.
    row_of: &'a dyn Fn(usize) -> usize,
    forced: Option<ColumnKind>,
}

impl Judge<'_> {
    fn numbers(&self, mut values: Vec<f64>) -> Result<Reading, Error> {
        if let Some(row) = values.iter().position(|value| value.is_infinite()) {
            let detail = format!(
                "holds {} in row {} (counting from 0); replace the value, or leave a gap",
                values[row],
                (self.row_of)(row)
            );
            return Err(Error::unusable(self.place, self.name, detail));
        }
        if let Some(total) = total(&values).filter(|_| self.forced.is_none()) {
            let detail = format!(
                "ends with {total}, the sum of its other rows; remove that row of totals, \
                 or keep it with --continuous"
            );
            return Err(Error::unusable(self.place, self.name, detail));
        }
        // Adding zero turns -0 into 0, which is the same class.
        values.iter_mut().for_each(|value| *value += 0.0);
        let present = || values.iter().copied().filter(|value| !value.is_nan());
        let levels = levels(present());
        let kind = match (levels.len(), self.forced) {
            (0, _) => return Ok(NO_VALUES),
            (_, Some(kind)) => kind,
            (1, _) => return Ok(CONSTANT),
            (count, _) if self.field.categorical || are_classes(count, present().count()) => {
                ColumnKind::Discrete
            }
            (count, _)
                if count == values.len() && levels.iter().all(|level| level.fract() == 0.0) =>
            {
                return Ok(ID);
            }
            _ => ColumnKind::Continuous,
        };
        let label = |&level: &f64| match self.field.kind {
            Kind::Number { single: true, .. } => (level as f32).to_string(),
            _ => level.to_string(),
        };
        let labels = match kind {
            ColumnKind::Continuous => Vec::new(),
            _ => levels.iter().map(label).collect(),
        };
        Ok(Reading::Factor(kind, values, labels))
    }

    fn text(&self, cells: &[String], notes: &mut Vec<String>) -> Result<Reading, Error> {
        let as_classes = self.forced != Some(ColumnKind::Continuous)
            && match self.field.kind {
                Kind::Doubtful(_) => true,
                Kind::Number { .. } => false,
                _ => self.field.categorical,
            };
        let written: Vec<Written> = cells.iter().map(|cell| Written::read(cell)).collect();
        let numbers = || {
            written.iter().map(|cell| match cell {
                Written::Number(value, _) => *value,
                Written::Gap | Written::Word => f64::NAN,
            })
        };
        let present = || numbers().filter(|value| !value.is_nan());
        let (count, word) = (
            present().count(),
            written.iter().position(|&cell| cell == Written::Word),
        );
        let labels = levels(cells.iter().filter(|cell| !cell.is_empty()));
        let all_differ = labels.len() == cells.len() && cells.len() > 1;
        let is_id = all_differ && present().all(|value| value.fract() == 0.0);
        // Arrays of strings often hold numbers too, as `frame.to_numpy().astype(str)` leaves them.
        if word.is_none() && count > 0 && !as_classes && (!is_id || self.forced.is_some()) {
            return self.numbers(numbers().collect());
        }
        if let Some(row) = word.filter(|_| !as_classes && self.forced != Some(ColumnKind::Discrete))
        {
            let mostly_numbers = 2 * count > cells.len();
            let measured = mostly_numbers && !is_id && !are_classes(levels(present()).len(), count);
            let found = format!(
                "holds {} in row {} (counting from 0)",
                quote(&cells[row]),
                (self.row_of)(row)
            );
            if measured || self.forced.is_some() {
                let advice = "where a number is needed; correct it, leave a gap, or read the column as classes with --discrete";
                return Err(Error::unusable(
                    self.place,
                    self.name,
                    format!("{found}, {advice}"),
                ));
            }
            if self.field.kind == Kind::Mixed && !all_differ {
                notes.push(format!(
                    "{} {found} among numbers, so all its values are read as text",
                    quote(self.name)
                ));
            }
        }
        match labels.len() {
            0 => return Ok(NO_VALUES),
            1 if self.forced.is_none() => return Ok(CONSTANT),
            _ if self.forced.is_none() && all_differ => return Ok(ID),
            count if self.forced.is_none() && !self.field.categorical && is_prose(count, cells) => {
                return Ok(PROSE);
            }
            _ => {}
        }
        let mut seen = HashSet::new();
        if let Some(label) = labels.iter().find(|label| !seen.insert(folded(label))) {
            notes.push(format!(
                "{} has the class {} and another that differs only in case, width or a full stop; they are kept apart",
                quote(self.name), quote(label)
            ));
        }
        let class = |cell: &String| {
            labels
                .binary_search(&cell)
                .map_or(f64::NAN, |class| class as f64)
        };
        let values = cells.iter().map(class).collect();
        Ok(Reading::Factor(
            ColumnKind::Nominal,
            values,
            labels.into_iter().cloned().collect(),
        ))
    }
}

/// The last value, if it sums up the others as a spreadsheet's row of totals does.
fn total(values: &[f64]) -> Option<f64> {
    let (&last, others) = values.split_last()?;
    let others = others.iter().filter(|value| !value.is_nan());
    let (sum, largest) = others.fold((0.0, 0.0_f64), |(sum, largest), value| {
        (sum + value, largest.max(value.abs()))
    });
    // A sample may happen to equal a sum, but hardly one far beyond all the others.
    (last.abs() > 5.0 * largest && (last - sum).abs() < 1e-3 * last.abs()).then_some(last)
}

fn is_prose(distinct: usize, cells: &[String]) -> bool {
    distinct > MANY_CLASSES && 2 * distinct > cells.iter().filter(|cell| !cell.is_empty()).count()
}

fn are_classes(distinct: usize, rows: usize) -> bool {
    distinct <= MAX_CLASSES && 2 * distinct <= rows
}

/// The distinct values in rising order. NaN never gets here, so the order is total.
pub(crate) fn levels<T: PartialOrd>(cells: impl Iterator<Item = T>) -> Vec<T> {
    let mut levels: Vec<T> = cells.collect();
    levels.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
    levels.dedup();
    levels
}

pub(crate) fn describe(factor: &FactorColumn) -> String {
    let name = printable(&factor.name);
    let kind = match factor.kind {
        ColumnKind::Continuous => "continuous".to_owned(),
        ColumnKind::Discrete => format!("{} classes", factor.labels.len()),
        ColumnKind::Nominal => format!("{} classes of text", factor.labels.len()),
    };
    match factor.values.iter().filter(|value| value.is_nan()).count() {
        0 => format!("{name} ({kind})"),
        missing => format!("{name} ({kind}, {missing} missing)"),
    }
}
