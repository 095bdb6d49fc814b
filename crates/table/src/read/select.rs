//! Decides which columns are the latents and which are the factors.

use std::collections::{BTreeMap, HashSet};

use unbraid_core::text::quoted;

use crate::sheet::Sheet;
use crate::sheet::pattern::{Named, positions};
use crate::{Column, Error, Result};

/// The columns to read as codes. Those in `reserved` serve as the id or the group.
pub(super) fn latents(
    sheet: &Sheet,
    factors: Option<&Sheet>,
    reserved: &[usize],
    notes: &mut Vec<String>,
) -> Result<Vec<usize>> {
    let mut listed = sheet.listed()?;
    listed.retain(|named| !reserved.contains(&named.column));
    let all: Vec<usize> = positions(&listed);
    let numbered: HashSet<usize> = series(sheet, &all).into_values().flatten().collect();
    // A text column among `z0`, `z1`, ... is a latent with bad cells, so it must cause an error.
    listed.retain(|&Named { column, exactly }| {
        let field = &sheet.fields[column];
        let in_series = field.named && numbered.contains(&column);
        exactly || in_series || (field.kind.is_numeric() && !field.is_id())
    });
    let mut columns: Vec<usize> = positions(&listed);
    if !columns
        .iter()
        .any(|&column| sheet.fields[column].kind.is_numeric())
    {
        let advice = "give the codes first, with each latent in a column of its own";
        return Err(Error::holds(
            &sheet.place,
            "text or ids where real numbers are needed",
            advice,
        ));
    }
    if sheet.frame.is_some() {
        let copies = factors.map_or(Vec::new(), |factors| copies(sheet, factors));
        columns.retain(|column| !copies.contains(column));
    } else if !sheet.chooses_columns() {
        columns = without_factors(sheet, columns, factors)?;
    }
    let kept: HashSet<&usize> = columns.iter().collect();
    let passed: Vec<usize> = all
        .into_iter()
        .filter(|column| !kept.contains(column))
        .collect();
    if !passed.is_empty() {
        let names = quoted(sheet.names(&passed));
        notes.push(format!("'{}': not used as latents: {names}", sheet.place));
    }
    Ok(columns)
}

/// The columns of a frame that the frame of factors also has, with the same name and values.
pub(super) fn copies(sheet: &Sheet, factors: &Sheet) -> Vec<usize> {
    let (Some(ours), Some(theirs)) = (&sheet.frame, &factors.frame) else {
        return Vec::new();
    };
    let cells = |column: &Column| HashSet::<String>::from_iter(column.cells());
    let is_copy = |&at: &usize| {
        let (own, field) = (&ours.columns[at], &sheet.fields[at]);
        let mut alike = theirs
            .columns
            .iter()
            .filter(|other| field.named && other.name == own.name);
        !field.is_id() && alike.any(|other| cells(own).is_subset(&cells(other)))
    };
    let copies = Vec::from_iter((0..ours.columns.len()).filter(is_copy));
    if copies.len() == ours.columns.len() {
        Vec::new()
    } else {
        copies
    }
}

/// Removes the factors from a table that also holds the latents. Fails if the split is ambiguous.
fn without_factors(
    sheet: &Sheet,
    mut columns: Vec<usize>,
    factors: Option<&Sheet>,
) -> Result<Vec<usize>> {
    let mut theirs = HashSet::new();
    if let Some(factors) = factors {
        let fields = factors
            .listed()?
            .into_iter()
            .map(|named| &factors.fields[named.column]);
        let same = factors.place == sheet.place && factors.chooses_columns();
        theirs.extend(
            fields
                .filter(|field| field.named || same)
                .map(|field| field.name.to_lowercase()),
        );
    }
    let is_theirs = |column: &usize| theirs.contains(&sheet.fields[*column].name.to_lowercase());
    let shared = factors.filter(|factors| factors.place == sheet.place);
    if shared.is_some_and(|factors| factors.chooses_columns()) && !columns.iter().all(is_theirs) {
        columns.retain(|column| !is_theirs(column));
    }
    let series = series(sheet, &columns);
    let numbered: HashSet<&usize> = series.values().flatten().collect();
    let place = &sheet.place;
    let stop = |readings: String| Err(Error::two_readings(place, readings));
    let Some((prefix, first)) = series.iter().next() else {
        let both: Vec<usize> = columns.iter().copied().filter(is_theirs).collect();
        if both.is_empty() || (both.len() == columns.len() && shared.is_none()) {
            return Ok(columns);
        }
        return stop(format!(
            "the columns {} are among the factors, and may or may not be latents too; \
             list the latents as '{place}:A,B', or write '{place}:*' for every column",
            quoted(sheet.names(&both))
        ));
    };
    columns.retain(|column| numbered.contains(column) || !is_theirs(column));
    if columns.len() == first.len() {
        return Ok(columns);
    }
    let part = match (prefix.is_empty(), &sheet.names(first)[..]) {
        (true, [first, .., last]) => format!("{first}..{last}"),
        _ => format!("{prefix}*"),
    };
    columns.retain(|column| first.binary_search(column).is_err());
    stop(format!(
        "the latents may be the numbered columns alone ('{place}:{part}') or include {} ('{place}:*'); \
         write the source that you mean",
        quoted(sheet.names(&columns))
    ))
}

/// The columns to consider as factors, which leaves out `latents` where one table holds both.
pub(super) fn factors(sheet: &Sheet, codes: &Sheet, latents: &[usize]) -> Result<Vec<Named>> {
    let mut listed = sheet.listed()?;
    let same = codes.place == sheet.place;
    let fields = latents.iter().map(|&column| &codes.fields[column]);
    let names: HashSet<&str> = fields
        .filter(|field| field.named || same)
        .map(|field| &*field.name)
        .collect();
    let is_latent = |named: &Named| names.contains(&*sheet.fields[named.column].name);
    let all: Vec<usize> = positions(&listed);
    let copies = listed.iter().filter(|named| is_latent(named)).count();
    // R calls the columns of any matrix V1, V2, ..., so a shared name alone proves nothing.
    let is_copy = || {
        series(sheet, &all)
            .values()
            .any(|series| series.len() == copies && series.len() == latents.len())
    };
    if !sheet.chooses_columns()
        && sheet.frame.is_none()
        && copies < listed.len()
        && (same || is_copy())
    {
        listed.retain(|named| !is_latent(named));
    }
    Ok(listed)
}

/// Groups of two or more columns whose names differ only in a final number, by their prefix.
pub(super) fn series<'a>(sheet: &'a Sheet, columns: &[usize]) -> BTreeMap<&'a str, Vec<usize>> {
    let mut series = BTreeMap::<&str, Vec<usize>>::new();
    for &column in columns {
        let name = &sheet.fields[column].name;
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        if prefix.len() < name.len() {
            series.entry(prefix).or_default().push(column);
        }
    }
    series.retain(|_, columns| columns.len() >= 2);
    series
}
