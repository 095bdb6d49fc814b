//! Element types, and the values that their bytes stand for.

use half::{bf16, f16};

use crate::table::decode;

/// The type of an array's elements.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Dtype {
    Number(Number),
    Text(Text),
    /// Pickled Python objects.
    Object,
    /// Anything else, described for an error message.
    Other(String),
}

/// An integer or a float. Booleans are one-byte unsigned integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Number {
    kind: NumberKind,
    pub size: usize,
    big_endian: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NumberKind {
    Unsigned,
    Signed,
    Float,
    /// The upper half of an `f32`, which NumPy lacks and safetensors has.
    BrainFloat,
}

/// Strings padded with zeros to one length, in UTF-32 (`str`) or as bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Text {
    size: usize,
    utf32: bool,
    big_endian: bool,
}

impl Dtype {
    /// Reads a type string such as `<f4`.
    pub fn parse(descr: &str) -> Self {
        let big_endian = descr.starts_with('>');
        let mut code = descr.trim_start_matches(['<', '>', '|', '=']).chars();
        let letter = code.next();
        let count = code.as_str().parse::<u16>().map_or(0, usize::from);
        let other = || Self::Other(format!("values of type {descr:?}"));
        let number = |kind| Number::new(kind, count, big_endian).map_or_else(other, Self::Number);
        let text = |utf32| {
            Self::Text(Text {
                size: if utf32 { 4 * count } else { count },
                utf32,
                big_endian,
            })
        };
        match (letter, count) {
            (Some('b'), 1) | (Some('u'), _) => number(NumberKind::Unsigned),
            (Some('i'), _) => number(NumberKind::Signed),
            (Some('f'), _) => number(NumberKind::Float),
            (Some('U'), 1..) => text(true),
            (Some('S'), 1..) => text(false),
            (Some('O'), _) => Self::Object,
            (Some('c'), _) => Self::Other("complex numbers".to_owned()),
            (Some('M' | 'm'), _) => Self::Other("dates or durations".to_owned()),
            _ => other(),
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Number(_))
    }

    /// Bytes per element, for the types that can be read.
    pub fn size(&self) -> Option<usize> {
        match self {
            Self::Number(Number { size, .. }) | Self::Text(Text { size, .. }) => Some(*size),
            Self::Object | Self::Other(_) => None,
        }
    }
}

impl Number {
    /// The type of this kind and size in bytes, if there is one.
    pub fn new(kind: NumberKind, size: usize, big_endian: bool) -> Option<Self> {
        let exists = match kind {
            NumberKind::Unsigned | NumberKind::Signed => matches!(size, 1 | 2 | 4 | 8),
            NumberKind::Float => matches!(size, 2 | 4 | 8),
            NumberKind::BrainFloat => size == 2,
        };
        exists.then_some(Self {
            kind,
            size,
            big_endian,
        })
    }

    pub fn is_float(self) -> bool {
        matches!(self.kind, NumberKind::Float | NumberKind::BrainFloat)
    }

    /// The exact values in `bytes`, if they are of a type that [`decode`](Self::decode) may round.
    pub fn long_integers(self, bytes: &[u8]) -> Option<impl Iterator<Item = i128>> {
        let read = move |&bytes: &[u8; 8]| {
            let bits = if self.big_endian {
                u64::from_be_bytes(bytes)
            } else {
                u64::from_le_bytes(bytes)
            };
            if self.kind == NumberKind::Signed {
                bits.cast_signed().into()
            } else {
                bits.into()
            }
        };
        (self.size == 8 && !self.is_float()).then(|| bytes.as_chunks().0.iter().map(read))
    }

    /// Whether the stored bytes are the values themselves.
    pub fn is_byte(self) -> bool {
        self.kind == NumberKind::Unsigned && self.size == 1
    }

    /// Appends the values in `bytes` to `out`.
    pub fn decode(self, bytes: &[u8], out: &mut Vec<f64>) {
        use NumberKind::{BrainFloat, Float, Signed, Unsigned};
        match (self.kind, self.size) {
            (Unsigned, 1) => self.each(bytes, out, |b| u8::from_le_bytes(b).into()),
            (Unsigned, 2) => self.each(bytes, out, |b| u16::from_le_bytes(b).into()),
            (Unsigned, 4) => self.each(bytes, out, |b| u32::from_le_bytes(b).into()),
            (Unsigned, _) => self.each(bytes, out, |b| u64::from_le_bytes(b) as f64),
            (Signed, 1) => self.each(bytes, out, |b| i8::from_le_bytes(b).into()),
            (Signed, 2) => self.each(bytes, out, |b| i16::from_le_bytes(b).into()),
            (Signed, 4) => self.each(bytes, out, |b| i32::from_le_bytes(b).into()),
            (Signed, _) => self.each(bytes, out, |b| i64::from_le_bytes(b) as f64),
            (BrainFloat, _) => self.each(bytes, out, |b| bf16::from_le_bytes(b).into()),
            (Float, 2) => self.each(bytes, out, |b| f16::from_le_bytes(b).into()),
            (Float, 4) => self.each(bytes, out, |b| f32::from_le_bytes(b).into()),
            (Float, _) => self.each(bytes, out, f64::from_le_bytes),
        }
    }

    fn each<const N: usize>(self, bytes: &[u8], out: &mut Vec<f64>, read: impl Fn([u8; N]) -> f64) {
        let elements = bytes.as_chunks::<N>().0.iter().copied();
        if self.big_endian {
            out.extend(elements.map(|mut element| {
                element.reverse();
                read(element)
            }));
        } else {
            out.extend(elements.map(read));
        }
    }
}

impl Text {
    /// The string in one element, without its padding or stray spaces.
    pub fn decode(self, bytes: &[u8]) -> String {
        let character = |&unit: &[u8; 4]| {
            let code = if self.big_endian {
                u32::from_be_bytes(unit)
            } else {
                u32::from_le_bytes(unit)
            };
            char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)
        };
        let padded: String = if self.utf32 {
            bytes.as_chunks().0.iter().map(character).collect()
        } else {
            decode(bytes).into_owned()
        };
        padded.trim_end_matches('\0').trim().to_owned()
    }
}
