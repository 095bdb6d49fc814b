//! The types of elements that can be read from an HDF5 dataset.

use hdf5_reader::{ByteOrder, Dataset, Datatype, StringSize, VarLenKind};

use crate::{Number, NumberKind};

#[derive(Clone, Copy)]
pub(super) enum Element {
    Number(Number),
    /// Text that is padded to this many bytes.
    Padded(usize),
    /// A reference to text of any length.
    Text,
}

impl Element {
    /// The type of a dataset's elements. If it is unsupported, the error describes it for a
    /// message.
    pub fn of(dataset: &Dataset) -> Result<Self, &'static str> {
        let raw = || dataset.raw_datatype().unwrap_or_default();
        match *dataset.dtype() {
            Datatype::String {
                size: StringSize::Fixed(size),
                ..
            } => Ok(Self::Padded(size as usize)),
            Datatype::String { .. }
            | Datatype::VarLen {
                kind: VarLenKind::String,
                ..
            } => Ok(Self::Text),
            Datatype::FixedPoint { .. }
            | Datatype::Bitfield { .. }
            | Datatype::FloatingPoint { .. }
            | Datatype::Enum { .. } => number(&raw())
                .map(Self::Number)
                .ok_or("numbers of an unusual layout"),
            Datatype::Compound { .. } => Err("records with named fields"),
            _ => Err("neither numbers nor text"),
        }
    }

    /// The type of a field in records that NumPy wrote, which has only the usual layouts.
    pub fn of_field(datatype: &Datatype) -> Option<Self> {
        let (kind, size, order) = match *datatype {
            Datatype::String {
                size: StringSize::Fixed(size),
                ..
            } => return Some(Self::Padded(size as usize)),
            Datatype::Enum { ref base, .. } => return Self::of_field(base),
            Datatype::FixedPoint {
                size,
                signed,
                byte_order,
            } => match signed {
                true => (NumberKind::Signed, size, byte_order),
                false => (NumberKind::Unsigned, size, byte_order),
            },
            Datatype::FloatingPoint { size, byte_order } => (NumberKind::Float, size, byte_order),
            _ => return None,
        };
        Number::new(kind, size.into(), order == ByteOrder::BigEndian).map(Self::Number)
    }
}

/// Reads a datatype message, since the HDF5 crate drops the fields that say what each bit means.
fn number(message: &[u8]) -> Option<Number> {
    const INTEGER: u8 = 0;
    const FLOAT: u8 = 1;
    const BITFIELD: u8 = 4;
    const ENUM: u8 = 8;
    let (&[class, flags, sign_at, _, size, ..], fields) = message.split_first_chunk::<8>()?;
    let bits = size.checked_mul(8)?;
    // The fields of a number start with the offset of its bits and their count, in two bytes each.
    let kind = match (class & 0x0f, fields) {
        // h5py stores booleans as an enumeration, whose fields start with its base type.
        (ENUM, base) => return number(base),
        (INTEGER | BITFIELD, &[0, 0, precision, 0, ..]) => {
            let (is_signed, is_padded_with_ones) = (flags & 8 != 0, flags & 4 != 0);
            match is_signed {
                _ if precision != bits && (is_signed || is_padded_with_ones) => return None,
                true => NumberKind::Signed,
                false => NumberKind::Unsigned,
            }
        }
        // The flags must say that the leading 1 is implied, and that the byte order is not VAX's.
        (
            FLOAT,
            &[
                0,
                0,
                _,
                0,
                exponent_at,
                exponent,
                0,
                mantissa,
                low,
                high,
                0,
                0,
                ..,
            ],
        ) if flags & 0x70 == 0x20 && sign_at == bits.wrapping_sub(1) && exponent_at == mantissa => {
            match (bits, exponent, mantissa, u16::from_le_bytes([low, high])) {
                (16, 5, 10, 15) | (32, 8, 23, 127) | (64, 11, 52, 1023) => NumberKind::Float,
                (16, 8, 7, 127) => NumberKind::BrainFloat,
                _ => return None,
            }
        }
        _ => return None,
    };
    Number::new(kind, size.into(), flags & 1 != 0)
}
