//! Streams an array into a spool, scaling, reordering and resizing on the way.

use unbraid_core::{Error, Result};
use unbraid_table::limits::zeroed;
use unbraid_table::{ArrayFile, ArrayInfo, Number};

use super::layout::Layout;
use crate::cache::{Depth, Manifest, Spool};
use crate::error::damaged;
use crate::images::{
    BYTE, Bounds, DARK, Exceptions, Extremes, Gather, Peak, Preparer, Quantiser, Range, SampleType,
    Scale, Scan, UNIT, choose_ranges, clipped_note, dark_note, fitting_range, range_notes,
};
use crate::{Convention, OpenOptions, RangeRule};

/// The bytes of pixels that are collected before resizing, so that every thread has work.
const BATCH_BYTES: usize = 1 << 22;

pub(super) struct Converter<'a> {
    pub file: &'a mut ArrayFile,
    pub array: &'a ArrayInfo,
    pub number: Number,
    pub layout: &'a Layout,
    pub preparer: &'a Preparer,
    /// The options, in which `range` is `None` for an 8-bit array.
    pub options: &'a OpenOptions,
    pub spool: &'a mut Spool,
}

/// A conversion whose range held every value.
struct Attempt {
    manifest: Manifest,
    /// The highest 8-bit level that was written.
    peak: u8,
    /// Whether most values fall in a small part of the range, so that it may be too wide.
    is_narrow: bool,
}

impl Converter<'_> {
    pub fn convert(&mut self) -> Result<Manifest> {
        match (self.options.range, self.options.convention) {
            (Some(range), _) => self.in_ranges(range, self.options.band_range),
            (None, Some(convention)) => self.as_trained(convention),
            (None, None) => self.inferring(),
        }
    }

    /// Infers the pixel range while converting. The range is known only once every value is seen,
    /// and the floats are too large to keep until then. So each usual range is tried in turn,
    /// narrowest first. A wrong one nearly always fails on the first image, so this takes one pass
    /// over the file. An unusual range takes two.
    fn inferring(&mut self) -> Result<Manifest> {
        let (rule, is_float) = (self.options.range_rule, self.number.is_float());
        let has_band = self.layout.shape.has_band();
        let mut usual = None;
        for range in Range::usual(self.number) {
            let Some(attempt) = self.attempt(range, None)? else {
                continue;
            };
            // Floats a little over 1 would be rounded to almost nothing.
            if range == Range::Byte && attempt.peak < DARK && is_float {
                break;
            }
            let is_exact = range == Range::Binary || self.number.is_byte();
            if is_exact || rule == RangeRule::Extremes || !(attempt.is_narrow || has_band) {
                return Ok(attempt.manifest);
            }
            let ends = if range == Range::Unit { UNIT } else { BYTE };
            usual = Some((ends, attempt.manifest));
            break;
        }
        let [colours, band] = self.measure()?;
        let (range, band_range) = choose_ranges(rule, &colours, &band, |bounds| {
            usual_range(bounds, is_float)
        });
        if let Some((_, manifest)) = usual.filter(|(ends, _)| (*ends, None) == (range, band_range))
        {
            return Ok(manifest);
        }
        let mut manifest = self.in_ranges(range, band_range)?;
        let notes = range_notes(Bounds::of(colours.iter().chain(&band)), range, band_range);
        manifest.notes.splice(..0, notes);
        Ok(manifest)
    }

    fn in_ranges(&mut self, range: [f64; 2], band_range: Option<[f64; 2]>) -> Result<Manifest> {
        let (layout, band) = (self.layout, band_range.map(Scale::new));
        let of_band = |at| band.filter(|_| layout.is_in_band(at));
        let exceptions: Exceptions = band.is_some().then_some(&of_band);
        let mut manifest = self.clipping(range, exceptions)?;
        (manifest.preparation.range, manifest.preparation.band_range) = (Some(range), band_range);
        Ok(manifest)
    }

    /// Gives each image the range that a model with this `convention` has for it.
    fn as_trained(&mut self, convention: Convention) -> Result<Manifest> {
        let sample_type = match self.array.whole && !self.number.is_float() {
            true if self.number.is_byte() => SampleType::Byte,
            true => SampleType::Integer,
            false => SampleType::Float,
        };
        let mut is_unit = Vec::new();
        if convention.accepts_unit(sample_type) {
            // If all images fit the unit range, none has to be measured first.
            for range in Range::usual(self.number) {
                if range != Range::Byte
                    && let Some(attempt) = self.attempt(range, None)?
                {
                    return Ok(attempt.manifest);
                }
            }
            let peaks = self.peaks()?.into_iter();
            is_unit.extend(peaks.map(|peak| convention.range(sample_type, peak) == UNIT));
        }
        if !is_unit.contains(&true) {
            return match self.attempt(Range::Byte, None)? {
                Some(attempt) => Ok(attempt.manifest),
                None => self.clipping(BYTE, None),
            };
        }
        let (layout, byte) = (self.layout, Scale::new(BYTE));
        let of_image = |at| (!is_unit[layout.row_of(at)]).then_some(byte);
        self.clipping(UNIT, Some(&of_image))
    }

    /// Converts the array, and clips the values outside their range.
    fn clipping(&mut self, range: [f64; 2], exceptions: Exceptions) -> Result<Manifest> {
        if let Some(attempt) = self.attempt(Range::Clipped(range), exceptions)? {
            return Ok(attempt.manifest);
        }
        // Clipping fails only on a value that is not finite, and `measure` reports its row.
        self.measure()?;
        Err(damaged(&self.array.place, "it changed while it was read"))
    }

    /// Converts the array, unless its values do not fit `range`.
    fn attempt(&mut self, range: Range, exceptions: Exceptions) -> Result<Option<Attempt>> {
        let mut manifest = Manifest::new(self.preparer.to, self.options.preparation());
        if range == Range::Binary && self.preparer.keeps_binary() {
            manifest.depth = Depth::Bit;
        }
        let count = self.layout.count;
        self.spool
            .start(count, manifest.depth.stride(manifest.shape.values()))?;
        let mut quantiser = Quantiser::new(self.number, range, exceptions);
        let fits = match self.layout.is_by_image() {
            true => self.by_image(&mut quantiser, manifest.depth)?,
            false => self.interleaved(&mut quantiser, manifest.depth)?,
        };
        let notes = &mut manifest.notes;
        match range {
            _ if !fits => return Ok(None),
            Range::Binary => notes.push("pixels are all 0 or 1, read as black and white".into()),
            Range::Unit => notes.push("pixels span 0 to 1, rounded to 256 levels".into()),
            Range::Byte if self.number.is_byte() => {}
            Range::Byte => notes.push("pixels span 0 to 255".into()),
            Range::Clipped(range) => notes.extend(clipped_note(quantiser.clipped, range)),
        }
        notes.extend(dark_note(quantiser.peak));
        manifest.clipped = quantiser.clipped as f64 / (count * self.layout.shape.values()) as f64;
        manifest.preparation.convention = Some(match range {
            Range::Binary | Range::Unit => Convention::Unit,
            Range::Clipped(range) if range == UNIT => Convention::Unit,
            Range::Byte if !self.array.whole => Convention::FloatByte,
            Range::Byte if !quantiser.has_greys => Convention::Unit,
            Range::Byte | Range::Clipped(_) => Convention::Byte,
        });
        Ok(Some(Attempt {
            manifest,
            peak: quantiser.peak,
            is_narrow: quantiser.is_narrow(),
        }))
    }

    fn by_image(&mut self, quantiser: &mut Quantiser, depth: Depth) -> Result<bool> {
        let (layout, len) = (self.layout, self.layout.shape.values());
        let gather = Gather::new(&self.array.place, layout.shape, layout.strides)?;
        let gather = (!gather.is_needless()).then_some(gather);
        let (mut levels, mut done, mut fits) = (Vec::new(), 0, true);
        self.file.stream::<Error>(self.array, &mut |bytes| {
            fits = quantiser.push(bytes, &mut levels);
            let count = levels.len() / len;
            if fits && (count * len >= BATCH_BYTES || done + count == layout.count) {
                let stored = &levels[..count * len];
                let gathered = gather
                    .as_ref()
                    .map(|gather| gather.images(stored, 0, count));
                let gathered = gathered.transpose()?;
                let images = gathered.as_deref().unwrap_or(stored);
                self.preparer.write_all(images, depth, self.spool)?;
                levels.drain(..count * len);
                done += count;
                self.options.progress.report(done, layout.count)?;
            }
            Ok(fits)
        })?;
        Ok(fits)
    }

    /// Converts an array whose images are interleaved. No image is complete before the end of the
    /// file, so the levels are first spooled in their stored order.
    fn interleaved(&mut self, quantiser: &mut Quantiser, depth: Depth) -> Result<bool> {
        let (count, len) = (self.layout.count, self.layout.shape.values());
        let mut scratch = self.spool.scratch()?;
        scratch.start(count, len)?;
        let (mut levels, mut done, mut fits) = (Vec::new(), 0, true);
        self.file.stream::<Error>(self.array, &mut |bytes| {
            levels.clear();
            fits = quantiser.push(bytes, &mut levels);
            scratch.write(&levels)?;
            done += levels.len();
            self.options.progress.report(done / len, 2 * count)?;
            Ok(fits)
        })?;
        if !fits {
            return Ok(false);
        }
        let (stored, _) = scratch.finish()?;
        let gather = Gather::new(&self.array.place, self.layout.shape, self.layout.strides)?;
        let batch = BATCH_BYTES.div_ceil(len);
        for first in (0..count).step_by(batch) {
            let batch = batch.min(count - first);
            self.preparer
                .write_all(&gather.images(&stored, first, batch)?, depth, self.spool)?;
            self.options
                .progress
                .report(count + first + batch, 2 * count)?;
        }
        Ok(true)
    }

    /// Reads the array for the extremes of each image's colours, and those of its extra band.
    fn measure(&mut self) -> Result<[Vec<Extremes>; 2]> {
        let (layout, place) = (self.layout, &self.array.place);
        let has_band = layout.shape.has_band();
        let mut parts: [Vec<Extremes>; 2] = [
            zeroed(place, layout.count)?,
            zeroed(place, if has_band { layout.count } else { 0 })?,
        ];
        let mut scan = Scan::new(place, [layout.strides[1], layout.strides[2]])?;
        let mut not_finite = None;
        // Read to the end even after a NaN, so that a bad checksum gets the blame if there is one.
        self.each_run(|first, values| {
            let row = layout.row_of(first);
            for (at, &value) in (first..).zip(values) {
                if !value.is_finite() {
                    not_finite.get_or_insert((row, value));
                }
                scan.add(value, &mut parts[usize::from(layout.is_in_band(at))][row]);
            }
        })?;
        match not_finite {
            Some((row, value)) => Err(Error::Data(format!(
                "'{place}' holds {value} in row {row} (counting from 0); \
                 replace the value or drop the row"
            ))),
            None => Ok(parts),
        }
    }

    fn peaks(&mut self) -> Result<Vec<Peak>> {
        let layout = self.layout;
        let mut peaks: Vec<Peak> = zeroed(&self.array.place, layout.count)?;
        self.each_run(|first, values| peaks[layout.row_of(first)].add(values))?;
        Ok(peaks)
    }

    /// Reads the whole array, as [`Layout::runs`] passes it on.
    fn each_run(&mut self, mut take: impl FnMut(usize, &[f64])) -> Result<()> {
        let (layout, mut values, mut done) = (self.layout, Vec::new(), 0);
        self.file.stream::<Error>(self.array, &mut |bytes| {
            values.clear();
            self.number.decode(bytes, &mut values);
            layout.runs(done, &values, &mut take);
            done += values.len();
            self.options
                .progress
                .report(done / layout.shape.values(), layout.count)?;
            Ok(true)
        })
    }
}

/// The first of the usual ranges that holds these values.
fn usual_range(bounds: Bounds, is_float: bool) -> [f64; 2] {
    let holds =
        |range| [bounds.min, bounds.max].map(|end| Scale::new(range).holds(end)) == [true; 2];
    if holds(UNIT) {
        UNIT
    } else if holds(BYTE) && !(is_float && Scale::new(BYTE).level(bounds.max) < DARK) {
        BYTE
    } else {
        // Floats that are small whole numbers are class maps, not very dark 8-bit images.
        fitting_range(bounds.min, bounds.max, bounds.whole && bounds.max > 255.0)
    }
}
