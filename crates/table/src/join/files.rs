//! Joins a table to pictures on their file names, which it may give as paths, names or stems.

use std::collections::{HashMap, HashSet};

use unbraid_core::text::{examples, quote};
use unicode_normalization::UnicodeNormalization;

use super::ids::{Ids, Pairing};
use crate::sheet::Role;
use crate::spelling::names::{PICTURE_EXTENSIONS, has_extension};
use crate::{Error, Result};

/// Whether the ids are the paths of pictures.
pub(super) fn are_pictures(ids: &Ids) -> bool {
    let is_picture =
        |name: String| has_extension(&name, PICTURE_EXTENSIONS) || has_extension(&name, "gif jfif");
    ids.are_distinct && (0..ids.len()).map(|row| ids.spell(row)).all(is_picture)
}

/// Joins `pictures`, which lie in the folder `root`, on the column that names the most of them.
///
/// The first note names that column, and any others say what is unmatched.
pub(super) fn join(
    pictures: &Ids,
    root: &str,
    candidates: &[Ids],
    notes: &mut Vec<String>,
) -> Result<Pairing> {
    let ids = pictures.columns[0].cells();
    let paths = Vec::from_iter(ids.iter().map(|id| normal(&format!("{root}/{id}"))));
    let index = PathIndex::new(&paths, normal(root).len() + 1);
    let score = |ids: &Ids| {
        let cells = ids.columns[0].cells();
        let found = cells
            .iter()
            .filter_map(|cell| Some(index.find(cell)?.picture));
        let found = HashSet::<usize>::from_iter(found).len();
        // Classes and row numbers can equal the stems of numbered pictures by chance.
        match ids.field() {
            field if field.role == Role::Index && ids.is_counter => {
                found.min(usize::from(!root.is_empty()))
            }
            _ if !ids.are_numbers => 4 * found,
            field if field.is_declared_id() => 2 * found,
            _ => found * usize::from(ids.are_distinct),
        }
    };
    let best = candidates.iter().rev().map(|ids| (score(ids), ids));
    let Some((1.., key)) = best.max_by_key(|&(score, _)| score) else {
        let held = candidates
            .first()
            .map_or("the table has no column of text".to_owned(), |ids| {
                format!("{} has {}", ids.title(), examples(ids.columns[0].cells()))
            });
        return Err(Error::Unfit(format!(
            "no column holds the names of the pictures; they are called {}, but {held}; \
             add a column with each picture's path, file name or stem, or each sequence's folder",
            examples(&ids)
        )));
    };
    let (cells, place) = (key.columns[0].cells(), &key.sheet.place);
    let rows = pair(&index, &cells, &ids).map_err(|detail| {
        Error::Unfit(format!(
            "cannot match the rows of '{place}' with the pictures: {detail}"
        ))
    })?;
    notes.push(format!(
        "factors are joined on the file names in the column {}",
        key.title()
    ));
    let used = HashSet::<_>::from_iter(rows.iter().flatten().copied());
    let bare = Vec::from_iter(
        ids.iter()
            .zip(&rows)
            .filter(|(_, row)| row.is_none())
            .map(|(id, _)| id),
    );
    let unused = Vec::from_iter(
        (0..cells.len())
            .filter(|row| !used.contains(row))
            .map(|row| &cells[row]),
    );
    if !bare.is_empty() {
        let (count, all) = (bare.len(), ids.len());
        notes.push(format!(
            "no row names {count} of the {all} pictures, so their factors are missing: {}",
            examples(bare)
        ));
    }
    if !unused.is_empty() {
        let (count, all) = (unused.len(), cells.len());
        notes.push(format!(
            "no picture was read for {count} of the {all} rows: {}",
            examples(unused)
        ));
    }
    let columns = [pictures, key].map(|ids| ids.positions.clone());
    Ok(Pairing { columns, rows })
}

/// The row of each picture. Fails if a row matches two pictures, or a picture two rows.
fn pair(index: &PathIndex, cells: &[String], ids: &[String]) -> Result<Vec<Option<usize>>, String> {
    let mut found: Vec<Option<NameMatch>> = cells.iter().map(|cell| index.find(cell)).collect();
    // If some rows name the pictures' own folder, rows that name another are about other pictures.
    if found.iter().flatten().any(|found| found.names_root) {
        for found in &mut found {
            found.take_if(|found| found.has_prefix && !found.names_root);
        }
    }
    let mut closest = vec![0; ids.len()];
    for found in found.iter().flatten() {
        closest[found.picture] = closest[found.picture].max(found.folders);
    }
    let mut rows = vec![None; ids.len()];
    for (row, found) in found.into_iter().enumerate() {
        let Some(found) = found.filter(|found| found.folders == closest[found.picture]) else {
            continue;
        };
        let id = quote(&ids[found.picture]);
        if let Some(other) = found.other {
            return Err(format!(
                "{} could be {id} or {}; give each picture's path, with its folder and extension",
                quote(&cells[row]),
                quote(&ids[other])
            ));
        }
        if let Some(first) = rows[found.picture].replace(row) {
            return Err(format!(
                "rows {first} and {row} (counting from 0) both name {id}; keep one of them"
            ));
        }
    }
    Ok(rows)
}

#[derive(Clone, Copy)]
struct NameMatch {
    picture: usize,
    /// Another picture that fits as well.
    other: Option<usize>,
    /// How many folders of the name agree with the picture's path.
    folders: usize,
    /// Whether the matching folders include the one that holds all the pictures.
    names_root: bool,
    /// Whether the name has more folders in front of the matching ones.
    has_prefix: bool,
}

/// Finds pictures by any suffix of their paths, with or without the extension.
struct PathIndex<'a> {
    /// Suffixes that hold a picture's whole id. A table may put unknown folders in front of them.
    whole: HashMap<&'a str, NameMatch>,
    partial: HashMap<&'a str, NameMatch>,
}

impl<'a> PathIndex<'a> {
    /// Indexes `paths`, in each of which the picture's id starts at the byte `id_start`.
    fn new(paths: &'a [String], id_start: usize) -> Self {
        let (mut whole, mut partial) = (HashMap::new(), HashMap::new());
        for (picture, path) in paths.iter().enumerate() {
            for ending in endings(path) {
                let is_whole = path.len() - ending.len() <= id_start;
                let map = if is_whole { &mut whole } else { &mut partial };
                let stem = ending
                    .rsplit_once('.')
                    .filter(|(_, rest)| !rest.contains('/'));
                let stem = stem.map(|(stem, _)| stem);
                for key in [Some(ending), stem].into_iter().flatten() {
                    let found = NameMatch {
                        picture,
                        other: None,
                        folders: key.matches('/').count(),
                        names_root: ending.len() == path.len(),
                        has_prefix: false,
                    };
                    let clash = |first: &mut NameMatch| first.other = Some(picture);
                    map.entry(key).and_modify(clash).or_insert(found);
                }
            }
        }
        Self { whole, partial }
    }

    fn find(&self, cell: &str) -> Option<NameMatch> {
        let name = normal(cell);
        let exact = self.whole.get(&*name).or(self.partial.get(&*name));
        exact.copied().or_else(|| {
            let found = endings(&name).find_map(|ending| self.whole.get(ending))?;
            Some(NameMatch {
                has_prefix: true,
                ..*found
            })
        })
    }
}

/// A path, and what is left of it after each slash.
fn endings(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.split_once('/')?.1))
}

/// Normalises a path: macOS stores accents apart from their letters, and Windows uses `\`.
fn normal(path: &str) -> String {
    let path = path.trim().replace('\\', "/");
    path.trim_start_matches("./").nfc().collect()
}
