//! Writes codes, with their ids and whatever else is known of each row, as CSV or NumPy arrays.

use std::io::{self, Write};

use unbraid_core::Matrix;

use super::csv;
use super::npy::{text_to_npy, to_npy, to_npz};

/// A format for rows of numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum RowFormat {
    /// Text with a header.
    Csv,
    /// Several named arrays.
    Npz,
    /// One array.
    Npy,
}

impl RowFormat {
    /// Each format with its file extension.
    pub const ALL: [(&str, Self); 3] = [("csv", Self::Csv), ("npz", Self::Npz), ("npy", Self::Npy)];
}

/// Codes to write.
#[derive(Clone, Copy)]
pub struct CodeRows<'a> {
    /// The name of their array in an `.npz`.
    pub name: &'a str,
    /// The codes.
    pub values: &'a Matrix,
    /// The same in double precision, which is written in their place if it is there.
    pub precise: Option<&'a Matrix<f64>>,
    /// The names of the columns; by default `z0`, `z1` and so on.
    pub columns: Option<&'a [String]>,
    /// The id of each row.
    pub ids: Option<&'a [String]>,
}

impl CodeRows<'_> {
    /// An `.npz` also gets the `members`, and an `.npy` holds only the codes.
    pub fn write(
        self,
        format: RowFormat,
        members: Vec<(&str, Vec<u8>)>,
        file: &mut impl Write,
    ) -> io::Result<()> {
        let array = || {
            self.precise
                .map_or_else(|| to_npy(self.values.view()), |all| to_npy(all.view()))
        };
        match format {
            RowFormat::Csv => self.write_csv(Vec::new(), |_| Vec::new(), file),
            RowFormat::Npy => file.write_all(&array()),
            RowFormat::Npz => {
                let ids = self.ids.map(|ids| ("ids", text_to_npy(ids, &[ids.len()])));
                let all = [(self.name, array())].into_iter().chain(members).chain(ids);
                file.write_all(&to_npz(&Vec::from_iter(all)))
            }
        }
    }

    /// Between the ids and the codes come columns of these `headings`, with each row's `cells`.
    pub fn write_csv(
        self,
        headings: Vec<String>,
        cells: impl Fn(usize) -> Vec<String>,
        file: &mut impl Write,
    ) -> io::Result<()> {
        let name = |j: usize| {
            self.columns
                .map_or(format!("z{j}"), |names| names[j].clone())
        };
        let names = (0..self.values.columns()).map(name);
        csv::write_line(
            file,
            self.ids.map(|_| "id"),
            headings.into_iter().chain(names),
        )?;
        (0..self.values.rows()).try_for_each(|row| {
            let (id, cells) = (self.ids.map(|ids| &*ids[row]), cells(row));
            match self.precise {
                Some(precise) => csv::write_numbers(file, id, &cells, precise.row(row)),
                None => csv::write_numbers(file, id, &cells, self.values.row(row)),
            }
        })
    }
}
