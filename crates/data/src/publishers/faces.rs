//! CelebA and UTKFace: photographs with their labels in lists or in their names.

use std::collections::HashMap;
use std::fs;
use std::path::{self, PathBuf};

use unbraid_core::Result;
use unbraid_core::text::quote;
use unbraid_table::{FileKind, identify_bytes, name_from_bytes};

use crate::cache::{Manifest, Spool};
use crate::error::{bad_images, damaged, read_failure};
use crate::factors::KnownFactor;
use crate::files::{Tree, TreeSource, base_name};
use crate::pictures::{self, PictureChoice};
use crate::publisher::{Publisher, TRAINING_SIDE};
use crate::{Filter, Skipped};

/// CelebA's attributes and its partition.
const LISTS: [&str; 2] = ["list_attr_celeba.txt", "list_eval_partition.txt"];
const PARTS: [&str; 3] = ["train", "validation", "test"];

/// Where CelebA's lists are if they lie beside the folder or archive at `path`.
pub(crate) fn lists_beside(path: &str) -> [PathBuf; 2] {
    let path = path::absolute(path).unwrap_or_else(|_| path.into());
    LISTS.map(|name| path.with_file_name(name))
}

/// One of CelebA's lists.
struct List {
    place: String,
    text: String,
}

impl List {
    fn find(tree: &Tree, which: usize) -> Result<Option<Self>> {
        let beside = &lists_beside(&tree.place)[which];
        let (place, bytes) = match tree.named(LISTS[which]).first() {
            Some(&entry) => (tree.place_of(entry), tree.read(entry)?),
            None if !beside.is_file() => return Ok(None),
            None => {
                let place = beside.display().to_string();
                let bytes = fs::read(beside).map_err(read_failure(&place))?;
                (place, bytes)
            }
        };
        match identify_bytes(&bytes[..bytes.len().min(4096)]) {
            FileKind::Text => Ok(Some(Self {
                place,
                text: name_from_bytes(&bytes),
            })),
            found => Err(found.refusal(&place).into()),
        }
    }

    /// For each picture from line `skip` on, its `width` values as positions in `classes`.
    fn rows(&self, skip: usize, width: usize, classes: &[&str]) -> Result<HashMap<&str, Vec<u8>>> {
        let mut rows = HashMap::new();
        for (index, line) in self.text.lines().enumerate().skip(skip) {
            let mut words = line.split_whitespace();
            let Some(name) = words.next() else { continue };
            let values = words.map(|word| {
                classes
                    .iter()
                    .position(|&class| class == word)
                    .map(|at| at as u8)
            });
            let values = values
                .collect::<Option<Vec<u8>>>()
                .filter(|values| values.len() == width);
            if values.is_none_or(|values| rows.insert(name, values).is_some()) {
                let detail = format!(
                    "it should have a new file name and {width} of {}; download the list again",
                    classes.join(" or ")
                );
                return Err(unbraid_table::Error::line(&self.place, index + 1, &detail).into());
            }
        }
        Ok(rows)
    }
}

pub(super) fn celeba(source: TreeSource, spool: &mut Spool) -> Result<Option<Manifest>> {
    let TreeSource { tree, part, .. } = source;
    let is_numbered = |name: &str| {
        name.len() == 10
            && name.as_bytes()[..6].iter().all(u8::is_ascii_digit)
            && name.ends_with(".jpg")
    };
    let mut entries = tree.matching(|entry| is_numbered(entry.split_name().1));
    // The unaligned photographs are published under the same names, so prefer the aligned ones.
    let is_aligned = |&entry: &usize| tree.name(entry).contains("img_align_celeba/");
    if entries.iter().any(is_aligned) {
        entries.retain(is_aligned);
    }
    // Other numbered pictures may happen to lie beside the lists.
    let is_called_so =
        |path: &str| path.contains("img_align_celeba") || path.contains("img_celeba");
    let has_list = !tree.named(LISTS[0]).is_empty();
    if !entries.first().is_some_and(|&first| {
        has_list || is_called_so(&tree.place) || is_called_so(tree.name(first))
    }) {
        return Ok(None);
    }
    let missing = |which: usize| format!("{} is not beside the pictures", LISTS[which]);
    if let Some(part) = part {
        let Some(wanted) = PARTS.iter().position(|&name| name == part) else {
            let detail = format!(
                "CelebA has no part {}; choose from {}",
                quote(part),
                PARTS.join(", ")
            );
            return Err(bad_images(&tree.place, detail));
        };
        let refuse = |problem| {
            bad_images(
                &tree.place,
                format!("{problem}; download it, or leave out ':{part}'"),
            )
        };
        let list = List::find(tree, 1)?.ok_or_else(|| refuse(missing(1)))?;
        let parts = list.rows(0, 1, &["0", "1", "2"])?;
        if let Some(&entry) = entries
            .iter()
            .find(|&&entry| !parts.contains_key(base_name(tree.name(entry))))
        {
            return Err(refuse(format!(
                "{} has no line for {}",
                LISTS[1],
                quote(tree.name(entry))
            )));
        }
        entries.retain(|&entry| usize::from(parts[base_name(tree.name(entry))][0]) == wanted);
    }

    let list = List::find(tree, 0)?;
    let (mut names, mut rows, mut skipped) = (Vec::new(), HashMap::new(), Vec::new());
    if let Some(list) = &list {
        let mut lines = list.text.lines();
        let claimed = lines.next().unwrap_or_default().trim();
        // The file column has no heading.
        names = lines
            .next()
            .unwrap_or_default()
            .split_whitespace()
            .collect();
        rows = list.rows(2, names.len(), &["-1", "1"])?;
        if claimed.parse() != Ok(rows.len()) {
            let detail = format!(
                "its first line says {}, but {} pictures follow",
                quote(claimed),
                rows.len()
            );
            return Err(damaged(&list.place, detail));
        }
        entries.retain(|&entry| {
            let is_listed = rows.contains_key(base_name(tree.name(entry)));
            skipped.extend(
                (!is_listed)
                    .then(|| Skipped::new(tree.name(entry), "not in the list of attributes")),
            );
            is_listed
        });
    }
    let choice = PictureChoice::alike(entries, skipped);
    let mut manifest = convert(Publisher::CelebA, source, choice, spool)?;
    if list.is_none() {
        manifest
            .notes
            .push(format!("{}, so they have no attributes", missing(0)));
    } else if part.is_none() && manifest.ids.len() < rows.len() {
        let (listed, read) = (rows.len(), manifest.ids.len());
        manifest.notes.push(format!(
            "{} has {listed} pictures, but only {read} were read",
            LISTS[0]
        ));
    }
    let present: Vec<&Vec<u8>> = manifest
        .ids
        .iter()
        .filter_map(|id| rows.get(base_name(id)))
        .collect();
    let factor = |(at, name)| KnownFactor::new(name, present.iter().map(|row| f64::from(row[at])));
    manifest.factors = names.into_iter().enumerate().map(factor).collect();
    Ok(Some(manifest))
}

/// The age, gender and race in a name such as `26_1_3_20170104.jpg.chip.jpg`.
fn utk_labels(path: &str) -> Option<[f64; 3]> {
    let &[age, gender, race, _] = &base_name(path).split('_').collect::<Vec<_>>()[..] else {
        return None;
    };
    let number = |text: &str, most: u8| {
        text.parse()
            .ok()
            .filter(|&value: &u8| value <= most)
            .map(f64::from)
    };
    Some([number(age, u8::MAX)?, number(gender, 1)?, number(race, 4)?])
}

pub(super) fn utkface(source: TreeSource, spool: &mut Spool) -> Result<Option<Manifest>> {
    let tree = source.tree;
    let is_face = |&entry: &usize| {
        tree.name(entry).ends_with(".chip.jpg") && utk_labels(tree.name(entry)).is_some()
    };
    let (entries, others): (Vec<usize>, Vec<usize>) = (0..tree.entries.len()).partition(is_face);
    if entries.len() <= others.len() {
        return Ok(None);
    }
    source.refuse_part(Publisher::UtkFace)?;
    let reason = "its name does not give age, gender and race";
    let skipped = others
        .into_iter()
        .map(|at| Skipped::new(tree.name(at), reason));
    let choice = PictureChoice::alike(entries, skipped.collect());
    let mut manifest = convert(Publisher::UtkFace, source, choice, spool)?;
    let labels = Vec::from_iter(manifest.ids.iter().filter_map(|id| utk_labels(id)));
    for (at, name) in ["age", "gender", "race"].into_iter().enumerate() {
        let values = labels.iter().map(|labels| labels[at]);
        manifest.factors.push(KnownFactor::new(name, values));
    }
    manifest.factors[1].name_classes(&["male", "female"]);
    manifest.factors[2].name_classes(&["White", "Black", "Asian", "Indian", "other"]);
    Ok(Some(manifest))
}

fn convert(
    publisher: Publisher,
    source: TreeSource,
    choice: PictureChoice,
    spool: &mut Spool,
) -> Result<Manifest> {
    let options = source.options.with_protocol(TRAINING_SIDE, Filter::Area);
    let mut manifest = pictures::convert(source.tree, choice, &options, spool)?;
    manifest.publisher = Some(publisher);
    Ok(manifest)
}
