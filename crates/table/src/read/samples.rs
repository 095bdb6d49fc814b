//! Reads a table whose rows are samples to train on or to encode, with their ids and factors.

use std::collections::HashSet;

use unbraid_core::text::{quote, quoted};

use super::factors::Candidates;
use super::whole::{FileColumn, choose_all};
use crate::formats::{may_be_table, open};
use crate::join::{self, Selection, Unmatched};
use crate::sheet::pattern::{Named, positions};
use crate::sheet::{Kind, Purpose, Sheet};
use crate::spelling::names;
use crate::{Column, Declared, Error, Factor, Frame, Matrix, ReadOptions, Result};

/// Given in place of a table of factors, this turns off the factors that come with the data.
pub const NO_FACTORS: &str = "none";

/// Which columns a model is to see.
pub enum Features<'a> {
    /// For training: every column except ids, factors and those that `ignore` names.
    New {
        /// Columns to leave out.
        ignore: Option<&'a str>,
        /// Columns to read as labels although they hold numbers.
        categorical: Option<&'a str>,
    },
    /// For a trained model: the columns that it was trained on.
    Known(ModelColumns<'a>),
}

/// The columns that a model was trained on.
pub struct ModelColumns<'a> {
    /// Each column's name, and whether it holds plain numbers.
    pub columns: Vec<(&'a str, bool)>,
    /// Whether the names come from the training file, and are not positions.
    pub named: bool,
    /// The number of columns in that file, used or not.
    pub stored_width: usize,
    /// Whether to read the table's other columns too. See [`Samples::file_columns`].
    pub reads_whole: bool,
}

/// The cells of one feature.
pub enum Cells {
    /// Numbers, at this position in [`Samples::matrix`].
    Matrix(usize),
    /// Labels or dates. The column is declared categorical if the user or its file says so.
    Column(Column),
}

/// The rows of a table, as a model is to see them.
#[allow(
    missing_docs,
    reason = "the other fields are named after those of `ModelColumns`"
)]
pub struct Samples {
    pub place: String,
    pub named: bool,
    pub stored_width: usize,
    /// The numeric features, with a row for each sample. NaN marks a missing value.
    pub matrix: Matrix,
    /// Each feature's name and cells, in the order of [`Features::Known`] if that was given.
    pub columns: Vec<(String, Cells)>,
    /// If the table was read whole, all its columns in order. Those that are not features then
    /// follow the features in `columns`.
    pub file_columns: Vec<FileColumn>,
    /// The features that the user named in full, or as categorical.
    pub asked_for: HashSet<String>,
    pub ids: Option<Vec<String>>,
    /// What a later join needs: the columns of ids, and the index if the table is in memory.
    /// Ignored columns and people's names are left out.
    pub keys: Frame,
    pub factors: Vec<Factor>,
    /// The columns that the factors were read from, in the order of the samples.
    pub factor_columns: Vec<Column>,
}

/// A column to read, and whether it is to be kept out of the matrix as labels or dates are.
pub(super) type Chosen = (usize, bool);

/// Reads a table of samples. `factors` is a source, columns of the same table, or [`NO_FACTORS`].
/// Without it, a member with a usual name in the same file gives the factors.
pub fn read_samples(
    source: &str,
    factors: Option<&str>,
    features: &Features,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Samples> {
    let mut sheet = open(source, Purpose::Samples, None, options, notes)?;
    if matches!(features, Features::Known(ModelColumns { columns, .. }) if columns.len() > 1 && sheet.shape() == [columns.len(), 1])
        && !sheet.is_named()
    {
        // One sample, saved as a vector.
        sheet.transpose(notes)?;
    }
    let labels = match factors {
        Some(NO_FACTORS) => None,
        Some(factors) => Some(open_factors(factors, source, &sheet, options, notes)?),
        None => factors_beside(&sheet, options, notes),
    };
    let own_factors = match &labels {
        Some(labels) if labels.place == sheet.place => positions(&labels.listed()?),
        Some(labels) => HashSet::from_iter(super::select::copies(&sheet, labels)),
        None => HashSet::new(),
    };
    let labels = labels.map(|sheet| (sheet, None));
    let hidden = HashSet::new();
    load(
        sheet,
        labels,
        [&own_factors, &hidden],
        features,
        options,
        notes,
    )
}

/// Loads the samples of `sheet`, joined with their `labels`. If the labels' columns are given, they
/// are kept as they are and not read as factors.
///
/// The sheet's `own_factors` are features only if its source lists them, and `hidden` never are.
pub(super) fn load(
    mut sheet: Sheet,
    labels: Option<(Sheet, Option<Vec<usize>>)>,
    [own_factors, hidden]: [&HashSet<usize>; 2],
    features: &Features,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Samples> {
    let (labels, label_columns) = labels.unzip();
    let asked =
        join::asked(options, [&sheet, labels.as_ref().unwrap_or(&sheet)])?.unwrap_or_default();
    let (ignore, categorical) = match *features {
        Features::New {
            ignore,
            categorical,
        } => (ignore, categorical),
        Features::Known(_) => (None, None),
    };
    let mut chosen = match features {
        Features::Known(model) => matching(&sheet, model, own_factors, notes)?,
        Features::New { .. } => choose(
            &mut sheet,
            [ignore, categorical],
            [own_factors, hidden],
            notes,
        )?,
    };
    let feature_count = chosen.len();
    let file_columns = match features {
        Features::Known(model) if model.reads_whole => choose_all(&sheet, &mut chosen, notes),
        _ => Vec::new(),
    };
    let mut asked_for = sheet.listed()?;
    asked_for.retain(|named| named.exactly);
    if let Some(pattern) = categorical {
        asked_for.extend(sheet.resolve(pattern)?);
    }
    let asked_for = asked_for
        .iter()
        .map(|named| sheet.fields[named.column].name.clone())
        .collect();
    // An integer column that both tables have may be their id, and is then not a feature.
    let is_new = matches!(features, Features::New { .. });
    let is_shared = |name| {
        is_new
            && labels
                .as_ref()
                .is_some_and(|other| other.place != sheet.place && other.find(name).is_some())
    };
    let in_matrix = |&(column, is_apart): &Chosen| {
        let field = &sheet.fields[column];
        let may_be_id =
            asked[0].contains(&column) || (field.kind.is_whole() && is_shared(&field.name));
        matches!(field.kind, Kind::Number { .. } | Kind::Doubtful(_)) && !is_apart && !may_be_id
    };
    let (matrix, apart): (Vec<Chosen>, Vec<Chosen>) = chosen.iter().partition(|c| in_matrix(c));
    let [matrix, apart] = [matrix, apart].map(|all| all.iter().map(|c| c.0).collect());
    let data = Selection::new(sheet, matrix, apart);
    let (mut part, factor_columns, factors) = match (labels, label_columns.flatten()) {
        (Some(labels), Some(columns)) => {
            let labels = Selection::apart(labels, &columns);
            let [data, labels] = join::join([data, labels], Unmatched::AsChosen, options, notes)?;
            (data, labels.named_columns(&columns), Vec::new())
        }
        (Some(labels), None) => {
            let candidates =
                Candidates::new(&labels, &labels.listed()?, &asked[1], options, notes)?;
            let labels = Selection::apart(labels, &candidates.columns);
            let [data, labels] = join::join([data, labels], Unmatched::AsChosen, options, notes)?;
            let factors = candidates.judge(&labels, notes)?;
            (data, candidates.sources(&labels, &factors), factors)
        }
        (None, _) => (data.load_alone(options, notes)?, Vec::new(), Vec::new()),
    };

    let is_feature = |id: &usize| {
        chosen[..feature_count]
            .iter()
            .any(|(column, _)| column == id)
    };
    if let [id] = part.ids[..]
        && is_feature(&id)
    {
        let column = part.column(id);
        let is_date = column.clear_numbers().is_some_and(|n| n.dates.is_some());
        if !is_new && !part.is_joined && !is_date {
            // In a few new rows any column may be unique, so a model's own columns are never ids.
            part.ids.clear();
        } else if is_new && column.declared == Declared::Nothing && (part.is_joined || !is_date) {
            notes.push(format!(
                "{} differs in every row, so it gives the ids and is not trained on",
                quote(&column.name)
            ));
            chosen.retain(|&(column, _)| column != id);
        }
    }
    let ignored = ignore
        .map(|pattern| part.sheet.resolve(pattern))
        .transpose()?;
    let ignored: HashSet<_> = positions(&ignored.unwrap_or_default());
    let is_listed = |id: &&usize| !part.sheet.fields[**id].is_index() && !ignored.contains(id);
    let index = part
        .sheet
        .frame
        .iter()
        .flat_map(|frame| frame.index.clone());
    let is_anonymous = |id: &Column| !names::is_of_people(&id.name, &id.cells(), id.len());
    let keys = Frame {
        columns: part
            .ids
            .iter()
            .filter(is_listed)
            .map(|&id| part.column(id).clone())
            .filter(is_anonymous)
            .collect(),
        index: index.filter(is_anonymous).collect(),
    };
    let (ids, sheet, mut slots) = (part.row_names(), part.sheet, 0..);
    let cells = |&(column, _): &Chosen| {
        let cells = part.loaded.columns.remove(&column).map(Cells::Column);
        let cells = cells.unwrap_or_else(|| Cells::Matrix(slots.next().unwrap_or_default()));
        (sheet.fields[column].name.clone(), cells)
    };
    Ok(Samples {
        columns: chosen.iter().map(cells).collect(),
        named: sheet.is_named(),
        stored_width: sheet.shape()[1],
        place: sheet.place,
        matrix: part.loaded.matrix,
        file_columns,
        asked_for,
        ids,
        keys,
        factors,
        factor_columns,
    })
}

fn open_factors(
    factors: &str,
    source: &str,
    data: &Sheet,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Sheet> {
    let is_source = options.frames.locate(factors).is_some() || may_be_table(factors);
    let looks_like_path = factors.contains(['.', '/', '\\', ':']);
    let sheet = if is_source || (looks_like_path && data.resolve(factors).is_err()) {
        open(factors, Purpose::Factors, Some(data.rows), options, notes)?
    } else {
        data.resolve(factors)?;
        let mut sheet = open(source, Purpose::Samples, None, options, &mut Vec::new())?;
        sheet.pattern = Some(factors.to_owned());
        sheet
    };
    if sheet.place == data.place && !sheet.chooses_columns() {
        let advice = "name the columns that are factors, as in --factors COLUMN,COLUMN";
        return Err(Error::holds(
            &sheet.place,
            "both the data and the factors",
            advice,
        ));
    }
    Ok(sheet)
}

/// The factors in another member of the data's file, if one has a usual name such as `labels`.
fn factors_beside(data: &Sheet, options: &ReadOptions, notes: &mut Vec<String>) -> Option<Sheet> {
    if data.place == data.path {
        return None;
    }
    let (rows, unheard) = (Some(data.rows), &mut Vec::new());
    let sheet = open(&data.path, Purpose::Factors, rows, options, unheard).ok()?;
    let member = sheet
        .place
        .strip_prefix(&data.path)?
        .strip_prefix([':', '/'])?;
    let fits = sheet.place != data.place && sheet.rows == data.rows && sheet.shape()[1] > 0;
    Purpose::Factors.rank(member).filter(|_| fits)?;
    notes.push(format!("factors are the member '{member}'"));
    Some(sheet)
}

/// Chooses the columns to train on. The patterns name those to ignore, and the categorical ones.
fn choose(
    sheet: &mut Sheet,
    patterns: [Option<&str>; 2],
    [factors, excluded]: [&HashSet<usize>; 2],
    notes: &mut Vec<String>,
) -> Result<Vec<Chosen>> {
    let resolve = |pattern: Option<&str>| pattern.map_or(Ok(Vec::new()), |all| sheet.resolve(all));
    let mut ignored: HashSet<_> = positions(&resolve(patterns[0])?);
    ignored.extend(excluded);
    let labels: HashSet<_> = positions(&resolve(patterns[1])?);
    let (mut chosen, mut ids, mut hidden) = (Vec::new(), Vec::new(), Vec::new());
    let (listed, is_explicit) = (sheet.listed()?, sheet.chooses_columns());
    for Named { column, exactly } in listed
        .into_iter()
        .filter(|named| !ignored.contains(&named.column))
    {
        let (field, is_label) = (&mut sheet.fields[column], labels.contains(&column));
        if is_label && field.declared == Declared::Nothing {
            field.declared = Declared::Categories;
        }
        if factors.contains(&column) && !is_explicit {
            hidden.push(column);
        } else if exactly || is_label || (field.kind.is_readable() && !field.is_id()) {
            let may_be_dates = field.kind.is_whole() && names::is_date(&field.name);
            let may_be_labels = field.has_leading_zeros || field.declared != Declared::Nothing;
            chosen.push((column, may_be_dates || may_be_labels));
        } else if field.kind.is_readable() {
            ids.push(column);
        } else {
            notes.push(field.skipped());
        }
    }
    let (names, place) = (|columns| quoted(sheet.names(columns)), &sheet.place);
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

/// Finds a model's columns in a new table: by name if both have names, and otherwise in order.
fn matching(
    sheet: &Sheet,
    model: &ModelColumns,
    factors: &HashSet<usize>,
    notes: &mut Vec<String>,
) -> Result<Vec<Chosen>> {
    let (wanted, named, place) = (&model.columns, model.named, &sheet.place);
    let names = Vec::from_iter(wanted.iter().map(|(name, _)| name.to_string()));
    let refuse = |detail: &str| {
        Err(Error::Unfit(format!(
            "'{place}' does not have the model's columns: {detail}"
        )))
    };
    let by_name = match (named, sheet.is_named()) {
        (false, false) => sheet.shape()[1] == model.stored_width,
        (ours, theirs) => ours && theirs,
    };
    let columns: Vec<usize> = if by_name {
        let found = sheet.find_all(&names);
        let missing = Vec::from_iter(
            names
                .iter()
                .zip(&found)
                .filter(|(_, at)| at.is_none())
                .map(|(name, _)| name),
        );
        if !missing.is_empty() {
            return refuse(&format!(
                "it lacks {}; add each, empty if it is unknown",
                quoted(missing)
            ));
        }
        found.into_iter().flatten().collect()
    } else {
        let mut listed = sheet.listed()?;
        listed.retain(|named| {
            named.exactly
                || !(sheet.fields[named.column].is_id() || factors.contains(&named.column))
        });
        if listed.len() != names.len() {
            let (found, needed) = (listed.len(), names.len());
            return refuse(&format!(
                "it has {found} columns, and the model takes {needed}; choose them as FILE:FIRST..LAST"
            ));
        } else if named {
            notes.push(format!(
                "'{place}' has no header, so its columns are taken to be {}",
                quoted(&names)
            ));
        }
        positions(&listed)
    };
    if HashSet::<&usize>::from_iter(&columns).len() < columns.len() {
        return refuse("two of them differ only in letter case; spell each as in training");
    }
    Ok(columns
        .into_iter()
        .zip(wanted.iter().map(|(_, is_plain)| !is_plain))
        .collect())
}
