//! Streams an array into a spool, scaling, reordering and resizing on the way.

use super::layout::{Gather, Layout};
use super::range::{Quantiser, Range, clipped_note, fitting_range};
use super::{Depth, Manifest, Preparer};
use crate::cache::Spool;
use crate::npy::Number;
use crate::table::{ArrayFile, ArrayInfo};
use crate::{Error, OpenOptions};

/// Pixels that never reach this level are unlikely to be meant for their range.
const DARK: u8 = 32;
/// Levels that are collected before they are prepared, so that every thread has work.
const BATCH_BYTES: usize = 1 << 22;

pub(super) struct Loader<'a> {
    pub file: &'a mut ArrayFile,
    pub array: &'a ArrayInfo,
    pub number: Number,
    pub layout: &'a Layout,
    pub preparer: &'a Preparer,
    /// The range that was given, if it applies to this type.
    pub range: Option<[f64; 2]>,
    pub options: &'a OpenOptions,
}

impl Loader<'_> {
    /// The range is known only once every value is seen, and floats are too large to keep until
    /// then. So each usual range is tried in turn, narrowest first; a wrong one nearly always fails
    /// on the first image, which leaves one pass over the file. Any other range takes two.
    pub fn convert(&mut self, spool: &mut Spool) -> Result<Manifest, Error> {
        let ranges = match self.range {
            Some(range) => vec![Range::Clipped(range)],
            None => Range::usual(self.number),
        };
        for range in ranges {
            if let Some(manifest) = self.attempt(range, spool)? {
                return Ok(manifest);
            }
        }
        let (range, note) = self.survey()?;
        let manifest = self.attempt(Range::Clipped(range), spool)?;
        let mut manifest = manifest
            .ok_or_else(|| Error::damaged(&self.array.place, "it changed while it was read"))?;
        manifest.notes.insert(0, note);
        Ok(manifest)
    }

    /// Converts the array, unless its values do not fit `range`.
    fn attempt(&mut self, range: Range, spool: &mut Spool) -> Result<Option<Manifest>, Error> {
        let mut manifest = Manifest::new(self.preparer.to, self.options.preparation());
        if range == Range::Binary && self.preparer.keeps_binary() {
            manifest.depth = Depth::Bit;
        }
        spool.start(
            self.layout.count,
            manifest.depth.stride(manifest.shape.values()),
        )?;
        let mut quantiser = Quantiser::new(self.number, range);
        let fits = match self.layout.is_by_image() {
            true => self.by_image(&mut quantiser, manifest.depth, spool)?,
            false => self.interleaved(&mut quantiser, manifest.depth, spool)?,
        };
        let (notes, peak) = (&mut manifest.notes, quantiser.peak);
        match range {
            _ if !fits => return Ok(None),
            Range::Binary => notes.push("pixels are all 0 or 1, read as black and white".into()),
            Range::Unit => notes.push("pixels span 0 to 1, rounded to 256 levels".into()),
            // Floats a little over 1 would be rounded to almost nothing.
            Range::Byte if peak < DARK && self.number.is_float() => return Ok(None),
            Range::Byte if self.number.is_byte() => {}
            Range::Byte => notes.push("pixels span 0 to 255".into()),
            Range::Clipped(range) => {
                notes.extend(clipped_note(quantiser.clipped, range));
                manifest.preparation.range = Some(range);
            }
        }
        if peak < DARK {
            notes.push(format!(
                "pixels reach only level {peak} of 255, so the images are nearly black"
            ));
        }
        Ok(Some(manifest))
    }

    fn by_image(
        &mut self,
        quantiser: &mut Quantiser,
        depth: Depth,
        spool: &mut Spool,
    ) -> Result<bool, Error> {
        let (layout, len) = (self.layout, self.layout.shape.values());
        let gather = Gather::new(&self.array.place, layout.shape, layout.strides)?;
        let gather = (!gather.is_needless()).then_some(gather);
        let (mut levels, mut done, mut fits) = (Vec::new(), 0, true);
        self.file.stream(self.array, &mut |bytes| {
            fits = quantiser.push(bytes, &mut levels);
            let count = levels.len() / len;
            if fits && (count * len >= BATCH_BYTES || done + count == layout.count) {
                let stored = &levels[..count * len];
                match &gather {
                    Some(gather) => {
                        self.preparer
                            .write_all(&gather.images(stored, 0, count)?, depth, spool)?
                    }
                    None => self.preparer.write_all(stored, depth, spool)?,
                }
                levels.drain(..count * len);
                done += count;
                self.options.report(done, layout.count)?;
            }
            Ok(fits)
        })?;
        Ok(fits)
    }

    /// No image is whole before the end of the file, so the levels are spooled as they lie first.
    fn interleaved(
        &mut self,
        quantiser: &mut Quantiser,
        depth: Depth,
        spool: &mut Spool,
    ) -> Result<bool, Error> {
        let (count, len) = (self.layout.count, self.layout.shape.values());
        let mut scratch = spool.scratch()?;
        scratch.start(count, len)?;
        let (mut levels, mut done, mut fits) = (Vec::new(), 0, true);
        self.file.stream(self.array, &mut |bytes| {
            levels.clear();
            fits = quantiser.push(bytes, &mut levels);
            scratch.write(&levels)?;
            done += levels.len();
            self.options.report(done / len, 2 * count)?;
            Ok(fits)
        })?;
        if !fits {
            return Ok(false);
        }
        let stored = scratch.finish()?;
        let gather = Gather::new(&self.array.place, self.layout.shape, self.layout.strides)?;
        let batch = BATCH_BYTES.div_ceil(len);
        for first in (0..count).step_by(batch) {
            let batch = batch.min(count - first);
            self.preparer
                .write_all(&gather.images(&stored, first, batch)?, depth, spool)?;
            self.options.report(count + first + batch, 2 * count)?;
        }
        Ok(true)
    }

    /// Reads an array that fits no usual range once more, for the range that it does fit.
    fn survey(&mut self) -> Result<([f64; 2], String), Error> {
        let (mut min, mut max, mut whole) = (f64::INFINITY, f64::NEG_INFINITY, true);
        let (mut values, mut index, mut not_finite) = (Vec::new(), 0, None);
        // Read to the end even after a NaN, so that a bad checksum gets the blame if there is one.
        self.file.stream(self.array, &mut |bytes| {
            values.clear();
            self.number.decode(bytes, &mut values);
            for &value in &values {
                if !value.is_finite() {
                    not_finite.get_or_insert((index, value));
                }
                (min, max) = (min.min(value), max.max(value));
                whole &= value == (value as i64) as f64;
                index += 1;
            }
            self.options
                .report(index / self.layout.shape.values(), self.layout.count)?;
            Ok(true)
        })?;
        match not_finite {
            Some((index, value)) => Err(Error::NotFinite {
                place: self.array.place.clone(),
                row: self.layout.row_of(index),
                value,
            }),
            // Floats that hold a few small whole numbers are classes, not the dark end of 8 bits.
            None => Ok(fitting_range(min, max, whole && max > 255.0)),
        }
    }
}
