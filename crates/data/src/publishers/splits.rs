//! MNIST, Fashion-MNIST and SmallNORB: for each split, a matrix of images and others of labels.

use std::collections::BTreeMap;
use std::path;

use unbraid_core::Result;
use unbraid_core::text::{list, quote};
use unbraid_table::gunzipped;
use unbraid_table::limits::count_values;

use crate::cache::{Depth, Manifest, Spool};
use crate::error::bad_images;
use crate::factors::KnownFactor;
use crate::files::{FEW_FILES, Header, Matrix, Tree, TreeSource, base_name};
use crate::images::Preparer;
use crate::publisher::{Publisher, TRAINING_SIDE};
use crate::{Filter, ImageShape};

/// Fashion-MNIST has MNIST's file names and sizes, but its splits start with these labels.
const FASHION_STARTS: [[f64; 8]; 2] = [
    [9., 0., 0., 3., 0., 2., 7., 2.],
    [9., 2., 1., 1., 6., 1., 4., 6.],
];
const GARMENTS: [&str; 10] = [
    "T-shirt/top",
    "trouser",
    "pullover",
    "dress",
    "coat",
    "sandal",
    "shirt",
    "sneaker",
    "bag",
    "ankle boot",
];

/// The part of a path that the image and label files of one split have in common.
fn split_key(path: &str) -> String {
    let name = base_name(path);
    let mut key = name.to_lowercase();
    for word in [
        ".gz", "images", "labels", "idx3", "idx1", "-dat", "-cat", "-info", "-", ".",
    ] {
        key = key.replace(word, "");
    }
    format!("{}{key}", &path[..path.len() - name.len()])
}

pub(crate) fn same_split(one: &str, other: &str) -> bool {
    split_key(one) == split_key(other)
}

struct Split {
    /// `train` or `test`, or else the name of its file of images.
    name: String,
    images: Matrix,
    labels: Option<Matrix>,
    /// SmallNORB's instance, elevation, azimuth and lighting.
    info: Option<Matrix>,
}

/// The splits in the tree, training first.
fn find(tree: &Tree) -> Result<Vec<Split>> {
    let mut groups: BTreeMap<String, [Option<Matrix>; 3]> = BTreeMap::new();
    let all = tree.matching(|_| tree.entries.len() <= FEW_FILES);
    tree.visit(&all, &mut |entry, reader| {
        let header = reader
            .and_then(gunzipped)
            .ok()
            .and_then(|mut reader| Header::read(&mut reader));
        if let Some(header) = header {
            // Labels have one axis, SmallNORB's other factors two, and images more.
            let role = header.shape.len().min(3) - 1;
            let group = groups.entry(split_key(tree.name(entry))).or_default();
            // A file may be there both packed and unpacked.
            group[role].get_or_insert(Matrix { entry, header });
        }
        Ok(())
    })?;
    let mut splits = Vec::new();
    for (key, [labels, info, images]) in groups {
        let Some(images) = images else {
            let entry = labels.or(info).expect("a group has a matrix").entry;
            let name = quote(tree.name(entry));
            let detail = format!(
                "{name} holds labels, but no valid file of images is beside it; download that too"
            );
            return Err(bad_images(&tree.place, detail));
        };
        let name = match base_name(&key) {
            key if key.contains("train") => "train",
            key if key.contains("t10k") || key.contains("test") => "test",
            _ => tree.name(images.entry),
        };
        let name = name.to_owned();
        splits.push(Split {
            name,
            images,
            labels,
            info,
        });
    }
    splits.sort_by_key(|split| split.name != "train");
    Ok(splits)
}

/// The split that `part` names, or else all, provided that they make one data set.
fn choose(tree: &Tree, mut splits: Vec<Split>, part: Option<&str>) -> Result<Vec<Split>> {
    let refuse = |detail: String| Err(bad_images(&tree.place, detail));
    let file = |split: &Split| quote(tree.name(split.images.entry));
    let names: Vec<String> = splits.iter().map(|split| split.name.clone()).collect();
    let shape = |split: &Split| split.images.header.shape[1..].to_vec();
    if names.len() > 1 && (names != ["train", "test"] || shape(&splits[0]) != shape(&splits[1])) {
        let files = list(&splits.iter().map(file).collect::<Vec<_>>());
        return refuse(format!(
            "it has several data sets; name the folder of one, or one of {files}"
        ));
    }
    if let Some(part) = part {
        splits.retain(|split| split.name == part);
        if splits.is_empty() {
            return refuse(format!(
                "it has no split {}; choose from {}",
                quote(part),
                list(&names)
            ));
        }
    }
    for split in &splits {
        let count = split.images.header.shape[0];
        let norb = split.images.header.norb;
        if (split.labels.is_none() && (norb || splits.len() > 1)) || (norb && split.info.is_none())
        {
            let needed = if norb {
                "cat and info files are"
            } else {
                "file of labels is"
            };
            return refuse(format!(
                "the {needed} missing or invalid beside {}; download the split again",
                file(split)
            ));
        }
        let mut others = [&split.labels, &split.info].into_iter().flatten();
        if let Some(other) = others.find(|other| other.header.shape[0] != count) {
            let (name, rows) = (quote(tree.name(other.entry)), other.header.shape[0]);
            return refuse(format!(
                "{} has {count} images, but {name} has {rows} rows; download both again",
                file(split)
            ));
        }
    }
    Ok(splits)
}

pub(super) fn convert(source: TreeSource, spool: &mut Spool) -> Result<Option<Manifest>> {
    let (tree, part, options) = (source.tree, source.part, source.options);
    let splits = find(tree)?;
    if splits.is_empty() {
        return Ok(None);
    }
    let splits = choose(tree, splits, part)?;
    let header = &splits[0].images.header;
    let (norb, sizes) = (header.norb, &header.shape);
    let options = &match norb {
        true => options.with_protocol(TRAINING_SIDE, Filter::Lanczos),
        false => options.clone(),
    };
    let (mut labels, mut info) = (Vec::new(), Vec::new());
    for split in &splits {
        for (matrix, values) in [(&split.labels, &mut labels), (&split.info, &mut info)] {
            matrix
                .iter()
                .try_for_each(|matrix| matrix.read_into(tree, values))?;
        }
    }
    let stored = ImageShape::new(sizes[sizes.len() - 2], sizes[sizes.len() - 1], 1);
    count_values(&tree.place, sizes)?;
    let preparer = Preparer::serving(&tree.place, stored, options)?;
    let count = splits
        .iter()
        .map(|split| split.images.header.shape[0])
        .sum();
    spool.start(count, preparer.to.values())?;
    let (row_bytes, mut done) = (sizes[1..].iter().product(), 0);
    for split in &splits {
        split.images.rows(tree, |rows| {
            // Of SmallNORB's two cameras, the first is used.
            let images: Vec<&[u8]> = rows
                .chunks(row_bytes)
                .map(|row| &row[..stored.values()])
                .collect();
            preparer.write_all(&images.concat(), Depth::Byte, spool)?;
            done += images.len();
            options.progress.report(done, count)
        })?;
    }

    let mut manifest = Manifest::new(preparer.to, options.preparation());
    manifest.notes.push(match &splits[..] {
        [split] => format!("read the split {}", quote(&split.name)),
        _ => "the training and test splits are joined; add ':train' or ':test' for one".to_owned(),
    });
    manifest.notes.extend(preparer.notes());
    match norb {
        true => label_norb(&mut manifest, labels, &info, options.as_stored),
        false => label_idx(&mut manifest, labels, stored, &tree.place),
    }
    Ok(Some(manifest))
}

fn label_norb(manifest: &mut Manifest, categories: Vec<f64>, info: &[f64], as_stored: bool) {
    let mut category = KnownFactor::new("category", categories);
    category.name_classes(&["animal", "human", "airplane", "truck", "car"]);
    let (factors, notes) = (&mut manifest.factors, &mut manifest.notes);
    factors.push(category);
    for (column, name) in ["instance", "elevation", "azimuth", "lighting"]
        .into_iter()
        .enumerate()
    {
        let values = info.iter().copied().skip(column).step_by(4);
        match name {
            "instance" if !as_stored => notes.push("instance varies, but is not scored".to_owned()),
            "azimuth" if !as_stored => {
                factors.push(KnownFactor::new(name, values.map(|x| x / 2.0)))
            }
            _ => factors.push(KnownFactor::new(name, values)),
        }
    }
    manifest.publisher = Some(Publisher::SmallNorb);
}

fn label_idx(manifest: &mut Manifest, labels: Vec<f64>, stored: ImageShape, place: &str) {
    if labels.is_empty() {
        manifest
            .notes
            .push("no file of labels is beside the images, so there are no factors".to_owned());
        return;
    }
    let path = path::absolute(place).unwrap_or_default();
    let mut last = path
        .iter()
        .rev()
        .take(2)
        .map(|part| part.to_string_lossy().to_lowercase());
    let is_fashion = FASHION_STARTS.iter().any(|start| labels.starts_with(start))
        || last.any(|part| part.contains("fashion"));
    let (publisher, name) = match (stored.height, stored.width) == (28, 28)
        && labels.iter().all(|&label| label < 10.0)
    {
        true if is_fashion => (Some(Publisher::FashionMnist), "garment"),
        true => (Some(Publisher::Mnist), "digit"),
        false => (None, "label"),
    };
    let mut factor = KnownFactor::new(name, labels);
    if publisher == Some(Publisher::FashionMnist) {
        factor.name_classes(&GARMENTS);
    }
    manifest.factors.push(factor);
    manifest.publisher = publisher;
}
