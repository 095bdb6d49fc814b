//! Reads codes: alone, beside their factors, or beside the points that they embed.

use ndarray::Array2;
use unbraid_core::text::quote;

use super::factors::{Candidates, Groups};
use super::{pair, select};
use crate::formats::open;
use crate::join::{self, Selection, Side, Unmatched};
use crate::sheet::{Field, Purpose, Sheet};
use crate::{Error, Factor, Matrix, ReadOptions, Result};

/// The codes of a table, in the order of its rows. Every value is finite.
#[derive(Clone, Debug, PartialEq)]
pub struct Codes {
    /// One row for each sample and one column for each latent.
    pub values: Matrix,
    /// The latents' names, if the file has them.
    pub names: Option<Vec<String>>,
    /// Each row's id, if the file has them.
    pub ids: Option<Vec<String>>,
}

/// Codes and their labels, row for row.
#[derive(Clone, Debug, PartialEq)]
pub struct Labelled<T = Factor> {
    /// The codes, whose order the labels and groups follow.
    pub codes: Codes,
    /// The factors or other labels. Never empty.
    pub factors: Vec<T>,
    /// Each row's group, numbered from 0 in order of appearance, if a group column was named.
    pub groups: Option<Vec<usize>>,
}

impl Codes {
    /// Names the latents, and refuses a value that is not finite.
    pub(super) fn new(part: Side, latents: &[usize]) -> Result<Self> {
        let (sheet, values) = (&part.sheet, &part.loaded.matrix);
        if let Some(at) = values.first_flaw() {
            let (row, column) = (at / latents.len(), at % latents.len());
            let (found, name) = (values.get(row, column), &sheet.fields[latents[column]].name);
            let row = format!("{} (counting from 0)", part.origin(row));
            return Err(Error::bad_code(
                &sheet.place,
                &found.to_string(),
                &row,
                name,
            ));
        }
        let is_named = latents.iter().any(|&column| sheet.fields[column].named);
        Ok(Self {
            names: is_named.then(|| sheet.names(latents)),
            ids: part.row_names(),
            values: part.loaded.matrix,
        })
    }
}

/// Reads codes alone.
pub fn read_codes(source: &str, options: &ReadOptions, notes: &mut Vec<String>) -> Result<Codes> {
    let mut sheet = open(source, Purpose::Codes, None, options, notes)?;
    if options.transpose {
        sheet.transpose(notes)?;
    }
    let ids = join::asked(options, [&sheet; 2])?.map(|[ids, _]| ids);
    let latents = select::latents(&sheet, None, &ids.unwrap_or_default(), notes)?;
    if latents.len() > sheet.rows && !options.transpose {
        notes.push(format!(
            "'{}' has more columns than rows; rows are read as samples",
            sheet.place
        ));
    }
    let part = Selection::new(sheet, latents.clone(), Vec::new()).load_alone(options, notes)?;
    Codes::new(part, &latents)
}

/// The numbers of [`read_codes`] in double precision, for callers that want nothing else.
pub fn read_matrix(source: &str) -> Result<Array2<f64>> {
    let codes = read_codes(source, &ReadOptions::default(), &mut Vec::new())?;
    Ok(codes.values.into_f64())
}

/// Codes and a table of labels, before the labels' columns are chosen.
pub(super) struct Pair {
    pub sheets: [Sheet; 2],
    pub latents: Vec<usize>,
    /// The labels' columns that serve as the id or the group.
    pub reserved: Vec<usize>,
    groups: Groups,
}

impl Pair {
    pub fn open(
        sources: [&str; 2],
        options: &ReadOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let mut sheets =
            pair::open_both(sources, [Purpose::Codes, Purpose::Factors], options, notes)?;
        pair::orient_codes(&mut sheets, options.transpose, notes)?;
        let groups = Groups::find(sheets.each_ref(), options)?;
        let [ours, reserved] = groups.reserved(sheets.each_ref(), options)?;
        let latents = select::latents(&sheets[0], Some(&sheets[1]), &ours, notes)?;
        Ok(Self {
            sheets,
            latents,
            reserved,
            groups,
        })
    }

    /// Loads and joins the tables. `finish` turns the labels' `columns` into the result's factors.
    pub fn read<T>(
        self,
        columns: &[usize],
        options: &ReadOptions,
        notes: &mut Vec<String>,
        finish: impl FnOnce(&Side, &mut Vec<String>) -> Result<Vec<T>>,
    ) -> Result<Labelled<T>> {
        let [codes, labels] = self.sheets;
        let codes = Selection::new(codes, self.latents.clone(), self.groups.column(0));
        let labels = Selection::apart(labels, &[columns, &self.groups.column(1)].concat());
        let parts = join::join([codes, labels], Unmatched::AsChosen, options, notes)?;
        let (groups, [codes, labels]) = (self.groups.number(&parts, notes)?, parts);
        let factors = finish(&labels, notes)?;
        Ok(Labelled {
            codes: Codes::new(codes, &self.latents)?,
            factors,
            groups,
        })
    }
}

/// Reads codes and their factors.
pub fn read_labelled(
    codes: &str,
    factors: &str,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Labelled> {
    let pair = Pair::open([codes, factors], options, notes)?;
    let listed = select::factors(&pair.sheets[1], &pair.sheets[0], &pair.latents)?;
    let candidates = Candidates::new(&pair.sheets[1], &listed, &pair.reserved, options, notes)?;
    pair.read(&candidates.columns, options, notes, |part, notes| {
        candidates.judge_some(part, notes)
    })
}

/// Reads input points and their embeddings, row for row. Every value is finite.
///
/// An array of more than two axes is flattened to one row for each index of its first axis.
pub fn read_mapped(
    x: &str,
    y: &str,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<[Matrix; 2]> {
    let mut sheets = pair::open_both(
        [x, y],
        [Purpose::Inputs, Purpose::Embedding],
        options,
        notes,
    )?;
    pair::orient_points(&mut sheets, options.transpose, notes)?;
    let ids = join::asked(options, sheets.each_ref())?.unwrap_or_default();
    let ([x, y], [x_ids, y_ids]) = (sheets, ids);
    let columns = [
        coordinates(&x, &y, x_ids, notes)?,
        coordinates(&y, &x, y_ids, notes)?,
    ];
    let wanted = [(x, &columns[0]), (y, &columns[1])]
        .map(|(sheet, all)| Selection::new(sheet, all.clone(), Vec::new()));
    let [x, y] = join::join(wanted, Unmatched::Refused, options, notes)?;
    Ok([
        Codes::new(x, &columns[0])?.values,
        Codes::new(y, &columns[1])?.values,
    ])
}

/// The columns that are coordinates. An id mistaken for one would dominate every distance.
fn coordinates(
    sheet: &Sheet,
    other: &Sheet,
    mut ids: Vec<usize>,
    notes: &mut Vec<String>,
) -> Result<Vec<usize>> {
    let named = || other.fields.iter().filter(|field| field.named);
    let theirs = named().filter(|field| field.is_id() && !sheet.chooses_columns());
    ids.extend(theirs.filter_map(|field| sheet.find(&field.name)));
    let columns = select::latents(sheet, None, &ids, notes)?;

    let whole = columns
        .iter()
        .map(|&column| &sheet.fields[column])
        .filter(|field| field.kind.is_whole());
    let is_shared = |own: &&Field| {
        named().any(|field| field.kind.is_whole() && field.name.eq_ignore_ascii_case(&own.name))
    };
    let whole = Vec::from_iter(whole.take(5));
    let is_doubtful =
        (1..columns.len().min(5)).contains(&whole.len()) && whole.iter().all(is_shared);
    if !is_doubtful || sheet.chooses_columns() {
        return Ok(columns);
    }
    let (place, name) = (&sheet.place, quote(&whole[0].name));
    let readings = format!(
        "both tables have whole numbers in {name}, which may be ids, labels or a coordinate; \
         join on it with --id, list the columns as '{place}:A,B', or write '{place}:*' for all"
    );
    Err(Error::two_readings(place, readings))
}
