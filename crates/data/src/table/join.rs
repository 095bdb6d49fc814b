//! Pairs the rows of the codes with those of the factors.

use std::collections::{HashMap, HashSet};

use super::TableOptions;
use super::sheet::{Field, Kind, Role, Sheet};
use super::sink::Loaded;
use crate::Error;
use crate::error::{list, quote, quote_all};

/// Columns of one table that are tried as ids. More would only be free text.
const MAX_CANDIDATES: usize = 16;

/// How rows are to be paired.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Plan {
    Position,
    /// On these columns of the codes and of the factors.
    Asked(usize, usize),
    Infer,
}

impl Plan {
    /// A table without the column `id` may stand in with its row names.
    pub fn new(id: Option<&str>, codes: &Sheet, factors: &Sheet) -> Result<Self, Error> {
        let Some(id) = id else {
            return Ok(if codes.place == factors.place {
                Self::Position
            } else {
                Self::Infer
            });
        };
        match (codes.find(id), factors.find(id)) {
            (None, None) if id == "none" => Ok(Self::Position),
            (None, None) => Err(factors.unknown_column(id)),
            (left, right) => Ok(Self::Asked(
                left.or(codes.index())
                    .ok_or_else(|| codes.unknown_column(id))?,
                right
                    .or(factors.index())
                    .ok_or_else(|| factors.unknown_column(id))?,
            )),
        }
    }

    /// The id column that was asked for, in each table.
    pub fn asked(self) -> [Option<usize>; 2] {
        match self {
            Self::Asked(left, right) => [Some(left), Some(right)],
            Self::Position | Self::Infer => [None, None],
        }
    }

    /// The columns of each table to load as ids. Those in `taken` have another use.
    pub fn keys(self, [left, right]: [&Sheet; 2], taken: [&[usize]; 2]) -> [Vec<usize>; 2] {
        match self {
            Self::Asked(left, right) => [vec![left], vec![right]],
            Self::Infer => [
                candidates(left, Some(right), taken[0]),
                candidates(right, Some(left), taken[1]),
            ],
            Self::Position => [candidates(left, None, taken[0]), Vec::new()],
        }
    }
}

/// The columns that might hold ids, likeliest first. Those in `taken` have another use.
pub(super) fn candidates(sheet: &Sheet, other: Option<&Sheet>, taken: &[usize]) -> Vec<usize> {
    let taken: HashSet<&usize> = taken.iter().collect();
    let others = other
        .iter()
        .flat_map(|other| &other.fields)
        .filter(|field| field.named);
    let shared: HashSet<String> = others.map(|field| field.name.to_lowercase()).collect();
    let rank = |field: &Field| match field.kind {
        _ if field.is_id() && field.kind.is_readable() => Some(0),
        _ if field.categorical => None,
        Kind::Text | Kind::Mixed | Kind::Number { whole: true, .. }
            if shared.contains(&field.name.to_lowercase()) =>
        {
            Some(1)
        }
        Kind::Text => Some(2),
        _ => None,
    };
    let free = sheet
        .fields
        .iter()
        .enumerate()
        .filter(|(column, _)| !taken.contains(column));
    let mut ranked: Vec<(u8, usize)> = free
        .filter_map(|(column, field)| Some((rank(field)?, column)))
        .collect();
    ranked.sort_unstable();
    ranked
        .into_iter()
        .take(MAX_CANDIDATES)
        .map(|(_, column)| column)
        .collect()
}

/// One column's values as ids.
pub(super) struct Ids<'a> {
    pub place: &'a str,
    pub field: &'a Field,
    pub written: &'a [String],
    /// If most are whole numbers, with those respelt so that `7`, `007` and `7.0` are one id.
    respelt: Option<Vec<String>>,
    are_numbers: bool,
    pub distinct: bool,
    /// Whether they only count the rows, from 0 or 1, and so say nothing of their order.
    pub counter: bool,
}

impl<'a> Ids<'a> {
    pub fn new(sheet: &'a Sheet, loaded: &'a Loaded, column: usize) -> Self {
        let written = loaded.text(column);
        let whole = |id: &String| {
            let float = || {
                id.parse::<f64>()
                    .ok()
                    .filter(|value| value.fract() == 0.0 && value.abs() < 1e15)
            };
            id.parse::<i128>()
                .ok()
                .or_else(|| float().map(|value| value as i128))
        };
        let numbers = Vec::from_iter(written.iter().map(whole));
        let counts_from = |start| {
            numbers
                .iter()
                .zip(start..)
                .all(|(&id, row)| id == Some(row))
        };
        let respell = |(number, id): (&Option<i128>, &String)| {
            number.map_or_else(|| id.clone(), |number| number.to_string())
        };
        let count = numbers.iter().flatten().count();
        let mut ids = Self {
            place: &sheet.place,
            field: &sheet.fields[column],
            written,
            counter: counts_from(0) || counts_from(1),
            respelt: (2 * count > written.len())
                .then(|| numbers.iter().zip(written).map(respell).collect()),
            are_numbers: count == written.len(),
            distinct: false,
        };
        let mut seen = HashSet::new();
        ids.distinct = ids
            .keys()
            .iter()
            .all(|key| !key.is_empty() && seen.insert(key));
        ids
    }

    fn keys(&self) -> &[String] {
        self.respelt.as_deref().unwrap_or(self.written)
    }

    /// Whether these tell the rows apart by more than their position.
    pub fn names_rows(&self) -> bool {
        self.distinct && !(self.counter && self.field.role == Role::Index)
    }

    /// Each id's row.
    pub fn rows(&self) -> Result<HashMap<&str, usize>, Error> {
        let mut rows = HashMap::with_capacity(self.written.len());
        for (row, key) in self.keys().iter().enumerate() {
            let detail = match rows.insert(&**key, row) {
                _ if key.is_empty() => format!("row {row} (counting from 0) has none"),
                Some(first) => format!(
                    "the duplicate {} is in rows {first} and {row} (counting from 0)",
                    quote(key)
                ),
                None => continue,
            };
            return Err(Error::DuplicateIds {
                place: self.place.to_owned(),
                column: self.field.name.clone(),
                detail,
            });
        }
        Ok(rows)
    }

    /// Says which of these ids the `other` table lacks, if any.
    fn unmatched(&self, other: &HashMap<&str, usize>) -> Option<String> {
        let missing = self
            .keys()
            .iter()
            .filter(|key| !other.contains_key(key.as_str()));
        let missing: Vec<String> = missing.map(|key| quote(key)).collect();
        let (count, rows, column) = (missing.len(), self.written.len(), quote(&self.field.name));
        (count > 0).then(|| {
            format!(
                "{count} of the {rows} in {column} of '{}' are unmatched ({})",
                self.place,
                list(&missing)
            )
        })
    }

    fn shares_name(&self, other: &Self) -> bool {
        self.field.named
            && other.field.named
            && self.field.name.to_lowercase() == other.field.name.to_lowercase()
    }

    fn shares_ids(&self, other: &Self) -> usize {
        let theirs: HashSet<&String> = other.keys().iter().collect();
        self.keys()
            .iter()
            .filter(|key| theirs.contains(key))
            .count()
    }
}

/// What becomes of ids that only one table has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unmatched {
    Refused,
    /// The same, by a reader that could allow them.
    RefusedUnlessAllowed,
    Allowed,
}

impl From<&TableOptions> for Unmatched {
    fn from(options: &TableOptions) -> Self {
        match options.allow_unmatched {
            true => Self::Allowed,
            false => Self::RefusedUnlessAllowed,
        }
    }
}

/// For each row of the codes, the row of the factors that has its id.
pub(super) fn order(
    codes: &Ids,
    factors: &Ids,
    unmatched: Unmatched,
    notes: &mut Vec<String>,
) -> Result<Vec<Option<usize>>, Error> {
    let (left, right) = (codes.rows()?, factors.rows()?);
    let order = Vec::from_iter((codes.keys().iter()).map(|key| right.get(key.as_str()).copied()));
    let lone = [codes.unmatched(&right), factors.unmatched(&left)];
    let shares_some = order.iter().any(Option::is_some);
    if unmatched == Unmatched::Allowed && shares_some {
        let fates = ["count as unlabelled", "are left out"];
        let told = |(lone, fate): (Option<String>, _)| Some(format!("{}, and {fate}", lone?));
        notes.extend(lone.into_iter().zip(fates).filter_map(told));
    } else if lone.iter().any(Option::is_some) {
        let mut advice = match unmatched {
            _ if !shares_some => "check that they are of the same samples",
            Unmatched::Refused => "keep the rows that both have",
            _ => "add --unmatched allow to use the rows that both have",
        }
        .to_owned();
        if left.len() == right.len() {
            advice += ", or pass --id none if the rows do correspond by position";
        }
        let detail = Vec::from_iter(lone.into_iter().flatten()).join(", and ");
        return Err(Error::UnmatchedIds { detail, advice });
    }
    notes.push(format!(
        "rows are joined on {} of '{}' and {} of '{}'",
        quote(&codes.field.name),
        codes.place,
        quote(&factors.field.name),
        factors.place
    ));
    Ok(order)
}

/// How strongly two columns claim to hold the same ids, strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    SameName,
    SameIds,
    /// One of them only counts the rows.
    SameNameCounted,
    /// They should agree and do not, which the join will report.
    Broken,
    /// Row numbers on one side, and the same numbers shuffled on the other.
    Doubtful,
    /// Both only count the rows, which must not hide ids that disagree.
    BothCount,
}

fn claim(left: &Ids, right: &Ids) -> Option<Claim> {
    let (distinct, counted) = (
        left.distinct && right.distinct,
        left.counter || right.counter,
    );
    let declared = left.field.is_declared_id() && right.field.is_declared_id();
    let same_name = left.shares_name(right);
    let same_order = left.keys() == right.keys();
    if same_name && distinct {
        return Some(match (left.counter, right.counter) {
            (true, true) => Claim::BothCount,
            (false, false) => Claim::SameName,
            _ => Claim::SameNameCounted,
        });
    }
    if same_name {
        let called_id = left.field.name.eq_ignore_ascii_case("id");
        let text_ids = !left.are_numbers && (left.distinct || right.distinct);
        return (called_id || (!same_order && (declared || text_ids))).then_some(Claim::Broken);
    }
    let may_be_ids = |ids: &Ids| ids.distinct || ids.field.is_declared_id();
    if (left.counter && right.counter) || !may_be_ids(left) || !may_be_ids(right) {
        return None;
    }
    let (shared, rows) = (left.shares_ids(right), left.written.len());
    if distinct && shared == rows && rows == right.written.len() {
        return Some(if counted {
            Claim::Doubtful
        } else {
            Claim::SameIds
        });
    }
    let is_main =
        |ids: &Ids| ids.field.role == Role::Index || ids.field.name.eq_ignore_ascii_case("id");
    let alike = left.are_numbers == right.are_numbers;
    let overlapping = (!left.are_numbers || (declared && distinct)) && 2 * shared > rows;
    let should_agree = overlapping || (alike && is_main(left) && is_main(right));
    (should_agree && !counted && !same_order).then_some(Claim::Broken)
}

/// The columns to join on, or `None` to pair rows by position.
pub(super) fn choose<'a, 'b>(
    codes: &'b [Ids<'a>],
    factors: &'b [Ids<'a>],
) -> Result<Option<(&'b Ids<'a>, &'b Ids<'a>)>, Error> {
    let pairs = codes
        .iter()
        .flat_map(|left| factors.iter().map(move |right| (left, right)));
    let claims = pairs.filter_map(|(left, right)| Some((claim(left, right)?, left, right)));
    match claims.min_by_key(|(claim, ..)| *claim) {
        Some((Claim::Doubtful, left, right)) => {
            let (counter, shuffled) = if left.counter {
                (left, right)
            } else {
                (right, left)
            };
            let named = [shuffled, counter].into_iter().find(|ids| ids.field.named);
            Err(Error::TwoReadings {
                place: shuffled.place.to_owned(),
                readings: format!(
                    "its column {} holds the row numbers of '{}' in another order; \
                     pass --id {} to join on them, or --id none to pair rows by position",
                    quote(&shuffled.field.name),
                    counter.place,
                    named.map_or("index", |ids| &ids.field.name)
                ),
            })
        }
        best => Ok(best.map(|(_, left, right)| (left, right))),
    }
}

/// Says that rows go by position, and shows any ids that hint at another order.
/// Returns whether there were such ids.
pub(super) fn note_position<'a>(
    mut all: impl Iterator<Item = &'a Ids<'a>>,
    notes: &mut Vec<String>,
) -> bool {
    let mut note = "rows are paired by position, since the tables share no id column".to_owned();
    let unsorted = |ids: &&Ids| {
        ids.distinct
            && !ids.counter
            && !ids.written.is_sorted_by_key(|id| (id.len(), id))
            && !ids.written.is_sorted()
    };
    let doubtful = all.find(unsorted);
    if let Some(ids) = doubtful {
        let first = quote_all(&ids.written[..ids.written.len().min(3)]).join(", ");
        note += &format!(
            "; the ids in '{}' are not sorted ({first}, ...), so check that both tables are in that order",
            ids.place
        );
    }
    notes.push(note);
    doubtful.is_some()
}
