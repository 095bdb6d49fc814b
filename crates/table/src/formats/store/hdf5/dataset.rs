//! Reads the elements of one HDF5 dataset, a few chunks at a time.

use std::ops::Range;

use hdf5_reader::{
    ByteOrder, Dataset, Datatype, H5Type, SliceInfo, SliceInfoElem, StringSize, VarLenKind,
};

use crate::Error;
use crate::formats::store::out::{BATCH, each_cell};
use crate::guarded;
use crate::sheet::Cell;
use crate::sheet::Kind;
use crate::{Number, NumberKind};

/// Elements read at a time, unless one chunk has more.
const TILE: u64 = 1 << 19;

/// The stored bytes of one number, so that one decoder serves every format.
#[derive(Clone)]
struct Raw<const N: usize>([u8; N]);

impl<const N: usize> H5Type for Raw<N> {
    fn hdf5_type() -> Datatype {
        Datatype::Opaque {
            size: N as u32,
            tag: String::new(),
        }
    }

    fn from_bytes(bytes: &[u8], _: &Datatype) -> hdf5_reader::error::Result<Self> {
        let invalid =
            |_| hdf5_reader::error::Error::InvalidData("a number has the wrong size".to_owned());
        bytes.try_into().map(Self).map_err(invalid)
    }

    fn element_size(_: &Datatype) -> usize {
        N
    }
}

pub(super) fn number(datatype: &Datatype) -> Option<Number> {
    let (kind, size, order) = match datatype {
        Datatype::FixedPoint {
            size,
            signed: true,
            byte_order,
        } => (NumberKind::Signed, size, byte_order),
        Datatype::FixedPoint {
            size, byte_order, ..
        }
        | Datatype::Bitfield { size, byte_order } => (NumberKind::Unsigned, size, byte_order),
        Datatype::FloatingPoint { size, byte_order } => (NumberKind::Float, size, byte_order),
        // h5py stores booleans so.
        Datatype::Enum { base, .. } => return number(base),
        _ => return None,
    };
    Number::new(kind, usize::from(*size), *order == ByteOrder::BigEndian)
}

pub(super) fn kind(dataset: &Dataset) -> Kind {
    match dataset.dtype() {
        Datatype::String { .. }
        | Datatype::VarLen {
            kind: VarLenKind::String,
            ..
        } => Kind::Text,
        Datatype::Compound { .. } => Kind::Other("records with named fields".to_owned()),
        datatype => number(datatype).map_or_else(
            || Kind::Other("neither numbers nor text".to_owned()),
            Kind::from,
        ),
    }
}

pub(super) struct Cells<'a> {
    pub place: &'a str,
    pub dataset: &'a Dataset,
}

impl Cells<'_> {
    /// The length of the dataset and of its chunks along an axis, which is 1 where it has none.
    pub fn axis(&self, axis: usize) -> (u64, u64) {
        let length = self.dataset.shape().get(axis).copied().unwrap_or(1);
        let chunk = self
            .dataset
            .chunks()
            .and_then(|chunks| chunks.get(axis).copied());
        (length, chunk.map_or(1, u64::from).clamp(1, length.max(1)))
    }

    /// Ranges of rows up to `end` that are whole chunks, so that none is unpacked twice.
    pub fn slabs(&self, end: u64) -> impl Iterator<Item = Range<u64>> + use<> {
        let others = self.dataset.shape().iter().skip(1);
        let width = others.copied().fold(1, u64::saturating_mul);
        steps(
            end,
            (TILE / width.max(1))
                .max(1)
                .next_multiple_of(self.axis(0).1),
        )
    }

    /// Passes on every element in the order stored.
    pub fn in_order(&self, take: &mut dyn FnMut(Cell)) -> Result<(), Error> {
        if kind(self.dataset) == Kind::Text {
            return self.text(take);
        }
        self.slabs(self.axis(0).0)
            .try_for_each(|rows| self.rows(rows, take))
    }

    /// Passes on every element of a matrix with its row and column, in the cheapest order.
    pub fn in_tiles(&self, take: &mut dyn FnMut(usize, usize, Cell)) -> Result<(), Error> {
        let (width, chunk_width) = self.axis(1);
        if kind(self.dataset) == Kind::Text {
            return self.text(&mut positioned(0, 0..width, take));
        }
        for rows in self.slabs(self.axis(0).0) {
            let step = (TILE / (rows.end - rows.start))
                .max(1)
                .next_multiple_of(chunk_width);
            for columns in steps(width, step) {
                self.numbers(
                    &[rows.clone(), columns.clone()],
                    &mut positioned(rows.start, columns, take),
                )?;
            }
        }
        Ok(())
    }

    /// Passes on the numbers in some rows.
    pub fn rows(&self, rows: Range<u64>, take: &mut dyn FnMut(Cell)) -> Result<(), Error> {
        let others = self.dataset.shape().iter().skip(1).map(|&length| 0..length);
        self.numbers(&Vec::from_iter(std::iter::once(rows).chain(others)), take)
    }

    fn numbers(&self, ranges: &[Range<u64>], take: &mut dyn FnMut(Cell)) -> Result<(), Error> {
        let number = self.number()?;
        self.block(ranges)?
            .chunks(BATCH * number.size)
            .for_each(|bytes| each_cell(number, bytes, &mut *take));
        Ok(())
    }

    pub fn number(&self) -> Result<Number, Error> {
        number(self.dataset.dtype())
            .ok_or_else(|| Error::damaged(self.place, "an array that should hold numbers does not"))
    }

    /// The stored bytes of a box, which has one range for each axis.
    pub fn block(&self, ranges: &[Range<u64>]) -> Result<Vec<u8>, Error> {
        let slice = |range: &Range<u64>| SliceInfoElem::Slice {
            start: range.start,
            end: range.end,
            step: 1,
        };
        let selection = SliceInfo {
            selections: ranges.iter().map(slice).collect(),
        };
        match self.number()?.size {
            1 => self.bytes::<1>(&selection),
            2 => self.bytes::<2>(&selection),
            4 => self.bytes::<4>(&selection),
            _ => self.bytes::<8>(&selection),
        }
    }

    fn bytes<const N: usize>(&self, selection: &SliceInfo) -> Result<Vec<u8>, Error> {
        let elements = supported(self.place, || self.dataset.read_slice::<Raw<N>>(selection))?;
        let elements = elements.into_raw_vec_and_offset().0.into_iter();
        Ok(elements
            .map(|raw| raw.0)
            .collect::<Vec<_>>()
            .into_flattened())
    }

    fn text(&self, take: &mut dyn FnMut(Cell)) -> Result<(), Error> {
        let bytes = supported(self.place, || self.dataset.read_raw_bytes())?;
        let size = guarded(self.place, || self.dataset.raw_element_size())?;
        for element in bytes.chunks(size.max(1)) {
            match self.dataset.dtype() {
                Datatype::String {
                    size: StringSize::Fixed(_),
                    ..
                } => {
                    take(Cell::Bytes(
                        element.split(|&byte| byte == 0).next().unwrap_or_default(),
                    ));
                }
                // The reference starts with the length of its text.
                _ if element.starts_with(&[0; 4]) => take(Cell::Missing),
                _ => {
                    let read = || self.dataset.resolve_vlen_reference_bytes(element, 1);
                    let text = String::from_utf8(guarded(self.place, read)?);
                    take(Cell::Text(
                        &text.map_err(|cause| Error::damaged(self.place, cause))?,
                    ));
                }
            }
        }
        Ok(())
    }
}

/// Runs `read` under guard, and tells what the HDF5 crate lacks from damage.
pub(super) fn supported<T>(
    place: &str,
    read: impl FnOnce() -> hdf5_reader::error::Result<T>,
) -> Result<T, Error> {
    guarded(place, read).map_err(|error| {
        let (found, advice) = match error.to_string() {
            text if text.contains("unsupported filter") => (
                "data packed by a plug-in filter",
                "save it with compression='gzip'",
            ),
            text if text.contains("unsupported layout class 3") => (
                "a virtual dataset",
                "copy the arrays that you need to a new file",
            ),
            _ => return error,
        };
        Error::holds(place, found, advice)
    })
}

pub(super) fn steps(end: u64, step: u64) -> impl Iterator<Item = Range<u64>> {
    (0..end.div_ceil(step)).map(move |index| index * step..((index + 1) * step).min(end))
}

/// Gives each cell of a tile its row and column.
fn positioned<'a>(
    mut row: u64,
    columns: Range<u64>,
    take: &'a mut dyn FnMut(usize, usize, Cell),
) -> impl FnMut(Cell) + 'a {
    let mut column = columns.start;
    move |cell| {
        take(row as usize, column as usize, cell);
        column += 1;
        if column == columns.end {
            (row, column) = (row + 1, columns.start);
        }
    }
}
