//! Reads the cells of one HDF5 dataset, a few chunks at a time.

use std::ops::Range;
use std::sync::Arc;

use hdf5_reader::Dataset;

use super::bands;
use super::chunks::{Chunks, lengths, steps};
use super::datatype::Element;
use super::file::File;
use crate::limits::{check_table, most_unpacked};
use crate::sheet::{Cell, Kind};
use crate::store::{MemberSink, each_cell};
use crate::{Error, Result, guarded};

/// A dataset, or one field of a dataset of records.
#[derive(Clone)]
pub(super) struct Array {
    pub file: Arc<File>,
    pub dataset: Dataset,
    pub shape: Vec<usize>,
    pub element: Element,
    /// The field's bytes in each record.
    pub field: Option<Range<usize>>,
}

impl Array {
    pub fn new(file: &Arc<File>, dataset: Dataset, element: Element) -> Self {
        Self {
            file: file.clone(),
            shape: lengths(dataset.shape()),
            dataset,
            element,
            field: None,
        }
    }

    pub fn kind(&self) -> Kind {
        match self.element {
            Element::Number(number) => number.into(),
            _ => Kind::Text,
        }
    }

    pub fn chunks(&self) -> Result<Chunks<'_>> {
        Chunks::of(&self.file, &self.dataset)
    }

    /// Decodes `bytes`, which hold whole elements of `size` bytes, and passes on each cell.
    pub fn decode(&self, bytes: &[u8], size: usize, mut take: impl FnMut(Cell)) -> Result<()> {
        let (place, mut gathered) = (&self.file.path, Vec::new());
        if let Some(field) = &self.field {
            let outside = || Error::damaged(place, "a field lies outside its record");
            for record in bytes.chunks(size) {
                gathered.extend(record.get(field.clone()).ok_or_else(outside)?);
            }
        }
        let bytes = self.field.as_ref().map_or(bytes, |_| &gathered);
        match self.element {
            Element::Number(number) => each_cell(number, bytes, take),
            Element::Padded(size) => {
                for text in bytes.chunks(size) {
                    take(Cell::Bytes(
                        &text[..memchr::memchr(0, text).unwrap_or(text.len())],
                    ));
                }
            }
            Element::Text => {
                for reference in bytes.chunks(size) {
                    // A reference starts with the length of its text.
                    if reference.starts_with(&[0; 4]) {
                        take(Cell::Missing);
                    } else {
                        let read = || self.dataset.resolve_vlen_reference_bytes(reference, 1);
                        let text = guarded(place, read)?;
                        take(Cell::Text(guarded(place, || str::from_utf8(&text))?));
                    }
                }
            }
        }
        Ok(())
    }

    /// Passes on every cell in the order stored.
    pub fn in_order(&self, take: &mut dyn FnMut(Cell)) -> Result<()> {
        if self.shape.contains(&0) {
            return Ok(());
        }
        let chunks = self.chunks()?;
        let mut decode = |bytes: &[u8]| self.decode(bytes, chunks.size, &mut *take).map(|()| true);
        bands::stream(&chunks, &mut decode)
    }

    /// Stores the cells of a matrix one chunk at a time, which needs little memory for any shape.
    pub fn in_tiles(&self, out: &mut MemberSink) -> Result<()> {
        let chunks = self.chunks()?;
        for rows in steps(chunks.shape[0], chunks.band_rows()) {
            for columns in steps(chunks.shape[1], chunks.extents[1]) {
                let bytes = chunks.block(&[rows.clone(), columns.clone()])?;
                let (mut row, mut column) = (rows.start, columns.start);
                self.decode(&bytes, chunks.size, |cell| {
                    out.put_stored(row, column, cell);
                    column += 1;
                    if column == columns.end {
                        (row, column) = (row + 1, columns.start);
                    }
                })?;
            }
        }
        Ok(())
    }

    /// Collects every cell through `convert`, after checking their number against the limits.
    pub fn collect<T>(&self, mut convert: impl FnMut(Cell) -> T) -> Result<Vec<T>> {
        let count = self.shape.iter().copied().fold(1, usize::saturating_mul);
        check_table(&self.file.path, [count, 1], self.file.len)?;
        let mut all = Vec::new();
        self.in_order(&mut |cell| all.push(convert(cell)))?;
        Ok(all)
    }

    /// The cells as labels, with numbers written out.
    pub fn labels(&self) -> Result<Vec<String>> {
        let File { path, encoding, .. } = &*self.file;
        let mut bytes_left = most_unpacked(self.file.len);
        let labels = self.collect(|cell| {
            let label = match cell {
                Cell::Bytes(bytes) => encoding
                    .decode(bytes)
                    .ok_or_else(|| encoding.refusal(path))?,
                Cell::Text(text) => text.into(),
                Cell::Whole(value) => value.to_string().into(),
                Cell::Number(value) => value.to_string().into(),
                Cell::Missing => "".into(),
            };
            let left = bytes_left.checked_sub(label.len() as u64);
            bytes_left = left.ok_or_else(|| Error::too_much_text(path))?;
            Ok(label.into_owned())
        });
        labels?.into_iter().collect()
    }
}
