//! Pairs codes that are named by the paths of pictures with factors named by those files' names or stems.

use std::collections::{HashMap, HashSet};

use super::join::{Ids, Unmatched};
use super::sheet::Role;
use crate::error::quote;

/// The codes' ids, the factors' row for each of them, and a note that says so.
pub(super) fn order<'a, 'b>(
    codes: &'b [Ids<'a>],
    factors: &[Ids],
    unmatched: Unmatched,
) -> Option<(&'b Ids<'a>, Vec<Option<usize>>, String)> {
    let is_file = |id: &String| image::ImageFormat::from_path(id).is_ok();
    let left = codes
        .iter()
        .find(|ids| ids.distinct && ids.written.iter().all(is_file))?;
    let pair = |right: &Ids, key: fn(&str) -> &str| {
        let rows: HashMap<&str, usize> = right.written.iter().map(|id| key(id)).zip(0..).collect();
        let keys = Vec::from_iter(left.written.iter().map(|id| key(id)));
        let order = Vec::from_iter(keys.iter().map(|key| rows.get(key).copied()));
        let shared = order.iter().flatten().count();
        let are_distinct =
            rows.len() == right.written.len() && HashSet::<_>::from_iter(&keys).len() == keys.len();
        let is_enough = match unmatched {
            Unmatched::Allowed => shared > 0,
            _ => shared == keys.len() && shared == rows.len(),
        };
        (are_distinct && is_enough).then_some((shared, order))
    };
    let named = factors
        .iter()
        .filter(|ids| !(ids.counter && ids.field.role == Role::Index));
    let joins = named.flat_map(|right| [name, stem].map(|key| Some((right, pair(right, key)?))));
    let (right, (shared, order)) = joins
        .flatten()
        .rev()
        .max_by_key(|(_, (shared, _))| *shared)?;
    let (column, place) = (quote(&right.field.name), right.place);
    let mut note = format!("rows are joined on the file names in {column} of '{place}'");
    let [pictures, rows] = [order.len() - shared, right.written.len() - shared];
    if pictures + rows > 0 {
        note += &format!("; {pictures} picture(s) have no labels, and {rows} row(s) no picture");
    }
    Some((left, order, note))
}

fn name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn stem(path: &str) -> &str {
    let name = name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}
