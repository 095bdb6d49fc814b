//! Bounds on what a file or an option may ask for. `docs/data.md` and `docs/tables.md` list them.

use crate::Error;

/// Values in one array. MPI3D, the largest benchmark that ships as an array, has 1.3e10.
pub(crate) const MAX_VALUES: u64 = 1 << 35;
/// Bytes in an `.npy` header. Plain arrays need about a hundred.
pub(crate) const MAX_HEADER_BYTES: usize = 1 << 20;
/// The shortest side of a served image.
pub(crate) const MIN_SIDE: usize = 8;
/// The longest side of a served image.
pub(crate) const MAX_SIDE: usize = 1024;
/// The longest side of a stored image, which is resized on loading.
pub(crate) const MAX_STORED_SIDE: usize = 8192;
/// The longest side of a picture file.
pub(crate) const MAX_PICTURE_SIDE: u32 = 16_384;
/// Bytes in one file of a folder or archive that is read whole, and in one decoded picture.
pub(crate) const MAX_PICTURE_BYTES: u64 = 1 << 29;

/// Cells in one table: twice a million rows of 4,096 columns.
pub(crate) const MAX_CELLS: u64 = 1 << 33;
/// Columns in one table, which allows for a million samples that are stored in columns.
pub(crate) const MAX_COLUMNS: usize = 1 << 21;
/// Bytes in one line of text.
pub(crate) const MAX_LINE_BYTES: usize = 1 << 27;
/// Bytes in a safetensors header or a Parquet footer.
pub(crate) const MAX_METADATA_BYTES: u64 = 1 << 27;
/// Arrays in an HDF5 or MAT file.
pub(crate) const MAX_MEMBERS: usize = 1 << 16;
/// Levels of groups, structs or Parquet columns within one another.
pub(crate) const MAX_NESTING: usize = 32;
/// Deflate cannot expand its input by more than this factor.
pub(crate) const MAX_DEFLATE_RATIO: u64 = 1032;

/// The most cells, or bytes of text, that a file of this length is believed to hold.
pub(crate) fn most_unpacked(file_len: u64) -> u64 {
    file_len
        .saturating_mul(MAX_DEFLATE_RATIO)
        .saturating_add(1 << 20)
}

/// Refuses a table that is above the limits, or far too large for its file.
pub(crate) fn check_table(
    place: &str,
    rows: usize,
    columns: usize,
    file_len: u64,
) -> Result<(), Error> {
    let cells = rows
        .checked_mul(columns)
        .map_or(u64::MAX, |cells| cells as u64);
    if cells > MAX_CELLS || columns > MAX_COLUMNS {
        return Err(Error::TableTooLarge {
            place: place.to_owned(),
            rows,
            columns,
        });
    }
    if cells > most_unpacked(file_len) {
        let detail = format!(
            "it claims {rows} rows of {columns} columns, far more than its {file_len} bytes can hold"
        );
        return Err(Error::damaged(place, detail));
    }
    Ok(())
}

/// The number of values in an array, unless it is empty or above the limit.
pub(crate) fn count_values(place: &str, shape: &[usize]) -> Result<usize, Error> {
    let len = shape
        .iter()
        .try_fold(1usize, |len, &axis| len.checked_mul(axis));
    let (place, shape) = (place.to_owned(), shape.to_vec());
    if shape.contains(&0) {
        return Err(Error::Empty { place, shape });
    }
    len.filter(|&len| len as u64 <= MAX_VALUES)
        .ok_or(Error::TooLarge { place, shape })
}

/// Refuses to serve images outside [`MIN_SIDE`] to [`MAX_SIDE`].
pub(crate) fn check_size(place: &str, height: usize, width: usize) -> Result<(), Error> {
    let sides = MIN_SIDE..=MAX_SIDE;
    if sides.contains(&height) && sides.contains(&width) {
        return Ok(());
    }
    Err(Error::ImageSize {
        place: place.to_owned(),
        height,
        width,
    })
}

/// An empty vector with room for `len` items, or an error where `with_capacity` would abort.
pub(crate) fn reserve<T>(place: &str, len: usize) -> Result<Vec<T>, Error> {
    let mut items = Vec::new();
    match items.try_reserve_exact(len) {
        Ok(()) => Ok(items),
        Err(_) => Err(Error::OutOfMemory {
            place: place.to_owned(),
            bytes: len.saturating_mul(size_of::<T>()),
        }),
    }
}

/// `len` default items, allocated as [`reserve`] does.
pub(crate) fn zeroed<T: Clone + Default>(place: &str, len: usize) -> Result<Vec<T>, Error> {
    let mut items = reserve(place, len)?;
    items.resize(len, T::default());
    Ok(items)
}
