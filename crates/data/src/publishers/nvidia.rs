//! Falcor3D and Isaac3D: numbered pictures in `images/`, beside a matrix with a row for each.

use unbraid_core::Result;
use unbraid_core::text::quote;
use unbraid_table::npy_matrix_in;

use crate::Skipped;
use crate::cache::{Manifest, Spool};
use crate::error::bad_images;
use crate::factors::{KnownFactor, rank};
use crate::files::{TreeSource, base_name};
use crate::pictures::{self, PictureChoice};
use crate::publisher::Publisher;

const FALCOR3D: &[&str] = &[
    "lighting_intensity",
    "lighting_x-dir",
    "lighting_y-dir",
    "lighting_z-dir",
    "camera_x-pos",
    "camera_y-pos",
    "camera_z-pos",
];
/// Isaac3D's factors, in the order of the publisher's demo. Its README's order contradicts the
/// data.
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

pub(super) fn convert(source: TreeSource, spool: &mut Spool) -> Result<Option<Manifest>> {
    let (tree, options) = (source.tree, source.options);
    let found = [tree.named("train-rec.labels"), tree.named("labels.npy")].concat();
    let &[labels] = &found[..] else {
        return Ok(None);
    };
    let (root, name) = tree.entries[labels].split_name();
    let folder = format!("{root}images/");
    let files = tree.matching(|entry| entry.split_name().0 == folder);
    let (entries, others): (Vec<usize>, Vec<usize>) = files
        .iter()
        .partition(|&&entry| row(tree.name(entry)).is_some());
    if entries.is_empty() {
        return Ok(None);
    }
    // Anyone's folder may have a labels.npy, so its width and values have to fit as well.
    let columns = match npy_matrix_in(&tree.place_of(labels), &tree.read(labels)?) {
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
    let rows = columns[0].len();
    if columns.len() != names.len()
        || !columns
            .iter()
            .flatten()
            .all(|value| (0.0..=1.0).contains(value))
    {
        return Ok(None);
    }
    source.refuse_part(publisher)?;
    if let Some(&extra) = entries
        .iter()
        .find(|&&entry| row(tree.name(entry)) >= Some(rows))
    {
        let picture = quote(tree.name(extra));
        let detail =
            format!("{name} has {rows} rows, and so none for {picture}; download both again");
        return Err(bad_images(&tree.place, detail));
    }
    let stray = |entry| Skipped::new(tree.name(entry), "not one of the numbered pictures");
    let choice = PictureChoice::alike(entries, others.into_iter().map(stray).collect());
    let mut manifest = pictures::convert(tree, choice, options, spool)?;
    let present: Vec<usize> = manifest.ids.iter().filter_map(|id| row(id)).collect();
    for (name, mut values) in names.iter().zip(columns) {
        rank(&mut values);
        let values = present.iter().map(|&row| values[row]);
        manifest.factors.push(KnownFactor::new(name, values));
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
