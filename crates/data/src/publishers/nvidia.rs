//! Falcor3D and Isaac3D: numbered pictures in `images/`, beside a matrix with a row for each.

use unbraid_core::text::quote;
use unbraid_table::npy_matrix_in;

use super::{Publisher, base_name};
use crate::cache::Spool;
use crate::factors::Known;
use crate::files::Tree;
use crate::images::Manifest;
use crate::pictures::{self, Choice};
use crate::{Error, OpenOptions, Skipped};

const FALCOR3D: &[&str] = &[
    "lighting_intensity",
    "lighting_x-dir",
    "lighting_y-dir",
    "lighting_z-dir",
    "camera_x-pos",
    "camera_y-pos",
    "camera_z-pos",
];
/// In the order of the publisher's demo. That of its README contradicts the data's strides.
const ISAAC3D: &[&str] = &[
    "object_shape",
    "robot_x-move",
    "robot_y-move",
    "camera_height",
    "object_scale",
    "lighting_intensity",
    "lighting_y-dir",
    "object_color",
    "wall_color",
];

/// The row of the picture at this path.
fn row(path: &str) -> Option<usize> {
    base_name(path)
        .strip_suffix(".png")
        .filter(|stem| stem.len() == 6)?
        .parse()
        .ok()
}

pub(super) fn convert(
    tree: &Tree,
    part: Option<&str>,
    options: &OpenOptions,
    spool: &mut Spool,
) -> Result<Option<Manifest>, Error> {
    let found =
        tree.matching(|entry| matches!(entry.split_name().1, "train-rec.labels" | "labels.npy"));
    let &[labels] = &found[..] else {
        return Ok(None);
    };
    let (root, name) = tree.entries[labels].split_name();
    let folder = format!("{root}images/");
    let files = tree.matching(|entry| entry.split_name().0 == folder);
    let name_of = |entry: usize| &*tree.entries[entry].name;
    let (entries, others): (Vec<usize>, Vec<usize>) = files
        .iter()
        .partition(|&&entry| row(name_of(entry)).is_some());
    if entries.is_empty() {
        return Ok(None);
    }
    // Anyone's folder may have a labels.npy, so its width and values have to fit as well.
    let ([rows, width], values) = match npy_matrix_in(&tree.place_of(labels), &tree.read(labels)?) {
        Err(error)
            if name != "labels.npy" || matches!(error, unbraid_table::Error::Truncated { .. }) =>
        {
            return Err(error.into());
        }
        Err(_) => return Ok(None),
        Ok(matrix) => matrix,
    };
    let (publisher, names) = match name {
        "labels.npy" => (Publisher::Isaac3d, ISAAC3D),
        _ => (Publisher::Falcor3d, FALCOR3D),
    };
    if width != names.len() || !values.iter().all(|value| (0.0..=1.0).contains(value)) {
        return Ok(None);
    }
    publisher.whole(tree, part)?;
    if let Some(&extra) = entries
        .iter()
        .find(|&&entry| row(name_of(entry)) >= Some(rows))
    {
        let picture = quote(name_of(extra));
        let detail =
            format!("{name} has {rows} rows, and so none for {picture}; download both again");
        return Err(Error::images(&tree.place, detail));
    }
    let stray = |entry| Skipped::new(name_of(entry), "not one of the numbered pictures");
    let choice = Choice {
        entries,
        skipped: others.into_iter().map(stray).collect(),
        alike: true,
    };
    let mut manifest = pictures::convert(tree, choice, options, spool)?;
    let present: Vec<usize> = manifest.ids.iter().filter_map(|id| row(id)).collect();
    for (column, name) in names.iter().enumerate() {
        let mut factor = Known::new(
            name,
            values.iter().copied().skip(column).step_by(width).collect(),
        );
        factor.rank();
        factor.values = present.iter().map(|&row| factor.values[row]).collect();
        manifest.factors.push(factor);
    }
    if present.len() < rows {
        let count = present.len();
        manifest.notes.push(format!(
            "{name} has {rows} rows, but only {count} pictures were read"
        ));
    }
    manifest.publisher = Some(publisher);
    Ok(Some(manifest))
}
