//! The two plain matrix formats: MNIST's IDX, and SmallNORB's, whose `.mat` is not MATLAB's.

use std::io::Read;

use unbraid_core::Result;
use unbraid_table::limits::count_values;
use unbraid_table::{Number, NumberKind, gunzipped, pump};

use super::tree::Tree;
use crate::error::{damaged, read_failure};
use crate::limits::MAX_STORED_SIDE;

const NORB_BYTES: u32 = 0x1E3D_4C55;
const NORB_INTEGERS: u32 = 0x1E3D_4C54;

#[derive(Clone, PartialEq)]
pub(crate) struct Header {
    pub norb: bool,
    number: Number,
    pub shape: Vec<usize>,
}

impl Header {
    /// The header that starts here, if it is one that these data sets use.
    pub fn read(reader: &mut dyn Read) -> Option<Self> {
        let mut word = || {
            let mut bytes = [0; 4];
            reader.read_exact(&mut bytes).ok().map(|()| bytes)
        };
        let magic = word()?;
        let (norb, size, rank) = match (magic, u32::from_le_bytes(magic)) {
            ([0, 0, 8, rank @ (1 | 3)], _) => (false, 1, rank.into()),
            (_, NORB_BYTES) => (
                true,
                1,
                Some(u32::from_le_bytes(word()?)).filter(|&rank| rank == 4)?,
            ),
            (_, NORB_INTEGERS) => (
                true,
                4,
                Some(u32::from_le_bytes(word()?)).filter(|rank| matches!(rank, 1 | 2))?,
            ),
            _ => return None,
        };
        // SmallNORB pads its sizes to three.
        let (stored, read): (u32, fn([u8; 4]) -> u32) = match norb {
            true => (rank.max(3), u32::from_le_bytes),
            false => (rank, u32::from_be_bytes),
        };
        let shape = (0..stored).map(|_| Some(read(word()?) as usize));
        let mut shape = shape.collect::<Option<Vec<_>>>()?;
        shape.truncate(rank as usize);
        let kind = if size == 1 {
            NumberKind::Unsigned
        } else {
            NumberKind::Signed
        };
        let number = Number::new(kind, size, false)?;
        let is_sane = match shape[1..] {
            [] | [4] | [1..=MAX_STORED_SIDE, 1..=MAX_STORED_SIDE] => true,
            [cameras, height, width] => {
                matches!((cameras, height.max(width)), (1 | 2, ..=MAX_STORED_SIDE))
            }
            _ => false,
        };
        is_sane.then_some(Self {
            norb,
            number,
            shape,
        })
    }
}

/// A matrix in a tree, perhaps gzipped.
#[derive(Clone)]
pub(crate) struct Matrix {
    pub entry: usize,
    pub header: Header,
}

impl Matrix {
    /// Passes on whole rows, and checks that the file ends with the last.
    pub fn rows(&self, tree: &Tree, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (place, Header { number, shape, .. }) = (tree.place_of(self.entry), &self.header);
        let failed = read_failure(&place);
        let row_bytes = count_values(&place, shape)? / shape[0] * number.size;
        let len = (shape[0] * row_bytes) as u64;
        tree.visit(&[self.entry], &mut |_, reader| {
            let mut reader = reader.and_then(gunzipped).map_err(failed)?;
            if Header::read(&mut reader).as_ref() != Some(&self.header) {
                return Err(damaged(&place, "it changed while it was read"));
            }
            pump(&place, &mut reader, len, row_bytes, &mut |rows| {
                take(rows).map(|()| true)
            })?;
            match reader.read(&mut [0]).map_err(failed)? {
                0 => Ok(()),
                _ => Err(damaged(&place, "it is longer than it claims to be")),
            }
        })
    }

    /// Appends every value to `values`.
    pub fn read_into(&self, tree: &Tree, values: &mut Vec<f64>) -> Result<()> {
        self.rows(tree, |bytes| {
            self.header.number.decode(bytes, values);
            Ok(())
        })
    }
}
