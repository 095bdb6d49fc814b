//! Streams an array into [`Pixels`], reordering and resizing on the way.

use super::Layout;
use super::pixels::{Depth, Pixels};
use super::range::{Quantiser, Range, diagnose};
use super::resize::Resizer;
use crate::limits::{reserve, zeroed};
use crate::npy::{Array, NumpyFile};
use crate::{Error, ImageShape};

/// Pixels that never reach this level are unlikely to be meant as 0 to 255.
const DARK: u8 = 32;

/// Loads the images of `array` at `shape`.
///
/// Their range is known only once every value is seen, and floats are too large to keep until
/// then. So each range is tried in turn, narrowest first; a wrong one nearly always fails on the
/// first image, which leaves one pass over the file.
pub(crate) fn load_pixels(
    file: &mut NumpyFile,
    array: &Array,
    layout: &Layout,
    shape: ImageShape,
    notes: &mut Vec<String>,
) -> Result<Pixels, Error> {
    let number = array.number()?;
    for &range in Range::candidates(number) {
        let mut quantiser = Quantiser::new(number, range);
        let sink = Sink::new(&array.place, layout, shape, range.depth())?;
        let pixels = if array.fortran_order {
            read_by_position(file, array, layout, &mut quantiser, sink)?
        } else {
            read_by_image(file, array, layout, &mut quantiser, sink)?
        };
        let Some(pixels) = pixels else { continue };
        let peak = quantiser.peak;
        match range {
            Range::Binary => notes.push("pixels are all 0 or 1, read as black and white".into()),
            Range::Unit => notes.push("pixels span 0 to 1, rounded to 256 levels".into()),
            // Floats a little over 1 would be rounded to almost nothing.
            Range::Byte if peak < DARK && number.is_float() => break,
            Range::Byte if peak < DARK => notes.push(format!(
                "pixels are read as 0 to 255 but reach only {peak}, so the images are nearly black"
            )),
            Range::Byte if number.is_byte() => {}
            Range::Byte => notes.push("pixels span 0 to 255".into()),
        }
        if layout.channels_first {
            notes.push("axes are read as N×C×H×W, channels first".into());
        }
        if shape != layout.shape {
            let stored = layout.shape;
            notes.push(format!(
                "resized from {stored} to {shape} by area averaging"
            ));
        }
        return Ok(pixels);
    }
    Err(diagnose(file, array))
}

/// C order: each record is an image. Returns `None` if a value is out of range.
fn read_by_image(
    file: &mut NumpyFile,
    array: &Array,
    layout: &Layout,
    quantiser: &mut Quantiser,
    mut sink: Sink,
) -> Result<Option<Pixels>, Error> {
    let mut gather = (layout.channels_first && layout.shape.channels > 1)
        .then(|| Gather::new(&array.place, layout))
        .transpose()?;
    let mut records = file.records(array, layout.shape.values())?;
    while let Some(bytes) = records.next()? {
        let Some(levels) = quantiser.levels(bytes) else {
            return Ok(None);
        };
        match &mut gather {
            Some(gather) => sink.push(gather.image(|position| levels[position])),
            None => sink.push(levels),
        }
    }
    Ok(Some(sink.pixels))
}

/// Fortran order: each record is one position in all images, so none is whole before the end.
fn read_by_position(
    file: &mut NumpyFile,
    array: &Array,
    layout: &Layout,
    quantiser: &mut Quantiser,
    mut sink: Sink,
) -> Result<Option<Pixels>, Error> {
    let (place, count) = (&array.place, layout.count);
    let mut transposed = Pixels::reserve(place, sink.depth, layout.shape.values(), count)?;
    let mut records = file.records(array, count)?;
    while let Some(bytes) = records.next()? {
        let Some(levels) = quantiser.levels(bytes) else {
            return Ok(None);
        };
        transposed.push(levels);
    }
    let mut gather = Gather::new(place, layout)?;
    for row in 0..count {
        sink.push(gather.image(|position| transposed.level(position, row)));
    }
    Ok(Some(sink.pixels))
}

/// Puts an image's values in channels-last order.
struct Gather {
    positions: Vec<usize>,
    image: Vec<u8>,
}

impl Gather {
    fn new(place: &str, layout: &Layout) -> Result<Self, Error> {
        let mut positions = reserve(place, layout.shape.values())?;
        positions.extend(layout.positions());
        let image = zeroed(place, positions.len())?;
        Ok(Self { positions, image })
    }

    fn image(&mut self, level_at: impl Fn(usize) -> u8) -> &[u8] {
        for (level, &position) in self.image.iter_mut().zip(&self.positions) {
            *level = level_at(position);
        }
        &self.image
    }
}

/// Takes channels-last images at the stored size and keeps them at the served size.
struct Sink {
    /// The depth of the images that come in.
    depth: Depth,
    resizer: Option<Resizer>,
    pixels: Pixels,
}

impl Sink {
    fn new(place: &str, layout: &Layout, shape: ImageShape, depth: Depth) -> Result<Self, Error> {
        let resizer =
            (shape != layout.shape).then(|| Resizer::new(layout.shape, shape, depth.white()));
        let kept = if resizer.is_some() {
            Depth::Byte
        } else {
            depth
        };
        Ok(Self {
            depth,
            resizer,
            pixels: Pixels::reserve(place, kept, layout.count, shape.values())?,
        })
    }

    fn push(&mut self, levels: &[u8]) {
        match &mut self.resizer {
            Some(resizer) => self.pixels.push(resizer.resize(levels)),
            None => self.pixels.push(levels),
        }
    }
}
