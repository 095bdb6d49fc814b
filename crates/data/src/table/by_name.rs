//! Joins a table of factors to pictures on their file names.

use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

use super::infer::Candidates;
use super::join::Ids;
use super::locate::{Purpose, open};
use super::sheet::{Kind, Role};
use super::{FactorColumn, TableOptions, as_text, drop_repeats};
use crate::Error;
use crate::error::quote;
use crate::source::FileSource;

/// Columns that are tried as the names.
const MAX_TRIED: usize = 16;

/// Reads the factors of the pictures at the paths `ids`, which lie in the folder called `root`.
pub(crate) fn read_factors_by_name(
    source: FileSource,
    root: &str,
    ids: &[String],
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<FactorColumn>, Error> {
    let (key, pictures) = join(source, root, ids, notes)?;
    // A sheet loads once, and which columns are factors depends on which holds the names.
    let mut sheet = open(source, Purpose::Factors, None, notes)?;
    drop_repeats(notes);
    let candidates = Candidates::new(&sheet, &sheet.listed()?, &[key], options, notes)?;
    let loaded = sheet.load(&[], &candidates.wants(&sheet))?;
    let mut order = vec![None; ids.len()];
    for (row, picture) in pictures.into_iter().enumerate() {
        if let Some(picture) = picture {
            order[picture] = Some(row);
        }
    }
    candidates.infer_in_order(&sheet, loaded, &order, notes)
}

/// The column that holds the names, and the picture of each row.
fn join(
    source: FileSource,
    root: &str,
    ids: &[String],
    notes: &mut Vec<String>,
) -> Result<(usize, Vec<Option<usize>>), Error> {
    let mut sheet = open(source, Purpose::Factors, None, notes)?;
    let of_kind = |fits: fn(&Kind) -> bool| {
        let fields = sheet.fields.iter().enumerate();
        fields
            .filter(move |(_, field)| fits(&field.kind))
            .map(|(column, _)| column)
    };
    let words = of_kind(|kind| matches!(kind, Kind::Text | Kind::Mixed));
    let numbers = of_kind(|kind| matches!(kind, Kind::Number { whole: true, .. }));
    let tried: Vec<usize> = words
        .take(MAX_TRIED)
        .chain(numbers.take(MAX_TRIED))
        .collect();
    let loaded = sheet.load(&[], &as_text(&tried))?;
    let refuse = |detail| Error::UnmatchedNames {
        place: sheet.place.clone(),
        detail,
    };

    let paths: Vec<String> = ids
        .iter()
        .map(|id| normal(&format!("{root}/{id}")))
        .collect();
    let index = Index::new(&paths, normal(root).len() + 1);
    let score = |&column: &usize| {
        let (field, cells) = (&sheet.fields[column], loaded.text(column));
        let found = cells.iter().filter_map(|cell| index.find(cell));
        let found = found
            .map(|found| found.picture)
            .collect::<HashSet<_>>()
            .len();
        // Classes and row numbers can equal the stems of numbered pictures by chance.
        match field.kind {
            _ if field.role == Role::Index && Ids::new(&sheet, &loaded, column).counter => {
                found.min(1)
            }
            Kind::Number { .. } if field.is_declared_id() => 2 * found,
            Kind::Number { .. } if HashSet::<&String>::from_iter(cells).len() < cells.len() => 0,
            Kind::Number { .. } => found,
            _ => 4 * found,
        }
    };
    let scored = tried.iter().rev().map(|column| (score(column), *column));
    let Some((1.., key)) = scored.max_by_key(|&(score, _)| score) else {
        let held = tried
            .first()
            .map_or("it has no column of text".to_owned(), |&column| {
                let name = quote(&sheet.fields[column].name);
                format!(
                    "its column {name} has {}",
                    examples(loaded.text(column).iter())
                )
            });
        return Err(refuse(format!(
            "no column holds their names; the pictures are called {}, but {held}; \
             add a column with each picture's path, file name or stem, or each sequence's folder",
            examples(ids.iter())
        )));
    };

    let cells = loaded.text(key);
    let pictures = pair(&index, cells, ids).map_err(refuse)?;
    let name = quote(&sheet.fields[key].name);
    notes.push(format!(
        "factors are joined on the file names in the column {name}"
    ));
    let matched: HashSet<&usize> = pictures.iter().flatten().collect();
    if matched.len() < ids.len() {
        let bare = (0..ids.len()).filter(|picture| !matched.contains(picture));
        notes.push(format!(
            "no row names {} of the {} pictures, so their factors are missing: {}",
            ids.len() - matched.len(),
            ids.len(),
            examples(bare.map(|picture| &ids[picture]))
        ));
    }
    if matched.len() < cells.len() {
        let unused = cells
            .iter()
            .zip(&pictures)
            .filter(|(_, picture)| picture.is_none());
        notes.push(format!(
            "no picture was read for {} of the {} rows: {}",
            cells.len() - matched.len(),
            cells.len(),
            examples(unused.map(|(cell, _)| cell))
        ));
    }
    Ok((key, pictures))
}

/// The picture of each row, unless a row has two pictures or a picture has two rows.
fn pair(index: &Index, cells: &[String], ids: &[String]) -> Result<Vec<Option<usize>>, String> {
    let mut found: Vec<Option<Found>> = cells.iter().map(|cell| index.find(cell)).collect();
    // Where rows name the pictures' own folder, one that names another is about other pictures.
    if found.iter().flatten().any(|found| found.names_root) {
        for found in &mut found {
            found.take_if(|found| found.has_prefix && !found.names_root);
        }
    }
    let mut closest = vec![0; ids.len()];
    for found in found.iter().flatten() {
        closest[found.picture] = closest[found.picture].max(found.folders);
    }
    let (mut rows, mut pictures) = (vec![None; ids.len()], vec![None; cells.len()]);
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
        pictures[row] = Some(found.picture);
    }
    Ok(pictures)
}

#[derive(Clone, Copy)]
struct Found {
    picture: usize,
    /// Another picture that fits as well.
    other: Option<usize>,
    /// How many folders of the name agree with the picture's path.
    folders: usize,
    /// Whether they reach up to the folder that holds all the pictures.
    names_root: bool,
    /// Whether the name has more folders before those.
    has_prefix: bool,
}

/// Pictures by every ending of their paths, with and without the extension.
struct Index<'a> {
    /// Endings that hold a picture's whole id, and so may follow folders that we do not know.
    whole: HashMap<&'a str, Found>,
    partial: HashMap<&'a str, Found>,
}

impl<'a> Index<'a> {
    /// Each id starts at the byte `id_start` of its path.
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
                    let found = Found {
                        picture,
                        other: None,
                        folders: key.matches('/').count(),
                        names_root: ending.len() == path.len(),
                        has_prefix: false,
                    };
                    let clash = |first: &mut Found| first.other = Some(picture);
                    map.entry(key).and_modify(clash).or_insert(found);
                }
            }
        }
        Self { whole, partial }
    }

    fn find(&self, cell: &str) -> Option<Found> {
        let name = normal(cell);
        let exact = self.whole.get(&*name).or(self.partial.get(&*name));
        exact.copied().or_else(|| {
            let found = endings(&name).find_map(|ending| self.whole.get(ending))?;
            Some(Found {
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

/// macOS stores accents apart from their letters, and Windows has the other slash.
fn normal(path: &str) -> String {
    let path = path.trim().replace('\\', "/");
    path.trim_start_matches("./").nfc().collect()
}

fn examples<'a>(mut names: impl Iterator<Item = &'a String>) -> String {
    let mut shown: Vec<String> = names.by_ref().take(3).map(|name| quote(name)).collect();
    shown.extend(names.next().map(|_| "...".to_owned()));
    shown.join(", ")
}
