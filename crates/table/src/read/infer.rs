//! Decides whether a column is a factor, and whether it holds classes or measurements.

use unbraid_core::FactorKind;
use unbraid_core::text::{printable, quote, quoted};

use crate::join::Side;
use crate::{Classes, Column, Declared, Error, Factor, Result, Values};

/// A numeric column with more distinct values than this is continuous.
const MAX_CLASSES: usize = 256;

/// Above this many classes, numbers are often measurements and rarely repeated text is prose.
pub(super) const MANY_CLASSES: usize = 20;

impl Factor {
    fn of_classes(name: &str, classes: Classes) -> Self {
        let (labels, levels, rows) = (classes.labels, classes.levels, classes.rows);
        let level = |class: usize| levels.as_ref().map_or(class as f64, |all| all[class]);
        Self {
            name: name.to_owned(),
            kind: levels
                .as_ref()
                .map_or(FactorKind::Nominal, |_| FactorKind::Discrete),
            values: rows.iter().map(|row| row.map_or(f64::NAN, level)).collect(),
            labels,
        }
    }

    /// Its name and kind, for a note.
    pub fn describe(&self) -> String {
        let kind = match self.kind {
            FactorKind::Continuous => "continuous".to_owned(),
            FactorKind::Discrete => format!("{} classes", self.labels.len()),
            FactorKind::Nominal => format!("{} classes of text", self.labels.len()),
        };
        match self.values.iter().filter(|value| value.is_nan()).count() {
            0 => format!("{} ({kind})", printable(&self.name)),
            missing => format!("{} ({kind}, {missing} missing)", printable(&self.name)),
        }
    }
}

/// Infers what kind of factor one column is.
pub(super) struct FactorInference<'a> {
    pub part: &'a Side,
    pub name: &'a str,
    pub forced: Option<FactorKind>,
}

/// A factor, or the reason why the column is not one.
type Inferred = Result<Factor, &'static str>;

const ID: &str = "an id: different in every row";

impl FactorInference<'_> {
    pub fn read(&self, column: &Column, notes: &mut Vec<String>) -> Result<Inferred> {
        let is_declared = column.declared != Declared::Nothing && self.forced.is_none();
        let must_be_classes = is_declared || self.forced == Some(FactorKind::Discrete);
        let numbers = match column.numbers() {
            Ok(numbers) => numbers.filter(|_| !is_declared),
            Err(readings)
                if self.forced == Some(FactorKind::Continuous)
                    || !(must_be_classes || has_few_spellings(column)) =>
            {
                return Err(Error::two_readings(&self.part.sheet.place, readings));
            }
            Err(_) => None,
        };
        let Some(numbers) = numbers else {
            let first = (0..column.len()).find(|&row| column.cell(row).is_some());
            return match self.forced {
                Some(FactorKind::Continuous) => Err(self.word(column, first.unwrap_or(0))),
                _ => self.classes(column, true, notes),
            };
        };
        let masked = column.without_sentinel(&numbers);
        if let Some((known, note)) = masked.filter(|_| self.forced != Some(FactorKind::Discrete)) {
            notes.push(note + "; --discrete keeps them");
            return self.read(&known, notes);
        }
        let numbers = numbers.or_compact_dates(self.name);
        let (values, stray) = (numbers.values, numbers.stray);
        if let Some(row) = values.iter().position(|value| value.is_infinite()) {
            let advice = "; replace the value, or leave the cell empty";
            return Err(self.refuse(row, &values[row].to_string(), advice));
        }
        let present = || values.iter().filter(|value| !value.is_nan());
        let may_be_id = numbers.dates.is_none()
            && !numbers.is_decorated
            && self.forced.is_none()
            && present().all(|x| x.fract() == 0.0);
        let distinct = count_distinct(
            present(),
            if may_be_id {
                usize::MAX
            } else {
                MAX_CLASSES + 1
            },
        );
        let are_few =
            distinct <= 1 || (distinct <= MAX_CLASSES && 2 * distinct <= present().count());
        if may_be_id
            && distinct > 1
            && (stray.is_some() && self.all_differ(column) || distinct == self.rows())
        {
            return Ok(Err(ID));
        } else if numbers.has_leading_zeros && self.forced.is_none() && !are_few {
            // Months such as `01` are few and keep their order. Many such codes have no order.
            return self.classes(column, false, notes);
        } else if self.forced != Some(FactorKind::Continuous)
            && (must_be_classes || are_few || has_long_labels(column, &values))
        {
            if let Some(row) = stray.filter(|_| !must_be_classes) {
                let (name, word) = (quote(self.name), quoted(column.cell(row)));
                notes.push(format!(
                    "{name} holds {word} among numbers, so all its values are read as text"
                ));
            }
            return self.classes(column, true, notes);
        } else if let Some(row) = stray {
            return Err(self.word(column, row));
        } else if distinct == 0 {
            return Ok(Err("no values"));
        }
        let (name, kind, labels) = (self.name.to_owned(), FactorKind::Continuous, Vec::new());
        Ok(Ok(Factor {
            name,
            kind,
            values,
            labels,
        }))
    }

    fn classes(
        &self,
        column: &Column,
        keeps_order: bool,
        notes: &mut Vec<String>,
    ) -> Result<Inferred> {
        let (is_free, is_guess) = (self.forced.is_none(), column.declared == Declared::Nothing);
        if is_free && self.all_differ(column) {
            return Ok(Err(ID));
        } else if is_free && is_guess && is_prose(column) {
            return Ok(Err("text that seldom repeats; --discrete keeps it"));
        }
        let mut classes = column.classes(!is_free).map_err(|doubt| {
            let readings = format!(
                "in {}, {doubt}; spell them alike, or keep them apart with --discrete",
                quote(self.name)
            );
            Error::two_readings(&self.part.sheet.place, readings)
        })?;
        classes.levels.take_if(|_| !keeps_order);
        notes.extend(classes.note(self.name));
        Ok(match classes.labels.len() {
            0 => Err("no values"),
            1 if is_free => Err("constant"),
            _ => Ok(Factor::of_classes(self.name, classes)),
        })
    }

    /// The number of samples that have a row in this table.
    fn rows(&self) -> usize {
        (self.part.origins.as_ref())
            .map_or(self.part.sheet.rows, |all| all.iter().flatten().count())
    }

    fn all_differ(&self, column: &Column) -> bool {
        self.rows() > 1
            && column
                .spellings()
                .is_some_and(|(distinct, _)| distinct == self.rows())
    }

    fn word(&self, column: &Column, row: usize) -> Error {
        let problem = ", where a number is needed; correct it, leave the cell empty, \
                       or read the column as classes with --discrete";
        self.refuse(row, &quoted(column.cell(row)), problem)
    }

    fn refuse(&self, row: usize, found: &str, problem: &str) -> Error {
        let (place, row) = (&self.part.sheet.place, self.part.origin(row));
        Error::cell(place, self.name, row, found, problem)
    }
}

/// The number of distinct values, counted no further than `most`.
fn count_distinct<'a>(values: impl Iterator<Item = &'a f64>, most: usize) -> usize {
    let mut seen = foldhash::HashSet::default();
    values
        .filter(|&value| seen.insert((value + 0.0).to_bits()))
        .take(most)
        .count()
}

fn has_few_spellings(column: &Column) -> bool {
    column
        .spellings()
        .is_some_and(|(distinct, filled)| distinct <= MANY_CLASSES && 2 * distinct <= filled)
}

fn is_prose(column: &Column) -> bool {
    column
        .spellings()
        .is_some_and(|(distinct, filled)| distinct > MANY_CLASSES && 2 * distinct > filled)
}

/// Whether the column has integers too long for `f64`, which must be labels and not measurements.
fn has_long_labels(column: &Column, values: &[f64]) -> bool {
    let is_long = |row: &usize| values[*row].abs() >= 2_f64.powi(53);
    let long = (0..values.len())
        .find(is_long)
        .and_then(|row| column.cell(row));
    !matches!(column.values, Values::Floats(..))
        && long.is_some_and(|cell| cell.parse::<i128>().is_ok())
}
