//! dSprites, Shapes3D and MPI3D, each of which is one file of arrays.

use std::path::Path;

use unbraid_core::{Error, Result};
use unbraid_table::{ArrayFile, ArrayInfo};

use crate::OpenOptions;
use crate::factors::{KnownFactor, rank};
use crate::images::Alteration;
use crate::lookalike::DSPRITES_FACTORS;
use crate::publisher::Publisher;

const DSPRITES_VARIANTS: [&str; 3] = ["color", "noisy", "noshape"];
/// The factors of Shapes3D, each with the bounds of its values.
const SHAPES3D: [(&str, f64, f64); 6] = [
    ("floor_hue", 0.0, 1.0),
    ("wall_hue", 0.0, 1.0),
    ("object_hue", 0.0, 1.0),
    ("scale", 0.75, 1.25),
    ("shape", 0.0, 3.0),
    ("orientation", -30.0, 30.0),
];
const MPI3D: [&str; 7] = [
    "object_color",
    "object_shape",
    "object_size",
    "camera_height",
    "background_color",
    "horizontal_axis",
    "vertical_axis",
];
/// MPI3D's factor sizes: for the current releases, and for the older and the complex ones. Only the
/// number of images tells them apart.
const MPI3D_GRIDS: [[usize; 7]; 2] = [[6, 6, 2, 3, 3, 40, 40], [4, 4, 2, 3, 3, 40, 40]];

pub(crate) struct Recognised {
    pub publisher: Publisher,
    pub images: ArrayInfo,
    pub factors: Vec<KnownFactor>,
    pub alteration: Option<Alteration>,
}

impl Recognised {
    fn new(publisher: Publisher, images: ArrayInfo, factors: Vec<KnownFactor>) -> Self {
        Self {
            publisher,
            images,
            factors,
            alteration: None,
        }
    }
}

/// The published data set that the file holds, unless `part` names something else in it.
pub(crate) fn recognise(
    file: &mut ArrayFile,

    part: Option<&str>,
    options: &OpenOptions,
    notes: &mut Vec<String>,
) -> Result<Option<Recognised>> {
    let rooms = file.member("images").filter(|images| {
        matches!(images.shape[..], [_, 64, 64, 3])
            && images.whole
            && matches!(part, None | Some("images"))
    });
    let recognised = match (rooms.cloned(), file.format) {
        (Some(images), "hdf5") => shapes3d(file, images)?,
        (Some(images), "numpy") if file.arrays.len() == 1 => mpi3d(file, images, options, notes)?,
        _ => dsprites(file, part)?,
    };
    if let Some(Recognised { publisher, .. }) = &recognised {
        let title = publisher.title();
        notes.insert(0, format!("the file has the layout of {title}"));
    }
    Ok(recognised)
}

/// The columns of the first member among `names` that has a row for each image and a fitting width.
fn labels(
    file: &mut ArrayFile,
    images: &ArrayInfo,
    names: &[&str],
    widths: &[usize],
) -> Result<Option<Vec<Vec<f64>>>> {
    let fits = |labels: &&ArrayInfo| {
        let has_width = |&width: &usize| labels.shape == [images.shape[0], width];
        labels.numeric && widths.iter().any(has_width)
    };
    let labels = names.iter().find_map(|name| file.member(name).filter(fits));
    let Some(labels) = labels.cloned() else {
        return Ok(None);
    };
    let (layout, mut bytes) = (file.layout(&labels)?, Vec::new());
    file.stream::<Error>(&labels, &mut |more| {
        bytes.extend_from_slice(more);
        Ok(true)
    })?;
    let columns = layout.columns(&bytes, [labels.shape[0], labels.shape[1]]);
    Ok(Some(columns).filter(|columns| columns.iter().flatten().all(|value| value.is_finite())))
}

fn dsprites(file: &mut ArrayFile, part: Option<&str>) -> Result<Option<Recognised>> {
    let is_variant =
        |part| part == "imgs" || (DSPRITES_VARIANTS.contains(&part) && file.member(part).is_none());
    let images = file
        .member("imgs")
        .filter(|images| matches!(images.shape[..], [_, 64, 64]));
    let Some(images) = images.filter(|_| part.is_none_or(is_variant)).cloned() else {
        return Ok(None);
    };
    // Some copies leave out the constant colour in front.
    let members = ["latents_classes", "latents/classes"];
    let Some(columns) = labels(file, &images, &members, &[5, 6])? else {
        return Ok(None);
    };
    let names = std::iter::once("color").chain(DSPRITES_FACTORS.map(|(name, _)| name));
    let named = names.skip(6 - columns.len()).zip(columns);
    let mut factors: Vec<KnownFactor> = named
        .map(|(name, values)| KnownFactor::new(name, values))
        .collect();
    let shape = factors.len() - DSPRITES_FACTORS.len();
    factors[shape].name_classes(&["square", "ellipse", "heart"]);
    if part == Some("noshape") {
        factors.remove(shape);
    }
    let mut recognised = Recognised::new(Publisher::Dsprites, images, factors);
    recognised.alteration = match part {
        Some("color") => Some(Alteration::Tint),
        Some("noisy") => Some(Alteration::Noise),
        _ => None,
    };
    Ok(Some(recognised))
}

fn shapes3d(file: &mut ArrayFile, images: ArrayInfo) -> Result<Option<Recognised>> {
    let Some(columns) = labels(file, &images, &["labels"], &[SHAPES3D.len()])? else {
        return Ok(None);
    };
    let mut factors = Vec::new();
    for ((name, low, high), values) in SHAPES3D.into_iter().zip(columns) {
        // Anyone's file may have these members, so the values have to fit as well.
        if !values
            .iter()
            .all(|value| (low - 1e-6..=high + 1e-6).contains(value))
        {
            return Ok(None);
        }
        let mut factor = KnownFactor::new(name, values);
        match name {
            "shape" => factor.name_classes(&["cube", "cylinder", "sphere", "capsule"]),
            _ => drop(rank(&mut factor.values)),
        }
        factors.push(factor);
    }
    Ok(Some(Recognised::new(Publisher::Shapes3d, images, factors)))
}

/// Recognises MPI3D, whose file holds only images, by their count, its name or `factor_sizes`.
fn mpi3d(
    file: &ArrayFile,
    images: ArrayInfo,
    options: &OpenOptions,
    notes: &mut Vec<String>,
) -> Result<Option<Recognised>> {
    let count = images.shape[0];
    let name = Path::new(&file.path).file_name().unwrap_or_default();
    let is_named = name.to_string_lossy().to_lowercase().contains("mpi3d");
    let known = MPI3D_GRIDS
        .iter()
        .find(|sizes| sizes.iter().product::<usize>() == count);
    let sizes = options
        .factor_sizes
        .as_deref()
        .or(known.map(|sizes| &sizes[..]));
    let mut factors = match sizes {
        Some(sizes) if sizes.len() == MPI3D.len() => {
            file.layout(&images)?;
            KnownFactor::grid(&MPI3D, sizes, count)?
        }
        None if is_named => Vec::new(),
        _ => return Ok(None),
    };
    if factors.is_empty() && options.factors.is_none() {
        notes.push(format!(
            "no release of MPI3D has {count} images, so there are no factors; \
             give the sizes of its seven with --set factor_sizes=6,6,2,3,3,40,40 or the like"
        ));
    }
    if sizes == Some(&MPI3D_GRIDS[0]) {
        factors[0].name_classes(&["white", "green", "red", "blue", "brown", "olive"]);
        factors[1].name_classes(&["cone", "cube", "cylinder", "hexagonal", "pyramid", "sphere"]);
    }
    Ok(Some(Recognised::new(Publisher::Mpi3d, images, factors)))
}
