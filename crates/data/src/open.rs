//! From a source to a data set or a matrix.

use ndarray::Array2;

use crate::error::list;
use crate::factors::FactorTable;
use crate::images::{ImageSet, Layout, load_pixels};
use crate::lookalike::{DSPRITES_FACTORS, Lookalike};
use crate::npy::{Array, NumpyFile, read_columns, read_numbers};
use crate::source::{FileSource, unknown_dataset};
use crate::{Dataset, Error, limits};

/// Members that are the images even when others have the shape of images too.
const IMAGE_MEMBERS: [&str; 2] = ["images", "imgs"];
/// Members that are the factors, best first.
const FACTOR_MEMBERS: [&str; 3] = [DSPRITES_CLASSES, "factors", "labels"];
const DSPRITES_CLASSES: &str = "latents_classes";

/// Choices that a source leaves open.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// The height and width to serve. The default is the stored size, or 64×64 for a look-alike.
    pub size: Option<(usize, usize)>,
    /// A source of factors, one row per image, which replace any beside the images.
    pub factors: Option<String>,
}

/// A data set, and what was inferred in opening it.
pub struct Opened {
    /// The images and their factors.
    pub dataset: Box<dyn Dataset>,
    /// One line for each inference, meant for standard error.
    pub notes: Vec<String>,
}

/// Opens `PATH`, `PATH:MEMBER`, `dsprites-lookalike` or `shapes3d-lookalike`.
///
/// A look-alike's name wins over a file of that name, so a config means the same in every folder.
pub fn open(source: &str, options: &OpenOptions) -> Result<Opened, Error> {
    if let Some((height, width)) = options.size {
        limits::check_size(source, height, width)?;
    }
    match Lookalike::named(source) {
        Some(lookalike) => open_lookalike(lookalike, options),
        None => match FileSource::locate(source) {
            Ok(file) => open_array(file, options),
            Err(error) => Err(unknown_dataset(source).unwrap_or(error)),
        },
    }
}

/// Reads a numeric array from `x.npy` or `x.npz:member`. One axis is read as one column.
///
/// NaN and infinite values are passed on, since what they mean depends on the array's use.
pub fn read_matrix(source: &str) -> Result<Array2<f64>, Error> {
    let source = FileSource::locate(source)?;
    let mut file = NumpyFile::open(source.path)?;
    let array = file.choose(source.part, "matrix", &[], |array| {
        array.dtype.is_number() && array.is_table()
    })?;
    read_numbers(&mut file, &array)
}

fn open_lookalike(lookalike: Lookalike, options: &OpenOptions) -> Result<Opened, Error> {
    if let Some(factors) = &options.factors {
        return Err(Error::OwnFactors {
            name: lookalike.name(),
            place: factors.clone(),
        });
    }
    Ok(Opened {
        dataset: lookalike.dataset(options.size),
        notes: Vec::new(),
    })
}

fn open_array(source: FileSource, options: &OpenOptions) -> Result<Opened, Error> {
    let mut notes = Vec::new();
    let mut file = NumpyFile::open(source.path)?;
    let images = file.choose(source.part, "images", &IMAGE_MEMBERS, |array| {
        array.dtype.is_number() && array.shape.len() >= 3
    })?;
    if source.part.is_none() && file.arrays().len() > 1 {
        notes.push(format!("images are the member '{}'", images.name));
    }
    let layout = Layout::of(&images)?;
    let shape = layout.served_shape(options.size);
    limits::check_size(&images.place, shape.height, shape.width)?;

    // Factors come first so that a mistake in them shows before the slow part.
    let factors = match &options.factors {
        Some(source) => factors_from(source, layout.count, &mut notes)?,
        None => factors_beside(&mut file, &images, &mut notes)?,
    };
    let pixels = load_pixels(&mut file, &images, &layout, shape, &mut notes)?;
    Ok(Opened {
        dataset: Box::new(ImageSet {
            shape,
            pixels,
            factors,
        }),
        notes,
    })
}

fn factors_from(source: &str, rows: usize, notes: &mut Vec<String>) -> Result<FactorTable, Error> {
    let source = FileSource::locate(source)?;
    let mut file = NumpyFile::open(source.path)?;
    let array = file.choose(source.part, "factors", &FACTOR_MEMBERS, Array::is_table)?;
    read_factors(&mut file, &array, rows, notes)
}

fn factors_beside(
    file: &mut NumpyFile,
    images: &Array,
    notes: &mut Vec<String>,
) -> Result<FactorTable, Error> {
    let rows = images.shape[0];
    for name in FACTOR_MEMBERS {
        match file.member(name).cloned() {
            Some(array) if array.is_table() => return read_factors(file, &array, rows, notes),
            Some(array) => notes.push(format!(
                "skipped the member {array}, which is not a plain table of numbers or text"
            )),
            None => {}
        }
    }
    let tables = file.arrays().iter().filter(|array| array.is_table());
    let candidates: Vec<String> = tables
        .filter(|array| array.shape[0] == rows)
        .map(|array| array.place.clone())
        .collect();
    if !candidates.is_empty() {
        notes.push(format!(
            "no factors were read; these could be given as factors: {}",
            list(&candidates)
        ));
    }
    Ok(FactorTable::default())
}

fn read_factors(
    file: &mut NumpyFile,
    array: &Array,
    rows: usize,
    notes: &mut Vec<String>,
) -> Result<FactorTable, Error> {
    let (found, width) = array.table_size()?;
    if found != rows {
        return Err(Error::RowCount {
            place: array.place.clone(),
            shape: array.shape.clone(),
            images: rows,
        });
    }
    // The official file has a constant `color` column in front, which some copies leave out.
    let is_dsprites = array.name == DSPRITES_CLASSES && matches!(width, 5 | 6);
    let names: Vec<String> = if is_dsprites {
        let all = std::iter::once("color").chain(DSPRITES_FACTORS.map(|(name, _)| name));
        all.skip(6 - width).map(str::to_owned).collect()
    } else if width == 1 {
        vec![array.name.clone()]
    } else {
        (0..width).map(|index| format!("factor_{index}")).collect()
    };
    let columns = names.into_iter().zip(read_columns(file, array)?);
    FactorTable::infer(&array.place, columns, is_dsprites, notes)
}
