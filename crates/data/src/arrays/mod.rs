//! Opens the images in a NumPy, HDF5, MAT or safetensors file.

use unbraid_core::Result;
use unbraid_core::text::{list, quote};
use unbraid_table::{ArrayFile, ArrayInfo, Factor, FileSource, ReadOptions, Rows, read_factors};

use crate::cache::{Key, Spool, converted, in_memory};
use crate::error::{bad_setting, read_failure, two_readings};
use crate::factors::{given_factors, known_columns};
use crate::images::{Preparer, with_channels};
use crate::publisher::Publisher;
use crate::publishers::{self, Recognised};
use crate::sequence_options::SequenceKind;
use crate::{Alpha, OpenOptions, Opened, RangeRule, files};
use convert::Converter;
use layout::Layout;

mod convert;
mod layout;
mod member;

/// The names of members that hold the factors, in order of preference.
const FACTOR_MEMBERS: [&str; 5] = [
    "latents_classes",
    "factors",
    "labels",
    "transformation",
    "transformations",
];
/// An array that takes more than this, as stored or as served, goes through the cache.
const MAX_UNCACHED_BYTES: usize = 1 << 28;

/// Whether [`open`] would find images in the file.
pub(crate) fn holds_images(source: FileSource, options: &OpenOptions) -> Result<bool> {
    let mut file = ArrayFile::open_among(source.path, &options.labelling.frames)?;
    let recognised = publishers::recognise(&mut file, source.part, options, &mut Vec::new())?;
    Ok(recognised.is_some() || member::images(&file, source.part)?.is_some())
}

/// `None` if the file holds no images, although it may hold a table.
pub(crate) fn open(source: FileSource, options: &OpenOptions) -> Result<Option<Opened>> {
    let mut notes = Vec::new();
    let mut file = ArrayFile::open_among(source.path, &options.labelling.frames)?;
    let recognised = publishers::recognise(&mut file, source.part, options, &mut notes)?;
    let publisher = recognised.as_ref().map(|recognised| recognised.publisher);
    let alteration = recognised
        .as_ref()
        .and_then(|recognised| recognised.alteration);
    let array = match &recognised {
        Some(recognised) => Some(recognised.images.clone()),
        None => member::images(&file, source.part)?,
    };
    let Some(array) = array else {
        return options.no_images(source.path);
    };
    if publisher.is_none() && source.part.is_none() && file.arrays.len() > 1 {
        notes.push(format!("images are the member {}", quote(&array.name)));
    }
    let encoding = file.layout(&array)?;
    let axes = options.axes.as_deref();
    let layout = Layout::of(&array, encoding.column_major, file.format == "matlab", axes)?;
    let may_be_recorded = (options.sequences.as_ref())
        .is_some_and(|wanted| matches!(wanted.kind, None | Some(SequenceKind::Recorded)));
    if may_be_recorded && axes.is_none() && publisher.is_none() && layout.axes == "NCHW" {
        let (count, length) = (layout.count, layout.shape.channels);
        let readings = format!(
            "as {count} grey sequences of {length} frame(s) (--set axes=NTHW), \
             or as single images of {length} channel(s) (--set axes=NCHW)"
        );
        return Err(two_readings(&array.place, readings));
    }
    let mut shape = Preparer::serving(&array.place, layout.shape, options)?.to;
    if alteration.is_some() {
        shape.channels = 1;
    }
    // Factors come first so that a mistake in them shows before the slow part.
    let clips = layout.clips();
    let count = clips
        .as_ref()
        .map_or(layout.count, |clips| clips.rows.len());
    let mut factors = factors(&file, recognised, count, options, &mut notes)?;
    if let Some(clips) = &clips {
        factors = clips.spread(factors);
    }

    let has_band = layout.shape.has_band();
    let mut options = options.clone();
    if has_band && options.alpha == Alpha::Auto {
        options.alpha = Alpha::Channel;
    }
    let preparer = Preparer::new(layout.shape, shape, options.preparation());
    let is_8_bit = encoding.number.is_byte() && array.whole;
    if is_8_bit {
        if options.range.take().is_some() {
            notes.push("the pixel range does not apply to 8-bit data".to_owned());
        }
        (options.band_range, options.range_rule) = (None, RangeRule::default());
    }
    // A publisher's file is always read whole, and its range is known.
    options.convention.take_if(|_| publisher.is_some());
    let image_bytes = shape
        .values()
        .max(layout.shape.values() * encoding.number.size);
    let is_large = layout.count.saturating_mul(image_bytes) > MAX_UNCACHED_BYTES;
    // The cache knows a source by its file, which an array in memory lacks.
    let is_file = options.labelling.frames.array(source.path).is_none();
    let is_cached = is_file && (is_large || publisher.is_some());
    let mut convert = |options: &OpenOptions| {
        let convert = |spool: &mut Spool| {
            let mut converter = Converter {
                file: &mut file,
                array: &array,
                number: encoding.number,
                layout: &layout,
                preparer: &preparer,
                options,
                spool,
            };
            converter.convert()
        };
        if !is_cached {
            return in_memory(&array.place, convert);
        }
        // The key has only what affects the pixels, so training and encoding share one cache file.
        let recipe = (
            &array.name,
            &layout.axes,
            shape,
            preparer.resizing(),
            options.scaling(),
            has_band.then_some(options.alpha),
        );
        let stamp = files::stamp(source.path.as_ref());
        let stamp = stamp.map_err(read_failure(source.path))?;
        let key = Key::new(source.path, recipe, stamp);
        converted(&key, options, &mut notes, convert)
    };
    // 8-bit data whose inferred scaling equals the model's can reuse the pixels cached in training.
    let mut shared = None;
    if is_cached && is_8_bit && options.convention.is_some() {
        let inferred = convert(&OpenOptions {
            convention: None,
            ..options.clone()
        })?;
        shared = Some(inferred)
            .filter(|inferred| inferred.0.preparation.convention == options.convention);
    }
    let (mut manifest, pixels) = shared.map_or_else(|| convert(&options), Ok)?;
    notes.append(&mut manifest.notes);
    notes.extend(layout.note().filter(|_| axes.is_none()));
    notes.extend(preparer.notes());

    // A cached conversion may have been made with options that did not change its pixels.
    let (kept, asked) = (&mut manifest.preparation, options.preparation());
    (kept.fit, kept.filter, kept.alpha) = (asked.fit, asked.filter, asked.alpha);
    manifest.publisher = publisher;
    let mut opened = Opened::converted((manifest, pixels), factors, notes);
    if let Some(alteration) = alteration {
        opened.dataset = with_channels(alteration.apply(opened.dataset), options.channels);
    }
    opened.clips = clips;
    Ok(Some(opened))
}

fn factors(
    file: &ArrayFile,
    recognised: Option<Recognised>,
    count: usize,
    options: &OpenOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<Factor>> {
    // For MPI3D, `factor_sizes` has already been used to make its named factors.
    let has_sizes = |recognised: &Recognised| {
        recognised.publisher == Publisher::Mpi3d && options.factor_sizes.is_some()
    };
    if !recognised.as_ref().is_some_and(has_sizes)
        && let Some(factors) = given_factors(&file.path, count, &[], options, notes)?
    {
        return Ok(factors);
    }
    match recognised {
        Some(Recognised { factors, .. })
            if factors.iter().all(|factor| factor.values.len() == count) =>
        {
            Ok(known_columns(factors, options.as_stored, notes))
        }
        Some(_) => Err(bad_setting(
            "axes",
            "a publisher's file has a known order; leave it out",
        )),
        None => factors_beside(file, count, options, notes),
    }
}

fn factors_beside(
    file: &ArrayFile,
    rows: usize,
    options: &OpenOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<Factor>> {
    for name in FACTOR_MEMBERS {
        match file.member(name) {
            Some(array) if array.is_table => {
                let mut inferred = ReadOptions::default();
                (inferred.encoding, inferred.trusts_order) = (options.labelling.encoding, true);
                let rows = Rows::Count(rows, "images");
                return Ok(read_factors(&array.place, rows, &inferred, notes)?.factors);
            }
            Some(_) => notes.push(format!(
                "skipped the member '{name}', which is not a plain table of numbers or text"
            )),
            None => {}
        }
    }
    let fits = |array: &&ArrayInfo| array.is_table && array.shape[0] == rows;
    let candidates = file.arrays.iter().filter(fits);
    let candidates: Vec<String> = candidates.map(|array| array.place.clone()).collect();
    if !candidates.is_empty() {
        notes.push(format!(
            "no factors were read; these could be given as factors: {}",
            list(&candidates)
        ));
    }
    Ok(Vec::new())
}
