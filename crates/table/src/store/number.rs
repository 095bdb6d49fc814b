//! The types of stored numbers, and the values that their bytes stand for.

use half::{bf16, f16};

use crate::Width;
use crate::sheet::Kind;

/// An integer or a float. Booleans are one-byte unsigned integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    kind: NumberKind,
    /// The size of one number in bytes.
    pub size: usize,
    big_endian: bool,
}

/// What the bits of a [`Number`] mean.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "these are the types' usual names")]
pub enum NumberKind {
    Unsigned,
    Signed,
    Float,
    /// The upper half of an `f32`, which NumPy lacks and safetensors has.
    BrainFloat,
}

impl From<Number> for Kind {
    fn from(number: Number) -> Self {
        match (number.kind, number.size) {
            (NumberKind::BrainFloat, _) => Self::float(Width::Bf16),
            (NumberKind::Float, 2) => Self::float(Width::F16),
            (NumberKind::Float, 4) => Self::float(Width::F32),
            (NumberKind::Float, _) => Self::float(Width::F64),
            (_, size) => Self::integer(size),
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

    /// Whether its values may have fractions.
    pub fn is_float(self) -> bool {
        matches!(self.kind, NumberKind::Float | NumberKind::BrainFloat)
    }

    /// The exact values in `bytes` if they are 64-bit integers, which `f64` may round.
    pub(crate) fn long_integers(self, bytes: &[u8]) -> Option<impl Iterator<Item = i128>> {
        let read = move |&bytes: &[u8; 8]| match (self.kind, self.big_endian) {
            (NumberKind::Signed, false) => i64::from_le_bytes(bytes).into(),
            (NumberKind::Signed, true) => i64::from_be_bytes(bytes).into(),
            (_, false) => u64::from_le_bytes(bytes).into(),
            (_, true) => u64::from_be_bytes(bytes).into(),
        };
        (self.size == 8 && !self.is_float()).then(|| bytes.as_chunks().0.iter().map(read))
    }

    /// Whether the type is `u8`.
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

/// How a dense array lies in its file.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The type of its elements.
    pub number: Number,
    /// Whether the first axis changes fastest.
    pub column_major: bool,
}

impl Layout {
    /// The columns of a matrix that is stored in `bytes`.
    pub fn columns(self, bytes: &[u8], [rows, width]: [usize; 2]) -> Vec<Vec<f64>> {
        let mut values = Vec::new();
        self.number.decode(bytes, &mut values);
        let [down, across] = [[width, 1], [1, rows]][usize::from(self.column_major)];
        let column = |at| Vec::from_iter((0..rows).map(|row| values[row * down + at * across]));
        (0..width).map(column).collect()
    }
}
