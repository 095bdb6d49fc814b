//! Chooses the columns that may be factors or groups, and reads them for samples that are held elsewhere.

use std::collections::HashMap;
use std::iter::repeat;
use std::sync::Arc;

use unbraid_core::FactorKind;
use unbraid_core::text::{list, printable, quote};

use super::infer::{FactorInference, MANY_CLASSES};
use crate::formats::{memory, open};
use crate::join::{self, Selection, Side, Unmatched};
use crate::sheet::pattern::Named;
use crate::sheet::{Purpose, Request, Sheet};
use crate::{Column, Declared, Error, Factor, Frame, ReadOptions, Result, Values};

/// The columns that may be factors, and the kinds that the user gave to some.
pub(super) struct Candidates {
    pub columns: Vec<usize>,
    forced: HashMap<usize, FactorKind>,
    /// The columns that the source names in full, and not by a pattern.
    exact: Vec<usize>,
}

impl Candidates {
    /// The `reserved` columns serve as the id or the group, and are factors only if the user asks.
    pub fn new(
        sheet: &Sheet,
        listed: &[Named],
        reserved: &[usize],
        options: &ReadOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let mut forced = HashMap::new();
        let discrete = options.discrete.iter().zip(repeat(FactorKind::Discrete));
        let continuous = options
            .continuous
            .iter()
            .zip(repeat(FactorKind::Continuous));
        for (pattern, kind) in discrete.chain(continuous) {
            for Named { column, exactly } in sheet.resolve(pattern)? {
                let name = &sheet.fields[column].name;
                let refuse = |detail| Err(Error::column(&sheet.place, name, detail));
                if exactly && !listed.iter().any(|named| named.column == column) {
                    return refuse("is not among the factors; add it to the columns of the source");
                } else if (exactly || !reserved.contains(&column))
                    && forced
                        .insert(column, kind)
                        .is_some_and(|other| other != kind)
                {
                    return refuse("is named by both --discrete and --continuous; leave out one");
                }
            }
        }
        let (mut columns, mut exact) = (Vec::new(), Vec::new());
        for &Named { column, exactly } in listed {
            let field = &sheet.fields[column];
            if !exactly && !field.kind.is_readable() {
                notes.push(field.skipped());
            } else if forced.contains_key(&column) || !reserved.contains(&column) {
                columns.push(column);
                exact.extend(exactly.then_some(column));
            }
        }
        Ok(Self {
            columns,
            forced,
            exact,
        })
    }

    /// Reads each candidate as a factor or drops it, and reports the decisions in `notes`.
    pub fn judge(&self, part: &Side, notes: &mut Vec<String>) -> Result<Vec<Factor>> {
        let (mut factors, mut dropped, mut doubtful) = (Vec::new(), Vec::new(), Vec::new());
        for &column in &self.columns {
            let (field, name) = (&part.sheet.fields[column], part.sheet.factor_name(column));
            let forced = self.forced.get(&column).copied();
            let is_key = part.ids.contains(&column) && (part.ids.len() == 1 || field.is_index());
            let judged = match is_key && forced.is_none() && !self.exact.contains(&column) {
                true if part.is_joined => Err("an id: the rows are joined on it"),
                _ => FactorInference {
                    part,
                    name: &name,
                    forced,
                }
                .read(part.column(column), notes)?,
            };
            match judged {
                Ok(factor) => {
                    let is_guess =
                        field.named && field.declared == Declared::Nothing && forced.is_none();
                    if is_guess
                        && factor.kind == FactorKind::Discrete
                        && factor.labels.len() > MANY_CLASSES
                    {
                        doubtful.push(quote(&name));
                    }
                    factors.push(factor);
                }
                Err(reason) => dropped.push(format!("{} ({reason})", printable(&name))),
            }
        }
        let described = Vec::from_iter(factors.iter().map(Factor::describe));
        let lines = [
            ("factors: ", described, ""),
            (
                "read as many classes: ",
                doubtful,
                "; name any that is a measurement with --continuous",
            ),
            ("not used as factors: ", dropped, ""),
        ];
        let lines = lines.into_iter().filter(|(_, items, _)| !items.is_empty());
        notes.extend(lines.map(|(heading, items, end)| format!("{heading}{}{end}", list(&items))));
        Ok(factors)
    }

    /// The columns that the `factors` were read from.
    pub fn sources(&self, part: &Side, factors: &[Factor]) -> Vec<Column> {
        let mut columns = part.named_columns(&self.columns);
        columns.retain(|column| factors.iter().any(|factor| factor.name == column.name));
        columns
    }

    /// Like [`Self::judge`], and refuses a table that has no factor.
    pub fn judge_some(&self, part: &Side, notes: &mut Vec<String>) -> Result<Vec<Factor>> {
        let factors = self.judge(part, notes)?;
        if factors.is_empty() {
            return Err(Error::Unfit(format!(
                "'{}' has no factors: each column is an id, constant or empty; \
                 name one with --discrete or --continuous to use it all the same",
                part.sheet.place
            )));
        }
        Ok(factors)
    }
}

/// The column of [`ReadOptions::group`] in each of two tables.
pub(super) struct Groups([Option<usize>; 2]);

impl Groups {
    pub fn find(sheets: [&Sheet; 2], options: &ReadOptions) -> Result<Self> {
        let Some(name) = &options.group else {
            return Ok(Self([None; 2]));
        };
        match sheets.map(|sheet| sheet.find(name)) {
            [None, None] => Err(sheets[1].unknown_column(name)),
            found => Ok(Self(found)),
        }
    }

    pub fn column(&self, side: usize) -> Vec<usize> {
        Vec::from_iter(self.0[side])
    }

    /// The columns of each table that serve as the id or the group.
    pub fn reserved(&self, sheets: [&Sheet; 2], options: &ReadOptions) -> Result<[Vec<usize>; 2]> {
        let ids = join::asked(options, sheets)?.unwrap_or_default();
        Ok([0, 1].map(|side| [ids[side].clone(), self.column(side)].concat()))
    }

    /// Each row's group, numbered in order of appearance. Unlabelled rows form one group.
    pub fn number(&self, parts: &[Side; 2], notes: &mut Vec<String>) -> Result<Option<Vec<usize>>> {
        let Some((part, column)) = [1, 0]
            .into_iter()
            .find_map(|side| Some((&parts[side], self.0[side]?)))
        else {
            return Ok(None);
        };
        let (column, mut numbers) = (part.column(column), HashMap::new());
        let rows = column.classes(true).expect("case is trusted").rows;
        let is_matched = |row: usize| part.origins.as_ref().is_none_or(|all| all[row].is_some());
        if let Some(row) = (0..rows.len()).find(|&row| rows[row].is_none() && is_matched(row)) {
            let detail = format!(
                "has no value in row {} (counting from 0); give every row a group",
                part.origin(row)
            );
            return Err(Error::column(&part.sheet.place, &column.name, &detail));
        }
        let groups = Vec::from_iter(rows.into_iter().map(|class| {
            let next = numbers.len();
            *numbers.entry(class).or_insert(next)
        }));
        notes.push(format!(
            "{} puts the rows in {} groups",
            quote(&column.name),
            numbers.len()
        ));
        Ok(Some(groups))
    }
}

/// The samples that a table of factors is read for.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    /// There are no samples to pair with, so the factors keep their own order.
    None,
    /// There are this many samples, with no ids. The text is what messages call them.
    Count(usize, &'a str),
    /// The samples are the rows of this source.
    Table(&'a str),
    /// The samples are pictures with these paths, in the folder of this name.
    Pictures(&'a [String], &'a str),
}

/// Factors and groups, with a value for each sample.
pub struct Labels {
    /// The factors. There may be none.
    pub factors: Vec<Factor>,
    /// As in [`Labelled`](super::Labelled).
    pub groups: Option<Vec<usize>>,
}

/// Reads the factors of `rows`.
pub fn read_factors(
    source: &str,
    rows: Rows,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Labels> {
    let samples = match rows {
        Rows::None => None,
        Rows::Count(count, noun) => Some(Sheet::new(
            Request::new(noun, Purpose::Samples),
            count,
            Vec::new(),
            Box::new(|_| Ok(())),
        )),
        Rows::Table(source) => Some(open(source, Purpose::Samples, None, options, notes)?),
        Rows::Pictures(paths, _) => {
            let mut frame = Frame::default();
            frame
                .index
                .push(Column::new("", Values::Text(paths.iter().collect())));
            let request = Request::new("pictures", Purpose::Samples);
            Some(memory::open(request, Arc::new(frame))?)
        }
    };
    let unmatched = match rows {
        Rows::Pictures(_, root) => Unmatched::Pictures(root),
        _ => Unmatched::AsChosen,
    };
    let expected_rows = samples.as_ref().map(|sheet| sheet.rows);
    let expected_rows = expected_rows.filter(|_| unmatched == Unmatched::AsChosen);
    let sheet = open(source, Purpose::Factors, expected_rows, options, notes)?;
    let sheets = [samples.as_ref().unwrap_or(&sheet), &sheet];
    let groups = Groups::find(sheets, options)?;
    let [_, reserved] = groups.reserved(sheets, options)?;
    let candidates = Candidates::new(&sheet, &sheet.listed()?, &reserved, options, notes)?;
    let labels = Selection::apart(
        sheet,
        &[candidates.columns.clone(), groups.column(1)].concat(),
    );
    let Some(samples) = samples else {
        let factors = candidates.judge(&labels.load_alone(options, notes)?, notes)?;
        return Ok(Labels {
            factors,
            groups: None,
        });
    };
    let samples = Selection::apart(samples, &groups.column(0));
    let parts = join::join([samples, labels], unmatched, options, notes)?;
    Ok(Labels {
        groups: groups.number(&parts, notes)?,
        factors: candidates.judge(&parts[1], notes)?,
    })
}
