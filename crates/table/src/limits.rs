//! Bounds on what a file may ask for. `docs/tables.md` lists them.

use unbraid_core::text::tuple;

use crate::{Error, Result};

/// The most values in one array. MPI3D, the largest benchmark stored as an array, has 1.3e10.
const MAX_VALUES: u64 = 1 << 35;
/// The most cells in one table: twice a million rows of 4,096 columns.
const MAX_CELLS: u64 = 1 << 33;
/// The most columns in one table, which allows for a million samples stored in columns.
pub(crate) const MAX_COLUMNS: usize = 1 << 21;
/// The most bytes in one line of text, a safetensors header or a Parquet footer.
pub(crate) const MAX_PIECE_BYTES: usize = 1 << 27;
/// The most arrays in an HDF5 or MAT file.
pub(crate) const MAX_MEMBERS: usize = 1 << 16;
/// The deepest nesting of groups, structs or Parquet columns.
pub(crate) const MAX_NESTING: usize = 32;
/// Deflate cannot expand its input by more than this factor.
pub(crate) const MAX_DEFLATE_RATIO: u64 = 1032;

/// The most cells, or bytes of text, that a file of this length is believed to hold.
pub(crate) fn most_unpacked(file_len: u64) -> u64 {
    (file_len.saturating_mul(MAX_DEFLATE_RATIO)).saturating_add(1 << 20)
}

pub(crate) fn too_many_members(place: &str) -> Error {
    let found = format!("more than the limit of {MAX_MEMBERS} arrays");
    Error::holds(place, &found, "save the ones needed to a new file")
}

/// Refuses a table that is above the limits, or far too large for its file.
pub(crate) fn check_table(place: &str, shape: [usize; 2], file_len: u64) -> Result<()> {
    let [rows, columns] = shape;
    let cells = (rows as u64).saturating_mul(columns as u64);
    let claim = format!("claims {rows} rows of {columns} columns");
    if cells > MAX_CELLS || columns > MAX_COLUMNS {
        return Err(Error::Unfit(format!(
            "'{place}' {claim}, above the limit of {MAX_CELLS} cells and {MAX_COLUMNS} columns; \
             if that is its real size, save a subset"
        )));
    }
    if cells > most_unpacked(file_len) {
        let detail = format!("it {claim}, far more than its {file_len} bytes can hold");
        return Err(Error::damaged(place, detail));
    }
    Ok(())
}

/// The number of values in an array, unless it is empty or above the limit.
pub fn count_values(place: &str, shape: &[usize]) -> Result<usize> {
    match shape.iter().copied().fold(1, usize::saturating_mul) {
        0 => Err(Error::empty(place, shape)),
        len if len as u64 <= MAX_VALUES => Ok(len),
        _ => Err(Error::Unfit(format!(
            "'{place}' claims the shape {}, above the limit of {MAX_VALUES} values; \
             if that is its real size, save a subset",
            tuple(shape)
        ))),
    }
}

/// An empty vector with room for `len` items, or an error where `with_capacity` would abort.
pub fn reserve<T>(place: &str, len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    match items.try_reserve_exact(len) {
        Ok(()) => Ok(items),
        Err(_) => Err(Error::OutOfMemory(format!(
            "'{place}' needs {} MB of memory, which is not available; use fewer rows or smaller images",
            len.saturating_mul(size_of::<T>()).div_ceil(1_000_000)
        ))),
    }
}

/// `len` default items, allocated as [`reserve`] does.
pub fn zeroed<T: Clone + Default>(place: &str, len: usize) -> Result<Vec<T>> {
    let mut items = reserve(place, len)?;
    items.resize(len, T::default());
    Ok(items)
}
