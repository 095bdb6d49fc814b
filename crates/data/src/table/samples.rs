//! Reads a table whose rows are samples to train on or to encode, with their ids and factors.

use std::collections::HashSet;

use super::infer::Candidates;
use super::join::{self, Ids, Plan};
use super::locate::{Purpose, open};
use super::pair::{Pairing, unequal};
use super::pattern::Named;
use super::sheet::{Kind, Sheet};
use super::{FactorColumn, Matrix, TableOptions, Values, as_text};
use crate::error::{list, quote, quote_all};
use crate::options::NO_FACTORS;
use crate::source::FileSource;
use crate::{Coding, Error, RowOptions, Schema};

/// The cells of one column.
pub(crate) enum Cells {
    /// Numbers, at this position in [`Samples::matrix`].
    Matrix(usize),
    /// Labels, whatever they look like.
    Labels(Vec<String>),
    /// Labels, numbers or free text.
    Text(Vec<String>),
}

pub(crate) struct Samples {
    pub place: String,
    pub rows: usize,
    pub named: bool,
    pub stored_width: usize,
    /// NaN marks a gap.
    pub matrix: Matrix,
    /// In the order of [`RowOptions::like`], if there is one.
    pub columns: Vec<(String, Cells)>,
    pub ids: Option<Vec<String>>,
    pub factors: Vec<FactorColumn>,
    pub order_in_doubt: bool,
}

/// What spreadsheets call a last row that is no sample.
const SUMMARIES: [&str; 5] = ["total", "grand total", "sum", "mean", "average"];

/// A column to read, and whether it is known to hold labels.
type Chosen = (usize, bool);

pub(crate) fn read_samples(
    source: FileSource,
    factors: Option<(&str, &TableOptions)>,
    options: &RowOptions,
    notes: &mut Vec<String>,
) -> Result<Samples, Error> {
    let (factors, labelling) = factors.unzip();
    let labelling = &labelling.cloned().unwrap_or_default();
    let mut sheet = open(source, Purpose::Samples, None, notes)?;
    let width = options.like.as_ref().map(|schema| schema.columns.len());
    if width > Some(1) && width.map(|width| [width, 1]) == Some(sheet.shape()) && !is_named(&sheet)
    {
        // One sample, saved as a vector.
        sheet.transpose(notes)?;
    }
    sheet.allows_gaps = true;
    let mut labels = match factors {
        Some(NO_FACTORS) => None,
        Some(factors) => Some(open_factors(factors, source, &sheet, notes)?),
        None => factors_beside(source, &sheet, notes),
    };
    let own_factors = match labels.as_ref().filter(|other| other.place == sheet.place) {
        Some(labels) => columns_of(&labels.listed()?),
        None => HashSet::new(),
    };
    let mut chosen = match &options.like {
        Some(schema) => matching(&sheet, schema, &own_factors, notes)?,
        None => choose(&sheet, options, &own_factors, notes)?,
    };

    let plan = match &labels {
        Some(labels) => Plan::new(labelling.id.as_deref(), &sheet, labels)?,
        None => Plan::Position,
    };
    // A few new rows may differ in any column, so a model's columns are never taken for ids.
    let features = chosen.iter().filter(|_| options.like.is_some());
    let features = Vec::from_iter(features.map(|&(column, _)| column));
    let keys = match &labels {
        Some(labels) => plan.keys([&sheet, labels], [&features, &[]]),
        None => [join::candidates(&sheet, None, &features), Vec::new()],
    };
    let in_matrix = |&(column, is_label): &Chosen| {
        let is_number = matches!(
            sheet.fields[column].kind,
            Kind::Number { .. } | Kind::Doubtful(_)
        );
        is_number && !is_label && !keys[0].contains(&column)
    };
    let columns = |wanted: bool| {
        let alike = chosen.iter().filter(|chosen| in_matrix(chosen) == wanted);
        Vec::from_iter(alike.map(|&(column, _)| column))
    };
    let (numbers, text) = (columns(true), columns(false));
    let mut loaded = sheet.load(&numbers, &as_text(keys[0].iter().chain(&text)))?;

    let mut order_in_doubt = false;
    let (ids, factors) = match &mut labels {
        Some(labels) => {
            let (listed, id) = (labels.listed()?, plan.asked()[1]);
            let candidates = Candidates::new(labels, &listed, id.as_slice(), labelling, notes)?;
            let theirs =
                labels.load(&[], &[as_text(&keys[1]), candidates.wants(labels)].concat())?;
            let (sheets, both) = ([&sheet, &*labels], [&loaded, &theirs]);
            let pairing = Pairing::new(plan, labelling.into(), sheets, both, &keys, notes)?
                .ok_or_else(|| unequal(sheets, [Purpose::Samples, Purpose::Factors], false))?;
            order_in_doubt = pairing.order_in_doubt;
            let factors = candidates.infer_in_order(labels, theirs, &pairing.order, notes)?;
            (pairing.ids, factors)
        }
        None => {
            let mut all = keys[0].iter().map(|&key| Ids::new(&sheet, &loaded, key));
            let ids = all.find(Ids::names_rows).map(|ids| ids.written.to_vec());
            (ids, Vec::new())
        }
    };
    let holds_ids =
        |column| keys[0].contains(&column) && Some(loaded.text(column)) == ids.as_deref();
    if let Some(at) = chosen
        .iter()
        .position(|&(column, is_label)| options.like.is_none() && !is_label && holds_ids(column))
    {
        let name = quote(&sheet.fields[chosen.remove(at).0].name);
        notes.push(format!(
            "{name} differs in every row, so it gives the ids and is not trained on"
        ));
    }

    let is_summary = |id: &&String| SUMMARIES.contains(&&*id.to_lowercase());
    if let Some(id) = ids.as_ref().and_then(|ids| ids.last()).filter(is_summary) {
        let id = quote(id);
        notes.push(format!(
            "the last row, {id}, is read as a sample; remove it if it sums up the others"
        ));
    }

    let mut positions = 0..;
    let cells = |&(column, is_label): &Chosen| {
        let cells = match loaded.columns.remove(&column) {
            Some(Values::Text(cells)) if is_label => Cells::Labels(cells),
            Some(Values::Text(cells)) => Cells::Text(cells),
            _ => Cells::Matrix(positions.next().unwrap_or_default()),
        };
        (sheet.fields[column].name.clone(), cells)
    };
    let columns = chosen.iter().map(cells).collect();
    Ok(Samples {
        rows: sheet.rows,
        named: is_named(&sheet),
        stored_width: sheet.shape()[1],
        place: sheet.place,
        matrix: loaded.matrix,
        columns,
        ids,
        factors,
        order_in_doubt,
    })
}

fn is_named(sheet: &Sheet) -> bool {
    sheet.data().any(|column| sheet.fields[column].named)
}

fn columns_of(named: &[Named]) -> HashSet<usize> {
    named.iter().map(|named| named.column).collect()
}

/// `factors` is a source, or else columns of the data.
fn open_factors(
    factors: &str,
    source: FileSource,
    data: &Sheet,
    notes: &mut Vec<String>,
) -> Result<Sheet, Error> {
    let sheet = match FileSource::locate(factors) {
        Ok(file) => open(file, Purpose::Factors, Some(data.rows), notes)?,
        Err(missing) => {
            let is_path = factors.contains(['.', '/', '\\', ':']);
            data.resolve(factors)
                .map_err(|unknown| if is_path { missing } else { unknown })?;
            let mut sheet = open(source, Purpose::Samples, None, &mut Vec::new())?;
            sheet.pattern = Some(factors.to_owned());
            sheet
        }
    };
    if sheet.place == data.place && !sheet.chooses_columns() {
        return Err(Error::Unreadable {
            place: sheet.place,
            found: "both the data and the factors".into(),
            advice: "name the columns that are factors, as in --factors COLUMN,COLUMN",
        });
    }
    Ok(sheet)
}

/// Another member of the same file, if it is called what factors are called.
fn factors_beside(source: FileSource, data: &Sheet, notes: &mut Vec<String>) -> Option<Sheet> {
    if data.place == source.path {
        return None;
    }
    let whole = FileSource {
        part: None,
        ..source
    };
    let sheet = open(whole, Purpose::Factors, Some(data.rows), &mut Vec::new()).ok()?;
    let member = sheet.place.strip_prefix(source.path)?.strip_prefix(':')?;
    let fits = sheet.place != data.place && sheet.rows == data.rows;
    Purpose::Factors.rank(member).filter(|_| fits)?;
    notes.push(format!("factors are the member '{member}'"));
    Some(sheet)
}

/// The columns of a table to train on.
fn choose(
    sheet: &Sheet,
    options: &RowOptions,
    factors: &HashSet<usize>,
    notes: &mut Vec<String>,
) -> Result<Vec<Chosen>, Error> {
    let resolve = |pattern: &Option<String>| match pattern {
        Some(pattern) => sheet.resolve(pattern).map(|named| columns_of(&named)),
        None => Ok(HashSet::new()),
    };
    let (ignored, categorical) = (resolve(&options.ignore)?, resolve(&options.categorical)?);
    let (mut chosen, mut ids, mut hidden) = (Vec::new(), Vec::new(), Vec::new());
    for Named { column, exactly } in sheet.listed()? {
        let (field, is_label) = (&sheet.fields[column], categorical.contains(&column));
        if ignored.contains(&column) {
            continue;
        } else if factors.contains(&column) && !sheet.chooses_columns() {
            hidden.push(column);
        } else if exactly || is_label || (field.kind.is_readable() && !field.is_id()) {
            chosen.push((column, is_label || field.categorical));
        } else if field.kind.is_readable() {
            ids.push(column);
        } else {
            notes.push(field.skipped());
        }
    }
    let (names, place) = (
        |columns| list(&quote_all(&sheet.names(columns))),
        &sheet.place,
    );
    if !ids.is_empty() {
        notes.push(format!(
            "taken for ids, and not trained on: {}",
            names(&ids)
        ));
    }
    if !hidden.is_empty() {
        notes.push(format!(
            "the factors {} are hidden from the model; to train on them too, write '{place}:*'",
            names(&hidden)
        ));
    }
    if chosen.len() > sheet.rows {
        notes.push(format!(
            "'{place}' has more columns than rows; rows are read as samples"
        ));
    }
    Ok(chosen)
}

/// A model's columns in a new table: by name where both have names, and otherwise in order.
fn matching(
    sheet: &Sheet,
    schema: &Schema,
    factors: &HashSet<usize>,
    notes: &mut Vec<String>,
) -> Result<Vec<Chosen>, Error> {
    let wanted = Vec::from_iter(schema.columns.iter().map(|column| column.name.clone()));
    let by_name = match (schema.named, is_named(sheet)) {
        (false, false) => sheet.shape()[1] == schema.stored_width,
        (ours, theirs) => ours && theirs,
    };
    let refuse = |detail| {
        Err(Error::OtherColumns {
            place: sheet.place.clone(),
            detail,
        })
    };
    let columns = if by_name {
        let found = sheet.find_all(&wanted);
        let missing = wanted.iter().zip(&found).filter(|(_, at)| at.is_none());
        let missing = Vec::from_iter(missing.map(|(name, _)| name.clone()));
        if !missing.is_empty() {
            return refuse(format!(
                "it lacks {}; add each, empty if it is unknown",
                list(&quote_all(&missing))
            ));
        }
        found.into_iter().flatten().collect()
    } else {
        let mut listed = sheet.listed()?;
        listed.retain(|&Named { column, exactly }| {
            exactly || !(sheet.fields[column].is_id() || factors.contains(&column))
        });
        if listed.len() != wanted.len() {
            return refuse(format!(
                "it has {} columns, and the model takes {}; choose them as FILE:FIRST..LAST",
                listed.len(),
                wanted.len()
            ));
        }
        if schema.named {
            notes.push(format!(
                "'{}' has no header, so its columns are taken to be {}",
                sheet.place,
                list(&quote_all(&wanted))
            ));
        }
        Vec::from_iter(listed.iter().map(|named| named.column))
    };
    if HashSet::<&usize>::from_iter(&columns).len() < columns.len() {
        return refuse("two of them differ only in letter case; spell each as in training".into());
    }
    let is_label = (schema.columns.iter()).map(|c| matches!(c.coding, Coding::Category(_)));
    Ok(columns.into_iter().zip(is_label).collect())
}
