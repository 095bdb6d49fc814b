//! Finds the columns on which two tables are to be joined.

use std::collections::HashSet;

use super::ids::Ids;
use super::{Selection, Side};
use crate::sheet::{Field, Kind, Role, Sheet};
use crate::{Declared, Error, Result};

/// The most columns of one table that are tried as ids. Any more are likely to be free text.
const MAX_CANDIDATES: usize = 24;

/// The most numeric columns that are tried although neither name nor position suggests ids.
const MAX_UNLIKELY: usize = 4;
const UNLIKELY: u8 = 4;

/// The columns that might hold ids, likeliest first. With `files`, numbers may be file names.
pub(super) fn candidates(wanted: &Selection, other: Option<&Sheet>, files: bool) -> Vec<usize> {
    let taken = HashSet::<_>::from_iter(&wanted.matrix);
    let others = other
        .iter()
        .flat_map(|other| &other.fields)
        .filter(|field| field.named);
    let shared = HashSet::<_>::from_iter(others.map(|field| field.name.to_lowercase()));
    let rank = |field: &Field| match &field.kind {
        // An unreadable id that both tables have is loaded, so that the reason is reported.
        kind if !kind.is_readable() => {
            (field.is_id() && shared.contains(&field.name.to_lowercase())).then_some(0)
        }
        _ if field.is_id() => Some(0),
        Kind::Number { whole: false, .. } | Kind::Doubtful(_) => shared
            .contains(&field.name.to_lowercase())
            .then_some(UNLIKELY),
        _ if shared.contains(&field.name.to_lowercase()) => Some(1),
        Kind::Text | Kind::Mixed if files => Some(2),
        _ if field.declared != Declared::Nothing => None,
        Kind::Text => Some(2),
        Kind::Date => Some(3),
        _ if files => Some(3),
        _ => other.map(|_| UNLIKELY),
    };
    let free = (wanted.sheet.fields.iter().zip(0..)).filter(|(_, column)| !taken.contains(column));
    let mut ranked =
        Vec::from_iter(free.filter_map(|(field, column)| Some((rank(field)?, column))));
    ranked.sort_unstable();
    ranked.truncate(ranked.partition_point(|&(rank, _)| rank < UNLIKELY) + MAX_UNLIKELY);
    Vec::from_iter(
        ranked
            .iter()
            .take(MAX_CANDIDATES)
            .map(|&(_, column)| column),
    )
}

/// The evidence that two columns hold the same ids, strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    SameName,
    SameIds,
    /// The columns have the same name, but one of them only counts the rows.
    SameNameCounted,
    /// Several shared columns together identify the rows.
    Together,
    /// The columns look like the same ids but do not match, which the join will report.
    Broken,
    /// Row numbers on one side, and the same numbers shuffled on the other.
    Doubtful,
    /// Labels that repeat, and that the other table has in another order.
    Shuffled,
    /// Both columns only count the rows. This ranks last, so that it hides no mismatch of ids.
    BothCount,
}

fn have_one_name(left: &Field, right: &Field) -> bool {
    left.named && right.named && left.name.to_lowercase() == right.name.to_lowercase()
}

fn claim(left: &Ids, right: &Ids) -> Option<Claim> {
    let (ours, theirs, rows) = (left.field(), right.field(), left.len());
    let (distinct, counted) = (
        left.are_distinct && right.are_distinct,
        left.count_afresh(right) || right.count_afresh(left),
    );
    let declared = ours.is_declared_id() && theirs.is_declared_id();
    let is_one_column = left.positions.len() == 1;
    let same_name = is_one_column && have_one_name(ours, theirs);
    let may_be_ids = |ids: &Ids| ids.are_distinct || ids.field().is_declared_id();
    if left.positions.len() != right.positions.len() {
        return None;
    }
    let same_order = left.keys(right) == right.keys(left);
    let sum = |keys: &[u128]| keys.iter().fold(0_u128, |sum, &key| sum.wrapping_add(key));
    let is_shuffled = || !same_order && sum(left.keys(right)) == sum(right.keys(left));
    if !(same_name || may_be_ids(left) && may_be_ids(right)) {
        // With this many labels, two columns do not have equal counts of each by chance.
        let are_many = |ids: &Ids| {
            ids.columns[0]
                .spellings()
                .is_some_and(|(distinct, _)| distinct >= 20)
        };
        return (!left.are_numbers && is_shuffled() && are_many(left)).then_some(Claim::Shuffled);
    }
    if same_name && distinct {
        return match (left.is_counter, right.is_counter) {
            (true, true) => Some(Claim::BothCount),
            // Sharing a name does not make two columns of measurements ids.
            _ if !declared && !left.is_counter && !left.names_rows() => {
                is_shuffled().then_some(Claim::SameIds)
            }
            (false, false) => Some(Claim::SameName),
            _ => Some(Claim::SameNameCounted),
        };
    } else if same_name {
        let text_ids = !left.are_numbers && (left.are_distinct || right.are_distinct);
        let called_id = ours.name.eq_ignore_ascii_case("id");
        return match called_id || (!same_order && (declared || text_ids)) {
            true => Some(Claim::Broken),
            false => is_shuffled().then_some(Claim::Shuffled),
        };
    } else if left.is_counter && right.is_counter {
        return None;
    }
    let (shared, are_indexes) = (
        left.shared_with(right),
        ours.is_index() && theirs.is_index(),
    );
    if distinct && shared == rows && rows == right.len() {
        // Two columns of ranks hold the same numbers without being about the same thing.
        let are_ranks = !same_order
            && !ours.is_declared_id()
            && !theirs.is_declared_id()
            && left.fill_a_range();
        return Some(if counted || are_ranks {
            Claim::Doubtful
        } else {
            Claim::SameIds
        });
    } else if distinct && shared == rows && are_indexes && !left.is_counter {
        // The first table is a subset of the second one's rows.
        return Some(Claim::SameIds);
    }
    let is_main =
        |field: &Field| field.role == Role::Index || field.name.eq_ignore_ascii_case("id");
    let alike = left.are_numbers == right.are_numbers;
    let overlapping = (!left.are_numbers || (declared && distinct)) && 2 * shared > rows;
    let should_agree =
        overlapping || (alike && ((is_main(ours) && is_main(theirs)) || (are_indexes && distinct)));
    (should_agree && !counted && !same_order).then_some(Claim::Broken)
}

/// The fewest columns of the same names that identify the rows of both tables together.
fn together<'a>(left: &'a Side, right: &'a Side) -> Option<[Ids<'a>; 2]> {
    let partner = |&ours: &usize| {
        let is_alike = |&&theirs: &&usize| {
            let [ours, theirs] = [&left.sheet.fields[ours], &right.sheet.fields[theirs]];
            have_one_name(ours, theirs)
                && (ours.is_id() || !matches!(ours.kind, Kind::Number { whole: false, .. }))
        };
        Some((ours, *right.candidates.iter().find(is_alike)?))
    };
    // A column that is unique by itself is left out: it would form a key with any other column.
    let repeats = |&(ours, theirs): &(usize, usize)| {
        !(left.key(&[ours]).are_distinct && right.key(&[theirs]).are_distinct)
    };
    let pairs = Vec::from_iter(left.candidates.iter().filter_map(partner));
    let (ours, theirs): (Vec<_>, Vec<_>) = pairs
        .iter()
        .copied()
        .filter(|pair| pairs.len() > 1 && repeats(pair))
        .unzip();
    let mut keys =
        (2..=ours.len()).map(|count| [left.key(&ours[..count]), right.key(&theirs[..count])]);
    let found = keys.find(|[ours, theirs]| ours.are_distinct && theirs.are_distinct)?;
    (2 * found[0].shared_with(&found[1]) > found[0].len().min(found[1].len())).then_some(found)
}

/// The columns of each table to join on, or `None` if they share no ids.
pub(super) fn columns(
    left: &Side,
    right: &Side,
    keys: &[Vec<Ids>; 2],
) -> Result<Option<[Vec<usize>; 2]>> {
    let pairs = keys[0]
        .iter()
        .flat_map(|ours| keys[1].iter().map(move |theirs| [ours, theirs]));
    let claims = pairs.filter_map(|pair| Some((claim(pair[0], pair[1])?, pair)));
    let best = claims.min_by_key(|(claim, _)| *claim);
    let is_by_name = |[ours, _]: &[&Ids; 2]| ours.positions.len() == 1 || !ours.field().named;
    if best.is_none_or(|(claim, pair)| claim > Claim::Together || !is_by_name(&pair))
        && let Some(pair) = together(left, right)
        // Matching row numbers are overruled only by a key that matches every row.
        && (best.is_none_or(|(claim, _)| claim != Claim::BothCount) || pair[0].shared_with(&pair[1]) == pair[0].len())
    {
        return Ok(Some(pair.map(|ids| ids.positions)));
    }
    if let Some((Claim::Shuffled, [ours, theirs])) = best {
        let readings = format!(
            "{} holds the values of {} in another order, so the rows may not correspond; \
             name an id that both have with --id, or pass --id none to pair the rows as they stand",
            ours.title(),
            theirs.title()
        );
        return Err(Error::two_readings(&ours.sheet.place, readings));
    }
    let Some((Claim::Doubtful, [ours, theirs])) = best else {
        return Ok(best.map(|(_, pair)| pair.map(|ids| ids.positions.clone())));
    };
    let (counter, shuffled) = if ours.is_counter {
        (ours, theirs)
    } else {
        (theirs, ours)
    };
    let named = [shuffled, counter]
        .into_iter()
        .find(|ids| ids.field().named);
    let readings = format!(
        "its column {} holds the row numbers of '{}' in another order; \
         pass --id {} to join on them, or --id none to pair rows by position",
        unbraid_core::text::quote(&shuffled.field().name),
        counter.sheet.place,
        named.map_or("index", |ids| &ids.field().name)
    );
    Err(Error::two_readings(&shuffled.sheet.place, readings))
}
