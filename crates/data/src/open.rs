//! From a source to a data set.

use crate::error::list;
use crate::factors::FactorTable;
use crate::images::{ImageSet, Layout, load_pixels};
use crate::lookalike::Lookalike;
use crate::npy::{Array, NumpyFile};
use crate::source::{FileSource, unknown_dataset};
use crate::table::read_factors;
use crate::{Dataset, Error, FactorColumn, limits};

/// Members that are the images even when others have the shape of images too.
const IMAGE_MEMBERS: [&str; 2] = ["images", "imgs"];
/// Members that are the factors, best first.
const FACTOR_MEMBERS: [&str; 3] = ["latents_classes", "factors", "labels"];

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

/// Opens `PATH`, `PATH:MEMBER`, or the name of a look-alike or of a downloaded data set.
///
/// A look-alike's name wins over a file of that name, so a config means the same in every folder.
pub fn open(source: &str, options: &OpenOptions) -> Result<Opened, Error> {
    let named = crate::named_source(source).transpose()?;
    let source = named.as_deref().unwrap_or(source);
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
        Some(source) => read_factors(FileSource::locate(source)?, layout.count, &mut notes)?,
        None => factors_beside(source.path, &file, &images, &mut notes)?,
    };
    let pixels = load_pixels(&mut file, &images, &layout, shape, &mut notes)?;
    Ok(Opened {
        dataset: Box::new(ImageSet {
            shape,
            pixels,
            factors: FactorTable::new(factors),
        }),
        notes,
    })
}

fn factors_beside(
    path: &str,
    file: &NumpyFile,
    images: &Array,
    notes: &mut Vec<String>,
) -> Result<Vec<FactorColumn>, Error> {
    let rows = images.shape[0];
    for name in FACTOR_MEMBERS {
        match file.member(name) {
            Some(array) if array.is_table() => {
                return read_factors(
                    FileSource {
                        path,
                        part: Some(name),
                    },
                    rows,
                    notes,
                );
            }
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
    Ok(Vec::new())
}
