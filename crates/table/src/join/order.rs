//! Which row of the second table goes with each row of the first.

use std::cmp::Ordering;

use unbraid_core::text::{examples, quoted};

use super::ids::{Ids, Pairing};
use super::{Side, Unmatched, choose, files};
use crate::sheet::{Field, Kind, RAW_BYTES, Role};
use crate::spelling::counting_order;
use crate::{Error, ReadOptions, Result};

/// Pairs rows by id, or returns `None` if the tables share none. `is_asked` means `--id` was given.
pub(super) fn find(
    left: &Side,
    right: &Side,
    is_asked: bool,
    unmatched: Unmatched,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Option<Pairing>> {
    let keys = [left, right].map(|part| match is_asked {
        true => vec![part.key(&part.candidates)],
        false => part.keys().collect(),
    });
    let allows = unmatched != Unmatched::Refused && options.allow_unmatched;
    if let Unmatched::Pictures(root) = unmatched {
        return files::join(&keys[0][0], root, &keys[1], notes).map(Some);
    }
    let columns = match is_asked {
        true => Some([left, right].map(|part| part.candidates.clone())),
        false => choose::columns(left, right, &keys)?,
    };
    let mut told = Vec::new();
    let exact = columns.map(|columns| {
        // The keys of most choices of columns have been computed already.
        let known = |side: usize| keys[side].iter().find(|ids| ids.positions == columns[side]);
        let rows = match (known(0), known(1)) {
            (Some(ours), Some(theirs)) => by_id(ours, theirs, unmatched, allows, &mut told),
            _ => {
                let (ours, theirs) = (left.key(&columns[0]), right.key(&columns[1]));
                by_id(&ours, &theirs, unmatched, allows, &mut told)
            }
        }?;
        Ok(Pairing { columns, rows })
    });
    // Codes may be named by the paths of pictures, and their factors by the files' names or stems.
    let matched = |found: &Pairing| found.rows.iter().flatten().count();
    let exactly = exact.iter().flatten().next().map_or(0, matched);
    let paths = keys[0]
        .iter()
        .find(|ids| exactly < ids.len() && files::are_pictures(ids));
    let mut told_of_files = Vec::new();
    match paths.and_then(|paths| files::join(paths, "", &keys[1], &mut told_of_files).ok()) {
        Some(found)
            if matched(&found) == left.sheet.rows.max(right.sheet.rows)
                || (allows && matched(&found) > exactly) =>
        {
            notes.append(&mut told_of_files);
            Ok(Some(found))
        }
        Some(_) if exact.is_none() => Err(Error::Unfit(format!(
            "the two tables name different files: {}; add --unmatched allow to use the rows that both have",
            told_of_files[1..].join(", and ")
        ))),
        _ => {
            notes.append(&mut told);
            exact.transpose()
        }
    }
}

fn by_id(
    left: &Ids,
    right: &Ids,
    unmatched: Unmatched,
    allows: bool,
    notes: &mut Vec<String>,
) -> Result<Vec<Option<usize>>> {
    if !left.are_distinct {
        left.rows_for(left)?;
    }
    let theirs = right.rows_for(left)?;
    let rows = Vec::from_iter(left.keys(right).iter().map(|key| theirs.get(key).copied()));
    let mut is_used = vec![false; right.len()];
    rows.iter().flatten().for_each(|&row| is_used[row] = true);
    let lone = |ids: &Ids, has_partner: &dyn Fn(usize) -> bool| {
        let lone = Vec::from_iter(
            (0..ids.len())
                .filter(|&row| !has_partner(row))
                .map(|row| ids.spell(row)),
        );
        let (count, all) = (lone.len(), ids.len());
        (count > 0).then(|| {
            format!(
                "{count} of the {all} in {} are unmatched ({})",
                ids.title(),
                quoted(&lone)
            )
        })
    };
    let lone = [
        lone(left, &|row| rows[row].is_some()),
        lone(right, &|row| is_used[row]),
    ];
    let shares_some = is_used.contains(&true);
    // In pandas it is usual to take some rows of a frame, and their labels from the whole frame.
    let is_selection = right.sheet.frame.is_some() && lone[0].is_none() && !left.is_counter;
    if lone == [None, None] || (shares_some && allows) || is_selection {
        let fates = lone
            .into_iter()
            .zip(["count as unlabelled", "are left out"]);
        notes.extend(fates.filter_map(|(lone, fate)| Some(format!("{}, and {fate}", lone?))));
        if left.sheet.path != right.sheet.path {
            notes.push(format!(
                "rows are joined on {} and {}",
                left.title(),
                right.title()
            ));
        }
        return Ok(rows);
    }
    let advice = match unmatched {
        _ if !shares_some => "check that they are of the same samples",
        Unmatched::Refused => "keep the rows that both have",
        _ => "add --unmatched allow to use the rows that both have",
    };
    let by_position = ", or pass --id none if the rows do correspond by position";
    let or = if left.len() == right.len() {
        by_position
    } else {
        ""
    };
    let detail = Vec::from_iter(lone.into_iter().flatten()).join(", and ");
    Err(Error::Unfit(format!(
        "the two tables have different ids: {detail}; {advice}{or}"
    )))
}

/// Refuses to pair rows by position if anything suggests that the tables are in different orders.
pub(super) fn check_position(parts: [&Side; 2], notes: &mut Vec<String>) -> Result<()> {
    // The arrays of one file were saved together, but each worksheet can be sorted on its own.
    if parts[0].sheet.path == parts[1].sheet.path && !parts[0].sheet.is_grid() {
        return Ok(());
    }
    for (part, other) in [(parts[0], parts[1]), (parts[1], parts[0])] {
        let doubts = Vec::from_iter(
            part.keys()
                .filter(|ids| tell_an_order(ids, other))
                .map(|ids| disorder(&ids)),
        );
        let doubt = match doubts.iter().all(Option::is_some) {
            _ if part.sheet.is_partitioned => Some("partitioning has regrouped its rows".into()),
            true => doubts.into_iter().flatten().next(),
            false => None,
        };
        let is_bytes =
            |field: &&Field| matches!(&field.kind, Kind::Other(found) if found == RAW_BYTES);
        let mut bytes = part.sheet.fields.iter().filter(is_bytes);
        if let Some(field) = bytes.find(|field| other.sheet.find(&field.name).is_some()) {
            let detail = "is in both tables, but holds raw bytes; call it id to join on it, or pass --id none";
            return Err(Error::column(&part.sheet.place, &field.name, detail));
        }
        if let Some(doubt) = doubt {
            let other = &other.sheet.place;
            let readings = format!(
                "{doubt}, and '{other}' has no ids like them to join on, so the two may or may not be in \
                 one order; give both the ids, or pass --id none to pair the rows as they stand"
            );
            return Err(Error::two_readings(&part.sheet.place, readings));
        }
    }
    notes.push("rows are paired by position, since the tables share no id column".to_owned());
    Ok(())
}

/// Whether a table is likely to have been sorted by these ids, so that disorder is suspicious.
fn tell_an_order(ids: &Ids, other: &Side) -> bool {
    let (field, rows) = (ids.field(), 0..ids.len());
    let is_code = |row| {
        let id = ids.spell(row);
        !id.contains(' ')
            || (id.matches(' ').count() == 1 && id.ends_with(|c: char| c.is_ascii_digit()))
    };
    match field.role {
        _ if !ids.names_rows() => false,
        // In Python, an array that was made from a frame keeps the frame's order.
        Role::Index | Role::Level if ids.sheet.frame.is_some() => false,
        Role::Index if other.sheet.frame.is_some() => false,
        _ if field.is_declared_id() => true,
        _ => match ids.columns[0].numbers() {
            // Dates in the first column name the rows. Elsewhere they are a property, as a birthday is.
            Ok(Some(numbers)) if numbers.dates.is_some() => {
                ids.positions == [0] && ids.sheet.fields.len() > 1
            }
            Ok(Some(_)) => ids.fill_a_range(),
            _ => rows.len() >= 10 && rows.into_iter().all(is_code),
        },
    }
}

/// Describes how the rows are out of the order of these ids, or `None` if they are in order.
fn disorder(ids: &Ids) -> Option<String> {
    let numbers = Vec::from_iter(ids.columns.iter().map(|column| column.clear_numbers()));
    let names = Vec::from_iter((0..ids.len()).map(|row| ids.spell(row)));
    let compare = |row: usize| {
        let by_number = numbers
            .iter()
            .map_while(|n| n.as_ref()?.values[row].partial_cmp(&n.as_ref()?.values[row + 1]));
        by_number
            .fold(Ordering::Equal, Ordering::then)
            .then_with(|| counting_order(&names[row], &names[row + 1]))
    };
    let is_counted = (0..names.len().saturating_sub(1)).all(|row| compare(row).is_le());
    let (first, column) = (examples(&names), quoted(ids.sheet.names(&ids.positions)));
    let finding = match (is_counted, names.is_sorted()) {
        // A folder is read in byte order, so an array that was made from it is in that order.
        (true, false) if files::are_pictures(ids) => {
            "are in counting order, but a folder is read as 1, 10, 2"
        }
        (true, _) => return None,
        (false, true) if is_in_counting_order(&names) => return None,
        (false, true) => "are sorted as text, which puts 10 before 2",
        (false, false) => "are not sorted",
    };
    Some(format!("the ids in {column} {finding} ({first})"))
}

/// Whether names in byte order are also in natural order. `10.png` before `2.png` is not.
pub fn is_in_counting_order(names: &[String]) -> bool {
    let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let is_swapped = |pair: &[String]| {
        counting_order(&pair[0], &pair[1]).is_gt() && letters(&pair[0]) == letters(&pair[1])
    };
    !names.windows(2).any(is_swapped)
}
