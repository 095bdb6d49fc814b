//! Writes a sparse matrix that `scipy.sparse.load_npz` reads.

use std::io::{self, Seek, Write};

use ndarray::aview1;

use super::npy::{Element, NpzWriter, append_float, float_descr, npy_header, text_to_npy, to_npy};

/// A matrix in compressed rows, which grows a row at a time.
pub struct CompressedRows {
    columns: usize,
    is_single: bool,
    starts: Vec<i64>,
    /// The bytes of each stored cell's column, and of its value.
    positions: Vec<u8>,
    values: Vec<u8>,
}

impl CompressedRows {
    /// A matrix with no rows yet. Its values are `f32` if it `is_single`, and otherwise `f64`.
    pub fn new(columns: usize, is_single: bool) -> Self {
        Self {
            columns,
            is_single,
            starts: vec![0],
            positions: Vec::new(),
            values: Vec::new(),
        }
    }

    /// Adds a row, of which the zeros are not stored.
    pub fn push(&mut self, row: &[f64]) {
        for (column, &value) in (0_i32..).zip(row).filter(|(_, value)| **value != 0.0) {
            column.append_to(&mut self.positions);
            append_float(value, self.is_single, &mut self.values);
        }
        self.starts
            .push((self.positions.len() / size_of::<i32>()) as i64);
    }

    /// Writes the archive.
    pub fn write(&self, out: impl Write + Seek) -> io::Result<()> {
        let (mut archive, stored) = (NpzWriter::new(out), self.positions.len() / size_of::<i32>());
        for (name, descr, bytes) in [
            ("indices", i32::DESCR, &self.positions),
            ("data", float_descr(self.is_single), &self.values),
        ] {
            let member = archive.start(name, bytes.len())?;
            member.write_all(&npy_header(descr, &[stored]))?;
            member.write_all(bytes)?;
        }
        let shape = [self.starts.len() - 1, self.columns].map(|len| len as i64);
        let members = [
            ("indptr", to_npy(aview1(&self.starts))),
            ("format", text_to_npy(&["csr"], &[])),
            ("shape", to_npy(aview1(&shape))),
        ];
        archive.finish(&members).map(drop)
    }
}
